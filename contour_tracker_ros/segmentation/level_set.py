"""The narrow-band level set (Chiverton II-E, Yilmaz 2.3). Inside is positive."""

import numpy as np

from contour_tracker_ros.geometry.silhouette import signed_distance
from contour_tracker_ros.vision.compiled import kernel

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
    phi = phi.copy()
    stiffness = stiffness * np.float32(CURVATURE)
    for _ in range(ROUNDS):
        settled = _advance(phi, speed, stiffness)
        phi = signed_distance(phi)
        if settled:
            break
    return phi


@kernel
def _advance(phi: np.ndarray, speed: np.ndarray, stiffness: np.ndarray) -> bool:
    """Iterate in place, and say whether the contour came to rest."""
    height, width = phi.shape
    rows, columns = np.nonzero(np.abs(phi) < BAND)
    fastest = 1e-6
    for k in range(len(rows)):
        fastest = max(fastest, abs(speed[rows[k], columns[k]]) + 2 * stiffness[rows[k], columns[k]])
    step = np.float32(max(COURANT / fastest, LEAST_STEP))
    limit, zero, half = np.float32(COURANT), np.float32(0), np.float32(0.5)
    changes = np.empty(len(rows), np.float32)
    for iteration in range(STEPS):
        for k in range(len(rows)):
            y, x = rows[k], columns[k]
            up, down = max(y - 1, 0), min(y + 1, height - 1)
            left, right = max(x - 1, 0), min(x + 1, width - 1)
            here = phi[y, x]
            west, east = phi[y, left] - here, phi[y, right] - here
            north, south = phi[up, x] - here, phi[down, x] - here
            dx, dy = (east - west) * half, (south - north) * half
            cross = (phi[down, right] - phi[down, left] - phi[up, right] + phi[up, left]) * half
            bend = (west + east) * dy * dy - cross * dx * dy + (north + south) * dx * dx
            bend /= dx * dx + dy * dy + np.float32(0.05)
            slide = (stiffness[y, right] - stiffness[y, left]) * dx
            slide += (stiffness[down, x] - stiffness[up, x]) * dy
            # Upwind: a growing contour takes its slope from higher neighbours, and the reverse.
            push = min(max(step * speed[y, x], -limit), limit)
            side = np.float32(1) if push > 0 else np.float32(-1)
            across, along = (
                max(side * west, side * east, zero),
                max(side * north, side * south, zero),
            )
            changes[k] = push * np.sqrt(across * across + along * along)
            changes[k] += min(step * stiffness[y, x], half) * bend + step * slide * half
        crossed = 0
        for k in range(len(rows)):
            before = phi[rows[k], columns[k]]
            phi[rows[k], columns[k]] = before + changes[k]
            crossed += (before > 0) != (before + changes[k] > 0)
        if crossed <= SETTLED * len(rows) and iteration > 1:
            return True
    return False
