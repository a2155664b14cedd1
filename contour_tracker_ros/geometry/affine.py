"""Affine maps of the image. With six numbers, plain floats are far quicker than arrays."""

from typing import NamedTuple

import numpy as np

from contour_tracker_ros.geometry.window import Window


class Affine(NamedTuple):
    """The two rows of its matrix."""

    xx: float = 1.0
    xy: float = 0.0
    x: float = 0.0
    yx: float = 0.0
    yy: float = 1.0
    y: float = 0.0

    @classmethod
    def translation(cls, shift: np.ndarray) -> "Affine":
        x, y = shift.tolist()
        return cls(x=x, y=y)

    @classmethod
    def tangent(cls, homography: np.ndarray, point: np.ndarray) -> "Affine":
        """The map that agrees with a homography round a point."""
        (a, b, c), (d, e, f), (g, h, i) = homography.tolist()
        x, y = point.tolist()
        w = g * x + h * y + i or 1e-12
        u, v = (a * x + b * y + c) / w, (d * x + e * y + f) / w
        xx, xy, yx, yy = (a - u * g) / w, (b - u * h) / w, (d - v * g) / w, (e - v * h) / w
        return cls(xx, xy, u - xx * x - xy * y, yx, yy, v - yx * x - yy * y)

    @classmethod
    def of_model(cls, model: np.ndarray, source: Window, target: Window) -> "Affine":
        """In the input's pixels, from a flow model between two windows."""
        (xx, xy, x, *_), (yx, yy, y, *_) = model.tolist()
        zoom = target.scale / source.scale
        xx, xy, yx, yy = xx * zoom, xy * zoom, yx * zoom, yy * zoom
        x = target.x + x * target.scale - xx * source.x - xy * source.y
        return cls(xx, xy, x, yx, yy, target.y + y * target.scale - yx * source.x - yy * source.y)

    def model(self, source: Window, target: Window) -> np.ndarray:
        """As a flow model from one window's pixels to another's."""
        xx, xy, x, yx, yy, y = self
        zoom = source.scale / target.scale
        x = (xx * source.x + xy * source.y + x - target.x) / target.scale
        y = (yx * source.x + yy * source.y + y - target.y) / target.scale
        return np.array([(xx * zoom, xy * zoom, x, 0, 0, 0), (yx * zoom, yy * zoom, y, 0, 0, 0)])

    def __call__(self, point: np.ndarray) -> np.ndarray:
        (xx, xy, x, yx, yy, y), (u, v) = self, point.tolist()
        return np.array((xx * u + xy * v + x, yx * u + yy * v + y))

    def through(self, point: np.ndarray, image: np.ndarray) -> "Affine":
        """With the translation that takes a point to this image."""
        (xx, xy, _, yx, yy, _), (u, v), (x, y) = self, point.tolist(), image.tolist()
        return Affine(xx, xy, x - xx * u - xy * v, yx, yy, y - yx * u - yy * v)

    @property
    def zoom(self) -> float:
        return float(abs(self.xx * self.yy - self.xy * self.yx) ** 0.5)

    def inverse(self) -> "Affine":
        xx, xy, x, yx, yy, y = self
        area = xx * yy - xy * yx or 1e-12
        xx, xy, yx, yy = yy / area, -xy / area, -yx / area, xx / area
        return Affine(xx, xy, -xx * x - xy * y, yx, yy, -yx * x - yy * y)
