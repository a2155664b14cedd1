"""Kalman filters for points in the image, many at once."""

import numpy as np

UNKNOWN_SPEED = 1e4  # pixels a second


class PointFilters:
    """A constant-velocity filter for each point. Time is in seconds.

    A point's axes share one covariance, since they share the model and the measurement noise.
    """

    def __init__(self, agility: float, noise: float, axes: int = 2) -> None:
        """`agility` is how far a velocity wanders in a second, and `noise` a position's error."""
        self._agility, self._noise = agility, noise
        self.positions, self.velocities = np.zeros((0, axes)), np.zeros((0, axes))
        self._covariances = np.zeros((3, 0))  # of position, of both, and of velocity

    def add(self, positions: np.ndarray) -> None:
        """Start filters whose velocity is unknown, so that the first measurement sets it."""
        spread = np.outer([self._noise**2, 0, UNKNOWN_SPEED**2], np.ones(len(positions)))
        self.positions = np.concatenate([self.positions, positions])
        self.velocities = np.concatenate([self.velocities, np.zeros(np.shape(positions))])
        self._covariances = np.hstack([self._covariances, spread])

    def keep(self, chosen: np.ndarray) -> None:
        self.positions = self.positions.compress(chosen, axis=0)
        self.velocities = self.velocities.compress(chosen, axis=0)
        self._covariances = self._covariances.compress(chosen, axis=1)

    def update(self, measured: np.ndarray, seconds: float) -> None:
        """Advance by so many seconds, and take in each point's measured position."""
        (position, both, velocity), wander = self._covariances, self._agility**2 * seconds
        position = position + seconds * (2 * both + seconds * (velocity + wander / 3))
        both = both + seconds * (velocity + wander / 2)
        gain, rate_gain = np.array([position, both]) / (position + self._noise**2)
        predicted = self.positions + self.velocities * seconds
        innovation = measured - predicted
        self.positions = predicted + gain[:, None] * innovation
        self.velocities = self.velocities + rate_gain[:, None] * innovation
        self._covariances = np.array(
            [position * (1 - gain), both * (1 - gain), velocity + wander - both * rate_gain]
        )
