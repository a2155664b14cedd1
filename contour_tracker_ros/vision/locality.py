"""Opinions from a pixel's neighbourhood, where one model for the whole object is too blunt."""

import cv2
import numpy as np

from contour_tracker_ros.vision.compiled import kernel
from contour_tracker_ros.vision.patch import SIDE, larger, load, total

BANDWIDTH = 12.0  # of the Epanechnikov kernel, in colour units
SPACING = 3  # pixels between a window's 8x8 samples
_TAPER = np.exp(-((np.arange(SIDE, dtype=np.float32) - (SIDE - 1) / 2) ** 2) / 18)
_WINDOW = np.outer(_TAPER, _TAPER)


def window_densities(
    colour: np.ndarray, places: np.ndarray, past_colour: np.ndarray, past_phi: np.ndarray
) -> np.ndarray:
    """Yilmaz's band energy (3), with both models judged on the same pixel.

    For each pixel: the kernel density of its colour among the object's, and among the background's,
    pixels in a window round its place in the last frame.
    """
    inside = (past_phi[::SPACING, ::SPACING] > 0).astype(np.float32)
    planes, half = (
        [*past_colour[:, ::SPACING, ::SPACING] / np.float32(BANDWIDTH), inside],
        SIDE // 2,
    )
    padded = np.array(
        [cv2.copyMakeBorder(each, half, half, half, half, cv2.BORDER_REPLICATE) for each in planes]
    )
    return _window_densities(colour / np.float32(BANDWIDTH), places, padded, SPACING, _WINDOW)


@kernel
def _window_densities(
    colour: np.ndarray, places: np.ndarray, samples: np.ndarray, spacing: int, window: np.ndarray
) -> np.ndarray:
    height, width = colour.shape[1:]
    densities = np.empty((2, height, width), np.float32)
    light, red, yellow, inside = samples[0], samples[1], samples[2], samples[3]
    taper, zoom = load(window, 0, 0), np.float32(1 / spacing)
    for y in range(height):
        for x in range(width):
            left = min(max(int(places[0, y, x] * zoom) + 1, 0), light.shape[1] - SIDE)
            top = min(max(int(places[1, y, x] * zoom) + 1, 0), light.shape[0] - SIDE)
            a = load(light, top, left) - colour[0, y, x]
            b = load(red, top, left) - colour[1, y, x]
            c = load(yellow, top, left) - colour[2, y, x]
            weights = larger(1.0 - a * a - b * b - c * c, 0.0) * taper
            densities[0, y, x] = total(weights * load(inside, top, left))
            densities[1, y, x] = max(total(weights) - densities[0, y, x], 0)
    return densities


@kernel
def barrier_distance(colour: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The least range of colour that a path from `start` to each pixel must cross.

    Road, water and shadow that move with the object in the flow are reached across no edge.
    """
    height, width = start.shape
    distance = np.full((height, width), 255, np.float32)
    low, high = colour.copy(), colour.copy()
    for y in range(height):
        for x in range(width):
            if start[y, x]:
                distance[y, x] = 0
    for direction in (1, -1, 1):
        for y in range(height) if direction > 0 else range(height - 1, -1, -1):
            for x in range(width) if direction > 0 else range(width - 1, -1, -1):
                for v, u in ((y - direction, x), (y, x - direction)):
                    if not (0 <= v < height and 0 <= u < width and distance[v, u] < distance[y, x]):
                        continue
                    barrier = np.float32(0)
                    for c in range(3):
                        here = colour[c, y, x]
                        barrier += max(high[c, v, u], here) - min(low[c, v, u], here)
                    if barrier < distance[y, x]:
                        distance[y, x] = barrier
                        for c in range(3):
                            high[c, y, x] = max(high[c, v, u], colour[c, y, x])
                            low[c, y, x] = min(low[c, v, u], colour[c, y, x])
    return distance


def spread(values: np.ndarray, contrasts: np.ndarray, reach: float, limit: float) -> np.ndarray:
    """Average over `reach` pixels, but not across `contrasts` of more than `limit`."""
    links = np.exp(contrasts * np.float32(-1 / limit) - np.float32(1 / reach))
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
