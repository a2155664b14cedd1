"""What a node reports on `/diagnostics`. Imports no ROS."""

import threading
from collections import Counter, deque
from typing import Literal, get_args

Level = Literal["OK", "WARN", "ERROR"]
Event = Literal["received", "processed", "skipped", "late", "bad", "failed"]

LARGE_SHARE = 1 / 3  # of the frames; more than this skipped, or late, is a fault
PERIODS = 3  # between reports, over which the share is taken, so that one stall is no fault


class Health:
    """Counts frames since the start, and measures rates and latency since the last report."""

    def __init__(self, now: float) -> None:
        self._lock = threading.Lock()
        self._totals: Counter[str] = Counter()
        self._recent: Counter[str] = Counter()
        self._earlier: deque[Counter[str]] = deque(maxlen=PERIODS - 1)
        self._latencies: list[float] = []
        self._faults: dict[str, tuple[Level, str]] = {}  # the latest, by subject
        self._reported = now

    @property
    def has_received(self) -> bool:
        return self._totals["received"] > 0

    def count(self, event: Event) -> None:
        with self._lock:
            self._totals[event] += 1
            self._recent[event] += 1

    def processed(self, latency: float, is_late: bool = False) -> None:
        self.count("processed")
        if is_late:
            self.count("late")
        with self._lock:
            self._latencies.append(latency)

    def overload(self) -> list[tuple[str, str]]:
        """A subject and a cause for each way in which the node has lately not kept up."""
        with self._lock:
            counts = sum(self._earlier, self._recent.copy())
        skipped, late, processed = counts["skipped"], counts["late"], counts["processed"]
        faults = []
        if skipped > LARGE_SHARE * (total := skipped + processed):
            faults.append(("overloaded", f"{skipped} of the last {total} frames were skipped"))
        if late > LARGE_SHARE * processed:
            faults.append(("late", f"{late} of the last {processed} frames took over max_latency"))
        return faults

    def fault(self, level: Level, subject: str, cause: str) -> None:
        with self._lock:
            self._faults[subject] = level, f"{subject}: {cause}"

    def report(self, now: float) -> tuple[tuple[Level, str] | None, dict[str, str]]:
        """The faults since the last report as one, errors first, and the figures."""
        with self._lock:
            period, latencies = now - self._reported, self._latencies or [0.0]
            values = {
                "input_rate_hz": f"{self._recent['received'] / period:.1f}",
                "output_rate_hz": f"{self._recent['processed'] / period:.1f}",
                "mean_latency_ms": f"{1000 * sum(latencies) / len(latencies):.1f}",
                "max_latency_ms": f"{1000 * max(latencies):.1f}",
            }
            for event in get_args(Event):
                values[f"{event}_frames"] = str(self._totals[event])
            faults = sorted(self._faults.values(), key=lambda fault: fault[0] != "ERROR")
            self._earlier.append(self._recent)
            self._recent, self._latencies, self._faults, self._reported = Counter(), [], {}, now
        return (faults[0][0], " | ".join(text for _, text in faults)) if faults else None, values
