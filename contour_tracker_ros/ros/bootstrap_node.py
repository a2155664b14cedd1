"""Finds the regions that move on their own, and proposes them to the tracker's node."""

import secrets
import sys

from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import UInt8MultiArray

from contour_tracker_ros.bootstrap.bootstrapper import Bootstrapper
from contour_tracker_ros.frame import Frame
from contour_tracker_ros.io.node_options import CameraOptions
from contour_tracker_ros.ros import messages
from contour_tracker_ros.ros.camera_node import OUTPUT_DEPTH, CameraNode
from contour_tracker_ros.ros.points import feature_points
from contour_tracker_ros.ros.process import publish_if_wanted, run
from contour_tracker_ros.ros.sensors import Readings
from contour_tracker_ros.scene_motion.estimator import SceneMotionEstimator


class BootstrapNode(CameraNode):
    def __init__(self) -> None:
        super().__init__("bootstrap_node", CameraOptions)
        self._estimator = SceneMotionEstimator()
        self._bootstrapper = Bootstrapper(self.settings.current, run=secrets.randbits(32))
        self._proposals = self.create_publisher(UInt8MultiArray, "proposals", OUTPUT_DEPTH)
        self._regions = self.create_publisher(Image, "regions", OUTPUT_DEPTH)
        self._shapes = self.create_publisher(Image, "shapes", OUTPUT_DEPTH)
        self._features = None
        if self.options.current.publish_clouds:
            self._features = self.create_publisher(PointCloud2, "features", OUTPUT_DEPTH)

    def process(self, frame: Frame, readings: Readings) -> None:
        header = readings.header
        self._bootstrapper.settings = self.settings.current
        motion = self._estimator.update(frame, self._bootstrapper.movers())
        found = self._bootstrapper.update(frame, motion)
        publish_if_wanted(self._proposals, lambda: messages.proposals(found))
        publish_if_wanted(
            self._regions, lambda: messages.image(frame.enlarge(found.regions), header)
        )
        publish_if_wanted(self._shapes, lambda: messages.image(frame.enlarge(found.shapes), header))
        if self._features and self._features.get_subscription_count():
            points = feature_points(self._bootstrapper.features())
            self._features.publish(messages.cloud(points, header))

    def forget(self) -> None:
        self._estimator.reset()
        self._bootstrapper.reset()


def main() -> int:
    return run(BootstrapNode)


if __name__ == "__main__":
    sys.exit(main())
