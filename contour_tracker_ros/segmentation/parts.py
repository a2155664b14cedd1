"""Decide which separate parts of an outline belong to its object."""

import numpy as np

from contour_tracker_ros.geometry.distance import signed_distance
from contour_tracker_ros.geometry.silhouette import erased
from contour_tracker_ros.vision.compiled import kernel, pixelwise
from contour_tracker_ros.vision.surfaces import looked_up, surfaces

SMALLEST_PART = 0.01  # share of the object
LINK = 35.0  # pixels from the contour over which an occluder may join two parts
SEAM = 1.5  # pixels from the contour over which parts are joined anyway
OTHER_OBJECT = 0.25  # share of the largest part; a smaller one may be a limb on a thin joint


def own_parts(
    phi: np.ndarray, reach: np.ndarray, widest_gap: float, occluders: np.ndarray | None
) -> np.ndarray:
    """Without specks, parts that lie nowhere near the expected object, and parts that strayed.

    Where the `occluders` are known, large parts that none joins to the largest are other objects.
    """
    labels, count = surfaces(_within(phi, 0.0), 1.0, 0.0)
    if count > 2 and occluders is not None:
        joined, groups = surfaces(
            np.maximum(_within(phi, SEAM), _within(phi, LINK) * occluders), 1.0, 0.0
        )
        areas = _describe(joined, groups, phi, reach)[:, 0]
        others = (areas > OTHER_OBJECT * areas.max()) & (np.arange(groups) != areas.argmax())
        if others.any():
            return own_parts(_without(phi, joined, others), reach, widest_gap, None)
    dropped, any_dropped = _strays(_describe(labels, count, phi, reach), widest_gap)
    return _without(phi, labels, dropped) if any_dropped else phi


def _without(phi: np.ndarray, labels: np.ndarray, dropped: np.ndarray) -> np.ndarray:
    return signed_distance(erased(phi, looked_up(labels, dropped), -1.0))


@pixelwise
def _within(phi: float, reach: float) -> float:
    return phi > -reach


@kernel
def _describe(labels: np.ndarray, count: int, phi: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Of each label's pixels in the outline: their number, how many are in reach, and their box."""
    table = np.zeros((count, 6))
    for label in range(count):
        table[label, 2] = table[label, 3] = labels.size
    for y in range(len(labels)):
        row, levels, reaches, x = labels[y], phi[y], reach[y], np.uint64(0)
        while x < len(row):
            first, label, near = x, row[x], 0
            while x < len(row) and levels[x] > 0:
                near, x = near + (reaches[x] > -1), x + np.uint64(1)
            if x > first:
                part = table[label]
                part[0], part[1] = part[0] + (x - first), part[1] + near
                part[2], part[3] = min(part[2], first), min(part[3], y)
                part[4], part[5] = max(part[4], x), y + 1
            x += np.uint64(1)
    return table


@kernel
def _strays(table: np.ndarray, widest_gap: float) -> tuple[np.ndarray, bool]:
    main, dropped = table[0], np.zeros(len(table), np.bool_)
    for part in table:
        if part[1] and part[0] > main[0]:
            main = part
    for label in range(1, len(table)):
        part = table[label]
        gap = max(part[2] - main[4], main[2] - part[4], part[3] - main[5], main[3] - part[5])
        small, far = part[0] < SMALLEST_PART * main[0], gap > widest_gap * np.sqrt(main[0])
        dropped[label] = not part[1] or small or far
    return dropped, bool(dropped.any())
