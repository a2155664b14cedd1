"""Tracks as the typed messages that a robot acts on."""

from collections.abc import Iterable

import numpy as np
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Vector3
from nav_msgs.msg import Odometry
from std_msgs.msg import Header
from vision_msgs.msg import (
    Detection2D,
    Detection2DArray,
    Detection3D,
    Detection3DArray,
    ObjectHypothesisWithPose,
)

from contour_tracker_ros.geometry.transforms import quaternion_of
from contour_tracker_ros.io.records import full_covariance
from contour_tracker_ros.result import Track


def detections(tracks: Iterable[Track], header: Header) -> Detection2DArray:
    found = Detection2DArray(header=header)
    for track in tracks:
        detection = Detection2D(header=header, id=str(track.id), results=[_hypothesis(track)])
        left, top, width, height = map(float, track.box)
        centre = detection.bbox.center.position
        centre.x, centre.y = left + width / 2, top + height / 2
        detection.bbox.size_x, detection.bbox.size_y = width, height
        found.detections.append(detection)
    return found


def detections_3d(tracks: Iterable[Track], header: Header) -> Detection3DArray:
    """Here and below, each track must have a position."""
    found = Detection3DArray(header=header)
    for track in tracks:
        hypothesis = _hypothesis(track)
        hypothesis.pose.pose = _pose(track)
        hypothesis.pose.covariance = full_covariance(track.position_covariance)
        detection = Detection3D(header=header, id=str(track.id), results=[hypothesis])
        detection.bbox.center, detection.bbox.size = _pose(track), vector(track.size)
        found.detections.append(detection)
    return found


def motion(track: Track, header: Header) -> Odometry:
    """The child frame has the header frame's axes, so the twist holds in both."""
    message = Odometry(header=header, child_frame_id=f"track_{track.id}")
    message.pose.pose = _pose(track)
    message.pose.covariance = full_covariance(track.position_covariance)
    message.twist.twist.linear = vector(track.linear_velocity)
    message.twist.covariance = full_covariance(track.velocity_covariance)
    return message


def target_status(tracks: Iterable[Track], target_id: int) -> str:
    track = next((each for each in tracks if each.id == target_id), None)
    if track is None:
        return "lost" if target_id else "none"
    return "seen" if track.visible_fraction else "hidden"


def target(track: Track, header: Header) -> PoseStamped:
    return PoseStamped(header=header, pose=_pose(track))


def point(values: Iterable[float] | None) -> Point:
    return Point(**_xyz(values))


def vector(values: Iterable[float] | None) -> Vector3:
    return Vector3(**_xyz(values))


def quaternion(rotation: np.ndarray) -> Quaternion:
    x, y, z, w = quaternion_of(rotation)
    return Quaternion(x=x, y=y, z=z, w=w)


def _xyz(values: Iterable[float] | None) -> dict[str, float]:
    return {} if values is None else dict(zip("xyz", map(float, values), strict=True))


def _pose(track: Track) -> Pose:
    return Pose(position=point(track.position))


def _hypothesis(track: Track) -> ObjectHypothesisWithPose:
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = track.label, float(track.confidence)
    return result
