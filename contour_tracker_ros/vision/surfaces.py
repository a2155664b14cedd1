"""Connected surfaces in a depth image, and connected parts of a mask."""

import numpy as np

from contour_tracker_ros.vision.compiled import f32, kernel, subroutine


@kernel
def surfaces(inverse: np.ndarray, absolute: float, relative: float) -> tuple[np.ndarray, int]:
    """Labels from 1 for the pixels that small steps of inverse depth join, and their number plus 1.

    A step is small if it is under `absolute` plus the `relative` share. Zeros get the label 0.
    """
    height, width = inverse.shape
    labels, parents = np.zeros((height, width), np.uint32), np.empty(inverse.size + 1, np.uint32)
    parents[0], count = 0, 1
    for y in range(height):
        row, above, upper = inverse[y], inverse[max(y - 1, 0)], labels[max(y - 1, 0)]
        label, joined, left = np.uint32(0), np.uint32(0), f32(0)
        for x in range(width):
            here = row[x]
            if here > 0:
                step = f32(absolute) + f32(relative) * here
                if left <= 0 or abs(here - left) >= step:
                    label = parents[count] = np.uint32(count)
                    count, joined = count + 1, np.uint32(0)
                if upper[x] != joined and upper[x] and abs(here - above[x]) < step:
                    joined = upper[x]
                    join(parents, label, joined)
                labels[y, x] = label
            left = here
    found = 1
    for run in range(1, count):  # a parent comes before its children
        is_root = parents[run] == run
        parents[run] = found if is_root else parents[parents[run]]
        found += is_root
    flat = labels.ravel()
    for k in range(len(flat)):
        flat[k] = parents[flat[k]]
    return labels, found


@subroutine
def join(parents: np.ndarray, a: int, b: int) -> None:
    """Unite two sets of a union-find forest, under the lower root."""
    first, second = a, b
    while parents[first] != first or parents[second] != second:
        first, second = parents[first], parents[second]
    parents[max(first, second)] = parents[a] = parents[b] = min(first, second)


@kernel
def looked_up(labels: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Each pixel's entry in a table."""
    plane = np.empty(labels.shape, table.dtype)
    indices, values = labels.ravel(), plane.ravel()
    for k in range(len(indices)):
        values[k] = table[indices[k]]
    return plane
