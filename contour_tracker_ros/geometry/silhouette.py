"""Shapes as level sets on a window."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from contour_tracker_ros.geometry.window import Box, Window, grown, meet, spanning
from contour_tracker_ros.vision.compiled import kernel

FAR = 40.0  # pixels; distances are capped here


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

    def resampled(self, window: Window) -> "Silhouette":
        phi = self.on(window)
        # A hair-thin shape may fall between the new window's pixels.
        return Silhouette(window, signed_distance(phi)) if phi.max() > 0 else self

    def at(self, point: np.ndarray) -> float:
        """How far inside a point lies, in the input's pixels."""
        return float(self.on(Window(float(point[0]), float(point[1]), 1.0, 1, 1))[0, 0])

    def paint(self, mask: np.ndarray, grid: Window) -> None:
        """Set the shape's pixels in a mask on the grid."""
        left, top, right, bottom = (
            (np.array(self.box) - (grid.x, grid.y) * 2) / grid.scale
        ).tolist()
        part = mask[
            max(int(top), 0) : max(int(bottom) + 2, 0), max(int(left), 0) : max(int(right) + 2, 0)
        ]
        if part.size:
            x, y = grid.x + max(int(left), 0) * grid.scale, grid.y + max(int(top), 0) * grid.scale
            part |= self.on(Window(x, y, grid.scale, *part.shape[::-1])) > 0

    def union(self, other: "Silhouette", pixels: float) -> "Silhouette":
        """On a window of about so many pixels."""
        box = grown(spanning(self.box, other.box), 2 * self.window.scale)
        window = Window.fitted(box, self.size, pixels)
        both = Silhouette(window, np.maximum(self.on(window), other.on(window)))
        return both if both.area else self

    def moved(self, shift: np.ndarray) -> "Silhouette":
        return Silhouette(self.window.moved(shift), self.phi)

    def without(self, pixels: np.ndarray) -> "Silhouette":
        phi = np.where(pixels, np.float32(-0.5), self.phi)
        return Silhouette(self.window, signed_distance(phi))

    def overlap(self, other: "Silhouette", reach: float = 0.0) -> float:
        """How much of this area lies in the other shape, or within `reach` of it."""
        if not meet(grown(other.box, reach), self.box):
            return 0.0
        shared = self.mask & (other.on(self.window) > -reach / self.window.scale)
        return int(np.count_nonzero(shared)) * self.window.scale**2


@kernel
def signed_distance(phi: np.ndarray) -> np.ndarray:
    """The chamfer distance to the zero level of `phi`, which stays where it is."""
    height, width = phi.shape
    distance = np.full((height + 2, width + 2), FAR, np.float32)
    for y in range(height):
        above, row, below = phi[max(y - 1, 0)], phi[y], phi[min(y + 1, height - 1)]
        for x in range(width):
            here, left, right = row[x], row[max(x - 1, 0)], row[min(x + 1, width - 1)]
            if here > 0:
                across, along = min(left, right), min(above[x], below[x])
                at_contour = min(across, along) <= 0
            else:
                across, along = max(left, right), max(above[x], below[x])
                at_contour = max(across, along) > 0
            if at_contour:
                slope = np.sqrt((here - across) ** 2 + (here - along) ** 2)
                distance[y + 1, x + 1] = max(abs(here) / slope, 1e-3)
    one, diagonal = np.float32(1), np.float32(2**0.5)
    for direction in (1, -1):
        for y in range(1, height + 1) if direction > 0 else range(height, 0, -1):
            row, done = distance[y], distance[y - direction]
            for x in range(width):
                nearest = min(done[x + 1] + one, min(done[x], done[x + 2]) + diagonal)
                row[x + 1] = min(row[x + 1], nearest)
            reach = np.float32(FAR)
            for x in range(1, width + 1) if direction > 0 else range(width, 0, -1):
                reach = min(reach + one, row[x])
                row[x] = reach
    signed = np.empty_like(phi)
    for y in range(height):
        for x in range(width):
            signed[y, x] = distance[y + 1, x + 1] if phi[y, x] > 0 else -distance[y + 1, x + 1]
    return signed
