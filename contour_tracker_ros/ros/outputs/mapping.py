"""The tracker node's outputs for SLAM: what is left of a frame without its movers."""

from sensor_msgs.msg import Image

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.io.messages.static_mask import static_depth, static_mask
from contour_tracker_ros.pipeline import Pipeline
from contour_tracker_ros.ros.inputs.sensors import LiveReadings
from contour_tracker_ros.ros.nodes.camera_node import OUTPUT_DEPTH, CameraNode
from contour_tracker_ros.ros.nodes.watchdog import Verdict
from contour_tracker_ros.ros.outputs.messages import messages
from contour_tracker_ros.ros.runtime.process import publish_if_wanted


class MappingOutputs:
    def __init__(self, node: CameraNode) -> None:
        self._options = node.options
        self._mask = node.create_publisher(Image, "static_mask", OUTPUT_DEPTH)
        self._depth = node.create_publisher(Image, "static_depth", OUTPUT_DEPTH)

    def publish(
        self, pipeline: Pipeline, frame: Frame, readings: LiveReadings, verdict: Verdict
    ) -> None:
        if not (self._mask.get_subscription_count() or self._depth.get_subscription_count()):
            return
        mask = static_mask(pipeline.movers(), frame.ignored, self._options.current.static_margin)
        depth, header = readings.depth, readings.header
        publish_if_wanted(self._mask, lambda: messages.image(mask, header))
        # A tracker that may have missed a mover would put it into the map.
        if depth is not None and verdict.can_list(len(verdict.located)):
            publish_if_wanted(
                self._depth, lambda: messages.depth(static_depth(depth, mask), header)
            )
