"""Kalman filters for points in the image, many at once."""

import numpy as np

from contour_tracker_ros.vision.compiled import kernel

UNKNOWN_SPEED = 1e4  # pixels a second


class PointFilters:
    """A constant-velocity filter for each point. Time is in seconds.

    A point's axes share one covariance, since they share the model and the measurement noise.
    """

    def __init__(self, process_noise: float, noise: float) -> None:
        """How far a velocity wanders in a second, and the error of a measured position."""
        self._process_noise, self._noise = process_noise, noise
        # Position, velocity, and the covariance of the position, of both and of the velocity.
        self._states = np.zeros((0, 7))

    @property
    def positions(self) -> np.ndarray:
        return self._states[:, :2]

    @property
    def velocities(self) -> np.ndarray:
        return self._states[:, 2:4]

    def add(self, positions: np.ndarray) -> None:
        """Start filters whose velocity is unknown, so that the first measurement sets it."""
        states = np.empty((len(positions), 7))
        states[:, :2], states[:, 2:] = positions, (0, 0, self._noise**2, 0, UNKNOWN_SPEED**2)
        self._states = np.concatenate([self._states, states])

    def keep(self, chosen: np.ndarray) -> None:
        self._states = self._states.compress(chosen, axis=0)

    def update(self, measured: np.ndarray, seconds: float) -> None:
        """Advance by so many seconds, and take in each point's measured position."""
        _update(self._states, measured.astype(float), seconds, self._process_noise, self._noise)


@kernel
def _update(
    states: np.ndarray, measured: np.ndarray, seconds: float, process_noise: float, noise: float
) -> None:
    wander = process_noise**2 * seconds
    for k in range(len(states)):
        position, both, velocity = states[k, 4], states[k, 5], states[k, 6]
        position += seconds * (2 * both + seconds * (velocity + wander / 3))
        both += seconds * (velocity + wander / 2)
        gain, rate_gain = position / (position + noise**2), both / (position + noise**2)
        for axis in range(2):
            predicted = states[k, axis] + states[k, 2 + axis] * seconds
            states[k, axis] = predicted + gain * (measured[k, axis] - predicted)
            states[k, 2 + axis] += rate_gain * (measured[k, axis] - predicted)
        states[k, 4], states[k, 5] = position * (1 - gain), both * (1 - gain)
        states[k, 6] = velocity + wander - both * rate_gain
