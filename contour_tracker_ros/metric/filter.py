"""An object's place and velocity in metres."""

import math
from dataclasses import dataclass

import numpy as np

from contour_tracker_ros.vision.compiled import kernel
from contour_tracker_ros.vision.linear import product, solve
from contour_tracker_ros.vision.statistics import select

PROCESS_NOISE = 0.35  # m/s by which the velocity wanders in a second
CLIMB = 0.2  # share of that along the vertical, where there is a ground to move on
UNKNOWN_SPEED = 10.0  # m/s
BIAS_TIME = 0.7  # s in which the error of an outline or of the ground changes
FRESH = 0.21  # s for which one frame's scene flow may stand
MOST_INFLATION = 4.0  # of the covariance, in one manoeuvre
MANOEUVRE = 11.3  # chi-squared of an innovation that 1% of measurements exceed
DEPTH_STRAY = 0.08  # share of a surface's points, at each end, that its range of depths leaves out
SIZE_STRAY = 0.01  # the same for its size
_AXES = np.eye(3)


@dataclass(frozen=True, eq=False)
class Location:
    """One measurement, in the optical frame."""

    centroid: np.ndarray  # of the visible surface
    covariance: np.ndarray
    points: np.ndarray  # (n, 3): a sample of that surface
    velocity: np.ndarray | None = None  # of the surface itself, by the scene flow

    @property
    def radius(self) -> float:
        """The points' standard distance from their mean, across the optical axis."""
        return _radius(self.points)

    def extent(self, axis: np.ndarray) -> float:
        low, high = _span(self.points, axis, 0.0)
        return high - low


class MetricFilter:
    """A constant-velocity Kalman filter. It lives in the optical frame, and moves with it."""

    def __init__(self, location: Location, unknown_speed: float = UNKNOWN_SPEED) -> None:
        self._state = np.append(location.centroid, np.zeros(3))
        self._covariance = np.diag(np.repeat([0, unknown_speed**2], 3))
        self._covariance[:3, :3] = location.covariance
        self._offsets = location.points - location.centroid
        self._centroid = location.centroid  # the last one measured, as a still point
        self._bias = location.covariance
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

    def errors(self, scale_error: float) -> tuple[np.ndarray, np.ndarray]:
        """The covariances of position and velocity, with the errors that frames have in common.

        Those do not average out, and what they change by looks like motion. All ranges may also be
        wrong by the share `scale_error`.
        """
        of_position, of_velocity = self._bias, self._bias / BIAS_TIME**2
        if scale_error:
            scaled = np.outer(self._state, self._state) * scale_error**2
            of_position, of_velocity = of_position + scaled[:3, :3], of_velocity + scaled[3:, 3:]
        return self.position_covariance + of_position, self.velocity_covariance + of_velocity

    @property
    def points(self) -> np.ndarray:
        """The last surface seen, where the object is now."""
        return self.position + self._offsets

    @property
    def depth_range(self) -> tuple[float, float]:
        """Of the points, but for a few at each end."""
        near, far = _span(self._offsets, _AXES[2], DEPTH_STRAY)
        depth = float(self._state[2])
        return near + depth, far + depth

    @property
    def gap(self) -> float:
        """From the camera to the nearest of the points, but for a few strays."""
        distance = math.hypot(*self.position.tolist())
        towards = self.position / max(distance, 1e-9)
        return max(distance + min(_span(self._offsets, towards, SIZE_STRAY)[0], 0.0), 0.0)

    def extent(self, axes: np.ndarray) -> list[float]:
        """Of the points along each row of a rotation."""
        return [far - near for near, far in (_span(self._offsets, a, SIZE_STRAY) for a in axes)]

    def predict(
        self, transform: np.ndarray, seconds: float, down: np.ndarray | None = None
    ) -> None:
        """`transform` leads from the new optical frame to the last one. `down` is a unit vector."""
        down = np.zeros(3) if down is None else down
        self._state, self._covariance = _predict(
            self._state, self._covariance, transform, seconds, down
        )
        self._offsets = _turned_back(self._offsets, transform)
        self._centroid = (self._centroid - transform[:3, 3]) @ transform[:3, :3]
        self.unmeasured_for += seconds

    def update(self, location: Location) -> None:
        if location.velocity is not None and self.unmeasured_for < FRESH:
            # A centroid also moves as other parts come into view, and that is no velocity.
            self._state[:3] += (
                location.centroid - self._centroid - location.velocity * self.unmeasured_for
            )
        self._covariance = _update(
            self._state, self._covariance, location.centroid, location.covariance
        )
        self._offsets, self._bias = location.points - location.centroid, location.covariance
        self._centroid, self.unmeasured_for, self.has_velocity = location.centroid, 0.0, True

    def move_to(self, position: np.ndarray) -> None:
        self._state[:3] = position

    def relocate(self, location: Location) -> None:
        """The outline was replaced or extended, so its centroid jumps without any motion."""
        self._state[:3] = self._centroid = location.centroid
        self._bias = location.covariance
        self._offsets, self.unmeasured_for = location.points - location.centroid, 0.0


@kernel
def _predict(
    state: np.ndarray,
    covariance: np.ndarray,
    transform: np.ndarray,
    seconds: float,
    down: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    model, moved, wander = np.zeros((6, 6)), np.zeros(6), PROCESS_NOISE**2 * seconds
    for i in range(3):
        for j in range(3):
            turn = model[i, j] = model[i + 3, j + 3] = transform[j, i]
            model[i, j + 3] = turn * seconds
            moved[i] += turn * (state[j] + state[j + 3] * seconds - transform[j, 3])
            moved[i + 3] += turn * state[j + 3]
    covariance = _congruent(model, covariance)
    for i in range(3):
        for j in range(3):
            noise = ((i == j) - (1 - CLIMB**2) * down[i] * down[j]) * wander
            covariance[i, j] += noise * seconds**2 / 3
            covariance[i, j + 3] += noise * seconds / 2
            covariance[i + 3, j] += noise * seconds / 2
            covariance[i + 3, j + 3] += noise
    return moved, covariance


@kernel
def _update(
    state: np.ndarray, covariance: np.ndarray, measured: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """Correct the state in place, and return its covariance."""
    model, innovation, system, inflation = np.zeros((3, 6)), np.empty(3), np.empty((3, 10)), 1.0
    for i in range(3):
        model[i, i], innovation[i] = 1, measured[i] - state[i]
    crossed, expected = product(model, covariance), _congruent(model, covariance)
    for first in True, False:
        for i in range(3):
            for j in range(3):
                system[i, j] = expected[i, j] * inflation + noise[i, j]
            for j in range(6):
                system[i, 3 + j] = crossed[i, j] * inflation
            system[i, 9] = innovation[i]
        solve(system)
        surprise = system[0, 9] * innovation[0] + system[1, 9] * innovation[1]
        surprise += system[2, 9] * innovation[2]
        if first:
            inflation = min(max(surprise / MANOEUVRE, 1.0), MOST_INFLATION)
    gain = np.empty((6, 3))
    for i in range(6):
        for j in range(3):
            gain[i, j] = system[j, 3 + i]
            state[i] += gain[i, j] * innovation[j]
    kept = product(gain, model)
    for i in range(6):
        kept[i, i] -= 1
    # Joseph's form, which rounding cannot make negative.
    result, added = _congruent(kept, covariance), _congruent(gain, noise)
    for i in range(6):
        for j in range(6):
            result[i, j] = result[i, j] * inflation + added[i, j]
    return result


@kernel
def _congruent(a: np.ndarray, symmetric: np.ndarray) -> np.ndarray:
    """The covariance after a linear map."""
    half, result = product(a, symmetric), np.zeros((len(a), len(a)))
    for i in range(len(a)):
        for j in range(i + 1):
            for k in range(a.shape[1]):
                result[i, j] += half[i, k] * a[j, k]
            result[j, i] = result[i, j]
    return result


@kernel
def _turned_back(points: np.ndarray, t: np.ndarray) -> np.ndarray:
    turned = np.empty_like(points)
    for k in range(len(points)):
        for i in range(3):
            turned[k, i] = points[k, 0] * t[0, i] + points[k, 1] * t[1, i] + points[k, 2] * t[2, i]
    return turned


@kernel
def _span(points: np.ndarray, axis: np.ndarray, stray: float) -> tuple[float, float]:
    count = len(points)
    places, negated = np.empty(count, np.float32), np.empty(count, np.float32)
    for k in range(count):
        places[k] = points[k, 0] * axis[0] + points[k, 1] * axis[1] + points[k, 2] * axis[2]
        negated[k] = -places[k]
    return select(places, count, stray), -select(negated, count, stray)


@kernel
def _radius(points: np.ndarray) -> float:
    x = y = squares = 0.0
    for k in range(len(points)):
        x, y = x + points[k, 0], y + points[k, 1]
        squares += points[k, 0] ** 2 + points[k, 1] ** 2
    return np.sqrt(max(squares - (x * x + y * y) / len(points), 0) / len(points))
