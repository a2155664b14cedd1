"""Arrays and results as ROS messages."""

import array
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from cv_bridge import CvBridge
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point32, PolygonInstanceStamped
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import Header, UInt8MultiArray

from contour_tracker_ros.io.records import status_values
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.result import Result

_BRIDGE = CvBridge()
_DATATYPES = {"<f4": PointField.FLOAT32, "<u4": PointField.UINT32}


def seconds(stamp: Any) -> float:
    return (stamp.sec * 10**9 + stamp.nanosec) / 10**9


def time_of(nanoseconds: int) -> Time:
    sec, nanosec = divmod(int(nanoseconds), 10**9)
    return Time(sec=sec, nanosec=nanosec)


def key_values(values: dict[str, str]) -> list[KeyValue]:
    return [KeyValue(key=key, value=value) for key, value in values.items()]


def image(pixels: np.ndarray, header: Header) -> Image:
    """Grey or BGR, of 8 or 16 bits."""
    encoding = f"{'bgr' if pixels.ndim == 3 else 'mono'}{8 * pixels.itemsize}"
    message = _BRIDGE.cv2_to_imgmsg(pixels, encoding)
    message.header = header
    return message


def depth(values: np.ndarray, header: Header) -> Image:
    """32FC1 for metres, and 16UC1 for millimetres."""
    message = _BRIDGE.cv2_to_imgmsg(values)
    message.header = header
    return message


def cloud(points: np.ndarray, header: Header) -> PointCloud2:
    """A structured array as a cloud with the same fields."""
    return PointCloud2(
        header=header,
        height=1,
        width=len(points),
        fields=[
            PointField(name=name, offset=offset, datatype=_DATATYPES[kind.str], count=1)
            for name, (kind, offset, *_) in dict(points.dtype.fields or {}).items()
        ],
        point_step=points.itemsize,
        row_step=points.nbytes,
        data=array.array("B", points.tobytes()),
        is_dense=True,
    )


def proposals(found: Proposals) -> UInt8MultiArray:
    return UInt8MultiArray(data=array.array("B", found.encode()))


def contours(result: Result, header: Header) -> list[PolygonInstanceStamped]:
    messages = []
    for track in result.tracks:
        for ring in track.polygons:
            message = PolygonInstanceStamped(header=header)
            message.polygon.id = int(track.id)
            message.polygon.polygon.points = [
                Point32(x=x, y=y) for x, y in ring.astype(float).tolist()
            ]
            messages.append(message)
    return messages


def shape_memory(result: Result, header: Header) -> DiagnosticArray:
    statuses = [
        DiagnosticStatus(
            level=DiagnosticStatus.OK,
            name=f"track {track.id}",
            message=track.state,
            values=key_values(status_values(track)),
        )
        for track in result.tracks
    ]
    return DiagnosticArray(header=header, status=statuses)
