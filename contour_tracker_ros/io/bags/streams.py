"""Follow a bag's other topics in step with its images.

Each topic has a reader of its own that holds a message or two, so memory does not depend on the
bag's length, nor on how its topics are interleaved.
"""

import math
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

from contour_tracker_ros.geometry.transform_buffer import (
    TransformBuffer,
    TransformError,
    TransformPending,
)
from contour_tracker_ros.io.bags.reader import Bag, stamp_ns
from contour_tracker_ros.io.messages.lidar import sweep_time
from contour_tracker_ros.io.stamps import REWIND, SECOND

TF_DELAY_NS = SECOND  # how long after an image its transforms may have been recorded


class Moment(NamedTuple):
    stamp_ns: int  # in the header
    recorded_ns: int


class Nearest:
    """Follows a topic, and has the message that is nearest in time to each image."""

    def __init__(self, bag: Bag, topic: str | None) -> None:
        self._rest = bag.messages(topic or "")
        self._current, self._next = next(self._rest, None), next(self._rest, None)

    def to(self, moment: Moment) -> Any:
        if self._current is None:
            raise ValueError("the topic has no readable message")

        stamp = moment.stamp_ns / SECOND

        def distance(entry: tuple[int, Any]) -> tuple[float, int]:
            return abs(sweep_time(entry[1]) - stamp), abs(entry[0] - moment.recorded_ns)

        # After a rewind the next message is far away, until the images have rewound too.
        while self._next and (
            distance(self._next) <= distance(self._current)
            or (sweep_time(self._next[1]) < stamp and self._next[0] <= moment.recorded_ns)
        ):
            self._current, self._next = self._next, next(self._rest, None)
        return self._current[1]


class Transforms:
    """Reads TF only as far as each image needs."""

    def __init__(self, bag: Bag, topics: Collection[str]) -> None:
        self.buffer, static = TransformBuffer(), [n for n in topics if n.endswith("tf_static")]
        for _, message in bag.messages(*static):  # they hold wherever they were recorded
            with suppress(ValueError):
                self.buffer.add_message(message, static=True)
        self._rest = bag.messages(*set(topics).difference(static))
        self._next = next(self._rest, None)
        self._stamp_ns = 0

    def until(self, target: str, source: str, moment: Moment, ahead: float = 0) -> TransformBuffer:
        """`ahead` is the seconds after the image that are needed too."""
        if moment.stamp_ns < self._stamp_ns - REWIND:  # the buffer's times are another run's
            while self._next and self._next[0] <= moment.recorded_ns + TF_DELAY_NS:
                self._take()
        while not moment.stamp_ns and self._next and self._next[0] <= moment.recorded_ns:
            self._take()  # a zero stamp means the latest
        self._stamp_ns = moment.stamp_ns
        stamp = moment.stamp_ns / SECOND + ahead
        while self._is_due(moment) and self._lacks(target, source, stamp):
            self._take()
        return self.buffer

    def check_connected(self, target: str, source: str) -> None:
        """Raises TransformError unless TF joins the two frames at some time."""
        while self._next and not self.buffer.connects(target, source):
            self._take()
        with suppress(TransformPending):
            self.buffer.lookup(target, source, math.inf)

    def _is_due(self, moment: Moment) -> bool:
        if self._next is None:
            return False
        recorded_ns, message = self._next
        is_near = any(abs(stamp_ns(t) - moment.stamp_ns) < TF_DELAY_NS for t in message.transforms)
        return is_near or recorded_ns <= moment.recorded_ns + TF_DELAY_NS

    def _lacks(self, target: str, source: str, stamp: float) -> bool:
        try:
            self.buffer.lookup(target, source, stamp)
        except TransformError as error:
            return isinstance(error, TransformPending) or not self.buffer.connects(target, source)
        return False

    def _take(self) -> None:
        assert self._next
        with suppress(ValueError):  # an invalid transform shows as a gap, if it matters
            self.buffer.add_message(self._next[1])
        self._next = next(self._rest, None)
