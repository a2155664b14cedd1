"""Regions from 3-D evidence: connected surfaces that appeared, or whose features move."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.scene_motion.depth_change import (
    APPEARED,
    FLOOR,
    SCENERY,
    STAYED,
    DepthChange,
    on_own_surface,
)
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.scene_motion.rigid import DEPTH_LIFE
from contour_tracker_ros.vision.compiled import Byte, kernel, pixelwise
from contour_tracker_ros.vision.surfaces import cross_table, looked_up, surfaces

FEWEST_PIXELS = 30  # at half the working resolution
APPEARED_SHARE = 0.15
APPROACH = 0.3  # tolerances; the noise averages out over a surface
STAYED_SHARE = 0.7
MOVING_FEATURES = 3
AREA_A_FEATURE = 200  # pixels that one moving feature may speak for
RIM = 2  # pixels
THICK = np.ones((3, 3), np.uint8)
SAME_PLACE = 0.2  # share of a surface that it must have in common with the last image's
SAME_DEPTH = 0.3  # log ratio
PROOF = 0.06  # s from the first sighting to the last


@dataclass(frozen=True, eq=False)
class DepthRegion:
    id: int
    depth: float  # m
    first_seen: float
    last_seen: float

    @property
    def confirmed(self) -> bool:
        return self.last_seen - self.first_seen >= PROOF


def moving_surfaces(motion: SceneMotion, change: DepthChange) -> tuple[np.ndarray, list[float]]:
    """Labels of the surfaces that move on their own, from the largest down, and their depths."""
    points = motion.features.points / 2
    none = np.zeros(len(points), bool)
    moving, still = (motion.rigid.moving, motion.rigid.still) if motion.rigid else (none, none)
    moving = moving & on_own_surface(change.inverse, points, change.tolerance(0))
    # Slivers come of ragged edges and errors of timing.
    free = cv2.morphologyEx(_free(change.inverse, change.flags), cv2.MORPH_OPEN, THICK)
    solid = cv2.morphologyEx(change.flags & APPEARED, cv2.MORPH_OPEN, THICK)
    labels, count = surfaces(change.inverse * free, *change.surface_step)
    movers, stills = _count_features(labels, count, points, moving, still)
    sums = _sums(labels, count, change.inverse, solid, change.flags, change.approach)
    found = _moving(sums, movers, stills).nonzero()[0]
    found = found[(-sums[found, 0]).argsort(kind="stable")]
    ranks = np.zeros(count, np.uint16)
    ranks[found] = np.arange(1, len(found) + 1)
    return looked_up(labels, ranks), (sums[found, 0] / sums[found, 1]).tolist()


@pixelwise
def _free(inverse: float, flags: int) -> Byte:
    return (inverse > 0) & (flags & (FLOOR | SCENERY) == 0)


@kernel
def _sums(
    labels: np.ndarray,
    count: int,
    inverse: np.ndarray,
    appeared: np.ndarray,
    flags: np.ndarray,
    approach: np.ndarray,
) -> np.ndarray:
    """For each surface: its area, and its sums of inverse depth, appeared, stayed and approach."""
    sums, surface = np.zeros((count, 5)), labels.ravel()
    depths, new, bits, nearer = inverse.ravel(), appeared.ravel(), flags.ravel(), approach.ravel()
    for k in range(len(surface)):
        label = surface[k]
        if label > 0:
            sums[label, 0] += 1
            sums[label, 1] += depths[k]
            sums[label, 2] += new[k] > 0
            sums[label, 3] += bits[k] & STAYED > 0
            sums[label, 4] += nearer[k]
    return sums


@kernel
def _count_features(
    labels: np.ndarray, count: int, points: np.ndarray, moving: np.ndarray, still: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How many move, and how many are still, on each surface."""
    movers, stills, (height, width) = np.zeros(count), np.zeros(count), labels.shape
    for k in range(len(points)):
        label = labels[int(points[k, 1]), int(points[k, 0])]
        movers[label], stills[label] = movers[label] + moving[k], stills[label] + still[k]
    movers[0] = 0
    # The features on a mover's rim also fall on the surface beside it, which has fewer of its own.
    own = movers.copy()
    for k in range(len(points)):
        x, y, most = int(points[k, 0]), int(points[k, 1]), 0.0
        for v in range(max(y - RIM, 0), min(y + RIM + 1, height) * moving[k]):
            for u in range(max(x - RIM, 0), min(x + RIM + 1, width)):
                most = max(most, movers[labels[v, u]])
        own[labels[y, x]] -= most > 2 * movers[labels[y, x]]
    return own, stills


@kernel
def _moving(sums: np.ndarray, movers: np.ndarray, stills: np.ndarray) -> np.ndarray:
    found = np.zeros(len(sums), np.bool_)
    for k in range(1, len(sums)):
        area, appeared, stayed, approach = sums[k, 0], sums[k, 2], sums[k, 3], sums[k, 4]
        by_depth = appeared > max(APPEARED_SHARE * area, FEWEST_PIXELS / 2)
        by_depth &= stills[k] <= 2 * movers[k] + 1
        by_features = movers[k] >= MOVING_FEATURES and movers[k] > 2 * stills[k]
        # Something far that comes head-on shows little of either kind of evidence, but both.
        by_features |= abs(approach) > APPROACH * area and movers[k] >= max(stills[k] / 2, 2)
        # Features also slip along edges and repeated patterns, of things that are where they were.
        by_features &= movers[k] * AREA_A_FEATURE > area and stayed < STAYED_SHARE * area
        found[k] = (by_depth or by_features) and area >= FEWEST_PIXELS
    return found


class DepthRegions:
    """Follows moving surfaces from one depth image to the next, until they have lasted."""

    def __init__(self) -> None:
        self._regions: list[DepthRegion] = []
        self._labels = np.zeros((0, 0), np.uint16)  # from 1, in their order
        self._last_id = 0

    def update(self, motion: SceneMotion, change: DepthChange) -> np.ndarray:
        """The ids of the confirmed regions, at half the working resolution."""
        time, earlier = motion.frame.time, self._regions
        labels, depths = moving_surfaces(motion, change)
        last = self._labels if earlier else np.zeros_like(labels)
        table = cross_table(labels, len(depths) + 1, last, len(earlier) + 1).tolist()
        self._regions, self._labels = [], labels
        for depth, overlaps in zip(depths, table[1:], strict=True):
            sources = [
                each
                for each, overlap in zip(earlier, overlaps[1:], strict=True)
                if overlap > SAME_PLACE * sum(overlaps)
                and abs(math.log(depth / each.depth)) < SAME_DEPTH
                and time - each.last_seen <= DEPTH_LIFE
            ]
            source = min(sources, key=lambda each: each.first_seen, default=None)
            if source is None or any(each.id == source.id for each in self._regions):
                self._last_id = self._last_id % 32767 + 1
                key = 32768 + self._last_id  # apart from the ids of the features' regions
            else:
                key = source.id
            since = source.first_seen if source else time
            self._regions.append(DepthRegion(key, depth, since, time))
        ids = [0, *(each.id * each.confirmed for each in self._regions)]
        return looked_up(labels, np.array(ids, np.uint16))
