"""When a frame waits for a sensor, which message is its own, and how long one was missed."""

import math
from collections import deque
from collections.abc import Callable
from statistics import quantiles
from typing import Generic, NamedTuple, TypeVar

from contour_tracker_ros.io.ranges import Rate, Span

Item = TypeVar("Item")

VAIN_WAITS = 3  # in a row, after which a source counts as too late or dead
LAG_SAMPLES = 15  # frames from which a source's usual lag is taken
MARGIN = 0.003  # s beyond the usual lags
JITTER = 0.15  # share of its lag by which a late source may be later still
BACKLOG = 8  # images or clouds that may come before their turn


class Times(NamedTuple):
    """Of a message, on the monotonic clock."""

    sent: float  # off by a constant, if the sender's clock is
    arrival: float


class Moment(NamedTuple):
    """What a source needs to know of a frame."""

    stamp: float
    frame_id: str  # the optical one
    times: Times


class Limits(NamedTuple):
    """The seconds that a frame may wait for a source."""

    unknown: float  # while the source's lag is not known
    longest: float


class Waiter:
    """Lets frames wait for a source only while that tends to pay, and as long as it usually takes.

    A frame that waited longer for a message that was lost would hold up the next ones too.
    """

    def __init__(self, limits: Callable[[], Limits]) -> None:
        self._limits = limits
        self._misses = 0
        self._lags: deque[float] = deque(maxlen=LAG_SAMPLES)  # from the sending of a frame
        self._usual = self._longest = -math.inf  # lags
        self._unanswered: list[Moment] = []  # also those that went on without

    def is_expecting(self, now: float) -> bool:
        """Whether something could still come in time for a recent frame."""
        oldest = now - self._limits().longest
        self._unanswered = [each for each in self._unanswered if each.times.arrival >= oldest]
        return bool(self._unanswered)

    def watch(self, frame: Moment, has_arrived: bool) -> None:
        if has_arrived:
            self._learn(frame.times, frame.times.arrival)
        else:
            self._unanswered.append(frame)

    def notify(self, arrival: float, answers: Callable[[Moment], bool]) -> None:
        """The source has sent something. If waiting would have paid, the next frames wait."""
        self.is_expecting(arrival)
        frames, self._unanswered = self._unanswered, []
        for frame in frames:
            if answers(frame):
                self._learn(frame.times, arrival)
            else:
                self._unanswered.append(frame)

    def miss(self) -> None:
        """A frame went on without."""
        self._misses += 1

    def deadline(self, frame: Times) -> float:
        """When the frame stops waiting."""
        is_known = len(self._lags) >= LAG_SAMPLES // 2
        return self._after(frame, self._longest, 0 if is_known else self._limits().unknown)

    def usual_time(self, frame: Times) -> float:
        """When a frame has its message, as a rule."""
        return self._after(frame, self._usual, 0)

    def _after(self, frame: Times, lag: float, least: float) -> float:
        if self._misses >= VAIN_WAITS:
            return frame.arrival
        wait = max(frame.sent + lag - frame.arrival, least)
        return frame.arrival + min(wait, self._limits().longest)

    def _learn(self, frame: Times, arrival: float) -> None:
        self._misses = 0
        self._lags.append(max(arrival, frame.arrival) - frame.sent)
        _, middle, upper = quantiles([*self._lags] * 2)  # twice, since it needs two
        # This covers an even spread of lags, but no outlier.
        late = max(arrival - frame.arrival, 0)
        self._usual, self._longest = middle, upper + 2 * (upper - middle) + JITTER * late + MARGIN


class StampedQueue(Generic[Item]):
    """The latest few items of a stream, which are taken by their stamps."""

    def __init__(self, length: int = BACKLOG) -> None:
        self._items: deque[tuple[float, Item]] = deque(maxlen=length)
        self.rate = Rate()

    def put(self, stamp: float, item: Item) -> None:
        self._items.append((stamp, item))
        self.rate.add(stamp)

    def has(self, stamp: float, tolerance: float) -> bool:
        return any(abs(each - stamp) <= tolerance for each, _ in self._items)

    def is_due(self, stamp: float, tolerance: float) -> bool:
        """Whether an item for that stamp is still to come, as it is not in a slower stream."""
        is_next = self.rate.latest + self.rate.period <= stamp + tolerance
        return is_next and not self.has(stamp, tolerance)

    def take(self, stamp: float, span: Span) -> Item | None:
        """The nearest item within the span, the newest of equals. Older ones go with it."""
        offsets = [each - stamp for each, _ in self._items]
        gaps = [abs(each) if span.holds(each) else math.inf for each in offsets]
        if min(gaps, default=math.inf) == math.inf:
            return None
        for _ in range(len(gaps) - 1 - gaps[::-1].index(min(gaps))):
            self._items.popleft()
        return self._items.popleft()[1]


class Outages:
    """How long each source has been missed, in the camera's time and not the machine's."""

    def __init__(self) -> None:
        self.now = 0.0
        self._last_seen: dict[str, float] = {}

    def see(self, source: str) -> None:
        self._last_seen[source] = self.now

    def was_seen(self, source: str) -> bool:
        return source in self._last_seen

    def duration(self, source: str) -> float:
        """Since the source was last seen, or since the start."""
        return self.now - self._last_seen.get(source, 0.0)
