"""The topics that give ranges: `depth`, `cloud` and `scan`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from sensor_msgs.msg import CompressedImage, Image, LaserScan

from contour_tracker_ros.io.messages.calibration import CameraView, align_depth, is_rectified
from contour_tracker_ros.io.messages.decoding import decode_depth, seconds
from contour_tracker_ros.io.messages.lidar import lidar_depth, sweep_time
from contour_tracker_ros.io.ranges import Rate, Span
from contour_tracker_ros.ros.inputs.calibration import CalibrationInput
from contour_tracker_ros.ros.inputs.poses import PoseInput
from contour_tracker_ros.ros.inputs.subscription import MatchedSubscription, is_remapped
from contour_tracker_ros.ros.inputs.timing import BACKLOG, Limits, Moment, StampedQueue, Waiter
from contour_tracker_ros.ros.nodes.camera_node import CameraNode


class RangeInput(ABC):
    """Gives each of its messages to one frame."""

    def __init__(
        self,
        node: CameraNode,
        name: str,
        types: Sequence[type],
        backlog: int,
        poses: PoseInput,
        frames: Rate,
    ) -> None:
        self.name, self._options, self._poses, self._frames = name, node.options, poses, frames
        self.topic = MatchedSubscription(node, name, types, backlog, is_repeated=LaserScan in types)
        node.inputs.append(self.topic)
        self._is_remapped = is_remapped(node, name)
        self._messages: StampedQueue[Any] = StampedQueue(backlog)
        self.waiter = Waiter(self._limits)
        self.received = self.used = 0
        self._error = ""

    @property
    def is_expected(self) -> bool:
        return self._is_remapped or self.received > 0

    def watch(self, frame: Moment) -> None:
        if self.topic.has_publisher:
            self.waiter.watch(frame, self._messages.has(frame.stamp, self._span.after))

    def receive(self) -> None:
        for received in self.topic.take():
            self.received += 1
            with suppress(ValueError):
                message = received.message()
                stamp = self._time_of(message)
                self._messages.put(stamp, message)
                self.waiter.notify(received.times.arrival, partial(self._belongs, stamp))

    def is_due(self, frame: Moment) -> bool:
        return self.topic.has_publisher and self._messages.is_due(frame.stamp, self._span.after)

    def read(self, header: Any, view: CameraView) -> np.ndarray | None:
        """The image's depth, registered to it."""
        message = self._messages.take(seconds(header.stamp), self._span)
        if message is None:
            return None
        try:
            depth = self._register(message, header, view)
        except ValueError as error:
            self._error = str(error)
            return None
        self._error = ""
        self.used += 1
        return depth

    def explain(self, stamp: float) -> str:
        """Why its messages give no depth."""
        return self._error or (
            f"the stamps on {self.topic.name} miss the image's by over {self._span.before:.3g} s"
            f"{' (depth_tolerance)' if self.name == 'depth' else ''}, or "
            "come later than max_depth_delay; the latest is "
            f"{self._messages.rate.latest - stamp:+.3f} s from the image's"
        )

    def _limits(self) -> Limits:
        options = self._options.current
        return Limits(options.sensor_timeout, max(options.sensor_timeout, options.max_depth_delay))

    def _belongs(self, stamp: float, frame: Moment) -> bool:
        return abs(stamp - frame.stamp) <= self._span.after

    def _time_of(self, message: Any) -> float:
        return seconds(message.header.stamp)

    @property
    @abstractmethod
    def _span(self) -> Span: ...

    @abstractmethod
    def _register(self, message: Any, header: Any, view: CameraView) -> np.ndarray: ...


class DepthInput(RangeInput):
    def __init__(
        self, node: CameraNode, poses: PoseInput, image_info: CalibrationInput, frames: Rate
    ) -> None:
        super().__init__(node, "depth", (Image, CompressedImage), BACKLOG, poses, frames)
        self._info = CalibrationInput(node, "depth_camera_info", "depth")
        self._is_rectified = is_rectified(self._info.image_topic)
        # Depth that lies beside the image shares its topic, which then says nothing of the depth.
        self._has_own_info = self._info.subscription.name != image_info.subscription.name

    @property
    def _span(self) -> Span:
        """By the quicker stream, or a frame would not wait for the depth that is nearest to it."""
        period = min(self._frames.period, self._messages.rate.period)
        return Span.of_depth(self._options.current.depth_tolerance, period)

    def _register(self, message: Any, header: Any, view: CameraView) -> np.ndarray:
        options, fixed = self._options.current, self._poses.fixed_frame
        depth, frame = decode_depth(message, options.depth_scale), message.header.frame_id
        frame, calibration = view.frame_id if frame == header.frame_id else frame, None
        rectified = self._is_rectified or (options.rectified == "true" and frame == view.frame_id)
        with suppress(ValueError):
            calibration = self._info.current(rectified) if self._has_own_info else None
        source = CameraView(frame, (depth.shape[1], depth.shape[0]), calibration)
        transforms = self._poses.transforms.between(frame, view.frame_id)
        stamps = seconds(message.header.stamp), seconds(header.stamp)
        try:
            return align_depth(depth, source, view, transforms, *stamps, fixed)
        except ValueError as error:
            aligned = [
                name
                for name in self.topic.alternatives()
                if "align" in name or "register" in name or "depth_to_" in name
            ]
            advice = " or ".join(aligned) or "a RealSense's aligned_depth_to_color/image_raw"
            raise ValueError(f"{error}. Use aligned depth, such as {advice}") from error


class LidarInput(RangeInput):
    @property
    def _span(self) -> Span:
        return Span.of_lidar(self._frames.period)

    def _time_of(self, message: Any) -> float:
        return sweep_time(message)

    def _register(self, message: Any, header: Any, view: CameraView) -> np.ndarray:
        fixed = self._poses.fixed_frame
        transforms = self._poses.transforms.between(message.header.frame_id, view.frame_id, fixed)
        try:
            return lidar_depth(message, view, transforms, fixed, seconds(header.stamp))
        except ValueError as error:
            raise ValueError(f"{self.topic.name}: {error}") from error
