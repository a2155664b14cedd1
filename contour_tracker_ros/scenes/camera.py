"""A pinhole camera in a world of metres: x to the right, y up, z ahead."""

from dataclasses import dataclass

import cv2
import numpy as np

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Camera:
    """Moves at constant rates from its starting pose, and sways as if it were carried."""

    position: Vector = (0.0, 1.9, 0.0)
    velocity: Vector = (0.0, 0.0, 0.0)
    yaw: float = 0.0  # degrees to the right
    yaw_rate: float = 0.0
    pitch: float = 4.0  # degrees down
    focal: float = 0.9  # in image widths, so that every size shows the same breadth
    zoom_rate: float = 1.0  # factor a second
    sway: float = 0.3  # degrees

    def projection(self, time: float, size: tuple[int, int]) -> np.ndarray:
        """The 3x4 matrix from the world to pixels; the third coordinate is the depth."""
        width, height = size
        focal = width * self.focal * self.zoom_rate**time
        lens = np.array([(focal, 0, (width - 1) / 2), (0, -focal, (height - 1) / 2), (0, 0, 1)])
        swayed = self.sway * np.sin(np.array([4.3, 2.3, 3.1]) * time + (0, 1, 2))
        pitch, yaw, roll = np.radians(swayed + (self.pitch, self.yaw + self.yaw_rate * time, 0))
        rotation = _turn(0, 0, roll) @ _turn(-pitch, 0, 0) @ _turn(0, -yaw, 0)
        position = np.array(self.position) + np.array(self.velocity) * time
        return lens @ rotation @ np.column_stack([np.eye(3), -position])


def plane(origin: Vector, right: Vector = (1, 0, 0), up: Vector = (0, 1, 0)) -> np.ndarray:
    """The 4x3 matrix that places a sprite's metres in the world."""
    return np.array([(*right, 0), (*up, 0), (*origin, 1)], float).T


def _turn(*axis: float) -> np.ndarray:
    return cv2.Rodrigues(np.array(axis, float))[0]
