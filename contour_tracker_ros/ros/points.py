"""What goes into the `points` and `features` clouds. Imports no ROS."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.geometry.registration import in_metres
from contour_tracker_ros.result import FeatureReport
from contour_tracker_ros.ros.pinhole import Pinhole

MAX_POINTS = 2000  # of one object; a costmap's cells are far coarser
MAX_SAMPLES = 8 * MAX_POINTS  # pixels of a box that are looked at; a larger one is subsampled
EDGE = 2  # pixels inside an outline whose depth may be the background's, or a blend
DEPTH_SPREAD = 6.0  # median deviations from an object's depth; points further off are not its own
THINNEST_OBJECT = 0.5  # m either side of an object's depth that always count as its own

Box = tuple[float, float, float, float]  # x, y, width, height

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


def surfaces(labels: np.ndarray, boxes: dict[int, Box], depth: np.ndarray) -> dict[int, Surface]:
    """For each id that has any depth in its box. The depth is aligned, at any resolution."""
    found = {each: _surface(labels, each, box, depth) for each, box in boxes.items()}
    return {each: surface for each, surface in found.items() if surface}


def _surface(labels: np.ndarray, track_id: int, box: Box, depth: np.ndarray) -> Surface | None:
    left, top, width, height = map(int, box)
    if not width or not height:
        return None
    stride = math.ceil(math.sqrt(width * height / MAX_SAMPLES))
    window = np.s_[top : top + height : stride, left : left + width : stride]
    mask = (labels[window] == track_id).view(np.uint8)
    rows, columns = (
        ((np.arange(each.start, each.stop, stride) + 0.5) * (theirs / ours)).astype(np.intp)
        for each, theirs, ours in zip(window, depth.shape, labels.shape, strict=True)
    )
    depth = in_metres(depth[rows].take(columns, axis=1))
    measured = mask & (depth > 0)
    edge = np.ones((2 * math.ceil(EDGE / stride) + 1,) * 2, np.uint8)
    core = cv2.erode(mask, edge, borderValue=(0,)) & measured
    usable = np.flatnonzero((core if cv2.countNonZero(core) else measured).view(bool))
    if not len(usable):
        return None
    if len(usable) > MAX_POINTS:
        usable = usable[np.arange(MAX_POINTS) * len(usable) // MAX_POINTS]
    depths = depth.take(usable)
    deviations = np.abs(depths - _median(depths))
    own = deviations <= max(DEPTH_SPREAD * _median(deviations), THINNEST_OBJECT)
    y, x = np.divmod(usable[own], mask.shape[1])
    return Surface(np.column_stack([x * stride + left, y * stride + top]), depths[own])


def _median(values: np.ndarray) -> float:
    """The upper one of an even number. It takes a fraction of the time of numpy's."""
    middle = len(values) // 2
    return float(np.partition(values, middle)[middle])


def object_points(objects: dict[int, Surface], pinhole: Pinhole) -> np.ndarray:
    counts = [len(each.depths) for each in objects.values()]
    points = np.empty(sum(counts), OBJECT_POINT)
    if objects:
        pixels = np.concatenate([each.pixels for each in objects.values()])
        depths = np.concatenate([each.depths for each in objects.values()])
        points["x"], points["y"], points["z"] = pinhole.lift(pixels, depths).T
        points["id"] = np.repeat(list(objects), counts)
    return points


def feature_points(features: FeatureReport) -> np.ndarray:
    """x and y are the input's pixels, and z is 0."""
    points = np.zeros(len(features.ids), FEATURE_POINT)
    points["x"], points["y"] = features.positions.T
    points["vx"], points["vy"] = features.velocities.T
    points["id"], points["moving"] = features.ids, features.moving
    return points
