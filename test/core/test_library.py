"""The promises of `ContourTracker`."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from contour_tracker_ros import ContourTracker, Settings
from contour_tracker_ros.evaluation.scoring.metrics import jaccard
from synthetic import all_ids, disc, ids, rectangle, sliding_discs, texture

IMAGES, TRUTHS = zip(*sliding_discs(14), strict=True)
PAIR_IMAGES, PAIR_TRUTHS = zip(*sliding_discs(10, starts=((50, 45), (70, 135))), strict=True)
SHAPE = TRUTHS[0].shape
SEEDS_ONLY = Settings(automatic_births=False)


def run(images, settings=None, seeds=(), stamps=None, tracker=None):
    tracker, seeds = tracker or ContourTracker(settings), dict(seeds)
    stamps = np.arange(len(images)) / 30 if stamps is None else stamps
    return [tracker.update(image, stamps[k], seeds.get(k)) for k, image in enumerate(images)]


def sole_outline(results):
    """The last mask of the only track that there ever was."""
    assert all_ids(results) == {1}
    return results[-1].labels == 1


def test_a_track_reports_its_object():
    *_, result = results = run(IMAGES)
    (track,) = result.tracks
    assert result.labels.dtype == np.uint16
    assert jaccard(sole_outline(results), TRUTHS[-1] > 0) > 0.95
    assert track.state == "tracking" and 0.7 < track.confidence <= 1
    assert track.centre == pytest.approx((99, 90), abs=1)
    assert track.box == pytest.approx((75, 66, 49, 49), abs=2)
    assert track.velocity == pytest.approx((4 * 30, 0), abs=5)  # the camera pans the other way
    assert np.hypot(*(track.polygons[0] - (99, 90)).T) == pytest.approx(24, abs=2)
    assert track.memory.size >= 1 and track.memory.capacity == 20 and track.memory.match > 0.9


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image[..., 2],
        lambda image: image[..., 2:].astype(np.uint16) * 4 + 7000,
        lambda image: image.astype(np.uint16) * 257,
        lambda image: np.asfortranarray(image),
    ],
    ids=["grey", "narrow 16-bit grey", "16-bit colour", "not contiguous"],
)
def test_every_kind_of_image_is_tracked(change):
    assert jaccard(sole_outline(run([change(each) for each in IMAGES])), TRUTHS[-1] > 0) > 0.9


def test_a_perfectly_camouflaged_object_is_outlined_by_its_motion():
    greys = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in IMAGES]
    assert greys[0][TRUTHS[0] > 0].mean() == pytest.approx(greys[0].mean(), abs=8)
    found, truth = sole_outline(run(greys)), TRUTHS[-1] > 0
    assert found[disc(SHAPE, (99, 90), 19)].all() and not found[~disc(SHAPE, (99, 90), 28)].any()
    assert jaccard(found, truth) > 0.85


@pytest.mark.parametrize(
    "choice", [{"colour_model": "mixture"}, {"shape_extraction": "mb_fb"}, {"memory_capacity": 0}]
)
def test_the_alternatives_track_too(choice):
    assert jaccard(sole_outline(run(IMAGES, Settings(**choice))), TRUTHS[-1] > 0) > 0.9


def test_equal_input_gives_equal_output_from_a_reused_buffer():
    tracker, buffer, results = ContourTracker(), np.empty_like(IMAGES[0]), []
    for index, image in enumerate(IMAGES):
        buffer[:] = image
        results.append(tracker.update(buffer, index / 30))
    for ours, theirs in zip(results, run(IMAGES), strict=True):
        assert np.array_equal(ours.labels, theirs.labels)
        assert [t.confidence for t in ours.tracks] == [t.confidence for t in theirs.tracks]


@pytest.mark.parametrize(
    "stamps", [[0.0] * 14, [5.0] * 14, [1 + k / 30 - 0.1 * (k == 7) for k in range(14)]]
)
def test_zero_repeated_and_jittery_stamps_lose_no_track(stamps):
    assert [ids(each) for each in run(IMAGES, stamps=stamps)[3:]] == [[1]] * 11


def test_a_reset_a_rewind_and_a_new_size_end_tracks_and_reuse_no_id():
    tracker, later = ContourTracker(), np.arange(14) / 30 + 100
    run(IMAGES, tracker=tracker)
    tracker.reset()
    after_reset = run(IMAGES, stamps=later, tracker=tracker)
    after_rewind = run(IMAGES, stamps=later - 50, tracker=tracker)
    resized = run([image[:170] for image in IMAGES], stamps=later, tracker=tracker)
    found = [(ids(each[0]), ids(each[-1])) for each in (after_reset, after_rewind, resized)]
    assert found == [([], [2]), ([], [3]), ([], [4])]


def test_a_seed_shows_at_once_and_leaves_other_tracks_alone():
    seeds = {0: (PAIR_TRUTHS[0] == 1) * 77, 4: PAIR_TRUTHS[4] == 2, 7: (PAIR_TRUTHS[7] == 1) * 5}
    results = run(PAIR_IMAGES, SEEDS_ONLY, seeds)
    assert [ids(each) for each in results] == [[1]] * 4 + [[1, 2]] * 6
    for frame, track in (0, 1), (4, 2), (7, 1):
        assert np.array_equal(results[frame].labels == track, seeds[frame] > 0)
    assert all(jaccard(results[-1].labels == k, PAIR_TRUTHS[-1] == k) > 0.9 for k in (1, 2))


def test_a_seed_on_one_part_spreads_over_its_object():
    results = run(IMAGES, seeds={0: disc(SHAPE, (60, 90), 12)})
    assert jaccard(sole_outline(results), TRUTHS[-1] > 0) > 0.9


def test_the_limit_on_tracks_holds_without_churn():
    results = run(PAIR_IMAGES, Settings(max_tracks=1))
    assert [ids(each) for each in results[3:]] == [[1]] * 7
    assert len(run(PAIR_IMAGES)[-1].tracks) == 2


def test_the_ignore_mask_hides_a_mover_at_any_size(tmp_path):
    path = tmp_path / "robot bödy.png"
    path.write_bytes(cv2.imencode(".png", rectangle((18, 24), 0, 9, 24, 9) * np.uint8(255))[1])
    results = run(PAIR_IMAGES, Settings(ignore_mask=str(path)))
    assert jaccard(sole_outline(results), PAIR_TRUTHS[-1] == 1) > 0.9
    with pytest.raises(ValueError, match="ignore_mask.*not a readable image"):
        ContourTracker(Settings(ignore_mask=str(tmp_path)))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((IMAGES[0].astype(float), 1.0), "uint8 or uint16"),
        ((np.zeros((9, 9, 4), np.uint8), 1.0), "grey or BGR"),
        ((np.zeros((1, 9000), np.uint8), 1.0), "limit is 8192"),
        ((np.zeros((1, 1), np.uint8), 1.0), "single pixel"),
        ((IMAGES[0], float("nan")), "finite"),
        ((IMAGES[0], 1.0, np.zeros((3, 3), int)), "seed's shape"),
        ((IMAGES[0], 1.0, np.zeros(SHAPE)), "whole numbers"),
    ],
)
def test_bad_input_is_named_and_loses_nothing(arguments, cause):
    tracker = ContourTracker()
    run(IMAGES[:6], tracker=tracker)
    with pytest.raises(ValueError, match=cause):
        tracker.update(*arguments)
    assert np.array_equal(tracker.update(IMAGES[6], 0.2).labels, run(IMAGES[:7])[-1].labels)


@pytest.mark.parametrize("seed", range(40))
def test_odd_sizes_seeds_and_cuts_keep_the_result_consistent(seed):
    rng = np.random.default_rng(seed)
    shape = max(tuple(rng.choice([1, 2, 7, 33, 90, 700], 2).tolist()), (1, 2))
    tracker, image = ContourTracker(), texture((700, 700), seed)[: shape[0], : shape[1]]
    for index in range(8):
        image = [np.roll(image, 3, axis=1), image[::-1], image // 8][
            rng.choice(3, p=[0.8, 0.1, 0.1])
        ]
        labels = np.zeros(shape, int)
        for value in range(rng.integers(3) * (index % 3 == 0)):
            corner = rng.integers(0, shape[::-1])
            labels[rectangle(shape, *corner, *rng.choice([1, 3, 30, 700], 2))] = value + 1
        result = tracker.update(image, index / 30, labels)
        assert result.labels.shape == shape and set(np.unique(result.labels)) <= {0, *ids(result)}
        assert len(set(ids(result))) == len(result.tracks) and 0 not in ids(result)
        assert result.labels[labels > 0].all()
        for track in result.tracks:
            assert np.isfinite([*track.box, *track.centre, *track.velocity]).all()
            assert 0 <= track.confidence <= 1


def test_the_library_imports_no_ros_and_warming_up_compiles_every_kernel():
    script = """
import sys
import numpy as np
from contour_tracker_ros import Camera, ContourTracker, Prompt, Settings, scenes
from contour_tracker_ros.vision.compiled import _KERNELS
from contour_tracker_ros.warmup import warm_up

def kernels():
    modules = [m for name, m in sys.modules.items() if name.startswith("contour_tracker_ros")]
    modules = [m for m in modules if "scenes" not in m.__name__]
    named = {k for m in modules for k in vars(m).values() if hasattr(k, 'signatures')}
    return named & set(_KERNELS)

def signatures():
    return {(k.__name__, s) for k in kernels() for s in k.signatures}

warm_up(Settings(), print)
assert len(kernels()) > 20
inner = {name for k in kernels() for name in k.py_func.__code__.co_names}  # load with their callers
assert not (cold := {k.__name__ for k in kernels() if not k.signatures} - inner), cold
ready, tracker = signatures(), ContourTracker()
for index, shot in enumerate(scenes.render("crossing", frames=50)):
    tracker.settings = Settings(shape_extraction="mb_fb" if index % 2 else "sb_fb")
    tracker.update(shot.image, shot.stamp, shot.visible if index == 9 else None)
for index, shot in enumerate(scenes.render("demo", (320, 180), 24)):
    x, y, earlier = 12 * index, 90, shot.stamp - 0.1
    prompts = [Prompt((x, y, 30, 50), stamp=earlier), Prompt(point=(x, y), positive=index % 8 > 0)]
    metres, rows = shot.depth[::2, ::2] / 1000, np.arange(90)[:, None]
    depths = [shot.depth, metres, None, metres * (rows % 5 == 0), metres * (rows == 50)]
    depths += [np.where(rows < 30, -np.inf, metres), metres * (rows > 30)]
    tracker.update(
        shot.image,
        shot.stamp,
        camera=Camera(shot.matrix, (0.01, 0, 0, 0)),
        depth=depths[index % len(depths)] if index > 8 else None,
        pose=shot.pose.astype(np.float32) if index < 20 else None,
        prompts=prompts * (index % 4 == 0),
        ignore=np.eye(9, 16, dtype=bool),
    )
    tracker.points()
assert signatures() == ready, signatures() - ready
assert not {"rclpy", "cv_bridge"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
