"""Crops that are scaled to their object, and shapes that live on them."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.tracking.level_set import FAR, signed_distance

Box = tuple[float, float, float, float]  # left, top, right, bottom, in the input's pixels

FINEST_SCALE = 1.0  # input pixels to a window pixel; enlarging further shows nothing new
FEWEST_ACROSS = 16.0  # window pixels across an object, so that a tiny one is enlarged all the same
MOST_ALIASING = 2.2  # bilinear sampling skips pixels beyond this reduction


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
    def of_image(cls, image: np.ndarray, frame: Frame) -> "Window":
        """The grid of a reduced copy of the frame."""
        height, width = image.shape[:2]
        scale = frame.size[0] / width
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

    def take(self, values: np.ndarray, source: "Window", outside: float | None) -> np.ndarray:
        """Resample values from another window. With no `outside`, its edge is repeated."""
        zoom, x, y = (
            each / source.scale for each in (self.scale, self.x - source.x, self.y - source.y)
        )
        return cv2.warpAffine(
            values,
            np.array([[zoom, 0, x], [0, zoom, y]]),
            (self.width, self.height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT,
            borderValue=(outside or 0,),
        )

    def crop(self, frame: Frame) -> np.ndarray:
        for image in (frame.image, frame.medium, frame.small):
            source = Window.of_image(image, frame)
            if self.scale <= MOST_ALIASING * source.scale:
                break
        return self.take(image, source, None)


@dataclass(frozen=True, eq=False)
class Silhouette:
    """A shape as a level set: positive inside, in its window's pixels. Measures are the input's."""

    window: Window
    phi: np.ndarray

    @classmethod
    def of_mask(cls, mask: np.ndarray, grid: Window, pixels: float) -> "Silhouette":
        """From a mask, which is not empty, on any grid."""
        u, v, width, height = cv2.boundingRect(mask.view(np.uint8))
        grid = Window(grid.x + u * grid.scale, grid.y + v * grid.scale, grid.scale, width, height)
        rough = cls(grid, mask[v : v + height, u : u + width].astype(np.float32) - 0.5)
        window = Window.fitted(
            grown(rough.box, 2 * grid.scale + rough.size / 8), rough.size, pixels
        )
        return cls(window, signed_distance(window.take(rough.phi, grid, -0.5)))

    @cached_property
    def mask(self) -> np.ndarray:
        return self.phi > 0

    @cached_property
    def area(self) -> float:
        return int(np.count_nonzero(self.mask)) * self.window.scale**2

    @property
    def size(self) -> float:
        """The side of a square of the same area."""
        return float(self.area**0.5)

    @cached_property
    def centre(self) -> np.ndarray:
        moments = cv2.moments(self.mask.view(np.uint8), binaryImage=True)
        middle = np.array([moments["m10"], moments["m01"]]) / max(moments["m00"], 1)
        return middle * self.window.scale + (self.window.x, self.window.y)

    @cached_property
    def box(self) -> Box:
        u, v, width, height = cv2.boundingRect(self.mask.view(np.uint8))
        scale = self.window.scale
        left, top = self.window.x + (u - 0.5) * scale, self.window.y + (v - 0.5) * scale
        return left, top, left + width * scale, top + height * scale

    def on(self, window: Window) -> np.ndarray:
        """The level set on another window."""
        if window == self.window:
            return self.phi
        phi = window.take(self.phi, self.window, -FAR)
        return phi * np.float32(self.window.scale / window.scale)

    def moved(self, shift: np.ndarray) -> "Silhouette":
        x, y = self.window.x + float(shift[0]), self.window.y + float(shift[1])
        return Silhouette(replace(self.window, x=x, y=y), self.phi)

    def without(self, pixels: np.ndarray) -> "Silhouette":
        phi = np.where(pixels, np.float32(-0.5), self.phi)
        return Silhouette(self.window, signed_distance(phi))

    def overlap(self, other: "Silhouette", reach: float = 0.0) -> float:
        """How much of this area lies in the other shape, or within `reach` of it."""
        if not meet(grown(other.box, reach), self.box):
            return 0.0
        shared = self.mask & (other.on(self.window) > -reach / self.window.scale)
        return int(np.count_nonzero(shared)) * self.window.scale**2


def box_area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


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
