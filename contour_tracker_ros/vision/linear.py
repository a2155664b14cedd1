"""Small matrices in kernels. numba's own linear algebra would load LAPACK and start threads."""

import numpy as np

from contour_tracker_ros.vision.compiled import kernel, subroutine


@kernel
def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    result = np.zeros((a.shape[0], b.shape[1]))
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                result[i, j] += a[i, k] * b[k, j]
    return result


@kernel
def normal_equations(rows: np.ndarray, weights: np.ndarray, unknowns: int) -> np.ndarray:
    """Of weighted least squares. `rows` has one for each unknown, and then the wanted values."""
    system, count = np.empty((unknowns, len(rows))), len(weights)
    for i in range(unknowns):
        for j in range(i, len(rows)):
            summed = rows.dtype.type(0)
            for k in range(count):
                summed += weights[k] * rows[i, k] * rows[j, k]
            system[i, j] = summed
        for j in range(i):
            system[i, j] = system[j, i]
    return system


@kernel
def solve(system: np.ndarray) -> None:
    """Gauss-Jordan on a positive definite matrix. The columns after it become the solutions."""
    size, width = system.shape
    for i in range(size):
        scale = 1 / max(system[i, i], 1e-30)
        for j in range(width):
            system[i, j] *= scale
        for k in range(size):
            factor = system[k, i] * (k != i)
            for j in range(width):
                system[k, j] -= factor * system[i, j]


@subroutine
def rodrigues(turn: np.ndarray, r: np.ndarray) -> None:
    """Write the rotation of a rotation vector into the top left of a matrix."""
    angle = np.sqrt(turn[0] ** 2 + turn[1] ** 2 + turn[2] ** 2) + 1e-12
    cosine, sine = np.cos(angle), np.sin(angle)
    for i in range(3):
        for j in range(3):
            r[i, j] = turn[i] * turn[j] * (1 - cosine) / angle**2 + (i == j) * cosine
    for i in range(3):
        r[(i + 2) % 3, (i + 1) % 3] += turn[i] * sine / angle
        r[(i + 1) % 3, (i + 2) % 3] -= turn[i] * sine / angle
