"""An object's place and velocity in metres."""

from dataclasses import dataclass

import numpy as np

from contour_tracker_ros.geometry.transforms import inverse, mapped

AGILITY = 0.35  # m/s by which the velocity wanders in a second
CLIMB = 0.2  # share of that along the vertical, where there is a ground to move on
UNKNOWN_SPEED = 10.0  # m/s
FRESH = 0.21  # s for which one frame's scene flow may stand
MANOEUVRE = 11.3  # chi-squared of an innovation that 1% of measurements exceed


@dataclass(frozen=True, eq=False)
class Location:
    """One measurement, in the optical frame."""

    centroid: np.ndarray  # of the visible surface
    covariance: np.ndarray
    points: np.ndarray  # (n, 3): a sample of that surface
    velocity: np.ndarray | None = None  # of the surface itself, by the scene flow


class MetricFilter:
    """A constant-velocity Kalman filter. It lives in the optical frame, and moves with it."""

    def __init__(self, location: Location) -> None:
        self._state = np.append(location.centroid, np.zeros(3))
        self._covariance = np.diag(np.repeat([0, UNKNOWN_SPEED**2], 3))
        self._covariance[:3, :3] = location.covariance
        self._offsets = location.points - location.centroid
        self._centroid = location.centroid  # the last one measured, as a still point
        self.unmeasured_for = 0.0
        self.has_velocity = False

    @property
    def position(self) -> np.ndarray:
        return self._state[:3]

    @property
    def velocity(self) -> np.ndarray:
        """Over the static scene."""
        return self._state[3:]

    @property
    def position_covariance(self) -> np.ndarray:
        return self._covariance[:3, :3]

    @property
    def velocity_covariance(self) -> np.ndarray:
        return self._covariance[3:, 3:]

    @property
    def points(self) -> np.ndarray:
        """The last surface seen, where the object is now."""
        return self.position + self._offsets

    def predict(
        self, transform: np.ndarray, seconds: float, down: np.ndarray | None = None
    ) -> None:
        """`transform` leads from the new optical frame to the last one. `down` is a unit vector."""
        forward = inverse(transform)
        turn = forward[:3, :3]
        model = _blocks(np.array([[1, seconds], [0, 1]]), turn)
        self._state = model @ self._state
        self._state[:3] += forward[:3, 3]
        axes = np.eye(3) if down is None else np.eye(3) - (1 - CLIMB**2) * np.outer(down, down)
        wander = np.array([[seconds**2 / 3, seconds / 2], [seconds / 2, 1]]) * AGILITY**2 * seconds
        self._covariance = model @ self._covariance @ model.T + _blocks(wander, axes)
        self._offsets = self._offsets @ turn.T
        self._centroid = mapped(forward, self._centroid)
        self.unmeasured_for += seconds

    def update(self, location: Location, age: float = 0.0) -> None:
        """Take in a measurement that was made `age` seconds ago."""
        if location.velocity is not None and self.unmeasured_for < FRESH:
            # A centroid also moves as other parts come into view, and that is no velocity.
            self._state[:3] += (
                location.centroid - self._centroid - location.velocity * self.unmeasured_for
            )
        model = np.hstack([np.eye(3), -age * np.eye(3)])
        innovation = location.centroid - model @ self._state
        weights = inverse(model @ self._covariance @ model.T + location.covariance)
        if (surprise := innovation @ weights @ innovation) > MANOEUVRE:
            self._covariance = self._covariance * min(surprise / MANOEUVRE, 4.0)
            weights = inverse(model @ self._covariance @ model.T + location.covariance)
        gain = self._covariance @ model.T @ weights
        self._state = self._state + gain @ innovation
        kept = np.eye(6) - gain @ model  # Joseph's form, which rounding cannot make negative
        self._covariance = kept @ self._covariance @ kept.T + gain @ location.covariance @ gain.T
        self._offsets = location.points - location.centroid
        self._centroid, self.unmeasured_for, self.has_velocity = location.centroid, age, True

    def move_to(self, position: np.ndarray) -> None:
        self._state[:3] = position

    def relocate(self, location: Location) -> None:
        """The outline was replaced or extended, so its centroid jumps without any motion."""
        self._state[:3] = self._centroid = location.centroid
        self._offsets, self.unmeasured_for = location.points - location.centroid, 0.0


def _blocks(factors: np.ndarray, block: np.ndarray) -> np.ndarray:
    """The Kronecker product, at a tenth of the cost of numpy's."""
    return (factors[:, None, :, None] * block[None, :, None, :]).reshape(6, 6)
