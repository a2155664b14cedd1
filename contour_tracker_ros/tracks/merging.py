"""Whether two tracks are one object: a score that is summed from their gap and velocities."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.tracks.track import TrackedObject

# Two tracks that touch and move alike gain 1 in a frame.
SAME = 1.5  # score from which they are one object; its negative shows them to be two
ONE_REGION = 1.0  # added if a new track shares its first region, or a surface, with another
MEMORY = 30.0  # how far below 0 the score can fall, so that people who meet are not joined
TOUCHING = 0.1  # of the larger one's size; a narrower gap speaks for one object
FAR = 0.5  # the same, from which one frame shows them to be two
LEAST = 0.25  # that any frame adds or takes, since legs never move like their body
UPRIGHT = 0.25  # weight of a gap that leaves one over the other, as a body is over its feet
DEPTH_GAP = 0.08  # share of their depth, at which a gap in depth speaks neither way
HEADWAY = 0.06  # s more at their speed; two vehicles keep further apart than the ends of one
ALIKE = 0.5  # share of their speed, at which their velocities no longer count as alike
SAME_DEPTH = 0.3  # weight of a difference in velocity, where depth shows that they really touch
GROWN = 0.6  # s after which a track is taken to be all of its object
LIMB = 0.4  # share of the other's area below which a part may move and reach ever more freely
LIMB_REACH = 2.0  # sizes by which the smallest part may lie further than FAR
LIMB_LENGTH = 0.4  # m

Pair = tuple[TrackedObject, TrackedObject]


class SameObject:
    def __init__(self) -> None:
        self._scores: dict[Pair, float] = {}

    def update(self, scene: SceneMotion, tracks: Sequence[TrackedObject]) -> Iterator[Pair]:
        """Add this frame, and give the pairs that are one object."""
        scores, self._scores = self._scores, {}
        for pair in combinations(tracks, 2):
            score, sideways = scores.get(pair, 0.0), _sideways(scene, *pair)
            evidence = _evidence(scene, *pair, sideways) * scene.frame.independence
            is_hidden = any(each.amodal.occluded for each in pair)
            floor = min(score, -SAME) if is_hidden else -SAME - MEMORY * _wholeness(*pair, sideways)
            self._scores[pair] = max(score + evidence, floor)
        return (pair for pair, score in self._scores.items() if score >= SAME)

    def share_region(self, scene: SceneMotion, older: TrackedObject, new: TrackedObject) -> None:
        """One region lies on both. Two objects on one surface are side by side, and not stacked."""
        evidence = 1 - _sideways(scene, older, new) * _strangeness(older, new)
        if older.ranging.measured and new.ranging.measured:
            evidence += 2 * SAME * (1 - _level(scene, older, new)) ** 2
        self._scores[older, new] = self._scores.get((older, new), 0.0) + ONE_REGION * evidence

    def is_apart(self, track: TrackedObject, others: Sequence[TrackedObject]) -> bool:
        """Whether it is none of the others. The surer it is real, the less proof that takes."""
        bar = min(track.life.surplus - SAME, -LEAST)
        pairs = (pair for other in others for pair in ((track, other), (other, track)))
        return all(self._scores.get(pair, -SAME) <= bar for pair in pairs)


def _limb(first: TrackedObject, second: TrackedObject) -> float:
    """From 0 for like sizes to 1 for a speck beside a body."""
    small, large = sorted((first.amodal.largest, second.amodal.largest))
    return max(1 - (small / large) ** 2 / LIMB, 0.0)


def _level(scene: SceneMotion, first: TrackedObject, second: TrackedObject) -> float:
    """From 0 for one over the other to 1 for the two at one height."""
    offset = (first.whole.centre - second.whole.centre) ** 2
    return float(offset[1 - scene.upright_axis] / (offset.sum() + 1e-9))


def _sideways(scene: SceneMotion, first: TrackedObject, second: TrackedObject) -> float:
    """From 0 to 1. Only like things that lie side by side can be two that meet or pass."""
    return _level(scene, first, second) * (1 - _limb(first, second))


def _strangeness(older: TrackedObject, newer: TrackedObject) -> float:
    """From 0 to 1: the share of the newer one's colours that a grown track has never had."""
    familiarity = older.appearance.object.familiarity(newer.appearance.object.colour)
    return (1 - familiarity) * min(older.life.age / GROWN, 1)


def _wholeness(first: TrackedObject, second: TrackedObject, sideways: float) -> float:
    """From 0 to 1. Parts of one object lie apart for a while as it comes into view."""
    return 1 - _limb(first, second) if first.id and second.id else sideways**2


def _evidence(
    scene: SceneMotion, first: TrackedObject, second: TrackedObject, sideways: float
) -> float:
    small, large = sorted((first, second), key=lambda each: each.amodal.largest)
    size, limb = large.amodal.largest, _limb(first, second)
    velocities, depth_gap = (first.motion.velocity, second.motion.velocity), 0.0
    if (metric := first.ranging.measured) and (other := second.ranging.measured):
        nears, fars = zip(metric.depth_range, other.depth_range, strict=True)
        speed = min(first.ranging.sure_speed, second.ranging.sure_speed)
        allowed = DEPTH_GAP * max(nears) + HEADWAY * speed + LIMB_LENGTH * limb
        depth_gap = max(max(nears) - min(fars), 0) / allowed
        velocities = (metric.velocity, other.velocity) if speed else velocities
    gap = _gap(small.whole, large.whole) / size
    if gap > TOUCHING or depth_gap > 1:
        over = _is_over(small.whole, large.whole, 1 - scene.upright_axis) and depth_gap <= 1
        separation = max(gap * (UPRIGHT if over else 1) / (FAR + LIMB_REACH * limb), depth_gap - 1)
        is_foot = over and not small.id  # plain legs have no features, and leave a gap
        return -min(LEAST * (1 - limb * (over + is_foot)) + SAME * separation**2, SAME)
    if not (small.visible.area and large.visible.area):
        return 0.0
    speed = max(math.hypot(*each) for each in velocities)
    difference = math.dist(*velocities) / (ALIKE * speed + 1e-9)
    # A young track may be only one end of its object, but an older one has had time to grow.
    passing = sideways * min(difference, 1) * min(max(first.life.age, second.life.age) / GROWN, 1)
    passing *= SAME_DEPTH if first.ranging.measured and second.ranging.measured else 1
    passing = max(passing, sideways * _strangeness(first, second))
    return max(1 - max(gap / TOUCHING, depth_gap), LEAST) * (1 - passing) - passing


def _gap(small: Silhouette, large: Silhouette) -> float:
    """In the input's pixels."""
    a, b = small.box, large.box
    between_boxes = max(max(a[k] - b[k + 2], b[k] - a[k + 2]) for k in (0, 1))
    if between_boxes > TOUCHING * large.size:
        return between_boxes
    nearest = -float(np.max(large.on(small.window), where=small.mask, initial=-1e3))
    return max(nearest - 1, 0) * small.window.scale


def _is_over(small: Silhouette, large: Silhouette, across: int) -> bool:
    """Whether one is over the other. `across` is the image's axis that is level."""
    return bool(large.box[across] < small.centre[across] < large.box[across + 2])
