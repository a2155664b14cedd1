"""Pixels to points in the camera's optical frame. Imports no ROS."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Pinhole:
    projection: np.ndarray  # 3x4: CameraInfo's P, in the pixels of the image as it arrives

    @classmethod
    def nominal(cls, size: tuple[int, int], field_of_view: float) -> "Pinhole":
        """A centred camera with square pixels; the angle is horizontal and in degrees."""
        width, height = size
        focal = width / 2 / math.tan(math.radians(field_of_view) / 2)
        x, y = (width - 1) / 2, (height - 1) / 2
        return cls(np.array([[focal, 0, x, 0], [0, focal, y, 0], [0, 0, 1, 0]]))

    @classmethod
    def calibrated(cls, info: Any, size: tuple[int, int]) -> "Pinhole | None":
        """From a CameraInfo, for an image that may be cropped and binned. None if uncalibrated."""
        projection = np.array(info.p, float).reshape(3, 4)
        if not np.isfinite(projection).all() or min(projection[0, 0], projection[1, 1]) <= 0:
            return None
        width, height = size
        scale_x = width / (info.roi.width or info.width or width)
        scale_y = height / (info.roi.height or info.height or height)
        projection[:2, 2] -= info.roi.x_offset, info.roi.y_offset
        projection[:2] *= [[scale_x], [scale_y]]
        return cls(projection)

    def lift(self, pixels: np.ndarray, depth: float | np.ndarray) -> np.ndarray:
        """The (n, 3) points, at the given z, that project onto (n, 2) pixels."""
        focal, centre, baseline = self.projection.diagonal()[:2], *self.projection[:2, 2:].T
        z = np.broadcast_to(depth, len(pixels))[:, None]
        return np.hstack([((pixels - centre) * z - baseline) / focal, z])
