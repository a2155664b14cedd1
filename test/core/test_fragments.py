"""What a track keeps when it joins a fragment, or continues a hidden track."""

import numpy as np

from contour_tracker_ros import Settings
from contour_tracker_ros.tracking.sighting import Step
from contour_tracker_ros.tracking.target import Target
from synthetic import frames_of, rectangle, silhouette, texture

SHAPE, PIXELS = (120, 160), 10_000
(FRAME,) = frames_of([texture(SHAPE)])
STEP = Step(FRAME, FRAME, np.eye(3), PIXELS)


def target(*box):
    return Target(Settings(), FRAME, silhouette(rectangle(SHAPE, *box)), PIXELS)


def half_hidden():
    half = target(40, 40, 20, 40)
    half.extent = target(40, 40, 40, 40).extent
    half.extent.occluded = True
    return half


def test_joining_a_fragment_does_not_end_an_occlusion():
    keeper = half_hidden()
    whole, shown = keeper.whole, keeper.shown
    keeper.absorb(STEP, target(60, 40, 4, 40))
    assert keeper.extent.occluded and keeper.whole is whole and keeper.shown > shown


def test_an_object_that_is_found_again_while_it_emerges_keeps_its_whole_shape():
    emerging, elsewhere = target(70, 40, 10, 40), target(120, 40, 10, 40)
    known = half_hidden()
    for newcomer in emerging, elsewhere:
        newcomer.inherit(known)
    assert emerging.whole is known.whole and elsewhere.whole is elsewhere.visible


def test_a_wheel_that_joins_its_body_is_no_stranger_to_the_other_wheels():
    wheel = target(40, 80, 10, 10)
    wheel.strangers = {2, 3}
    wheel.absorb(STEP, target(30, 30, 100, 50))
    assert not wheel.strangers
