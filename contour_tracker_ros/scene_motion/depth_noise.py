"""How far a depth sensor can be trusted. Its noise is about even in inverse depth."""

import numpy as np

from contour_tracker_ros.vision.compiled import kernel
from contour_tracker_ros.vision.statistics import select

SIGMAS = 2.5
RELATIVE_ERROR = 0.035  # of the depth; for the sensor's bias and the pose's error
LEAST_NOISE = 2e-4  # 1/m
STRIDE = 3  # pixels between the samples
SPAN = 4  # pixels to each side, over which a surface counts as flat


@kernel
def roughness(inverse: np.ndarray) -> float:
    """The noise that one image of inverse depth shows, in which planes are straight."""
    errors, count = np.empty(inverse.size, np.float32), 0
    for y in range(0, len(inverse), STRIDE):
        row = inverse[y]
        for x in range(0, len(row) - 2 * SPAN, STRIDE):
            left, middle, right = row[x], row[x + SPAN], row[x + 2 * SPAN]
            errors[count] = abs((left + right) / 2 - middle)
            count += left * middle * right > 0
    return max(1.48 * select(errors, count, 0.5), LEAST_NOISE)
