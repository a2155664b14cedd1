"""The tracker node's outputs in metres."""

from dataclasses import replace

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from contour_tracker_ros.geometry.camera_frame import IDENTITY
from contour_tracker_ros.geometry.transforms import mapped
from contour_tracker_ros.io.node_options import TrackerOptions
from contour_tracker_ros.pipeline import Pipeline
from contour_tracker_ros.result import Result, Track
from contour_tracker_ros.ros.inputs.sensors import LiveReadings
from contour_tracker_ros.ros.nodes.camera_node import OUTPUT_DEPTH, CameraNode
from contour_tracker_ros.ros.nodes.watchdog import Verdict
from contour_tracker_ros.ros.outputs.markers import markers
from contour_tracker_ros.ros.outputs.messages import messages
from contour_tracker_ros.ros.outputs.pinhole import Pinhole
from contour_tracker_ros.ros.runtime.process import publish_if_wanted

MOTIONS_DEPTH = 200  # two frames of the most tracks


class SpatialOutputs:
    """An empty list or cloud means that the way is clear, so a blind tracker sends none."""

    def __init__(self, node: CameraNode) -> None:
        self._options = node.options
        self._detections = node.create_publisher(Detection3DArray, "detections_3d", OUTPUT_DEPTH)
        self._objects = node.create_publisher(PointCloud2, "objects", OUTPUT_DEPTH)
        self._motions = node.create_publisher(Odometry, "motions", MOTIONS_DEPTH)
        self._target = node.create_publisher(PoseStamped, "target", OUTPUT_DEPTH)
        self._markers = node.create_publisher(MarkerArray, "markers", OUTPUT_DEPTH)
        self._points = self._predicted = None
        if node.options.current.publish_clouds:
            self._points = node.create_publisher(PointCloud2, "points", OUTPUT_DEPTH)
            self._predicted = node.create_publisher(PointCloud2, "predicted_points", OUTPUT_DEPTH)

    def publish_objects(self, result: Result, readings: LiveReadings, verdict: Verdict) -> None:
        options: TrackerOptions = self._options.current
        tracks, header = verdict.located, _optical_header(readings)
        if result.frame == "fixed":
            header = messages.header(header.stamp, options.fixed_frame)
        elif readings.view.mount is not IDENTITY:
            tracks = tuple(_in_frame(each, readings.view.mount) for each in tracks)
        if verdict.can_list(len(tracks)):
            publish_if_wanted(self._objects, lambda: messages.objects(tracks, header))
            publish_if_wanted(self._detections, lambda: messages.detections_3d(tracks, header))
        for track in tracks:
            if self._motions.get_subscription_count():
                self._motions.publish(messages.motion(track, header))
            if options.target_id and track.id == options.target_id:
                self._target.publish(messages.target(track, header))

    def publish_points(self, pipeline: Pipeline, readings: LiveReadings, verdict: Verdict) -> None:
        """In the camera's frame, since Nav2 measures its range limits from a cloud's origin."""
        ahead = float(self._options.current.prediction_time)
        for publisher, seconds in (self._points, 0.0), (self._predicted, ahead):
            if publisher and verdict.is_complete and publisher.get_subscription_count():
                points = pipeline.points(seconds)
                if readings.view.mount is not IDENTITY:
                    places = np.column_stack([points[axis] for axis in "xyz"])
                    points["x"], points["y"], points["z"] = mapped(readings.view.mount, places).T
                if verdict.can_list(len(points)):
                    publisher.publish(messages.cloud(points, _optical_header(readings)))

    def publish_markers(self, result: Result, readings: LiveReadings, verdict: Verdict) -> None:
        if not self._markers.get_subscription_count():
            return
        options: TrackerOptions = self._options.current
        view, angle = readings.view, options.nominal_field_of_view
        pinhole = Pinhole(readings.camera or Pinhole.nominal(view.size, angle).camera, view.mount)
        header, depth = _optical_header(readings), float(options.nominal_depth)
        self._markers.publish(markers(result, header, pinhole, depth, verdict.located))


def _in_frame(track: Track, mount: np.ndarray) -> Track:
    """From the camera's optical frame to the one that its images name."""
    turn = mount[:3, :3]
    spreads = track.position_covariance, track.velocity_covariance
    place, speed = (None if each is None else turn @ each @ turn.T for each in spreads)
    return replace(
        track,
        position=track.position and tuple(mapped(mount, np.array(track.position))),
        linear_velocity=track.linear_velocity and tuple(turn @ track.linear_velocity),
        size=track.size and tuple(abs(turn) @ track.size),
        position_covariance=place,
        velocity_covariance=speed,
    )


def _optical_header(readings: LiveReadings) -> Header:
    return messages.header(readings.header.stamp, readings.view.frame_id)
