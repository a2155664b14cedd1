"""Follow clusters of features from frame to frame, until the evidence for one is enough."""

from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from contour_tracker_ros.bootstrap.clusters import Cluster
from contour_tracker_ros.bootstrap.extraction import WITNESSES
from contour_tracker_ros.frame import INDEPENDENT
from contour_tracker_ros.scene_motion.features import PROCESS_NOISE, Features
from contour_tracker_ros.vision.kalman import PointFilters
from contour_tracker_ros.vision.statistics import median

SAME_REGION = 0.15  # Dice of two feature sets, (2)
MOST_GROWTH = 2.0  # of its features in a frame, before a region has to prove itself again
LONGEST_GAP = 0.05  # s for which a region has been missed, after which the next miss ends it
PROOF = 1.0  # evidence that confirms a region
MOST_A_FRAME = 0.99  # so that one frame proves nothing
LEAST_A_FRAME = -0.5
CEILING = 2.0  # so that a region which stops moving is let go within a few frames


@dataclass(eq=False)
class FeatureRegion:
    id: int
    feature_ids: frozenset[int] = frozenset()
    cluster: Cluster | None = None  # this frame's; None if it was missed
    evidence: float = 0.0
    missed_for: float = 0.0  # s
    frames: int = 0  # in which it was proposed
    filter: PointFilters = field(default_factory=lambda: PointFilters(PROCESS_NOISE, noise=0.5))
    shapes: deque[np.ndarray] = field(default_factory=lambda: deque(maxlen=WITNESSES))

    @property
    def confirmed(self) -> bool:
        return self.evidence > PROOF

    def follow(self, steps: np.ndarray, seconds: float) -> None:
        """Members come and go, so the filter follows their median step, not their centre."""
        step = [median(axis) for axis in steps.T.copy()]
        self.filter.update(self.filter.positions + step, seconds)

    def evidence_for(self, feature_ids: frozenset[int]) -> float:
        """The evidence that passes to a cluster; little, if it swelled far beyond this region."""
        return self.evidence * min(MOST_GROWTH * len(self.feature_ids) / len(feature_ids), 1)


def dice(a: frozenset[int], b: frozenset[int]) -> float:
    """Equation (1)."""
    return 2 * len(a & b) / max(len(a) + len(b), 1)


class Regions:
    def __init__(self) -> None:
        self.all: list[FeatureRegion] = []
        self._last_id = 0

    def confirmed(self) -> list[tuple[FeatureRegion, Cluster]]:
        """The proven regions that this frame showed, with their clusters, the largest first."""
        return [(each, each.cluster) for each in self.all if each.confirmed and each.cluster]

    def feedback(
        self, features: Features, parallax: np.ndarray, seconds: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the confirmed regions' features, and of those that still move like them.

        This keeps a slow limb or a noisy feature from falling out of its region.
        """
        movers, held = np.zeros((2, len(features.ids)), bool)
        for region in self.all:
            if region.confirmed:
                ids = np.fromiter(region.feature_ids, np.int64)
                rows = np.searchsorted(features.ids, ids)
                rows = rows[features.ids.take(rows, mode="clip") == ids]
                apart = np.hypot(*(features.steps[rows] - region.filter.velocities * seconds).T)
                movers[rows] = True
                held[rows[apart < np.hypot(*parallax[rows].T)]] = True
        return movers, held

    def update(
        self, clusters: list[Cluster], features: Features, seconds: float, bar: float = 0.0
    ) -> None:
        """A cluster adds evidence as far as its score exceeds the `bar`."""
        earlier, unclaimed, self.all = self.all, set(self.all), []
        weight = min(seconds / INDEPENDENT, 1)
        for cluster in sorted(clusters, key=lambda each: -len(each.members)):
            ids = frozenset(features.ids[cluster.members].tolist())
            touched = (each for each in earlier if not ids.isdisjoint(each.feature_ids))
            sources = [each for each in touched if dice(each.feature_ids, ids) > SAME_REGION]
            evidence = max((each.evidence_for(ids) for each in sources), default=0.0)
            evidence += weight * min(max(cluster.score - bar, LEAST_A_FRAME), MOST_A_FRAME)
            if evidence <= 0:
                continue
            parents = [each for each in sources if each in unclaimed]
            if parents:
                source = max(parents, key=lambda each: dice(each.feature_ids, ids))
                region = replace(source, missed_for=0.0)
            else:
                self._last_id = self._last_id % 32767 + 1
                region = FeatureRegion(self._last_id)
                region.filter.add(np.zeros((1, 2)))
            unclaimed -= set(parents)
            region.feature_ids, region.cluster = ids, cluster
            region.evidence = min(evidence, CEILING)
            region.follow(features.steps[cluster.members], seconds)
            self.all.append(region)
        for region in earlier:
            if region in unclaimed and region.missed_for < LONGEST_GAP:
                region.cluster, region.missed_for = None, region.missed_for + seconds
                self.all.append(region)
