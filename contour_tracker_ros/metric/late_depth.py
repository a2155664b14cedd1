"""Update ranges with depth images that arrive after their frames were tracked."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.transforms import inverse, mapped
from contour_tracker_ros.intake import inverse_depth
from contour_tracker_ros.metric import location
from contour_tracker_ros.metric.ranging import Ranging
from contour_tracker_ros.result import Problem
from contour_tracker_ros.scene_motion.depth_noise import roughness
from contour_tracker_ros.scene_motion.motion import SceneMotion

PATIENCE = 0.5  # s that a frame waits for its depth, and that depth may be absent


@dataclass(eq=False)
class _Waiting:
    stamp: float
    time: float
    shapes: dict[Ranging, Silhouette]
    transform: np.ndarray  # from the newest optical frame to this one


class LateDepth:
    def __init__(self) -> None:
        self._waiting: deque[_Waiting] = deque()
        self._frame: Frame | None = None
        self._last_depth: float | None = None  # when depth last came, late or not

    def add(self, motion: SceneMotion, shapes: dict[Ranging, Silhouette]) -> None:
        frame = self._frame = motion.frame
        while self._waiting and frame.time - self._waiting[0].time > PATIENCE:
            self._waiting.popleft()
        for each in self._waiting if motion.transform is not None else ():
            each.transform = each.transform @ motion.transform
        if frame.inverse_depth is not None:
            self._last_depth = frame.time
        elif frame.camera:
            self._waiting.append(_Waiting(frame.stamp, frame.time, shapes, np.eye(4)))

    def use(self, depth: np.ndarray, stamp: float) -> None:
        """Depth for a frame that is not waiting is left unused."""
        frame, past = self._frame, next((w for w in self._waiting if w.stamp == stamp), None)
        if frame is None or past is None or (near := inverse_depth(depth, frame.size)) is None:
            return
        self._waiting.remove(past)
        self._last_depth, forward, noise = frame.time, inverse(past.transform), roughness(near)
        for ranging, shape in past.shapes.items():
            if found := location.by_depth(frame, near, noise, shape):
                centroid, points = mapped(forward, found.centroid), mapped(forward, found.points)
                moved = replace(found, centroid=centroid, points=points)
                ranging.take_late(moved, frame.time - past.time)

    def problems(self, motion: SceneMotion) -> frozenset[Problem]:
        """The scene's problems, and `no_depth` if it once came and now does not."""
        last = self._last_depth
        missed = last is not None and motion.frame.time - last > PATIENCE
        return motion.problems | {"no_depth"} if missed else motion.problems
