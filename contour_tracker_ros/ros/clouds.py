"""Packs point clouds. It is loaded only when `publish_clouds` is on."""

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField
from sensor_msgs_py.point_cloud2 import create_cloud
from std_msgs.msg import Header

_DATATYPES = {"float32": PointField.FLOAT32, "uint32": PointField.UINT32}


def pack(points: np.ndarray, header: Header) -> PointCloud2:
    """A structured array as a cloud with the same fields."""
    fields = [
        PointField(name=name, offset=offset, datatype=_DATATYPES[kind.name], count=1)
        for name, (kind, offset, *_) in dict(points.dtype.fields or {}).items()
    ]
    return create_cloud(header, fields, points)
