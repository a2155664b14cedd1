"""Shi and Tomasi's measure of a corner. OpenCV's takes four times as long."""

import numpy as np

from contour_tracker_ros.vision.compiled import f32, kernel
from contour_tracker_ros.vision.pyramid import BORDER

SIDE = 5  # pixels over which the gradients are summed
_UNIT = (4 * SIDE * 255.0) ** -2  # as in OpenCV


@kernel
def corner_strength(image: np.ndarray) -> np.ndarray:
    """The structure tensor's smaller eigenvalue at each pixel of a pyramid's level."""
    height, width = image.shape[0] - 2 * BORDER, image.shape[1] - 2 * BORDER
    strength, span = np.empty((height, width), np.float32), width + SIDE - 1
    rows, sums = np.empty((SIDE, 3 * span), np.float32), np.empty(3 * span, np.float32)
    tensor, first, two = np.empty(3 * span, np.float32), BORDER - SIDE // 2 - 1, f32(2)
    for y in range(height + SIDE - 1):
        above, row = image[first + y, first:], image[first + y + 1, first:]
        below, products = image[first + y + 2, first:], rows[y % SIDE]
        xx, xy, yy = products[:span], products[span:], products[2 * span :]
        for x in range(span):
            falling, rising = below[x + 2] - above[x], above[x + 2] - below[x]
            dx = falling + rising + two * (row[x + 2] - row[x])
            dy = falling - rising + two * (below[x + 1] - above[x + 1])
            xx[x], xy[x], yy[x] = dx * dx, dx * dy, dy * dy
        if y < SIDE - 1:
            continue
        for x in range(3 * span):
            sums[x] = rows[0, x] + rows[1, x] + rows[2, x] + rows[3, x] + rows[4, x]
        for x in range(3 * span - SIDE + 1):
            tensor[x] = sums[x] + sums[x + 1] + sums[x + 2] + sums[x + 3] + sums[x + 4]
        xx, xy, yy, out = tensor, tensor[span:], tensor[2 * span :], strength[y - SIDE + 1]
        for x in range(width):
            a, b, c = xx[x] / two, xy[x], yy[x] / two
            out[x] = (a + c - np.sqrt((a - c) * (a - c) + b * b)) * f32(_UNIT)
    return strength
