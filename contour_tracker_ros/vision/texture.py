"""Texture as the energy of four steered derivative sub-bands (Yilmaz 2.1)."""

import numpy as np

from contour_tracker_ros.vision.compiled import Short, f32, kernel, pixelwise
from contour_tracker_ros.vision.planes import copy, cropped, padded
from contour_tracker_ros.vision.pyramid import halve
from contour_tracker_ros.vision.statistics import log_ratio

BINS = 24
BINS_AN_E_FOLD = 4.0
_DIRECTIONS = np.array([(np.cos(a), np.sin(a)) for a in np.arange(4) * np.pi / 4], np.float32)


@kernel
def texture_bins(light: np.ndarray) -> np.ndarray:
    """Each sub-band's binned log energy, at every second pixel."""
    larger, two = padded(light, np.int64(3)), f32(2)
    above, width = larger.ravel(), larger.shape[1]
    row, below = above[width:], above[2 * width :]
    dx, dy = np.zeros_like(above), np.zeros_like(above)
    for k in range(len(below) - 2):
        falling, rising = below[k + 2] - above[k], above[k + 2] - below[k]
        dx[k] = falling + rising + two * (row[k + 2] - row[k])
        dy[k] = falling - rising + two * (below[k + 1] - above[k + 1])
    shape = (light.shape[0] + 1) // 2, (light.shape[1] + 1) // 2
    bins, energy = np.empty((4, *shape), np.uint16), np.empty_like(larger)
    halved, flat = np.empty((shape[0] + 4, shape[1] + 4), np.float32), energy.ravel()
    for band in range(4):
        for k in range(len(flat)):
            flat[k] = abs(dx[k] * _DIRECTIONS[band, 0] + dy[k] * _DIRECTIONS[band, 1])
        halve(energy, halved, np.int64(2), np.empty(width, np.float32))
        copy(bins[band].ravel(), _bin(cropped(halved, np.int64(2), shape)).ravel())
    return bins


@pixelwise
def _bin(energy: float) -> Short:
    middle = BINS / 2 / BINS_AN_E_FOLD
    level = (log_ratio(energy + f32(1), f32(np.e**middle), middle) + middle) * BINS_AN_E_FOLD
    return int(np.int32(min(level + 0.01, BINS - 1)))
