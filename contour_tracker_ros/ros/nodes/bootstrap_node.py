"""Publishes the regions that move on their own, and proposes them to the tracker's node."""

from typing import Any

from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header, UInt8MultiArray

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.io.node_options import CameraOptions
from contour_tracker_ros.pipeline import Pipeline
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.ros.nodes.camera_node import OUTPUT_DEPTH, CameraNode
from contour_tracker_ros.ros.outputs.features import feature_points
from contour_tracker_ros.ros.outputs.messages import messages
from contour_tracker_ros.ros.runtime.process import publish_if_wanted


class BootstrapNode(CameraNode):
    NAME = "bootstrap_node"

    def __init__(self, **options: Any) -> None:
        super().__init__(self.NAME, CameraOptions, **options)
        self._proposals = self.create_publisher(UInt8MultiArray, "proposals", OUTPUT_DEPTH)
        self._regions = self.create_publisher(Image, "regions", OUTPUT_DEPTH)
        self._shapes = self.create_publisher(Image, "shapes", OUTPUT_DEPTH)
        self._features = None
        if self.options.current.publish_clouds:
            self._features = self.create_publisher(PointCloud2, "features", OUTPUT_DEPTH)

    def publish(self, pipeline: Pipeline, frame: Frame, found: Proposals, header: Header) -> None:
        publish_if_wanted(self._proposals, lambda: messages.proposals(found))
        publish_if_wanted(
            self._regions, lambda: messages.image(frame.enlarge(found.regions), header)
        )
        publish_if_wanted(self._shapes, lambda: messages.image(frame.enlarge(found.shapes), header))
        if self._features and self._features.get_subscription_count():
            self._features.publish(messages.cloud(feature_points(pipeline.features()), header))
