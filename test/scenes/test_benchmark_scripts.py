"""The benchmarks alter and score clips rightly; their figures are not checked here."""

import cv2
import numpy as np
import pytest

from contour_tracker_ros import scenes
from footage import Footage, covering_id, find_clips
from robustness import COPIES, rank_correlation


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
