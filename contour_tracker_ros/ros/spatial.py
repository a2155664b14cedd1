"""The tracker node's outputs in metres."""

from dataclasses import replace

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from contour_tracker_ros.io.node_options import TrackerOptions
from contour_tracker_ros.pipeline import Pipeline
from contour_tracker_ros.result import Result
from contour_tracker_ros.ros import messages, objects
from contour_tracker_ros.ros.camera_node import OUTPUT_DEPTH, CameraNode
from contour_tracker_ros.ros.markers import markers
from contour_tracker_ros.ros.pinhole import Pinhole
from contour_tracker_ros.ros.process import publish_if_wanted
from contour_tracker_ros.ros.sensors import Readings
from contour_tracker_ros.ros.watchdog import Verdict

MOTIONS_DEPTH = 200  # two frames of the most tracks


class SpatialOutputs:
    """An empty list or cloud means that the way is clear, so a blind tracker sends none."""

    def __init__(self, node: CameraNode) -> None:
        self._options = node.options
        self._detections = node.create_publisher(Detection3DArray, "detections_3d", OUTPUT_DEPTH)
        self._motions = node.create_publisher(Odometry, "motions", MOTIONS_DEPTH)
        self._target = node.create_publisher(PoseStamped, "target", OUTPUT_DEPTH)
        self._markers = node.create_publisher(MarkerArray, "markers", OUTPUT_DEPTH)
        self._points = None
        if node.options.current.publish_clouds:
            self._points = node.create_publisher(PointCloud2, "points", OUTPUT_DEPTH)

    def publish_objects(self, result: Result, readings: Readings, verdict: Verdict) -> None:
        options: TrackerOptions = self._options.current
        tracks, header = list(verdict.located), _optical_header(readings)
        if result.frame == "fixed":
            header.frame_id = options.fixed_frame
        elif (offset := _offset(readings)).any():
            tracks = [replace(each, position=tuple(offset + each.position)) for each in tracks]
        if verdict.can_list(len(tracks)):
            publish_if_wanted(self._detections, lambda: objects.detections_3d(tracks, header))
        for track in tracks:
            if self._motions.get_subscription_count():
                self._motions.publish(objects.motion(track, header))
            if options.target_id and track.id == options.target_id:
                self._target.publish(objects.target(track, header))

    def publish_points(self, pipeline: Pipeline, readings: Readings, verdict: Verdict) -> None:
        """In the camera's frame, since Nav2 measures its range limits from a cloud's origin."""
        if self._points and verdict.is_complete and self._points.get_subscription_count():
            points = pipeline.points()
            for axis, offset in zip("xyz", _offset(readings), strict=True):
                points[axis] += offset
            if verdict.can_list(len(points)):
                self._points.publish(messages.cloud(points, _optical_header(readings)))

    def publish_markers(self, result: Result, readings: Readings, verdict: Verdict) -> None:
        if not self._markers.get_subscription_count():
            return
        options: TrackerOptions = self._options.current
        pinhole = (
            Pinhole(readings.camera, _offset(readings))
            if readings.camera
            else Pinhole.nominal(readings.view.size, options.nominal_field_of_view)
        )
        header, depth = _optical_header(readings), float(options.nominal_depth)
        self._markers.publish(markers(result, header, pinhole, depth, verdict.located))


def _optical_header(readings: Readings) -> Header:
    return Header(stamp=readings.header.stamp, frame_id=readings.view.frame_id)


def _offset(readings: Readings) -> np.ndarray:
    calibration = readings.view.calibration
    return calibration.mount(readings.view.frame_id)[:3, 3] if calibration else np.zeros(3)
