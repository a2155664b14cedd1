"""Regions from 3-D evidence: connected surfaces that appeared, or whose features move."""

import cv2
import numpy as np

from contour_tracker_ros.proposals import FIRST_SURFACE
from contour_tracker_ros.scene_motion.depth_change import (
    APPEARED,
    FLOOR,
    SCENERY,
    STAYED,
    DepthChange,
    on_own_surface,
)
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.vision.compiled import Byte, kernel, pixelwise
from contour_tracker_ros.vision.surfaces import looked_up, surfaces

FEWEST_PIXELS = 30  # at half the working resolution
APPEARED_SHARE = 0.15
APPROACH = 0.3  # tolerances; the noise averages out over a surface
STAYED_SHARE = 0.7
MOVING_FEATURES = 3
AREA_A_FEATURE = 200  # pixels that one moving feature may speak for
FEW_LINES = 8  # squared gaps between a lidar's lines
RIM = 2  # pixels
THICK = np.ones((3, 3), np.uint8)
EDGED = 0.2  # share of its rim at which a surface must stand out from what is round it


def moving_surfaces(motion: SceneMotion, change: DepthChange) -> np.ndarray:
    """Labels of the surfaces that move on their own, at half the working resolution."""
    points = motion.features.points / 2
    none = np.zeros(len(points), bool)
    moving, still = (motion.rigid.moving, motion.rigid.still) if motion.rigid else (none, none)
    moving = moving.copy()
    moving[moving] = on_own_surface(change.inverse, points[moving], change.tolerance(0))
    # Slivers come of ragged edges and errors of timing.
    free = cv2.morphologyEx(_free(change.inverse, change.flags), cv2.MORPH_OPEN, THICK)
    solid = cv2.morphologyEx(change.flags & APPEARED, cv2.MORPH_OPEN, THICK)
    labels, count = surfaces(change.inverse * free, *change.surface_step)
    movers, stills = _count_features(labels, count, points, moving, still)
    sums = _sums(labels, count, solid, change.flags, change.approach)
    found = _moving(sums, movers, stills, float(motion.frame.depth_gap)).nonzero()[0]
    found = (
        found[_edges(labels, count, change.inverse, *change.surface_step)[found] > EDGED]
        if len(found)
        else found
    )
    ranks = np.zeros(count, np.uint16)
    ranks[found] = FIRST_SURFACE + np.arange(len(found))
    return looked_up(labels, ranks)


@pixelwise
def _free(inverse: float, flags: int) -> Byte:
    return (inverse > 0) & (flags & (FLOOR | SCENERY) == 0)


@kernel
def _sums(
    labels: np.ndarray,
    count: int,
    appeared: np.ndarray,
    flags: np.ndarray,
    approach: np.ndarray,
) -> np.ndarray:
    """For each surface: its area, and its sums of appeared, stayed and approach."""
    sums, surface = np.zeros((count, 4)), labels.ravel()
    new, bits, nearer = appeared.ravel(), flags.ravel(), approach.ravel()
    for k in range(len(surface)):
        label = surface[k]
        if label > 0:
            sums[label, 0] += 1
            sums[label, 1] += new[k] > 0
            sums[label, 2] += bits[k] & STAYED > 0
            sums[label, 3] += nearer[k]
    return sums


@kernel
def _edges(
    labels: np.ndarray, count: int, inverse: np.ndarray, absolute: float, relative: float
) -> np.ndarray:
    """The share of each surface's sides that are steps in depth. A pane of glass has none."""
    steps, sides = np.zeros(count), np.full(count, 1e-6)
    for y in range(len(labels)):
        row, depths = labels[y], inverse[y]
        for x in range(RIM, len(row) - RIM - 1):
            if row[x] != row[x + 1]:
                left, right = depths[x - RIM], depths[x + RIM + 1]
                is_step = abs(left - right) > 2 * (absolute + relative * left)
                for label in row[x], row[x + 1]:
                    steps[label], sides[label] = steps[label] + is_step, sides[label] + 1
    return steps / sides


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
def _moving(sums: np.ndarray, movers: np.ndarray, stills: np.ndarray, gap: float) -> np.ndarray:
    """A lidar's gaps are guessed, so a surface on few lines needs both kinds of evidence."""
    found, least = np.zeros(len(sums), np.bool_), FEWEST_PIXELS + gap**2
    for k in range(1, len(sums)):
        area, appeared, stayed, approach = sums[k, 0], sums[k, 1], sums[k, 2], sums[k, 3]
        by_depth = appeared > max(APPEARED_SHARE * area, least / 2)
        by_depth &= stills[k] <= 2 * movers[k] + 1
        by_features = movers[k] >= MOVING_FEATURES and movers[k] > 2 * stills[k]
        # Something far that comes head-on shows little of either kind of evidence, but both.
        by_features |= abs(approach) > APPROACH * area and movers[k] >= max(stills[k] / 2, 2)
        # Features also slip along edges and repeated patterns, of things that are where they were.
        by_features &= movers[k] * AREA_A_FEATURE > area and stayed < STAYED_SHARE * area
        either = (by_depth or by_features) and area >= FEW_LINES * gap**2
        found[k] = (either or (by_depth and by_features)) and area >= least
    return found
