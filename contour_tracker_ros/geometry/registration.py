"""Redraws a depth image as another camera would have measured it."""

import math

import numpy as np

from contour_tracker_ros.geometry.camera import Camera

MAX_SAMPLES = 110_000  # depth pixels that are moved; a larger image is subsampled
OVERSAMPLING = 1.2  # samples along each side of an output pixel, so that none is left out
BORDER_SAMPLES = 9  # along each side of the image, to find its field of view
TOO_NEAR = 0.3  # m; the parallax of what is too near to measure is taken to be that of this range
SAME_VIEW = 0.01  # share of the image by which the rays of aligned images may differ
LEAST_RETURNS = 0.05  # share of a depth image
LEAST_SPREAD = 1.3  # ratio of a scene's far depths to its near ones; a thermal image's is less
ROUGHNESS = 0.01  # share by which a depth usually differs from the next; a picture's is more
LEAST_LEVELS = 10  # of depth, even from whole disparities; a mask has fewer
_NORMALISED = Camera(np.eye(3))  # its pixels are x/z and y/z
_METRES = np.r_[np.nan, np.arange(1, 2**16 - 1) / 1000, np.nan].astype(np.float32)  # by millimetres


def in_metres(depth: np.ndarray, scale: float | None = None) -> np.ndarray:
    """Float32 metres, from those or uint16 millimetres. NaN is unknown, and -Inf is too near.

    `scale` gives another unit, as the values in a metre or as the metres in a value.
    """
    if scale:
        usual = 1000 if depth.dtype == np.uint16 else 1
        return in_metres(depth) * np.float32(usual * min(scale, 1 / scale))
    if depth.dtype == np.uint16:
        return _METRES.take(depth)
    is_known = ((depth > 0) & (depth < np.inf)) | (depth == -np.inf)
    return np.where(is_known, depth, np.float32(np.nan))


def is_like_depth(values: np.ndarray) -> bool:
    """Whether an image of unknown meaning shows smooth surfaces at a good spread of ranges."""
    metres = in_metres(values[:: len(values) // 64 + 1])
    is_pair = (metres[:, 1:] > 0) & (metres[:, :-1] > 0)
    known, neighbours = metres[:, 1:][is_pair], metres[:, :-1][is_pair]
    if known.size <= LEAST_RETURNS * metres.size or len(np.unique(known)) < LEAST_LEVELS:
        return False
    near, far = np.quantile(known, (0.05, 0.95))
    is_smooth = np.median(abs(neighbours / known - 1)) < ROUGHNESS
    return bool(is_smooth and far > max(LEAST_SPREAD * near, TOO_NEAR))


def has_same_view(
    first: Camera, first_size: tuple[int, int], second: Camera, size: tuple[int, int]
) -> bool:
    """Whether two cameras at one place see the same ray at the same share of their images.

    A calibration that states no size cannot show that they do not.
    """
    if not all(first_size) or (first, first_size) == (second, size):
        return True
    shares = _grid(*[np.linspace(0.05, 0.95, BORDER_SAMPLES)] * 2)
    # Both go there and back, since a distortion polynomial may not reach the image's corners.
    rays = first.rays(shares * first_size - 0.5), second.rays(shares * size - 0.5)
    seen, own = (second.project(np.column_stack([each, np.ones(len(each))])) for each in rays)
    return bool(np.abs((seen - own) / size).max() <= SAME_VIEW)


def sampling_stride(count: int) -> int:
    """Along each side of a grid with this many points."""
    return max(math.ceil(math.sqrt(count / MAX_SAMPLES)), 1)


class DepthRenderer:
    """Draws points into a camera's image, which is reduced by `scale`."""

    def __init__(self, camera: Camera, size: tuple[int, int], scale: float) -> None:
        seen = camera.rays(_grid(*(np.linspace(-0.5, side - 0.5, BORDER_SAMPLES) for side in size)))
        self._view = seen.min(axis=0).tolist(), seen.max(axis=0).tolist()
        self._size = max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
        self._camera = camera.resized(*np.divide(self._size, size))

    def render(self, rays: np.ndarray, nears: np.ndarray, transform: np.ndarray) -> np.ndarray:
        """Float32 metres of each pixel's nearest point, or NaN. It takes what `reproject` does."""
        if self._camera.distortion:
            # Far outside the view, a distortion polynomial can fold points back into the image.
            x, y, _ = _NORMALISED.reproject(rays, nears, transform)
            (left, top), (right, bottom) = self._view
            in_view = np.flatnonzero((x > left) & (x < right) & (y > top) & (y < bottom))
            rays, nears = rays.take(in_view, axis=1), nears.take(in_view)
        x, y, nears = self._camera.reproject(rays, nears, transform)
        width, height = self._size
        inside = (nears > 0) & (x > -0.5) & (x < width - 0.5) & (y > -0.5) & (y < height - 0.5)
        cells = (np.rint(y) * np.float32(width) + np.rint(x))[inside].astype(np.intp)
        return z_buffer(cells, 1 / nears[inside], width * height).reshape(height, width)


class DepthRegistration:
    """For one pair of cameras. Sizes are width and height."""

    def __init__(
        self,
        depth_camera: Camera,
        depth_size: tuple[int, int],
        camera: Camera,
        size: tuple[int, int],
    ) -> None:
        self._stride = sampling_stride(depth_size[0] * depth_size[1])
        rays = depth_camera.rays(_grid(*(np.arange(0, side, self._stride) for side in depth_size)))
        self._rays = np.ascontiguousarray(rays.T, np.float32)
        focal_ratio = depth_camera.focal_length / camera.focal_length
        scale = min(focal_ratio / self._stride / OVERSAMPLING, 1.0)
        self._renderer = DepthRenderer(camera, size, scale)

    def register(self, depth: np.ndarray, transform: np.ndarray) -> np.ndarray:
        """As `in_metres` gives it, in the image's shape at a reduced resolution.

        `transform` takes points from the depth's frame to the camera's.
        """
        ranges = in_metres(depth[:: self._stride, :: self._stride]).ravel()
        nears = np.fmax(1 / ranges, np.float32(0))  # 0 in the holes
        registered = self._renderer.render(self._rays, nears, transform)
        if (too_near := ranges < 0).any():
            nears = too_near / np.float32(TOO_NEAR)
            registered[self._renderer.render(self._rays, nears, transform) > 0] = -np.inf
        return registered


def z_buffer(cells: np.ndarray, depths: np.ndarray, count: int) -> np.ndarray:
    """Each cell's least depth, or NaN.

    Writing again only what lost is far quicker than `np.minimum.at` in numpy 1.
    """
    buffer = np.full(count, np.nan, np.float32)
    while len(cells):
        buffer[cells] = depths
        hidden = depths < buffer[cells]
        cells, depths = cells[hidden], depths[hidden]
    return buffer


def _grid(columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.dstack(np.meshgrid(columns, rows)).reshape(-1, 2).astype(float)
