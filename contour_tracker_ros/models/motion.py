"""Where an object is heading in the image, less the camera's motion (Chiverton II-E 1)."""

import numpy as np

from contour_tracker_ros.geometry.transforms import inverse, mapped, translation
from contour_tracker_ros.vision.kalman import PointFilters

AGILITY = 100.0  # pixels a second by which the velocity wanders in a second
NOISE = 0.5  # pixels
MEAN_TIME = 0.12  # s; evens out a gait
WARP_KEPT = 0.5  # share of the last turn and stretch that is expected again


class MotionModel:
    """All velocities are in the input's pixels a second."""

    def __init__(self) -> None:
        self.velocity = np.zeros(2)  # a recent mean, against the scene's dominant motion
        self.own_velocity = np.zeros(2)  # the same against a still point at the object's place
        self._warp_rate = np.zeros((2, 2))
        self._filter = PointFilters(AGILITY, NOISE)
        self._filter.add(np.zeros((1, 2)))
        self._travelled = np.zeros(2)
        self._measured_for = 0.0

    def predict(
        self, scene: np.ndarray, centre: np.ndarray, seconds: float, coasting: bool = False
    ) -> np.ndarray:
        """The affine map from this frame to the last one, where the object was at `centre`.

        `scene` is the same map for the scene round it.
        """
        velocity = self.velocity if coasting else self._filter.velocities[0]
        warp = np.eye(3)
        warp[:2, :2] += (self._warp_rate * seconds).clip(-0.2, 0.2)
        now = mapped(inverse(scene), centre) + velocity * seconds
        return translation(centre) @ warp @ translation(-now)

    def update(
        self, step: np.ndarray, own_step: np.ndarray, seconds: float, trust: float = 1.0
    ) -> None:
        """Take in a step against the dominant motion, and against a still point."""
        self._travelled += step
        self._filter.update(self._travelled[None], seconds)
        self._measured_for += seconds
        rate = max(-np.expm1(-seconds / MEAN_TIME) * trust, seconds / self._measured_for)
        self.velocity = self.velocity + (step / seconds - self.velocity) * rate
        self.own_velocity = self.own_velocity + (own_step / seconds - self.own_velocity) * rate

    def update_warp(self, affine: np.ndarray, seconds: float) -> None:
        self._warp_rate = (affine[:2, :2] - np.eye(2)) * (WARP_KEPT / seconds)
