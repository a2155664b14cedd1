"""Each step of the bootstrapper, on input with a known answer."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from contour_tracker_ros import Settings
from contour_tracker_ros.bootstrap import extraction
from contour_tracker_ros.bootstrap.bootstrapper import Bootstrapper
from contour_tracker_ros.bootstrap.clusters import Cluster, Judge
from contour_tracker_ros.bootstrap.mesh import Mesh
from contour_tracker_ros.bootstrap.regions import Regions, dice
from contour_tracker_ros.evaluation.metrics import jaccard
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.scene_motion.estimator import SceneMotionEstimator
from contour_tracker_ros.scene_motion.features import Features
from contour_tracker_ros.scene_motion.two_view import fit_two_view
from synthetic import disc, frames_of, rectangle, shifted, sliding_discs, texture

SHAPE = 240, 320


@pytest.fixture(scope="module")
def mesh():
    lattice = np.argwhere(np.ones((23, 31)))[:, ::-1] * 10 + 10
    jitter = np.random.default_rng(0).uniform(-2, 2, lattice.shape)
    return Mesh((lattice + jitter).astype(np.float32), SHAPE)


def among(mesh, mask):
    x, y = mesh.points.astype(int).T
    return mask[y, x]


def convicted(mesh, steps):
    steps = (steps + np.random.default_rng(1).normal(0, 0.03, steps.shape)).astype(np.float32)
    nobody = np.zeros(len(steps), bool)
    two_view = fit_two_view(SimpleNamespace(points=mesh.points, steps=steps), nobody, SHAPE)
    clusters = Judge().clusters(mesh, steps, two_view, nobody, nobody)
    return np.any([nobody, *(each.members for each in clusters if each.surprise > 0)], axis=0)


def test_features_keep_their_ids_and_measure_the_shift():
    image, features = texture(SHAPE), Features()
    frames = frames_of(shifted(image, 3 * k, -k) for k in range(3))
    features.follow(*frames[:2])
    first = set(features.ids)
    features.follow(*frames[1:])
    assert len(first & set(features.ids)) > 0.9 * len(first) > 400
    assert np.median(features.steps, axis=0) == pytest.approx([3, -1], abs=0.02)


def test_components_equal_those_of_a_sparse_graph(mesh):
    for seed in range(20):
        joined = np.random.default_rng(seed).random(len(mesh.edges)) < 0.3
        graph = coo_matrix((joined[joined], mesh.edges[joined].T), (len(mesh.points),) * 2)
        count, labels = connected_components(graph, directed=False)
        expected = {tuple(np.flatnonzero(labels == label)) for label in range(count)}
        assert {tuple(np.flatnonzero(each)) for each in mesh.components(joined, 1)} == expected


def test_an_alpha_hull_keeps_a_notch_open(mesh):
    letter = rectangle(SHAPE, 95, 55, 130, 130) & ~rectangle(SHAPE, 135, 55, 50, 90)
    hull = mesh.alpha_hull(among(mesh, letter))
    assert jaccard(hull, letter) > 0.8 and not hull[60:130, 145:175].any()


def test_a_patch_that_leaves_the_plane_is_convicted(mesh):
    mover = among(mesh, disc(SHAPE, (160, 120), 35))
    steps = np.where(mover[:, None], (-2.0, 0.0), (2.0, 0.0))
    assert np.array_equal(convicted(mesh, steps), mover)


def test_depth_is_no_motion_but_leaving_the_epipolar_lines_is(mesh):
    x, y = mesh.points.T
    nearness = 1 + y / 60 + 2 * np.sin(x / 30) ** 2 + 3 * among(mesh, disc(SHAPE, (70, 170), 30))
    steps = np.outer(nearness, (1.0, 0.0))
    assert not convicted(mesh, steps).any()
    mover = among(mesh, disc(SHAPE, (200, 100), 30))
    steps[mover] = 3, 2
    assert np.array_equal(convicted(mesh, steps), mover)


def test_a_near_layer_along_the_edge_of_the_image_is_scenery(mesh):
    rocks = mesh.points[:, 1:] > 170
    assert not convicted(mesh, np.where(rocks, (8.0, 0.0), (3.0, 0.0))).any()


def test_dice_of_feature_sets():
    assert dice(frozenset({1, 2, 3}), frozenset({2, 3, 4, 5, 6})) == 0.5


class TestRegions:
    features = SimpleNamespace(ids=np.arange(100), steps=np.tile((2.0, 0.0), (100, 1)))

    def see(self, regions, members, surprise=5.0):
        regions.update(
            [Cluster(np.isin(self.features.ids, members), surprise)], self.features, 1 / 30
        )
        return [region.id for region, _ in regions.confirmed()]

    def test_one_frame_proves_nothing_and_the_id_lasts_while_members_change(self):
        regions = Regions()
        assert [self.see(regions, range(k, k + 10)) for k in (0, 4, 8)] == [[], [1], [1]]

    def test_a_region_that_stops_is_let_go(self):
        regions = Regions()
        seen = [self.see(regions, range(10), surprise) for surprise in (5, 5, 5, -1, -1)]
        assert seen == [[], [1], [1], [1], []]

    def test_swelling_into_the_scenery_takes_no_proof_along(self):
        regions = Regions()
        assert [self.see(regions, range(10)) for _ in range(3)][-1] == [1]
        assert self.see(regions, range(80), surprise=0) == []

    def test_the_filter_holds_the_members_that_still_move_with_the_region(self):
        regions = Regions()
        for _ in range(3):
            self.see(regions, range(10))
        steps = self.features.steps.copy()
        steps[:3] = 0
        held = regions.held(SimpleNamespace(ids=self.features.ids, steps=steps), steps, 1 / 30)
        assert np.flatnonzero(held).tolist() == list(range(3, 10))


@pytest.mark.parametrize("method", ["sb_fb", "mb_fb"])
def test_extraction_cuts_the_object_out_of_a_rough_hull(method):
    truth, hull = disc((100, 100), (50, 50), 22), rectangle((100, 100), 30, 30, 41, 41)
    image = np.where(truth[..., None], (40, 40, 200), (90, 160, 60)).astype(np.uint8)
    assert jaccard(extraction.extract(image, hull, method), truth) > 0.97
    assert extraction.extract(np.full_like(image, 90), hull, method) is None


def test_the_consistency_test_ignores_position_but_not_shape():
    boxes = (5, 5, 10, 40), (60, 30, 10, 40), (30, 50, 10, 40), (30, 50, 40, 10)
    a, b, upright, lying = (extraction.centred(rectangle((100, 100), *box)) for box in boxes)
    assert extraction.consistent(upright, [a, b])
    assert not extraction.consistent(lying, [a, b]) and not extraction.consistent(upright, [a])


def test_the_bootstrapper_proposes_a_hull_and_then_a_shape():
    images, truths = zip(*sliding_discs(8), strict=True)
    bootstrapper = Bootstrapper(Settings())
    estimator = SceneMotionEstimator()
    proposals = [bootstrapper.update(frame, estimator.update(frame)) for frame in frames_of(images)]
    assert [each.regions.any() for each in proposals[:3]] == [False, False, True]
    assert jaccard(proposals[-1].regions > 0, truths[-1] > 0) > 0.65
    assert not proposals[2].shapes.any() and jaccard(proposals[-1].shapes > 0, truths[-1] > 0) > 0.8


def test_proposals_survive_the_wire_and_damage_is_named():
    regions = np.arange(12, dtype=np.uint16).reshape(3, 4) * 5000
    sent = Proposals(7, 2**32 - 1, 1.7e9, regions, regions[::-1])
    got = Proposals.decode(sent.encode())
    assert (got.run, got.fingerprint, got.stamp) == (7, 2**32 - 1, 1.7e9)
    assert np.array_equal([got.regions, got.shapes], [sent.regions, sent.shapes])
    with pytest.raises(ValueError, match="damaged"):
        Proposals.decode(replace(sent, run=8).encode()[:-3])
    with pytest.raises(ValueError, match="version 9"):
        Proposals.decode(b"\x09" + sent.encode()[1:])
