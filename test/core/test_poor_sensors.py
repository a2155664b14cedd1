"""No way is called clear that was not seen, and a poor range sensor does no harm."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from contour_tracker_ros import Camera, ContourTracker, Prompt, Settings
from contour_tracker_ros.clock import Clock
from contour_tracker_ros.evaluation.scoring.metrics import jaccard
from contour_tracker_ros.geometry.transforms import rigid
from room import BLUE, CAMERA, GREY, HEIGHT, RATE, WALKER, WIDTH, Board, film, play
from synthetic import all_ids

SHOTS = film((WALKER,), 36)
STANDER = Board((-0.8, 0.5, 3.0), (0.7, 0, 0))  # with its foot on the floor
Z_UP = rigid(np.array([-np.pi / 2, 0, 0, 0, 0, 0]))  # from the room's axes to those of `odom`
CHI_SQUARED_99 = 11.345  # in three dimensions


def overlap(result, shot):
    return jaccard(result.labels > 0, shot.labels == 1)


def rows_of(depth, rows):
    kept = np.zeros_like(depth)
    kept[rows] = depth[rows]
    return kept


POORER = {
    "a third of the rate": lambda k: None if k % 3 else SHOTS[k].depth,
    "a frame late": lambda k: SHOTS[max(k - 1, 0)].depth,
    "16 lines": lambda k: rows_of(SHOTS[k].depth, np.s_[3::7]),
    "one line": lambda k: rows_of(SHOTS[k].depth, 66),
}


@pytest.mark.parametrize("kind", POORER)
def test_slow_late_or_sparse_depth_gives_the_place_in_every_frame(kind):
    results = play(SHOTS, depth=POORER[kind])
    assert all_ids(results) == {1}
    for result, shot in zip(results[15:], SHOTS[15:], strict=True):
        (track,) = result.located
        assert result.is_complete and not result.problems and overlap(result, shot) > 0.75
        assert track.position == pytest.approx(WALKER.centre(shot.stamp), abs=0.15)


FAULTY = {
    "stuck": (lambda k: SHOTS[min(k, 2)].depth, "bad_depth"),
    "millimetres as floats": (lambda k: SHOTS[k].depth * 1000, "bad_depth"),
    "whole metres": (lambda k: SHOTS[k].depth.round().astype(np.uint16), "bad_depth"),
    "never usable": (lambda k: SHOTS[k].depth * 0, "no_depth"),
    "all 65535": (lambda k: np.full((HEIGHT, WIDTH), 65535, np.uint16), "no_depth"),
}


@pytest.mark.parametrize("kind", FAULTY)
def test_faulty_depth_is_reported_and_the_images_go_on_alone(kind):
    depth, problem = FAULTY[kind]
    for result, shot in zip(play(SHOTS, depth=depth)[20:], SHOTS[20:], strict=True):
        assert result.problems == {problem} and overlap(result, shot) > 0.75
        assert not result.located and not result.is_complete


def test_depth_of_another_scene_is_reported_within_a_second_and_its_tracks_end_within_two():
    other = film(tuple(Board((x, 0, 2), (-1.5, 0, 0)) for x in (0.5, 2, 3.5)), 36)
    results = play(SHOTS, depth=lambda k: other[k].depth)
    assert all(each.problems == {"bad_depth"} and not each.located for each in results[RATE:])
    for result, shot in zip(results[2 * RATE :], SHOTS[2 * RATE :], strict=True):
        assert len(result.tracks) == 1 and overlap(result, shot) > 0.85


@pytest.mark.parametrize(
    "depth",
    [
        lambda k: SHOTS[k].depth * (SHOTS[k].depth < 2.6),
        lambda k: np.minimum(SHOTS[k].depth, np.float32(2.5 - 0.3 * SHOTS[k].stamp)),
    ],
    ids=["cut short of it", "a pane of glass before it"],
)
def test_a_mover_that_depth_does_not_show_is_still_found(depth):
    assert overlap(play(SHOTS, depth=depth)[-1], SHOTS[-1]) > 0.7


@pytest.mark.parametrize("hole", [0.0, -np.inf])
def test_what_comes_nearer_than_the_least_range_is_published_at_that_range(hole):
    comer = Board((0, 0.1, 2.2), (0, 0, -0.9), (0.5, 0.8), stops=1.7)
    shots, tracker = film((comer,), 36, drive=(0.02, 0, 0), turn=0), ContourTracker()
    for shot in shots:
        result = shot.given_to(tracker, depth=np.where(shot.depth < 1, hole, shot.depth))
        if comer.centre(shot.stamp)[2] < 0.95:
            assert min(each.range for each in result.located) < 1.1
            assert result.is_complete and tracker.points()["z"].max() < 1.2
    seen = [each.position[2] for each in result.located if each.visible_fraction]
    assert "too_near" in result.problems and seen == pytest.approx([0.4], abs=0.05)


@pytest.mark.parametrize("speed", [1.0, 1.5, 2.0])
def test_someone_who_hurries_towards_the_camera_does_not_discredit_its_depth(speed):
    comer = Board((0, 0.1, 0.7 + 1.4 * speed), (0, 0, -speed), (0.5, 0.8))
    shots = film((comer,), 22, drive=(0.02, 0, 0), turn=0)
    for result, shot in zip(play(shots)[12:], shots[12:], strict=True):
        assert not result.problems
        assert result.tracks[0].position[2] == pytest.approx(comer.centre(shot.stamp)[2], abs=0.05)


def test_what_is_too_near_from_the_start_is_published_without_a_track():
    shots = film((Board((0, 0, 0.3), size=(0.15, 0.2)),), 3, drive=(0, 0, 0), turn=0.05)
    result = play(shots, depth=lambda k: np.where(shots[k].labels, -np.inf, shots[k].depth))[-1]
    (obstacle,) = result.located
    assert (obstacle.id, obstacle.label, result.tracks) == (0, "too_near", ())
    assert obstacle.range < 0.5


@pytest.mark.parametrize("repeats", [0, 1])
def test_a_near_mover_for_which_there_is_no_track_is_still_an_obstacle(repeats):
    near = Board((-0.5, 0.2, 2), (0.8, 0, 0))
    shots = film((near, Board((1.5, 0, 4), tint=BLUE)), 14)
    shots = shots + shots[-1:] * repeats
    chosen = [Prompt(cv2.boundingRect((shots[0].labels == 2).view(np.uint8)))]
    result = play(shots, Settings(max_tracks=1), prompts=lambda k: chosen * (k == 0))[-1]
    (obstacle,) = result.untracked
    assert result.problems == {"too_many", "unconfirmed"} and obstacle in result.located
    assert obstacle.position == pytest.approx(near.centre(shots[-1].stamp), abs=0.2)


@pytest.mark.parametrize(
    ("place", "listed"),
    [((-0.4, -0.75, 2), False), ((0.5, 0.3, 2), True), ((-0.2, -0.4, 1.2), True)],
    ids=["over it", "beside it", "before it"],
)
def test_a_surface_is_an_obstacle_unless_a_track_stands_over_the_same_ground(place, listed):
    """The second board comes in the last frame, and finds no room for a track."""
    body, side = Board((-0.9, 0.3, 2), (0.5, 0, 0), (0.7, 1.2)), 0.25 * place[2]
    other = Board(place, size=(side, side), tint=BLUE)
    still = {"drive": (0, 0, 0), "turn": 0}
    result = play(
        film((body,), 15, **still) + film((body, other), 16, **still)[15:], Settings(max_tracks=1)
    )[-1]
    assert [each.position[2] for each in result.located] == pytest.approx(
        [2] + [place[2]] * listed, abs=0.1
    )


def test_a_patch_of_wrong_depth_is_no_obstacle():
    shots = film((), 16)
    blotch = np.ones((HEIGHT, WIDTH), np.float32)
    blotch[15:60, 50:100] = 0.6
    results = play(shots, depth=lambda k: shots[k].depth * (blotch if k > 12 else 1))
    assert not any(each.located or each.problems for each in results)


@pytest.mark.parametrize(("size", "ids"), [(0.35, set()), (0.8, {1})])
def test_depth_with_no_outline_in_the_image_starts_a_track_only_if_it_is_large(size, ids):
    """A small one is just what a stereo matcher's errors in the sky look like."""
    shots = film((Board((-0.5, -0.6, 3), (0.7, 0, 0), (size, size), GREY),), 14)
    haze = np.zeros((HEIGHT, WIDTH))
    haze[:70, 25:135] = 0.93
    haze = cv2.GaussianBlur(haze, (0, 0), 2)[..., None]
    images = [np.rint(each.image * (1 - haze) + 128 * haze).astype(np.uint8) for each in shots]
    assert all_ids(play([replace(s, image=i) for s, i in zip(shots, images, strict=True)])) == ids


def test_a_table_that_is_all_that_short_depth_sees_is_not_the_ground_under_a_far_foot():
    shots = film((STANDER,), 20, drive=(0, 0, 0), turn=0)
    table = np.zeros((HEIGHT, WIDTH), np.float32)
    table[85:, 110:] = 0.4 * 130 / (np.arange(85, HEIGHT)[:, None] - 59.5)
    noise = np.random.default_rng(0).normal(1, 0.002, (len(shots), HEIGHT, WIDTH))
    results = play(shots, depth=lambda k: (table * noise[k]).astype(np.float32))
    assert not any(each.located for each in results)
    assert len(results[-1].tracks) == 1 and results[-1].problems == {"no_range"}


def test_a_mover_that_the_only_line_misses_is_no_clear_way():
    result = play(SHOTS[:20], depth=lambda k: rows_of(SHOTS[k].depth, 20), pose=lambda k: None)[-1]
    assert len(result.tracks) == 1 and "no_range" in result.problems and not result.is_complete


def test_an_edge_that_enters_the_only_line_starts_no_track():
    """As a table's does when the robot pitches: the line passed under it before."""
    shots, walls = film((Board((0.3, 0.5, 2.5), size=(1.2, 1)),), 36), film((), 36)
    tracker = ContourTracker()
    for k, shot in enumerate(shots):
        result = shot.given_to(tracker, depth=rows_of((shot if k > 15 else walls[k]).depth, 66))
        assert not result.tracks and not tracker.debug().regions.any()


def plain(walker, count):
    """A dark bar before a plain wall, with the room's texture only at the right."""
    shots, is_plain = film((walker,), count, drive=(0, 0, 0), turn=0), np.arange(WIDTH) < 125
    return [
        replace(s, image=np.where(is_plain, 150 - 130 * s.labels[0], s.image[..., 0]))
        for s in shots
    ]


@pytest.mark.parametrize(
    ("period", "speed", "width"), [(1, 0.7, 0.3), (3, 0.7, 0.3), (3, 1.4, 0.2)]
)
def test_a_line_lists_a_mover_that_has_no_corners_to_follow(period, speed, width):
    walker = Board((-0.2 - speed, 0, 2), (speed, 0, 0), (width, 9))
    shots = plain(walker, 18)
    assert not all_ids(play(shots, depth=lambda k: None))
    results = play(shots, depth=lambda k: None if k % period else rows_of(shots[k].depth, 66))
    for result, shot in zip(results[12:], shots[12:], strict=True):
        (found,) = result.located
        since_the_scan = (period - 1) / RATE * speed
        assert found.position[::2] == pytest.approx(
            walker.centre(shot.stamp)[::2], abs=0.1 + since_the_scan
        )


def test_an_obstacle_stays_before_the_camera_when_the_pose_jumps_between_two_scans():
    shots, tracker = plain(Board((-0.9, 0, 2), (0.7, 0, 0), (0.3, 9)), 14), ContourTracker()
    for k, shot in enumerate(shots):
        pose = rigid(np.array([0, 0, 0, 10, 0, 20.0]) * (k == 13))
        result = shot.given_to(tracker, depth=None if k % 3 else rows_of(shot.depth, 66), pose=pose)
    assert [each.position[2] for each in result.untracked] == pytest.approx([22], abs=0.05)
    assert tracker.points()["z"] == pytest.approx(2, abs=0.05)


def test_a_plain_obstacle_that_comes_head_on_is_listed_without_a_break():
    boards = Board((-0.2, 0, 2.6), (0, 0, -1), (0.6, 1.6)), Board((1.5, 0, 4), tint=BLUE)
    shots = film(boards, 24, drive=(0, 0, 0), turn=0)
    shots = [replace(s, image=np.where(s.labels[..., None] == 1, 40, s.image)) for s in shots]
    chosen = [Prompt(cv2.boundingRect((shots[0].labels == 2).view(np.uint8)))]
    results = play(shots, Settings(max_tracks=1), prompts=lambda k: chosen * (k == 0))
    listed = [bool(each.untracked) for each in results]
    assert listed == sorted(listed) and listed[8]


def test_a_line_leaves_a_mover_to_the_features_that_find_it():
    alone, with_line = (play(SHOTS, depth=d) for d in (lambda k: None, POORER["one line"]))
    assert [bool(each.tracks) for each in alone] == [bool(each.tracks) for each in with_line]


def test_odometry_alone_never_calls_the_way_clear():
    assert not any(each.is_complete for each in play(film((), 12), depth=lambda k: None))


def test_a_view_with_no_corner_and_no_odometry_is_no_clear_way():
    tracker, wall = ContourTracker(), np.full((HEIGHT, WIDTH, 3), 150, np.uint8)
    wall[:15], wall[100:] = 200, 90
    results = [tracker.update(wall + np.uint8(k % 2), k / RATE) for k in range(8)]
    assert results[-1].problems == {"no_egomotion"}


@pytest.mark.parametrize(
    "depth",
    [lambda d: d, lambda d: rows_of(d, np.s_[3::7]), lambda d: rows_of(d, 80), lambda d: None],
    ids=["depth", "lines", "line", "foot"],
)
def test_the_truth_lies_within_the_covariances(depth):
    shots, inside = film((STANDER,), 40, drive=(0.05, 0, 0.5), turn=0), []
    for result, shot in zip(play(shots, depth=lambda k: depth(shots[k].depth)), shots, strict=True):
        for track in result.located:
            errors = (
                (track.position - STANDER.centre(shot.stamp), track.position_covariance),
                (np.subtract(track.linear_velocity, STANDER.velocity), track.velocity_covariance),
            )
            inside.append([e @ np.linalg.solve(c, e) < CHI_SQUARED_99 for e, c in errors])
    assert len(inside) > 15 and np.mean(inside, axis=0).min() >= 0.95


def test_a_ground_whose_height_differs_from_step_to_step_gives_a_wide_covariance():
    shots = film((STANDER,), 40, drive=(0.05, 0, 0.5), turn=0)[:20]  # while the foot is in view
    driven = np.cumsum(np.resize([0.5, 1], len(shots))) / RATE  # odometry misses parts of steps
    poses = [rigid(np.array([0, 0, 0, 0.05 * each, 0, 0.5 * each])) for each in driven]
    result, shot = play(shots, depth=lambda k: None, pose=poses.__getitem__)[-1], shots[-1]
    [track] = result.located
    error = track.position - result.pose[:3, 3] - (STANDER.centre(shot.stamp) - shot.pose[:3, 3])
    assert np.linalg.norm(error) > 0.4
    assert error @ np.linalg.solve(track.position_covariance, error) < CHI_SQUARED_99


def turned(shot, quarters):
    """As a camera would see it that is turned about its axis."""
    image, depth, labels = (
        np.rot90(each, quarters).copy() for each in (shot.image, shot.depth, shot.labels)
    )
    height, width = labels.shape
    camera = Camera([[130, 0, (width - 1) / 2], [0, 130, (height - 1) / 2], [0, 0, 1]])
    pose = Z_UP @ shot.pose @ rigid(np.array([0, 0, quarters * np.pi / 2, 0, 0, 0]))
    return replace(shot, image=image, depth=depth, labels=labels, camera=camera, pose=pose)


@pytest.mark.parametrize("quarters", range(4))
def test_a_camera_on_its_side_or_upside_down_tells_a_mover_from_the_floor(quarters):
    shots = [turned(each, quarters) for each in film((STANDER,), 16)]
    result = play(shots)[-1]
    (track,) = result.tracks
    assert overlap(result, shots[-1]) > 0.85 and not result.problems
    assert track.position == pytest.approx(Z_UP[:3, :3] @ STANDER.centre(1.0), abs=0.08)


def test_a_16_bit_camera_that_stalls_is_frozen():
    tracker = ContourTracker()
    for k in range(24):
        shown = min(k, 12)
        image = 7000 + 6 * shown + 4 * SHOTS[shown].image[..., 0].astype(np.uint16)
        result = tracker.update(image, k / RATE)
    assert result.problems == {"frozen"}


@pytest.mark.parametrize(("speed", "problems"), [(0, set()), (0.5, {"frozen"})])
def test_a_simulators_still_picture_is_frozen_only_if_the_robot_moves(speed, problems):
    tracker, shot = ContourTracker(Settings(simulated=True)), film((), 1)[0]
    for k in range(12):
        pose = rigid(np.array([0, 0, 0, 0, 0, speed * k / RATE]))
        result = tracker.update(shot.image, k / RATE, camera=CAMERA, depth=shot.depth, pose=pose)
    assert result.problems - {"bad_pose"} == problems and result.is_complete == (not problems)


def test_a_repeated_stamp_is_a_usual_step_and_not_the_last_gap():
    clock = Clock()
    steps = [clock.advance(stamp)[0] for stamp in (1, 1.1, 1.2, 1.3, 9, 9)]
    assert steps[-2:] == pytest.approx([7.7, 0.1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sensors", [{}, {"depth": None}, {"depth": None, "pose": None}], ids=str)
def test_a_step_of_an_hour_overflows_nothing(sensors):
    tracker = ContourTracker()
    for k, shot in enumerate(SHOTS):
        result = replace(shot, stamp=shot.stamp + 3600 * (k > 14)).given_to(tracker, **sensors)
        for track in result.tracks:
            assert np.isfinite([*track.velocity, *(track.position or ()), track.existence]).all()
            assert (track.range or 0) < 10
    assert overlap(result, shot) > 0.7 and not result.problems


def test_one_wrong_pose_is_no_problem():
    wrong = rigid(np.array([0, 0.5, 0, 2, 0, 1]))
    results = play(SHOTS, pose=lambda k: wrong if k == 12 else SHOTS[k].pose)
    assert not any("bad_pose" in each.problems for each in results)


@pytest.mark.parametrize("frames", [range(20, 23), range(14)], ids=["for a moment", "at first"])
def test_a_line_that_passes_between_the_legs_gives_no_wild_speed(frames):
    walls = film((), 36)
    results = play(SHOTS, depth=lambda k: rows_of((walls if k in frames else SHOTS)[k].depth, 66))
    speeds = [np.linalg.norm(track.linear_velocity) for each in results for track in each.located]
    assert max(speeds) < 2
    assert results[-1].tracks[0].position == pytest.approx(WALKER.centre(SHOTS[-1].stamp), abs=0.15)
