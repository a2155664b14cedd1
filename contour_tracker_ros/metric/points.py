"""Each located object's surface, as points in the optical frame."""

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.resampling import resized
from contour_tracker_ros.geometry.transforms import inverse, mapped
from contour_tracker_ros.result import Result, Track
from contour_tracker_ros.vision.planes import sample_of
from contour_tracker_ros.vision.statistics import median

MAX_POINTS = 2000  # of one object; a costmap's cells are far coarser
EDGE = np.ones((3, 3), np.uint8)  # an outline's rim may have the background's depth, or a blend
DEPTH_SPREAD = 6.0  # median deviations from an object's depth; points further off are not its own
THINNEST_OBJECT = 0.5  # m either side of an object's depth that always count as its own
LEAST_MEASURED = 0.3  # share of its pixels; with less, its outline is placed at its range
SPACING = 0.1  # m between an object's predicted places
MOST_STEPS = 50
STEP_POINTS = 100  # at each, which is more than a collision monitor asks for
OBJECT_POINT = np.dtype([*((name, np.float32) for name in "xyz"), ("id", np.uint32)])


def object_points(
    frame: Frame, result: Result, untracked: dict[Track, np.ndarray], seconds: float
) -> np.ndarray:
    """With where they will be over so many seconds.

    `untracked` has the masks of what is not in the labels, at the working resolution.
    """
    labels, clouds = resized(result.labels, *frame.grey.shape[::-1]), [np.zeros(0, OBJECT_POINT)]
    for track in result.located:
        x, y, width, height = (each / frame.scale for each in track.visible_box)
        place = np.s_[int(y) : int(y + height) + 1, int(x) : int(x + width) + 1]
        mask = labels[place] == track.id if track.id else untracked[track][place].copy()
        clouds.append(_points(frame, result, track, place, mask))
        if seconds > 0:
            clouds.append(_course(result, track, clouds[-1], seconds))
    return np.concatenate(clouds)


def _course(result: Result, track: Track, points: np.ndarray, seconds: float) -> np.ndarray:
    """Copies of some of the points, spread along its way. What is hidden may come out on it."""
    to_optical = np.eye(4) if result.pose is None else inverse(result.pose)
    way = to_optical[:3, :3] @ np.array(track.linear_velocity) * seconds
    steps = min(int(np.linalg.norm(way) / SPACING), MOST_STEPS)
    if not len(points):
        points = np.array([(*mapped(to_optical, np.array(track.position)), track.id)], OBJECT_POINT)
    some = points[np.linspace(0, len(points) - 1, STEP_POINTS).astype(int)]
    course, shares = np.tile(some, steps), np.linspace(0, 1, steps + 1)[1:].repeat(STEP_POINTS)
    for axis, length in zip("xyz", way, strict=True):
        course[axis] += shares * length
    return course


def _points(
    frame: Frame, result: Result, track: Track, place: tuple[slice, slice], mask: np.ndarray
) -> np.ndarray:
    core = cv2.erode(mask.view(np.uint8), EDGE, borderValue=(0,)).view(bool)
    columns, rows = sample_of(core if core.any() else mask, MAX_POINTS).T

    to_optical = np.eye(4) if result.pose is None else inverse(result.pose)
    depths = np.full(len(rows), mapped(to_optical, np.array(track.position))[2], np.float32)
    if frame.inverse_depth is not None and len(rows):
        nears = frame.inverse_depth[place][rows, columns]
        if np.count_nonzero(nears) > LEAST_MEASURED * len(nears):
            rows, columns, depths = rows[nears > 0], columns[nears > 0], 1 / nears[nears > 0]
            deviations = np.abs(depths - median(depths))
            own = deviations <= max(DEPTH_SPREAD * median(deviations), THINNEST_OBJECT)
            rows, columns, depths = rows[own], columns[own], depths[own]

    points = np.empty(len(depths), OBJECT_POINT)
    points["x"], points["y"] = (plane[place][rows, columns] * depths for plane in frame.rays)
    points["z"], points["id"] = depths, track.id
    return points
