"""A pinhole camera's path through a world of metres: x to the right, y up, z ahead."""

from dataclasses import dataclass

import cv2
import numpy as np

Vector = tuple[float, float, float]

# Poses and true places are given as a robot's odometry gives them: x ahead, y to the left, z up.
WORLD_TO_ODOM = np.array([(0, 0, 1), (-1, 0, 0), (0, 1, 0)], float)


@dataclass(frozen=True)
class CameraPath:
    """Moves at constant rates from its starting pose, and sways as if it were carried."""

    position: Vector = (0.0, 1.9, 0.0)
    velocity: Vector = (0.0, 0.0, 0.0)
    yaw: float = 0.0  # degrees to the right
    yaw_rate: float = 0.0
    pitch: float = 4.0  # degrees down
    focal: float = 0.9  # in image widths, so that every size shows the same breadth
    zoom_rate: float = 1.0  # factor a second
    sway: float = 0.3  # degrees

    def matrix(self, time: float, size: tuple[int, int]) -> np.ndarray:
        """The 3x3 intrinsic matrix."""
        width, height = size
        focal = width * self.focal * self.zoom_rate**time
        return np.array([(focal, 0, (width - 1) / 2), (0, focal, (height - 1) / 2), (0, 0, 1)])

    def projection(self, time: float, size: tuple[int, int]) -> np.ndarray:
        """The 3x4 matrix from the world to pixels; the third coordinate is the depth."""
        shift = np.column_stack([np.eye(3), -self._position(time)])
        return self.matrix(time, size) @ self._world_to_optical(time) @ shift

    def pose(self, time: float) -> np.ndarray:
        """The 4x4 transform from the optical frame to the odometry's."""
        pose = np.eye(4)
        pose[:3, :3] = WORLD_TO_ODOM @ self._world_to_optical(time).T
        pose[:3, 3] = WORLD_TO_ODOM @ self._position(time)
        return pose

    def _position(self, time: float) -> np.ndarray:
        return np.array(self.position) + np.array(self.velocity) * time

    def _world_to_optical(self, time: float) -> np.ndarray:
        swayed = self.sway * np.sin(np.array([4.3, 2.3, 3.1]) * time + (0, 1, 2))
        pitch, yaw, roll = np.radians(swayed + (self.pitch, self.yaw + self.yaw_rate * time, 0))
        return np.diag([1, -1, 1]) @ _turn(0, 0, roll) @ _turn(-pitch, 0, 0) @ _turn(0, -yaw, 0)


def plane(origin: Vector, right: Vector = (1, 0, 0), up: Vector = (0, 1, 0)) -> np.ndarray:
    """The 4x3 matrix that places a sprite's metres in the world."""
    return np.array([(*right, 0), (*up, 0), (*origin, 1)], float).T


def _turn(*axis: float) -> np.ndarray:
    return cv2.Rodrigues(np.array(axis, float))[0]
