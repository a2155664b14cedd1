"""Which of a lidar's returns a camera in another place can see.

The lidar looks behind near things that the camera does not. Seen from the camera, such a return
lies among the returns of what hides it, so a morphological closing of those covers it.
"""

import math

import cv2
import numpy as np

from contour_tracker_ros.geometry.registration import z_buffer

CELL = math.radians(0.25)
BEHIND = 1.15  # ratio of ranges, from which a return is not on the surface that surrounds it
# The widest gaps in one surface, in cells of elevation and of bearing. A lidar's lines are up to
# about 4 degrees apart. The cheapest scanners give a return for each degree.
_CLOUD_GAP = np.ones((21, 5), np.uint8)
_SCAN_GAP = np.ones((1, 9), np.uint8)


def visible(points: np.ndarray, up: np.ndarray, is_planar: bool) -> np.ndarray:
    """A mask over (3, n) float32 points before the camera, in its optical frame.

    `up` is the axis that the lidar spins about. A planar scan does not show how tall things are, so
    each is taken to hide all that lies behind it.
    """
    if not points.size:
        return np.zeros(0, bool)
    if abs(up[2]) > math.sqrt(0.5):  # an optical frame's z; bearings are undefined round the axis
        up = np.array([0.0, -1, 0])
    right = np.cross([0, 0, 1], up) / math.hypot(up[0], up[1])
    across, ahead, above = combined(np.array([right, np.cross(up, right), up]), points)
    ranges = np.maximum(np.sqrt(across * across + ahead * ahead), np.float32(1e-3))
    gap = _SCAN_GAP if is_planar else _CLOUD_GAP
    columns = _cells(np.arctan2(across, ahead), gap.shape[1])
    rows = np.zeros_like(columns) if is_planar else _cells(np.arctan2(above, ranges), len(gap))
    height, width = rows.max() + len(gap), columns.max() + gap.shape[1]
    cells = rows * width + columns
    nears = np.fmax(1 / z_buffer(cells, ranges, height * width), np.float32(0))
    surfaces = cv2.morphologyEx(nears.reshape(height, width), cv2.MORPH_CLOSE, gap)
    return surfaces.take(cells) * ranges < BEHIND


def combined(matrix: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """`matrix @ planes` in float32. BLAS would leave threads spinning on the other cores."""
    return np.einsum("ij,jk->ik", matrix.astype(np.float32), planes)


def _cells(angles: np.ndarray, margin: int) -> np.ndarray:
    """The margin keeps the closing from joining a surface to the grid's edge."""
    return ((angles - angles.min()) / np.float32(CELL)).astype(np.intp) + margin
