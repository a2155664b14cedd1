"""What a node knows beside the image: calibration, depth, pose and the live ignore mask."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from tf2_msgs.msg import TFMessage

from contour_tracker_ros.geometry.camera import Camera
from contour_tracker_ros.geometry.transform_buffer import TransformError, TransformPending
from contour_tracker_ros.io.calibration import (
    Calibration,
    CameraView,
    align_depth,
    camera_info_topic,
    camera_pose,
    is_rectified,
)
from contour_tracker_ros.io.decoding import decode_labels, decode_raw_depth
from contour_tracker_ros.io.node_options import CameraOptions
from contour_tracker_ros.io.sensors import measured
from contour_tracker_ros.ros import cdr
from contour_tracker_ros.ros.camera_node import CameraNode
from contour_tracker_ros.ros.chain import Chain
from contour_tracker_ros.ros.messages import seconds
from contour_tracker_ros.ros.subscription import (
    MatchedSubscription,
    Subscription,
    is_remapped,
    wait_for_any,
)
from contour_tracker_ros.ros.timing import BACKLOG, StampedQueue, Times, Waiter

# A lost transform is interpolated over and not sent again. The queue must last for a slow frame.
TF_QOS = QoSProfile(depth=400, reliability=ReliabilityPolicy.BEST_EFFORT)
TF_STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
STAMP_END = cdr.HEADER + 8  # in the bytes of a message that begins with a header
IGNORE_LIFETIME = 1.0  # s; the last mask of a dead publisher must not hide objects for ever


@dataclass(frozen=True, eq=False)
class Readings:
    """What belongs to one image. Each part is None if it could not be had."""

    header: Any  # the image's
    view: CameraView  # with a calibration only if it fits
    camera: Camera | None = None
    depth: np.ndarray | None = None  # uint16 millimetres or float32 metres
    pose: np.ndarray | None = None
    ignore: np.ndarray | None = None


class CalibrationInput:
    """The CameraInfo beside an image topic, unless its own name is remapped."""

    def __init__(self, node: CameraNode, name: str, image: str, rectified: str) -> None:
        image_topic = node.resolve_topic_name(image)
        self.is_remapped = is_remapped(node, name)
        self._rectified = is_rectified(image_topic, rectified)
        self._content = b""  # of the last message, less its stamp
        self._error = ""
        self._calibration: Calibration | None = None
        topic = name if self.is_remapped else camera_info_topic(image_topic)
        self.subscription = MatchedSubscription(node, topic, (CameraInfo,), is_repeated=True)

    @property
    def has_arrived(self) -> bool:
        return bool(self._content)

    def current(self) -> Calibration | None:
        """Raises ValueError if the camera says that it is not calibrated."""
        for received in self.subscription.take():
            if (content := received.data[STAMP_END:]) != self._content:
                self._content, self._error = content, ""
                try:
                    message = received.message()
                    self._calibration = Calibration.from_message(message, self._rectified)
                except ValueError as error:
                    self._error = str(error)
        if self._error:
            raise ValueError(self._error)
        return self._calibration


class Sensors:
    """All but `counts` runs in the working thread.

    Each `explain_` method says why its part is missing, or nothing if nobody could expect it.
    """

    def __init__(self, node: CameraNode, report_fault: Callable[[str, str], None]) -> None:
        self._options, self._complain = node.options, report_fault
        chosen: CameraOptions = node.options.current
        self._fixed_frame, self._optical_frame = chosen.fixed_frame, chosen.optical_frame
        self._transforms = Chain()
        self._depths: StampedQueue[Any] = StampedQueue()
        self._ignores: deque[Any] = deque(maxlen=BACKLOG)
        self._calibration_error = self._depth_error = self._pose_error = ""
        self.depth_received = self._depth_used = self._poses_used = 0

        pictures = Image, CompressedImage
        self._info = CalibrationInput(node, "camera_info", "image", chosen.rectified)
        self._depth_info = CalibrationInput(node, "depth_camera_info", "depth", "auto")
        self._depth = MatchedSubscription(node, "depth", pictures, BACKLOG)
        self._is_depth_remapped = is_remapped(node, "depth")
        self._ignore = MatchedSubscription(node, "ignore", pictures, BACKLOG)
        infos = self._info.subscription, self._depth_info.subscription
        node.inputs += *infos, self._depth, self._ignore
        self._tf_static = Subscription(node, "/tf_static", TFMessage, TF_STATIC_QOS)
        self._tf = [Subscription(node, "/tf", TFMessage, TF_QOS)] if self._fixed_frame else []
        self._depth_waiter = Waiter(partial(self._await, [self._depth]))
        self._pose_waiter = Waiter(partial(self._await, self._tf))

    @property
    def expected(self) -> list[Subscription]:
        """The sources whose next message shows whether they are on time again."""
        depth = [self._depth] if self._depth_waiter.is_expecting else []
        return [*depth, *(self._tf if self._pose_waiter.is_expecting else [])]

    def receive(self) -> None:
        """Takes what has come since the last call."""
        for received in self._depth.take():
            self.depth_received += 1
            with suppress(ValueError):
                message = received.message()
                self._depths.put(seconds(message.header.stamp), message)
                self._depth_waiter.notify(received.times.arrival)
        for topic in self._tf_static, *self._tf:
            for received in topic.take():
                try:
                    self._transforms.add(received.data, static=topic is self._tf_static)
                except ValueError as error:
                    self._complain("skipped a transform", str(error))
                self._pose_waiter.notify(received.times.arrival)
        for message in self._ignore.messages():
            if self._ignores and not seconds(self._ignores[-1].header.stamp):
                self._ignores.clear()
            self._ignores.append(message)

    def read(self, header: Any, size: tuple[int, int], times: Times) -> Readings:
        """Waits for the image's depth and pose, at most until a timeout after its arrival."""
        options, stamp = self._options.current, seconds(header.stamp)
        calibration, camera = self._calibrate(size)
        view = CameraView(self._optical_frame or header.frame_id, size, calibration)
        depth = pose = None
        if camera:
            tolerance = options.depth_tolerance
            has_depth = partial(self._depths.has_reached, stamp, tolerance)
            if self._depth.has_publisher and (has_depth() or self._depths.is_due(stamp, tolerance)):
                self._depth_waiter.wait(has_depth, times, options.sensor_timeout)
            pose = self._await_pose(view, stamp, times) if self._fixed_frame else None
            depth = self.take_depth(header, view)
        return Readings(header, view, camera, depth, pose, self._ignore_mask(stamp, size))

    def take_depth(self, header: Any, view: CameraView) -> np.ndarray | None:
        """The depth of this or an earlier image, aligned to it, if it has come and is of use."""
        stamp = seconds(header.stamp)
        message = self._depths.take(stamp, self._options.current.depth_tolerance)
        if message is None:
            return None
        try:
            frame_id = message.header.frame_id
            depth = measured(self._align(decode_raw_depth(message), frame_id, header, view))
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
        is_expected = self.expects_depth or not self._transforms.is_empty
        return self._pose_error if is_expected else ""

    @property
    def expects_depth(self) -> bool:
        return self._is_depth_remapped or self.depth_received > 0

    def _await(self, sources: list[Subscription], timeout: float) -> None:
        wait_for_any(sources, timeout)
        self.receive()

    def _calibrate(self, size: tuple[int, int]) -> tuple[Calibration | None, Camera | None]:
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

    def _await_pose(self, view: CameraView, stamp: float, times: Times) -> np.ndarray | None:
        pose = None

        def is_settled() -> bool:
            nonlocal pose
            transforms = self._transforms.between(view.frame_id, self._fixed_frame)
            try:
                pose = camera_pose(view, transforms, self._fixed_frame, stamp)
            except TransformPending as error:
                self._pose_error = f"TF is stale: {error}"
                return False
            except TransformError as error:
                self._pose_error = f"{error}; fixed_frame is {self._fixed_frame}"
            return True

        self._pose_waiter.wait(is_settled, times, self._options.current.sensor_timeout)
        self._poses_used += pose is not None
        return pose

    def _align(self, depth: np.ndarray, frame_id: str, header: Any, view: CameraView) -> np.ndarray:
        frame_id = view.frame_id if frame_id == header.frame_id else frame_id
        try:
            calibration = self._depth_info.current()
        except ValueError:
            calibration = None
        # Depth that lies beside the image shares its topic, which then says nothing of the depth.
        if self._depth_info.subscription.name == self._info.subscription.name:
            calibration = None
        source = CameraView(frame_id, (depth.shape[1], depth.shape[0]), calibration)
        transforms = self._transforms.between(frame_id, view.frame_id)
        try:
            return align_depth(depth, source, view, transforms, seconds(header.stamp))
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

        message = min(reversed(self._ignores), key=age, default=None)
        if message is None:
            return None
        try:
            if age(message) > IGNORE_LIFETIME:
                raise ValueError(f"its stamp is {age(message):.1f} s from the image's")
            mask = (decode_labels(message) > 0).view(np.uint8)
        except ValueError as error:
            self._complain("skipped the ignore mask", str(error))
            return None
        return cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
