"""Turn a camera's stamps, which may be zero, repeated or out of order, into steps of time."""

import math
from collections import deque
from statistics import median_low

NOMINAL_STEP = 1 / 30  # s; assumed until two stamps show the real rate
REWIND = 0.5  # s; a stamp further back than this is a restarted recording, not jitter
SHORTEST_STEP = 1e-3  # s; closer stamps come from a driver that stamps frames in bursts
STEPS = 5  # from which the usual one is taken, so that a gap does not count


class Clock:
    def __init__(self) -> None:
        self._latest: float | None = None
        self._steps: deque[float] = deque(maxlen=STEPS)

    def advance(self, stamp: float, interval: float | None = None) -> tuple[float, bool]:
        """The positive time since the last frame, and whether time was rewound.

        `interval` is that time by another clock, for a camera whose stamps have never risen.
        """
        if not math.isfinite(stamp):
            raise ValueError(f"the stamp must be a finite number of seconds, not {stamp}")
        if self._latest is None:
            self._latest = stamp
            return NOMINAL_STEP, False
        usual = median_low(self._steps or [max(interval or NOMINAL_STEP, SHORTEST_STEP)])
        if stamp == 0:  # an unstamped frame
            return usual, False

        elapsed, was_unstamped = stamp - self._latest, self._latest == 0
        if elapsed < -REWIND:
            self._latest = stamp
            return usual, True
        self._latest = max(self._latest, stamp)
        # After unstamped frames, the first real stamp says nothing about the rate.
        if elapsed < SHORTEST_STEP or (was_unstamped and elapsed > REWIND):
            return usual, False
        self._steps.append(elapsed)
        return elapsed, False
