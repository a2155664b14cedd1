"""Kalman filters for points in the image, many at once."""

import numpy as np

from contour_tracker_ros.vision.compiled import kernel


class PointFilters:
    """A constant-acceleration filter for each point. Time is counted in frames.

    x and y share one covariance, since they share the model and the measurement noise.
    """

    def __init__(self, jerk: float, noise: float) -> None:
        self._jerk, self._noise = jerk, noise
        self.states = np.zeros((0, 3, 2))  # position, velocity and acceleration
        self._covariances = np.zeros((0, 3, 3))

    @property
    def positions(self) -> np.ndarray:
        return self.states[:, 0]

    @property
    def velocities(self) -> np.ndarray:
        return self.states[:, 1]

    def add(self, positions: np.ndarray) -> None:
        """Start filters whose velocity is unknown, so that the first measurement sets it."""
        states = np.zeros((len(positions), 3, 2))
        states[:, 0] = positions
        spread = np.diag([self._noise**2, (100 * self._noise) ** 2, self._jerk**2])
        self.states = np.concatenate([self.states, states])
        covariances = np.broadcast_to(spread, (len(positions), 3, 3))
        self._covariances = np.concatenate([self._covariances, covariances])

    def keep(self, chosen: np.ndarray) -> None:
        self.states = self.states.compress(chosen, axis=0)
        self._covariances = self._covariances.compress(chosen, axis=0)

    def expected_steps(self) -> np.ndarray:
        """How far each point should move in the next frame."""
        return self.states[:, 1] + self.states[:, 2] / 2

    def update(self, measured: np.ndarray) -> None:
        """Advance one frame, and take in each point's measured position."""
        _update(self.states, self._covariances, measured.astype(float), self._jerk, self._noise)


@kernel
def _update(
    states: np.ndarray, covariances: np.ndarray, measured: np.ndarray, jerk: float, noise: float
) -> None:
    kick = (jerk / 6, jerk / 2, jerk)
    for k in range(len(states)):
        state, spread = states[k], covariances[k]
        for rows in (state, spread):
            for column in range(rows.shape[1]):
                rows[0, column] += rows[1, column] + rows[2, column] / 2
                rows[1, column] += rows[2, column]
        for row in range(3):
            spread[row, 0] += spread[row, 1] + spread[row, 2] / 2
            spread[row, 1] += spread[row, 2]
            for column in range(3):
                spread[row, column] += kick[row] * kick[column]
        # The first row is needed throughout, so it is corrected last.
        for row in range(2, -1, -1):
            gain = spread[row, 0] / (spread[0, 0] + noise * noise)
            for axis in range(2):
                state[row, axis] += gain * (measured[k, axis] - state[0, axis])
            for column in range(3):
                spread[row, column] -= gain * spread[0, column]
