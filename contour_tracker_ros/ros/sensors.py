"""What a node knows beside the image: calibration, depth, pose and the live ignore mask."""

import threading
from collections import deque
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
from builtin_interfaces.msg import Time
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from tf2_msgs.msg import TFMessage

from contour_tracker_ros.geometry.camera import Camera
from contour_tracker_ros.geometry.transform_buffer import (
    TransformBuffer,
    TransformError,
    TransformPending,
)
from contour_tracker_ros.io.calibration import (
    Calibration,
    View,
    align_depth,
    camera_info_topic,
    camera_pose,
    is_rectified,
)
from contour_tracker_ros.io.decoding import decode_depth, decode_labels
from contour_tracker_ros.io.node_options import CameraOptions
from contour_tracker_ros.io.sensors import measured
from contour_tracker_ros.ros.messages import seconds
from contour_tracker_ros.ros.parameters import Parameters
from contour_tracker_ros.ros.process import WorkingNode
from contour_tracker_ros.ros.subscription import MatchedSubscription, is_remapped
from contour_tracker_ros.ros.timing import BACKLOG, StampedQueue, Waiter

# As in tf2_ros, but that a lost transform is interpolated over and not sent again.
TF_QOS = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
TF_STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
IGNORE_LIFETIME = 1.0  # s; the last mask of a dead publisher must not hide objects for ever


@dataclass(frozen=True, eq=False)
class Readings:
    """What belongs to one image. Each part is None if it could not be had."""

    header: Any  # the image's
    view: View  # with a calibration only if it fits
    camera: Camera | None = None
    depth: np.ndarray | None = None
    pose: np.ndarray | None = None
    ignore: np.ndarray | None = None


class CalibrationInput:
    """The CameraInfo beside an image topic, unless its own name is remapped."""

    def __init__(self, node: WorkingNode, name: str, image: str, rectified: str) -> None:
        image_topic = node.resolve_topic_name(image)
        self.is_remapped = is_remapped(node, name)
        self._rectified = is_rectified(image_topic, rectified)
        self._message: CameraInfo | None = None
        self._parsed: CameraInfo | None = None
        self._calibration: Calibration | None = None
        topic = name if self.is_remapped else camera_info_topic(image_topic)
        self.subscription = MatchedSubscription(node, topic, (CameraInfo,), self._on_message)

    @property
    def has_arrived(self) -> bool:
        return self._message is not None

    def current(self) -> Calibration | None:
        """Raises ValueError if the camera says that it is not calibrated."""
        if (message := self._message) is not self._parsed:
            self._calibration = Calibration.from_message(message, self._rectified)
            self._parsed = message
        return self._calibration

    def _on_message(self, message: CameraInfo) -> None:
        message.header.stamp = Time()  # which is all that changes from frame to frame
        if message != self._message:
            self._message = message


class Sensors:
    """Callbacks run in the executor, and `read` and `take_depth` in the working thread.

    Each `explain_` method says why its part is missing, or nothing if nobody could expect it.
    """

    def __init__(self, node: WorkingNode, options: Parameters[Any]) -> None:
        self._node, self._options = node, options
        chosen: CameraOptions = options.current
        self._fixed_frame, self._optical_frame = chosen.fixed_frame, chosen.optical_frame
        self._changed = threading.Condition()
        self._transforms = TransformBuffer()
        self._depths: StampedQueue[Any] = StampedQueue()
        self._ignores: deque[Any] = deque(maxlen=BACKLOG)
        self._depth_waiter, self._pose_waiter = Waiter(self._changed), Waiter(self._changed)
        self._calibration_error = self._depth_error = self._pose_error = ""
        self.depth_received = self._depth_used = self._poses_used = 0

        pictures = Image, CompressedImage
        self._info = CalibrationInput(node, "camera_info", "image", chosen.rectified)
        self._depth_info = CalibrationInput(node, "depth_camera_info", "depth", "auto")
        self._depth = MatchedSubscription(node, "depth", pictures, self._on_depth, BACKLOG)
        self._is_depth_remapped = is_remapped(node, "depth")
        ignore = MatchedSubscription(node, "ignore", pictures, self._on_ignore)
        self.inputs = [self._info.subscription, self._depth_info.subscription, self._depth, ignore]
        node.create_subscription(TFMessage, "/tf_static", self._on_static_tf, TF_STATIC_QOS)
        if self._fixed_frame:
            node.create_subscription(TFMessage, "/tf", self._on_tf, TF_QOS)

    def read(self, header: Any, size: tuple[int, int], arrival: float) -> Readings:
        """Waits for the image's depth and pose, at most until a timeout after its arrival."""
        options, stamp = self._options.current, seconds(header.stamp)
        calibration, camera = self._calibrate(size)
        view = View(self._optical_frame or header.frame_id, size, calibration)
        depth = pose = None
        if camera:
            deadline, tolerance = arrival + options.sensor_timeout, options.depth_tolerance
            with self._changed:
                if self._depth.has_publisher and self._depths.is_due(stamp, tolerance):
                    has_depth = partial(self._depths.has_reached, stamp, tolerance)
                    self._depth_waiter.wait(has_depth, deadline)
                pose = self._await_pose(view, stamp, deadline) if self._fixed_frame else None
            depth = self.take_depth(header, view)
        return Readings(header, view, camera, depth, pose, self._ignore_mask(stamp, size))

    def take_depth(self, header: Any, view: View) -> np.ndarray | None:
        """The depth of this or an earlier image, aligned to it, if it has come and is of use."""
        stamp = seconds(header.stamp)
        with self._changed:
            message = self._depths.take(stamp, self._options.current.depth_tolerance)
        if message is None:
            return None
        try:
            frame_id = message.header.frame_id
            depth = measured(self._align(decode_depth(message), frame_id, header, view))
        except ValueError as error:
            self._depth_error = str(error)
            return None
        self._depth_error = ""
        self._depth_used += 1
        return depth

    def counts(self) -> dict[str, str]:
        return {
            "depth_received": str(self.depth_received),
            "depth_used": str(self._depth_used),
            "poses_used": str(self._poses_used),
        }

    def explain_calibration(self) -> str:
        if self._calibration_error:
            return self._calibration_error
        if self._info.has_arrived or not (self._info.is_remapped or self.expects_depth):
            return ""
        return self._info.subscription.explain_silence()

    def explain_depth(self, stamp: float, is_silent: bool) -> str:
        if not self.expects_depth:
            return ""
        if is_silent:
            return self._depth.explain_silence()
        return self._depth_error or (
            f"the stamps on {self._depth.name} miss the image's by more than depth_tolerance, or "
            f"come too late; the latest is {self._depths.latest - stamp:+.3f} s from the image's"
        )

    def explain_pose(self) -> str:
        with self._changed:
            is_expected = self._transforms.frames or self.expects_depth
        return self._pose_error if is_expected else ""

    @property
    def expects_depth(self) -> bool:
        return self._is_depth_remapped or self.depth_received > 0

    def _calibrate(self, size: tuple[int, int]) -> tuple[Calibration | None, Camera | None]:
        """The executor reads the error meanwhile, so that is assigned only once it is known."""
        calibration = None
        try:
            calibration = self._info.current()
            camera = calibration.camera_for(size) if calibration else None
        except ValueError as error:
            # Every webcam says that it is not calibrated, which is no fault as such.
            is_fault = calibration or self.expects_depth or self._info.is_remapped
            self._calibration_error = f"{self._info.subscription.name}: {error}" if is_fault else ""
            return None, None
        self._calibration_error = ""
        return calibration, camera

    def _await_pose(self, view: View, stamp: float, deadline: float) -> np.ndarray | None:
        pose = None

        def is_settled() -> bool:
            nonlocal pose
            try:
                pose = camera_pose(view, self._transforms, self._fixed_frame, stamp)
            except TransformPending as error:
                self._pose_error = f"TF is stale: {error}"
                return False
            except TransformError as error:
                self._pose_error = f"{error}; fixed_frame is {self._fixed_frame}"
            return True

        self._pose_waiter.wait(is_settled, deadline)
        self._poses_used += pose is not None
        return pose

    def _align(self, depth: np.ndarray, frame_id: str, header: Any, view: View) -> np.ndarray:
        frame_id = view.frame_id if frame_id == header.frame_id else frame_id
        try:
            calibration = self._depth_info.current()
        except ValueError:
            calibration = None
        # Depth that lies beside the image shares its topic, which then says nothing of the depth.
        if self._depth_info.subscription.name == self._info.subscription.name:
            calibration = None
        source = View(frame_id, (depth.shape[1], depth.shape[0]), calibration)
        try:
            with self._changed:
                return align_depth(depth, source, view, self._transforms, seconds(header.stamp))
        except ValueError as error:
            aligned = [
                name
                for name in self._depth.alternatives()
                if "align" in name or "register" in name or "depth_to_" in name
            ]
            advice = " or ".join(aligned) or "a RealSense's aligned_depth_to_color/image_raw"
            raise ValueError(f"{error}. Use aligned depth, such as {advice}") from error

    def _ignore_mask(self, stamp: float, size: tuple[int, int]) -> np.ndarray | None:
        """The mask nearest in time. One with a zero stamp holds until the next."""

        def age(message: Any) -> float:
            drawn = seconds(message.header.stamp)
            return abs(stamp - drawn) if stamp and drawn else 0.0

        with self._changed:
            message = min(reversed(self._ignores), key=age, default=None)
        if message is None:
            return None
        try:
            if age(message) > IGNORE_LIFETIME:
                raise ValueError(f"its stamp is {age(message):.1f} s from the image's")
            mask = (decode_labels(message) > 0).view(np.uint8)
        except ValueError as error:
            self._node.complain("skipped the ignore mask", str(error))
            return None
        return cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)

    def _on_depth(self, message: Any) -> None:
        self.depth_received += 1
        with self._changed:
            self._depths.put(seconds(message.header.stamp), message)
            self._depth_waiter.notify()

    def _on_ignore(self, message: Any) -> None:
        with self._changed:
            if self._ignores and not seconds(self._ignores[-1].header.stamp):
                self._ignores.clear()
            self._ignores.append(message)

    def _on_static_tf(self, message: TFMessage) -> None:
        self._on_tf(message, static=True)

    def _on_tf(self, message: TFMessage, static: bool = False) -> None:
        with self._changed:
            try:
                self._transforms.add_message(message, static)
            except ValueError as error:
                self._node.complain("skipped a transform", str(error))
            self._pose_waiter.notify()
