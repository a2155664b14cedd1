"""Where a camera is in the TF frame that its images name.

By ROS's convention that frame is the camera's optical one. But a simulator may name the camera's
body, and the second camera of a stereo pair names the first one's frame.
"""

import re

import numpy as np

from contour_tracker_ros.geometry.camera import Camera
from contour_tracker_ros.geometry.registration import in_metres
from contour_tracker_ros.geometry.transform_buffer import TransformBuffer

IDENTITY = np.eye(4)
OPTICAL_IN_BODY = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
# The optical frame's pose in a frame with these axes.
AXES = {"optical": IDENTITY, "body": OPTICAL_IN_BODY, "opengl": np.diag([1.0, -1, -1, 1])}
AXES_CHOICES = ("auto", *AXES)
ALONG = 0.5  # cosine from which an axis points along another
SAME_AXES = 0.1  # by which the entries of two rotations may differ
SAME_HOUSING = 0.1  # m between two frames of one device
BASELINE_ERROR = 0.2  # share by which a robot's description may differ from a calibration
FLOOR_HEIGHT = -0.4, 0.15  # m in the fixed frame, whose origin may be as high as the axles
LOWEST_CAMERA = 0.05  # m above the floor
FLOOR_SLOPE = 0.15
FLOOR_SHARE = 0.04  # of the image
FLOOR_SAMPLES = 24  # along each side of the image


class CameraFrame:
    """`axes` is one of AXES_CHOICES, and `topic` is the images'."""

    def __init__(self, topic: str, axes: str) -> None:
        self._topic, self._axes = topic, axes
        self._found: dict[str, str] = {}  # the axes, by frame
        self._key: tuple = ()
        self._mount = IDENTITY

    def mount(self, frame: str, stereo: tuple[float, ...], tf: TransformBuffer) -> np.ndarray:
        """The camera's 4x4 pose in the frame. `stereo` is its pose in a pair, flat, or empty."""
        if (key := (frame, stereo, tf.link_count)) != self._key:
            neighbours = tf.rigid_frames(frame)
            if _has_optical_frame(frame, neighbours):
                self._found.setdefault(frame, "body")
            self._key = key
            self._mount = AXES.get(self._axes_of(frame), IDENTITY)
            if stereo and not self._is_own(frame, np.reshape(stereo, (4, 4))[:3, 3], neighbours):
                self._mount = self._mount @ np.reshape(stereo, (4, 4))
        return self._mount

    def confirm(
        self,
        frame: str,
        tf: TransformBuffer,
        pose: np.ndarray,
        camera: Camera,
        size: tuple[int, int],
        depth: np.ndarray | None,
    ) -> bool:
        """Whether the mount that gave this pose and depth was right. If not, the next one is.

        Raises ValueError while the frame may as well be a body's as an optical one.
        """
        if self._axes_of(frame) != "auto":
            return True
        if abs(pose[2, 1]) > ALONG:  # a body's y is level, and an upright camera's is not
            self._found[frame] = "optical"
            return True
        # Visual odometry moves the camera's frame itself, in a fixed frame whose z is not up.
        may_be_visual = len(tf.ancestors(frame)) <= 2 and pose[1, 1] > ALONG
        is_upward = pose[2, 2] > ALONG  # as a level body frame makes the camera seem to look
        is_likely = may_be_visual or not is_upward or "optical" in frame
        if depth is None and is_likely:
            return True
        points = None if depth is None else _sampled_points(camera, size, depth)
        fits_body = points is not None and _sees_floor(pose @ OPTICAL_IN_BODY, points)
        if fits_body and is_upward and not may_be_visual:
            self._found[frame], self._key = "body", ()
            return False
        # To a camera on its side, a near wall may look as the floor does from above.
        if is_likely and (not fits_body or "optical" in frame):
            self._found[frame] = "optical"
            return True
        raise ValueError(
            f"{frame} may be a body frame, since its y is level and no floor settles which way "
            "the camera looks; set camera_axes (--camera-axes) to body if its x points ahead, "
            "as in Gazebo, or to optical if its z does"
        )

    def _axes_of(self, frame: str) -> str:
        return self._found.get(frame, "auto") if self._axes == "auto" else self._axes

    def _is_own(self, frame: str, offset: np.ndarray, neighbours: dict[str, np.ndarray]) -> bool:
        """Whether TF already holds the baseline, so that the one in `P` must not count again."""
        if not offset.any():
            return False
        error = BASELINE_ERROR * np.linalg.norm(offset)
        if any(_is_at(pose, IDENTITY, -offset, error) for pose in neighbours.values()):
            return True  # that is the pair's first camera
        # depthai-ros gives the baseline to the left camera, in a TF tree like any other pair's.
        return _side(frame) == "right" or _side(frame) == _side(self._topic) == "left"


def facing_forwards(transform: np.ndarray) -> np.ndarray:
    """From a depth camera's optical frame to the image's, given the transform from its TF frame.

    The two cameras look the same way, so a frame whose x points that way is a body's.
    """
    return transform @ OPTICAL_IN_BODY if transform[2, 0] > 1 - SAME_AXES else transform


def _has_optical_frame(frame: str, neighbours: dict[str, np.ndarray]) -> bool:
    """The name counts too, since an IMU in the same housing may have any axes."""
    poses = (pose for name, pose in neighbours.items() if "optical" in name)
    is_body = any(_is_at(pose, OPTICAL_IN_BODY, np.zeros(3), SAME_HOUSING) for pose in poses)
    return is_body and "optical" not in frame


def _is_at(pose: np.ndarray, axes: np.ndarray, place: np.ndarray, error: float) -> bool:
    is_parallel = np.abs(pose[:3, :3] - axes[:3, :3]).max() < SAME_AXES
    return bool(is_parallel and np.linalg.norm(pose[:3, 3] - place) < error)


def _side(name: str) -> str:
    return ["", *re.findall("(?<![a-z])(?:left|right)", name.lower())][-1]


def _sampled_points(camera: Camera, size: tuple[int, int], depth: np.ndarray) -> np.ndarray:
    """A coarse grid of points in the optical frame, with NaN where the depth is unknown."""
    steps = (np.arange(FLOOR_SAMPLES) + 0.5) / FLOOR_SAMPLES
    shares = np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)
    columns, rows = (shares * depth.shape[::-1]).astype(int).T
    ranges = in_metres(depth[rows, columns])
    rays = np.column_stack([camera.rays(shares * size - 0.5), np.ones(len(shares))])
    points = rays * np.where(ranges > 0, ranges, np.nan)[:, None]
    return points.reshape(FLOOR_SAMPLES, FLOOR_SAMPLES, 3)


def _sees_floor(pose: np.ndarray, points: np.ndarray) -> bool:
    """Whether that pose puts a level surface below the camera, where the fixed frame's z is 0."""
    heights = points @ pose[2, :3] + pose[2, 3]
    corner, lowest = np.s_[:-1, :-1], min(FLOOR_HEIGHT[1], pose[2, 3] - LOWEST_CAMERA)
    is_floor = (heights[corner] > FLOOR_HEIGHT[0]) & (heights[corner] < lowest)
    for neighbour in np.s_[1:, :-1], np.s_[:-1, 1:]:
        distance = np.linalg.norm(points[neighbour] - points[corner], axis=2)
        is_floor &= np.abs(heights[neighbour] - heights[corner]) < FLOOR_SLOPE * distance
    return bool(is_floor.mean() > FLOOR_SHARE)
