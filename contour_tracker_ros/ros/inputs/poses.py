"""The TF topics, and the camera's pose from them."""

from collections.abc import Callable

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from tf2_msgs.msg import TFMessage

from contour_tracker_ros.geometry.transform_buffer import TransformError, TransformPending
from contour_tracker_ros.io.messages.calibration import CameraView
from contour_tracker_ros.ros.inputs.chain import Chain
from contour_tracker_ros.ros.inputs.subscription import Subscription
from contour_tracker_ros.ros.inputs.timing import Limits, Moment, Waiter
from contour_tracker_ros.ros.nodes.camera_node import CameraNode

# A lost transform is interpolated over and not sent again. The queue must last for a slow frame.
TF_QOS = QoSProfile(depth=400, reliability=ReliabilityPolicy.BEST_EFFORT)
TF_STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class PoseInput:
    def __init__(self, node: CameraNode, report_fault: Callable[[str, str], None]) -> None:
        self._report_fault, self.fixed_frame = report_fault, node.options.current.fixed_frame
        self.transforms, self.error, self.used = Chain(), "", 0
        self._static = Subscription(node, "/tf_static", TFMessage, TF_STATIC_QOS)
        self.topics = [Subscription(node, "/tf", TFMessage, TF_QOS)] if self.fixed_frame else []
        self.waiter = Waiter(lambda: Limits(*[node.options.current.sensor_timeout] * 2))

    def watch(self, frame: Moment) -> None:
        self.waiter.watch(frame, not self.is_due(frame))

    def receive(self) -> None:
        for topic in self._static, *self.topics:
            for received in topic.take():
                try:
                    self.transforms.add(received.data, static=topic is self._static)
                except ValueError as error:
                    self._report_fault("skipped a transform", str(error))
                self.waiter.notify(received.times.arrival, lambda frame: not self.is_due(frame))

    def is_due(self, frame: Moment) -> bool:
        if not self.fixed_frame:
            return False
        transforms = self.transforms.between(frame.frame_id, self.fixed_frame)
        try:
            transforms.lookup(self.fixed_frame, frame.frame_id, frame.stamp)
        except TransformError as error:
            return isinstance(error, TransformPending)
        return False

    def read(self, view: CameraView, stamp: float) -> np.ndarray | None:
        if not self.fixed_frame:
            return None
        transforms = self.transforms.between(view.frame_id, self.fixed_frame)
        try:
            pose = view.pose(transforms, self.fixed_frame, stamp)
        except TransformPending as error:
            self.error = f"TF is stale: {error}"
        except TransformError as error:
            self.error = f"{error}; fixed_frame is {self.fixed_frame}"
        else:
            self.used += 1
            return pose
        return None
