"""The messages in rclpy's types."""

import array
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from cv_bridge import CvBridge
from std_msgs.msg import UInt8MultiArray

from contour_tracker_ros.io.messages.tracks import TrackMessages
from contour_tracker_ros.proposals import Proposals

_BRIDGE = CvBridge()


class RosMessages(TrackMessages):
    @staticmethod
    @cache
    def type(name: str) -> Any:
        package, kind = name.split("/")
        return getattr(import_module(f"{package}.msg"), kind)

    def sequence(self, values: np.ndarray) -> array.array:
        """Of any other type, Humble checks every element."""
        return array.array(values.dtype.char, values.tobytes())

    def packed(self, pixels: np.ndarray, encoding: str, header: Any) -> Any:
        message = _BRIDGE.cv2_to_imgmsg(pixels, encoding)
        message.header = header
        return message

    def proposals(self, found: Proposals) -> UInt8MultiArray:
        return UInt8MultiArray(data=array.array("B", found.encode()))


messages = RosMessages()
