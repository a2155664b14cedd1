"""Says what may be published in metres, and names the cause of whatever is missing."""

from typing import NamedTuple

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.io.ranges import expecting_ranges
from contour_tracker_ros.io.sensors import PROBLEMS
from contour_tracker_ros.result import BLINDING, Problem, Result, Track
from contour_tracker_ros.ros.inputs.ranges import RangeInput
from contour_tracker_ros.ros.inputs.sensors import LiveReadings, Sensors
from contour_tracker_ros.ros.inputs.timing import Outages
from contour_tracker_ros.ros.nodes.camera_node import CameraNode
from contour_tracker_ros.ros.runtime.health import Level

SENSOR_OUTAGE = 0.45  # s; just under the time after which the tracker misses depth
SILENCE = 0.3  # s without a message, after which that is why depth is missing
PROPOSALS_OUTAGE = 1.0  # s
PROPOSALS_LAG = 5  # frames; from a slow camera, these take longer than the outage


class Verdict(NamedTuple):
    """The result's own word, less what a missing bootstrapper or sensor takes from it."""

    located: tuple[Track, ...] = ()
    is_complete: bool = False
    can_be_clear: bool = False

    def can_list(self, count: int) -> bool:
        """Whether a list of that many objects or points would tell the truth."""
        return self.is_complete and (count > 0 or self.can_be_clear)


class Watchdog:
    def __init__(self, node: CameraNode) -> None:
        self._node = node
        self._stamp = self._time = 0.0
        self._counts: dict[str, str] = {}
        self._outages = Outages()
        self.frames_since_proposals = 0
        self._problems: frozenset[Problem] = frozenset()  # of the last frame

    def note_frame(
        self, frame: Frame, readings: LiveReadings, sensors: Sensors, has_proposals: bool
    ) -> None:
        self._outages.now += frame.step if frame.restart else frame.time - self._time
        self._stamp, self._time = frame.stamp, frame.time
        self.frames_since_proposals = 0 if has_proposals else self.frames_since_proposals + 1
        for source in "camera", "depth", "pose":
            if getattr(readings, source) is not None:
                self._outages.see(source)
        before, self._counts = self._counts, sensors.counts()
        for name, count in self._counts.items():
            if count != before.get(name, "0"):
                self._outages.see(name)
        if has_proposals:
            self._outages.see("proposals")

    def judge(self, result: Result, sensors: Sensors) -> Verdict:
        result = expecting_ranges(result) if sensors.expects_ranges else result
        self._problems = result.problems
        self._report_problems()
        needs_proposals = self._node.settings.current.automatic_births
        if needs_proposals and not self._outages.was_seen("proposals"):
            return Verdict(result.located, result.is_complete)  # it follows only what it was shown
        if needs_proposals and self._lacks_proposals():
            return Verdict()
        return Verdict(result.located, result.is_complete, result.has_range_sensor)

    def report(self, sensors: Sensors) -> None:
        """Call it between frames too, or a slow camera's status would flicker."""
        self._report_problems()
        self._report_outages(sensors)

    def _is_out(self, source: str) -> bool:
        return self._outages.duration(source) > SENSOR_OUTAGE

    def _lacks_proposals(self) -> bool:
        is_long = self._outages.duration("proposals") > PROPOSALS_OUTAGE
        return is_long and self.frames_since_proposals > PROPOSALS_LAG

    def _report_problems(self) -> None:
        for name, text in PROBLEMS.items():
            if name in self._problems and name != "no_depth":  # whose cause is in the outages
                level: Level = "ERROR" if name in BLINDING else "WARN"
                self._node.report_fault(name.replace("_", " "), text, level)

    def _report_outages(self, sensors: Sensors) -> None:
        """Not for each frame, since finding a cause may mean asking the ROS graph."""
        node = self._node
        if self._is_out("camera"):  # depth and poses need it, so this is their cause too
            if cause := sensors.explain_calibration():
                node.report_fault(
                    "no calibration", cause, "ERROR" if sensors.expects_ranges else "WARN"
                )
        else:
            self._report_ranges(sensors)
            if self._is_out("pose") and (cause := sensors.explain_pose()):
                node.report_fault("no pose", cause)
        if self._lacks_proposals() and node.settings.current.automatic_births:
            node.report_fault("no proposals", "without bootstrap_node, only prompts start tracks")

    def _report_ranges(self, sensors: Sensors) -> None:
        if self._outages.now <= SENSOR_OUTAGE:  # the sensors may still be starting
            return
        tried, in_use = [each for each in sensors.tried_ranges if each.is_expected], sensors.in_use
        if "no_depth" in self._problems:
            self._node.report_fault("no depth", "; ".join(map(self._explain, tried)), "ERROR")
        elif in_use and (failed := tried[:-1]):
            causes = "; ".join(map(self._explain, failed))
            self._node.report_fault("fallback", f"{in_use} gives the ranges, since {causes}")

    def _explain(self, sensor: RangeInput) -> str:
        if self._outages.duration(f"{sensor.name}_received") > SILENCE:
            return sensor.topic.explain_silence()
        if self._is_out(f"{sensor.name}_used"):
            return sensor.explain(self._stamp)
        cause = f"{sensor.topic.name} has next to no new returns of a possible range in view"
        is_cut = sensor.topic.name.endswith("compressedDepth")
        return f"{cause}, and ends at its publisher's depth_max" if is_cut else cause
