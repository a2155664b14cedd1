"""The camera's motion and the features that show it, the ground, and what moves."""

import cv2
import numpy as np
import pytest

from contour_tracker_ros import Camera, ContourTracker, Settings
from contour_tracker_ros.bootstrap.bootstrapper import Bootstrapper
from contour_tracker_ros.geometry.transforms import inverse, mapped, rigid, twist_of
from contour_tracker_ros.intake import Intake
from contour_tracker_ros.scene_motion.egomotion import fit_egomotion
from contour_tracker_ros.scene_motion.estimator import SceneMotionEstimator
from contour_tracker_ros.scene_motion.ground import fit_ground
from contour_tracker_ros.scene_motion.homography import fit_homography
from contour_tracker_ros.scene_motion.rigid import fit_rigid
from room import CAMERA, RATE, Board, film

SPEED = 1.2  # m/s, with the floor 1 m below the camera
FLOOR = pytest.approx([0, 1, 0], abs=0.06)
CART = 1.1, 1.3  # m wide and high, so that its centre is 0.35 m below the camera


def drive(*boards, count=12, camera=CAMERA):
    return film(boards, count, (0, 0, SPEED), 0.05, camera)


def watch(shots, poses=None):
    """Each frame's scene motion and mask of regions. Without poses there is no calibration."""
    intake, estimator = Intake(Settings()), SceneMotionEstimator()
    bootstrapper, motions, regions = Bootstrapper(Settings()), [], []
    for k, shot in enumerate(shots):
        sensors = {} if poses is None else {"camera": shot.camera, "pose": poses[k]}
        frame = intake.prepare(shot.image, k / RATE, **sensors)
        motions.append(estimator.update(frame, bootstrapper.movers()))
        regions.append(bootstrapper.update(frame, motions[-1]).regions > 0)
    return motions, regions


def poses_of(shots):
    return [shot.pose for shot in shots]


def matches(twist, count=200):
    """Rays of still points in this frame and in the last one, and their depths."""
    random = np.random.default_rng(0)
    after, depths = random.uniform(-0.5, 0.5, (count, 2)), random.uniform(2, 20, (count, 1))
    earlier = mapped(rigid(np.array(twist)), np.column_stack([after, np.ones(count)]) * depths)
    return after, earlier[:, :2] / earlier[:, 2:], depths[:, 0]


@pytest.mark.parametrize("shift", [(0, 0, 0.1), (0, 0.01, -0.1), (-0.06, 0.02, 0.08)])
def test_egomotion_is_found_although_a_fifth_of_the_matches_move(shift):
    turn = 0.004, -0.01, 0.002
    after, before, depths = matches([*turn, *shift])
    before[:40] += 0.02
    found, distance = fit_egomotion(after, before, 3e-4, [], True), np.linalg.norm(shift)
    assert found.turn == pytest.approx(turn, abs=2e-4)
    assert found.direction * distance == pytest.approx(shift, abs=2e-3)
    along, across, parallax_gain = found.parallax(after, before)[:, 40:]
    assert np.abs(across).max() < 2e-4
    assert np.median(along / parallax_gain * depths[40:]) == pytest.approx(distance, rel=0.03)


def test_a_pan_shows_that_the_guessed_focal_length_is_wrong():
    after, before, _ = matches([0, 0.02, 0, 0, 0.1, 0])
    found = fit_egomotion(1.4 * after, 1.4 * before, 3e-4, [], False)
    for _ in range(20):  # each frame moves the estimate a little
        found = fit_egomotion(1.4 * after, 1.4 * before, 3e-4, [found], False)
    assert found.perspective == pytest.approx(1 / 1.4**2, abs=0.05)


def test_the_ground_is_the_lowest_plane_and_a_wall_is_none():
    places = np.random.default_rng(0).uniform((0.05, -0.5), (0.4, 0.5), (200, 2))
    ground, errors = places @ (0.1, 0.005), np.full(200, 5e-4)
    crates = np.where(places[:, 1] > 0.15, np.maximum(ground, 0.035), ground)
    assert fit_ground(places, crates, errors) == pytest.approx([0.1, 0.005], abs=1e-3)
    assert fit_ground(places, np.full(200, 0.03), errors) is None
    assert fit_ground(places, np.zeros(200), errors) is None


@pytest.mark.parametrize("camera", [CAMERA, Camera(CAMERA.matrix, (-0.25, 0.06, 0, 0))])
def test_odometry_gives_the_ground_its_scale_through_any_lens(camera):
    shots = drive(camera=camera)
    motions, regions = watch(shots, poses_of(shots))
    assert motions[-1].ground == FLOOR and not np.any(regions)


def test_the_images_add_the_turn_that_odometry_missed():
    shots = drive()
    straight = [rigid(np.array([0, 0, 0, *shot.pose[:3, 3]])) for shot in shots]
    truth = inverse(shots[-2].pose) @ shots[-1].pose
    found = watch(shots, straight)[0][-1].transform
    assert twist_of(found)[:3] == pytest.approx(twist_of(truth)[:3], abs=1e-3)


def test_a_gap_in_the_poses_is_bridged_although_the_speed_changes():
    shots = drive(count=18)
    shots = shots[:9] + shots[10::2]
    last = watch(shots, poses_of(shots[:9]) + [None] * 4)[0][-1]
    assert last.pose[:3, 3] == pytest.approx(shots[-1].pose[:3, 3], abs=0.06)


def test_the_ground_is_kept_while_the_robot_stands():
    shots = drive() + standing(drive()[-1], 55)
    last = watch(shots, poses_of(shots))[0][-1]
    assert last.ground == FLOOR and not last.problems


def standing(shot, count):
    """The same view again, with sensor noise."""
    noise = np.random.default_rng(0).integers(0, 3, (count, *shot.image.shape), np.uint8)
    return [type(shot)(**vars(shot) | {"image": cv2.add(shot.image, each)}) for each in noise]


def test_odometry_that_sticks_or_slips_is_a_bad_pose():
    shots = drive(count=26)
    stuck = watch(shots, poses_of(shots[:9]) + [shots[8].pose] * 17)[0]
    slipping = watch(shots[:9] + standing(shots[8], 17), poses_of(shots))[0]
    for motions in stuck, slipping:
        assert not motions[8].problems and motions[-1].problems == {"bad_pose"}


def test_without_a_calibration_a_standing_point_has_the_parallax_of_its_foot():
    shots = drive()
    motion, point = watch(shots)[0][-1], np.array([0.8, -0.3, 3.0])
    pixel, foot = CAMERA.project([point, (0.8, 1, 3.0)])
    truth = CAMERA.project(mapped(inverse(shots[-2].pose) @ shots[-1].pose, point))[0]
    assert motion.ground is None and motion.transform is None
    assert motion.standing_point(pixel, foot) == pytest.approx(truth, abs=0.15)


@pytest.mark.parametrize("odometry", [False, True])
@pytest.mark.parametrize(
    ("start", "speed", "found"),
    [(2.2, 2.6, True), (3.2, 0.9, True), (5.2, -1.4, True), (3.8, 0, False)],
    ids=["pulls away", "goes ahead more slowly", "comes head-on", "is parked"],
)
def test_a_cart_on_its_epipolar_lines_is_found_unless_it_is_parked(start, speed, found, odometry):
    shots = drive(Board((0.5, 0.35, start), (0, 0, speed), CART))
    regions = np.array(watch(shots, poses_of(shots) if odometry else None)[1])
    on_cart = np.array([shot.labels > 0 for shot in shots])[regions]
    assert on_cart.mean() > 0.7 if found else not regions.any()


def test_a_sign_on_a_post_does_not_float():
    sign, post = Board((0.5, 0.1, 3.2), size=(1, 0.7)), Board((0.5, 0.7, 3.2), size=(0.12, 0.6))
    assert not np.any(watch(drive(sign, post))[1])


@pytest.mark.parametrize("seed", range(5))
def test_a_pose_that_is_a_little_wrong_does_not_bias_the_camera_s_motion(seed):
    random, truth = np.random.default_rng(seed), rigid(np.array([0, 0.004, 0, -0.02, 0, 0.01]))
    rays, depths = random.uniform(-0.5, 0.5, (200, 2)), random.uniform(1.5, 5, 200)
    points = mapped(truth, np.column_stack([rays, np.ones(200)]) * depths[:, None])
    seen = points[:, :2] / points[:, 2:] + random.normal(0, 0.001, (200, 2))
    matches, weights = np.float32([*rays.T, 1 / depths, *seen.T]), np.full(200, 1 / 200)
    alone, misled = (
        fit_rigid(matches, weights, 0.002, prior, truth) for prior in (None, np.eye(4))
    )
    assert alone == pytest.approx(truth, abs=0.002) and misled == pytest.approx(alone, abs=3e-4)


@pytest.mark.parametrize("seed", range(5))
def test_a_homography_is_found_although_half_of_the_matches_are_wrong(seed):
    random = np.random.default_rng(seed)
    truth = np.eye(3) + random.normal(size=(3, 3)) * [[0.02, 0.02, 5]] * [[1], [1], [1e-3]]
    source = random.uniform(0, 400, (200, 2)).astype(np.float32)
    target = cv2.perspectiveTransform(source[None], truth)[0]
    target[:100] += random.uniform(2, 20, (100, 2)).astype(np.float32)
    found = cv2.perspectiveTransform(source[None], fit_homography(source, target, 0.4))[0]
    assert found[100:] == pytest.approx(target[100:], abs=0.01)


def test_fewer_features_are_followed_on_what_depth_shows_to_be_scenery():
    def followed(**changes):
        tracker, counts = ContourTracker(), []
        for shot in film((), 24):
            shot.given_to(tracker, **changes)
            counts.append(len(tracker.debug().features.ids))
        return np.array(counts[16:])

    shares = followed() / followed(depth=None)
    assert shares.min() > 0.3 and shares.max() < 0.4  # in every frame, and not by turns
