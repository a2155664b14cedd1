"""Tell whether a new track is an object that was hidden or lost."""

from collections.abc import Sequence

import numpy as np

from contour_tracker_ros.models.shape_memory import normalised
from contour_tracker_ros.tracks.life import State
from contour_tracker_ros.tracks.track import VANISHED, TrackedObject

SAME_COLOURS = 0.6  # share of the newcomer's colours that the known object had
IN_PLACE = 0.3  # counts as this much more, since what emerges may show another side
SAME_SHAPE = 0.55  # Dice with the best remembered shape, facing either way
WHOLE = 0.8  # share of the known size from which a newcomer's shape counts
LARGER = 1.6  # in metres; a newcomer may be a part of the known object, but no larger than this
SLACK, SPURT = 1.5, 3.0  # its sizes, and its sizes a second beyond its speed, in the image
METRIC_SLACK, METRIC_SPURT = 0.7, 1.5  # m, and m/s


def recognise(newcomer: TrackedObject, known: Sequence[TrackedObject]) -> TrackedObject | None:
    """The missing object that the newcomer most resembles, of those that could have got there."""
    likeness = {}
    for each in known:
        if _emerges(each, newcomer):
            likeness[each] = resemblance(each, newcomer) + IN_PLACE
        elif (each.life.state is State.LOST or each.shown < VANISHED) and reachable(each, newcomer):
            likeness[each] = resemblance(each, newcomer)
    best = max(likeness, key=likeness.__getitem__, default=None)
    return best if best and likeness[best] >= SAME_COLOURS else None


def _emerges(known: TrackedObject, newcomer: TrackedObject) -> bool:
    """Whether depth finds the newcomer just where an occluded object should be."""
    old, new = known.ranging.filter, newcomer.ranging.filter
    if known.life.state is not State.OCCLUDED or not (old and new and newcomer.ranging.from_depth):
        return False
    return bool(np.linalg.norm((new.position - old.position)[[0, 2]]) < METRIC_SLACK)


def reachable(known: TrackedObject, newcomer: TrackedObject) -> bool:
    seconds, old, new = known.life.hidden_for, known.ranging.filter, newcomer.ranging.filter
    if old and new and known.ranging.from_depth and newcomer.ranging.from_depth:
        reach = METRIC_SLACK + (np.linalg.norm(old.velocity) + METRIC_SPURT) * seconds
        near = np.linalg.norm(new.position - old.position) < reach
        return bool(near and newcomer.ranging.largest < LARGER * known.ranging.largest)
    size = max(known.amodal.size, newcomer.amodal.size)
    reach = SLACK * size + (np.linalg.norm(known.motion.velocity) + SPURT * size) * seconds
    return bool(np.linalg.norm(newcomer.whole.centre - known.whole.centre) < reach)


def resemblance(known: TrackedObject, newcomer: TrackedObject) -> float:
    """How familiar the newcomer's colours are, or 0 if it has a shape that the other never had."""
    # What emerges from behind something, or at the image's edge, shows only a part.
    if newcomer.visible.size > WHOLE * known.amodal.size and not newcomer.ranging.from_depth:
        shape = normalised(newcomer.visible)
        recalled = [known.memory.recall(each) for each in (shape, shape[:, ::-1].copy())]
        if all(each and each.match < SAME_SHAPE for each in recalled):
            return 0.0
    return known.appearance.object.familiarity(newcomer.appearance.object.colour)
