"""Order statistics of small arrays, at a fraction of the cost of numpy's general functions."""

import numpy as np

from contour_tracker_ros.vision.compiled import f32, kernel, subroutine


@kernel
def quantile(values: np.ndarray, share: float) -> float:
    """The value that this share, below 1, of the others lies under; 0 if there are none."""
    return select(values.copy(), len(values), share)


@kernel
def median(values: np.ndarray) -> float:
    return select(values.copy(), len(values), 0.5)


@kernel
def quantile_where(plane: np.ndarray, chosen: np.ndarray, stride: int, share: float) -> float:
    """Of the chosen pixels in every so many rows and columns."""
    values, count = np.empty(plane.size, plane.dtype), 0
    for y in range(0, plane.shape[0], stride):
        for x in range(0, plane.shape[1], stride):
            values[np.uint64(count)] = plane[np.uint64(y), np.uint64(x)]
            count += chosen[np.uint64(y), np.uint64(x)]
    return select(values, count, share)


@kernel
def share_of(region: np.ndarray, pixels: np.ndarray) -> float:
    """How much of one mask lies in another; 0 if it is empty."""
    both = total = np.int32(0)
    inside, chosen = region.ravel(), pixels.ravel()
    for k in range(len(inside)):
        both, total = np.int32(both + (inside[k] & chosen[k])), np.int32(total + inside[k])
    return both / (total + 1)


@subroutine
def select(values: np.ndarray, count: int, share: float) -> float:
    """The quantile of the first so many values, which it overwrites.

    This is quickselect without the branches that a processor cannot predict.
    """
    rank = int(share * count)
    while count > 1:
        pivot, below, above, kept = values[count // 2], 0, 0, 0
        for k in range(count):
            below, above = below + (values[k] < pivot), above + (values[k] > pivot)
        if below <= rank < count - above:
            return np.float64(pivot)
        lower = rank < below
        for k in range(count):
            value = values[np.uint64(kept)] = values[k]
            kept += value < pivot if lower else value > pivot
        rank -= 0 if lower else count - above
        count = min(kept, count - 1)
    return np.float64(values[0]) if count else 0.0


@subroutine
def clamp(value: float, low: float, high: float) -> float:
    return min(max(f32(value), f32(low)), f32(high))


@subroutine
def log_ratio(value: float, reference: float, limit: float) -> float:
    """The logarithm to within 0.01, for limits of up to 4. The library's does not vectorise."""
    root = np.sqrt(np.sqrt(clamp(value / reference, 0, 1e4)))
    t = (root - f32(1)) / (root + f32(1))
    series = f32(8) + t * t * (f32(8 / 3) + t * t * f32(1.85))
    return clamp(t * series, -limit, limit)
