"""Which tracks exist and whose id is whose, in small scenes through `ContourTracker`."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from contour_tracker_ros import ContourTracker, Prompt, Settings
from contour_tracker_ros.evaluation.scoring.metrics import jaccard
from footage import covering_id
from room import BLUE, RATE, Board, film, play
from synthetic import all_ids, ids, rectangle, shifted, texture

CREEPING = {"drive": (0, 0, 0.02), "turn": 0.0}  # so that no two pictures are the same
WALKER = Board((-1.0, 0.5, 3.0), (0.8, 0, 0))


def shots_of(*boards, seconds):
    return film(boards, round(seconds * RATE), **CREEPING)


def holders(shots, results, board):
    """The ids that outline a board, in the order in which they first do."""
    found = {}
    for shot, result in zip(shots, results, strict=True):
        truth = shot.labels == board
        if truth.any() and (track := covering_id(result.labels, truth)):
            found |= {track: 0} if jaccard(result.labels == track, truth) > 0.5 else {}
    return list(found)


def box_of(shot, board):
    return cv2.boundingRect((shot.labels == board).view(np.uint8))


def test_someone_who_walked_keeps_the_track_for_as_long_as_they_stand():
    results = play(shots_of(replace(WALKER, stops=2), seconds=25))
    assert all(ids(each) == [1] for each in results[RATE:])
    assert results[-1].tracks[0].existence > 0.99


def test_what_only_shifted_a_little_is_forgotten():
    results = play(shots_of(replace(WALKER, starts=0.5, stops=0.75), seconds=8))
    assert all_ids(results) == {1} and not results[-1].tracks


@pytest.mark.parametrize(("start", "step"), [(87, 1.3), (134, -1.3)])
def test_a_slow_mover_right_beside_a_quick_one_gets_an_id_with_one_camera(start, step):
    shape, tracker = (180, 320), ContourTracker()
    ground = texture((180, 600), 7)
    skins = texture(shape, 1, (-50, -30, 70)), texture(shape, 2, (70, -30, -50))
    for k in range(20):
        image, moves = ground[:, k : k + 320].copy(), (2.5 * k, step * max(k - 5, 0) - k)
        quick = rectangle(shape, round(moves[0]), 30, 97, 51)
        slow = rectangle(shape, round(start + moves[1]), 92, 33, 35)
        for mask, skin, move in zip((quick, slow), skins, moves, strict=True):
            image[mask] = shifted(skin, move, 0)[mask]
        result = tracker.update(image, k / 30)
    assert len(result.tracks) == 2
    assert jaccard(result.labels == covering_id(result.labels, slow), slow) > 0.7


def test_someone_at_a_tenth_of_a_metre_a_second_keeps_one_id():
    results = play(shots_of(Board((-0.4, 0.4, 2.5), (0.1, 0, 0), (0.5, 1)), seconds=8))
    assert all(ids(each) == [1] for each in results[RATE:])


@pytest.mark.parametrize("seed", range(3))
def test_a_patch_of_wrong_depth_in_a_still_room_is_no_track(seed):
    """It jumps about as a stereo matcher's errors do, and the image has no outline there."""
    shots, rng = shots_of(seconds=4), np.random.default_rng(seed)

    def ragged(k):
        depth, (x, y) = shots[k].depth.copy(), rng.integers(30, 36, 2)
        depth[y : y + 30, x : x + 30] *= rng.uniform(0.5, 0.8) if k % 5 < 2 else 1
        return depth

    assert not all_ids(play(shots, depth=ragged))


def test_sensitivity_moves_the_bar_with_depth_too():
    shots = shots_of(WALKER, seconds=2)
    first = [
        next(k for k, each in enumerate(play(shots, Settings(sensitivity=value))) if each.tracks)
        for value in (0.0, 1.0)
    ]
    assert first[0] > first[1]


def test_a_near_mover_takes_the_place_of_what_has_long_stood_still():
    chairs = [Board((x, -0.6, 4.0), (0.8, 0, 0), stops=1.5) for x in (-2.0, -0.3)]
    shots = shots_of(*chairs, Board((-2.0, 0.6, 2.0), (1, 0, 0), (0.6, 0.7), starts=4), seconds=6)
    results = play(shots, Settings(max_tracks=2))
    assert ids(results[4 * RATE]) == [1, 2] and holders(shots, results, 3) == [3]
    assert len(results[-1].tracks) == 2 and 3 in ids(results[-1])
    assert not results[-1].problems


def test_a_mover_with_no_place_is_reported_and_the_others_keep_theirs():
    movers = [Board((x, 0.5, 3.5), (0.3, 0, 0), (0.6, 1)) for x in (-1.6, -0.4, 0.8)]
    results = play(shots_of(*movers, seconds=2), Settings(max_tracks=2))[RATE:]
    assert all(ids(each) == [1, 2] and "too_many" in each.problems for each in results)
    assert all(len(each.located) == 3 for each in results)


def test_someone_who_turns_round_out_of_view_gets_their_id_back():
    shots = shots_of(Board((-0.6, 0.5, 3.0), (-1, 0, 0), turns=2.5), seconds=5)
    results = play(shots)
    assert not results[round(2.5 * RATE)].tracks
    assert holders(shots, results, 1) == ids(results[-1]) == [1]


def test_a_look_alike_from_the_other_side_gets_a_new_id():
    leaving = Board((-0.6, 0.5, 3.0), (-1, 0, 0), stops=2)
    shots = shots_of(leaving, Board((2.6, 0.5, 3.0), (-1, 0, 0), starts=4), seconds=6)
    results = play(shots)
    assert (holders(shots, results, 1), holders(shots, results, 2)) == ([1], [2])


def test_an_id_does_not_return_if_two_look_alikes_left_the_same_way():
    first = Board((-1.0, 0.5, 3.0), (-1, 0, 0), (0.5, 1), stops=1.6)
    second = Board((0.2, 0.5, 3.1), (-1, 0, 0), (0.5, 1), turns=3)
    shots = shots_of(first, second, seconds=5.5)
    results = play(shots)
    assert sorted(ids(results[RATE // 2])) == [1, 2] and ids(results[-1]) == [3]


def test_other_colours_in_the_same_place_get_a_new_id():
    leaving = Board((-0.6, 0.5, 3.0), (-1, 0, 0), stops=2)
    other = Board((-2.6, 0.5, 2.9), (1, 0, 0), tint=BLUE, starts=2.5)
    assert ids(play(shots_of(leaving, other, seconds=4.5))[-1]) == [2]


def test_look_alikes_who_cross_close_behind_each_other_keep_their_ids():
    shots = shots_of(WALKER, Board((1.0, 0.5, 3.6), (-0.8, 0, 0)), seconds=2.6)
    results = play(shots)
    assert sorted(holders(shots, results, 1) + holders(shots, results, 2)) == [1, 2]


def test_walkers_who_meet_and_go_on_side_by_side_stay_two():
    ahead = Board((0.0, 0.5, 3.0), (0.8, 0, 0), (0.5, 1), starts=0, tint=BLUE)
    shots = shots_of(
        replace(ahead, velocity=(0.3, 0, 0)),
        Board((-1.3, 0.5, 3.05), (0.55, 0, 0), (0.5, 1)),
        seconds=3.4,
    )
    assert len(play(shots)[-1].tracks) == 2


def test_a_track_that_turns_out_to_be_two_things_splits():
    left = Board((-0.3, 0.5, 3.0), (-0.3, 0, 0), (0.6, 1))
    shots = shots_of(left, Board((0.3, 0.5, 3.0), (0.3, 0, 0), (0.6, 1)), seconds=2)
    both = (shots[0].labels > 0).astype(np.uint8)
    results = play(shots, seed=lambda k: None if k else both)
    last = [covering_id(results[-1].labels, shots[-1].labels == board) for board in (1, 2)]
    assert sorted(last) == [1, 2]


@pytest.mark.parametrize("depth", [True, False], ids=["depth", "one camera"])
def test_a_detector_s_track_lasts_while_it_is_repeated_and_a_person_s_choice_for_ever(depth):
    boards = [Board((x, 0.5, 3.0), size=(0.6, 1)) for x in (-1.1, 0, 1.1)]
    shots = shots_of(*boards, seconds=6)

    def prompts(k):
        repeated = [Prompt(box_of(shots[k], 1), score=0.8)] * (k % 8 == 0)
        once = [Prompt(box_of(shots[k], 2), score=0.9), Prompt(box_of(shots[k], 3))] * (k == 1)
        return repeated + once

    blind = {} if depth else {"depth": lambda _: None, "pose": lambda _: None}
    results = play(shots, prompts=prompts, **blind)
    assert ids(results[2]) == [1, 2, 3] and ids(results[-1]) == [1, 3]
    assert results[-1].tracks[1].existence == 1


def test_a_doubtful_box_starts_no_track_until_it_is_repeated():
    shots = shots_of(Board((0, 0.5, 3.0)), seconds=1)
    results = play(shots, prompts=lambda k: [Prompt(box_of(shots[k], 1), score=0.1)])
    assert not results[0].tracks and results[0].prompted == (0,) and ids(results[-1]) == [1]


def test_a_prompt_that_gives_a_track_another_id_leaves_one_track():
    leaving = Board((-1.0, 0.5, 3.0), (-1, 0, 0), stops=2)
    shots = shots_of(leaving, Board((2.6, 0.5, 3.0), (-1, 0, 0), starts=1.5), seconds=4)
    tracker = ContourTracker()
    for shot in shots[:-5]:
        result = shot.given_to(tracker)
    assert ids(result) == [2]
    renamed = shots[-5].given_to(tracker, prompts=[Prompt(box_of(shots[-5], 2), id=1)])
    assert [ids(each) for each in (renamed, *(s.given_to(tracker) for s in shots[-4:]))] == [
        [1]
    ] * 5


def test_a_hidden_track_ends_after_the_same_time_at_any_frame_rate():
    screen = Board((0.6, 0.2, 2.0), size=(1.2, 1.6), tint=BLUE)
    shots = shots_of(Board((-1.2, 0.5, 3.0), (0.8, 0, 0), stops=2.6), screen, seconds=5)
    ends = []
    for every in 1, 2:
        results = play(shots[::every], Settings(occlusion_timeout=1))
        ends.append((max(k for k, each in enumerate(results) if each.tracks) + 1) * every / RATE)
    assert ends == pytest.approx([2.9, 2.9], abs=0.15)  # it is wholly hidden from 1.9 s on


def test_a_stranger_who_sets_off_right_beside_a_track_gets_an_id_of_their_own():
    first = Board((-1.3, 0.5, 3.0), (0.5, 0, 0), (0.5, 1))
    shots = shots_of(first, replace(first, start=(0.25, 0.5, 3.0), tint=BLUE, starts=2), seconds=4)
    results = play(shots)
    assert (holders(shots, results, 1), holders(shots, results, 2)) == ([1], [2])


def test_a_speck_on_the_rim_of_a_track_starts_a_track_only_if_it_lasts():
    body = Board((-0.9, 0.3, 1.6), (0.4, 0, 0), (0.9, 1.3))
    speck = Board((-0.3, 0, 1.2), (0.3, 0, 0), (0.14, 0.14), BLUE)
    still = {"drive": (0, 0, 0), "turn": 0}
    tracker, reasons = ContourTracker(), []
    for shot in film((body,), 15, **still) + film((body, speck), 24, **still)[15:]:
        shot.given_to(tracker)
        reasons.append([each.reason for each in tracker.debug().candidates])
    assert reasons[15:19] == [["needs more frames"]] * 3 + [["tentative"]]
