"""Boxes and clicks start tracks, help them, or are refused with a reason."""

import cv2
import numpy as np
import pytest

from contour_tracker_ros import ContourTracker, Prompt, Settings
from contour_tracker_ros.evaluation.scoring.metrics import jaccard
from room import BLUE, Board, film
from synthetic import all_ids, ids, rectangle, shifted, sliding_discs, texture

IMAGES, TRUTHS = zip(*sliding_discs(14, starts=((50, 45), (70, 135))), strict=True)
SHAPE = TRUTHS[0].shape
BIRTHS_OFF = Settings(automatic_births=False)


def box(frame, disc=1, margin=0, **details):
    x, y, width, height = cv2.boundingRect(np.uint8(TRUTHS[frame] == disc))
    return Prompt((x - margin, y - margin, width + 2 * margin, height + 2 * margin), **details)


def click(frame, disc=1, **details):
    return Prompt(point=np.argwhere(TRUTHS[frame] == disc).mean(axis=0)[::-1], **details)


def run(prompts, frames=range(8), tracker=None, images=IMAGES):
    """`prompts` has a list for some of the frames."""
    tracker = tracker or ContourTracker(BIRTHS_OFF)
    return [tracker.update(images[k], k / 30, prompts=prompts.get(k)) for k in frames]


def overlap(result, frame, id=1, disc=1):
    return jaccard(result.labels == id, TRUTHS[frame] == disc)


@pytest.mark.parametrize(
    "prompt", [box(0), box(0, margin=6), click(0)], ids=["box", "loose", "click"]
)
def test_a_prompt_starts_a_track_at_once_on_its_object_alone(prompt):
    results = run({0: [prompt]})
    assert [each.prompted for each in results] == [(1,)] + [()] * 7
    assert [ids(each) for each in results] == [[1]] * 8 and not results[0].refusals
    assert overlap(results[0], 0) > 0.8 and overlap(results[-1], 7) > 0.93


def test_motion_completes_a_click_on_one_colour_of_an_object():
    images = [image.copy() for image in IMAGES]
    for image, truth in zip(images, TRUTHS, strict=True):
        lower = (truth == 1) & rectangle(SHAPE, 0, 45, 240, 99)
        image[lower] = image[lower][:, ::-1]
    results = run({0: [Prompt(point=(50, 33))]}, range(10), images=images)
    assert overlap(results[0], 0) < 0.6 and overlap(results[-1], 9) > 0.9
    assert all_ids(results) == {1}


@pytest.mark.parametrize("prompt", [Prompt(point=(80, 66)), Prompt(box=(60, 40, 40, 54))])
def test_depth_cuts_out_a_still_object_that_looks_like_the_wall(prompt):
    shots = film((Board((0, 0.15, 3), tint=(0, 0, 0)),), 6)
    tracker = ContourTracker()
    for shot in shots:
        result = shot.given_to(tracker, prompts=[prompt] * (shot is shots[0]))
        assert ids(result) == [1] and jaccard(result.labels > 0, shot.labels > 0) > 0.85
        assert result.tracks[0].position == pytest.approx((0, 0.15, 3), abs=0.05)


def test_prompts_go_to_the_tracks_that_they_lie_on_and_seeds_are_listed_after_them():
    tracker = ContourTracker(BIRTHS_OFF)
    results = run({0: [box(0, 2), box(0, 1)], 3: [click(3, 1), box(3, 2)]}, range(4), tracker)
    assert (results[0].prompted, results[3].prompted) == ((1, 2), (2, 1))
    seed = np.choose(TRUTHS[4], [0, 9, 4])
    result = tracker.update(IMAGES[4], 4 / 30, seed, prompts=[Prompt(point=(-9, 0)), box(4, 1)])
    assert result.prompted == (0, 2, 1, 2) and ids(result) == [1, 2]


def test_a_label_stays_until_another_replaces_it():
    prompts = {0: [box(0, label="cart"), box(0, 2)], 2: [box(2)], 5: [click(5, label="dog")]}
    labels = [[track.label for track in result.tracks] for result in run(prompts)]
    assert labels == [["cart", ""]] * 5 + [["dog", ""]] * 3


def test_an_id_moves_that_track_to_the_box():
    results = run({0: [box(0)], 4: [box(4, 2, id=1)]})
    assert results[4].prompted == (1,) and all_ids(results) == {1}
    assert overlap(results[-1], 7, disc=2) > 0.9


def test_a_box_with_an_id_does_not_take_the_track_that_another_box_lies_on():
    both = [box(3, 1, id=2), box(3, 1, margin=3)]
    assert run({0: [box(0, 1), box(0, 2)], 3: both}, range(4))[-1].prompted == (2, 1)


@pytest.mark.parametrize("kind", [box, click])
@pytest.mark.parametrize("drawn", [0, 2])
def test_a_late_prompt_is_carried_from_its_frame(kind, drawn):
    results = run({12: [kind(drawn, stamp=drawn / 30)]}, range(14))
    assert ids(results[-1]) == [1] and overlap(results[-1], 13) > 0.85


@pytest.mark.parametrize("margin", [0, 8, -2])
def test_a_box_in_every_frame_never_makes_a_good_outline_worse(margin):
    alone = run({0: [box(0)]}, range(12))
    helped = run({0: [box(0)]} | {k: [box(k, margin=margin)] for k in range(4, 12)}, range(12))
    assert all_ids(helped) == {1}
    for k in range(4, 12):
        assert overlap(helped[k], k) > overlap(alone[k], k) - 0.02 > 0.9


def two_parts(count):
    """A red square that pulls a smaller blue one, and their masks."""
    ground, red, blue = texture(SHAPE), texture(SHAPE, 1, (-50, -30, 70)), texture(SHAPE, 2, BLUE)
    for k in range(count):
        image = shifted(ground, -k, 0)
        masks = rectangle(SHAPE, 90 + 3 * k, 60, 50, 50), rectangle(SHAPE, 66 + 3 * k, 70, 24, 30)
        for skin, mask in zip((red, blue), masks, strict=True):
            image[mask] = shifted(skin, 3 * k, 0)[mask]
        yield image, *masks


@pytest.mark.parametrize("when", [1, 10])
def test_a_negative_point_takes_a_part_away_and_a_positive_one_gives_it_back(when):
    tracker, results, shots = ContourTracker(BIRTHS_OFF), [], list(two_parts(when + 6))
    for k, (image, body, part) in enumerate(shots):
        point = Prompt(point=(78 + 3 * k, 85), id=1, positive=k != when)
        prompts = [point] * (k in (when, when + 4))
        results.append(tracker.update(image, k / 30, None if k else body | part, prompts=prompts))
        wanted = body if when <= k < when + 4 else body | part
        assert ids(results[-1]) == [1] and jaccard(results[-1].labels > 0, wanted) > 0.9, k


def test_a_box_cuts_off_what_lies_outside_it():
    tracker = ContourTracker(BIRTHS_OFF)
    for k, (image, body, part) in enumerate(two_parts(6)):
        prompts = [Prompt(box=cv2.boundingRect(np.uint8(body)))] * (k == 3)
        result = tracker.update(image, k / 30, None if k else body | part, prompts=prompts)
    assert ids(result) == [1] and jaccard(result.labels > 0, body) > 0.9


@pytest.mark.parametrize(
    ("prompt", "reason"),
    [
        (Prompt(point=(240, 10)), "lies outside the image"),
        (Prompt(point=(10, -1)), "lies outside the image"),
        (Prompt(box=(300, 10, 20, 20)), "has no area inside the image"),
        (Prompt(box=(0.4, 0.3, 0.2, 0.5)), "covers a pixel at most; give pixels, not fractions"),
        (Prompt(box=(100, 100, 0, 20)), "has no area inside the image"),
        (Prompt(box=(100, 100, -20, -20)), "has no area inside the image"),
        (box(2, 2, id=5), "names track 5, which does not exist"),
        (box(2, 2, id=0), "names track 0, which does not exist"),
        (box(2, 2, stamp=-5), "is older than the frames that are kept"),
        (click(2, 2, positive=False), "is negative, and lies on no track"),
        (box(2, 2), "is over max_tracks, which is 1"),
        (click(2, 2), "is over max_tracks, which is 1"),
    ],
)
def test_a_refusal_has_its_reason_and_changes_nothing(prompt, reason):
    settings = Settings(automatic_births=False, max_tracks=1)
    refused, plain = (
        run({0: [box(0)], 2: [click(2), *more]}, range(3), ContourTracker(settings))[-1]
        for more in ([prompt], [])
    )
    assert (refused.prompted, refused.refusals) == ((1, 0), (f"prompt 2 {reason}",))
    assert ids(refused) == [1] and np.array_equal(refused.labels, plain.labels)


def test_seeds_over_the_limit_and_what_is_ignored_are_refused():
    result = ContourTracker(Settings(max_tracks=1)).update(IMAGES[0], 0, TRUTHS[0] * 3)
    assert result.prompted == (1, 0)
    assert result.refusals == ("the seed's object 6 is over max_tracks, which is 1",)
    upper = rectangle(SHAPE, 0, 0, 240, 90)
    result = ContourTracker().update(IMAGES[0], 0, TRUTHS[0], prompts=[box(0)], ignore=upper)
    assert result.prompted == (0, 0, 1) and result.refusals == (
        "prompt 1 leaves no pixel that may be tracked",
        "the seed's object 1 is ignored, or has left the image",
    )


def test_a_prompt_takes_the_place_of_an_automatic_track():
    tracker = ContourTracker(Settings(max_tracks=1))
    other = 1 + (run({}, tracker=tracker)[-1].tracks[0].centre[1] < 90)
    results = run({8: [box(8, other)]}, range(8, 14), tracker)
    assert [ids(each) for each in results] == [[2]] * 6
    assert overlap(results[-1], 13, 2, other) > 0.9


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "either a box or a point"),
        ({"box": (1, 2, 3, 4), "point": (1, 2)}, "either a box or a point"),
        ({"box": (1, 2, 3)}, "has 4 numbers"),
        ({"point": (1, np.nan)}, "finite"),
        ({"point": "here"}, "numbers"),
        ({"box": (1, 2, 3, 4), "positive": False}, "only a point can be negative"),
        ({"point": (1, 2), "id": 1.5}, "whole number"),
        ({"point": (1, 2), "stamp": np.inf}, "finite"),
        ({"point": (1, 2), "stamp": "3"}, "stamp"),
        ({"point": (1, 2), "stamp": (3, 500)}, "stamp"),
        ({"point": (1, 2), "label": 3}, "label"),
    ],
)
def test_a_malformed_prompt_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Prompt(**arguments)


def test_a_dropped_track_is_gone_and_its_id_never_returns():
    tracker = ContourTracker(BIRTHS_OFF)
    run({0: [box(0, 1), box(0, 2)]}, range(3), tracker)
    tracker.drop(1)
    for unknown in 0, 1, 3:
        with pytest.raises(ValueError, match=f"no track {unknown}"):
            tracker.drop(unknown)
    results = run({6: [box(6, id=1), box(6)]}, range(3, 7), tracker)
    assert [ids(each) for each in results] == [[2], [2], [2], [2, 3]]
    assert results[-1].prompted == (0, 3) and not (results[0].labels == 1).any()


def test_ignore_hides_a_mover_for_its_own_frames_alone():
    tracker, upper = ContourTracker(), rectangle((18, 24), 0, 0, 24, 9)
    for k, image in enumerate(IMAGES):
        result = tracker.update(image, k / 30, ignore=upper if k < 7 else None)
        if k == 6:
            assert ids(result) == [1] and overlap(result, k, disc=2) > 0.9
    assert ids(result) == [1, 2] and overlap(result, 13, id=2) > 0.9


def test_a_track_outlasts_being_ignored_for_a_moment():
    tracker = ContourTracker(BIRTHS_OFF)
    run({0: [box(0)]}, range(5), tracker)
    for k in 5, 6, 7:
        result = tracker.update(IMAGES[k], k / 30, ignore=rectangle(SHAPE, 0, 0, 240, 90))
        assert ids(result) == [1] and not result.labels.any()
    results = run({}, range(8, 14), tracker)
    assert all_ids(results) == {1} and overlap(results[-1], 13) > 0.9


@pytest.mark.parametrize("kind", ["click", "box"])
def test_a_part_that_a_prompt_adds_stays_with_the_object(kind):
    tracker = ContourTracker(BIRTHS_OFF)
    for k, (image, body, part) in enumerate(two_parts(32)):
        whole = Prompt(box=cv2.boundingRect(np.uint8(body | part)), id=1)
        prompts = [whole if kind == "box" else Prompt(point=(78 + 3 * k, 85), id=1)] * (k == 3)
        result = tracker.update(image, k / 5, None if k else body, prompts=prompts)
        assert jaccard(result.labels > 0, body | part if k >= 3 else body) > 0.88, k


def test_a_detectors_surplus_box_is_refused_in_every_frame_and_uses_no_id():
    tracker = ContourTracker(Settings(automatic_births=False, max_tracks=1))
    results = run(
        {k: [box(k, 1, score=0.9), box(k, 2, score=0.9)] for k in range(5)}, range(5), tracker
    )
    assert {each.prompted for each in results} == {(1, 0)} and all_ids(results) == {1}
    assert all("too_many" in each.problems for each in results)
