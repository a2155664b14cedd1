"""Notice that part of an object is hidden, and recover that part (Yilmaz 2.4)."""

import cv2
import numpy as np

from contour_tracker_ros.tracking.level_set import signed_distance
from contour_tracker_ros.tracking.shape_memory import (
    GRID,
    ShapeMemory,
    ShapeModel,
    cover,
    dice,
    shape_window,
)
from contour_tracker_ros.tracking.window import Silhouette

SHIFTS = [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]  # cells by which a shape may slip in a frame
SELECTIVITY = 0.02  # loss of Dice at which a remembered shape counts e times less
SLIP = 0.5


def recover(
    visible: Silhouette,
    expected: Silhouette,
    centre: np.ndarray,
    size: float,
    memory: ShapeMemory,
    model: ShapeModel,
) -> tuple[Silhouette, np.ndarray, float]:
    """The whole shape that best explains what is visible, its centre, and how well it fits."""
    window = shape_window(centre, size)
    seen = cover(visible.on(window))
    missing = ((expected.on(window) > 0) & (seen < 0.5)).astype(np.uint8)
    # Slivers are differences of pose. Only a thick missing part shows where the occluder is.
    thick = cv2.morphologyEx(missing, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    behind = signed_distance(thick.astype(np.float32) - 0.5) > visible.on(window) + 0.5
    behind &= (seen < 0.5) & bool(thick.any())
    judged = (~behind).astype(np.float32)
    candidates = np.concatenate([[model.shape()], memory.shapes])
    fits = np.array(
        [
            dice(candidates * np.roll(judged, (-y, -x), (0, 1)), np.roll(seen, (-y, -x), (0, 1)))
            for x, y in SHIFTS
        ]
    )
    weights = np.exp((fits - fits.max()) / SELECTIVITY)
    weights /= weights.sum()
    centre = centre + SLIP * window.scale * (weights.sum(axis=1) @ SHIFTS)
    shape = np.einsum("i,ijk->jk", weights.sum(axis=0).astype(np.float32), candidates)
    whole = Silhouette(shape_window(centre, size), signed_distance(shape - np.float32(0.5)))
    return whole, centre, float(fits.max())
