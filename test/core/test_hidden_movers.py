"""Movers that pass behind scenery and each other, in a room with depth."""

import numpy as np
import pytest

from contour_tracker_ros.evaluation.scoring.metrics import jaccard
from room import BLUE, GREY, WALKER, Board, assert_follows, film, play
from synthetic import all_ids, ids


def test_a_mover_behind_a_pillar_is_occluded_predicted_and_keeps_its_id():
    board = Board((-1.3, 0.2, 3.5), (1.2, 0, 0), (0.5, 1))
    shots = film((board, Board((0, 0, 2), size=(0.5, 2), tint=GREY)), 32, (0, 0, 0.1), 0)
    results = play(shots)
    hidden = [k for k, shot in enumerate(shots) if not (shot.labels == 1).any()]
    assert len(hidden) >= 4 and all_ids(results) == {1}
    for k in hidden:
        (track,) = results[k].tracks
        assert (track.state, track.visible_fraction) == ("occluded", 0)
        assert track.position == pytest.approx(board.centre(shots[k].stamp), abs=0.2)
        assert not results[k].labels.any()
    assert_follows(results[-1], board, shots[-1])


@pytest.mark.parametrize("start", [-1.25, -1.2, -1.15])
def test_a_low_wall_just_before_a_mover_occludes_it(start):
    board, wall = Board((start, 0.1, 3.5), (0.7, 0, 0), (0.5, 1.4)), (1.2, 0.6, 3.3)
    results = play(film((board, Board(wall, size=(2.4, 0.8), tint=GREY)), 38, (0, 0, 0), 0))
    behind = [track for result in results[-6:] for track in result.tracks]
    assert [track.state for track in behind] == ["occluded"] * 6
    assert np.median([track.visible_fraction for track in behind]) == pytest.approx(0.58, abs=0.1)


@pytest.mark.parametrize("tint", [BLUE, WALKER.tint], ids=["unlike", "alike"])
def test_of_two_that_cross_the_farther_is_occluded(tint):
    near = Board((-0.9, 0.2, 2.6), (0.8, 0, 0), (0.5, 0.8))
    far = Board((1.2, 0.2, 4), (-1, 0, 0), (0.8, 1.2), tint)
    shots = film((near, far), 32, (0, 0, 0.1), 0)
    results = play(shots)
    front, back = (np.bincount(results[8].labels[shots[8].labels == k]).argmax() for k in (1, 2))
    assert all_ids(results) == {front, back} == {1, 2}
    occluded = {t.id for result in results for t in result.tracks if t.state == "occluded"}
    assert occluded == {back}
    for result, shot in zip(results[8:], shots[8:], strict=True):
        assert jaccard(result.labels == front, shot.labels == 1) > 0.85
    assert jaccard(results[-1].labels == back, shots[-1].labels == 2) > 0.85


def test_what_vanishes_with_nothing_to_hide_it_is_not_reported_as_occluded_for_long():
    results = play(film((WALKER,), 14) + film((), 22)[14:])
    assert ids(results[13]) == [1] and not results[-1].tracks
