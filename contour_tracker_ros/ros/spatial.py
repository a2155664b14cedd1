"""The tracker node's outputs in space: markers and, with depth, points."""

from typing import Any

import numpy as np
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from contour_tracker_ros.io.decoding import decode_depth
from contour_tracker_ros.io.node_options import TrackerOptions
from contour_tracker_ros.result import Result
from contour_tracker_ros.ros.camera_node import OUTPUT_DEPTH, CameraNode, load_clouds
from contour_tracker_ros.ros.markers import markers
from contour_tracker_ros.ros.messages import seconds
from contour_tracker_ros.ros.pairing import BACKLOG, Pairing
from contour_tracker_ros.ros.parameters import Parameters
from contour_tracker_ros.ros.pinhole import Pinhole
from contour_tracker_ros.ros.points import object_points, surfaces
from contour_tracker_ros.ros.subscription import MatchedSubscription


class SpatialOutputs:
    """Uses whatever depth and calibration have arrived, and waits for neither."""

    def __init__(self, node: CameraNode) -> None:
        self._node = node
        self._options = Parameters(node, TrackerOptions)
        self._info: CameraInfo | None = None
        self._arrivals = node.mailbox(BACKLOG)
        self._received = self._paired = 0
        self._markers = node.create_publisher(MarkerArray, "markers", OUTPUT_DEPTH)
        self._clouds = load_clouds() if self._options.current.publish_clouds else None
        if self._clouds:
            self._points = node.create_publisher(PointCloud2, "points", OUTPUT_DEPTH)
        node.inputs += [
            MatchedSubscription(node, "camera_info", (CameraInfo,), self._on_info),
            MatchedSubscription(node, "depth", (Image, CompressedImage), self._on_depth),
        ]
        self.forget()

    def forget(self) -> None:
        self._pairing: Pairing[tuple[Result, Header], Any] = Pairing()
        self._depths: dict[int, float] = {}  # the last measured, by track

    def diagnostics(self) -> dict[str, str]:
        return {"depth_received": str(self._received), "depth_used": str(self._paired)}

    def publish(self, result: Result, header: Header) -> None:
        options = self._options.current
        wants_markers = self._markers.get_subscription_count()
        wants_points = self._clouds and self._points.get_subscription_count()
        if self._received and (wants_markers or wants_points):
            self._pairing.left.append((seconds(header.stamp), (result, header)))
            self._pairing.right.extend(self._arrivals.take())
            if pair := self._pairing.take(options.depth_tolerance):
                self._measure(*pair[0], pair[1])
        ids = [track.id for track in result.tracks]
        self._depths = {each: self._depths[each] for each in ids if each in self._depths}
        if wants_markers:
            size = result.labels.shape[1], result.labels.shape[0]
            pinhole = self._calibration(size) or Pinhole.nominal(
                size, options.nominal_field_of_view
            )
            depths = dict.fromkeys(ids, float(options.nominal_depth)) | self._depths
            self._markers.publish(markers(result, header, pinhole, depths))

    def _measure(self, result: Result, header: Header, depth: Any) -> None:
        try:
            found = surfaces(
                result.labels, [each.id for each in result.tracks], decode_depth(depth)
            )
        except ValueError as error:
            self._node.complain("skipped a depth image", str(error))
            return
        self._paired += 1
        self._depths |= {each: float(np.median(found[each].depths)) for each in found}
        if not self._clouds:
            return
        # A guessed pinhole is good enough to look at, but not to steer by.
        if pinhole := self._calibration((result.labels.shape[1], result.labels.shape[0])):
            self._points.publish(self._clouds.pack(object_points(found, pinhole), header))
        else:
            self._node.complain("no points", "there is depth, but no calibrated camera_info")

    def _calibration(self, size: tuple[int, int]) -> Pinhole | None:
        return Pinhole.calibrated(self._info, size) if self._info else None

    def _on_info(self, message: CameraInfo) -> None:
        self._info = message

    def _on_depth(self, message: Any) -> None:
        self._received += 1
        self._arrivals.put((seconds(message.header.stamp), message))
