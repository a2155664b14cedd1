"""From one window's pixels to another's."""

from dataclasses import dataclass

import numpy as np

from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.vision.compiled import f32, kernel
from contour_tracker_ros.vision.planes import copy, locate
from contour_tracker_ros.vision.prefetch import AHEAD, prefetch


@dataclass(frozen=True, eq=False)
class Field:
    """A value for each pixel of a window, and 0 beyond it."""

    window: Window
    values: np.ndarray

    def on(self, window: Window) -> np.ndarray:
        return bilinear(self.values, self.window, window, 0.0, 1.0)


@kernel
def bilinear(
    values: np.ndarray, source: Window, window: Window, outside: float, gain: float
) -> np.ndarray:
    """A float32 plane, which has the value `outside` beyond its edge, times a gain."""
    height, width = values.shape
    zoom, x, y = _placement(source, window)
    lefts, across = _taps(x + 1, zoom, window.width, width + 2)  # in a row with a border
    tops, down = _taps(y + 1, zoom, window.height, height + 2)
    plane = np.empty((window.height, window.width), np.float32)
    row, beyond = np.empty(width + 2, np.float32), np.empty(width, np.float32)
    beyond[:] = outside
    row[0] = row[-1] = outside * gain
    first, last = max(int(np.int64(lefts[0])) - 1, 0), min(int(np.int64(lefts[-1])) + 1, width)
    blend, following = row[first + 1 : last + 1], row[1:]
    for v in range(window.height):
        top, share = np.int64(tops[v]), down[v]
        upper = (values[top - 1] if top > 0 else beyond)[first:]
        lower = (values[top] if top < height else beyond)[first:]
        for k in range(len(blend)):
            blend[k] = (upper[k] + (lower[k] - upper[k]) * share) * f32(gain)
        out = plane[v]
        for u in range(window.width):
            out[u] = row[lefts[u]] + (following[lefts[u]] - row[lefts[u]]) * across[u]
    return plane


@kernel
def colours(image: np.ndarray, source: Window, window: Window, gain: float) -> np.ndarray:
    """Three float32 planes from an 8-bit image, times a gain. The image's edge is repeated."""
    height, width = image.shape[:2]
    zoom, x, y = _placement(source, window)
    lefts, across = _taps(x, zoom, window.width, width)
    tops, down = _taps(y, zoom, window.height, height)
    planes = np.empty((3, window.height, window.width), np.float32)
    rows, row = image.reshape(height, 3 * width), np.zeros(3 * width + 3, np.float32)
    first, last = 3 * np.int64(lefts[0]), 3 * min(np.int64(lefts[-1]) + 2, width)
    blend, three = row[first:last], np.uint64(3)
    for v in range(window.height):
        top, share = np.int64(tops[v]), down[v]
        upper, lower = rows[top, first:], rows[min(top + 1, height - 1), first:]
        coming = np.int64(tops[min(v + AHEAD, window.height - 1)])
        prefetch(rows[coming, first:last])
        prefetch(rows[min(coming + 1, height - 1), first:last])
        for k in range(len(blend)):
            above, below = f32(upper[k]), f32(lower[k])
            blend[k] = min((above + (below - above) * share) * f32(gain), f32(255))
        for u in range(window.width):
            for channel in range(3):
                k = lefts[u] * three + np.uint64(channel)
                planes[channel, v, u] = row[k] + (row[k + three] - row[k]) * across[u]
    return planes


@kernel
def nearest(values: np.ndarray, source: Window, window: Window) -> np.ndarray:
    """A plane whose edge is repeated."""
    zoom, x, y = _placement(source, window)
    columns, _ = _taps(x + 0.5, zoom, window.width, values.shape[1] + 1)
    rows, _ = _taps(y + 0.5, zoom, window.height, values.shape[0] + 1)
    return _pick(values, rows, columns)


@kernel
def resized(values: np.ndarray, width: int, height: int) -> np.ndarray:
    """A whole plane at another size, by the nearest pixel."""
    down, across = values.shape[0] / height, values.shape[1] / width
    columns, _ = _taps(across / 2, across, width, values.shape[1] + 1)
    rows, _ = _taps(down / 2, down, height, values.shape[0] + 1)
    return _pick(values, rows, columns)


@kernel
def _pick(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    plane = np.empty((len(rows), len(columns)), values.dtype)
    for v in range(len(rows)):
        row, out = values[rows[v]], plane[v]
        if v and rows[v] == rows[v - 1]:
            copy(out, plane[v - 1])
            continue
        prefetch(
            values[rows[min(v + AHEAD, len(rows) - 1)], columns[0] : columns[-1] + np.uint32(1)]
        )
        for u in range(len(columns)):
            out[u] = row[columns[u]]
    return plane


@kernel
def _placement(source: Window, window: Window) -> tuple[float, float, float]:
    """The window's scale and its first pixel, in the source's pixels."""
    x, y = (window.x - source.x) / source.scale, (window.y - source.y) / source.scale
    return window.scale / source.scale, x, y


@kernel
def _taps(start: float, step: float, count: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    pixels, shares = np.empty(count, np.uint32), np.empty(count, np.float32)
    for k in range(count):
        pixels[k], shares[k] = locate(start + k * step, size)
    return pixels, shares
