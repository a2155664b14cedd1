"""Follows each object's outline, helped by whatever proposals and seeds have arrived."""

import sys
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PolygonInstanceStamped
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header, UInt8MultiArray

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.io.decoding import decode_labels
from contour_tracker_ros.io.drawing import draw_memory, draw_overlay
from contour_tracker_ros.prompt import Seed
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.result import Result
from contour_tracker_ros.ros import messages
from contour_tracker_ros.ros.camera_node import OUTPUT_DEPTH, CameraNode
from contour_tracker_ros.ros.inbox import WAITING, Inbox
from contour_tracker_ros.ros.process import publish_if_wanted, run
from contour_tracker_ros.ros.spatial import SpatialOutputs
from contour_tracker_ros.ros.subscription import MatchedSubscription
from contour_tracker_ros.scene_motion.estimator import SceneMotionEstimator
from contour_tracker_ros.tracks.tracker import Tracker

CONTOURS_DEPTH = 400  # a full frame of the most tracks, each in several parts
SEEDS_DEPTH = 8
SEED_LEAD = 1.0  # s that a seed may wait for its frame; further ahead, it is on another clock
UNAIDED_FRAMES = 100  # without proposals, after which the bootstrapper counts as gone


class TrackerNode(CameraNode):
    def __init__(self) -> None:
        super().__init__("tracker_node")
        self._tracker = Tracker(self.settings.current)
        self._estimator = SceneMotionEstimator()
        self._masks = self.create_publisher(Image, "masks", OUTPUT_DEPTH)
        self._contours = self.create_publisher(PolygonInstanceStamped, "contours", CONTOURS_DEPTH)
        self._memory = self.create_publisher(DiagnosticArray, "shape_memory", OUTPUT_DEPTH)
        self._memory_strip = self.create_publisher(Image, "shape_memory/image", 1)
        self._overlay = self.create_publisher(Image, "overlay", 1)
        self._spatial = SpatialOutputs(self)

        self._proposals, self._seeds = self.mailbox(WAITING), self.mailbox(SEEDS_DEPTH)
        self._inbox = Inbox()
        self._early_seeds: list[Any] = []
        self._frames_unaided = 0
        self.create_subscription(UInt8MultiArray, "proposals", self._proposals.put, WAITING)
        # A seed may be sent only once, so it must not wait for the subscription to be matched.
        self.inputs.append(
            MatchedSubscription(
                self,
                "seed",
                (Image, CompressedImage),
                self._seeds.put,
                SEEDS_DEPTH,
                ReliabilityPolicy.RELIABLE,
            )
        )

    def process(self, frame: Frame, header: Header) -> None:
        if frame.restart:
            self._inbox = Inbox()
            self._spatial.forget()
        self._tracker.settings = self.settings.current
        motion = self._estimator.update(frame, self._tracker.movers())
        result = self._tracker.update(
            frame, motion, self._take_proposals(frame), self._take_seeds(frame)
        )
        self._publish(frame, result, header)
        self._spatial.publish(result, header)

    def forget(self) -> None:
        self._tracker.reset()
        self._estimator.reset()
        self._early_seeds = []

    def further_diagnostics(self) -> dict[str, str]:
        return {"frames_since_proposals": str(self._frames_unaided), **self._spatial.diagnostics()}

    def _take_proposals(self, frame: Frame) -> Proposals | None:
        arrivals = []
        self._frames_unaided += 1
        for message in self._proposals.take():
            self._frames_unaided = 0
            try:
                arrivals.append(Proposals.decode(bytes(message.data)))
            except ValueError as error:
                self.complain("skipped proposals", str(error))
        if self._frames_unaided > UNAIDED_FRAMES and self._tracker.settings.automatic_births:
            self.complain("no proposals", "without bootstrap_node, only seeds start tracks")
        return self._inbox.take(frame.fingerprint, arrivals)

    def _take_seeds(self, frame: Frame) -> list[Seed]:
        seeds = []
        arrivals, self._early_seeds = self._early_seeds[-SEEDS_DEPTH:] + self._seeds.take(), []
        for message in arrivals:
            stamp = messages.seconds(message.header.stamp)
            lead = stamp - frame.stamp if frame.stamp else 0.0
            if lead > SEED_LEAD:
                self.complain(
                    "skipped a seed",
                    f"it is {lead:.1f} s ahead of the camera; give it its image's stamp, or zero",
                )
            elif lead > 0:
                self._early_seeds.append(message)
            else:
                try:
                    when = stamp if stamp and frame.stamp else None
                    seeds.append(Seed.checked(decode_labels(message), frame.image.shape[:2], when))
                except ValueError as error:
                    self.complain("skipped a seed", str(error))
        return seeds

    def _publish(self, frame: Frame, result: Result, header: Header) -> None:
        publish_if_wanted(self._masks, lambda: messages.image(result.labels, header))
        if self._contours.get_subscription_count():
            for contour in messages.contours(result, header):
                self._contours.publish(contour)
        publish_if_wanted(self._memory, lambda: messages.shape_memory(result, header))
        publish_if_wanted(
            self._overlay, lambda: messages.image(draw_overlay(frame.image, result), header)
        )
        publish_if_wanted(
            self._memory_strip,
            lambda: messages.image(draw_memory(self._tracker.remembered_shapes()), header),
        )


def main() -> int:
    return run(TrackerNode)


if __name__ == "__main__":
    sys.exit(main())
