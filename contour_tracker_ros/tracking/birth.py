"""Grow a new object from the bootstrapper's hull, which may cover only a part of it."""

from dataclasses import replace

from contour_tracker_ros.settings import Settings
from contour_tracker_ros.tracking.confidence import judge
from contour_tracker_ros.tracking.motion import shift_of, translation
from contour_tracker_ros.tracking.sighting import Belief, Step, sight
from contour_tracker_ros.tracking.target import Target
from contour_tracker_ros.tracking.window import Silhouette

ROUNDS = 3
STILL_GROWING = 1.2  # ratio of areas from one round to the next
COARSENESS = 0.7  # share of a tracked object's pixels, since a birth takes several rounds
LEAST_RELIABILITY = 0.3  # of its motion; below this the dense flow does not confirm the features


def give_birth(
    settings: Settings, step: Step, hull: Silhouette, rivals: list[Belief]
) -> Target | None:
    """The target that covers all that moves with the hull, or None if nothing does."""
    step = replace(step, pixels=step.pixels * COARSENESS)
    shift = shift_of(hull, step.frame, step.previous)
    target = Target(settings, step.frame, hull, step.pixels)
    for _ in range(ROUNDS):
        past = target.visible.moved(shift)
        belief = Belief(
            past, past, target.appearance, target.memory, translation(shift), 1.0, newborn=True
        )
        sighting = sight(step, belief, rivals, hull)
        if not sighting.visible.area or sighting.motion.reliability < LEAST_RELIABILITY:
            return None
        target = Target(settings, step.frame, sighting.visible, step.pixels)
        if sighting.visible.area < STILL_GROWING * past.area:
            break
    target.course.measure(step, sighting)
    target.confidence = judge(sighting)
    return target
