"""Each step of the bootstrapper, on input with a known answer."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from contour_tracker_ros import Settings
from contour_tracker_ros.bootstrap import extraction
from contour_tracker_ros.bootstrap.bootstrapper import Bootstrapper
from contour_tracker_ros.bootstrap.clusters import Cluster
from contour_tracker_ros.bootstrap.mesh import Mesh, alpha_hull, groups_of
from contour_tracker_ros.bootstrap.regions import Regions, dice
from contour_tracker_ros.evaluation.scoring.metrics import jaccard
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.scene_motion.estimator import SceneMotionEstimator
from contour_tracker_ros.scene_motion.features import Features
from synthetic import disc, frames_of, rectangle, shifted, sliding_discs, texture

SHAPE = 180, 240
DISC = disc(SHAPE, (150, 70), 24)


@pytest.fixture(scope="module")
def mesh():
    lattice = np.argwhere(np.ones((17, 23)))[:, ::-1] * 10 + 10
    jitter = np.random.default_rng(0).uniform(-2, 2, lattice.shape)
    return Mesh.of((lattice + jitter).astype(np.float32))


def layers(*moving, count=6):
    """Images of textured layers, each a mask and a step. The first is the farthest."""
    for k in range(count):
        image = np.zeros((*SHAPE, 3), np.uint8)
        for seed, (mask, step) in enumerate(moving):
            move = np.multiply(step, k)
            inside = shifted(np.broadcast_to(mask, SHAPE).astype(np.uint8), *move) > 0
            image[inside] = shifted(texture(SHAPE, seed), *move)[inside]
        yield image


def searched(images, **settings):
    """The bootstrapper after these images, and each one's mask of regions."""
    bootstrapper, estimator = Bootstrapper(Settings(**settings)), SceneMotionEstimator()
    regions = [
        bootstrapper.update(frame, estimator.update(frame, bootstrapper.movers())).regions > 0
        for frame in frames_of(images)
    ]
    return bootstrapper, np.array(regions)


def test_features_keep_their_ids_and_measure_the_shift():
    image, features = texture(SHAPE), Features()
    frames = frames_of(shifted(image, 3 * k, -k) for k in range(3))
    features.follow(*frames[:2])
    first = features.ids
    features.follow(*frames[1:])
    kept = np.isin(features.ids, first)
    assert kept.sum() > 0.9 * len(first) > 300
    assert np.median(features.steps, axis=0) == pytest.approx([3, -1], abs=0.02)
    assert np.array_equal(
        features.inherited(first[:, None] + 1)[:, 0], np.where(kept, features.ids + 1, 0)
    )


def test_features_are_followed_into_a_blurred_frame():
    image, features = texture(SHAPE), Features()
    features.follow(*frames_of([image, cv2.blur(shifted(image, 4, 0), (5, 5))]))
    assert features.coarse.sum() > 50
    assert np.median(features.steps[features.coarse], axis=0) == pytest.approx([4, 0], abs=0.1)


def test_the_mesh_joins_each_feature_to_its_nearest_neighbour_once(mesh):
    edges = [frozenset(each) for each in zip(mesh.starts, mesh.ends, strict=True)]
    apart = np.linalg.norm(mesh.points[:, None] - mesh.points, axis=2)
    assert len(edges) == len(set(edges))
    assert {frozenset(each) for each in apart.argsort(axis=1)[:, :2]} <= set(edges)


def test_components_equal_those_of_a_sparse_graph(mesh):
    for seed in range(20):
        joined = np.random.default_rng(seed).random(len(mesh.starts)) < 0.2
        edges = mesh.starts[joined], mesh.ends[joined]
        count, labels = connected_components(
            coo_matrix((joined[joined], edges), (len(mesh.points),) * 2), directed=False
        )
        groups = {tuple(np.flatnonzero(labels == label)) for label in range(count)}
        expected = {each for each in groups if len(each) >= 2}
        assert {tuple(each) for each in groups_of(mesh, joined, 2)} == expected


def test_an_alpha_hull_keeps_a_notch_open(mesh):
    letter = rectangle(SHAPE, 55, 25, 130, 130) & ~rectangle(SHAPE, 95, 25, 50, 90)
    x, y = mesh.points.astype(int).T
    hull = alpha_hull(mesh.points[letter[y, x]], SHAPE)
    assert jaccard(hull, letter) > 0.8 and not hull[30:100, 105:135].any()


def test_a_patch_that_leaves_the_plane_is_proposed_and_its_features_move():
    bootstrapper, regions = searched(layers((True, (2, 0)), (DISC, (-2, 0))))
    truth, features = np.roll(DISC, -10, axis=1), bootstrapper.features()
    x, y = features.positions.astype(int).T
    assert jaccard(regions[-1], truth) > 0.65 and jaccard(features.moving, truth[y, x]) > 0.7


def test_depth_is_no_motion_but_leaving_the_epipolar_lines_is():
    scene = [(True, (1, 0)), (rectangle(SHAPE, 0, 120, 240, 60), (3, 0))]
    scene += [(disc(SHAPE, (50, 70), 28), (4, 0))]
    bootstrapper, regions = searched(layers(*scene))
    assert not regions.any()
    assert "could be scenery" in {each.reason for each in bootstrapper.candidates()}
    _, regions = searched(layers(*scene, (DISC, (3, 2))))
    assert jaccard(regions[-1], np.roll(DISC, (10, 15), axis=(0, 1))) > 0.65


def test_a_near_layer_along_the_edge_of_the_image_is_scenery():
    rocks = rectangle(SHAPE, 0, 130, 240, 50)
    assert not searched(layers((True, (2, 0)), (rocks, (6, 0))))[1].any()


def test_what_is_fixed_to_the_camera_is_refused_with_that_reason():
    bootstrapper, regions = searched(layers((True, (3, 0)), (DISC, (0, 0))))
    fixed = [each.box for each in bootstrapper.candidates() if each.reason == "fixed in the image"]
    assert not regions.any()
    assert max(fixed, key=lambda box: box[2]) == pytest.approx((126, 46, 48, 48), abs=12)


def test_a_rolling_shutter_is_no_motion():
    rows, columns = np.indices(SHAPE, np.float32)
    wobbles = (columns + 2 * k + np.sin(rows / 30 + 2.1 * k) for k in range(8))
    images = (cv2.remap(texture((180, 280)), each, rows, cv2.INTER_LINEAR) for each in wobbles)
    assert not searched(images)[1].any()


def test_sensitivity_decides_a_doubtful_case():
    images = list(layers((True, (3, 0)), (DISC, (4.5, 0)), count=8))
    assert [searched(images, sensitivity=each)[1].any() for each in (0, 1)] == [False, True]


def test_dice_of_feature_sets():
    assert dice(frozenset({1, 2, 3}), frozenset({2, 3, 4, 5, 6})) == 0.5


class TestRegions:
    features = SimpleNamespace(ids=np.arange(100), steps=np.tile((2.0, 0.0), (100, 1)))

    def see(self, regions, members, score=5.0, seconds=1 / 30):
        members = np.array(members)
        regions.update([Cluster(members, members, score, "")], self.features, seconds)
        return [region.id for region, _ in regions.confirmed()]

    def test_one_frame_proves_nothing_and_the_id_lasts_while_members_change(self):
        regions = Regions()
        assert [self.see(regions, range(k, k + 10)) for k in (0, 4, 8)] == [[], [1], [1]]

    @pytest.mark.parametrize("rate", [30, 60, 120])
    def test_weak_evidence_takes_the_same_time_at_any_higher_frame_rate(self, rate):
        regions = Regions()
        seen = [self.see(regions, range(10), 0.15, 1 / rate) for _ in range(rate // 2)]
        assert (seen.index([1]) + 1) / rate == pytest.approx(0.24, abs=0.02)

    def test_a_region_that_stops_is_let_go(self):
        regions = Regions()
        seen = [self.see(regions, range(10), score) for score in (5, 5, 5, -1, -1)]
        assert seen == [[], [1], [1], [1], []]

    def test_swelling_into_the_scenery_takes_no_proof_along(self):
        regions = Regions()
        assert [self.see(regions, range(10)) for _ in range(3)][-1] == [1]
        assert self.see(regions, range(80), score=0) == []

    def test_the_filter_holds_the_members_that_still_move_with_the_region(self):
        regions = Regions()
        for _ in range(3):
            self.see(regions, range(10))
        steps = self.features.steps.copy()
        steps[:3] = 0
        features = SimpleNamespace(ids=self.features.ids, steps=steps)
        movers, held = map(np.flatnonzero, regions.feedback(features, steps, 1 / 30))
        assert movers.tolist() == list(range(10)) and held.tolist() == list(range(3, 10))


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
    images, truths = zip(*sliding_discs(9), strict=True)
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
