"""Arrays and results as ROS messages, and incoming messages from their bytes."""

import array
from typing import Any, NamedTuple

import numpy as np
from builtin_interfaces.msg import Time
from cv_bridge import CvBridge
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point32, PolygonInstanceStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage, Image, PointCloud2, PointField
from std_msgs.msg import Header, UInt8MultiArray

from contour_tracker_ros.io.records import status_values
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.result import Result
from contour_tracker_ros.ros import cdr

_BRIDGE = CvBridge()
_DATATYPES = {"<f4": PointField.FLOAT32, "<u4": PointField.UINT32}


class _ImageView(NamedTuple):
    header: Header
    height: int
    width: int
    encoding: str
    is_bigendian: int
    step: int
    data: memoryview


class _CompressedImageView(NamedTuple):
    header: Header
    format: str
    data: memoryview


class _FieldView(NamedTuple):
    name: str
    offset: int
    datatype: int
    length: int


class _CloudView(NamedTuple):
    header: Header
    height: int
    width: int
    fields: list[_FieldView]
    is_bigendian: int
    point_step: int
    row_step: int
    data: memoryview


def deserialise(data: bytes, kind: type) -> Any:
    """The message. An image or a cloud has the same fields, but its bulk stays in `data`."""
    if kind not in (Image, CompressedImage, PointCloud2):
        try:
            return deserialize_message(data, kind)
        except RuntimeError as error:
            raise ValueError(f"it is not a {kind.__name__}") from error
    read = cdr.Reader(data)
    stamp = Time(sec=read.number("i"), nanosec=read.number("I"))
    header = Header(stamp=stamp, frame_id=read.text())
    if kind is CompressedImage:
        return _CompressedImageView(header, read.text(), read.octets())
    height, width = read.number("I"), read.number("I")
    if kind is PointCloud2:
        count = read.number("I")
        fields = [_FieldView(read.text(), *map(read.number, "IBI")) for _ in range(count)]
        is_bigendian, point_step, row_step = map(read.number, "BII")
        layout = fields, is_bigendian, point_step, row_step
        return _CloudView(header, height, width, *layout, read.octets())
    encoding, is_bigendian, step = read.text(), read.number("B"), read.number("I")
    return _ImageView(header, height, width, encoding, is_bigendian, step, read.octets())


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
