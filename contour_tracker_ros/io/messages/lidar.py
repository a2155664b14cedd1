"""A PointCloud2 or a LaserScan as a sparse depth image, for topics and bags alike.

Messages are duck-typed, so those of rclpy and of rosbags both work.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from contour_tracker_ros.geometry.registration import MAX_SAMPLES, DepthRenderer, sampling_stride
from contour_tracker_ros.geometry.transform_buffer import TransformBuffer
from contour_tracker_ros.geometry.transforms import inverse
from contour_tracker_ros.geometry.visibility import combined, visible
from contour_tracker_ros.io.messages.calibration import CameraView
from contour_tracker_ros.io.messages.decoding import seconds

NEAREST = 0.01  # m before the camera
FARTHEST = 1e4  # m; more is a driver's mark for no return
SAME_PLACE = 0.005  # m; a sensor so near to the camera sees what the camera does
LONGEST_SWEEP = 1.0  # s; a longer one comes from a wrong time_increment
_DATATYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"], 1))  # PointField's
_renderer = lru_cache(maxsize=4)(DepthRenderer)


def sweep_time(message: Any) -> float:
    """The seconds of a sweep's middle. A scan's stamp is that of its first ray."""
    return seconds(message.header.stamp) + _duration(message) / 2


def lidar_depth(
    message: Any, view: CameraView, transforms: TransformBuffer, fixed_frame: str, stamp: float
) -> np.ndarray:
    """Float32 metres as the image of that stamp sees them, with NaN where there is no return.

    Raises ValueError if the message is malformed, or TF does not tie it to the image.
    """
    assert view.calibration
    is_scan, (width, height) = hasattr(message, "ranges"), view.size
    grid = _scan_points(message) if is_scan else _cloud_points(message)
    points = grid.reshape(3, -1)
    reach = np.abs(points).max(axis=0)
    returns = np.flatnonzero((reach > 0) & (reach < FARTHEST))  # some drivers give 0 for none
    points = points.take(returns, axis=1)

    middle, duration = sweep_time(message), _duration(message)

    def to_camera(then: float) -> np.ndarray:
        move = transforms.across(view.frame_id, stamp, message.header.frame_id, then, fixed_frame)
        return inverse(view.mount) @ move

    first = to_camera(middle - duration / 2)
    seen = _moved(first, points)
    if duration:  # the robot moves during the sweep too
        last = to_camera(middle + duration / 2)
        seen += _moved(last - first, points) * (returns / (len(message.ranges) - 1))
    seen = seen.compress(seen[2] > NEAREST, axis=1)
    if math.hypot(*first[:3, 3]) > SAME_PLACE:
        seen = seen.compress(visible(seen, first[:3, 2], is_scan), axis=1)

    # A stereo matcher's cloud would leave holes in an image that is finer than itself.
    rows, columns = grid.shape[1:]
    is_image = math.isclose(columns / rows, width / height, rel_tol=0.02)
    scale = math.sqrt((rows * columns if is_image else MAX_SAMPLES) / (width * height))
    renderer = _renderer(view.calibration.camera, view.size, min(scale, 1.0))
    return renderer.render(seen[:2] / seen[2], 1 / seen[2], np.eye(4))


def _moved(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    return combined(transform[:3, :3], points) + transform[:3, 3:].astype(np.float32)


def _duration(message: Any) -> float:
    length = getattr(message, "time_increment", 0) * max(len(getattr(message, "ranges", ())) - 1, 0)
    return length if abs(length) < LONGEST_SWEEP else 0.0


def _scan_points(scan: Any) -> np.ndarray:
    """(3, 1, n). By REP 117, -Inf is too near to measure, so it stands at the least range."""
    ranges = np.asarray(scan.ranges, np.float32)
    is_valid = (ranges >= scan.range_min) & (ranges < scan.range_max)
    ranges = np.where(ranges == -np.inf, scan.range_min, np.where(is_valid, ranges, np.nan))
    angles = scan.angle_min + scan.angle_increment * np.arange(len(ranges))
    directions = np.array([np.cos(angles), np.sin(angles), 0 * angles])
    return (directions * ranges).astype(np.float32)[:, None]


def _cloud_points(cloud: Any) -> np.ndarray:
    """(3, rows, columns), subsampled if it is large."""
    rows, columns, point_step = int(cloud.height), int(cloud.width), int(cloud.point_step)
    if not rows * columns:
        return np.zeros((3, 1, 0), np.float32)
    fields = {each.name: each for each in cloud.fields if each.datatype in _DATATYPES}
    if not fields.keys() >= set("xyz"):
        raise ValueError(f"the cloud needs the fields x, y and z, and has {', '.join(fields)}")
    steps = max(int(cloud.row_step), columns * point_step), point_step  # some leave row_step unset
    needed = (rows - 1) * steps[0] + columns * point_step
    if len(cloud.data) < needed:
        raise ValueError(
            f"the data is truncated: {columns}x{rows} points need {needed} bytes, "
            f"and it has {len(cloud.data)}"
        )
    stride, planes = sampling_stride(rows * columns), []
    for field in map(fields.__getitem__, "xyz"):
        kind = np.dtype((">" if cloud.is_bigendian else "<") + _DATATYPES[field.datatype])
        if field.offset + kind.itemsize > point_step:
            raise ValueError(f"the field {field.name} lies outside a point of {point_step} bytes")
        plane: np.ndarray = np.ndarray((rows, columns), kind, cloud.data, field.offset, steps)
        planes.append(plane[::stride, ::stride])
    return np.array(planes, np.float32)
