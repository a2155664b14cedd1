"""Find the floor in a depth image: the large plane below the camera that nothing lies under."""

import numpy as np

from contour_tracker_ros.vision.compiled import f32, kernel, pixelwise, subroutine
from contour_tracker_ros.vision.linear import normal_equations, solve
from contour_tracker_ros.vision.planes import sample_of

SAMPLES = 400
TRIALS = 40
LEAST_SHARE = 0.06  # of the measured pixels
STEEPEST = 0.5  # cosine between the floor's normal and the image's downward axis
UNDER_COST = 4.0  # a point under the floor counts against it as much as this many on it count for
THICKNESS = 0.8  # tolerances above the plane that are still floor

# The samples run down the image, so the later ones are the likelier to be floor.
_TRIPLES = (1 - np.random.default_rng(0).random((3, TRIALS)) ** 2 * 0.6).T.copy()


def fit_floor(
    rays: np.ndarray,
    inverse: np.ndarray,
    noise: float,
    relative: float,
    last: np.ndarray | None,
    downward: tuple[int, int] = (0, 1),
) -> tuple[np.ndarray | None, np.ndarray]:
    """The plane, whose inverse depth is linear in the ray, and the mask of its pixels.

    A depth may be off by the `noise` and a `relative` share. The `last` plane stands while the
    floor is hidden, unless points show under it.
    """
    pixels = sample_of(inverse > 0, SAMPLES)
    if len(pixels) < 3:
        return last, np.zeros(inverse.shape, bool)
    if downward != (0, 1):
        pixels = pixels[(pixels @ downward).argsort()]
    start = np.zeros(3) if last is None else last
    plane = _search(rays, inverse, pixels, noise, relative, start, downward)
    if not plane.any():
        return None, np.zeros(inverse.shape, bool)
    return plane, _on_plane(inverse, *rays, *plane.tolist(), noise, relative)


@pixelwise
def _on_plane(
    inverse: float, x: float, y: float, a: float, b: float, c: float, noise: float, relative: float
) -> bool:
    height = inverse - (a * x + b * y + c)
    return (inverse > 0) & (height < f32(THICKNESS) * (noise + relative * inverse))


@kernel
def _search(
    rays: np.ndarray,
    inverse: np.ndarray,
    pixels: np.ndarray,
    noise: float,
    relative: float,
    last: np.ndarray,
    downward: tuple[int, int],
) -> np.ndarray:
    """The plane is all zero where there is none."""
    count = len(pixels)
    rows, scales, weights = np.ones((4, count)), np.empty(count), np.empty(count)
    for k in range(count):
        x, y = pixels[k, 0], pixels[k, 1]
        rows[0, k], rows[1, k], rows[3, k] = rays[0, y, x], rays[1, y, x], inverse[y, x]
        scales[k] = 1 / (noise + relative * inverse[y, x])
    plane = last[0], last[1], last[2]
    best, under_last = _score(rows, scales, plane, downward)
    for triple in _TRIPLES:
        last_index = count - 1
        trial = _through(
            rows,
            int(triple[0] * last_index),
            int(triple[1] * last_index),
            int(triple[2] * last_index),
        )
        score, _ = _score(rows, scales, trial, downward)
        if score > best:
            best, plane = score, trial
    otherwise = last.copy() if under_last < LEAST_SHARE * count else np.zeros(3)
    if best <= LEAST_SHARE * count:
        return otherwise
    for first in True, False:
        for k in range(count):
            height = _height(rows, k, plane) * scales[k]
            weights[k] = abs(height) < 1 if first else 1 / (1 + (4 * height) ** 2) ** 2
        system = normal_equations(rows, weights, np.int64(3))
        solve(system)
        plane = system[0, 3], system[1, 3], system[2, 3]
    return np.array(plane) if _is_level(plane, downward) else otherwise


@subroutine
def _through(rows: np.ndarray, a: int, b: int, c: int) -> tuple[float, float, float]:
    x1, y1, z1 = rows[0, b] - rows[0, a], rows[1, b] - rows[1, a], rows[3, b] - rows[3, a]
    x2, y2, z2 = rows[0, c] - rows[0, a], rows[1, c] - rows[1, a], rows[3, c] - rows[3, a]
    area = x1 * y2 - x2 * y1
    if abs(area) < 1e-12:
        return 0.0, 0.0, 0.0
    across, down = (z1 * y2 - z2 * y1) / area, (x1 * z2 - x2 * z1) / area
    return across, down, rows[3, a] - across * rows[0, a] - down * rows[1, a]


@subroutine
def _score(
    rows: np.ndarray, scales: np.ndarray, plane: tuple, downward: tuple
) -> tuple[float, float]:
    """How well the points fit a plane that is level enough, and how many lie under it."""
    on = under = 0.0
    for k in range(len(scales)):
        height = _height(rows, k, plane) * scales[k]
        on, under = on + max(1 - height * height, 0.0), under + (height < -2)
    return (on - UNDER_COST * under) * _is_level(plane, downward), under


@subroutine
def _is_level(plane: tuple, downward: tuple) -> bool:
    dip = plane[0] * downward[0] + plane[1] * downward[1]
    return dip > STEEPEST * np.sqrt(plane[0] ** 2 + plane[1] ** 2 + plane[2] ** 2)


@subroutine
def _height(rows: np.ndarray, k: int, plane: tuple) -> float:
    return rows[3, k] - plane[0] * rows[0, k] - plane[1] * rows[1, k] - plane[2]
