"""Shapes as level sets on a window."""

import numpy as np

from contour_tracker_ros.geometry.distance import FAR, signed_distance
from contour_tracker_ros.geometry.resampling import bilinear
from contour_tracker_ros.geometry.window import Box, Window, grown, meet, spanning
from contour_tracker_ros.vision.compiled import f32, kernel, pixelwise
from contour_tracker_ros.vision.planes import bounding_box


class Silhouette:
    """A shape as a level set: positive inside, in its window's pixels. Measures are the input's.

    It does not change once it is made.
    """

    __slots__ = ("area", "box", "centre", "mask", "phi", "size", "window")

    def __init__(self, window: Window, phi: np.ndarray) -> None:
        self.window, self.phi = window, phi
        self.mask, area, x, y, box = _measures(phi, window)
        self.area: float = area
        self.size: float = area**0.5  # the side of a square of the same area
        self.centre = np.array((x, y))
        self.box: Box = box

    @classmethod
    def of_mask(cls, mask: np.ndarray, grid: Window, pixels: float) -> "Silhouette":
        """From a mask, which is not empty, on any grid."""
        u, v, width, height = bounding_box(mask)
        part = mask[v : v + height, u : u + width]
        rough = cls(grid.part(u, v, width, height), part.astype(np.float32) - f32(0.5))
        box = grown(rough.box, 2 * grid.scale + rough.size / 8)
        window = Window.fitted(box, rough.size, pixels)
        return cls(window, signed_distance(bilinear(rough.phi, rough.window, window, -0.5, 1.0)))

    def on(self, window: Window) -> np.ndarray:
        """The level set on another window."""
        if window == self.window:
            return self.phi
        return bilinear(self.phi, self.window, window, -FAR, self.window.scale / window.scale)

    def resampled(self, window: Window) -> "Silhouette":
        shape = Silhouette(window, signed_distance(self.on(window)))
        return shape if shape.area else self  # a hair may fall between the new window's pixels

    def at(self, point: np.ndarray) -> float:
        """How far inside a point lies, in the input's pixels."""
        return float(self.on(Window(float(point[0]), float(point[1]), 1.0, 1, 1))[0, 0])

    def paint(self, mask: np.ndarray, grid: Window) -> None:
        """Set the shape's pixels in a mask on the grid."""
        if covered := grid.covering(self.box):
            place, window = covered
            mask[place] |= self.on(window) > 0

    def union(self, other: "Silhouette", pixels: float) -> "Silhouette":
        """On a window of about so many pixels."""
        box = grown(spanning(self.box, other.box), 2 * self.window.scale)
        window = Window.fitted(box, self.size, pixels)
        both = Silhouette(window, np.maximum(self.on(window), other.on(window)))
        return both if both.area else self

    def moved(self, shift: np.ndarray) -> "Silhouette":
        return Silhouette(self.window.moved(shift), self.phi)

    def without(self, pixels: np.ndarray) -> "Silhouette":
        return Silhouette(self.window, signed_distance(erased(self.phi, pixels, -0.5)))

    def overlap(self, other: "Silhouette", reach: float = 0.0) -> float:
        """How much of this area lies in the other shape, or within `reach` of it."""
        box = grown(other.box, reach)
        if not meet(box, self.box) or not (covered := self.window.covering(box)):
            return 0.0
        (rows, columns), window = covered
        level = -reach / window.scale
        return (
            _shared(self.mask, columns.start, rows.start, other.on(window), level) * window.scale**2
        )


@pixelwise
def erased(phi: float, erase: bool, level: float) -> float:
    return level if erase else phi


@kernel
def _shared(mask: np.ndarray, left: int, top: int, phi: np.ndarray, level: float) -> int:
    """How many pixels of a mask lie above the level, in a level set that covers a part of it."""
    count = np.int32(0)
    for y in range(len(phi)):
        flags, row = mask[top + y, left:], phi[y]
        for x in range(len(row)):
            count = np.int32(count + (flags[x] & (row[x] > f32(level))))
    return int(count)


@kernel
def _measures(phi: np.ndarray, window: Window) -> tuple[np.ndarray, float, float, float, Box]:
    """The mask, the area, the centroid's x and y, and the box."""
    height, width = phi.shape
    mask, columns = np.empty((height, width), np.bool_), np.zeros(width, np.int32)
    count = across = down = 0
    left, top, right, bottom = width, height, 0, 0
    for y in range(height):
        row, flags, inside = phi[y], mask[y], np.int32(0)
        for x in range(width):
            flags[x] = found = row[x] > 0
            columns[x] += np.int32(found)
            inside = np.int32(inside + np.int32(found))
        if inside:
            count, down, top, bottom = (
                count + int(inside),
                down + int(inside) * y,
                min(top, y),
                y + 1,
            )
    for x in range(width):
        if columns[x]:
            across, left, right = across + columns[x] * x, min(left, x), x + 1
    scale, x0, y0 = window.scale, window.x - window.scale / 2, window.y - window.scale / 2
    left, top = min(left, right), min(top, bottom)
    box = x0 + left * scale, y0 + top * scale, x0 + right * scale, y0 + bottom * scale
    step = scale / max(count, 1)
    return mask, count * scale**2, window.x + across * step, window.y + down * step, box
