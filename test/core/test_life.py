"""A track's states, and the seconds after which they change at any frame rate."""

import pytest

from contour_tracker_ros import Settings
from contour_tracker_ros.tracks.life import Event, Life, Observation, State

SETTINGS = Settings(occlusion_timeout=1.5, return_timeout=4)
SUPPORTED = Observation(supported=True, moving=True)
STANDING = Observation()
HIDDEN = Observation(visible=False, occluded=True)
CHANGES = {
    ("TENTATIVE", "SUPPORTED"): "CONFIRMED",
    ("TENTATIVE", "PROMPTED"): "CONFIRMED",
    ("TENTATIVE", "GONE"): "ENDED",
    ("TENTATIVE", "DISPROVED"): "ENDED",
    ("CONFIRMED", "COVERED"): "OCCLUDED",
    ("CONFIRMED", "GONE"): "LOST",
    ("CONFIRMED", "DISPROVED"): "ENDED",
    ("OCCLUDED", "UNCOVERED"): "CONFIRMED",
    ("OCCLUDED", "PROMPTED"): "CONFIRMED",
    ("OCCLUDED", "GONE"): "LOST",
    ("OCCLUDED", "DISPROVED"): "ENDED",
    ("LOST", "RECOGNISED"): "CONFIRMED",
    ("LOST", "PROMPTED"): "CONFIRMED",
    ("LOST", "EXPIRED"): "ENDED",
}


@pytest.fixture(params=[10, 15, 30, 60, 200], ids="{} Hz".format)
def rate(request):
    return request.param


def watched(life, seen, seconds, rate):
    for _ in range(round(seconds * rate)):
        life.observe(seen, 1 / rate, SETTINGS)
    return life


def proven(rate):
    return watched(Life(), SUPPORTED, 0.2, rate)


def lasts(life, seen, seconds, rate):
    """Whether the track is given up in the first frame after so many seconds of this."""
    frames = 0
    while life.followed and frames < 10 * rate:
        life.observe(seen, 1 / rate, SETTINGS)
        frames += 1
    return seconds - 1e-9 <= frames / rate <= seconds + 1 / rate + 1e-9


@pytest.mark.parametrize("state", State)
def test_every_event_in_every_state(state):
    for event in Event:
        life = Life()
        life.state = state
        life.handle(event)
        assert life.state.name == CHANGES.get((state.name, event.name), state.name), event
    life.state = state
    assert life.published == (state.name in ("CONFIRMED", "OCCLUDED"))
    assert life.followed == (state.name not in ("LOST", "ENDED"))


def test_a_second_region_confirms_a_track_and_an_eighth_of_a_second_proves_it(rate):
    life = Life()
    life.observe(STANDING, 1 / rate, SETTINGS)
    assert life.state is State.TENTATIVE
    for frame in range(1, rate // 5 + 1):
        life.observe(SUPPORTED, 1 / rate, SETTINGS)
        assert life.state is State.CONFIRMED and life.proven == (frame / rate >= 0.125)


@pytest.mark.parametrize(
    ("confirmed", "moving", "seconds"),
    [(False, False, 0.15), (False, True, 0.15), (True, False, 0.15), (True, True, 0.4)],
)
def test_an_unproven_track_ends_for_good_soon_after_its_last_region(
    rate, confirmed, moving, seconds
):
    life = watched(Life(), SUPPORTED, confirmed / rate, rate)
    assert lasts(life, Observation(moving=moving), seconds, rate) and life.state is State.ENDED


def test_regions_do_not_prove_what_depth_finds_at_rest(rate):
    life = watched(Life(), Observation(supported=True, at_rest=True), 1, rate)
    assert life.state is State.CONFIRMED
    assert lasts(life, STANDING, 0.15, rate) and life.state is State.ENDED


def test_frames_without_the_depth_that_found_a_track_do_not_disprove_it(rate):
    life = watched(Life(), Observation(searched=False), 0.4, rate)
    assert lasts(life, STANDING, 0.15, rate) and life.state is State.ENDED


def test_an_unproven_track_does_not_survive_being_hidden(rate):
    life = watched(Life(), SUPPORTED, 1 / rate, rate)
    assert watched(life, HIDDEN, 1 / rate, rate).state is State.ENDED


def test_what_was_proven_or_prompted_may_stand_still(rate):
    prompted = Life()
    prompted.handle(Event.PROMPTED)
    for life in proven(rate), prompted:
        assert watched(life, STANDING, 20, rate).state is State.CONFIRMED


def test_a_partly_hidden_track_is_occluded_for_as_long_as_that_lasts(rate):
    life = watched(proven(rate), Observation(occluded=True), 5, rate)
    assert life.state is State.OCCLUDED
    assert watched(life, STANDING, 1 / rate, rate).state is State.CONFIRMED


def test_a_wholly_hidden_track_is_lost_after_the_timeout_which_a_glimpse_renews(rate):
    life = watched(proven(rate), HIDDEN, 1.4, rate)
    watched(life, Observation(occluded=True), 1 / rate, rate)
    assert lasts(life, HIDDEN, 1.5, rate) and life.state is State.LOST


def test_a_track_that_has_left_the_view_is_lost_at_once(rate):
    leaving = watched(proven(rate), Observation(occluded=True, out_of_view=True), 1, rate)
    assert leaving.published
    gone = Observation(visible=False, occluded=True, out_of_view=True)
    assert watched(leaving, gone, 1 / rate, rate).state is State.LOST


def test_a_track_on_scenery_is_lost_unless_the_object_shows_in_between(rate):
    life = watched(proven(rate), Observation(absent=True), 0.2, rate)
    watched(life, STANDING, 1 / rate, rate)
    assert lasts(life, Observation(absent=True), 0.3, rate) and life.state is State.LOST


def test_a_lost_track_expires_after_the_return_timeout(rate):
    life = proven(rate)
    life.handle(Event.GONE)
    for _ in range(4 * rate - 1):
        life.wait(1 / rate, SETTINGS)
    assert life.state is State.LOST and life.hidden_for == pytest.approx(4 - 1 / rate)
    life.wait(2 / rate, SETTINGS)
    assert life.state is State.ENDED


@pytest.mark.parametrize("event", [Event.RECOGNISED, Event.PROMPTED])
def test_a_track_that_returns_has_all_its_time_again(event):
    life = watched(proven(30), HIDDEN, 1.6, 30)
    life.wait(3.9, SETTINGS)
    life.handle(event)
    assert life.prompted == (event is Event.PROMPTED) and lasts(life, HIDDEN, 1.5, 30)
    life.wait(3.9, SETTINGS)
    assert life.state is State.LOST


def test_a_merged_track_keeps_the_better_proof_and_the_age_of_the_larger_part():
    old = watched(proven(30), STANDING, 1, 30)
    for larger, age in (True, 1.2), (False, 0):
        life = Life()
        life.join(old, larger)
        assert life.proven and life.age == pytest.approx(age)
