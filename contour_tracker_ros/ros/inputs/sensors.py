"""What a node knows beside the image: calibration, ranges, pose and the live ignore mask."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage, Image, LaserScan, PointCloud2

from contour_tracker_ros.geometry.camera import Camera
from contour_tracker_ros.geometry.camera_frame import CameraFrame
from contour_tracker_ros.io.messages.calibration import Calibration, CameraView, is_rectified
from contour_tracker_ros.io.messages.decoding import decode_labels, seconds
from contour_tracker_ros.io.ranges import RangeChoice, Rate
from contour_tracker_ros.ros.inputs.calibration import CalibrationInput
from contour_tracker_ros.ros.inputs.frame_queue import Awaited
from contour_tracker_ros.ros.inputs.poses import PoseInput
from contour_tracker_ros.ros.inputs.ranges import DepthInput, LidarInput, RangeInput
from contour_tracker_ros.ros.inputs.subscription import MatchedSubscription, Subscription
from contour_tracker_ros.ros.inputs.timing import BACKLOG, Moment, Times
from contour_tracker_ros.ros.nodes.camera_node import CameraNode

SCAN_BACKLOG = 40  # scans are small, and a fast scanner's may be far ahead of the images
IGNORE_LIFETIME = 1.0  # s; the last mask of a dead publisher must not hide objects for ever


@dataclass(frozen=True, eq=False)
class LiveReadings:
    """What belongs to one image. Each part is None if it could not be had."""

    header: Any  # the image's
    view: CameraView  # with a calibration only if it fits
    camera: Camera | None = None
    depth: np.ndarray | None = None  # uint16 millimetres or float32 metres
    pose: np.ndarray | None = None
    ignore: np.ndarray | None = None


class Sensors:
    """All but `counts` runs in the working thread.

    Each `explain_` method says why its part is missing, or nothing if nobody could expect it.
    """

    def __init__(self, node: CameraNode, report_fault: Callable[[str, str], None]) -> None:
        options = node.options.current
        self._report_fault, self._optical_frame = report_fault, options.optical_frame
        self._info = CalibrationInput(node, "camera_info", "image")
        self._is_rectified = is_rectified(self._info.image_topic, options.rectified)
        self._frame = CameraFrame(self._info.image_topic, options.camera_axes)
        self._calibration_error, self._was_calibrated = "", True
        self._poses = poses = PoseInput(node, report_fault)
        self._frames, self._choice = Rate(), RangeChoice()
        self._ranges: list[RangeInput] = [
            DepthInput(node, poses, self._info, self._frames),
            LidarInput(node, "cloud", (PointCloud2,), BACKLOG, poses, self._frames),
            LidarInput(node, "scan", (LaserScan,), SCAN_BACKLOG, poses, self._frames),
        ]
        self._ignores: deque[Any] = deque(maxlen=BACKLOG)
        self._ignore = MatchedSubscription(node, "ignore", (Image, CompressedImage), BACKLOG)
        node.inputs.append(self._ignore)

    @property
    def expects_ranges(self) -> bool:
        return any(each.is_expected for each in self._ranges)

    @property
    def in_use(self) -> str | None:
        """The range sensor that the last frame relied on."""
        return self._choice.in_use

    @property
    def tried_ranges(self) -> list[RangeInput]:
        """The sensor in use and the better ones, or all if none is in use."""
        names = [each.name for each in self._ranges]
        return self._ranges[: names.index(self.in_use) + 1] if self.in_use else self._ranges

    @property
    def awaited(self) -> list[Awaited]:
        """A late lidar holds up no frame while a better sensor works."""
        return [*self.tried_ranges, self._poses] if self._was_calibrated else []

    def expected(self, now: float) -> list[Subscription]:
        """The topics whose next message may free a frame, or show that waiting would have paid."""
        ranges = [each.topic for each in self._ranges if each.waiter.is_expecting(now)]
        return [*ranges, *(self._poses.topics if self._poses.waiter.is_expecting(now) else [])]

    def watch(self, header: Any, times: Times) -> Moment:
        """Call it for each image as it comes, so that the sensors' lags are learnt."""
        frame = Moment(seconds(header.stamp), self._optical_frame or header.frame_id, times)
        self._frames.add(frame.stamp)
        self._poses.watch(frame)
        for each in self._ranges:
            each.watch(frame)
        return frame

    def receive(self) -> None:
        """Takes what has come since the last call."""
        self._poses.receive()
        for each in self._ranges:
            each.receive()
        for message in self._ignore.messages():
            if self._ignores and not seconds(self._ignores[-1].header.stamp):
                self._ignores.clear()
            self._ignores.append(message)

    def read(self, header: Any, frame: Moment, size: tuple[int, int]) -> LiveReadings:
        calibration, camera = self._calibrate(size)
        name, transforms = frame.frame_id, self._poses.transforms.between()
        stereo = calibration.pose_in_pair(name) if calibration else ()
        view = CameraView(name, size, calibration, self._frame.mount(name, stereo, transforms))
        depth = pose = None
        self._was_calibrated = bool(camera)
        if camera:
            pose = self._poses.read(view, frame.stamp)
            depths = ((each.name, each.read(header, view)) for each in self._ranges)
            depth = self._choice.choose(frame.stamp, depths)
        if camera and pose is not None:
            try:
                is_right = self._frame.confirm(name, transforms, pose, camera, size, depth)
            except ValueError as error:
                is_right, self._calibration_error = False, str(error)
            if not is_right:
                camera = depth = pose = None
        return LiveReadings(header, view, camera, depth, pose, self._ignore_mask(frame.stamp, size))

    def counts(self) -> dict[str, str]:
        counts: dict[str, int] = {}
        for each in self._ranges:
            counts |= {f"{each.name}_received": each.received, f"{each.name}_used": each.used}
        return {key: str(n) for key, n in (counts | {"poses_used": self._poses.used}).items()}

    def explain_calibration(self) -> str:
        if self._calibration_error:
            return self._calibration_error
        if self._info.has_arrived or not (self._info.is_remapped or self.expects_ranges):
            return ""
        return self._info.subscription.explain_silence()

    def explain_pose(self) -> str:
        is_expected = self.expects_ranges or not self._poses.transforms.is_empty
        return self._poses.error if is_expected else ""

    def _calibrate(self, size: tuple[int, int]) -> tuple[Calibration | None, Camera | None]:
        calibration = None
        try:
            calibration = self._info.current(self._is_rectified)
            camera = calibration.camera_for(size) if calibration else None
        except ValueError as error:
            # Every webcam says that it is not calibrated, which is no fault as such.
            is_fault = calibration or self.expects_ranges or self._info.is_remapped
            self._calibration_error = f"{self._info.subscription.name}: {error}" if is_fault else ""
            return None, None
        self._calibration_error = ""
        return calibration, camera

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
            self._report_fault("skipped the ignore mask", str(error))
            return None
        return cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
