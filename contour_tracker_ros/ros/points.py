"""What goes into the `points` and `features` clouds. Imports no ROS."""

from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.result import FeatureReport
from contour_tracker_ros.ros.pinhole import Pinhole

MAX_POINTS = 2000  # of one object; a costmap's cells are far coarser
EDGE = 2  # pixels inside an outline whose depth may be the background's, or a blend
DEPTH_SPREAD = 6.0  # median deviations from an object's depth; points further off are not its own
THINNEST_OBJECT = 0.5  # m either side of an object's depth that always count as its own

_XYZ = [(name, np.float32) for name in "xyz"]
OBJECT_POINT = np.dtype([*_XYZ, ("id", np.uint32)])
FEATURE_POINT = np.dtype(
    [*_XYZ, ("id", np.uint32), ("vx", np.float32), ("vy", np.float32), ("moving", np.uint32)]
)


@dataclass(frozen=True, eq=False)
class Surface:
    """Samples of what the depth camera sees of one object."""

    pixels: np.ndarray  # (n, 2) x, y
    depths: np.ndarray  # (n,) metres


def surfaces(labels: np.ndarray, ids: list[int], depth: np.ndarray) -> dict[int, Surface]:
    """For each id that has any depth. The depth is aligned to the labels, at any resolution."""
    if depth.shape != labels.shape:
        depth = cv2.resize(depth, labels.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    found = {each: _surface((labels == each).view(np.uint8), depth) for each in ids}
    return {each: surface for each, surface in found.items() if surface}


def _surface(mask: np.ndarray, depth: np.ndarray) -> Surface | None:
    left, top, width, height = cv2.boundingRect(mask)
    if not width:
        return None
    box = np.s_[top : top + height, left : left + width]
    mask, depth = mask[box], depth[box]
    measured = np.isfinite(depth) & (depth > 0)
    core = cv2.erode(mask, np.ones((2 * EDGE + 1,) * 2), borderValue=(0,))
    usable = measured & (core > 0)
    rows, columns = np.nonzero(usable if usable.any() else measured & (mask > 0))
    if not len(rows):
        return None
    chosen = np.linspace(0, len(rows) - 1, min(len(rows), MAX_POINTS)).astype(int)
    rows, columns = rows[chosen], columns[chosen]
    depths = depth[rows, columns]
    deviations = np.abs(depths - np.median(depths))
    own = deviations <= max(DEPTH_SPREAD * float(np.median(deviations)), THINNEST_OBJECT)
    return Surface(np.column_stack([columns + left, rows + top])[own], depths[own])


def object_points(objects: dict[int, Surface], pinhole: Pinhole) -> np.ndarray:
    parts = [np.zeros(0, OBJECT_POINT)]
    for track_id, surface in objects.items():
        points = np.zeros(len(surface.depths), OBJECT_POINT)
        points["x"], points["y"], points["z"] = pinhole.lift(surface.pixels, surface.depths).T
        points["id"] = track_id
        parts.append(points)
    return np.concatenate(parts)


def feature_points(features: FeatureReport) -> np.ndarray:
    """x and y are the input's pixels, and z is 0."""
    points = np.zeros(len(features.ids), FEATURE_POINT)
    points["x"], points["y"] = features.positions.T
    points["vx"], points["vy"] = features.velocities.T
    points["id"], points["moving"] = features.ids, features.moving
    return points
