"""Where an object is heading, with the camera's motion taken out (Chiverton II-E 1)."""

import numpy as np

from contour_tracker_ros.tracking.motion import inverse, mapped, translation
from contour_tracker_ros.tracking.sighting import Sighting, Step
from contour_tracker_ros.vision.kalman import PointFilters

RIM_DEPTH = 6.0  # pixels inside the contour whose flow is measured
VELOCITY_RATE = 0.25  # a frame; the long view, which evens out a gait and lasts for coasting


class Course:
    def __init__(self) -> None:
        self.velocity = np.zeros(2)  # input pixels a second
        self.warp = np.eye(2)  # the expected turn and stretch
        self._filter = PointFilters(jerk=0.3, noise=0.5)
        self._filter.add(np.zeros((1, 2)))
        self._travelled = np.zeros(2)
        self._measurements = 0

    def expected(self, step: Step, centre: np.ndarray, coasting: bool) -> np.ndarray:
        """The affine map from this frame to the last one, where the object was at `centre`."""
        own = self.velocity * step.frame.step if coasting else self._filter.expected_steps()[0]
        warp = np.eye(3)
        warp[:2, :2] = self.warp
        now = mapped(inverse(step.camera), centre) + own
        return translation(centre) @ warp @ translation(-now)

    def measure(self, step: Step, sighting: Sighting, trust: float = 1.0) -> None:
        """Filter the mean of the body's step and of the flow along its rim."""
        motion, phi, centre = sighting.motion, sighting.visible.phi, sighting.visible.centre
        # The object may fill its window.
        rim = np.flatnonzero((phi > 0) & (phi < RIM_DEPTH + max(phi.min(), 0)))
        weights = sighting.view.gradient.take(rim) + 1e-3
        steps = (motion.still - motion.free).reshape(2, -1).take(rim, axis=1)
        along_rim = steps @ weights / weights.sum()
        body = mapped(step.camera, centre) - mapped(motion.affine, centre)
        self._travelled += (body + along_rim * sighting.view.window.scale) / 2
        self._filter.update(self._travelled[None])
        self._measurements += 1
        rate = max(VELOCITY_RATE * trust, 1 / self._measurements)
        self.velocity += (body / step.frame.step - self.velocity) * rate
        self.warp = (np.eye(2) + motion.affine[:2, :2]) / 2
