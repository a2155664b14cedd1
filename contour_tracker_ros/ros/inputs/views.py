"""Incoming messages from their bytes."""

from typing import Any, NamedTuple

from builtin_interfaces.msg import Time
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from std_msgs.msg import Header

from contour_tracker_ros.geometry.transform_buffer import frame_name
from contour_tracker_ros.ros.inputs import cdr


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
    header = Header(stamp=stamp, frame_id=frame_name(read.text()))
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
