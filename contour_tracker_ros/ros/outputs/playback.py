"""Publishes a recorded frame as a camera's driver and a robot's odometry would."""

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from contour_tracker_ros.io.sources import SourceFrame
from contour_tracker_ros.ros.outputs.messages import messages
from contour_tracker_ros.ros.runtime.process import publish_if_wanted

QUEUE_DEPTH = 5
TF_DEPTH = 100


class FramePublisher:
    def __init__(self, node: Node, fixed_frame: str) -> None:
        self._fixed_frame = fixed_frame
        self.images = node.create_publisher(Image, "image", QUEUE_DEPTH)
        self._info = node.create_publisher(CameraInfo, "camera_info", QUEUE_DEPTH)
        self._depth = node.create_publisher(Image, "depth", QUEUE_DEPTH)
        self._tf = node.create_publisher(TFMessage, "/tf", TF_DEPTH)

    def publish(self, frame: SourceFrame, header: Header) -> None:
        """The image goes last, so that it never has to wait for the rest."""
        if frame.pose is not None and self._fixed_frame:
            link = messages.transform(frame.pose, header, self._fixed_frame)
            self._tf.publish(TFMessage(transforms=[link]))
        if frame.camera is not None:
            height, width = frame.image.shape[:2]
            self._info.publish(messages.camera_info(frame.camera, (width, height), header))
        if (depth := frame.depth) is not None:
            publish_if_wanted(self._depth, lambda: messages.depth(depth, header))
        self.images.publish(messages.image(frame.image, header))
