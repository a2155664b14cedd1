"""The level set, the appearance models and the outline at the input's resolution."""

import numpy as np
import pytest

from contour_tracker_ros.evaluation.scoring.metrics import jaccard
from contour_tracker_ros.geometry.resampling import bilinear
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.models.appearance import Appearance
from contour_tracker_ros.models.view import View
from contour_tracker_ros.segmentation import level_set
from contour_tracker_ros.segmentation.outline import PixelMask, sharpen
from contour_tracker_ros.vision.locality import barrier_distance, spread, window_densities
from contour_tracker_ros.vision.mixture import fit_mixture
from synthetic import disc, frames_of, rectangle, silhouette, texture

SHAPE = 64, 64
SLACK, STIFF = np.zeros(SHAPE, np.float32), np.ones(SHAPE, np.float32)


def towards(mask, strength=2.0):
    return np.where(mask, strength, -strength).astype(np.float32)


def view_of(image):
    return View(frames_of([image])[0], Window(0.0, 0.0, 1.0, *image.shape[1::-1]))


def test_the_distance_to_a_straight_contour_is_exact():
    exact = np.tile(np.arange(64, dtype=np.float32) - 30.25, (64, 1))
    assert np.allclose(level_set.signed_distance(exact * 7), exact, atol=1e-4)


@pytest.mark.parametrize("radius", [13, 19])
@pytest.mark.parametrize("strength", [2.0, 500.0])
def test_the_contour_grows_or_shrinks_to_the_evidence_at_any_speed(radius, strength):
    truth, start = disc(SHAPE, (32, 32), 16), silhouette(disc(SHAPE, (32, 32), radius)).phi
    phi = level_set.evolve(start, towards(truth, strength), SLACK)
    assert jaccard(phi > 0, truth) > 0.97


def test_curvature_removes_a_spike_and_keeps_the_body():
    body = rectangle(SHAPE, 0, 30, 64, 34)
    spiked = body | rectangle(SHAPE, 31, 27, 1, 3)
    phi = level_set.evolve(silhouette(spiked).phi, SLACK, STIFF)
    assert not (phi[:29] > 0).any() and (phi[31:] > 0).all()


def test_a_contour_at_rest_stays_where_it_is():
    truth = rectangle(SHAPE, 0, 30, 64, 34)
    phi = level_set.evolve(silhouette(truth).phi, towards(truth), STIFF)
    assert np.array_equal(phi > 0, truth)


def test_em_finds_two_gaussians():
    points = np.arange(40, dtype=np.float32)
    shares = (
        0.3 * np.exp(-((points - 8) ** 2) / 8) / 2 + 0.7 * np.exp(-((points - 28) ** 2) / 18) / 3
    )
    weights, means, variances = fit_mixture(points[:, None], shares.astype(np.float32), 2)[..., 0]
    assert weights == pytest.approx([0.3, 0.7], abs=0.01)
    assert [*means, *variances] == pytest.approx([8, 28, 4, 9], abs=0.2)


@pytest.mark.parametrize("model", ["kernel", "mixture"])
def test_colour_tells_the_regions_apart(model):
    inside, appearance = disc(SHAPE, (32, 32), 16), Appearance(model)
    view = view_of(np.where(inside[..., None], texture(SHAPE, 1, (-50, 0, 60)), texture(SHAPE)))
    appearance.object.learn(view, inside, 1.0)
    appearance.surround.learn(view, ~inside, 1.0)
    assert np.array_equal(appearance.colour_opinion(view) > 0, inside)
    assert appearance.object.familiarity(appearance.object.colour) == pytest.approx(1, abs=0.05)
    assert appearance.object.familiarity(appearance.surround.colour) < 0.01


def test_texture_tells_stripes_apart_where_colour_cannot():
    rows, columns = np.indices(SHAPE)
    left, appearance = columns < 32, Appearance("kernel")
    view = view_of((np.where(left, rows, columns) // 2 % 2 * 100 + 60).astype(np.uint8))
    appearance.object.learn(view, left, 1.0)
    appearance.surround.learn(view, ~left, 1.0)
    opinion = appearance.texture_opinion(view)
    assert np.abs(appearance.colour_opinion(view)).max() < 1e-3
    assert opinion[4:-4, 4:26].min() > 1 and opinion[4:-4, 38:-4].max() < -1


def test_the_band_energy_judges_a_colour_by_its_own_neighbourhood():
    rows, columns = np.indices(SHAPE)
    inside = columns < 32
    # Each colour is the object's in one half of the image, and the background's in the other.
    colour = view_of(((inside ^ (rows < 32)) * 200).astype(np.uint8)).colour
    places = np.float32([columns, rows])
    own, other = window_densities(colour, places, colour, silhouette(inside).phi, rows >= 0)
    for half in np.s_[:16], np.s_[48:]:
        assert np.array_equal((own > other)[half], inside[half])


def test_the_barrier_is_the_contrast_crossed_not_the_distance():
    colour, start = np.zeros((3, *SHAPE), np.float32), rectangle(SHAPE, 0, 0, 1, 1)
    inside = disc(SHAPE, (32, 32), 10)
    colour[1, inside] = 40
    assert np.array_equal(barrier_distance(colour, start), inside * 40)


def test_a_verdict_spreads_within_a_surface_but_not_across_its_edge():
    contrasts, values = np.zeros((2, *SHAPE), np.float32), np.zeros(SHAPE, np.float32)
    contrasts[0, :, 32], values[:, 20:26] = 1000, 1
    found = spread(values, contrasts, reach=10, limit=10)
    assert found[:, 31].min() > 0.1 and found[:, 32:].max() < 1e-6


def test_a_coarse_contour_snaps_to_the_edge_and_keeps_holes_and_parts():
    shape = 200, 200
    truth = disc(shape, (80, 100), 60) & ~disc(shape, (80, 100), 20) | disc(shape, (170, 100), 15)
    frame = frames_of([np.where(truth, 220, 30).astype(np.uint8)])[0]
    window = Window(1.5, 1.5, 4.0, 50, 50)
    coarse = bilinear(truth.astype(np.float32), frame.grid, window, 0.0, 1.0) - 0.5
    stencil = sharpen(
        Silhouette(window, level_set.signed_distance(coarse)), frame, frame.crop(window)
    )
    found = np.zeros(shape, bool)
    found[stencil.place] = stencil.mask
    assert jaccard(found, truth) > 0.995 and len(stencil.polygons()) == 2


def test_polygons_run_through_the_edge_pixels():
    (ring,) = PixelMask.of_mask(rectangle(SHAPE, 10, 20, 5, 3)).polygons()
    assert sorted(ring.tolist()) == [[10, 20], [10, 22], [14, 20], [14, 22]]
