"""Each located object's surface, as points in the optical frame."""

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.resampling import nearest
from contour_tracker_ros.geometry.transforms import inverse, mapped
from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.result import Result, Track
from contour_tracker_ros.vision.compiled import kernel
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
    to_optical = np.eye(4) if result.pose is None else inverse(result.pose)
    ids, clouds = [], []
    for track in result.located:
        centre = mapped(to_optical, np.array(track.position))
        surface = _surface(frame, result.labels, track, untracked.get(track), centre[2])
        ids.append(track.id)
        clouds.append(surface)
        if seconds > 0:  # what is hidden may come out on its way
            way = to_optical[:3, :3] @ np.array(track.linear_velocity) * seconds
            ids.append(track.id)
            clouds.append(_course(surface if len(surface) else centre[None], way))
    points = np.empty(sum(map(len, clouds)), OBJECT_POINT)
    if clouds:
        points["x"], points["y"], points["z"] = np.concatenate(clouds).T
        points["id"] = np.repeat(ids, [len(each) for each in clouds])
    return points


def _course(points: np.ndarray, way: np.ndarray) -> np.ndarray:
    """Copies of some of the points, spread along the way."""
    steps = min(int(np.linalg.norm(way) / SPACING), MOST_STEPS)
    some = points[np.arange(STEP_POINTS) * (len(points) - 1) // (STEP_POINTS - 1)]
    shares = np.arange(1, steps + 1) / max(steps, 1)
    return (some + shares[:, None, None] * way).reshape(-1, 3)


def _surface(
    frame: Frame, labels: np.ndarray, track: Track, mask: np.ndarray | None, depth: float
) -> np.ndarray:
    x, y, width, height = track.visible_box
    if not width or not (covered := frame.grid.covering((x, y, x + width, y + height))):
        return np.zeros((0, 3), np.float32)
    (rows, columns), window = covered
    if mask is None:
        own = nearest(labels, Window.of_image(labels, frame.size), window) == track.id
    else:
        own = mask[rows, columns].copy()
    core = cv2.erode(own.view(np.uint8), EDGE, borderValue=(0,))
    pixels = sample_of(core.view(bool) if cv2.countNonZero(core) else own, MAX_POINTS)
    measured = frame.inverse_depth
    measured = np.zeros(frame.grey.shape, np.float32) if measured is None else measured
    return _placed(pixels, columns.start, rows.start, measured, frame.rays, depth)


@kernel
def _placed(
    pixels: np.ndarray, left: int, top: int, measured: np.ndarray, rays: np.ndarray, depth: float
) -> np.ndarray:
    """Rows of x, y and z, at the measured inverse depths, or else all at the given depth."""
    points, count = np.empty((len(pixels), 3), np.float32), 0
    for k in range(len(pixels)):
        count += measured[top + pixels[k, 1], left + pixels[k, 0]] > 0
    is_measured, count = count > LEAST_MEASURED * len(pixels), 0
    for k in range(len(pixels)):
        x, y = left + pixels[k, 0], top + pixels[k, 1]
        if measured[y, x] > 0 or not is_measured:
            z = 1 / measured[y, x] if is_measured else depth
            points[count, 0], points[count, 1] = rays[0, y, x] * z, rays[1, y, x] * z
            points[count, 2], count = z, count + 1
    deviations = points[:count, 2].copy()
    middle = median(deviations)
    for k in range(count):
        deviations[k] = abs(deviations[k] - middle)
    most, kept = max(DEPTH_SPREAD * median(deviations), THINNEST_OBJECT), 0
    for k in range(count):
        for axis in range(3):
            points[kept, axis] = points[k, axis]
        kept += deviations[k] <= most
    return points[:kept]
