"""Filters and sampling for float32 planes of a few thousand pixels.

On these, a call of OpenCV costs more than its work. Loops run over a whole plane as one row where
they can, since short rows do not vectorise.
"""

import numpy as np

from contour_tracker_ros.vision.compiled import f32, kernel, subroutine
from contour_tracker_ros.vision.statistics import clamp

GOLDEN_RATIO = (1 + 5**0.5) / 2
BINOMIAL_3 = np.array([1, 2, 1], np.float32) / 4
BINOMIAL_5 = np.array([1, 4, 6, 4, 1], np.float32) / 16


def box(side: int) -> np.ndarray:
    return np.full(side, 1 / side, np.float32)


@kernel
def gaussian(sigma: float) -> np.ndarray:
    reach = int(3 * sigma + 0.5)
    taps, total = np.empty(2 * reach + 1, np.float32), 0.0
    for k in range(len(taps)):
        taps[k] = np.exp(-(((k - reach) / sigma) ** 2) / 2)
        total += taps[k]
    for k in range(len(taps)):
        taps[k] /= total
    return taps


@subroutine
def copy(target: np.ndarray, source: np.ndarray) -> None:
    """Fill a row from the start of another. numba's assignment of slices is far slower."""
    for k in range(len(target)):
        target[k] = source[k]


@subroutine
def repeat_edges(plane: np.ndarray, border: int) -> None:
    """Fill a border from the pixels just inside it."""
    height, width = plane.shape
    for y in range(border, height - border):
        row = plane[y]
        first, last = row[border], row[width - border - 1]
        for x in range(border):
            row[x], row[np.uint64(width - border + x)] = first, last
    for y in range(border):
        copy(plane[y], plane[border])
        copy(plane[height - 1 - y], plane[height - 1 - border])


@kernel
def padded(plane: np.ndarray, border: int) -> np.ndarray:
    """With its edges repeated."""
    height, width = plane.shape
    larger = np.empty((height + 2 * border, width + 2 * border), plane.dtype)
    for y in range(height):
        copy(larger[y + border, border : border + width], plane[y])
    repeat_edges(larger, border)
    return larger


@kernel
def cropped(plane: np.ndarray, start: int, shape: tuple[int, int]) -> np.ndarray:
    """The part of this shape that begins at this row and column."""
    part = np.empty(shape, plane.dtype)
    for y in range(shape[0]):
        copy(part[y], plane[y + start, start:])
    return part


@kernel
def blurred(plane: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Filtered along both axes by an odd number of symmetric taps."""
    reach = len(taps) // 2
    larger = padded(plane, reach)
    source, target = larger.ravel(), np.empty(larger.size, np.float32)
    count = len(source)
    for stride in larger.shape[1], 1:
        count -= 2 * reach * stride
        middle, weight = source[reach * stride :], taps[reach]
        for k in range(count):
            target[k] = weight * middle[k]
        for tap in range(reach):
            low, high, weight = (
                source[tap * stride :],
                source[(2 * reach - tap) * stride :],
                taps[tap],
            )
            for k in range(count):
                target[k] += weight * (low[k] + high[k])
        source, target = target, source
    return cropped(larger, np.int64(0), plane.shape)


@subroutine
def locate(place: float, size: int) -> tuple[np.uint64, float]:
    """The pixel before a place, which has a next one, and the way from there to that."""
    place = clamp(place, 0, size - 1)
    pixel = np.int32(clamp(place, 0, max(size - 2, 0)))
    return np.uint64(pixel), place - f32(pixel)


@subroutine
def interpolate(plane: np.ndarray, x: float, y: float) -> float:
    """Bilinearly, in a plane whose edges are repeated."""
    (top, down), (left, across) = locate(y, plane.shape[0]), locate(x, plane.shape[1])
    below, right = top + np.uint64(plane.shape[0] > 1), left + np.uint64(plane.shape[1] > 1)
    upper = plane[top, left] + (plane[top, right] - plane[top, left]) * across
    lower = plane[below, left] + (plane[below, right] - plane[below, left]) * across
    return upper + (lower - upper) * down


@kernel
def fetch(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A plane's values at two planes of x and y. Its edges are repeated."""
    return fetch_at(values, *corners_at(values, places)).reshape(places.shape[1:])


@kernel
def corners_at(values: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first half of `fetch`, which vectorises and serves every plane of one shape."""
    (height, width), xs, ys = values.shape, places[0].ravel(), places[1].ravel()
    corners, shares = np.empty(len(xs), np.uint32), np.empty((2, len(xs)), np.float32)
    across, down = shares[0], shares[1]
    for k in range(len(xs)):
        (top, down[k]), (left, across[k]) = locate(ys[k], height), locate(xs[k], width)
        corners[k] = np.uint32(top) * np.uint32(width) + np.uint32(left)
    return corners, shares


@kernel
def fetch_at(values: np.ndarray, corners: np.ndarray, shares: np.ndarray) -> np.ndarray:
    (height, width), source, across, down = values.shape, values.ravel(), shares[0], shares[1]
    target, below = np.empty(len(corners), np.float32), source[width * (height > 1) :]
    right, diagonal = source[int(width > 1) :], below[int(width > 1) :]
    for k in range(len(corners)):
        n = corners[k]
        upper = source[n] + (right[n] - source[n]) * across[k]
        lower = below[n] + (diagonal[n] - below[n]) * across[k]
        target[k] = upper + (lower - upper) * down[k]
    return target


@kernel
def distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Between two pairs of planes of x and y."""
    plane = np.empty(a.shape[1:], np.float32)
    target, ax, ay, bx, by = plane.ravel(), a[0].ravel(), a[1].ravel(), b[0].ravel(), b[1].ravel()
    for k in range(len(target)):
        x, y = ax[k] - bx[k], ay[k] - by[k]
        target[k] = np.sqrt(x * x + y * y)
    return plane


@kernel
def sample_of(chosen: np.ndarray, most: int) -> np.ndarray:
    """Rows of the x and y of at most so many of a mask's pixels, evenly spread, from the top."""
    flags, count = chosen.ravel(), 0
    indices = np.empty(len(flags) + 1, np.uint32)
    for k in range(len(flags)):
        indices[np.uint64(count)] = k
        count += flags[k]
    pixels, width = np.empty((min(count, most), 2), np.uint32), np.uint32(chosen.shape[1])
    for k in range(len(pixels)):
        # With even steps, the sample of a rectangle would keep to a few of its columns.
        index = indices[
            int((k + k * GOLDEN_RATIO - np.floor(k * GOLDEN_RATIO)) * count / len(pixels))
        ]
        pixels[k, 0], pixels[k, 1] = index % width, index // width
    return pixels


@kernel
def bounding_box(mask: np.ndarray) -> tuple[int, int, int, int]:
    """Left, top, width and height; all 0 if it is empty. OpenCV 4's can be too narrow."""
    columns, top, bottom = np.zeros(mask.shape[1], np.bool_), len(mask), 0
    for y in range(len(mask)):
        row, found = mask[y], False
        for x in range(len(row)):
            columns[x], found = columns[x] | row[x], found | row[x]
        if found:
            top, bottom = min(top, y), y + 1
    left, right = len(columns), 0
    for x in range(len(columns)):
        if columns[x]:
            left, right = min(left, x), x + 1
    return (left, top, right - left, bottom - top) if right else (0, 0, 0, 0)
