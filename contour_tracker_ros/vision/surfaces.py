"""Connected surfaces in a depth image."""

import numpy as np

from contour_tracker_ros.vision.compiled import kernel


@kernel
def surfaces(inverse: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Label the pixels joined by steps in inverse depth of under `step`. Zeros get the label 0."""
    height, width = inverse.shape
    labels, stack = np.zeros((height, width), np.int32), np.empty((height * width, 2), np.int32)
    count = 0
    for row in range(height):
        for column in range(width):
            if inverse[row, column] <= 0 or labels[row, column]:
                continue
            count, top = count + 1, 1
            labels[row, column], stack[0, 0], stack[0, 1] = count, row, column
            while top:
                top -= 1
                y, x = np.int64(stack[top, 0]), np.int64(stack[top, 1])
                for v, u in ((y, x + 1), (y, x - 1), (y + 1, x), (y - 1, x)):
                    if not (0 <= v < height and 0 <= u < width) or labels[v, u]:
                        continue
                    if inverse[v, u] > 0 and abs(inverse[v, u] - inverse[y, x]) < step[y, x]:
                        labels[v, u], stack[top, 0], stack[top, 1] = count, v, u
                        top += 1
    return labels
