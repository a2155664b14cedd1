"""An image at several resolutions, in one array, so that a kernel can take it whole."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from contour_tracker_ros.vision.compiled import f32, kernel, subroutine
from contour_tracker_ros.vision.planes import copy, repeat_edges

BORDER = 8  # pixels of padding round each level, so that patches may hang over the edge
COARSEST_SIDE = 16


class Pyramid(NamedTuple):
    """Padded float32 copies, each half the size of the one before."""

    pixels: np.ndarray
    layout: np.ndarray  # for each level: where it starts, and its padded height and width

    def levels(self, first: int, count: int | None = None) -> "Pyramid":
        return Pyramid(self.pixels, self.layout[first:][:count])


def depth(shape: Sequence[int]) -> int:
    """How many levels an image of this shape supports."""
    return max((min(shape[:2]) // COARSEST_SIDE).bit_length(), 1)


@kernel
def level_of(images: Pyramid, level: int) -> np.ndarray:
    start, height, width = images.layout[level, 0], images.layout[level, 1], images.layout[level, 2]
    return images.pixels[start : start + height * width].reshape(height, width)


@kernel
def pyramid(grey: np.ndarray, levels: int) -> Pyramid:
    layout, (height, width), size = np.empty((levels, 3), np.int64), grey.shape, 0
    for k in range(levels):
        layout[k, 0], layout[k, 1], layout[k, 2] = size, height + 2 * BORDER, width + 2 * BORDER
        height, width, size = (
            (height + 1) // 2,
            (width + 1) // 2,
            size + layout[k, 1] * layout[k, 2],
        )
    images, row = Pyramid(np.empty(size, np.float32), layout), np.empty(layout[0, 2], np.float32)
    for k in range(levels):
        level = level_of(images, k)
        if k:
            halve(level_of(images, k - 1), level, np.int64(BORDER), row)
        else:
            for y in range(len(grey)):
                copy(level[y + BORDER, BORDER:-BORDER], grey[y])
        repeat_edges(level, np.int64(BORDER))
    return images


@subroutine
def halve(source: np.ndarray, target: np.ndarray, border: int, row: np.ndarray) -> None:
    """Blur and subsample. Both planes have a border of at least 2, and `row` is for scratch."""
    four, six, first = f32(4), f32(6), row[border - 2 :]
    for y in range(len(target) - 2 * border):
        top = 2 * y + border - 2
        a, b, c, d, e = (
            source[top],
            source[top + 1],
            source[top + 2],
            source[top + 3],
            source[top + 4],
        )
        for x in range(len(a)):
            row[x] = (a[x] + e[x] + four * (b[x] + d[x]) + six * c[x]) * f32(1 / 256)
        out = target[y + border, border:]
        for x in range(target.shape[1] - 2 * border):
            n = np.uint64(2 * x)
            out[x] = first[n] + first[n + np.uint64(4)] + six * first[n + np.uint64(2)]
            out[x] += four * (first[n + np.uint64(1)] + first[n + np.uint64(3)])
