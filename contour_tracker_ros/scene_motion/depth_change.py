"""Compare each depth image with those of the last two seconds. No map is kept."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.camera import ray_planes
from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.scene_motion.floor import fit_floor
from contour_tracker_ros.vision.compiled import kernel
from contour_tracker_ros.vision.statistics import median, quantile

LAGS = 0.2, 0.5, 1.1, 2.0  # s; short ones find what is quick, and long ones what is slow
SETTLED = 0.8  # s; what was at the same place this long ago is scenery
SPACING = 0.09  # s between the depth images that are kept
NEIGHBOURHOOD = np.ones((5, 5), np.uint8)  # for errors of motion, timing and registration
SIGMAS = 2.5
RELATIVE_ERROR = 0.035  # of the depth; for the sensor's bias and the pose's error
SAME_SURFACE = 0.7  # of that tolerance, so that there is a margin of doubt before "appeared"
LEAST_NOISE = 2e-4  # 1/m
NOISE_TIME = 0.4  # s
FEWEST_ERRORS = 50
FEATURE_REACH = np.ones((7, 7), np.uint8)
MOST_CHANGE = 0.6  # share of the view; if more has changed, the camera's motion was wrong

# What a keyframe's pixel is: new to us, scenery, appeared or under a track, or seen to slide.
UNSEEN, SCENERY, CHANGING, SLID = 1, 2, 3, 4


@dataclass(frozen=True, eq=False)
class DepthChange:
    """Planes at half the working resolution."""

    grid: Window
    inverse: np.ndarray  # 1/m; 0 where unknown
    noise: float  # of the inverse depth, in which it is about the same at every range
    floor: np.ndarray
    appeared: np.ndarray  # in front of all that was seen round its place a moment ago
    scenery: np.ndarray  # at a place where scenery was seen a while ago
    stayed: np.ndarray  # at a place where anything was seen a while ago
    approach: np.ndarray  # how far it came nearer in half a second, in tolerances; 0 if unknown

    def on(self, window: Window) -> list[np.ndarray]:
        """`floor`, `appeared`, `scenery` and `stayed` on a window."""
        flags = window.take(self._flags, self.grid, None, nearest=True)
        return [flags & bit > 0 for bit in (1, 2, 4, 8)]

    @cached_property
    def _flags(self) -> np.ndarray:
        masks = self.floor, self.appeared, self.scenery, self.stayed
        return np.bitwise_or.reduce([each.view(np.uint8) << k for k, each in enumerate(masks)])

    def tolerance(self, inverse: Any) -> Any:
        """By how much two measurements of one surface may differ in inverse depth."""
        return SIGMAS * self.noise + RELATIVE_ERROR * inverse


@dataclass(eq=False)
class _Keyframe:
    time: float
    inverse: np.ndarray
    nearest: np.ndarray  # the largest inverse depth round each pixel
    kind: np.ndarray  # uint8: what each pixel is known to be
    transform: np.ndarray  # from the newest optical frame to this one


class DepthHistory:
    def __init__(self) -> None:
        self.ground: np.ndarray | None = None
        self._keyframes: deque[_Keyframe] = deque()
        self._noise = 0.0

    def update(
        self, frame: Frame, transform: np.ndarray | None, movers: np.ndarray, features: np.ndarray
    ) -> DepthChange | None:
        """`transform` leads to the last frame, and `movers` masks that frame's tracks.

        `features` are the places of those that move on their own.
        """
        self._advance(frame, transform, movers)
        if frame.inverse_depth is None:
            return None
        inverse = frame.inverse_depth[::2, ::2].copy()
        camera = frame.working_camera.resized(0.5, 0.5, centred=False)
        grid = Window(frame.grid.x, frame.grid.y, 2 * frame.scale, *inverse.shape[::-1])
        inverse[frame.ignored_on(grid)] = 0
        rays = ray_planes(camera, inverse.shape)
        keyframes = self._chosen(frame.time)
        places = [camera.reproject(rays, inverse, each.transform) for each in keyframes]
        self._noise = self._noise or 2 * roughness(inverse)
        if keyframes:
            self._measure_noise(inverse, keyframes[0], places[0], frame.step)
        noise = self._noise

        # The side of a long vehicle stays where it was, and so does most of someone who shifts a
        # little. Only their features show that they are no scenery.
        slid = _round_features(inverse, features, SIGMAS * noise)
        appeared, scenery, stayed, vacated = np.zeros((4, *inverse.shape), bool)
        approach = np.zeros_like(inverse)
        for keyframe, place in zip(keyframes, places, strict=True):
            closer, empty, kind, nearer = _compare(
                place, keyframe.inverse, keyframe.nearest, keyframe.kind, SIGMAS * noise
            )
            appeared |= closer
            vacated |= empty
            approach = nearer if frame.time - keyframe.time < SETTLED else approach
            slid |= (kind == SLID) & movers[::2, ::2]
            if frame.time - keyframe.time >= SETTLED:
                stayed |= kind > 0
                scenery |= (kind == SCENERY) | (kind == UNSEEN)
        # People in single file each step into the place of the one ahead, which was empty between.
        scenery &= ~slid & ~vacated
        rest = (inverse > 0) & ~movers[::2, ::2]
        if np.count_nonzero(appeared & rest) > MOST_CHANGE * np.count_nonzero(rest):
            self._keyframes.clear()
            appeared[:] = False
        self.ground, floor = fit_floor(
            rays, inverse, SIGMAS * noise + RELATIVE_ERROR * inverse, self.ground
        )
        appeared &= ~floor & ~scenery
        if not self._keyframes or frame.time - self._keyframes[-1].time >= SPACING:
            nearest = cv2.dilate(inverse, NEIGHBOURHOOD)
            kind = np.full(inverse.shape, UNSEEN, np.uint8)
            kind[scenery], kind[appeared], kind[slid] = SCENERY, CHANGING, SLID
            self._keyframes.append(_Keyframe(frame.time, inverse, nearest, kind, np.eye(4)))
        stayed &= ~appeared & ~vacated
        return DepthChange(grid, inverse, noise, floor, appeared, scenery, stayed, approach)

    def _advance(self, frame: Frame, transform: np.ndarray | None, movers: np.ndarray) -> None:
        keyframes = self._keyframes
        if transform is None:
            keyframes.clear()
            self.ground = None
            return
        if keyframes and abs(frame.time - frame.step - keyframes[-1].time) < 1e-6:
            covered = cv2.dilate(movers[::2, ::2].astype(np.uint8), NEIGHBOURHOOD).view(bool)
            kind = keyframes[-1].kind
            kind[covered & (kind == UNSEEN)] = CHANGING
        while keyframes and frame.time - keyframes[0].time > LAGS[-1] + SPACING:
            keyframes.popleft()
        for each in keyframes:
            each.transform = each.transform @ transform
        if self.ground is not None:
            self.ground = self.ground @ transform[:3, :3] / (1 - self.ground @ transform[:3, 3])

    def _chosen(self, time: float) -> list[_Keyframe]:
        """The keyframe nearest to each lag, the newest first."""
        ages = np.array([time - each.time for each in self._keyframes])
        nearest = {int(np.abs(ages - lag).argmin()) for lag in LAGS} if len(ages) else set()
        return [self._keyframes[k] for k in sorted(nearest, reverse=True)]

    def _measure_noise(
        self, inverse: np.ndarray, keyframe: _Keyframe, places: np.ndarray, seconds: float
    ) -> None:
        """From how far two views of the scenery disagree."""
        x, y, expected = places[:, ::3, ::3].copy()
        seen = cv2.remap(keyframe.inverse * (keyframe.kind < CHANGING), x, y, cv2.INTER_NEAREST)
        errors = np.abs(seen - expected)[(seen > 0) & (expected > 0)]
        # Movers and a wrong transform can only add errors, so the small ones are believed.
        errors = errors[errors < 4 * self._noise]
        if len(errors) > FEWEST_ERRORS:
            measured = max(quantile(errors, 0.3) / 0.385, roughness(inverse) / 2)
            self._noise += (measured - self._noise) * min(seconds / NOISE_TIME, 1.0)


def roughness(inverse: np.ndarray) -> float:
    """The noise that one image of inverse depth shows, in which planes are straight."""
    left, middle, right = inverse[::3, :-8], inverse[::3, 4:-4], inverse[::3, 8:]
    errors = np.abs((left + right) / 2 - middle)[left * middle * right > 0]
    return max(1.48 * median(errors), LEAST_NOISE)


def on_own_surface(inverse: np.ndarray, features: np.ndarray, noise: float) -> np.ndarray:
    """Which features are not beside something nearer, whose edge would carry them along."""
    x, y = (features / 2).astype(int).T
    nearest = cv2.dilate(inverse, FEATURE_REACH)[y, x]
    return inverse[y, x] > nearest * (1 - 2 * RELATIVE_ERROR) - 2 * noise


def _round_features(inverse: np.ndarray, features: np.ndarray, noise: float) -> np.ndarray:
    """The pixels near the features, and at their depth."""
    x, y = (features[on_own_surface(inverse, features, noise)] / 2).astype(int).T
    depths = np.zeros_like(inverse)
    depths[y, x] = inverse[y, x]
    depths = cv2.dilate(depths, FEATURE_REACH)
    return np.abs(depths - inverse) < (noise + RELATIVE_ERROR * depths) * (depths > 0)


@kernel
def _compare(
    places: np.ndarray, seen: np.ndarray, nearest: np.ndarray, kinds: np.ndarray, noise: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Of each point: whether it lies in front of a keyframe, or where that measured nothing.

    Then the kind of pixel that it lies on, and by how much it is nearer.
    """
    height, width = seen.shape
    closer, kind = np.zeros((height, width), np.bool_), np.zeros((height, width), np.uint8)
    empty, nearer = np.zeros((height, width), np.bool_), np.zeros((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            u, v, own = places[0, y, x] + 0.5, places[1, y, x] + 0.5, places[2, y, x]
            if own > 0 and 1 <= u < width - 1 and 1 <= v < height - 1:
                row, column = np.uint32(v), np.uint32(u)
                tolerance = noise + RELATIVE_ERROR * own
                empty[y, x] = nearest[row, column] == 0
                if seen[row, column] > 0:
                    closer[y, x] = own > nearest[row, column] + tolerance
                    change = (own - seen[row, column]) / tolerance
                    kind[y, x] = kinds[row, column] * (abs(change) < SAME_SURFACE)
                    nearer[y, x] = change * (abs(change) < 2)  # more is another surface
    return closer, empty, kind, nearer
