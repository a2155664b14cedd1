"""Pixels to points in the frame that the images name. Imports no ROS."""

import math
from dataclasses import dataclass, field

import numpy as np

from contour_tracker_ros.geometry.camera import Camera


@dataclass(frozen=True, eq=False)
class Pinhole:
    camera: Camera
    mount: np.ndarray = field(default_factory=lambda: np.eye(4))  # its pose in that frame

    @classmethod
    def nominal(cls, size: tuple[int, int], field_of_view: float) -> "Pinhole":
        """A centred camera with square pixels; the angle is horizontal and in degrees."""
        width, height = size
        focal = width / 2 / math.tan(math.radians(field_of_view) / 2)
        x, y = (width - 1) / 2, (height - 1) / 2
        return cls(Camera(np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]])))

    def lift(self, pixels: np.ndarray, depth: float | np.ndarray) -> np.ndarray:
        """The (n, 3) points, at the given depth, that project onto (n, 2) pixels."""
        planes = np.ones((3, len(pixels)))  # numpy is slow along a short last axis
        planes[:2] = self.camera.rays(pixels).T
        return (self.mount[:3, :3] @ (planes * depth) + self.mount[:3, 3:]).T
