"""Follows each object's outline, helped by whatever proposals and prompts have arrived."""

import sys
from collections import deque
from dataclasses import replace

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PolygonInstanceStamped
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image
from std_msgs.msg import Header, UInt8MultiArray
from vision_msgs.msg import Detection2DArray

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.io.drawing import draw_memory, draw_overlay
from contour_tracker_ros.io.node_options import TrackerOptions
from contour_tracker_ros.io.static_mask import static_mask
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.result import Result
from contour_tracker_ros.ros import messages, objects
from contour_tracker_ros.ros.camera_node import OUTPUT_DEPTH, CameraNode
from contour_tracker_ros.ros.inbox import WAITING, Inbox
from contour_tracker_ros.ros.process import publish_if_wanted, run
from contour_tracker_ros.ros.prompts import PromptInputs
from contour_tracker_ros.ros.sensors import Readings
from contour_tracker_ros.ros.spatial import SpatialOutputs
from contour_tracker_ros.ros.watchdog import Watchdog
from contour_tracker_ros.scene_motion.estimator import SceneMotionEstimator
from contour_tracker_ros.tracks.tracker import Tracker

CONTOURS_DEPTH = 400  # a full frame of the most tracks, each in several parts
LATE_FRAMES = 12  # by which a depth image may be late


class TrackerNode(CameraNode):
    def __init__(self) -> None:
        super().__init__("tracker_node", TrackerOptions)
        self._estimator = SceneMotionEstimator()
        self._tracker = Tracker(self.settings.current)
        self._masks = self.create_publisher(Image, "masks", OUTPUT_DEPTH)
        self._detections = self.create_publisher(Detection2DArray, "detections", OUTPUT_DEPTH)
        self._static_mask = self.create_publisher(Image, "static_mask", OUTPUT_DEPTH)
        self._contours = self.create_publisher(PolygonInstanceStamped, "contours", CONTOURS_DEPTH)
        self._memory = self.create_publisher(DiagnosticArray, "shape_memory", OUTPUT_DEPTH)
        self._memory_strip = self.create_publisher(Image, "shape_memory/image", 1)
        self._overlay = self.create_publisher(Image, "overlay", 1)
        self._spatial = SpatialOutputs(self)
        self._prompts = PromptInputs(self)
        self._watchdog = Watchdog(self)

        self._proposals, self._inbox = self.mailbox(WAITING), Inbox()
        self.create_subscription(UInt8MultiArray, "proposals", self._proposals.put, WAITING)
        # The frames that were tracked without depth, each with the watchdog's time.
        self._unranged: deque[tuple[Result, Readings, float]] = deque(maxlen=LATE_FRAMES)

    def process(self, frame: Frame, readings: Readings) -> None:
        if frame.restart:
            self._inbox = Inbox()
        if frame.restart or readings.depth is not None:
            self._unranged.clear()
        self._use_late_depth()
        result = self._track(frame, readings)
        if readings.camera and readings.depth is None:
            self._unranged.append((result, readings, self._watchdog.outages.now))

        # What a robot acts on goes first, and what people look at last.
        sight, header = self._watchdog.judge(result), readings.header
        publish_if_wanted(self._masks, lambda: messages.image(result.labels, header))
        publish_if_wanted(self._detections, lambda: objects.detections(result.tracks, header))
        self._spatial.publish_objects(result, readings, sight)
        self._spatial.publish_points(result, readings, sight)
        self._publish_details(frame, result, header)
        self._spatial.publish_markers(result, readings, sight)

    def forget(self) -> None:
        self._estimator.reset()
        self._tracker.reset()
        self._prompts.forget()

    def further_diagnostics(self) -> dict[str, str]:
        return {"frames_since_proposals": str(self._watchdog.frames_since_proposals)}

    def _track(self, frame: Frame, readings: Readings) -> Result:
        self._tracker.settings = self.settings.current
        motion = self._estimator.update(frame, self._tracker.movers())
        # Proposals are taken last, so that the bootstrapper has had the most time.
        arrivals = self._take_proposals()
        self._watchdog.note_frame(frame, readings, bool(arrivals))
        proposals = self._inbox.take(frame.fingerprint, arrivals)
        clicks = self._prompts.take_clicks()
        seeds, prompts = self._prompts.take_seeds(frame), clicks + self._prompts.take_boxes(frame)
        result = self._tracker.update(frame, motion, proposals, seeds, prompts)
        for refusal in result.refusals:
            self.complain("refused", refusal)
        if clicked := [each for each in result.prompted[: len(clicks)] if each]:
            self.set_parameters([Parameter("target_id", value=int(clicked[-1]))])
            self.get_logger().info(f"the target is now track {clicked[-1]}")
        return result

    def _take_proposals(self) -> list[Proposals]:
        arrivals = []
        for message in self._proposals.take():
            try:
                arrivals.append(Proposals.decode(bytes(message.data)))
            except ValueError as error:
                self.complain("skipped proposals", str(error))
        return arrivals

    def _use_late_depth(self) -> None:
        """Ranges the newest earlier frame whose depth has come since."""
        for index in reversed(range(len(self._unranged))):
            result, readings, when = self._unranged[index]
            depth = self.sensors.take_depth(readings.header, readings.view)
            if depth is not None:
                self._tracker.update_ranges(depth, messages.seconds(readings.header.stamp))
                self._watchdog.outages.see("depth", when)
                sight = self._watchdog.judge(result)
                self._spatial.publish_points(result, replace(readings, depth=depth), sight)
                for _ in range(index + 1):
                    self._unranged.popleft()
                return

    def _publish_details(self, frame: Frame, result: Result, header: Header) -> None:
        if self._static_mask.get_subscription_count():
            mask = static_mask(result.labels, frame.ignored, self.options.current.static_margin)
            self._static_mask.publish(messages.image(mask, header))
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
