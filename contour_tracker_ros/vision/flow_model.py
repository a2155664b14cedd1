"""Smooth models of a flow field: 2 x 6 coefficients of x, y, 1, x x, x y and y y."""

import numpy as np

from contour_tracker_ros.vision.compiled import kernel
from contour_tracker_ros.vision.statistics import quantile

AFFINE, QUADRATIC = 3, 6  # terms
FEWEST_PIXELS = 6
SAMPLES = 250
STARTS = 8  # pixels whose own motion is tried as a start
CORE = 0.35  # share of the pixels that a fit must explain; the rest may be another layer
LEAST_SCATTER = 0.05  # pixels
ROUNDS = 3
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
    excess = np.ascontiguousarray(places[:, y, x] - guess @ basis)
    starts = excess[:, :: len(x) // STARTS + 1]
    squares = ((excess[:, None] - starts[..., None]) ** 2).sum(axis=0)
    rank = int(CORE * len(x))
    best = np.partition(squares, rank)[:, rank].argmin()
    squares, model = squares[best].copy(), guess.copy()
    for _ in range(ROUNDS):
        scatter = (quantile(squares, CORE) / CORE / 2) ** 0.5 + LEAST_SCATTER
        change = _regress(basis[:terms], excess, squares, scatter)
    model[:, :terms] += change
    return model


@kernel
def _regress(
    basis: np.ndarray, excess: np.ndarray, squares: np.ndarray, scatter: float
) -> np.ndarray:
    """One round of least squares, weighted by the last `squares` of error, which it updates."""
    terms, count = basis.shape
    system = np.zeros((terms, terms + 2))
    for n in range(count):
        weight = 1 / (1 + squares[n] / scatter**2) ** 2
        for i in range(terms):
            system[i, i] += weight * SHRINKAGE[i]
            for j in range(terms + 2):
                other = basis[j, n] if j < terms else excess[j - terms, n]
                system[i, j] += weight * basis[i, n] * other
    for i in range(terms):  # Gauss-Jordan; the system is positive definite, so needs no pivoting
        for k in range(terms):
            factor = system[k, i] / system[i, i] * (k != i)
            for j in range(terms + 2):
                system[k, j] -= factor * system[i, j]
    change = np.empty((2, terms))
    for i in range(terms):
        for axis in range(2):
            change[axis, i] = system[i, terms + axis] / system[i, i]
    for n in range(count):
        x, y = excess[0, n], excess[1, n]
        for i in range(terms):
            x, y = x - change[0, i] * basis[i, n], y - change[1, i] * basis[i, n]
        squares[n] = x * x + y * y
    return change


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
