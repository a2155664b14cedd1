"""The colour space, and densities over it."""

import numpy as np

from contour_tracker_ros.vision.compiled import kernel

BINS = (34, 24, 24)  # the outermost ones stay empty, so that the kernel can spread into them
BIN_WIDTH = 4.0
BIN_COUNT = BINS[0] * BINS[1] * BINS[2]
RED_GAIN, YELLOW_GAIN = 0.675, 0.54  # against 0.5 for lightness
BANDWIDTH = 1.9  # bins; the radius of the Epanechnikov kernel
_NEIGHBOURS = np.indices((3, 3, 3)).reshape(3, -1).T - 1
_OFFSETS = _NEIGHBOURS @ (BINS[1] * BINS[2], BINS[2], 1)
_KERNEL = 1 - (_NEIGHBOURS**2).sum(axis=1, dtype=np.float32) / BANDWIDTH**2
_KERNEL /= _KERNEL.sum()


@kernel
def opponent_planes(bgr: np.ndarray) -> np.ndarray:
    """Lightness (0..128) and two chroma planes. Lightness counts less, since shading moves it."""
    height, width = bgr.shape[:2]
    planes = np.empty((3, height * width), np.float32)
    pixels = bgr.reshape(-1)
    for k in range(height * width):
        blue, green = np.float32(pixels[3 * k]), np.float32(pixels[3 * k + 1])
        red = np.float32(pixels[3 * k + 2])
        planes[0, k] = (blue + green + green + red) * np.float32(0.125)
        planes[1, k] = (red - green) * np.float32(RED_GAIN)
        planes[2, k] = ((red + green) * np.float32(0.5) - blue) * np.float32(YELLOW_GAIN)
    return planes.reshape(3, height, width)


@kernel
def colour_bins(planes: np.ndarray) -> np.ndarray:
    """Each pixel's index into a flat histogram."""
    values = planes.reshape(3, -1)
    bins = np.empty(values.shape[1], np.int32)
    zoom, grey = np.float32(1 / BIN_WIDTH), np.float32(BINS[1] / 2 + 0.5)
    for k in range(len(bins)):
        light = min(int(values[0, k] * zoom) + 1, BINS[0] - 2)
        red = min(max(int(values[1, k] * zoom + grey), 1), BINS[1] - 2)
        yellow = min(max(int(values[2, k] * zoom + grey), 1), BINS[2] - 2)
        bins[k] = (light * BINS[1] + red) * BINS[2] + yellow
    return bins.reshape(planes.shape[1:])


@kernel
def histogram(bins: np.ndarray, chosen: np.ndarray, length: int) -> np.ndarray:
    """The chosen pixels' shares of each bin; all zero if there are none."""
    shares, count = np.zeros(length, np.float32), 0
    for y in range(bins.shape[0]):
        for x in range(bins.shape[1]):
            if chosen[y, x]:
                shares[bins[y, x]] += 1
                count += 1
    return shares * np.float32(1 / max(count, 1))


@kernel
def kernel_density(shares: np.ndarray) -> np.ndarray:
    """A colour histogram spread by the Epanechnikov kernel (Yilmaz 2.1)."""
    density, margin = np.zeros(len(shares), np.float32), _OFFSETS[-1]
    for index in range(margin, len(shares) - margin):
        if shares[index] > 0:
            for k in range(len(_OFFSETS)):
                density[np.uint32(index + _OFFSETS[k])] += shares[index] * _KERNEL[k]
    return density
