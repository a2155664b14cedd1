"""The motion model in pixels, and the filter in metres."""

import numpy as np
import pytest

from contour_tracker_ros.geometry.affine import Affine
from contour_tracker_ros.geometry.transforms import inverse, mapped, rigid
from contour_tracker_ros.metric.filter import Location, MetricFilter
from contour_tracker_ros.models.motion import MotionModel

STEPS = pytest.mark.parametrize(
    "steps",
    [[1 / 10] * 10, [1 / 60] * 60, np.array([1, 1, 6, 1, 8, 1, 3, 9]) / 30],
    ids=["10 Hz", "60 Hz", "uneven"],
)
CENTRE, VELOCITY = np.array([50.0, 40.0]), np.array([90.0, -30.0])
PLACE, WALK = np.array([0.5, 0.2, 4.0]), np.array([1.0, 0.0, -0.5])
CORNERS = np.array([[-0.2, -0.8, 0], [0.2, 0.8, 0]])


def moving(steps, velocity=VELOCITY, model=None):
    model = model or MotionModel()
    for seconds in steps:
        model.update(velocity * seconds, velocity * seconds / 3, seconds)
    return model


def located(place, error=0.01, velocity=None):
    return Location(place, error**2 * np.eye(3), place + CORNERS, velocity)


def walking(steps):
    metric, time = MetricFilter(located(PLACE)), 0.0
    for seconds in steps:
        time += seconds
        metric.predict(np.eye(4), seconds)
        metric.update(located(PLACE + WALK * time))
    return metric


@STEPS
def test_velocities_are_in_pixels_a_second_from_the_first_step(steps):
    for model in moving(steps[:1]), moving(steps):
        assert model.velocity == pytest.approx(VELOCITY)
        assert model.own_velocity == pytest.approx(VELOCITY / 3)


@STEPS
@pytest.mark.parametrize("coasting", [False, True])
def test_the_prediction_adds_the_objects_step_to_the_cameras(steps, coasting):
    affine = moving(steps).predict(Affine(x=4.0), CENTRE, 0.1, coasting)
    assert affine.inverse()(CENTRE) == pytest.approx((50 - 4 + 9, 40 - 3), abs=0.01)


@pytest.mark.parametrize("rate", [25, 50, 100])
def test_the_velocity_follows_a_stop_in_the_same_time_at_any_rate(rate):
    model = moving([1 / rate] * round(0.12 * rate), np.zeros(2), moving([1 / rate] * rate))
    assert model.velocity == pytest.approx(VELOCITY / np.e)


def test_a_glimpse_that_is_not_trusted_hardly_changes_the_velocity():
    model = moving([1 / 30] * 59)
    model.update(np.zeros(2), np.zeros(2), 1 / 30, trust=0)
    assert model.velocity == pytest.approx(VELOCITY * 59 / 60)


def test_half_of_the_last_zoom_is_expected_again_about_the_centre():
    model = MotionModel()
    model.update_warp(Affine(xx=0.96, yy=0.96), 0.1)
    affine = model.predict(Affine(), CENTRE, 0.2)
    assert affine(CENTRE + (10, 0)) == pytest.approx(CENTRE + (9.6, 0))


@STEPS
def test_a_steady_walk_is_measured_in_metres_and_predicted_while_hidden(steps):
    metric = walking(steps)
    assert metric.position == pytest.approx(PLACE + WALK, abs=1e-3)
    assert metric.velocity == pytest.approx(WALK, abs=1e-3)
    assert np.diag(metric.position_covariance).max() <= 0.01**2
    metric.predict(np.eye(4), 2.0)
    assert metric.points == pytest.approx(PLACE + 3 * WALK + CORNERS, abs=0.005)
    assert np.diag(metric.position_covariance).min() > 0.5**2


def test_the_doubt_after_a_second_does_not_depend_on_the_frame_rate():
    once, often = walking([0.1] * 5), walking([0.1] * 5)
    once.predict(np.eye(4), 1.0)
    for _ in range(50):
        often.predict(np.eye(4), 0.02)
    assert often.position_covariance == pytest.approx(once.position_covariance)
    assert often.velocity_covariance == pytest.approx(once.velocity_covariance)


def test_a_standing_object_has_no_speed_however_the_camera_moves():
    rng, pose, metric = np.random.default_rng(0), np.eye(4), MetricFilter(located(PLACE))
    for _ in range(20):
        step = rigid(rng.normal(0, 0.1, 6))
        pose = pose @ step
        metric.predict(step, 0.1)
        metric.update(located(mapped(inverse(pose), PLACE)))
        assert metric.velocity == pytest.approx(np.zeros(3), abs=1e-9)
    assert mapped(pose, metric.position) == pytest.approx(PLACE)


def test_a_turn_of_the_camera_turns_the_velocity_and_the_surface():
    metric = walking([0.1] * 10)
    metric.predict(rigid(np.array([0, np.pi / 2, 0, 0, 0, 0])), 0.0)  # to the right
    assert metric.velocity == pytest.approx((0.5, 0, 1), abs=1e-3)
    assert metric.points[1] == pytest.approx((-3.5, 1, 1.7), abs=1e-3)


def test_a_centroid_that_jumps_with_the_outline_is_no_velocity():
    replaced, uncovered, place = walking([0.1] * 10), walking([0.1] * 10), PLACE + (0, 0.4, 0)
    replaced.relocate(located(place + WALK))
    for metric, scene_flow in (replaced, None), (uncovered, WALK):
        metric.predict(np.eye(4), 0.1)
        metric.update(located(place + 1.1 * WALK, velocity=scene_flow))
        assert metric.position == pytest.approx(place + 1.1 * WALK, abs=1e-3)
        assert metric.velocity == pytest.approx(WALK, abs=1e-3)


def test_the_covariance_covers_the_error_of_noisy_measurements():
    rng, metric, squares = np.random.default_rng(0), MetricFilter(located(PLACE, 0.05)), []
    for k in range(1, 150):
        metric.predict(np.eye(4), 1 / 30)
        metric.update(located(PLACE + WALK * k / 30 + rng.normal(0, 0.05, 3), 0.05))
        error = metric.position - PLACE - WALK * k / 30
        squares.append(error @ np.linalg.solve(metric.position_covariance, error))
    assert 1.5 < np.mean(squares) < 4  # chi-squared with three degrees of freedom
