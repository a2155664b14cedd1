"""A camera's calibration, from a CameraInfo.

Messages are duck-typed, so those of rclpy and of rosbags both work.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from contour_tracker_ros.geometry.camera import Camera
from contour_tracker_ros.geometry.camera_frame import IDENTITY, facing_forwards
from contour_tracker_ros.geometry.registration import DepthRegistration, has_same_view
from contour_tracker_ros.geometry.transform_buffer import TransformBuffer, frame_name
from contour_tracker_ros.geometry.transforms import inverse
from contour_tracker_ros.limits import has_same_aspect

RECTIFIED_CHOICES = ("auto", "true", "false")
# Shares of the image by which the principal point may miss the middle: along one axis, and the
# same way along both, as it does if the matrix is for another size.
OFF_CENTRE = 0.2, 0.09
SIMULTANEOUS = 0.02  # s; depth that is further from its image is moved with the camera
SAME_POSE = 1e-3  # m and rad
_has_same_view, _registration = lru_cache(2)(has_same_view), lru_cache(1)(DepthRegistration)


def base_topic(image_topic: str) -> str:
    """The topic less its transport's suffix, as in image_transport."""
    return re.sub("(?<=.)/(compressed|compressedDepth|ffmpeg|theora|zstd)$", "", image_topic)


def camera_info_topic(image_topic: str) -> str:
    return re.sub("[^/]*$", "camera_info", base_topic(image_topic), count=1)


def is_rectified(topic: str, choice: str = "auto") -> bool:
    """Whether `P` describes the topic's images, and not `K` and `D`."""
    if choice != "auto":
        return choice == "true"
    # At the start of a word, since `direct` and `corrected` say nothing of the lens.
    return re.search("(?<![a-z])rect", topic.lower()) is not None


@dataclass(frozen=True)
class Calibration:
    """Equal calibrations compare equal, so that what is derived from one can be kept."""

    matrix: tuple[float, ...]  # 3x3, row by row, in the pixels of the image as it is sent
    distortion: tuple[float, ...]
    model: str
    size: tuple[int, int]  # width and height of the image as it is sent; zeros if not stated
    frame_id: str = ""
    stereo: tuple[float, ...] = ()  # its flat 4x4 pose in a stereo pair's rectified first camera
    is_cropped: bool = False  # so that its principal point may lie anywhere

    @classmethod
    def from_message(cls, info: Any, rectified: bool, cropped: bool = False) -> "Calibration":
        """Raises ValueError for an uncalibrated camera."""
        k, d, r, p = (getattr(info, n if hasattr(info, n) else n.upper()) for n in "kdrp")  # ROS 1
        roi, binning = info.roi, (int(info.binning_x) or 1, int(info.binning_y) or 1)
        size = np.floor_divide([roi.width or info.width, roi.height or info.height], binning)
        full = cls.of_arrays(k, d, p, info.distortion_model, size, rectified, r)
        matrix = np.reshape(full.matrix, (3, 3))
        matrix[:2, 2] -= roi.x_offset, roi.y_offset
        matrix[:2] /= np.reshape(binning, (2, 1))
        cropped |= 0 < roi.width * roi.height < info.width * info.height
        frame = frame_name(info.header.frame_id)
        return replace(full, matrix=tuple(matrix.ravel()), frame_id=frame, is_cropped=cropped)

    @classmethod
    def of_arrays(
        cls, k: Any, d: Any, p: Any, model: str, size: Any, rectified: bool, r: Any = (0,) * 9
    ) -> "Calibration":
        """Some drivers fill in only one of K and P. That one then serves."""
        intrinsic, projection = np.reshape(k, (3, 3)), np.reshape(p, (3, 4))
        has_k, has_p = (bool((each.diagonal()[:2] > 0).all()) for each in (intrinsic, projection))
        if not (has_k or has_p):
            raise ValueError("the camera is not calibrated: K and P have no focal length")
        matrix = projection[:, :3] if has_p and (rectified or not has_k) else intrinsic
        is_distorted = has_k and not rectified and (np.any(d) or model == "equidistant")
        if model in ("", "plumb_bob") or not is_distorted:  # Orbbec gives eight under that name
            model = "rational_polynomial" if is_distorted and np.any(d[5:]) else "plumb_bob"
        pose, turn = np.eye(4), np.reshape(r, (3, 3))
        pose[:2, 3] = -projection[:2, 3] / projection.diagonal()[:2] if has_p else 0
        # R may be unset, and depthai-ros resets only its diagonal for a rectified image.
        if has_k and not rectified and 1 < turn.trace() < 3:
            pose[:3, :3] = turn
        return cls(
            tuple(matrix.ravel().tolist()),
            tuple(map(float, d)) if is_distorted else (),
            model,
            (int(size[0]), int(size[1])),
            stereo=() if (pose == IDENTITY).all() else tuple(pose.ravel().tolist()),
        )

    @cached_property
    def camera(self) -> Camera:
        return Camera(np.reshape(self.matrix, (3, 3)), self.distortion, self.model)

    def camera_for(self, size: tuple[int, int]) -> Camera:
        """Raises ValueError if it is not for an image of this size, which may be scaled or cut."""
        if all(self.size) and tuple(size) != self.size:
            raise ValueError(
                "the calibration is for {}x{}, but the image is {}x{}".format(*self.size, *size)
            )
        if all(size) and not self.is_cropped:
            x, y = self.matrix[2] / size[0] - 0.5, self.matrix[5] / size[1] - 0.5
            least, most = sorted((abs(x), abs(y)))
            if most > OFF_CENTRE[0] or (least > OFF_CENTRE[1] and x * y > 0):
                raise ValueError(
                    f"the principal point ({self.matrix[2]:.0f}, {self.matrix[5]:.0f}) is far from "
                    f"the centre of the {size[0]}x{size[1]} image, as if for another size; correct "
                    "the calibration (--camera), or set cropped (--cropped) if the image is a crop"
                )
        return self.camera

    def pose_in_pair(self, image_frame: str) -> tuple[float, ...]:
        """RealSense's second camera names a frame of its own, and its CameraInfo the first's."""
        return self.stereo if frame_name(image_frame) == self.frame_id else ()


class CameraView(NamedTuple):
    """What one image's message says of its place, with its camera's calibration if known."""

    frame_id: str
    size: tuple[int, int]
    calibration: Calibration | None
    mount: np.ndarray = IDENTITY  # the camera's 4x4 pose in that frame

    def pose(self, transforms: TransformBuffer, frame: str, stamp: float) -> np.ndarray:
        """The camera's 4x4 pose in `frame`. Raises TransformError."""
        return transforms.lookup(frame, self.frame_id, stamp) @ self.mount


def align_depth(
    depth: np.ndarray,
    source: CameraView,
    image: CameraView,
    transforms: TransformBuffer,
    then: float,
    now: float,
    fixed_frame: str = "",
) -> np.ndarray:
    """The depth as the image's camera sees it. Raises ValueError if that cannot be known.

    It was taken `then`, and the image `now`. Aligned depth is returned as it is, other in metres.
    """
    assert image.calibration
    own, camera, frame = source.calibration, image.calibration.camera, frame_name(source.frame_id)
    shares_frame = not (frame and image.frame_id) or frame == frame_name(image.frame_id)
    fixed = fixed_frame if abs(then - now) > SIMULTANEOUS else ""
    try:
        if not (own or shares_frame):
            raise ValueError("the depth has no camera_info")
        is_same_camera = shares_frame and not (own and own.stereo != image.calibration.stereo)
        transform = IDENTITY
        if fixed or not is_same_camera:
            frame = image.frame_id if shares_frame else frame
            move = transforms.across(image.frame_id, now, frame, then, fixed)
            transform = inverse(image.mount) @ move
            transform = transform @ image.mount if is_same_camera else facing_forwards(transform)
            if own and own.stereo and not is_same_camera:  # a depth's Tx is only its baseline
                transform[:3, :3] = transform[:3, :3] @ np.reshape(own.stereo, (4, 4))[:3, :3]
        if own and not (shares_frame and _has_same_view(own.camera, own.size, camera, image.size)):
            lens = own.camera_for(source.size)
        elif not has_same_aspect(source.size, image.size):
            raise ValueError("it is {}x{}, and the image {}x{}".format(*source.size, *image.size))
        elif transform is IDENTITY or np.abs(transform - IDENTITY).max() < SAME_POSE:
            return depth
        else:
            lens = camera.resized(*np.divide(source.size, image.size))
        return _registration(lens, source.size, camera, image.size).register(depth, transform)
    except ValueError as error:
        raise ValueError(
            f"the depth, in {frame}, is not aligned to the image, in {image.frame_id}, "
            f"and cannot be registered: {error}"
        ) from error
