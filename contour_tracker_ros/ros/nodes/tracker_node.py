"""Follows each object's outline, helped by whatever proposals and prompts have arrived."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PolygonInstanceStamped
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.io.node_options import TrackerOptions
from contour_tracker_ros.io.run.drawing import draw_memory, draw_overlay
from contour_tracker_ros.pipeline import Pipeline, ProposalSource
from contour_tracker_ros.result import Result, Track
from contour_tracker_ros.ros.inputs.prompts import PromptInputs
from contour_tracker_ros.ros.inputs.proposals import ProposalInput
from contour_tracker_ros.ros.inputs.sensors import LiveReadings, Sensors
from contour_tracker_ros.ros.nodes.camera_node import OUTPUT_DEPTH, CameraNode
from contour_tracker_ros.ros.nodes.watchdog import Watchdog
from contour_tracker_ros.ros.outputs.mapping import MappingOutputs
from contour_tracker_ros.ros.outputs.messages import messages
from contour_tracker_ros.ros.outputs.spatial import SpatialOutputs
from contour_tracker_ros.ros.runtime.process import publish_if_wanted

CONTOURS_DEPTH = 400  # a full frame of the most tracks, each in several parts


class TrackerNode(CameraNode):
    """All but its parameters and services runs in the working thread."""

    NAME = "tracker_node"

    def __init__(self, is_alone: bool = True, **options: Any) -> None:
        """Alone in its process, it hears the bootstrapper over a topic."""
        super().__init__(self.NAME, TrackerOptions, **options)
        self._masks = self.create_publisher(Image, "masks", OUTPUT_DEPTH)
        self._detections = self.create_publisher(Detection2DArray, "detections", OUTPUT_DEPTH)
        self._contours = self.create_publisher(PolygonInstanceStamped, "contours", CONTOURS_DEPTH)
        self._memory = self.create_publisher(DiagnosticArray, "shape_memory", OUTPUT_DEPTH)
        self._memory_strip = self.create_publisher(Image, "shape_memory/image", 1)
        self._overlay = self.create_publisher(Image, "overlay", 1)
        self._spatial = SpatialOutputs(self)
        self._mapping = MappingOutputs(self)
        self._prompts = PromptInputs(self)
        self._proposals = ProposalInput(self) if is_alone else None
        self.watchdog = Watchdog(self)
        self._tracks: tuple[Track, ...] = ()  # of the last frame

    def process(
        self, pipeline: Pipeline, sensors: Sensors, frame: Frame, readings: LiveReadings
    ) -> None:
        result = self._track(pipeline, frame)
        has_proposals = self._proposals.has_arrived if self._proposals else bool(pipeline.proposals)
        self.watchdog.note_frame(frame, readings, sensors, has_proposals)

        # What a robot acts on goes first, and what people look at last.
        verdict, header = self.watchdog.judge(result, sensors), readings.header
        publish_if_wanted(self._masks, lambda: messages.image(result.labels, header))
        publish_if_wanted(self._detections, lambda: messages.detections(result.tracks, header))
        self._spatial.publish_objects(result, readings, verdict)
        self._spatial.publish_points(pipeline, readings, verdict)
        self._mapping.publish(pipeline, frame, readings, verdict)
        self._publish_details(pipeline, frame, result, header)
        self._spatial.publish_markers(result, readings, verdict)

    def forget(self) -> None:
        self._prompts.forget()
        self._tracks = ()

    def further_diagnostics(self) -> dict[str, str]:
        return {
            "frames_since_proposals": str(self.watchdog.frames_since_proposals),
            "target": self._target_status(),
        }

    def _target_status(self) -> str:
        target_id = self.options.current.target_id
        track = next((each for each in self._tracks if each.id == target_id), None)
        if track is None:
            return "lost" if target_id else "none"
        return "seen" if track.visible_fraction else "hidden"

    def _track(self, pipeline: Pipeline, frame: Frame) -> Result:
        clicks = self._prompts.take_clicks()
        seeds, prompts = self._prompts.take_seeds(frame), clicks + self._prompts.take_boxes(frame)
        result = pipeline.track(frame, seeds, prompts, self._proposal_source())
        self._tracks = result.tracks
        for refusal in result.refusals:
            self.report_fault("refused", refusal)
        if clicked := [each for each in result.prompted[: len(clicks)] if each]:
            self.set_parameters([Parameter("target_id", value=int(clicked[-1]))])
            self.get_logger().info(f"the target is now track {clicked[-1]}")
        return result

    def _proposal_source(self) -> ProposalSource | None:
        """None is the bootstrapper in this process."""
        if self._proposals:
            return self._proposals.take
        return None if self.peer and self.peer.is_running else lambda *_: None

    def _publish_details(
        self, pipeline: Pipeline, frame: Frame, result: Result, header: Header
    ) -> None:
        if self._contours.get_subscription_count():
            for contour in messages.contours(result.tracks, header):
                self._contours.publish(contour)
        publish_if_wanted(self._memory, lambda: messages.shape_memory(result.tracks, header))
        publish_if_wanted(
            self._overlay, lambda: messages.image(draw_overlay(frame.image, result), header)
        )
        publish_if_wanted(
            self._memory_strip,
            lambda: messages.image(draw_memory(pipeline.remembered_shapes()), header),
        )
