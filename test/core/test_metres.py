"""Places, speeds and sizes in metres, from depth and poses that are seldom perfect."""

import cv2
import numpy as np
import pytest

from contour_tracker_ros import Camera, ContourTracker, Prompt, Settings
from contour_tracker_ros.evaluation.scoring.metrics import jaccard
from contour_tracker_ros.geometry.transforms import inverse, mapped, rigid
from room import BLUE, CAMERA, RATE, WALKER, Board, assert_follows, film, play
from synthetic import all_ids, ids

LONG = film((WALKER,), 36)
SHOTS = LONG[:14]
ELSEWHERE = rigid(np.array([np.pi / 2, 0, 0, 40, -7, 3]))  # a fixed frame with other axes


def test_a_mover_has_its_place_velocity_size_and_range_along_the_fixed_axes():
    results, shot = play(SHOTS, pose=lambda k: ELSEWHERE @ SHOTS[k].pose), SHOTS[-1]
    assert_follows(results[-1], WALKER, shot, ELSEWHERE)
    (track,) = results[-1].tracks
    assert track.size == pytest.approx((0.7, 0, 1.0), abs=0.06)
    distance = np.linalg.norm(WALKER.centre(shot.stamp) - shot.pose[:3, 3])
    assert track.range == pytest.approx(distance, abs=0.03)
    for covariance, most in (track.position_covariance, 0.1), (track.velocity_covariance, 0.5):
        assert covariance == pytest.approx(covariance.T)
        assert all(0 < each < most**2 for each in np.linalg.eigvalsh(covariance))
    assert results[-1].pose == pytest.approx(ELSEWHERE @ shot.pose)
    assert ids(results[RATE // 2]) == [1] and all_ids(results) == {1}
    assert {(each.frame, each.problems) for each in results[2:]} == {("fixed", frozenset())}
    assert results[1].problems == {"unconfirmed"} and not results[1].tracks


def test_without_poses_the_answer_is_in_the_optical_frame_and_still_over_the_scene():
    result = play(SHOTS, pose=lambda k: None)[-1]
    assert (result.frame, result.pose, result.problems) == ("optical", None, frozenset())
    assert_follows(result, WALKER, SHOTS[-1], inverse(SHOTS[-1].pose))


def test_with_images_alone_there_are_no_metres():
    tracker = ContourTracker()
    (track,) = [tracker.update(shot.image, shot.stamp) for shot in SHOTS][-1].tracks
    assert (track.position, track.linear_velocity, track.size, track.range) == (None,) * 4


@pytest.mark.parametrize(
    ("model", "distortion"),
    [
        ("plumb_bob", (-0.25, 0.08, 0.004, -0.003, 0)),
        ("rational_polynomial", (0.2, 0, 0, 0, 0, 0.5, 0, 0)),
        ("equidistant", (-0.1, 0.02, 0, 0)),
    ],
)
def test_a_place_is_right_through_a_distorting_lens(model, distortion):
    board = Board((1.1, 0.2, 3.2), (0.6, 0, 0), (0.5, 0.8))
    shots = film((board,), 12, turn=0, camera=Camera(CAMERA.matrix, distortion, model))
    result = play(shots)[-1]
    assert_follows(result, board, shots[-1])
    as_pinhole = CAMERA.rays(result.tracks[0].centre)[0, 0] * 3
    assert abs(as_pinhole + shots[-1].pose[0, 3] - board.centre(shots[-1].stamp)[0]) > 0.08


def with_holes(depth, value):
    return np.where(np.random.default_rng(0).random(depth.shape) < 0.2, value, depth)


DEPTHS = {
    "millimetres": lambda depth: np.rint(depth * 1000).astype(np.uint16),
    "float64, one channel": lambda depth: depth.astype(float)[..., None],
    "NaN": lambda depth: with_holes(depth, np.nan),
    "infinity": lambda depth: with_holes(depth, np.inf),
    "zero": lambda depth: with_holes(depth, 0),
    "half size": lambda depth: cv2.resize(depth, (80, 60), interpolation=cv2.INTER_NEAREST_EXACT),
}


@pytest.mark.parametrize("kind", DEPTHS)
def test_every_kind_of_depth_gives_the_same_metres(kind):
    results = play(SHOTS, depth=lambda k: DEPTHS[kind](SHOTS[k].depth))
    assert_follows(results[-1], WALKER, SHOTS[-1])
    assert all_ids(results) == {1}


def test_depth_at_half_the_rate_leaves_no_gaps():
    results = play(LONG[:20], depth=lambda k: None if k % 2 else LONG[k].depth)
    for result, shot in zip(results[12:], LONG[12:], strict=False):
        assert_follows(result, WALKER, shot)
    assert all_ids(results) == {1} and not any(each.problems for each in results[3:])


def test_what_keeps_pace_with_a_fast_camera_keeps_its_first_id_with_depth_at_half_the_rate():
    board = Board((0.5, 0.3, 1.5), (0, 0, 3.2), (0.4, 0.5))
    shots = film((board,), 13, (0, 0, 3), 0)
    results = play(shots, depth=lambda k: None if k % 2 else shots[k].depth)
    assert all_ids(results) == {1}
    assert_follows(results[-1], board, shots[-1])


@pytest.mark.parametrize("lag", [1, -0.5])
def test_the_image_draws_the_edge_where_depth_was_taken_at_another_time(lag):
    board = Board((-1.1, 0.2, 3), (1.8, 0, 0))  # 5 pixels a frame
    shots = film((board,), 14, (0, 0, 0), 0)
    behind = Board(tuple(board.centre(-lag / RATE)), board.velocity)
    results = play(shots, depth=lambda k: film((behind,), 14, (0, 0, 0), 0)[k].depth)
    assert_follows(results[-1], board, shots[-1])
    assert jaccard(results[-1].labels > 0, shots[-1].labels == 1) > 0.95


def test_the_first_report_of_a_mover_has_its_velocity():
    first = next(result.tracks[0] for result in play(SHOTS) if result.tracks)
    assert first.linear_velocity == pytest.approx(WALKER.velocity, abs=0.1)


@pytest.mark.parametrize("nothing", [None, np.zeros((120, 160), np.uint16)], ids=["none", "empty"])
def test_depth_that_stops_is_missed_after_half_a_second_and_ends_no_track(nothing):
    shots = LONG[:30]
    results = play(shots, depth=lambda k: nothing if 10 <= k < 22 else shots[k].depth)
    assert [k for k, each in enumerate(results) if each.problems] == [1, *range(17, 22)]
    assert results[17].problems == {"no_depth"}
    assert all(ids(each) == [1] for each in results[9:])
    assert_follows(results[16], WALKER, shots[16])
    assert_follows(results[-1], WALKER, shots[-1])


def test_a_gap_in_the_poses_is_bridged_for_a_second():
    results = play(LONG, pose=lambda k: None if 8 <= k < 28 else LONG[k].pose)
    assert [each.frame for each in results] == ["fixed"] * 23 + ["optical"] * 5 + ["fixed"] * 8
    assert [k for k, each in enumerate(results) if "no_pose" in each.problems] == [*range(23, 28)]
    assert not any(each.problems - {"no_pose"} for each in results[2:])
    assert results[22].pose == pytest.approx(LONG[22].pose, abs=0.03)
    for k, fixed in (22, None), (23, inverse(LONG[23].pose)), (28, None):
        assert_follows(results[k], WALKER, LONG[k], fixed)
    assert all_ids(results) == {1}


def test_after_a_jump_of_the_pose_places_follow_it_and_speeds_stay():
    jump = rigid(np.array([0, 0.5, 0, 2, 0, -1]))
    results = play(LONG[:20], pose=lambda k: jump @ LONG[k].pose if k >= 13 else LONG[k].pose)
    for k in range(12, 20):
        assert_follows(results[k], WALKER, LONG[k], jump if k >= 13 else None)
    assert all_ids(results) == {1} and not any(each.problems for each in results[3:])


WRONG_POSES = {
    "late": (lambda k: LONG[max(k - 3, 0)].pose, set()),
    "drifting": (lambda k: rigid(np.array([0, 1, 0, 2, 0, 2]) * k / 1000) @ LONG[k].pose, set()),
    "backwards": (lambda k: inverse(LONG[2 * k].pose), {"bad_pose"}),
    "spinning": (lambda k: rigid(np.array([0, 0, 0.05 * k, 0, 0, 0])), {"bad_pose"}),
}


@pytest.mark.parametrize("kind", WRONG_POSES)
def test_a_wrong_pose_makes_no_ghost_and_changes_no_speed(kind):
    pose, problems = WRONG_POSES[kind]
    results = play(LONG[:18], pose=pose)
    assert_follows(results[-1], WALKER, LONG[17], pose(17) @ inverse(LONG[17].pose))
    assert all_ids(results) == {1} and results[-1].problems == problems


@pytest.mark.parametrize("speed", [1.5, 0.8])
def test_what_has_stopped_has_no_speed_while_the_robot_drives_and_turns(speed):
    board = Board((0.3 - 0.6 * speed, 0.2, 4), (speed, 0, 0), stops=0.6)
    shots = film((board,), 28, drive=(0.3, 0, 0.7), turn=-0.1)
    results = play(shots)
    assert_follows(results[-1], board, shots[-1], speed_error=0.05)
    assert results[-1].tracks[0].velocity == pytest.approx((0, 0), abs=2)
    assert all(ids(each) == [1] for each in results[8:])


def test_a_drive_through_an_empty_room_starts_nothing():
    pillar = Board((0.5, 0, 2.5), size=(0.4, 2), tint=BLUE)
    assert not all_ids(play(film((pillar,), 20, drive=(0.3, 0, 0.7), turn=-0.1)))


@pytest.mark.parametrize(
    ("start", "speed", "count"),
    [
        (-1.7, 1.2, 18),
        (-1.7, 1.2, 23),
        (-0.3, 0.6, 12),
    ],
    ids=["coming in", "hiding the floor", "there from the start"],
)
def test_a_mover_that_fills_most_of_the_view_is_not_taken_for_the_scene(start, speed, count):
    board = Board((start, 0, 1.6), (speed, 0, 0), (1.5, 1.2))
    shots = film((board,), count, drive=(0, 0, 0.1), turn=0)
    assert shots[-1].labels.mean() > 0.6
    results = play(shots)
    assert results[-1].tracks[0].linear_velocity == pytest.approx(board.velocity, abs=0.1)
    assert jaccard(results[-1].labels > 0, shots[-1].labels > 0) > 0.95
    assert all_ids(results) == {1} and not results[-1].problems


BAD_INPUTS = [
    ({"camera": None, "pose": None}, "need the camera"),
    ({"camera": None, "depth": None}, "need the camera"),
    ({"camera": CAMERA.matrix}, "must be a Camera"),
    ({"depth": np.ones((120, 120))}, "aspect ratio"),
    ({"depth": np.ones((120, 160, 3))}, "one channel"),
    ({"depth": np.ones((0, 0))}, "one channel"),
    ({"depth": np.ones((120, 160), np.uint8)}, "floats .metres. or uint16"),
    ({"depth": np.ones((120, 160), int)}, "floats .metres. or uint16"),
    ({"depth": [[1.0]]}, "not list"),
    ({"pose": np.eye(4)[:3]}, "4x4"),
    ({"pose": "odom"}, "array of numbers"),
    ({"pose": np.eye(4) * np.nan}, "finite"),
    ({"pose": np.diag([1.1, 1.1, 1.1, 1])}, "not rigid"),
    ({"pose": np.diag([1, 1, -1, 1])}, "not rigid"),
    ({"pose": ELSEWHERE.T}, "not rigid"),
    ({"ignore": np.ones((160, 120), bool)}, "ignore is 120x160.*aspect ratio"),
    ({"ignore": np.ones((120, 160))}, "whole numbers"),
    ({"prompts": [(1, 2, 3, 4)]}, "list of Prompt"),
]


def test_bad_sensor_input_is_named_and_leaves_the_tracks_as_they_were():
    tracker, undisturbed = ContourTracker(), play(SHOTS)[-1]
    for shot in SHOTS:
        for change, cause in BAD_INPUTS:
            with pytest.raises(ValueError, match=cause):
                LONG[-1].given_to(tracker, **change)
        result = shot.given_to(tracker)
    assert np.array_equal(result.labels, undisturbed.labels)
    assert [t.position for t in result.tracks] == [undisturbed.tracks[0].position]


def rough_depth(rng, depth):
    return [
        depth,
        depth * rng.normal(1, 0.03, depth.shape),
        with_holes(depth, np.nan)[::2, ::2],
        np.where(depth < 4, 0, depth * 1000).astype(np.uint16),
        rng.choice([0, -1, np.inf, np.nan, 1e-9, 0.02, 3, 1e30], depth.shape),
        np.full_like(depth, rng.choice([0, 0.02, 2, 500])),
        None,
    ][rng.integers(7)]


def rough_prompt(rng, stamp):
    x, y = rng.uniform(-20, 170, 2)
    chosen = {"id": rng.choice([None, None, 1, 2, 9]), "stamp": stamp - rng.choice([0, 0.2, 9])}
    if rng.random() < 0.5:
        return Prompt(box=(x, y, *rng.choice([0, 1, 4, 40, 300], 2)), **chosen)
    return Prompt(point=(x, y), positive=rng.random() < 0.7, **chosen)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(12))
def test_rough_depth_poses_and_prompts_that_come_and_go_keep_the_result_consistent(seed):
    rng, tracker, dropped = (
        np.random.default_rng(seed),
        ContourTracker(Settings(max_tracks=3)),
        set(),
    )
    for shot in SHOTS:
        poses = shot.pose, shot.pose, None, rigid(rng.normal(0, 2, 6))
        sensors = {"depth": rough_depth(rng, shot.depth), "pose": poses[rng.integers(4)]}
        if rng.random() < 0.15:
            sensors = dict.fromkeys(["camera", "depth", "pose"])
        prompts = [rough_prompt(rng, shot.stamp) for _ in range(rng.choice([0, 0, 1, 3]))]
        ignore = rng.random((3, 4)) < 0.3 if rng.random() < 0.2 else None
        result = shot.given_to(tracker, prompts=prompts, ignore=ignore, **sensors)

        known = set(ids(result))
        assert len(known) == len(result.tracks) <= 3 and not known & {0, *dropped}
        assert set(np.unique(result.labels)) <= {0, *known} >= set(result.prompted)
        assert len(result.prompted) == len(prompts)
        assert result.prompted.count(0) == len(result.refusals)
        assert (result.frame == "fixed") == (result.pose is not None)
        for track in result.tracks:
            assert np.isfinite([*track.box, *track.centre, *track.velocity]).all()
            assert 0 <= track.confidence <= 1 and 0 <= track.visible_fraction <= 1
            metres = track.position, track.linear_velocity, track.size
            assert metres == (None,) * 3 or np.isfinite([*metres, *track.position_covariance]).all()
        if known and rng.random() < 0.1:
            dropped.add(max(known))
            tracker.drop(max(known))


def test_predicted_points_run_along_the_way_and_the_gap_is_to_the_nearest_part():
    tracker = ContourTracker()
    for shot in SHOTS:
        (track, *_) = shot.given_to(tracker).tracks or [None]
    now, ahead = tracker.points(), tracker.points(1.0)
    assert np.array_equal(ahead[: len(now)], now) and set(ahead["id"]) == {track.id}
    end = [ahead[axis][-100:].mean() for axis in "xyz"]
    assert mapped(shot.pose, np.array(end)) == pytest.approx(
        WALKER.centre(shot.stamp + 1), abs=0.15
    )
    nearest = np.sqrt(now["x"] ** 2 + now["y"] ** 2 + now["z"] ** 2).min()
    assert track.gap <= track.range and track.gap == pytest.approx(nearest, abs=0.08)


def test_a_mover_is_masked_before_it_has_a_track():
    tracker = ContourTracker()
    for shot in SHOTS[:2]:
        result = shot.given_to(tracker)
    assert not result.tracks and jaccard(tracker.movers(), shot.labels > 0) > 0.8
