"""Turn a camera's stamps, which may be zero, repeated or out of order, into steps of time."""

import math

NOMINAL_STEP = 1 / 30  # s; assumed until two stamps show the real rate
REWIND = 0.5  # s; a stamp further back than this is a restarted recording, not jitter
SHORTEST_STEP = 1e-3  # s; closer stamps come from a driver that stamps frames in bursts


class Clock:
    def __init__(self) -> None:
        self._latest: float | None = None
        self._step = NOMINAL_STEP

    def advance(self, stamp: float) -> tuple[float, bool]:
        """The positive time since the last frame, and whether time was rewound."""
        if not math.isfinite(stamp):
            raise ValueError(f"the stamp must be a finite number of seconds, not {stamp}")
        if self._latest is None:
            self._latest = stamp
            return self._step, False
        if stamp == 0:  # an unstamped frame
            return self._step, False
        elapsed = stamp - self._latest
        if elapsed < -REWIND:
            self._latest = stamp
            return self._step, True
        # After unstamped frames, the first real stamp says nothing about the rate.
        if elapsed >= SHORTEST_STEP and (self._latest != 0 or elapsed <= REWIND):
            self._step = elapsed
        self._latest = max(self._latest, stamp)
        return self._step, False
