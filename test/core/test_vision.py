"""Flow, Kalman filters and colour densities, against known answers."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

from contour_tracker_ros.geometry import resampling
from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.models.appearance import log_odds
from contour_tracker_ros.vision import (
    colour,
    flow,
    flow_model,
    planes,
    point_flow,
    pyramid,
    statistics,
)
from contour_tracker_ros.vision.corners import corner_strength
from contour_tracker_ros.vision.kalman import PointFilters
from contour_tracker_ros.vision.surfaces import surfaces
from synthetic import shifted, texture

STILL = np.eye(2, 6)
SEEDS = pytest.mark.parametrize("seed", range(20))


def follow(source, target, points):
    images = [pyramid.pyramid(each[..., 0], pyramid.depth(each.shape)) for each in (source, target)]
    points = points.astype(np.float32)
    return point_flow.follow_points(*images, points, 0 * points, 0 * points)


def random_plane(seed):
    """Of any size from a single pixel on."""
    random = np.random.default_rng(seed)
    return random.random(random.integers(1, 2 + 3 * seed, 2), np.float32), random


@pytest.mark.parametrize("shift", [(0, 0), (2.5, -1.25), (-9, 6)])
def test_points_are_followed_to_a_tenth_of_a_pixel(shift):
    image = texture((128, 128))
    points = np.random.default_rng(0).uniform(30, 98, (50, 2))
    steps, errors = follow(image, shifted(image, *shift), points)
    assert np.median(np.abs(steps - shift)) < 0.1 and np.median(errors) < 0.05


def test_a_point_on_a_straight_line_is_not_trusted():
    image = cv2.line(np.zeros((64, 64, 3), np.uint8), (0, 20), (63, 44), (255,) * 3, 3, cv2.LINE_AA)
    point = np.array([[31.5, 32.0]])
    assert follow(image, image, point)[1] >= 1


@pytest.mark.parametrize("stride", [flow.FINE, flow.COARSE])
def test_dense_flow_reaches_the_last_row_and_column_at_any_size(stride):
    for side in range(16, 16 + stride):
        grey = texture((side, side + 1))[..., 0].astype(np.float32)
        places = flow.dense_flow(grey, grey, 1, STILL[None], stride)
        assert places == pytest.approx(np.indices(grey.shape)[::-1], abs=0.01)


@pytest.mark.parametrize("stride", [flow.FINE, flow.COARSE])
def test_dense_flow_keeps_two_motions_apart_despite_an_exposure_step(stride):
    image = texture((96, 128))
    later = np.hstack([shifted(image, 3, 0)[:, :64], shifted(image, 0, -2)[:, 64:]])
    greys = [each[..., 0].astype(np.float32) for each in (image, cv2.add(later, (15,) * 4))]
    places = flow.dense_flow(*greys, pyramid.depth(image.shape), STILL[None], stride)
    steps = places - np.indices((96, 128))[::-1]
    assert steps[:, 10:-10, 10:50].mean(axis=(1, 2)) == pytest.approx([3, 0], abs=0.1)
    assert steps[:, 10:-10, 76:-10].mean(axis=(1, 2)) == pytest.approx([0, -2], abs=0.1)


def test_a_flow_model_fits_the_larger_of_two_layers_and_no_compromise():
    truth = np.array([[1.02, 0, 3, 0, 0, 0], [0, 0.99, -1, 0, 0, 0]])
    places = flow_model.evaluate(truth, (60, 100))
    places[:, :, 55:] += 4
    model = flow_model.fit(places, np.ones((60, 100), bool), STILL, flow_model.QUADRATIC)
    assert np.abs(flow_model.evaluate(model, (60, 100)) - places)[:, :, :55].max() < 0.15


def test_the_batched_filters_equal_the_textbook_kalman_filter():
    measurements = np.random.default_rng(0).normal(size=(8, 3, 2)).cumsum(axis=0)
    filters = PointFilters(process_noise=5, noise=0.3)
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
    bins = np.full((2, 2), np.ravel_multi_index((10, 12, 12), colour.BINS), np.uint16)
    density = colour.kernel_density(bins, bins > 0).reshape(colour.BINS)
    squares = ((np.moveaxis(np.indices(colour.BINS), 0, -1) - (10, 12, 12)) ** 2).sum(axis=-1)
    kernel = np.maximum(1 - squares / colour.BANDWIDTH**2, 0)
    assert np.allclose(density, kernel / kernel.sum(), atol=1e-6)


def test_every_colour_has_a_bin():
    corners = (np.indices((2, 2, 2)).reshape(3, 1, -1) * 255).astype(np.float32)
    bins = colour.colour_bins(*colour.opponent_planes(corners))
    assert len(np.unique(bins)) == 8 and 0 <= bins.min() <= bins.max() < colour.BIN_COUNT


@SEEDS
def test_a_quantile_is_that_of_a_sort_also_among_equal_values(seed):
    plane, random = random_plane(seed)
    plane, chosen, share = plane.round(seed % 3), random.random(plane.shape) < 0.7, random.random()
    values = np.sort(plane[::2, ::2][chosen[::2, ::2]])
    expected = values[int(share * len(values))] if len(values) else 0
    assert statistics.quantile_where(plane, chosen, 2, share) == expected
    assert statistics.quantile(random.permutation(values), share) == expected


def test_the_quick_logarithm_is_right_to_a_hundredth_and_keeps_its_limit():
    ratios = np.geomspace(1e-9, 1e9, 1001, dtype=np.float32)[None]
    found = log_odds(ratios, 1.0, 0.0, 4.0)
    assert found == pytest.approx(np.log(ratios).clip(-4, 4), abs=0.01)


@SEEDS
def test_filtering_and_sampling_equal_scipys(seed):
    plane, random = random_plane(seed)
    blurred = ndimage.gaussian_filter(plane, 1.3, mode="nearest", truncate=3)
    assert planes.blurred(plane, planes.gaussian(1.3)) == pytest.approx(blurred, abs=1e-5)
    places = random.uniform(-3, 3 + max(plane.shape), (2, 5, 7)).astype(np.float32)
    fetched = ndimage.map_coordinates(plane, places[::-1], order=1, mode="nearest")
    assert planes.fetch(plane, places) == pytest.approx(fetched, abs=1e-5)


@SEEDS
def test_resampling_to_a_window_equals_scipys(seed):
    plane, random = random_plane(seed)
    source = Window(3.0, -2.0, 2.0, *plane.shape[::-1])
    window = Window(*random.uniform((-8, -8, 0.3), (20, 20, 5)).tolist(), 9, 6)
    places = source.from_input(window.to_input(np.indices(window.shape).T[..., ::-1])).T[::-1]

    def expected(values, **options):
        return pytest.approx(
            ndimage.map_coordinates(values, places, np.float32, **options), abs=0.01
        )

    found = resampling.bilinear(plane, source, window, -1.0, 2.0)
    assert found == expected(2 * plane, order=1, mode="grid-constant", cval=-2)
    assert resampling.nearest(plane, source, window) == expected(plane, order=0, mode="nearest")
    image = random.integers(0, 256, (*plane.shape, 3), np.uint8)
    for channel, found in enumerate(resampling.colours(image, source, window, 1.0)):
        assert found == expected(image[..., channel], order=1, mode="nearest")


@SEEDS
def test_the_parts_and_the_box_of_a_mask_equal_scipys(seed):
    mask = random_plane(seed)[0] > 0.45
    (found, count), (labels, parts) = surfaces(mask.astype(np.float32), 1, 0), ndimage.label(mask)
    assert count == parts + 1 and np.array_equal(found, labels)
    rows, columns = (ndimage.find_objects(mask.astype(int)) or [(slice(0, 0),) * 2])[0]
    box = columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start
    assert planes.bounding_box(mask) == box


def test_surfaces_part_at_a_step_and_not_along_a_slope():
    inverse = np.tile(np.float32([1, 1.04, 1.08, 1.2, 1.24, 0, 1.24]), (2, 1))
    assert surfaces(inverse, 0.03, 0.02)[0].tolist() == [[1, 1, 1, 2, 2, 0, 3]] * 2


def test_the_pyramid_and_the_corner_strength_equal_opencvs_away_from_the_edge():
    grey, inner = texture((61, 90))[..., 0].copy(), np.s_[4:-4, 4:-4]
    images, border = pyramid.pyramid(grey, 2), np.s_[8:-8, 8:-8]
    halved = cv2.pyrDown(grey.astype(np.float32))
    assert pyramid.level_of(images, 1)[border][inner] == pytest.approx(halved[inner], abs=1e-3)
    strength = corner_strength(pyramid.level_of(images, 0))
    assert strength[inner] == pytest.approx(cv2.cornerMinEigenVal(grey, 5)[inner], abs=1e-6)


@pytest.mark.parametrize("guess", [-1e6, 1e6])
def test_a_guess_far_off_the_image_reads_no_memory_there_and_matches_nothing(guess):
    images = [pyramid.pyramid(texture((64, 64))[..., 0], 2)] * 2
    points = np.array([[20, 30], [40, 25]], np.float32)
    guesses = np.full_like(points, guess)
    assert (point_flow.follow_points(*images, points, guesses, guesses)[1] > 0.35).all()
