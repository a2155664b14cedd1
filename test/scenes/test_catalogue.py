"""Each scene stages what its name says, so that a tracker's test on it means something."""

from functools import cache
from itertools import groupby

import numpy as np
import pytest

from contour_tracker_ros import scenes
from contour_tracker_ros.scenes import catalogue
from contour_tracker_ros.scenes.figures import Walker

SIZE = 256, 144


@cache
def shots(name):
    return list(scenes.render(name, SIZE))


def areas(name, actor=1):
    """Visible and whole pixels in each frame."""
    rows = [((s.visible == actor).sum(), s.whole[actor - 1].sum()) for s in shots(name)]
    return np.transpose(rows)


def spells(flags):
    return [(bool(flag), len(list(run))) for flag, run in groupby(flags)]


def all_apart_and_in_view(shot):
    at_edge = shot.visible[[0, -1]].any() or shot.visible[:, [0, -1]].any()
    return not at_edge and all(
        mask.any() and np.array_equal(mask, shot.visible == label)
        for label, mask in enumerate(shot.whole, 1)
    )


@pytest.mark.parametrize("name", scenes.NAMES)
def test_shots_are_well_formed(name):
    form = ((144, 256), np.uint16) if name == "thermal" else ((144, 256, 3), np.uint8)
    assert 40 <= len(shots(name)) <= 120
    for shot in shots(name):
        assert (shot.image.shape, shot.image.dtype) == form
        assert shot.visible.dtype == np.uint8 and shot.visible.max() <= len(shot.whole)
        assert bool(shot.whole) != name.startswith("empty")
        for label, mask in enumerate(shot.whole, 1):
            assert mask.dtype == bool and mask[shot.visible == label].all()


@pytest.mark.parametrize(
    "name", ["parallax", "still_camera", "zoom", "stop_and_go", "five_objects"]
)
def test_nothing_is_hidden(name):
    assert all(map(all_apart_and_in_view, shots(name)))
    assert len(shots(name)[0].whole) == (5 if name == "five_objects" else 1)


@pytest.mark.parametrize(("name", "stays"), [("occlusion", True), ("leave_and_return", False)])
def test_the_walker_is_seen_then_unseen_then_seen(name, stays):
    seen, whole = areas(name)
    (first, before), (_, unseen), (_, after) = spells(seen > 0)
    assert first and min(before, after) >= 40 and unseen >= 8
    assert whole.all() == stays


def test_the_farther_of_two_crossing_walkers_is_mostly_hidden():
    assert np.array_equal(*areas("crossing", 1))
    share = np.divide(*areas("crossing", 2))
    assert share.min() < 0.4 and (share[:30] == 1).all() and (share[-25:] == 1).all()


def test_the_demo_has_a_mover_head_on_one_behind_a_pillar_and_one_behind_another():
    first, last = shots("demo")[0], shots("demo")[-1]
    assert (last.pose - first.pose)[:3, 3] == pytest.approx([2.38, 0, 0])
    assert np.allclose(first.velocities, [(-0.9, 0, 0), (0, -0.85, 0), (0, 0.8, 0)])
    assert np.array_equal(*areas("demo", 1))
    for actor, least in (2, 0.0), (3, 0.65):
        share = np.divide(*areas("demo", actor))
        assert share.min() <= least and min(share[0], share[-1]) > 0.95


def test_the_replacement_happens_out_of_sight():
    first, second = (np.flatnonzero(areas("replacement", actor)[0]) for actor in (1, 2))
    assert second[0] - first[-1] > 8 and min(len(first), len(second)) >= 40


def test_zoom_doubles_the_height():
    first, last = (shots("zoom")[i].whole[0].any(axis=1).sum() for i in (0, -1))
    assert last / first == pytest.approx(2, abs=0.15)


def test_a_stopped_walker_holds_still():
    (actor,) = catalogue.stop_and_go(0).actors
    poses = {t: [part.placement for part in actor.parts(t / 30)] for t in (30, 45, 75, 90)}
    assert np.array_equal(poses[45], poses[75])
    assert not np.allclose(poses[30], poses[45]) and not np.allclose(poses[75], poses[90])


def test_the_close_up_fills_half_the_view():
    assert areas("close_up")[0] / np.prod(SIZE) == pytest.approx(0.5, abs=0.04)


def test_the_low_wall_hides_the_legs_after_two_gait_cycles():
    share = np.divide(*areas("low_wall"))
    (actor,) = catalogue.low_wall(0).actors
    assert actor.x((np.argmax(share < 1) - 1) / 30) - actor.x(0) >= 2 * Walker.STRIDE
    assert ((share[-35:] > 0.4) & (share[-35:] < 0.65)).all()


@pytest.mark.parametrize("size", [(160, 120), (320, 256), (640, 360)])
def test_the_thermal_target_is_tiny_and_warm_in_a_narrow_range(size):
    for shot in scenes.render("thermal", size):
        (target,) = shot.whole
        assert 10 <= target.sum() <= 15
        assert np.ptp(shot.image) < 600
        assert shot.image[target].mean() > np.median(shot.image[target.any(axis=1)]) + 50


@pytest.mark.parametrize("size", [(320, 240), (427, 240)])
def test_a_crowd_is_of_one_size_and_never_touches(size):
    crowd = list(scenes.crowd(10, size))
    assert all(map(all_apart_and_in_view, crowd))
    mean_areas = np.mean([[mask.sum() for mask in shot.whole] for shot in crowd], axis=0)
    assert mean_areas == pytest.approx(mean_areas.mean(), rel=0.03)


def test_a_crowd_has_as_many_walkers_as_asked():
    for count in range(11):
        (shot,) = scenes.crowd(count, SIZE, frames=1)
        assert np.unique(shot.visible).tolist() == list(range(count + 1))
