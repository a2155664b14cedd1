"""Arrays, cameras and poses as messages."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from contour_tracker_ros.geometry.camera import COEFFICIENTS, Camera
from contour_tracker_ros.geometry.transform_buffer import frame_name
from contour_tracker_ros.geometry.transforms import quaternion_of

JPEG_QUALITY = 80
_DATATYPES = {"<u4": 6, "<f4": 7}  # PointField's UINT32 and FLOAT32


class SensorMessages(ABC):
    """A subclass supplies the types, which are rclpy's or rosbags'.

    Every field is given, since rosbags has no defaults, and as a plain number, which rclpy needs.
    """

    @abstractmethod
    def type(self, name: str) -> Any:
        """The class for a name such as `std_msgs/Header`."""

    @abstractmethod
    def sequence(self, values: np.ndarray) -> Any:
        """A flat array as the value of a field that has no fixed length."""

    def time_of(self, nanoseconds: int) -> Any:
        sec, nanosec = divmod(int(nanoseconds), 10**9)
        return self.type("builtin_interfaces/Time")(sec=sec, nanosec=nanosec)

    def header(self, stamp: Any, frame_id: str) -> Any:
        return self.type("std_msgs/Header")(stamp=stamp, frame_id=frame_name(frame_id))

    def point(self, values: Iterable[float] | None) -> Any:
        return self.type("geometry_msgs/Point")(**_xyz(values))

    def vector(self, values: Iterable[float] | None) -> Any:
        return self.type("geometry_msgs/Vector3")(**_xyz(values))

    def quaternion(self, rotation: np.ndarray | None) -> Any:
        x, y, z, w = (0.0, 0.0, 0.0, 1.0) if rotation is None else quaternion_of(rotation)
        return self.type("geometry_msgs/Quaternion")(x=x, y=y, z=z, w=w)

    def transform(self, pose: np.ndarray, header: Any, parent: str) -> Any:
        """The 4x4 pose of the header's frame in its parent."""
        return self.type("geometry_msgs/TransformStamped")(
            header=self.header(header.stamp, parent),
            child_frame_id=header.frame_id,
            transform=self.type("geometry_msgs/Transform")(
                translation=self.vector(pose[:3, 3]), rotation=self.quaternion(pose[:3, :3])
            ),
        )

    def camera_info(
        self, camera: Camera, size: tuple[int, int], header: Any, offset: np.ndarray | None = None
    ) -> Any:
        """`offset` is the camera's place in the header's frame, if it is a stereo pair's second."""
        distortion = list(camera.distortion) or [0.0] * COEFFICIENTS.get(camera.model, 0)
        extrinsic = np.eye(3, 4)
        if offset is not None:
            extrinsic[:, 3] -= offset
        return self.type("sensor_msgs/CameraInfo")(
            header=header,
            width=size[0],
            height=size[1],
            distortion_model=camera.model,
            d=self.sequence(np.array(distortion, float)),
            k=np.array(camera.matrix, float).ravel(),
            r=np.eye(3).ravel(),
            p=(camera.matrix @ extrinsic).ravel(),
            binning_x=0,
            binning_y=0,
            roi=self.type("sensor_msgs/RegionOfInterest")(
                x_offset=0, y_offset=0, height=0, width=0, do_rectify=False
            ),
        )

    def image(self, pixels: np.ndarray, header: Any) -> Any:
        """Grey or BGR, of 8 or 16 bits."""
        encoding = f"{'bgr' if pixels.ndim == 3 else 'mono'}{8 * pixels.itemsize}"
        return self.packed(pixels, encoding, header)

    def depth(self, values: np.ndarray, header: Any) -> Any:
        """Uint16 millimetres or float32 metres."""
        return self.packed(values, "16UC1" if values.dtype == np.uint16 else "32FC1", header)

    @abstractmethod
    def packed(self, pixels: np.ndarray, encoding: str, header: Any) -> Any:
        """An Image with the pixels as they are."""

    def jpeg(self, image: np.ndarray, header: Any) -> Any:
        data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].ravel()
        return self.type("sensor_msgs/CompressedImage")(
            header=header, format="bgr8; jpeg compressed bgr8", data=self.sequence(data)
        )

    def cloud(self, points: np.ndarray, header: Any) -> Any:
        """A structured array as a cloud with the same fields."""
        field = self.type("sensor_msgs/PointField")
        return self.type("sensor_msgs/PointCloud2")(
            header=header,
            height=1,
            width=len(points),
            fields=[
                field(name=name, offset=offset, datatype=_DATATYPES[kind.str], count=1)
                for name, (kind, offset, *_) in dict(points.dtype.fields or {}).items()
            ],
            is_bigendian=False,
            point_step=points.itemsize,
            row_step=points.nbytes,
            data=self.sequence(np.ascontiguousarray(points).view(np.uint8)),
            is_dense=True,
        )


def _xyz(values: Iterable[float] | None) -> dict[str, float]:
    x, y, z = (0, 0, 0) if values is None else values
    return {"x": float(x), "y": float(y), "z": float(z)}
