"""A robust homography. On a few hundred matches, OpenCV's takes ten times as long."""

import numpy as np

from contour_tracker_ros.vision.compiled import kernel
from contour_tracker_ros.vision.linear import normal_equations, solve

CONFIDENCE = 0.995  # that some trial drew only inliers
UNIT = 256.0  # pixels; it keeps the equations well conditioned
_DRAWS = np.random.default_rng(0).random((200, 4))


@kernel
def fit_homography(source: np.ndarray, target: np.ndarray, tolerance: float) -> np.ndarray:
    """By RANSAC, and then by least squares on the inliers. It is all zero if nothing fits."""
    count, most = len(source), 0.0
    points, best = np.empty((4, count)), np.zeros(count)
    for k in range(count):
        points[0, k], points[1, k] = source[k, 0] / UNIT, source[k, 1] / UNIT
        points[2, k], points[3, k] = target[k, 0] / UNIT, target[k, 1] / UNIT
    drawn, ones = np.empty((4, 4)), np.ones(4)
    for trial in range(len(_DRAWS)):
        for i in range(4):
            for n in range(4):
                drawn[i, n] = points[i, int(_DRAWS[trial, n] * count)]
        inliers = _inliers(points, _least_squares(drawn, ones), tolerance / UNIT)
        if inliers.sum() > most:
            best, most = inliers, inliers.sum()
        if (1 - (most / count) ** 4) ** (trial + 1) < 1 - CONFIDENCE:
            break
    if most < 4:
        return np.zeros((3, 3))
    h = _least_squares(points, _inliers(points, _least_squares(points, best), tolerance / UNIT))
    for i in range(2):
        h[i, 2], h[2, i] = h[i, 2] * UNIT, h[2, i] / UNIT
    return h


@kernel
def _least_squares(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of the departure from the identity, so that points on one line still give a sane map."""
    count = len(weights)
    rows, doubled = np.zeros((9, 2, count)), np.empty((2, count))
    for axis in range(2):
        for k in range(count):
            x, y, image = points[0, k], points[1, k], points[2 + axis, k]
            rows[3 * axis, axis, k], rows[3 * axis + 1, axis, k], rows[3 * axis + 2, axis, k] = (
                x,
                y,
                1,
            )
            rows[6, axis, k], rows[7, axis, k] = -x * image, -y * image
            rows[8, axis, k], doubled[axis, k] = image - points[axis, k], weights[k]
    system, h = (
        normal_equations(rows.reshape(9, -1), doubled.ravel(), np.int64(8)),
        np.zeros((3, 3)),
    )
    for i in range(8):
        system[i, i] += 1e-9
    solve(system)
    for i in range(9):
        h[i // 3, i % 3] = (i % 4 == 0) + (system[i, 8] if i < 8 else 0)
    return h


@kernel
def _inliers(points: np.ndarray, h: np.ndarray, tolerance: float) -> np.ndarray:
    inliers = np.empty(points.shape[1])
    for k in range(len(inliers)):
        x, y = points[0, k], points[1, k]
        w = h[2, 0] * x + h[2, 1] * y + 1
        u = h[0, 0] * x + h[0, 1] * y + h[0, 2] - points[2, k] * w
        v = h[1, 0] * x + h[1, 1] * y + h[1, 2] - points[3, k] * w
        inliers[k] = u * u + v * v < (tolerance * w) ** 2
    return inliers
