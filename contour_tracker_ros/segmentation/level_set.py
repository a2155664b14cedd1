"""The narrow-band level set (Chiverton II-E, Yilmaz 2.3). Inside is positive."""

import numpy as np

from contour_tracker_ros.geometry.distance import signed_distance
from contour_tracker_ros.vision.compiled import f32, kernel, subroutine
from contour_tracker_ros.vision.planes import cropped, padded, repeat_edges
from contour_tracker_ros.vision.statistics import clamp

BAND = 4.0  # pixels each side of the contour that are updated
ROUNDS = 2  # of STEPS iterations, each with a fresh band
STEPS = 7
COURANT = 0.7  # pixels that the fastest point of the contour may move in an iteration
LEAST_STEP = 0.3  # the floor of the time step: a few fast points must not stall the rest
CURVATURE = 1.9
SETTLED = 0.002  # share of the band that changes side in an iteration once the contour is at rest


def evolve(phi: np.ndarray, speed: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    """Descend the energy from the signed distance `phi`, and return that of the contour at rest.

    `speed` is the outward speed of the data and shape terms.
    `stiffness`, in 0..1, is the price of the contour's length, which is low on image edges.
    """
    for _ in range(ROUNDS):
        phi, settled = _advance(phi, speed, stiffness)
        phi = signed_distance(phi)
        if settled:
            break
    return phi


@kernel
def _advance(phi: np.ndarray, speed: np.ndarray, stiffness: np.ndarray) -> tuple[np.ndarray, bool]:
    """The level set after a round, and whether the contour came to rest.

    The rows that hold the band are updated as one, which is quicker than visiting the band alone.
    """
    one = np.int64(1)
    levels, width = padded(phi, one), phi.shape[1] + 2
    band, first, last = _band(levels)
    start, band = (first - 1) * width - 1, band[first : last + 1].ravel()
    if not len(band):
        return phi.copy(), True
    # Each of these begins a row and a pixel before the first that is updated.
    around, prices = levels.ravel()[start + 1 :], padded(stiffness, one).ravel()[start + 1 :]
    band, speeds = band[1:-1], padded(speed, one).ravel()[start + width + 2 :]
    own, here, fastest, size = prices[width + 1 :], around[width + 1 :], f32(1e-6), 0
    for k in range(len(band)):
        fastest = max(fastest, (abs(speeds[k]) + f32(2 * CURVATURE) * own[k]) * band[k])
        size += band[k] > 0
    step, changes = f32(max(COURANT / fastest, LEAST_STEP)), np.empty_like(band)
    for iteration in range(STEPS):
        _changes(changes, around, prices, speeds, width, step)
        crossed = np.int32(0)
        for k in range(len(band)):
            after = here[k] + changes[k] * band[k]
            crossed = np.int32(crossed + np.int32((here[k] > 0) != (after > 0)))
            here[k] = after
        repeat_edges(levels, one)
        if crossed <= SETTLED * size and iteration > 1:
            return cropped(levels, one, phi.shape), True
    return cropped(levels, one, phi.shape), False


@kernel
def _band(levels: np.ndarray) -> tuple[np.ndarray, int, int]:
    """1 on the band of a padded level set, and the first and the last row that it has."""
    band, first, last = np.zeros_like(levels), len(levels), 0
    for y in range(1, len(levels) - 1):
        row, out, found = levels[y, 1:], band[y, 1:-1], f32(0)
        for x in range(len(out)):
            out[x] = near = f32(abs(row[x]) < f32(BAND))
            found += near
        if found:
            first, last = min(first, y), y
    return band, first, last


@subroutine
def _changes(
    changes: np.ndarray,
    phi: np.ndarray,
    prices: np.ndarray,
    speeds: np.ndarray,
    width: int,
    step: float,
) -> None:
    above, row, below = phi, phi[width:], phi[2 * width :]
    price, lower_price = prices[width:], prices[2 * width :]
    zero, half, weight = f32(0), f32(0.5), step * f32(CURVATURE)
    for k in range(len(changes)):
        here = row[k + 1]
        west, east = row[k] - here, row[k + 2] - here
        north, south = above[k + 1] - here, below[k + 1] - here
        dx, dy = (east - west) * half, (south - north) * half
        cross = (below[k + 2] - below[k] - above[k + 2] + above[k]) * half
        bend = (west + east) * dy * dy - cross * dx * dy + (north + south) * dx * dx
        bend /= dx * dx + dy * dy + f32(0.05)
        slide = (price[k + 2] - price[k]) * dx + (lower_price[k + 1] - prices[k + 1]) * dy
        # Upwind: a growing contour takes its slope from higher neighbours, and the reverse.
        push = clamp(step * speeds[k], -COURANT, COURANT)
        side = f32(1) if push > 0 else f32(-1)
        across, along = max(side * west, side * east, zero), max(side * north, side * south, zero)
        change = push * np.sqrt(across * across + along * along) + weight * slide * half
        changes[k] = change + min(weight * price[k + 1], half) * bend
