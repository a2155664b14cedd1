"""A camera's calibration, from a CameraInfo.

Messages are duck-typed, so those of rclpy and of rosbags both work.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from contour_tracker_ros.geometry.camera import Camera
from contour_tracker_ros.geometry.registration import DepthRegistration
from contour_tracker_ros.geometry.transform_buffer import TransformBuffer, frame_name
from contour_tracker_ros.geometry.transforms import inverse

RECTIFIED_CHOICES = ("auto", "true", "false")
TRANSPORTS = ("compressed", "compressedDepth", "ffmpeg", "theora", "zstd")
SAME_VIEW = 0.02  # share of the image by which two calibrations of one view may differ


def camera_info_topic(image_topic: str) -> str:
    """The sibling of the topic less its transport's suffix, as in image_transport."""
    names = image_topic.split("/")
    if names[-1] in TRANSPORTS and any(names[:-1]):
        names.pop()
    return "/".join([*names[:-1], "camera_info"])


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
    stereo_offset: tuple[float, float] = (0.0, 0.0)  # m from a stereo pair's first camera

    @classmethod
    def from_message(cls, info: Any, rectified: bool) -> "Calibration":
        """Raises ValueError for an uncalibrated camera."""
        k, d, p = (getattr(info, n if hasattr(info, n) else n.upper()) for n in "kdp")  # ROS 1: K
        full = cls.of_arrays(k, d, p, info.distortion_model, (info.width, info.height), rectified)
        roi, binning = info.roi, (int(info.binning_x) or 1, int(info.binning_y) or 1)
        matrix = np.reshape(full.matrix, (3, 3))
        matrix[:2, 2] -= roi.x_offset, roi.y_offset
        matrix[:2] /= np.reshape(binning, (2, 1))
        size = (
            int(roi.width or info.width) // binning[0],
            int(roi.height or info.height) // binning[1],
        )
        return replace(
            full,
            matrix=tuple(matrix.ravel().tolist()),
            size=size,
            frame_id=frame_name(info.header.frame_id),
        )

    @classmethod
    def of_arrays(
        cls, k: Any, d: Any, p: Any, model: str, size: tuple[int, int], rectified: bool
    ) -> "Calibration":
        """Some drivers fill in only one of K and P. That one then serves."""
        intrinsic, projection = np.reshape(k, (3, 3)), np.reshape(p, (3, 4))
        has_k, has_p = (bool((each.diagonal()[:2] > 0).all()) for each in (intrinsic, projection))
        if not (has_k or has_p):
            raise ValueError("the camera is not calibrated: K and P have no focal length")
        matrix = projection[:, :3] if has_p and (rectified or not has_k) else intrinsic
        is_distorted = has_k and not rectified and (np.any(d) or model == "equidistant")
        x, y = (-projection[:2, 3] / projection.diagonal()[:2]).tolist() if has_p else (0.0, 0.0)
        return cls(
            tuple(matrix.ravel().tolist()),
            tuple(map(float, d)) if is_distorted else (),
            model if is_distorted and model else "plumb_bob",
            (int(size[0]), int(size[1])),
            stereo_offset=(x, y),
        )

    @cached_property
    def _camera(self) -> Camera:
        return Camera(np.reshape(self.matrix, (3, 3)), self.distortion, self.model)

    def camera_for(self, size: tuple[int, int]) -> Camera:
        """Raises ValueError if the image is of another size, since it may be scaled or cropped."""
        if all(self.size) and tuple(size) != self.size:
            raise ValueError(
                "the calibration is for {}x{}, but the image is {}x{}".format(*self.size, *size)
            )
        return self._camera

    def mount(self, image_frame: str) -> np.ndarray:
        """The 4x4 pose of the camera in the frame that its images name.

        By ROS's convention, both cameras of a stereo pair name the first one's frame, and `P`
        holds the baseline. Some drivers give the second camera its own frame, where the baseline
        must not count again: RealSense's names another than its CameraInfo does, and ZED's says
        `right`.
        """
        pose = np.eye(4)
        if frame_name(image_frame) == self.frame_id and "right" not in self.frame_id.lower():
            pose[:2, 3] = self.stereo_offset
        return pose


@dataclass(frozen=True)
class CameraView:
    """What one image's message says of its place, with its camera's calibration if known."""

    frame_id: str
    size: tuple[int, int]
    calibration: Calibration | None

    @property
    def offset(self) -> np.ndarray:
        """The camera's place in the frame that the image names."""
        return self.calibration.mount(self.frame_id)[:3, 3] if self.calibration else np.zeros(3)


def camera_pose(
    view: CameraView, transforms: TransformBuffer, frame: str, stamp: float
) -> np.ndarray:
    """The 4x4 pose of the camera's optical frame in `frame`. Raises TransformError."""
    pose = transforms.lookup(frame, view.frame_id, stamp)
    return pose @ view.calibration.mount(view.frame_id) if view.calibration else pose


def align_depth(
    depth: np.ndarray,
    source: CameraView,
    image: CameraView,
    transforms: TransformBuffer,
    stamp: float,
) -> np.ndarray:
    """The depth as the image's camera sees it. Raises ValueError if that cannot be known.

    Aligned depth is returned as it is, and other depth in metres.
    """
    names = frame_name(source.frame_id), frame_name(image.frame_id)
    shares_frame = names[0] == names[1] or not all(names)
    if shares_frame and _has_same_view(source.calibration, image.calibration):
        (depth_width, depth_height), (width, height) = source.size, image.size
        if abs(depth_width * height - depth_height * width) > max(width, height):
            raise ValueError(
                f"the depth is {depth_width}x{depth_height}, "
                f"so not aligned to an image of {width}x{height}"
            )
        return depth
    try:
        if not (source.calibration and image.calibration):
            raise ValueError(f"the {'image' if source.calibration else 'depth'} has no camera_info")
        transform = np.eye(4)
        if not shares_frame:
            mount = image.calibration.mount(image.frame_id)
            transform = inverse(mount) @ camera_pose(source, transforms, names[1], stamp)
        registration = _registration(source.calibration, source.size, image.calibration, image.size)
    except ValueError as error:
        raise ValueError(
            f"the depth, in {names[0]}, is not aligned to the image, in {names[1]}, "
            f"and cannot be registered: {error}"
        ) from error
    return registration.register(depth, transform)


@lru_cache(maxsize=1)
def _has_same_view(first: Calibration | None, second: Calibration | None) -> bool:
    """Whether the fields of view agree, as far as the calibrations tell."""
    views = []
    for each in first, second:
        if each is None or not all(each.size):
            return True
        views.append(np.reshape(each.matrix, (3, 3))[:2] / np.reshape(each.size, (2, 1)))
    return np.allclose(views[0], views[1], rtol=0, atol=SAME_VIEW)


@lru_cache(maxsize=1)
def _registration(
    source: Calibration, source_size: tuple[int, int], image: Calibration, size: tuple[int, int]
) -> DepthRegistration:
    return DepthRegistration(
        source.camera_for(source_size), source_size, image.camera_for(size), size
    )
