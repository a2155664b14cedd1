"""Decide which separate parts of an outline belong to its object."""

import cv2
import numpy as np

from contour_tracker_ros.geometry.silhouette import signed_distance

SMALLEST_PART = 0.01  # share of the object
LINK = 35.0  # pixels from the contour over which an occluder may join two parts
OTHER_OBJECT = 0.25  # share of the largest part; a smaller one may be a limb on a thin joint


def attached(phi: np.ndarray, reach: np.ndarray, widest_gap: float) -> np.ndarray:
    """Without specks, parts that lie nowhere near the expected object, and parts that strayed."""
    count, parts, stats, _ = cv2.connectedComponentsWithStats((phi > 0).view(np.uint8))
    low, high, areas = stats[:, :2], stats[:, :2] + stats[:, 2:4], stats[:, 4]
    near = np.bincount(parts[reach > -1], minlength=count) > 0
    near[0] = False
    main = (areas * near).argmax()
    gaps = np.maximum(low - high[main], low[main] - high).max(axis=1) / areas[main] ** 0.5
    dropped = ~near | (areas < SMALLEST_PART * areas[main]) | (gaps > widest_gap)
    dropped[0] = False
    if not dropped.any():
        return phi
    return signed_distance(np.where(dropped.take(parts), np.float32(-1), phi))


def linked(phi: np.ndarray, occluders: np.ndarray) -> np.ndarray:
    """Without the parts that no occluder joins to the largest: those are other objects."""
    inside = phi > 0
    count, parts = cv2.connectedComponents(
        ((phi > -1.5) | (occluders & (phi > -LINK))).view(np.uint8)
    )
    areas = np.bincount(parts[inside], minlength=count)
    others = (areas > OTHER_OBJECT * areas.max()) & (np.arange(count) != areas.argmax())
    if not others.any():
        return phi
    return signed_distance(np.where(others.take(parts), np.float32(-1), phi))
