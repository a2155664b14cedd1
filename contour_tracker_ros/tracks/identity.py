"""Tell whether a new track is an object that was hidden or lost. A close call is refused."""

import math
from collections.abc import Sequence

import numpy as np

from contour_tracker_ros.metric.location import is_cut_off
from contour_tracker_ros.models.shape_memory import normalised
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.tracks.track import SETTLING, TrackedObject

SAME_COLOURS = 0.6  # share of the newcomer's colours that the known object had
MARGIN = 0.15  # by which a match must beat any other
SAME_SHAPE = 0.55  # Dice with the best remembered shape, facing either way
WHOLE = 0.8  # share of the known size from which a newcomer's shape counts
PART = 0.3  # share of the known size below which a newcomer in plain view is something else
LARGER = 1.6  # ratio of sizes; a newcomer may be a part of the known object, but no larger
SLACK, SPURT = 1.2, 0.8  # its sizes, and sizes a second, by which it may leave its course
OFF_COURSE = 0.4  # share of its likeness that a newcomer loses at the gate's edge
IN_PLACE = 0.3  # likeness that it gains at the predicted place of a hidden object
HORIZON = 2.0  # s after which its course says nothing more, and the gate stops growing
USUAL_SIZE = 0.7  # m


def recognise(
    scene: SceneMotion,
    newcomer: TrackedObject,
    missing: Sequence[TrackedObject],
    others: Sequence[TrackedObject] = (),
) -> TrackedObject | None:
    """The missing object that the newcomer is beyond doubt. `others` are new tracks too."""
    likeness = {each: _likeness(scene, each, newcomer) for each in missing}
    best = max(likeness, key=likeness.__getitem__, default=None)
    if best is None or likeness[best] < SAME_COLOURS:
        return None
    rivals = [value for each, value in likeness.items() if each is not best]
    rivals += [_likeness(scene, best, each) for each in others]
    return best if likeness[best] > max(rivals, default=0) + MARGIN else None


def may_be_one_of(
    scene: SceneMotion, newcomer: TrackedObject, missing: Sequence[TrackedObject]
) -> bool:
    """Whether it may yet be recognised, once more of it shows."""
    return any(
        _likeness(scene, each, newcomer) > SAME_COLOURS - MARGIN or _trails(newcomer, each)
        for each in missing
    )


def _trails(newcomer: TrackedObject, known: TrackedObject) -> bool:
    """Whether it may be the last foot of what has just left."""
    size, gap = known.amodal.largest, math.dist(newcomer.whole.centre, known.whole.centre)
    is_near = gap < LARGER * size and known.life.hidden_for < SETTLING
    return is_near and not known.life.followed and newcomer.amodal.size < WHOLE * size


def _likeness(scene: SceneMotion, known: TrackedObject, newcomer: TrackedObject) -> float:
    """How familiar the newcomer's colours are, or 0 if its place, size or shape rules it out."""
    old, new = known.ranging.measured, newcomer.ranging.measured
    if old and new:
        step, velocity, unit = new.position - old.position, old.velocity, USUAL_SIZE
        ratio = newcomer.ranging.radius / max(known.ranging.radius, 1e-6)
    else:
        step, velocity = newcomer.whole.centre - known.whole.centre, known.motion.velocity
        ratio = newcomer.amodal.size / known.amodal.largest
        unit = known.amodal.largest * ratio**0.5  # a small part has to be nearer
        step[scene.upright_axis] *= min(ratio, 1)  # but it may be the head or the feet
    seconds = min(known.life.hidden_for, HORIZON)
    course = velocity * seconds * (not known.life.followed)  # a followed track has gone on itself
    along = np.clip(step @ course / (course @ course + 1e-9), 0, 1)
    off_course = float(np.linalg.norm(step - along * course) / (unit * (SLACK + SPURT * seconds)))
    if ratio > LARGER or off_course > 1:
        return 0.0
    # What emerges from behind something, or at the image's edge, shows only a part.
    is_partly_shown = known.life.followed or is_cut_off(scene.frame, newcomer.visible, None)
    if ratio < PART and not is_partly_shown:
        return 0.0
    if ratio > WHOLE and not new:
        shape = normalised(newcomer.visible)
        recalled = [known.memory.recall(each) for each in (shape, shape[:, ::-1].copy())]
        if all(each and each.match < SAME_SHAPE for each in recalled):
            return 0.0
    looks = known.appearance.object
    familiarity = looks.familiarity(newcomer.appearance.object.colour)
    if new and (seen := newcomer.measurement):  # its model may still be that of a first hand
        familiarity = max(familiarity, looks.familiarity_of(seen.view, seen.visible.mask))
    # What emerges may show another side, but depth can find it just where it is due.
    is_due = bool(old and new and known.life.followed)
    return familiarity * (1 - OFF_COURSE * off_course**2) + IN_PLACE * (1 - off_course) * is_due
