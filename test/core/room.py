"""A room with flat boards in it, cast ray by ray, so that depth, poses and places are exact.

The fixed frame is the first optical frame: x to the right, y down and z ahead, in metres.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import pytest

from contour_tracker_ros import Camera, ContourTracker
from contour_tracker_ros.evaluation.scoring.metrics import jaccard
from contour_tracker_ros.geometry.transforms import mapped
from synthetic import texture

WIDTH, HEIGHT, RATE = 160, 120, 15
CAMERA = Camera([[130, 0, 79.5], [0, 130, 59.5], [0, 0, 1]])
WALLS = (2, 6.0), (1, 1.0), (0, -3.0), (0, 3.5)  # an axis, and where on it: back, floor and sides
RED, BLUE, GREY = (-50, -30, 70), (70, -30, -50), (0, 0, 0)


@dataclass(frozen=True)
class Board:
    """It faces the camera's first pose."""

    start: tuple  # its centre
    velocity: tuple = (0, 0, 0)
    size: tuple = (0.7, 1.0)
    tint: tuple = RED
    stops: float = np.inf  # s
    starts: float = 0.0
    turns: float = np.inf  # and goes back the way that it came

    def centre(self, time):
        time = np.clip(time, self.starts, self.stops)
        along = min(time, 2 * self.turns - time) - self.starts
        return np.add(self.start, np.multiply(self.velocity, along))


WALKER = Board((-0.6, 0.2, 3.5), (0.7, 0, -0.2))


@dataclass(frozen=True, eq=False)
class Shot:
    image: np.ndarray
    stamp: float
    camera: Camera | None
    depth: np.ndarray | None
    pose: np.ndarray | None
    labels: np.ndarray  # the boards, counted from 1

    def given_to(self, tracker, **changes):
        sensors = {"camera": self.camera, "depth": self.depth, "pose": self.pose}
        return tracker.update(self.image, self.stamp, **sensors | changes)


@cache
def film(boards, count, drive=(0.1, 0, 0.3), turn=0.05, camera=CAMERA):
    """Shots from a camera that drives at so many m/s, and turns right at so many rad/s."""
    return [_shot(boards, k / RATE, drive, turn, camera) for k in range(count)]


def play(shots, settings=None, **changes):
    """The results. Each keyword is a function of the frame's index that replaces that input."""
    tracker = ContourTracker(settings)
    return [
        shot.given_to(tracker, **{name: change(k) for name, change in changes.items()})
        for k, shot in enumerate(shots)
    ]


def assert_follows(result, board, shot, fixed=None, speed_error=0.1):
    """There is one track, and it is the board's. `fixed` leads from the room to its frame."""
    fixed = np.eye(4) if fixed is None else fixed
    (track,) = result.tracks
    velocity = np.multiply(board.velocity, shot.stamp < board.stops)
    assert track.position == pytest.approx(mapped(fixed, board.centre(shot.stamp)), abs=0.05)
    assert track.linear_velocity == pytest.approx(fixed[:3, :3] @ velocity, abs=speed_error)
    assert jaccard(result.labels > 0, shot.labels == 1) > 0.85


def _shot(boards, time, drive, turn, camera):
    pose = np.eye(4)
    pose[:3, :3] = cv2.Rodrigues(np.array([0.0, turn * time, 0]))[0]
    pose[:3, 3] = np.multiply(drive, time)
    rays = _rays(camera) @ pose[:3, :3].T
    image, labels = np.zeros((HEIGHT, WIDTH, 3), np.uint8), np.zeros((HEIGHT, WIDTH), np.uint8)
    depth = np.full((HEIGHT, WIDTH), np.inf)
    planes = [(axis, np.eye(3)[axis] * at, (99, 99), GREY, 0) for axis, at in WALLS]
    planes += [(2, b.centre(time), b.size, b.tint, k) for k, b in enumerate(boards, 1)]
    for index, (axis, centre, size, tint, label) in enumerate(planes):
        reach = (centre[axis] - pose[axis, 3]) / (rays[..., axis] + 1e-12)
        spot = np.delete(pose[:3, 3] + rays * reach[..., None] - centre, axis, axis=2)
        hit = (reach > 0) & (reach < depth) & (np.abs(spot) < np.divide(size, 2)).all(axis=2)
        grain = 40 if label else (18, 8) if axis == 1 else 18  # texels a metre
        texels = (spot.clip(-12, 12) * grain + 256).astype(np.float32)
        colours = cv2.remap(_paint(index, tint), texels, None, cv2.INTER_LINEAR)
        image[hit], depth[hit], labels[hit] = colours[hit], reach[hit], label
    return Shot(image, time, camera, depth.astype(np.float32), pose, labels)


@cache
def _paint(seed, tint):
    return texture((512, 512), seed, tint)


@cache
def _rays(camera):
    """By OpenCV, so that the camera's own inverse is not on both sides of a test."""
    pixels = np.indices((HEIGHT, WIDTH), float)[::-1].reshape(2, -1).T[:, None].copy()
    lens = cv2.fisheye if camera.model == "equidistant" else cv2
    rays = lens.undistortPoints(pixels, camera.matrix, np.array(camera.distortion or (0.0,) * 4))
    return np.dstack([rays.reshape(HEIGHT, WIDTH, 2), np.ones((HEIGHT, WIDTH))])
