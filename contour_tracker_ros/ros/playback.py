"""Publishes a recorded frame as a camera's driver and a robot's odometry would."""

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from contour_tracker_ros.geometry.camera import COEFFICIENTS, Camera
from contour_tracker_ros.io.sources import SourceFrame
from contour_tracker_ros.ros import messages, objects
from contour_tracker_ros.ros.process import publish_if_wanted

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
            link = transform(frame.pose, header, self._fixed_frame)
            self._tf.publish(TFMessage(transforms=[link]))
        if frame.camera is not None:
            height, width = frame.image.shape[:2]
            self._info.publish(camera_info(frame.camera, (width, height), header))
        if (depth := frame.depth) is not None:
            publish_if_wanted(self._depth, lambda: messages.depth(depth, header))
        self.images.publish(messages.image(frame.image, header))


def camera_info(camera: Camera, size: tuple[int, int], header: Header) -> CameraInfo:
    """With P as K, as for a monocular camera."""
    return CameraInfo(
        header=header,
        width=size[0],
        height=size[1],
        distortion_model=camera.model,
        d=list(camera.distortion) or [0.0] * COEFFICIENTS.get(camera.model, 0),
        k=camera.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=(camera.matrix @ np.eye(3, 4)).ravel(),
    )


def transform(pose: np.ndarray, header: Header, parent: str) -> TransformStamped:
    """The 4x4 pose of the header's frame in its parent."""
    link = TransformStamped(
        header=Header(stamp=header.stamp, frame_id=parent), child_frame_id=header.frame_id
    )
    link.transform.translation = objects.vector(pose[:3, 3])
    link.transform.rotation = objects.quaternion(pose[:3, :3])
    return link
