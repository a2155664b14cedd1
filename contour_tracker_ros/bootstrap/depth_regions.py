"""Regions from 3-D evidence: connected surfaces that appeared, or whose features move."""

from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.scene_motion.depth_change import DepthChange, on_own_surface
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.scene_motion.rigid import DEPTH_LIFE
from contour_tracker_ros.vision.surfaces import surfaces

FEWEST_PIXELS = 30  # at half the working resolution
APPEARED_SHARE = 0.15
APPROACH = 0.3  # tolerances; the noise averages out over a surface
STAYED_SHARE = 0.7
MOVING_FEATURES = 3
AREA_A_FEATURE = 200  # pixels that one moving feature may speak for
RIM = np.ones((5, 5), np.uint8)
THICK = np.ones((3, 3), np.uint8)
PROOF = 0.06  # s from the first sighting to the last


@dataclass(frozen=True, eq=False)
class DepthRegion:
    id: int
    mask: np.ndarray  # at half the working resolution
    depth: float  # m
    first_seen: float
    last_seen: float

    @property
    def confirmed(self) -> bool:
        return self.last_seen - self.first_seen >= PROOF


def moving_surfaces(motion: SceneMotion, change: DepthChange) -> list[np.ndarray]:
    """A mask for each surface that moves on its own in this frame, the largest first."""
    x, y = (motion.features.points / 2).astype(int).T
    none = np.zeros(len(x), bool)
    moving, still = (motion.rigid.moving, motion.rigid.still) if motion.rigid else (none, none)
    moving = moving & on_own_surface(change.inverse, motion.features.points, change.tolerance(0))
    inverse = np.where(change.floor | change.scenery, np.float32(0), change.inverse)
    # Slivers come of ragged edges and errors of timing.
    inverse *= cv2.morphologyEx((inverse > 0).view(np.uint8), cv2.MORPH_OPEN, THICK)
    labels = surfaces(inverse, change.tolerance(inverse) / 2)

    areas = np.bincount(labels.ravel())
    solid = cv2.morphologyEx(change.appeared.view(np.uint8), cv2.MORPH_OPEN, THICK).view(bool)
    appeared, stayed, movers, stills = (
        np.bincount(each, minlength=len(areas))
        for each in (
            labels[solid],
            labels[change.stayed],
            labels[y, x][moving],
            labels[y, x][still],
        )
    )
    # The features on a mover's rim also fall on the surface beside it, which has fewer of its own.
    own = movers.astype(np.float32)
    own[0] = 0
    beside = cv2.dilate(own.take(labels), RIM)[y, x] > 2 * own[labels[y, x]]
    movers -= np.bincount(labels[y, x][moving & beside], minlength=len(areas))

    by_depth = (appeared > APPEARED_SHARE * areas) & (appeared > FEWEST_PIXELS / 2)
    by_depth &= stills <= 2 * movers + 1
    by_features = (movers >= MOVING_FEATURES) & (movers > 2 * stills)
    # Something far that comes head-on shows little of either kind of evidence, but both.
    approach = np.bincount(labels.ravel(), change.approach.ravel()) / np.maximum(areas, 1)
    by_features |= (np.abs(approach) > APPROACH) & (movers >= np.maximum(stills / 2, 2))
    # Features also slip along edges and repeated patterns, of things that are where they were.
    by_features &= (movers * AREA_A_FEATURE > areas) & (stayed < STAYED_SHARE * areas)
    found = np.flatnonzero((by_depth | by_features) & (areas >= FEWEST_PIXELS))
    return [labels == label for label in sorted(found[found > 0], key=lambda k: -areas[k])]


class DepthRegions:
    """Follows moving surfaces from one depth image to the next, until they have lasted."""

    def __init__(self) -> None:
        self.all: list[DepthRegion] = []
        self._last_id = 0

    def update(self, motion: SceneMotion) -> None:
        time, change = motion.frame.time, motion.depth
        earlier = [each for each in self.all if time - each.last_seen <= DEPTH_LIFE]
        if change is None:
            self.all = earlier
            return
        self.all = []
        for mask in moving_surfaces(motion, change):
            depth, area = 1 / float(np.median(change.inverse[mask])), np.count_nonzero(mask)
            sources = [
                each
                for each in earlier
                if np.count_nonzero(mask & each.mask) > 0.2 * area
                and abs(np.log(depth / each.depth)) < 0.3
            ]
            source = min(sources, key=lambda each: each.first_seen, default=None)
            if source is None or any(each.id == source.id for each in self.all):
                self._last_id = self._last_id % 32767 + 1
                key = 32768 + self._last_id  # apart from the ids of the features' regions
            else:
                key = source.id
            since = source.first_seen if source else time
            self.all.append(DepthRegion(key, mask, depth, since, time))
