"""The tracker's inputs that choose objects: seeds, a detector's boxes and clicks."""

import math
from typing import Any

from geometry_msgs.msg import Point
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Detection2D, Detection2DArray

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.io.messages.decoding import decode_labels, seconds
from contour_tracker_ros.prompt import Prompt, Seed
from contour_tracker_ros.ros.inputs.subscription import MatchedSubscription
from contour_tracker_ros.ros.nodes.camera_node import CameraNode

QUEUE_DEPTH = 8
UNSCORED = 0.5  # for a detector that gives no score
LONGEST_LEAD = 1.0  # s that a message may wait for its frame; further ahead, it is on another clock


class PromptInputs:
    """The `take_` methods run in the working thread, and report what they cannot use."""

    def __init__(self, node: CameraNode) -> None:
        self._node = node
        self._seeds = self._subscribe("seed", Image, CompressedImage)
        self._boxes = self._subscribe("prompts", Detection2DArray)
        self._clicks = self._subscribe("click", Point)
        self.forget()

    def forget(self) -> None:
        self._early: dict[MatchedSubscription, list[Any]] = {self._seeds: [], self._boxes: []}

    def take_seeds(self, frame: Frame) -> list[Seed]:
        seeds = []
        for message, stamp in self._take_due(self._seeds, frame, "skipped a seed"):
            try:
                seeds.append(Seed.checked(decode_labels(message), frame.image.shape[:2], stamp))
            except ValueError as error:
                self._node.report_fault("skipped a seed", str(error))
        return seeds

    def take_boxes(self, frame: Frame) -> list[Prompt]:
        prompts = []
        for message, stamp in self._take_due(self._boxes, frame, "skipped a prompt"):
            for detection in message.detections:
                try:
                    prompts.append(box_prompt(detection, stamp))
                except ValueError as error:
                    self._node.report_fault("skipped a prompt", str(error))
        return prompts

    def take_clicks(self) -> list[Prompt]:
        prompts = []
        for click in self._clicks.messages():
            try:
                prompts.append(Prompt(point=(click.x, click.y)))
            except ValueError as error:
                self._node.report_fault("skipped a click", str(error))
        return prompts

    def _subscribe(self, name: str, *types: type) -> MatchedSubscription:
        """Reliably from the start, since such a message may be sent only once."""
        topic = MatchedSubscription(
            self._node, name, types, QUEUE_DEPTH, ReliabilityPolicy.RELIABLE
        )
        self._node.inputs.append(topic)
        self._node.stale_after_reset.append(topic)
        return topic

    def _take_due(
        self, topic: MatchedSubscription, frame: Frame, subject: str
    ) -> list[tuple[Any, float | None]]:
        """Messages about this frame or an earlier one, each with its stamp if it has one."""
        due = []
        early, self._early[topic] = self._early[topic][-QUEUE_DEPTH:], []
        for message in *early, *topic.messages():
            stamp = seconds(message.header.stamp) if frame.stamp else 0.0
            lead = stamp - frame.stamp
            if lead > LONGEST_LEAD:
                self._node.report_fault(
                    subject,
                    f"it is {lead:.1f} s ahead of the camera; give it its image's stamp, or zero",
                )
            elif lead > 0:
                self._early[topic].append(message)
            else:
                due.append((message, stamp or None))
        return due


def box_prompt(detection: Detection2D, stamp: float | None) -> Prompt:
    """The upright box round the detection, with its likeliest class and that class's score."""
    box, centre = detection.bbox, detection.bbox.center
    cosine, sine = abs(math.cos(centre.theta)), abs(math.sin(centre.theta))
    width, height = cosine * box.size_x + sine * box.size_y, sine * box.size_x + cosine * box.size_y
    best = max((each.hypothesis for each in detection.results), key=lambda h: h.score, default=None)
    return Prompt(
        box=(centre.position.x - width / 2, centre.position.y - height / 2, width, height),
        label=best.class_id if best else "",
        stamp=stamp or seconds(detection.header.stamp) or None,
        score=min(best.score, 1.0) if best and best.score > 0 else UNSCORED,
    )
