"""The colour space, and densities over it."""

import numpy as np

from contour_tracker_ros.vision.compiled import Short, f32, kernel, pixelwise
from contour_tracker_ros.vision.statistics import clamp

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
    planes = np.empty_like(bgr)
    blue, green, red = bgr[0].ravel(), bgr[1].ravel(), bgr[2].ravel()
    light, redness, yellowness = planes[0].ravel(), planes[1].ravel(), planes[2].ravel()
    for k in range(len(blue)):
        b, g, r = blue[k], green[k], red[k]
        light[k] = (b + g + g + r) * f32(0.125)
        redness[k] = (r - g) * f32(RED_GAIN)
        yellowness[k] = ((r + g) * f32(0.5) - b) * f32(YELLOW_GAIN)
    return planes


@pixelwise
def grey_level(blue: float, green: float, red: float) -> float:
    return f32(0.114) * blue + f32(0.587) * green + f32(0.299) * red


@pixelwise
def colour_bins(light: float, red: float, yellow: float) -> Short:
    """A colour's index into a flat histogram."""
    zoom, grey = f32(1 / BIN_WIDTH), f32(BINS[1] / 2 + 0.5)
    first = np.floor(clamp(light * zoom + f32(1), 1, BINS[0] - 2))
    second = np.floor(clamp(red * zoom + grey, 1, BINS[1] - 2))
    third = np.floor(clamp(yellow * zoom + grey, 1, BINS[2] - 2))
    return int(np.int32((first * f32(BINS[1]) + second) * f32(BINS[2]) + third))


@kernel
def histogram(bins: np.ndarray, chosen: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The bins that the chosen pixels fall in, and the share of the pixels in each."""
    indices, flags = bins.ravel(), chosen.ravel()
    counts, used = np.zeros(length, np.uint32), np.empty(len(indices) + 1, np.uint16)
    found = total = 0
    for k in range(len(indices)):
        if flags[k]:
            used[np.uint64(found)] = indices[k]
            found, total = found + (counts[indices[k]] == 0), total + 1
            counts[indices[k]] += 1
    shares = np.empty(found, np.float32)
    for k in range(found):
        shares[k] = counts[used[k]] / total
    return used[:found], shares


@kernel
def blend_kernel_density(
    density: np.ndarray, bins: np.ndarray, shares: np.ndarray, rate: float
) -> None:
    """Move a density towards a histogram that is spread by the Epanechnikov kernel (Yilmaz 2.1)."""
    kept = f32(1 - rate)
    for k in range(len(density)):
        # Without the floor, old colours would fade into denormal numbers, which are slow.
        density[k] = max(density[k] * kept, f32(1e-20))
    for k in range(len(bins)):
        weight = shares[k] * f32(rate)
        for n in range(len(_OFFSETS)):
            density[np.uint32(bins[k] + _OFFSETS[n])] += weight * _KERNEL[n]


def kernel_density(bins: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    density = np.zeros(BIN_COUNT, np.float32)
    blend_kernel_density(density, *histogram(bins, chosen, BIN_COUNT), 1.0)
    return density
