"""Holds images until their depth and pose have come. Imports no ROS."""

import math
from collections.abc import Sequence
from typing import Generic, Protocol

from contour_tracker_ros.ros.inputs.timing import Item, Moment, Waiter


class Awaited(Protocol):
    """A source that frames may wait for."""

    waiter: Waiter

    def is_due(self, frame: Moment) -> bool:
        """Whether its message for the frame is still to come."""


class FrameQueue(Generic[Item]):
    def __init__(self) -> None:
        self._frames: list[tuple[Moment, Item]] = []

    def put(self, frame: Moment, image: Item) -> None:
        self._frames.append((frame, image))

    def ready_at(self, sources: Sequence[Awaited]) -> float:
        """When the oldest frame stops waiting, if nothing more comes."""
        return _ready_at(self._frames[0][0], sources) if self._frames else math.inf

    def take(self, sources: Sequence[Awaited], now: float) -> list[tuple[Moment, Item]]:
        """The frame to process, if any, after those that it has overtaken.

        One message of a slow and late sensor frees several frames at once. None of them is behind
        its usual time, so none is skipped.
        """
        for index in reversed(range(len(self._frames))):
            frame = self._frames[index][0]
            is_early = index and any(each.waiter.usual_time(frame.times) > now for each in sources)
            if not is_early and _ready_at(frame, sources) <= now:
                for each in sources:
                    if each.is_due(frame):
                        each.waiter.miss()
                taken, self._frames = self._frames[: index + 1], self._frames[index + 1 :]
                return taken
        return []


def _ready_at(frame: Moment, sources: Sequence[Awaited]) -> float:
    deadlines = (each.waiter.deadline(frame.times) for each in sources if each.is_due(frame))
    return max(deadlines, default=-math.inf)
