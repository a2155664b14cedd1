"""Make surfaces of a lidar's separate returns."""

import cv2
import numpy as np

from contour_tracker_ros.vision.compiled import f32, kernel, subroutine

SOLID = 0.6  # share of a dense image's measured pixels whose neighbours are measured too
WIDEST_GAP = 0.12  # share of the image's longer side; a wider gap is not filled
STRAIGHT = 0.03  # share of the inverse depth by which a return may leave the plane of two others
_SPOT = np.ones((3, 3), np.uint8)


@kernel
def is_dense(inverse: np.ndarray) -> bool:
    measured = solid = 0
    for y in range(0, len(inverse) - 1, 5):
        row, below = inverse[y], inverse[y + 1]
        for x in range(len(row) - 1):
            measured += row[x] > 0
            solid += min(row[x], row[x + 1], below[x]) > 0
    return solid > SOLID * measured and measured > 0


@kernel
def nearest_returns(inverse: np.ndarray, width: int, height: int) -> np.ndarray:
    """At another size, with each return in the one pixel that holds its centre."""
    plane = np.zeros((height, width), np.float32)
    across, down = width / inverse.shape[1], height / inverse.shape[0]
    for y in range(len(inverse)):
        row, out = inverse[y], plane[int((y + 0.5) * down)]
        for x in range(len(row)):
            if row[x] > 0:
                u = int((x + 0.5) * across)
                out[u] = max(out[u], row[x])
    return plane


def filled(inverse: np.ndarray, grey: np.ndarray) -> tuple[np.ndarray, float]:
    """Planes go on between their returns, and other surfaces meet at the image's strongest edge.

    It also returns the usual gap.
    """
    widest = int(WIDEST_GAP * max(inverse.shape))
    spots = cv2.dilate(inverse, _SPOT)  # joins the returns of one line, even if it is curved
    inverse = np.where(inverse > 0, inverse, spots)
    _fill_rows(inverse, grey, widest)
    columns = cv2.transpose(inverse)
    _fill_rows(columns, cv2.transpose(grey), widest)
    return cv2.transpose(columns), len(_SPOT) * (
        cv2.countNonZero(columns) / max(cv2.countNonZero(spots), 1) - 1
    )


@kernel
def _fill_rows(inverse: np.ndarray, grey: np.ndarray, widest: int) -> None:
    starts, ends = np.empty(inverse.shape[1], np.int64), np.empty(inverse.shape[1], np.int64)
    for y in range(len(inverse)):
        row, count, last = inverse[y], 0, -1
        for x in range(len(row)):
            if row[x] > 0:
                if last >= 0 and 1 < x - last <= widest:
                    starts[count], ends[count], count = last, x, count + 1
                last = x
        for k in range(count):
            a, b = starts[k], ends[k]
            slope, tolerance = (row[b] - row[a]) / (b - a), STRAIGHT * max(row[a], row[b])
            is_plane = abs(row[b] - row[a]) < tolerance
            for n in k - 1, k + 1:
                if 0 <= n < count:
                    theirs = (row[ends[n]] - row[starts[n]]) / (ends[n] - starts[n])
                    is_plane |= abs(theirs - slope) * (b - a) < tolerance
            edge = b if is_plane else _strongest_edge(grey, y, a, b)
            for x in range(a + 1, b):
                row[x] = row[b] if x > edge else row[a] + f32(slope * (x - a) * is_plane)


@subroutine
def _strongest_edge(grey: np.ndarray, y: int, start: int, end: int) -> int:
    """The pixel before it. Three rows vote, and the middle wins in a plain place."""
    best, most = start, -1e9
    for x in range(start, end):
        contrast = -abs(2 * x + 1 - start - end) / (end - start) * 10
        for v in range(max(y - 1, 0), min(y + 2, len(grey))):
            contrast += abs(np.int32(grey[v, x + 1]) - np.int32(grey[v, x]))
        if contrast > most:
            best, most = x, contrast
    return best
