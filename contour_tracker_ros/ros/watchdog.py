"""Decides whether the tracker can see, and names the cause if it cannot."""

from enum import Enum, auto

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.io.sensors import BLINDING, PROBLEMS
from contour_tracker_ros.result import Result
from contour_tracker_ros.ros.camera_node import CameraNode
from contour_tracker_ros.ros.sensors import Readings, Sensors
from contour_tracker_ros.ros.timing import Outages

# Just under the half second for which a track's range is predicted, so that the outputs fall
# silent before they would fall empty.
SENSOR_OUTAGE = 0.45  # s
DEPTH_SILENCE = 0.3  # s without a message, after which that is why depth is missing
PROPOSALS_OUTAGE = 1.0  # s
PROPOSALS_LAG = 5  # frames; from a slow camera, these take longer than the outage


class SensorStatus(Enum):
    BLIND = auto()
    SEEDS_ONLY = auto()  # it follows its tracks, but no bootstrapper has ever proposed one
    FULL = auto()

    def can_report(self, count: int) -> bool:
        """Whether a list of that many objects would tell the truth."""
        return self == SensorStatus.FULL or (self == SensorStatus.SEEDS_ONLY and count > 0)


class Watchdog:
    def __init__(self, node: CameraNode) -> None:
        self._node = node
        self._stamp, self._time, self._depth_received = 0.0, 0.0, 0
        self.outages = Outages()
        self.frames_since_proposals = 0
        self._problems: list[str] = []  # of the last frame

    def note_frame(
        self, frame: Frame, readings: Readings, sensors: Sensors, has_proposals: bool
    ) -> None:
        self.outages.now += frame.step if frame.restart else frame.time - self._time
        self._stamp, self._time = frame.stamp, frame.time
        self.frames_since_proposals = 0 if has_proposals else self.frames_since_proposals + 1
        for source in "camera", "depth", "pose":
            if getattr(readings, source) is not None:
                self.outages.see(source)
        if self._depth_received != sensors.depth_received:
            self._depth_received = sensors.depth_received
            self.outages.see("depth topic")
        if has_proposals:
            self.outages.see("proposals")

    def judge(self, result: Result) -> SensorStatus:
        self._problems = [name for name in PROBLEMS if name in result.problems]
        self._report_problems()
        has_depth = self.outages.was_seen("depth") and not self._is_out("depth")
        if not has_depth or result.problems & BLINDING:
            return SensorStatus.BLIND
        if not self._node.settings.current.automatic_births:
            return SensorStatus.FULL
        if not self.outages.was_seen("proposals"):
            return SensorStatus.SEEDS_ONLY
        return SensorStatus.BLIND if self._lacks_proposals() else SensorStatus.FULL

    def report(self, sensors: Sensors) -> None:
        """Call it between frames too, or a slow camera's status would flicker."""
        self._report_problems()
        self._report_outages(sensors)

    def _is_out(self, source: str) -> bool:
        return self.outages.duration(source) > SENSOR_OUTAGE

    def _lacks_proposals(self) -> bool:
        is_long = self.outages.duration("proposals") > PROPOSALS_OUTAGE
        return is_long and self.frames_since_proposals > PROPOSALS_LAG

    def _report_problems(self) -> None:
        for name in self._problems:
            subject = name.replace("_", " ")
            self._node.report_fault(
                subject, PROBLEMS[name], "ERROR" if name in BLINDING else "WARN"
            )

    def _report_outages(self, sensors: Sensors) -> None:
        """Not for each frame, since finding a cause may mean asking the ROS graph."""
        node = self._node
        if self._is_out("camera"):  # depth and poses need it, so this is their cause too
            if cause := sensors.explain_calibration():
                node.report_fault(
                    "no calibration", cause, "ERROR" if sensors.expects_depth else "WARN"
                )
        else:
            is_silent = self.outages.duration("depth topic") > DEPTH_SILENCE
            if self._is_out("depth") and (cause := sensors.explain_depth(self._stamp, is_silent)):
                node.report_fault("no depth", cause, "ERROR")
            if self._is_out("pose") and (cause := sensors.explain_pose()):
                node.report_fault("no pose", cause)
        if self._lacks_proposals() and node.settings.current.automatic_births:
            node.report_fault("no proposals", "without bootstrap_node, only prompts start tracks")
