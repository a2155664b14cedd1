"""Publishes a video, a folder of images, a bag or the demo scene as a robot would."""

import threading
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from rclpy.duration import Duration
from rclpy.parameter import Parameter
from rclpy.qos import ReliabilityPolicy
from rosgraph_msgs.msg import Clock as ClockMessage

from contour_tracker_ros.clock import Clock
from contour_tracker_ros.geometry.camera import Camera
from contour_tracker_ros.io.files.folders import bag_files
from contour_tracker_ros.io.files.parameters import NODE_NAMES
from contour_tracker_ros.io.node_options import PlayerOptions
from contour_tracker_ros.io.sensors import OFF
from contour_tracker_ros.io.sources import DEFAULT_FRAME_ID, Source, SourceFrame, open_source
from contour_tracker_ros.ros.outputs.messages import messages
from contour_tracker_ros.ros.outputs.playback import FramePublisher
from contour_tracker_ros.ros.runtime.base_node import BaseNode
from contour_tracker_ros.ros.runtime.parameters import Parameters, follow_changes, passing_node

LONGEST_PAUSE = 5.0  # s; a longer gap between stamps is a clock that was set, not worth sitting out
MATCH_PERIOD = 0.1  # s between looks at who subscribes
APPLIED = "optical_frame", "camera_axes", "depth_scale"  # here, and so not by the nodes
DELIVERY_TIMEOUT = 1  # s for the last frame to reach the subscribers


class PlayerNode(BaseNode):
    """Frames keep their input's stamps, so a loop rewinds time as a looping bag does."""

    def __init__(self) -> None:
        super().__init__("player_node")
        self.nodes = [self]
        self._options = Parameters(self, PlayerOptions, self._inherited() + self.given)
        follow_changes(self, [self._options])
        options = self._options.current
        self._source = _open(options) if options.input else None
        self._publisher = FramePublisher(self, options.fixed_frame)
        self._images = self._publisher.images
        self._clock_publisher = (
            self.create_publisher(ClockMessage, "/clock", 1) if options.publish_clock else None
        )

    def work(self, stopping: threading.Event) -> None:
        frames = self._source or self._render_demo()
        for sensor, origin in self._source.sensors.items() if self._source else ():
            self.get_logger().info(f"{sensor}: {origin}")
        self._await_subscribers(stopping)
        count = self._play(frames, stopping)
        self._report_flaws()
        if not count and not stopping.is_set():
            raise ValueError(f"{self._options.current.input} has no frame that can be decoded")
        while self._options.current.loop and not stopping.is_set():
            count += self._play(frames, stopping)
        self._images.wait_for_all_acked(Duration(seconds=DELIVERY_TIMEOUT))
        self.get_logger().info(f"played {count} frames")

    def _inherited(self) -> list[Parameter]:
        """What a robot's parameter file tells the nodes of the sensors that are played."""
        found: dict[str, Parameter] = {}
        for name in NODE_NAMES:
            with passing_node(name, []) as node:
                found |= node.get_parameters_by_prefix("")
        own = {each.name for each in self.given}
        return [found[name] for name in APPLIED if name in found and name not in own]

    def _render_demo(self) -> list[SourceFrame]:
        from contour_tracker_ros import scenes  # the other inputs need not load it

        self.get_logger().info("rendering the demo scene")
        return [
            SourceFrame(
                shot.image,
                round(shot.stamp * 1e9),
                "",
                camera=Camera(shot.matrix),
                depth=shot.depth.astype(np.float32) / 1000,
                pose=shot.pose,
            )
            for shot in scenes.render()
        ]

    def _await_subscribers(self, stopping: threading.Event) -> None:
        """Only reliable ones count: the nodes become so once they have matched this publisher."""
        wanted = self._options.current.wait_for_subscribers
        if wanted:
            self.get_logger().info(f"waiting for {wanted} subscribers to {self._images.topic_name}")
        while wanted and not stopping.wait(MATCH_PERIOD):
            listed = self.get_subscriptions_info_by_topic("image")
            reliable = sum(s.qos_profile.reliability == ReliabilityPolicy.RELIABLE for s in listed)
            if min(reliable, self._images.get_subscription_count()) >= wanted:
                stopping.wait(MATCH_PERIOD)  # for their side of the match
                return

    def _play(self, frames: Iterable[SourceFrame], stopping: threading.Event) -> int:
        clock, due, count = Clock(), time.monotonic(), 0
        for frame in frames:
            options = self._options.current
            frame_id = options.frame_id or frame.frame_id or DEFAULT_FRAME_ID
            header = messages.header(messages.time_of(frame.stamp_ns), frame_id)
            step, _ = clock.advance(frame.stamp)
            # After a stall, go on at the usual pace and not in a burst.
            due = max(due + min(step, LONGEST_PAUSE) / options.speed, time.monotonic())
            if stopping.wait(due - time.monotonic()):
                break
            if self._clock_publisher:
                self._clock_publisher.publish(ClockMessage(clock=header.stamp))
            self._publisher.publish(frame, header)
            count += 1
        return count

    def _report_flaws(self) -> None:
        if self._source is None:
            return
        for warning in self._source.warnings:
            self.get_logger().warning(warning)
        if skipped := self._source.skipped:
            name, cause = next(iter(skipped.items()))
            self.get_logger().warning(f"skipped {len(skipped)} frames; the first, {name}: {cause}")


def _open(options: PlayerOptions) -> Source:
    is_bag = bool(bag_files(_path(options.input)))
    return open_source(
        options.input,
        options.input_topic,
        options.fps or None,
        depth=options.input_depth or None,
        cloud=options.input_cloud or None,
        scan=options.input_scan or None,
        camera_info=options.input_camera_info or None,
        camera=_path(options.input_camera) if options.input_camera else None,
        poses=_path(options.input_poses) if options.input_poses else None,
        **options.for_input(is_bag, options.input_depth not in ("", OFF)),
    )


def _path(text: str) -> Path:
    return Path(text).expanduser()
