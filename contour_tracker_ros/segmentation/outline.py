"""From a level set on a window to pixels and polygons at the input's resolution."""

from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import clipped, grown
from contour_tracker_ros.vision.compiled import kernel

COLOUR_NOISE = 300.0  # squared BGR distance below which two sides cannot be told apart


@dataclass(frozen=True, eq=False)
class PixelMask:
    """A mask over part of the input."""

    left: int
    top: int
    mask: np.ndarray

    @classmethod
    def of_mask(cls, mask: np.ndarray) -> "PixelMask":
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        return cls(left, top, mask[top : top + height, left : left + width].copy())

    @property
    def place(self) -> tuple[slice, slice]:
        height, width = self.mask.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)

    def polygons(self) -> tuple[np.ndarray, ...]:
        """Outer rings through the centres of the edge pixels, the longest first."""
        if not self.mask.size:
            return ()
        rings, _ = cv2.findContours(
            self.mask.view(np.uint8),
            cv2.RETR_EXTERNAL,
            cv2.CHAIN_APPROX_SIMPLE,
            offset=(self.left, self.top),
        )
        longest_first = sorted(rings, key=len, reverse=True)
        return tuple(ring[:, 0].astype(np.float32) for ring in longest_first if len(ring) >= 3)


def sharpen(silhouette: Silhouette, frame: Frame, crop: np.ndarray) -> PixelMask:
    """Enlarge the silhouette. Near the contour, each pixel joins the side that it looks like.

    `crop` holds the colours of the silhouette's window.
    """
    window = silhouette.window
    left, top, right, bottom = map(round, clipped(grown(silhouette.box, window.scale), frame.size))
    mask = np.zeros((bottom - top + 1, right - left + 1), bool)
    if silhouette.area:
        grid = float(window.x), float(window.y), float(window.scale), float(frame.gain)
        _sharpen(mask, left, top, frame.image, silhouette.phi, crop, *grid)
    return PixelMask(left, top, mask)


@kernel
def _sharpen(
    mask: np.ndarray,
    left: int,
    top: int,
    image: np.ndarray,
    phi: np.ndarray,
    crop: np.ndarray,
    x0: float,
    y0: float,
    scale: float,
    gain: float,
) -> None:
    height, width = phi.shape
    # The input's pixels between each pair of window pixels; the outer cells reach the edge.
    columns = np.empty(width, np.int64)
    rows = np.empty(height, np.int64)
    for u in range(width):
        columns[u] = min(max(int(np.ceil(x0 + u * scale)) - left, 0), mask.shape[1])
    for v in range(height):
        rows[v] = min(max(int(np.ceil(y0 + v * scale)) - top, 0), mask.shape[0])
    columns[0], columns[-1], rows[0], rows[-1] = 0, mask.shape[1], 0, mask.shape[0]
    for v in range(height - 1):
        for u in range(width - 1):
            a, b, c, d = phi[v, u], phi[v, u + 1], phi[v + 1, u], phi[v + 1, u + 1]
            if max(a, b, c, d) <= 0:
                continue
            whole = min(a, b, c, d) > 0
            inner, outer = (v, u), (v, u)
            if not whole:
                for i in range(max(v - 1, 0), min(v + 3, height)):
                    for j in range(max(u - 1, 0), min(u + 3, width)):
                        inner = (i, j) if phi[i, j] > phi[inner] else inner
                        outer = (i, j) if phi[i, j] < phi[outer] else outer
            for y in range(rows[v], rows[v + 1]):
                for x in range(columns[u], columns[u + 1]):
                    if whole:
                        mask[y, x] = True
                        continue
                    across, down = (x + left - x0) / scale - u, (y + top - y0) / scale - v
                    level = (a + (b - a) * across) * (1 - down) + (c + (d - c) * across) * down
                    to_inner, to_outer = 0.0, 0.0
                    for channel in range(3):
                        value = min(image[y + top, x + left, channel] * gain, 255.0)
                        to_inner += (value - crop[inner[0], inner[1], channel]) ** 2
                        to_outer += (value - crop[outer[0], outer[1], channel]) ** 2
                    vote = (to_outer - to_inner) / (to_outer + to_inner + COLOUR_NOISE)
                    mask[y, x] = level + vote * (1 - 1 / max(scale, 1.0)) > 0
