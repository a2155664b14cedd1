"""Find the floor in a depth image: the large plane below the camera that nothing lies under."""

import cv2
import numpy as np

SAMPLES = 400
TRIALS = 40
LEAST_SHARE = 0.06  # of the measured pixels
STEEPEST = 0.5  # cosine between the floor's normal and the image's downward axis
UNDER_COST = 4.0  # a point under the floor counts against it as much as this many on it count for

_TRIPLES = np.random.default_rng(0).random((3, TRIALS))


def fit_floor(
    rays: np.ndarray, inverse: np.ndarray, tolerance: np.ndarray, last: np.ndarray | None
) -> tuple[np.ndarray | None, np.ndarray]:
    """The plane, whose inverse depth is linear in the ray, and the mask of its pixels.

    The `last` plane stands while the floor is hidden, unless points show under it.
    """
    measured = np.flatnonzero(inverse)
    chosen = measured[:: len(measured) // SAMPLES + 1]
    if len(chosen) < 3:
        return last, np.zeros(inverse.shape, bool)
    points = np.column_stack([*rays.reshape(2, -1)[:, chosen], np.ones(len(chosen))])
    depths, allowed = inverse.take(chosen), tolerance.take(chosen)

    # The samples run down the image, so the later ones are the likelier to be floor.
    triples = ((1 - _TRIPLES**2 * 0.6) * (len(chosen) - 1)).astype(int)
    a, b, c = points[triples]
    columns = np.cross(b, c), np.cross(c, a), np.cross(a, b)
    planes = sum(column * depths[k, None] for column, k in zip(columns, triples, strict=True))
    planes = planes / ((a * columns[0]).sum(axis=1, keepdims=True) + 1e-12)
    planes = planes if last is None else np.vstack([last, planes])
    heights = (depths - np.einsum("pk,nk->pn", planes, points)) / allowed
    on, under = np.abs(heights) < 1, (heights < -2).sum(axis=1)
    scores = (1 - heights**2).clip(0).sum(axis=1) - UNDER_COST * under
    scores[planes[:, 1] <= STEEPEST * np.linalg.norm(planes, axis=1)] = -np.inf

    best, plane = scores.argmax(), None
    if scores[best] > LEAST_SHARE * len(chosen):
        plane, weights = planes[best], on[best].astype(float)
        for _ in range(2):
            weighted = points.T * weights
            plane = cv2.solve(weighted @ points, (weighted @ depths)[:, None])[1][:, 0]
            weights = 1 / (1 + (4 * (depths - points @ plane) / allowed) ** 2) ** 2
    elif last is not None and under[0] < LEAST_SHARE * len(chosen):
        plane = last
    if plane is None:
        return None, np.zeros(inverse.shape, bool)
    x, y, one = plane.astype(np.float32)
    return plane, (inverse > 0) & (inverse - (x * rays[0] + y * rays[1] + one) < 0.8 * tolerance)
