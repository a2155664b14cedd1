"""Publishes a video, a folder of images, a bag or the demo scene as a camera would."""

import sys
import time
from collections.abc import Iterable

from rclpy.duration import Duration
from rclpy.qos import ReliabilityPolicy
from rosgraph_msgs.msg import Clock as ClockMessage
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from contour_tracker_ros.clock import Clock
from contour_tracker_ros.io.node_options import PlayerOptions
from contour_tracker_ros.io.sources import DEFAULT_FRAME_ID, Source, SourceFrame, open_source
from contour_tracker_ros.ros import messages
from contour_tracker_ros.ros.parameters import Parameters
from contour_tracker_ros.ros.process import POLL_PERIOD, WorkingNode, run

IMAGE_DEPTH = 5
LONGEST_PAUSE = 5.0  # s; a longer gap between stamps is a clock that was set, not worth sitting out
DELIVERY_TIMEOUT = 1  # s for the last frame to reach the subscribers


class PlayerNode(WorkingNode):
    """Frames keep their input's stamps, so a loop rewinds time as a looping bag does."""

    def __init__(self) -> None:
        super().__init__("player_node")
        self._options = Parameters(self, PlayerOptions)
        options = self._options.current
        self._source: Source | None = None
        if options.input:
            self._source = open_source(options.input, options.input_topic, options.fps)
        self._images = self.create_publisher(Image, "image", IMAGE_DEPTH)
        self._clock_publisher = (
            self.create_publisher(ClockMessage, "/clock", 1) if options.publish_clock else None
        )

    def work(self) -> None:
        frames = self._source or self._render_demo()
        self._await_subscribers()
        count = self._play(frames)
        self._report_flaws()
        if not count and not self.stopping.is_set():
            raise ValueError(f"{self._options.current.input} has no frame that can be decoded")
        while self._options.current.loop and not self.stopping.is_set():
            count += self._play(frames)
        self._images.wait_for_all_acked(Duration(seconds=DELIVERY_TIMEOUT))
        self.get_logger().info(f"played {count} frames")

    def _render_demo(self) -> list[SourceFrame]:
        from contour_tracker_ros import scenes  # the other inputs need not load it

        self.get_logger().info("rendering the demo scene")
        return [SourceFrame(shot.image, round(shot.stamp * 1e9), "") for shot in scenes.render()]

    def _await_subscribers(self) -> None:
        """Only reliable ones count: the nodes become so once they have matched this publisher."""
        wanted = self._options.current.wait_for_subscribers
        if wanted:
            self.get_logger().info(f"waiting for {wanted} subscribers to {self._images.topic_name}")
        while wanted and not self.stopping.wait(POLL_PERIOD):
            listed = self.get_subscriptions_info_by_topic("image")
            reliable = sum(s.qos_profile.reliability == ReliabilityPolicy.RELIABLE for s in listed)
            if min(reliable, self._images.get_subscription_count()) >= wanted:
                self.stopping.wait(POLL_PERIOD)  # for their side of the match
                return

    def _play(self, frames: Iterable[SourceFrame]) -> int:
        clock, due, count = Clock(), time.monotonic(), 0
        for frame in frames:
            options = self._options.current
            frame_id = options.frame_id or frame.frame_id or DEFAULT_FRAME_ID
            header = Header(stamp=messages.time_of(frame.stamp_ns), frame_id=frame_id)
            message = messages.image(frame.image, header)
            step, _ = clock.advance(frame.stamp)
            # After a stall, go on at the usual pace and not in a burst.
            due = max(due + min(step, LONGEST_PAUSE) / options.speed, time.monotonic())
            if self.stopping.wait(due - time.monotonic()):
                break
            if self._clock_publisher:
                self._clock_publisher.publish(ClockMessage(clock=header.stamp))
            self._images.publish(message)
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


def main() -> int:
    return run(PlayerNode)


if __name__ == "__main__":
    sys.exit(main())
