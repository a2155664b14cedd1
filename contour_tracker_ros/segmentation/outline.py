"""From a level set on a window to pixels and polygons at the input's resolution."""

from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import Window, clipped, grown
from contour_tracker_ros.vision.compiled import f32, kernel, subroutine
from contour_tracker_ros.vision.planes import bounding_box
from contour_tracker_ros.vision.prefetch import prefetch

COLOUR_NOISE = 300.0  # squared BGR distance below which two sides cannot be told apart


@dataclass(frozen=True, eq=False)
class PixelMask:
    """A mask over part of the input."""

    left: int
    top: int
    mask: np.ndarray

    @classmethod
    def of_mask(cls, mask: np.ndarray) -> "PixelMask":
        left, top, width, height = bounding_box(mask)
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

    `crop` holds the planes of blue, green and red on the silhouette's window.
    """
    window = silhouette.window
    left, top, right, bottom = map(round, clipped(grown(silhouette.box, window.scale), frame.size))
    mask = np.zeros((bottom - top + 1, right - left + 1), bool)
    if silhouette.area:
        _sharpen(mask, left, top, frame.image, frame.gain, silhouette.phi, crop, window)
    return PixelMask(left, top, mask)


@kernel
def _sharpen(
    mask: np.ndarray,
    left: int,
    top: int,
    image: np.ndarray,
    gain: float,
    phi: np.ndarray,
    crop: np.ndarray,
    window: Window,
) -> None:
    columns = _cell_edges(window.x, window.scale, window.width, left, mask.shape[1])
    rows = _cell_edges(window.y, window.scale, window.height, top, mask.shape[0])
    pixels, zoom = image[top:, left:], f32(1 / window.scale)
    x0, y0 = f32(left - window.x) * zoom, f32(top - window.y) * zoom
    say = f32(1 - 1 / max(window.scale, 1.0))  # of the colours, against the level set
    for v in range(window.height - 1):
        upper, lower, inside_from = phi[v], phi[v + 1], -1
        for y in range(rows[v + 1], rows[min(v + 2, window.height - 1)]):
            prefetch(pixels[y, : mask.shape[1]])
        for u in range(window.width if rows[v] < rows[v + 1] else 0):
            last = u == window.width - 1
            a, b, c, d = upper[u], upper[u + 1 - last], lower[u], lower[u + 1 - last]
            if min(a, b, c, d) > 0 and not last:
                inside_from = u if inside_from < 0 else inside_from
                continue
            if inside_from >= 0:
                for y in range(rows[v], rows[v + 1]):
                    run = mask[y, columns[inside_from] : columns[u]]
                    for x in range(len(run)):
                        run[x] = True
                inside_from = -1
            if last or max(a, b, c, d) <= 0:
                continue
            inner, outer = _sides(phi, crop, u, v)
            for y in range(rows[v], rows[v + 1]):
                down = y0 + f32(y) * zoom - f32(v)
                start, end = a + (c - a) * down, b + (d - b) * down
                for x in range(columns[u], columns[u + 1]):
                    level = start + (end - start) * (x0 + f32(x) * zoom - f32(u))
                    to_inner = to_outer = f32(0)
                    for channel in range(3):
                        value = f32(pixels[np.uint64(y), np.uint64(x), channel])
                        value = min(value * f32(gain), f32(255))
                        to_inner += (value - inner[channel]) ** 2
                        to_outer += (value - outer[channel]) ** 2
                    vote = (to_outer - to_inner) / (to_outer + to_inner + f32(COLOUR_NOISE))
                    mask[np.uint64(y), np.uint64(x)] = level + vote * say > 0


@kernel
def _cell_edges(start: float, scale: float, count: int, first: int, size: int) -> np.ndarray:
    """The first of the input's pixels after each window pixel; the outer cells reach the edge."""
    edges = np.empty(count, np.int64)
    for k in range(count):
        edges[k] = min(max(int(np.ceil(start + k * scale)) - first, 0), size)
    edges[0], edges[-1] = 0, size
    return edges


@subroutine
def _sides(phi: np.ndarray, crop: np.ndarray, u: int, v: int) -> tuple[tuple, tuple]:
    """The colours of the innermost and of the outermost pixel round a cell."""
    most = least = phi[v, u]
    y = i = np.uint64(v)
    x = j = np.uint64(u)
    for row in range(max(v - 1, 0), min(v + 3, phi.shape[0])):
        for column in range(max(u - 1, 0), min(u + 3, phi.shape[1])):
            a, b = np.uint64(row), np.uint64(column)
            level = phi[a, b]
            y, x, most = a if level > most else y, b if level > most else x, max(level, most)
            i, j, least = a if level < least else i, b if level < least else j, min(level, least)
    return (crop[0, y, x], crop[1, y, x], crop[2, y, x]), (
        crop[0, i, j],
        crop[1, i, j],
        crop[2, i, j],
    )
