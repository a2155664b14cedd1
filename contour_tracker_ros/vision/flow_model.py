"""Smooth models of a flow field: 2 x 6 coefficients of x, y, 1, x x, x y and y y."""

import numpy as np

from contour_tracker_ros.vision.compiled import f32, kernel
from contour_tracker_ros.vision.linear import normal_equations, solve
from contour_tracker_ros.vision.planes import sample_of
from contour_tracker_ros.vision.statistics import select

AFFINE, QUADRATIC = 3, 6  # terms
FEWEST_PIXELS = 6
SAMPLES = 200
STARTS = 8  # pixels whose own motion is tried as a start
CORE = 0.35  # share of the pixels that a fit must explain; the rest may be another layer
LEAST_SCATTER = 0.05  # pixels
ROUNDS = 3
# Shrinking all but the constant term keeps a thin or one-sided sample from extrapolating wildly.
SHRINKAGE = np.array([0.4, 0.4, 1e-9, 4e3, 4e3, 4e3])


@kernel
def fit(places: np.ndarray, chosen: np.ndarray, guess: np.ndarray, terms: int) -> np.ndarray:
    """Refit the guess's first terms to the largest consistent part of the chosen pixels."""
    pixels, model = sample_of(chosen, np.int64(SAMPLES)), guess.copy()
    count = len(pixels)
    if count < FEWEST_PIXELS:
        return model
    rows = np.empty((terms + 2, count))  # the terms, and then what the guess leaves of x and y
    us, vs = rows[terms], rows[terms + 1]
    for k in range(count):
        x, y = np.float64(pixels[k, 0]), np.float64(pixels[k, 1])
        basis = x, y, 1.0, x * x, x * y, y * y
        us[k], vs[k] = places[0, pixels[k, 1], pixels[k, 0]], places[1, pixels[k, 1], pixels[k, 0]]
        for i in range(6):
            us[k], vs[k] = us[k] - guess[0, i] * basis[i], vs[k] - guess[1, i] * basis[i]
        for i in range(terms):
            rows[i, k] = basis[i]

    squares, weights, least, u, v = np.empty(count), np.empty(count), 1e30, 0.0, 0.0
    for start in range(0, count, count // STARTS + 1):
        nearer = 0
        for k in range(count):
            squares[k] = (us[k] - us[start]) ** 2 + (vs[k] - vs[start]) ** 2
            nearer += squares[k] < least
        if nearer > CORE * count:
            least, u, v = select(squares, count, CORE), us[start], vs[start]

    system = np.zeros((terms, terms + 2))
    system[2, terms], system[2, terms + 1] = u, v
    left = np.empty((2, count))
    for _ in range(ROUNDS):
        for axis in range(2):
            for k in range(count):
                left[axis, k] = rows[terms + axis, k]
            for i in range(terms):
                change = system[i, terms + axis]
                for k in range(count):
                    left[axis, k] -= change * rows[i, k]
        for k in range(count):
            squares[k] = weights[k] = left[0, k] ** 2 + left[1, k] ** 2
        scatter, total = np.sqrt(select(weights, count, CORE) / CORE / 2) + LEAST_SCATTER, 0.0
        for k in range(count):
            weights[k] = 1 / (1 + squares[k] / scatter**2) ** 2
            total += weights[k]
        system = normal_equations(rows, weights, terms)
        for i in range(terms):
            system[i, i] += total * SHRINKAGE[i]
        solve(system)
    for i in range(terms):
        model[0, i], model[1, i] = guess[0, i] + system[i, -2], guess[1, i] + system[i, -1]
    return model


@kernel
def evaluate(model: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Each pixel's place, as planes of x and y."""
    places = np.empty((2, shape[0], shape[1]), np.float32)
    for axis in range(2):
        m = model[axis]
        bend = f32(m[3])
        for y in range(shape[0]):
            base, slope = f32(m[2] + y * (m[1] + m[5] * y)), f32(m[0] + m[4] * y)
            row = places[axis, y]
            for x in range(shape[1]):
                across = f32(np.int32(x))
                row[x] = base + across * (slope + bend * across)
    return places
