"""Recover an object's hidden part from the shapes that it had (Yilmaz 2.4)."""

from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.geometry.distance import signed_distance
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.models.shape_memory import CELLS_ACROSS, GRID, cover, shape_window
from contour_tracker_ros.vision.compiled import f32, kernel

# The poses that are tried: cells to the right and down, and the logarithm of a zoom.
NUDGES = np.array(
    [(0, 0, 0), (-1, 0, 0), (1, 0, 0), (0, -1, 0), (0, 1, 0), (0, 0, -0.06), (0, 0, 0.06)]
)
SLIP = (0.5, 0.5, 0.15)  # share of the best nudge that is taken in a frame
SELECTIVITY = 0.02  # loss of Dice at which a shape or a pose counts e times less
THICK = np.ones((3, 3), np.uint8)  # cells


@dataclass(frozen=True, eq=False)
class Recovery:
    whole: Silhouette
    centre: np.ndarray
    size: float
    fit: float  # Dice with the visible part, outside the occluder
    hidden: float  # share of the whole that is missing in thick pieces


def recover(
    visible: Silhouette, expected: Silhouette, centre: np.ndarray, size: float, shapes: np.ndarray
) -> Recovery:
    """The blend of normalised `shapes` that best explains what is visible.

    `expected` is the last whole shape, and `centre` and `size` its pose, all moved to this frame.
    """
    window = shape_window(centre, size)
    phi = visible.on(window)
    seen = cover(phi)
    missing = _thick((expected.on(window) > 0) & (seen < 0.5))
    # The occluder is taken to cover whatever lies nearer to a missing piece than to a seen one.
    behind = signed_distance(missing - f32(0.5)) > phi + 0.5
    judged = (~(behind & (seen < 0.5) & missing.any())).astype(np.float32)
    fits = np.array([_dice_where(shapes, _nudged(seen, n), _nudged(judged, n)) for n in NUDGES])
    weights = np.exp((fits - fits.max()) / SELECTIVITY)
    weights /= weights.sum()
    x, y, zoom = weights.sum(axis=1) @ NUDGES * SLIP
    centre, size = centre + window.scale * np.array([x, y]), size * float(np.exp(zoom))
    blend = np.einsum("i,ijk->jk", weights.sum(axis=0).astype(np.float32), shapes)
    whole = Silhouette(shape_window(centre, size), signed_distance(blend - f32(0.5)))
    hidden = _thick(whole.mask & (visible.on(whole.window) < 0)).sum() / CELLS_ACROSS**2
    return Recovery(whole, centre, size, float(fits.max()), float(hidden))


@kernel
def _dice_where(shapes: np.ndarray, seen: np.ndarray, judged: np.ndarray) -> np.ndarray:
    """The overlap of what is seen with the judged part of each shape."""
    overlaps, cells, weights = np.empty(len(shapes)), seen.ravel(), judged.ravel()
    for n in range(len(shapes)):
        shape, both, squares = shapes[n].ravel(), f32(0), f32(1e-6)
        for k in range(len(cells)):
            part = shape[k] * weights[k]
            both, squares = both + part * cells[k], squares + part * part + cells[k] * cells[k]
        overlaps[n] = 2 * both / squares
    return overlaps


def _thick(mask: np.ndarray) -> np.ndarray:
    """Without slivers, which are differences of pose."""
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, THICK)


def _nudged(cells: np.ndarray, nudge: np.ndarray) -> np.ndarray:
    zoom = np.exp(nudge[2])
    x, y = nudge[:2] + (1 - zoom) * (GRID - 1) / 2
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    matrix = np.array([[zoom, 0, x], [0, zoom, y]])
    return cv2.warpAffine(cells, matrix, (GRID, GRID), None, flags, cv2.BORDER_REPLICATE)
