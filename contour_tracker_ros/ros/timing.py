"""When a frame waits for a sensor, which depth image is its own, and how long one was missed."""

import math
import time
from collections import deque
from collections.abc import Callable
from statistics import median, quantiles
from typing import Generic, NamedTuple, TypeVar

Item = TypeVar("Item")

VAIN_WAITS = 3  # in a row, after which a source counts as late or dead
LAG_SAMPLES = 15  # frames from which a source's usual lag is taken
MARGIN = 0.003  # s beyond the usual lags
BACKLOG = 8  # depth images that may come before their frames
RATE_SAMPLES = 5  # intervals from which the time of the next depth image is predicted


class Times(NamedTuple):
    """Of a message, on the monotonic clock."""

    sent: float  # off by a constant, if the sender's clock is
    arrival: float


class _Wait(NamedTuple):
    has_arrived: Callable[[], bool]
    sent: float
    limit: float


class Waiter:
    """Lets frames wait for a source only while that tends to pay, and as long as it usually takes.

    A frame that waited longer for a message that was lost would hold up the next ones too.
    """

    def __init__(self, receive: Callable[[float], None]) -> None:
        """`receive` waits at most so many seconds for the source, and takes what it has sent."""
        self._receive = receive
        self._misses = 0
        self._lags: deque[float] = deque(maxlen=LAG_SAMPLES)
        self._missed: _Wait | None = None

    @property
    def is_expecting(self) -> bool:
        """Whether what the last frame went without could still come in time."""
        return self._missed is not None and time.monotonic() < self._missed.limit

    def wait(self, has_arrived: Callable[[], bool], frame: Times, timeout: float) -> None:
        limit, ready, self._missed = frame.arrival + timeout, frame.arrival, None
        deadline = min(frame.sent + self._longest_usual_lag(), limit)
        while not has_arrived():
            left = deadline - time.monotonic()
            if left <= 0 or self._misses >= VAIN_WAITS:
                self._misses, self._missed = self._misses + 1, _Wait(has_arrived, frame.sent, limit)
                return
            self._receive(left)
            ready = max(time.monotonic(), ready)
        self._misses = 0
        self._lags.append(ready - frame.sent)

    def notify(self, arrival: float) -> None:
        """The source has sent something. If waiting would have paid, the next frame waits again."""
        missed = self._missed
        if missed and arrival < missed.limit and missed.has_arrived():
            self._lags.append(arrival - missed.sent)
            self._misses, self._missed = 0, None

    def _longest_usual_lag(self) -> float:
        """From the sending of a frame. It covers an even spread of lags, but no outlier."""
        if len(self._lags) < LAG_SAMPLES // 2:
            return math.inf
        _, middle, upper = quantiles(self._lags)
        return upper + 2 * (upper - middle) + MARGIN


class StampedQueue(Generic[Item]):
    """The latest few items of a stream, which are taken by their stamps."""

    def __init__(self) -> None:
        self._items: deque[tuple[float, Item]] = deque(maxlen=BACKLOG)
        self._intervals: deque[float] = deque(maxlen=RATE_SAMPLES)
        self.latest = -math.inf  # the stamp that came last

    def put(self, stamp: float, item: Item) -> None:
        if -math.inf < self.latest < stamp:
            self._intervals.append(stamp - self.latest)
        self._items.append((stamp, item))
        self.latest = stamp

    def is_due(self, stamp: float, tolerance: float) -> bool:
        """Whether an item for that stamp is still to come, as it is not in a slower stream."""
        return self.latest + median(self._intervals or [0]) <= stamp + tolerance

    def has_reached(self, stamp: float, tolerance: float) -> bool:
        return bool(self._items) and self.latest >= stamp - tolerance

    def take(self, stamp: float, tolerance: float) -> Item | None:
        """The nearest item within the tolerance, the newest of equals. Older ones go with it."""
        gaps = [abs(each - stamp) for each, _ in self._items]
        if not gaps or min(gaps) > tolerance:
            return None
        for _ in range(len(gaps) - 1 - gaps[::-1].index(min(gaps))):
            self._items.popleft()
        return self._items.popleft()[1]


class Outages:
    """How long each source has been missed, in the camera's time and not the machine's."""

    def __init__(self) -> None:
        self.now = 0.0
        self._last_seen: dict[str, float] = {}

    def see(self, source: str, when: float | None = None) -> None:
        self._last_seen[source] = self.now if when is None else when

    def was_seen(self, source: str) -> bool:
        return source in self._last_seen

    def duration(self, source: str) -> float:
        """Since the source was last seen, or since the start."""
        return self.now - self._last_seen.get(source, 0.0)
