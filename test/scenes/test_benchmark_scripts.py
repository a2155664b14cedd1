"""The benchmarks alter and score clips rightly; their figures are not checked here."""

from pathlib import Path

import cv2
import numpy as np
import pytest

import accuracy
import navigation
import sensitivity
import speed
from accuracy import COPIES, rank_correlation, rows_of
from baselines import csrt, depth_clustering
from contour_tracker_ros import Camera, scenes
from footage import Clip, Footage, covering_id, find_clips
from robot_scores import RobotScore, box_of, total_cells
from variants import CUES, DEFAULT, DESIGNS, MEMORIES, Comparison


@pytest.fixture
def root(tmp_path):
    for clip, kinds in ("labelled/park/walk", ("frames", "masks")), ("static/pan", ("frames",)):
        for kind in kinds:
            (tmp_path / clip / kind).mkdir(parents=True)
            for index, shot in enumerate(scenes.render("parallax", (64, 36), 4)):
                image = shot.image if kind == "frames" else shot.visible * 255
                cv2.imwrite(str(tmp_path / clip / kind / f"{index + 8}.png"), image)
    (tmp_path / "static/pan/fps").write_text("10\n")
    return tmp_path


def test_clips_are_found_and_read_in_order(root):
    walk, pan = find_clips(root, [])
    assert find_clips(root, ["park"]) == [walk] and find_clips(root, ["pan"]) == [pan]
    assert (walk.load().fps, pan.load().fps, pan.load().masks) == (30, 10, [])
    shots = list(scenes.render("parallax", (64, 36), 4))
    assert np.array_equal(walk.load().images, [shot.image for shot in shots])
    assert np.array_equal(walk.load().masks, [shot.whole[0] for shot in shots])


def test_a_misspelt_clip_or_a_missing_mask_is_named(root):
    with pytest.raises(ValueError, match="no wlak; choose from pan, park, static, walk"):
        find_clips(root, ["wlak"])
    (root / "labelled/park/walk/masks/9.png").unlink()
    with pytest.raises(ValueError, match="walk needs one mask for each frame"):
        find_clips(root, ["walk"])[0].load()


@pytest.mark.parametrize(
    ("copy", "lefts", "fps"),
    [
        ("original", [0, 2, 4, 6], 30),
        ("mirrored", [8, 6, 4, 2], 30),
        ("reversed", [6, 4, 2, 0], 30),
        ("grey", [0, 2, 4, 6], 30),
        ("half-size", [0, 1, 2, 3], 30),
        ("every-second-frame", [0, 4], 15),
    ],
)
def test_a_copy_alters_images_and_masks_alike(copy, lefts, fps):
    masks = [np.tile(np.arange(10) // 2 == step, (4, 1)) for step in range(4)]
    images = [np.dstack([mask] * 3).astype(np.uint8) * 255 for mask in masks]
    altered = COPIES[copy](Footage(images, masks, 30))
    assert [mask[0].argmax() for mask in altered.masks] == lefts and altered.fps == fps
    for image, mask in zip(altered.images, altered.masks, strict=True):
        assert image.ndim == (2 if copy == "grey" else 3)
        assert np.array_equal(np.atleast_3d(image)[..., 0] > 0, mask)


def test_the_covering_track_is_never_the_background():
    labels = np.array([0, 0, 0, 7, 7, 3, 3, 3], np.uint16)
    assert covering_id(labels, np.arange(8) < 6) == 7
    assert covering_id(labels, np.arange(8) < 3) == 0


def test_a_constant_confidence_earns_no_correlation():
    assert rank_correlation([(0.1, 0.2), (0.2, 0.9), (0.9, 0.95)]) == pytest.approx(1)
    assert rank_correlation([(1, 0.2), (1, 0.9)]) == rank_correlation([]) == 0


@pytest.fixture
def drive(root):
    """A robot clip of four frames, of which only the third has a mask."""
    folder, shots = root / "robot/drive", list(scenes.render("demo", (160, 90), 4))
    for kind in "frames", "depth", "masks":
        (folder / kind).mkdir(parents=True)
    for index, shot in enumerate(shots):
        cv2.imwrite(str(folder / f"frames/{index + 8}.jpg"), shot.image)
        cv2.imwrite(str(folder / f"depth/{index + 8}.png"), shot.depth)
    cv2.imwrite(str(folder / "masks/10.png"), shots[2].visible.astype(np.uint8))
    np.savetxt(folder / "matrix.txt", shots[0].matrix)
    np.savetxt(folder / "poses.txt", [shot.pose[:3].ravel() for shot in shots])
    return find_clips(root, ["robot"])[0], shots


def test_a_robot_clip_gives_each_frame_its_own_readings(drive):
    clip, shots = drive
    footage = clip.load(3)
    assert footage.masks[:2] == [None, None] and np.array_equal(footage.masks[2], shots[2].visible)
    inputs = footage.inputs(2, "all")
    assert np.array_equal(inputs["depth"], shots[2].depth)
    assert np.allclose(inputs["pose"], shots[2].pose)
    assert np.allclose(inputs["camera"].matrix, shots[2].matrix)
    assert footage.inputs(2, "camera") == {} and "depth" not in footage.inputs(2, "odometry")

    np.savetxt(clip.folder / "poses.txt", [shots[0].pose[:3].ravel()])
    with pytest.raises(ValueError, match="12 numbers for each frame"):
        clip.load()
    (clip.folder / "poses.txt").unlink()
    assert clip.offers("depth") and not clip.offers("all")


def test_a_mirrored_and_later_copy_has_readings_that_fit_its_images(drive):
    def floor_point(footage, index, x):
        inputs = footage.inputs(index, "all")
        [ray] = inputs["camera"].rays([x, 85])
        return inputs["pose"] @ [*np.append(ray, 1) * inputs["depth"][85, x] / 1000, 1]

    footage = drive[0].load()
    copy = COPIES["mirrored"](accuracy.starting_at(footage, 1))
    assert np.array_equal(copy.images[1][:, 149], footage.images[2][:, 10])
    assert copy.masks[0] is None and np.array_equal(copy.masks[1], footage.masks[2][:, ::-1])
    assert floor_point(copy, 1, 149) == pytest.approx(floor_point(footage, 2, 10) * [-1, 1, 1, 1])


def columns(first, last):
    return np.isin(np.arange(20), range(first, last))[None]


def test_a_steady_walker_is_predicted_and_odometry_works_without_it():
    shots = list(scenes.render("demo", (320, 180), 30))
    readings = {
        "camera": [Camera(each.matrix) for each in shots],
        "depth": [each.depth for each in shots],
        "pose": [each.pose for each in shots],
    }
    footage = Footage([each.image for each in shots], [], 1 / shots[1].stamp, readings)
    errors = navigation.prediction_errors(footage.track("all"), footage.fps, 0.25)
    predicted, staying = np.median(errors, axis=0)
    assert predicted < staying / 2
    depths = list(navigation.static_depths(footage))
    assert np.mean(depths[-1][shots[-1].visible > 0] > 0) < 0.3
    assert navigation.odometry_error(footage, depths) < 0.1


def test_robot_frames_are_scored_exactly():
    truth = (columns(0, 4) + 2 * columns(4, 8) + 255 * columns(8, 12)).astype(np.uint8)
    score = RobotScore(has_movers=True)
    score.add({9: columns(0, 20)}, None)  # counts for the ids alone
    score.add({1: columns(0, 8)}, truth)  # one outline round two movers finds neither
    score.add({1: columns(0, 2), 2: columns(2, 3), 3: columns(4, 12)}, truth)
    score.add({4: columns(16, 20), 5: columns(0, 0)}, truth)
    assert score.found == [False, False, True, True, False, False]
    assert score.overlaps == [1, 7 / 8, 0] and score.ghosts == [False, False, True]
    assert total_cells([score]) == ["0.333", "0.625", "0.333", "0.333", "6"]
    assert total_cells([score, score], repeats=2) == total_cells([score])


def test_a_hidden_track_is_a_ghost_where_nothing_moves_and_short_clips_weigh_less():
    short, long = RobotScore(has_movers=False), RobotScore(has_movers=False)
    for score, outlines, frames in (short, {1: columns(0, 0)}, 5), (long, {}, 50):
        for _ in range(frames):
            score.add(outlines, np.zeros((1, 20), np.uint8))
    assert total_cells([short, long]) == ["", "", "", f"{0.2 / 1.2:.3f}", "1"]


def test_held_out_clips_are_in_no_other_total():
    a, b, c = Clip(Path("a"), "park"), Clip(Path("b"), "park"), Clip(Path("c"), "road")
    totals = {title: clips for title, clips in rows_of([a, b, c], [b]).items() if "Total" in title}
    assert totals == {
        "Total of park": [a],
        "Total of road": [c],
        "Total": [a, c],
        "Total of park, held out": [b],
    }


@pytest.mark.parametrize(
    ("script", "options", "titles"),
    [
        (
            accuracy,
            "--held-out pan --sensors all --starts 2",
            ["Total of park", "Total of static, held out", "sensors: all"],
        ),
        (sensitivity, "--values 0.7 --frames 4", ["`sensitivity`", "| 0.7"]),
        (speed, "--only frame --frames 2", ["2 frames of 640x480", "- tracker"]),
    ],
)
def test_a_script_prints_its_tables(root, drive, monkeypatch, capsys, script, options, titles):
    monkeypatch.setattr("sys.argv", ["script", str(root), *options.split()])
    monkeypatch.setattr(cv2, "setNumThreads", lambda _: None)  # other tests share this process
    script.main()
    printed = capsys.readouterr().out
    assert [title for title in titles if title not in printed] == []


def test_every_variant_runs_and_leaves_the_default_as_it_is_alone():
    footage = speed.rendered(scenes.render("parallax", (320, 180), 12))
    *_, (_, _, results) = Comparison(DESIGNS | CUES | MEMORIES).run(footage)
    *_, alone = footage.track()
    assert alone.tracks and np.array_equal(results[DEFAULT].labels, alone.labels)
    assert not np.array_equal(results["No `colour`"].labels, alone.labels)


@pytest.fixture
def sliding():
    """A textured block that slides past a still one, in front of a wall."""
    texture = np.random.default_rng(0).integers(0, 256, (40, 20, 3), np.uint8)
    images = np.full((5, 120, 160, 3), 128, np.uint8)
    masks, depths = np.zeros((5, 120, 160), np.uint8), np.full((5, 120, 160), 4000, np.uint16)
    depths[:, 40:80, 120:140] = 2000
    for k in range(5):
        place = np.s_[k, 40:80, 20 + 3 * k : 40 + 3 * k]
        images[place], masks[place], depths[place] = texture, 1, 2000
    camera = Camera([[130, 0, 80], [0, 130, 60], [0, 0, 1]])
    readings = {"camera": [camera] * 5, "depth": list(depths), "pose": [np.eye(4)] * 5}
    return Footage(list(images), list(masks), 10, readings)


def test_depth_clustering_outlines_only_what_moves(sliding):
    first, *_, last = depth_clustering(sliding)
    assert not first and list(last) == [1]
    assert box_of(last[1]) == pytest.approx((32, 40, 20, 40), abs=2)


@pytest.mark.skipif(not hasattr(cv2, "TrackerCSRT_create"), reason="this OpenCV has no CSRT")
def test_csrt_gets_one_box_for_a_mover(sliding):
    *_, last = csrt(sliding)
    assert list(last) == [1] and box_of(last[1]) == pytest.approx((32, 40, 20, 40), abs=3)
