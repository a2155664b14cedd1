"""What happened in a run, gathered from its records in one pass that keeps few of them."""

import math
import statistics
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from contour_tracker_ros.io.run.records import Record

PATH_INTERVAL = 0.2  # s between the kept points of a path
SPEED_WINDOW = 0.5  # s; the top speed is a median over this, so that one bad frame cannot set it
# The tracker bears with a sensor for a while before it reports a fault: the sensor, and seconds.
# To import its own constants would load numba, so a test keeps these equal to them.
REPORTED_AFTER = {
    "frozen": ("camera", 0.5),
    "no_depth": ("depth", 0.5),
    "bad_depth": ("depth", 0.5),
    "no_pose": ("pose", 1.0),
    "bad_pose": ("pose", 0.5),
}


class Moment(NamedTuple):
    value: float
    time: float


class BestView(NamedTuple):
    """Where a track can be seen."""

    area: float
    position: int  # among the run's frames
    box: list[float]


@dataclass
class Intervals:
    """The stretches of consecutive frames in which something held, as first and last times."""

    spans: list[list[float]] = field(default_factory=list)
    frames: int = 0
    first_position: int = 0
    last_position: int = -2

    def add(self, position: int, time: float) -> None:
        if position == self.last_position:
            return
        if position == self.last_position + 1:
            self.spans[-1][1] = time
        else:
            self.spans.append([time, time])
        if not self.frames:
            self.first_position = position
        self.frames += 1
        self.last_position = position


@dataclass
class TrackHistory:
    id: int
    label: str = ""
    present: Intervals = field(default_factory=Intervals)
    occluded: Intervals = field(default_factory=Intervals)
    ahead: float | None = None  # when it first covered the image's middle column
    nearest: Moment | None = None
    best_view: BestView | None = None
    path: list[tuple[float, list[float]]] = field(default_factory=list)  # in the fixed frame
    _confidence_sum: float = 0.0
    _fastest: Moment | None = None  # of the finished windows
    _speeds: list[Moment] = field(default_factory=list)  # the open window

    @property
    def first(self) -> float:
        return self.present.spans[0][0]

    @property
    def last(self) -> float:
        return self.present.spans[-1][1]

    @property
    def confidence(self) -> float:
        """The mean; NaN for masks that come without one."""
        return self._confidence_sum / self.present.frames

    @property
    def fastest(self) -> Moment | None:
        return self._fastest or (statistics.median_low(self._speeds) if self._speeds else None)

    def add(self, position: int, frame: Record, track: Record, middle: float | None) -> None:
        time = frame["time"]
        self.present.add(position, time)
        if track["state"] == "occluded":
            self.occluded.add(position, time)
        self.label = track.get("label") or self.label
        self._confidence_sum += track.get("confidence", math.nan)
        if track.get("position") and frame.get("coordinate_frame") == "fixed":
            _extend(self.path, time, track["position"])
        # While a track is hidden its place is only a prediction, which sets no record.
        box = track.get("visible_box") or track["box"]
        if box[2] > 0 and ("visible_box" in track or track["state"] == "tracking"):
            self._add_view(position, time, track, box, middle)

    def _add_view(
        self, position: int, time: float, track: Record, box: list[float], middle: float | None
    ) -> None:
        area = box[2] * box[3] * track.get("visible_fraction", 1) * track.get("confidence", 1)
        if self.best_view is None or area > self.best_view.area:
            self.best_view = BestView(area, position, box)
        if self.ahead is None and middle is not None and box[0] <= middle <= box[0] + box[2]:
            self.ahead = time
        if track.get("range") is not None:
            moment = Moment(track["range"], time)
            self.nearest = min(self.nearest or moment, moment)
        if track.get("linear_velocity"):
            self._speeds.append(Moment(math.hypot(*track["linear_velocity"]), time))
            if time - self._speeds[0].time >= SPEED_WINDOW:
                median = statistics.median_low(self._speeds)
                self._fastest, self._speeds = max(self._fastest or median, median), []


@dataclass
class History:
    start: float = 0.0
    end: float = 0.0
    times: list[float] = field(default_factory=list)  # of each frame
    has_evidence: bool = False  # the video shows features and candidates
    tracks: dict[int, TrackHistory] = field(default_factory=dict)
    poses: list[tuple[float, np.ndarray]] = field(default_factory=list)
    problems: dict[str, Intervals] = field(default_factory=lambda: defaultdict(Intervals))
    rejections: dict[str, Intervals] = field(default_factory=lambda: defaultdict(Intervals))
    refusals: list[tuple[float, str]] = field(default_factory=list)

    @property
    def period(self) -> float:
        """The mean seconds between frames."""
        return (self.end - self.start) / max(len(self.times) - 1, 1)

    def format_time(self, time: float) -> str:
        """With enough decimals to tell one frame from the next."""
        decimals = 3 if 0 < self.period < 0.0099 else 2 if 0 < self.period < 0.099 else 1
        return f"{time:.{decimals}f} s"


def gather_history(records: Iterable[Record], width: int | None = None) -> History:
    """`width` is the image's. Fields that older runs and other methods lack are passed over."""
    history = History()
    last_faults: dict[str, int] = {}  # for each sensor, the position of its last reported fault
    for position, frame in enumerate(records):
        history.end = time = frame["time"]
        history.times.append(time)
        history.has_evidence |= "candidates" in frame
        if position == 0:
            history.start = time
        for track in frame["tracks"]:
            if track["id"] not in history.tracks:
                history.tracks[track["id"]] = TrackHistory(track["id"])
            history.tracks[track["id"]].add(position, frame, track, width and width / 2)
        if frame.get("pose"):
            _extend(history.poses, time, np.array(frame["pose"]))
        for problem in frame.get("problems", ()):
            first = position
            if problem in REPORTED_AFTER:
                sensor, delay = REPORTED_AFTER[problem]
                unmarked = min(last_faults.get(sensor, -1) + 1, position)
                first = bisect_left(history.times, time - delay - 1e-6, unmarked)
                last_faults[sensor] = position
            for each in range(first, position + 1):
                history.problems[problem].add(each, history.times[each])
        for candidate in frame.get("candidates", ()):
            history.rejections[candidate["reason"]].add(position, time)
        history.refusals += [(time, refusal) for refusal in frame.get("refusals", ())]
    return history


def _extend(path: list, time: float, point: object) -> None:
    """The last point is always the newest, so that a path ends where its track did."""
    if len(path) > 1 and path[-1][0] - path[-2][0] < PATH_INTERVAL:
        path.pop()
    path.append((time, point))
