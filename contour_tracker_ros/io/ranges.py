"""Which range sensor a frame takes its depth from, for topics and bags alike."""

import math
import zlib
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from statistics import median
from typing import NamedTuple

import numpy as np

from contour_tracker_ros.clock import NOMINAL_STEP
from contour_tracker_ros.geometry.registration import in_metres
from contour_tracker_ros.limits import PLAUSIBLE_DEPTH
from contour_tracker_ros.result import Result

# The sensors from the best down, each with the share of the image that its returns must exceed.
RANGE_SENSORS = {"depth": 0.02, "cloud": 0.002, "scan": 0.0}
HANDOVER = 0.3  # s; the next sensor must take over while the tracker still carries the last depth
SAMPLED_COLUMNS = 64
OLDEST_SWEEP = 0.1  # s; a walker has left a lidar's returns by then
DEPTH_JITTER = 0.02  # s between the stamps of an image and of depth that was taken with it
HALF_FRAME = 0.55  # of a period, with room for jitter
RATE_SAMPLES = 5  # intervals from which a stream's period is taken


class Span(NamedTuple):
    """Seconds round a frame's stamp, in which a sensor's message belongs to that frame."""

    before: float
    after: float

    @classmethod
    def of_lidar(cls, frame_period: float) -> "Span":
        """A later sweep is nearer to the next frame. An earlier one may have missed its own."""
        return cls(OLDEST_SWEEP, min((frame_period or NOMINAL_STEP) / 2, OLDEST_SWEEP))

    @classmethod
    def of_depth(cls, tolerance: float | None, period: float) -> "Span":
        """Without a tolerance, depth that runs on a clock of its own goes to the nearest frame."""
        if tolerance is None or tolerance < 0:
            tolerance = min(max(HALF_FRAME * period, DEPTH_JITTER), OLDEST_SWEEP)
        return cls(tolerance, tolerance)

    def holds(self, offset: float) -> bool:
        return -self.before <= offset <= self.after


class Rate:
    """Of a stream's stamps."""

    def __init__(self, period: float = 0.0) -> None:
        self._intervals: deque[float] = deque(maxlen=RATE_SAMPLES)
        self.latest = -math.inf  # the stamp that came last
        self.period = period  # 0 while it is not known

    def add(self, stamp: float) -> None:
        if -math.inf < self.latest < stamp:
            self._intervals.append(stamp - self.latest)
            self.period = median(self._intervals)
        self.latest = stamp


class RangeChoice:
    """One sensor at a time, since a sparser one would replace the depth that the tracker carries.

    It only ranks the sensors. Whether the chosen one's depth is usable is for the tracker to say.
    """

    def __init__(self) -> None:
        self.in_use: str | None = None  # None if no sensor has given anything new
        self._news: dict[str, tuple[float, int]] = {}  # each one's last: the stamp and a checksum

    def choose(
        self, stamp: float, readings: Iterable[tuple[str, np.ndarray | None]]
    ) -> np.ndarray | None:
        """`readings` are in the order of RANGE_SENSORS, and are read only as far as needed."""
        self.in_use = first = None
        for name, depth in readings:
            if depth is not None:
                self._note(name, stamp, depth)
            if name in self._news and abs(stamp - self._news[name][0]) <= HANDOVER:
                self.in_use = name
                return depth
            first = depth if first is None else first
        return first

    def _note(self, name: str, stamp: float, depth: np.ndarray) -> None:
        sample = in_metres(depth[:, :: max(depth.shape[1] // SAMPLED_COLUMNS, 1)])
        checksum = zlib.crc32(sample.tobytes())
        is_new = name not in self._news or checksum != self._news[name][1]
        near, far = PLAUSIBLE_DEPTH
        is_return = ((sample > near) & (sample < far)) | np.isneginf(sample)
        if is_new and np.count_nonzero(is_return) > RANGE_SENSORS[name] * sample.size:
            self._news[name] = stamp, checksum


def expecting_ranges(result: Result) -> Result:
    """For a robot that has a range sensor. The tracker does not miss one that never gave depth."""
    if result.has_range_sensor:
        return result
    return replace(result, problems=result.problems | {"no_depth"})
