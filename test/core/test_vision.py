"""Flow, Kalman filters and colour densities, against known answers."""

import cv2
import numpy as np
import pytest

from contour_tracker_ros.vision import colour, flow, flow_model
from contour_tracker_ros.vision.kalman import PointFilters
from synthetic import shifted, texture

STILL = np.eye(2, 3)[None]


def pyramid(image):
    return flow.pyramid(image[..., 0], flow.depth(image.shape))


@pytest.mark.parametrize("shift", [(0, 0), (2.5, -1.25), (-9, 6)])
def test_points_are_followed_to_a_tenth_of_a_pixel(shift):
    image = texture((128, 128))
    points = np.random.default_rng(0).uniform(30, 98, (50, 2))
    moved = pyramid(shifted(image, *shift))
    found, errors = flow.follow_points(pyramid(image), moved, points, points)
    assert np.median(np.abs(found - points - shift)) < 0.1 and np.median(errors) < 0.05


def test_a_point_on_a_straight_line_is_not_trusted():
    image = cv2.line(np.zeros((64, 64, 3), np.uint8), (0, 20), (63, 44), (255,) * 3, 3, cv2.LINE_AA)
    point = np.array([[31.5, 32.0]])
    assert flow.follow_points(pyramid(image), pyramid(image), point, point)[1] >= 1


def test_dense_flow_keeps_two_motions_apart_despite_an_exposure_step():
    image = texture((96, 128))
    later = np.hstack([shifted(image, 3, 0)[:, :64], shifted(image, 0, -2)[:, 64:]])
    places = flow.dense_flow(pyramid(image), pyramid(cv2.add(later, (15,) * 4)), STILL)
    steps = places - np.indices((96, 128))[::-1]
    assert steps[:, 10:-10, 10:50].mean(axis=(1, 2)) == pytest.approx([3, 0], abs=0.1)
    assert steps[:, 10:-10, 76:-10].mean(axis=(1, 2)) == pytest.approx([0, -2], abs=0.1)


def test_a_flow_model_fits_the_larger_of_two_layers_and_no_compromise():
    truth = flow_model.of_affine(np.array([[1.02, 0, 3], [0, 0.99, -1]]))
    places = flow_model.evaluate(truth, (60, 100))
    places[:, :, 55:] += 4
    guess = flow_model.of_affine(np.eye(3))
    model = flow_model.fit(places, np.ones((60, 100), bool), guess, flow_model.QUADRATIC)
    assert np.abs(flow_model.evaluate(model, (60, 100)) - places)[:, :, :55].max() < 0.15


def test_the_batched_filters_equal_the_textbook_kalman_filter():
    measurements = np.random.default_rng(0).normal(size=(8, 3, 2)).cumsum(axis=0)
    filters = PointFilters(agility=5, noise=0.3)
    filters.add(np.zeros((3, 2)))
    state, spread = np.zeros((2, 2)), np.diag([0.3**2, 1e8])
    for measured, dt in zip(measurements, [0.03, 0.1, 0.5, 0.03] * 2, strict=True):
        filters.update(measured, dt)
        advance = np.array([[1, dt], [0, 1]])
        wander = 25 * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
        state, spread = advance @ state, advance @ spread @ advance.T + wander
        gain = spread[:, 0] / (spread[0, 0] + 0.3**2)
        state = state + np.outer(gain, measured[1] - state[0])
        spread = spread - np.outer(gain, spread[0])
    assert np.array([filters.positions[1], filters.velocities[1]]) == pytest.approx(state)


def test_the_kernel_density_of_one_colour_is_the_epanechnikov_kernel():
    shares = np.zeros(colour.BINS, np.float32)
    shares[10, 12, 12] = 1
    density = colour.kernel_density(shares.ravel()).reshape(colour.BINS)
    squares = ((np.moveaxis(np.indices(colour.BINS), 0, -1) - (10, 12, 12)) ** 2).sum(axis=-1)
    kernel = np.maximum(1 - squares / colour.BANDWIDTH**2, 0)
    assert np.allclose(density, kernel / kernel.sum(), atol=1e-6)


def test_every_colour_has_a_bin():
    corners = (np.indices((2, 2, 2)).reshape(3, -1).T * 255).astype(np.uint8)[None]
    bins = colour.colour_bins(colour.opponent_planes(corners))
    assert len(np.unique(bins)) == 8 and 0 <= bins.min() <= bins.max() < colour.BIN_COUNT
