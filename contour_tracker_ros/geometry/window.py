"""Crops that are scaled to their object, and boxes."""

from dataclasses import dataclass

import cv2
import numpy as np

Box = tuple[float, float, float, float]  # left, top, right, bottom, in the input's pixels

FINEST_SCALE = 1.0  # input pixels to a window pixel; enlarging further shows nothing new
FEWEST_ACROSS = 16.0  # window pixels across an object, so that a tiny one is enlarged all the same


@dataclass(frozen=True)
class Window:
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
        return cls(left, top, scale, max(width, 2), max(height, 2))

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

    @property
    def to_input(self) -> np.ndarray:
        return np.array([[self.scale, 0, self.x], [0, self.scale, self.y], [0, 0, 1]])

    @property
    def from_input(self) -> np.ndarray:
        zoom = 1 / self.scale
        return np.array([[zoom, 0, -self.x * zoom], [0, zoom, -self.y * zoom], [0, 0, 1]])

    def moved(self, shift: np.ndarray) -> "Window":
        x, y = self.x + float(shift[0]), self.y + float(shift[1])
        return Window(x, y, self.scale, self.width, self.height)

    def take(
        self, values: np.ndarray, source: "Window", outside: float | None, nearest: bool = False
    ) -> np.ndarray:
        """Resample values from another window. With no `outside`, its edge is repeated."""
        zoom, x, y = (
            each / source.scale for each in (self.scale, self.x - source.x, self.y - source.y)
        )
        return cv2.warpAffine(
            values,
            np.array([[zoom, 0, x], [0, zoom, y]]),
            (self.width, self.height),
            flags=(cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR) | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT,
            borderValue=(outside or 0,),
        )


@dataclass(frozen=True, eq=False)
class Field:
    """A value for each pixel of a window, and 0 beyond it."""

    window: Window
    values: np.ndarray

    def on(self, window: Window) -> np.ndarray:
        return window.take(self.values, self.window, 0)


def box_area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def box_overlap(a: Box, b: Box) -> float:
    """Intersection over union."""
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return shared / max(box_area(a) + box_area(b) - shared, 1e-9)


def grown(box: Box, margin: float) -> Box:
    return box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin


def shifted(box: Box, shift: np.ndarray) -> Box:
    x, y = float(shift[0]), float(shift[1])
    return box[0] + x, box[1] + y, box[2] + x, box[3] + y


def spanning(*boxes: Box) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def clipped(box: Box, size: tuple[int, int]) -> Box:
    """The part that lies in an image of this width and height."""
    left, right = (min(max(x, 0), size[0] - 1) for x in box[::2])
    top, bottom = (min(max(y, 0), size[1] - 1) for y in box[1::2])
    return left, top, right, bottom


def meet(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
