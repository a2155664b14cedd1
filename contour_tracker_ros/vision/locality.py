"""Opinions from a pixel's neighbourhood, where one model for the whole object is too blunt."""

import numpy as np

from contour_tracker_ros.vision.compiled import f32, kernel, subroutine
from contour_tracker_ros.vision.patch import SIDE, larger, load, total
from contour_tracker_ros.vision.planes import repeat_edges
from contour_tracker_ros.vision.statistics import clamp

BANDWIDTH = 12.0  # of the Epanechnikov kernel, in colour units
SPACING = 3  # pixels between a window's 8x8 samples
UNREACHED = 255.0
_TAPER = np.exp(-((np.arange(SIDE, dtype=np.float32) - (SIDE - 1) / 2) ** 2) / 18)
_WINDOW = np.outer(_TAPER, _TAPER)


@kernel
def window_densities(
    colour: np.ndarray,
    places: np.ndarray,
    past_colour: np.ndarray,
    past_phi: np.ndarray,
    wanted: np.ndarray,
) -> np.ndarray:
    """Yilmaz's band energy (3), with both models judged on the same pixel.

    For each wanted pixel: the kernel density of its colour among the object's, and among the
    background's, pixels in a window round its place in the last frame.
    """
    rows, columns = (len(past_phi) - 1) // SPACING + 1, (past_phi.shape[1] - 1) // SPACING + 1
    samples, half = np.empty((4, rows + SIDE, columns + SIDE), np.float32), np.int64(SIDE // 2)
    unit, zoom = f32(1 / BANDWIDTH), f32(1 / SPACING)
    for y in range(rows):
        for x in range(columns):
            for c in range(3):
                samples[c, y + half, x + half] = past_colour[c, y * SPACING, x * SPACING] * unit
            samples[3, y + half, x + half] = past_phi[y * SPACING, x * SPACING] > 0
    for c in range(4):
        repeat_edges(samples[c], half)

    densities = np.zeros((2, *wanted.shape), np.float32)
    light, red, yellow, inside = samples[0], samples[1], samples[2], samples[3]
    taper = load(_WINDOW.copy(), 0, 0)
    for y in range(wanted.shape[0]):
        for x in range(wanted.shape[1]):
            if not wanted[y, x]:
                continue
            left = np.int32(clamp(places[0, y, x] * zoom + f32(1), 0, columns))
            top = np.int32(clamp(places[1, y, x] * zoom + f32(1), 0, rows))
            a = load(light, top, left) - colour[0, y, x] * unit
            b = load(red, top, left) - colour[1, y, x] * unit
            c = load(yellow, top, left) - colour[2, y, x] * unit
            weights = larger(1.0 - a * a - b * b - c * c, 0.0) * taper
            of_object = weights * load(inside, top, left)
            densities[0, y, x], densities[1, y, x] = total(of_object), total(weights - of_object)
    return densities


@kernel
def barrier_distance(colour: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The least range of colour that a path from `start` to each pixel must cross.

    Road, water and shadow that move with the object in the flow are reached across no edge.
    """
    height, width = start.shape
    distance = np.empty((height, width), np.float32)
    distances, starts, colours = distance.ravel(), start.ravel(), colour.reshape(3, -1)
    low, high, pixels, count = colours.copy(), colours.copy(), np.empty(start.size, np.uint32), 0
    for k in range(len(starts)):
        distances[k], pixels[count] = 0 if starts[k] else UNREACHED, k
        count += not starts[k]
    for direction in (1, -1, 1):
        first_column = np.uint32(0 if direction > 0 else width - 1)
        for n in range(count) if direction > 0 else range(count - 1, -1, -1):
            k = pixels[n]
            if 0 <= k - direction * width < len(starts):
                _extend(colours, low, high, distances, np.uint32(k - direction * width), k)
            if k % np.uint32(width) != first_column:
                _extend(colours, low, high, distances, np.uint32(k - direction), k)
    return distance


@subroutine
def _extend(
    colours: np.ndarray, low: np.ndarray, high: np.ndarray, distances: np.ndarray, a: int, b: int
) -> None:
    """Continue the path of one pixel to another, if that is better than the other's own."""
    if distances[a] >= distances[b]:
        return
    barrier = f32(0)
    for c in range(3):
        barrier += max(high[c, a], colours[c, b]) - min(low[c, a], colours[c, b])
    if barrier < distances[b]:
        distances[b] = barrier
        for c in range(3):
            high[c, b], low[c, b] = max(high[c, a], colours[c, b]), min(low[c, a], colours[c, b])


def spread(values: np.ndarray, contrasts: np.ndarray, reach: float, limit: float) -> np.ndarray:
    """Average over `reach` pixels, but not across `contrasts` of more than `limit`."""
    links = np.exp(contrasts * f32(-1 / limit) - f32(1 / reach))
    return _sweep(_sweep(values.copy(), links), links * links)


@kernel
def _sweep(values: np.ndarray, links: np.ndarray) -> np.ndarray:
    """A recursive filter run rightwards, leftwards, down and up, in place."""
    height, width = values.shape
    for x in range(1, width):
        for y in range(height):
            values[y, x] += links[0, y, x] * (values[y, x - 1] - values[y, x])
    for x in range(width - 1, 0, -1):
        for y in range(height):
            values[y, x - 1] += links[0, y, x] * (values[y, x] - values[y, x - 1])
    for y in range(1, height):
        for x in range(width):
            values[y, x] += links[1, y, x] * (values[y - 1, x] - values[y, x])
    for y in range(height - 1, 0, -1):
        for x in range(width):
            values[y - 1, x] += links[1, y, x] * (values[y, x] - values[y - 1, x])
    return values
