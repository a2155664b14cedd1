"""Notice depth that is a whole frame older than the image it comes with."""

import numpy as np

from contour_tracker_ros.vision.compiled import kernel

STEP = 0.1  # share of the inverse depth, from which neighbours lie on different surfaces
SPAN = 2  # working pixels to each side of an edge
KEPT = 0.9  # of the sums, from one image to the next
LATE, ON_TIME = 1.15, 1.0  # ratios of the sums, between which the verdict stays


class DepthLag:
    """The edges of depth lie on those of the image that was taken at the same time."""

    def __init__(self) -> None:
        self.is_late = False
        self._sums = np.zeros(2)

    def update(self, inverse: np.ndarray, grey: np.ndarray, earlier: np.ndarray) -> None:
        self._sums = self._sums * KEPT + _contrasts(inverse, grey, earlier)
        now, before = self._sums.tolist()
        self.is_late = before > now * (ON_TIME if self.is_late else LATE)


@kernel
def _contrasts(inverse: np.ndarray, grey: np.ndarray, earlier: np.ndarray) -> tuple[int, int]:
    """Each image's summed contrast across the depth's edges, in every few rows."""
    now = before = 0
    for y in range(0, len(inverse), 4):
        row, first, second = inverse[y], grey[y], earlier[y]
        for x in range(len(row) - 2 * SPAN):
            left, right = row[x], row[x + 2 * SPAN]
            is_edge = (abs(left - right) > STEP * left) & (min(left, right) > 0)
            now += is_edge * abs(np.int32(first[x]) - np.int32(first[x + 2 * SPAN]))
            before += is_edge * abs(np.int32(second[x]) - np.int32(second[x + 2 * SPAN]))
    return now, before
