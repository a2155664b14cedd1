"""Finds the regions that move on their own, and proposes them to the tracker's node."""

import secrets
import sys

from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header, UInt8MultiArray

from contour_tracker_ros.bootstrap.bootstrapper import Bootstrapper
from contour_tracker_ros.frame import Frame
from contour_tracker_ros.io.node_options import BootstrapOptions
from contour_tracker_ros.ros import messages
from contour_tracker_ros.ros.camera_node import OUTPUT_DEPTH, CameraNode, load_clouds
from contour_tracker_ros.ros.parameters import Parameters
from contour_tracker_ros.ros.points import feature_points
from contour_tracker_ros.ros.process import publish_if_wanted, run
from contour_tracker_ros.scene_motion.estimator import SceneMotionEstimator


class BootstrapNode(CameraNode):
    def __init__(self) -> None:
        super().__init__("bootstrap_node")
        options = Parameters(self, BootstrapOptions).current
        self._bootstrapper = Bootstrapper(self.settings.current, run=secrets.randbits(32))
        self._estimator = SceneMotionEstimator()
        self._proposals = self.create_publisher(UInt8MultiArray, "proposals", OUTPUT_DEPTH)
        self._regions = self.create_publisher(Image, "regions", OUTPUT_DEPTH)
        self._shapes = self.create_publisher(Image, "shapes", OUTPUT_DEPTH)
        self._clouds = load_clouds() if options.publish_clouds else None
        if self._clouds:
            self._features = self.create_publisher(PointCloud2, "features", OUTPUT_DEPTH)

    def process(self, frame: Frame, header: Header) -> None:
        self._bootstrapper.settings = self.settings.current
        found = self._bootstrapper.update(
            frame, self._estimator.update(frame, self._bootstrapper.movers())
        )
        publish_if_wanted(self._proposals, lambda: messages.proposals(found))
        publish_if_wanted(
            self._regions, lambda: messages.image(frame.enlarge(found.regions), header)
        )
        publish_if_wanted(self._shapes, lambda: messages.image(frame.enlarge(found.shapes), header))
        if self._clouds and self._features.get_subscription_count():
            points = feature_points(self._bootstrapper.features())
            self._features.publish(self._clouds.pack(points, header))

    def forget(self) -> None:
        self._bootstrapper.reset()
        self._estimator.reset()


def main() -> int:
    return run(BootstrapNode)


if __name__ == "__main__":
    sys.exit(main())
