"""Smooth models of a flow field: 2 x 6 coefficients of x, y, 1, x x, x y and y y."""

import numpy as np

from contour_tracker_ros.vision.compiled import kernel
from contour_tracker_ros.vision.statistics import median, quantile

AFFINE, QUADRATIC = 3, 6  # terms
FEWEST_PIXELS = 6
SAMPLES = 400
STARTS = 6  # pixels whose own motion is tried as a start
CORE = 0.35  # share of the pixels that a fit must explain; the rest may be another layer
LEAST_SCATTER = 0.05  # pixels
ROUNDS = 4
# Shrinking all but the constant term keeps a thin or one-sided sample from extrapolating wildly.
SHRINKAGE = np.array([0.4, 0.4, 1e-9, 4e3, 4e3, 4e3])


def of_affine(affine: np.ndarray) -> np.ndarray:
    return np.hstack([affine[:2], np.zeros((2, 3))])


def fit(places: np.ndarray, chosen: np.ndarray, guess: np.ndarray, terms: int) -> np.ndarray:
    """Refit the guess's first terms to the largest consistent part of the chosen pixels."""
    indices = np.flatnonzero(chosen)
    if len(indices) < FEWEST_PIXELS:
        return guess
    y, x = np.divmod(indices[:: len(indices) // SAMPLES + 1], chosen.shape[1])
    basis = np.array([x, y, np.ones(len(x)), x * x, x * y, y * y])
    excess = places[:, y, x] - guess @ basis
    starts = np.column_stack([[*map(median, excess)], excess[:, :: len(x) // STARTS + 1]])
    costs = [quantile(each, CORE) for each in ((excess[:, None] - starts[..., None]) ** 2).sum(0)]
    basis, change = basis[:terms], np.zeros((2, terms))
    change[:, 2] = starts[:, np.argmin(costs)]
    for _ in range(ROUNDS):
        squares = ((excess - change @ basis) ** 2).sum(axis=0)
        scatter = (quantile(squares, CORE) / CORE / 2) ** 0.5 + LEAST_SCATTER
        weighted = basis / (1 + squares / scatter**2) ** 2
        normal = weighted @ basis.T + np.diag(SHRINKAGE[:terms] * weighted[2].sum())
        change = np.linalg.solve(normal, weighted @ excess.T).T
    model = guess.copy()
    model[:, :terms] += change
    return model


@kernel
def evaluate(model: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Each pixel's place, as planes of x and y."""
    places = np.empty((2, *shape), np.float32)
    for axis in range(2):
        a, b, c, d, e, f = model[axis]
        for y in range(shape[0]):
            base, slope = np.float32(c + y * (b + f * y)), np.float32(a + e * y)
            for x in range(shape[1]):
                places[axis, y, x] = base + np.float32(x) * (slope + np.float32(d) * np.float32(x))
    return places
