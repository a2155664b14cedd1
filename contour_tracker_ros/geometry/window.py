"""Crops that are scaled to their object, and boxes."""

from typing import NamedTuple

import numpy as np

Box = tuple[float, float, float, float]  # left, top, right, bottom, in the input's pixels

FINEST_SCALE = 1.0  # input pixels to a window pixel; enlarging further shows nothing new
FEWEST_ACROSS = 16.0  # window pixels across an object, so that a tiny one is enlarged all the same


class Window(NamedTuple):
    """A grid over the input: its pixel (u, v) is centred on (x + scale u, y + scale v)."""

    x: float
    y: float
    scale: float
    width: int
    height: int

    @classmethod
    def over(cls, box: Box, scale: float) -> "Window":
        left, top, right, bottom = box
        width, height = int((right - left) / scale) + 1, int((bottom - top) / scale) + 1
        return cls(float(left), float(top), float(scale), max(width, 2), max(height, 2))

    @classmethod
    def fitted(cls, box: Box, object_size: float, pixels: float) -> "Window":
        """Over the box, with about so many pixels."""
        area = max(box[2] - box[0], 1) * max(box[3] - box[1], 1)
        finest = min(FINEST_SCALE, object_size / FEWEST_ACROSS)
        return cls.over(box, max((area / pixels) ** 0.5, finest))

    @classmethod
    def of_image(cls, image: np.ndarray, size: tuple[int, int]) -> "Window":
        """The grid of a reduced copy of an input of this width and height."""
        height, width = image.shape[:2]
        scale = size[0] / width
        return cls((scale - 1) / 2, (scale - 1) / 2, scale, width, height)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def box(self) -> Box:
        right, bottom = self.x + self.scale * self.width, self.y + self.scale * self.height
        return self.x, self.y, right, bottom

    def to_input(self, pixels: np.ndarray) -> np.ndarray:
        return pixels * self.scale + (self.x, self.y)

    def from_input(self, points: np.ndarray) -> np.ndarray:
        return (points - (self.x, self.y)) / self.scale

    def moved(self, shift: np.ndarray) -> "Window":
        x, y = shift.tolist()
        return Window(self.x + x, self.y + y, self.scale, self.width, self.height)

    def part(self, left: int, top: int, width: int, height: int) -> "Window":
        x, y = self.x + left * self.scale, self.y + top * self.scale
        return Window(x, y, self.scale, width, height)

    def covering(self, box: Box) -> "tuple[tuple[slice, slice], Window] | None":
        """The rows and columns that a box may reach, and their window. None if there are none."""
        left, right = int((box[0] - self.x) / self.scale), int((box[2] - self.x) / self.scale) + 2
        top, bottom = int((box[1] - self.y) / self.scale), int((box[3] - self.y) / self.scale) + 2
        left, top = max(left, 0), max(top, 0)
        right, bottom = min(right, self.width), min(bottom, self.height)
        if right <= left or bottom <= top:
            return None
        place = slice(top, bottom), slice(left, right)
        return place, self.part(left, top, right - left, bottom - top)


def box_area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def box_overlap(a: Box, b: Box) -> float:
    """Intersection over union."""
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return shared / max(box_area(a) + box_area(b) - shared, 1e-9)


def grown(box: Box, margin: float) -> Box:
    return box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin


def shifted(box: Box, shift: np.ndarray) -> Box:
    x, y = shift.tolist()
    return box[0] + x, box[1] + y, box[2] + x, box[3] + y


def spanning(*boxes: Box) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def clipped(box: Box, size: tuple[int, int]) -> Box:
    """The part that lies in an image of this width and height."""
    (left, top, right, bottom), x, y = box, size[0] - 1, size[1] - 1
    return min(max(left, 0), x), min(max(top, 0), y), min(max(right, 0), x), min(max(bottom, 0), y)


def meet(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
