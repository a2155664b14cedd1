"""Redraws a depth image as another camera would have measured it."""

import math

import numpy as np

from contour_tracker_ros.geometry.camera import Camera

MAX_SAMPLES = 110_000  # depth pixels that are moved; a larger image is subsampled
OVERSAMPLING = 1.2  # samples along each side of an output pixel, so that none is left out
BORDER_SAMPLES = 9  # along each side of the image, to find its field of view


class DepthRegistration:
    """For one pair of cameras. Sizes are width and height."""

    def __init__(
        self,
        depth_camera: Camera,
        depth_size: tuple[int, int],
        camera: Camera,
        size: tuple[int, int],
    ) -> None:
        self._camera = camera
        self._stride = math.ceil(math.sqrt(depth_size[0] * depth_size[1] / MAX_SAMPLES))
        rays = depth_camera.rays(_grid(*(np.arange(0, side, self._stride) for side in depth_size)))
        self._rays = np.ascontiguousarray(rays.T, np.float32)
        seen = camera.rays(_grid(*(np.linspace(-0.5, side - 0.5, BORDER_SAMPLES) for side in size)))
        self._view = seen.min(axis=0).tolist(), seen.max(axis=0).tolist()
        focal_ratio = depth_camera.focal_length / camera.focal_length
        scale = min(focal_ratio / self._stride / OVERSAMPLING, 1.0)
        self._size = max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
        self._scale = np.divide(self._size, size)

    def register(self, depth: np.ndarray, transform: np.ndarray) -> np.ndarray:
        """Float32 metres with NaN in the holes, in the image's shape at a reduced resolution.

        `depth` is in metres, and `transform` takes points from its frame to the camera's.
        """
        ranges = depth[:: self._stride, :: self._stride].ravel()
        across, down = self._rays
        # Row by row, since a matrix product of this size would start OpenBLAS's threads.
        x, y, z = (
            (a * across + b * down + c) * ranges + t for a, b, c, t in transform[:3].tolist()
        )
        # Far outside the view, a distortion polynomial can fold points back into the image.
        (left, top), (right, bottom) = self._view
        in_view = (ranges > 0) & (x > left * z) & (x < right * z) & (y > top * z) & (y < bottom * z)
        points = np.column_stack([x[in_view], y[in_view], z[in_view]])
        width, height = self._size
        columns, rows = ((self._camera.project(points) + 0.5) * self._scale).T
        inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        cells = rows[inside].astype(np.intp) * width + columns[inside].astype(np.intp)
        return _nearest(cells, points[inside, 2], width * height).reshape(height, width)


def _grid(columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.dstack(np.meshgrid(columns, rows)).reshape(-1, 2).astype(float)


def _nearest(cells: np.ndarray, depths: np.ndarray, count: int) -> np.ndarray:
    """A z-buffer. Writing again only what lost is far quicker than `np.minimum.at` in numpy 1."""
    buffer = np.full(count, np.nan, np.float32)
    while len(cells):
        buffer[cells] = depths
        hidden = depths < buffer[cells]
        cells, depths = cells[hidden], depths[hidden]
    return buffer
