"""The messages in rosbags' types, so that writing a bag needs no ROS."""

from functools import cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from contour_tracker_ros.io.messages.tracks import TrackMessages

# rosbags knows only the core packages. These are the fields of vision_msgs 4.
_VISION_MSGS = {
    "Point2D": "float64 x; float64 y",
    "Pose2D": "Point2D position; float64 theta",
    "BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
    "BoundingBox3D": "geometry_msgs/Pose center; geometry_msgs/Vector3 size",
    "ObjectHypothesis": "string class_id; float64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; "
    "geometry_msgs/PoseWithCovariance pose",
    "Detection2D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; "
    "BoundingBox2D bbox; string id",
    "Detection3D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; "
    "BoundingBox3D bbox; string id",
    "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
    "Detection3DArray": "std_msgs/Header header; Detection3D[] detections",
}


@cache
def message_types() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, fields in _VISION_MSGS.items():
        store.register(get_types_from_msg(fields.replace("; ", "\n"), f"vision_msgs/msg/{name}"))
    return store


class BagMessages(TrackMessages):
    def type(self, name: str) -> Any:
        return message_types().types[name.replace("/", "/msg/")]

    def sequence(self, values: np.ndarray) -> np.ndarray:
        return values

    def packed(self, pixels: np.ndarray, encoding: str, header: Any) -> Any:
        rows = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<"))
        rows = rows.reshape(len(pixels), -1).view(np.uint8)
        layout = *pixels.shape[:2], encoding, 0, rows.shape[1]
        return self.type("sensor_msgs/Image")(header, *layout, rows.ravel())


messages = BagMessages()
