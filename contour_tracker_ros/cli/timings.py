"""How long each stage takes a frame, in memory that does not grow with the frames."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

STEPS_A_MILLISECOND = 10


class Timings:
    def __init__(self) -> None:
        self._histograms: dict[str, Counter[int]] = defaultdict(Counter)

    def add(self, seconds: Mapping[str, float]) -> None:
        """One frame's, by stage."""
        for stage, elapsed in seconds.items():
            self._histograms[stage][round(elapsed * 1e3 * STEPS_A_MILLISECOND)] += 1

    def summary(self) -> dict[str, dict[str, float]]:
        """In milliseconds."""
        return {stage: _statistics(histogram) for stage, histogram in self._histograms.items()}


def _statistics(histogram: Counter[int]) -> dict[str, float]:
    steps, counts = np.array(sorted(histogram.items())).T
    median, p99 = steps[np.searchsorted(counts.cumsum(), np.array([0.5, 0.99]) * counts.sum())]
    mean = np.average(steps, weights=counts)
    values = {"mean": mean, "median": median, "p99": p99, "max": steps[-1]}
    return {name: round(float(value) / STEPS_A_MILLISECOND, 1) for name, value in values.items()}
