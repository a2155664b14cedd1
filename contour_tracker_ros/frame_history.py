"""Seeds, prompts and regions, brought from their own frame to the current one."""

import math
from collections import deque
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.prompt import Prompt, Seed
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.vision.flow import FINE, dense_flow
from contour_tracker_ros.vision.planes import fetch
from contour_tracker_ros.vision.point_flow import common_step
from contour_tracker_ros.vision.pyramid import Pyramid, depth, pyramid

DURATION = 2.0  # s; older seeds, prompts and regions are dropped
MOST_FRAMES = 120
SHORTEST_HOP = 2  # frames that one flow field spans
MOST_HOPS = 10  # so that a very late seed does not hold up the frame
POINT_PATCH = 4.0  # working pixels round a click that are followed
LATTICE = (np.indices((7, 7)).reshape(2, -1).T - 3) / 6  # the middle of a box, where its object is


class _Entry(NamedTuple):
    fingerprint: int
    stamp: float
    time: float
    grey: np.ndarray


class FrameHistory:
    """The last frames that the tracker saw, at the working resolution."""

    def __init__(self) -> None:
        self._frames: deque[_Entry] = deque()
        self._scale, self._full = 1.0, False
        self._pyramids: dict[int, list[Pyramid]] = {}  # for this frame's prompts, by their age

    def add(self, frame: Frame) -> None:
        self._frames.append(_Entry(frame.fingerprint, frame.stamp, frame.time, frame.grey))
        self._scale, self._pyramids = frame.scale, {}
        while frame.time - self._frames[0].time > DURATION or len(self._frames) > MOST_FRAMES:
            self._frames.popleft()
            self._full = True

    def regions(self, proposals: Proposals) -> np.ndarray | None:
        """The regions in the newest frame, or None if their own frame cannot be placed."""
        if proposals.regions.shape != self._frames[-1].grey.shape or not cv2.countNonZero(
            proposals.regions
        ):
            return None
        for back, entry in enumerate(reversed(self._frames)):
            if entry.fingerprint == proposals.fingerprint:
                return _shifted(proposals.regions, self._stops(back))
        return None

    def seed(self, seed: Seed) -> np.ndarray | None:
        """The seed's labels in the newest frame, or None if it is older than the history."""
        back = self._frames_since(seed.stamp)
        return None if back is None else _warped(seed.labels, self._stops(back))

    def prompt(self, prompt: Prompt) -> Prompt | None:
        """The prompt in the newest frame, or None if it is older than the history."""
        back = self._frames_since(prompt.stamp)
        if not back:
            return None if back is None else prompt
        x, y, width, height = prompt.box or (*(prompt.point or ()), 0, 0)
        spread = np.maximum([width, height], 2 * POINT_PATCH * self._scale) / 2
        points = (np.array([x + width / 2, y + height / 2]) + LATTICE * spread) / self._scale
        if back not in self._pyramids:
            self._pyramids[back] = _pyramids(self._stops(back))
        x, y = np.array([x, y]) + _shift(points, self._pyramids[back]) * self._scale
        return (
            replace(prompt, box=(x, y, width, height))
            if prompt.box
            else replace(prompt, point=(x, y))
        )

    def _frames_since(self, stamp: float | None) -> int | None:
        stamps = np.array([each.stamp for each in reversed(self._frames)])
        if stamp is None or stamp >= stamps[0]:
            return 0
        if stamp < stamps.min() - (0 if self._full else DURATION):
            return None
        return int(np.abs(stamps - stamp).argmin())

    def _stops(self, back: int) -> list[np.ndarray]:
        """Images from the newest frame to the one so many frames back."""
        span = max(SHORTEST_HOP, math.ceil(back / MOST_HOPS))
        return [self._frames[k].grey for k in (*range(-1, -1 - back, -span), -1 - back)]


def _warped(labels: np.ndarray, greys: list[np.ndarray]) -> np.ndarray:
    """Move labels with the dense flow, from the last of the images to the first."""
    if len(greys) == 1:
        return labels
    levels, images = depth(greys[0].shape), [each.astype(np.float32) for each in greys]
    hops = (dense_flow(*pair, levels, np.eye(2, 6)[None], FINE) for pair in pairwise(images))
    places = next(hops)
    for hop in hops:
        places = np.stack([fetch(plane, places) for plane in hop])
    y, x = (
        ((cv2.resize(plane, labels.shape[::-1]) + 0.5) * (size / small)).clip(0, size - 1)
        for plane, size, small in zip(places[::-1], labels.shape, greys[0].shape, strict=True)
    )
    return labels[y.astype(np.int32), x.astype(np.int32)]


def _shifted(regions: np.ndarray, greys: list[np.ndarray]) -> np.ndarray:
    """The same for hulls, which come with every frame and are rough enough to move in one piece."""
    if len(greys) == 1:
        return regions
    pyramids = _pyramids(greys)
    moved = np.zeros_like(regions)
    height, width = regions.shape
    pixels = np.flatnonzero(regions > 0)
    labels = regions.take(pixels)
    for label in np.flatnonzero(np.bincount(labels)):
        points = np.column_stack(np.divmod(pixels[labels == label], width)[::-1])
        x, y = (points + np.rint(_shift(points, pyramids)).astype(int)).T
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        moved[y[inside], x[inside]] = label
    return moved


def _pyramids(greys: list[np.ndarray]) -> list[Pyramid]:
    """The oldest first."""
    return [pyramid(grey, depth(grey.shape)) for grey in reversed(greys)]


def _shift(points: np.ndarray, pyramids: list[Pyramid]) -> np.ndarray:
    shift = np.zeros(2)
    for earlier, later in pairwise(pyramids):
        shift += common_step(earlier, later, points + shift)
    return shift
