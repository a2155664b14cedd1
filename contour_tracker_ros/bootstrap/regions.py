"""Follow clusters of features from frame to frame, until the evidence for one is enough."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from contour_tracker_ros.bootstrap.clusters import Cluster
from contour_tracker_ros.bootstrap.extraction import WITNESSES
from contour_tracker_ros.scene_motion.features import Features
from contour_tracker_ros.vision.kalman import PointFilters
from contour_tracker_ros.vision.statistics import median

SAME_REGION = 0.15  # Dice of two feature sets, (2)
MOST_GROWTH = 2.0  # of its features in a frame, before a region has to prove itself again
FADING = 0.9  # of the evidence, a frame
PROOF = 1.0  # evidence that confirms a region
MOST_A_FRAME = 0.99  # so that one frame proves nothing
LEAST_A_FRAME = -0.5
CEILING = 2.0  # so that a region which stops moving is let go within a few frames


@dataclass(eq=False)
class Region:
    id: int
    feature_ids: frozenset[int] = frozenset()
    members: np.ndarray | None = None  # a mask over this frame's features; None if it was missed
    evidence: float = 0.0
    filter: PointFilters = field(default_factory=lambda: PointFilters(100.0, noise=0.5))
    shapes: deque[np.ndarray] = field(default_factory=lambda: deque(maxlen=WITNESSES))

    @property
    def confirmed(self) -> bool:
        return self.evidence > PROOF

    def follow(self, steps: np.ndarray, seconds: float) -> None:
        """Members come and go, so the filter follows their median step, not their centre."""
        step = [median(axis) for axis in steps.T]
        self.filter.update(self.filter.positions + step, seconds)

    def legacy(self, feature_ids: frozenset[int]) -> float:
        """The evidence that passes to a cluster; little, if it swelled far beyond this region."""
        return self.evidence * min(MOST_GROWTH * len(self.feature_ids) / len(feature_ids), 1)


def dice(a: frozenset[int], b: frozenset[int]) -> float:
    """Equation (1)."""
    return 2 * len(a & b) / max(len(a) + len(b), 1)


class Regions:
    def __init__(self) -> None:
        self.all: list[Region] = []
        self._last_id = 0

    def confirmed(self) -> list[tuple[Region, np.ndarray]]:
        """The proven regions that this frame showed, with their members, the largest first."""
        return [(r, r.members) for r in self.all if r.confirmed and r.members is not None]

    def held(self, features: Features, parallax: np.ndarray, seconds: float) -> np.ndarray:
        """The members that still move more like their region than like the background.

        This feedback keeps a slow limb or a noisy feature from falling out of a confirmed region.
        """
        held = np.zeros(len(features.ids), bool)
        for region in self.all:
            if region.confirmed:
                apart = np.hypot(*(features.steps - region.filter.velocities * seconds).T)
                held |= self._among(features, region) & (apart < np.hypot(*parallax.T))
        return held

    def movers(self, features: Features) -> np.ndarray:
        movers = np.zeros(len(features.ids), bool)
        for region in self.all:
            if region.confirmed:
                movers |= self._among(features, region)
        return movers

    def update(self, clusters: list[Cluster], features: Features, seconds: float) -> None:
        earlier, unclaimed, self.all = self.all, set(self.all), []
        for cluster in sorted(clusters, key=lambda each: -np.count_nonzero(each.members)):
            ids = frozenset(features.ids[cluster.members].tolist())
            sources = [each for each in earlier if dice(each.feature_ids, ids) > SAME_REGION]
            evidence = FADING * max((each.legacy(ids) for each in sources), default=0.0)
            evidence += min(max(cluster.surprise, LEAST_A_FRAME), MOST_A_FRAME)
            if evidence <= 0:
                continue
            heirs = [each for each in sources if each in unclaimed]
            if heirs:
                source = max(heirs, key=lambda each: dice(each.feature_ids, ids))
                region = Region(source.id, filter=source.filter, shapes=source.shapes)
            else:
                self._last_id = self._last_id % 32767 + 1
                region = Region(self._last_id)
                region.filter.add(np.zeros((1, 2)))
            unclaimed -= set(heirs)
            region.feature_ids, region.members = ids, cluster.members
            region.evidence = min(evidence, CEILING)
            region.follow(features.steps[cluster.members], seconds)
            self.all.append(region)
        for region in earlier:
            if region in unclaimed and region.members is not None:  # one missed frame is forgiven
                region.members = None
                self.all.append(region)

    @staticmethod
    def _among(features: Features, region: Region) -> np.ndarray:
        ids = np.sort(np.fromiter(region.feature_ids, np.int64))
        return ids.take(np.searchsorted(ids, features.ids), mode="clip") == features.ids
