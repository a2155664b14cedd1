"""Where an object is heading in the image, less the camera's motion (Chiverton II-E 1)."""

import math

import numpy as np

from contour_tracker_ros.geometry.affine import Affine
from contour_tracker_ros.vision.kalman import PointFilters

PROCESS_NOISE = 100.0  # pixels a second by which the velocity wanders in a second
NOISE = 0.5  # pixels
MEAN_TIME = 0.12  # s; evens out a gait
WARP_KEPT = 0.5  # share of the last turn and stretch that is expected again
MOST_WARP = 0.2  # in a step


class MotionModel:
    """All velocities are in the input's pixels a second."""

    def __init__(self) -> None:
        self.velocity = np.zeros(2)  # a recent mean, against the scene's dominant motion
        self.own_velocity = np.zeros(2)  # the same against a still point at the object's place
        self._warp_rate = [0.0] * 4
        self._filter = PointFilters(PROCESS_NOISE, NOISE)
        self._filter.add(np.zeros((1, 2)))
        self._travelled = np.zeros((1, 2))
        self._measured_for = 0.0

    def predict(
        self, scene: Affine, centre: np.ndarray, seconds: float, coasting: bool = False
    ) -> Affine:
        """The map from this frame to the last one, where the object was at `centre`.

        `scene` is the same map for the scene round it.
        """
        velocity = self.velocity if coasting else self._filter.velocities[0]
        xx, xy, yx, yy = [min(max(w * seconds, -MOST_WARP), MOST_WARP) for w in self._warp_rate]
        now = scene.inverse()(centre) + velocity * seconds
        return Affine(1 + xx, xy, 0.0, yx, 1 + yy, 0.0).through(now, centre)

    def update(
        self, step: np.ndarray, own_step: np.ndarray, seconds: float, trust: float = 1.0
    ) -> None:
        """Take in a step against the dominant motion, and against a still point."""
        self._travelled += step
        self._filter.update(self._travelled, seconds)
        self._measured_for += seconds
        rate = max(-math.expm1(-seconds / MEAN_TIME) * trust, seconds / self._measured_for)
        self.velocity = self.velocity * (1 - rate) + step * (rate / seconds)
        self.own_velocity = self.own_velocity * (1 - rate) + own_step * (rate / seconds)

    def update_warp(self, affine: Affine, seconds: float) -> None:
        warp = affine.xx - 1, affine.xy, affine.yx, affine.yy - 1
        self._warp_rate = [each * WARP_KEPT / seconds for each in warp]
