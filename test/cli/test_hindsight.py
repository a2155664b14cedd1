"""`track --hindsight`, and corrections that hold before and after their frame."""

import shutil
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from commands import ROOT, details, lines, masks, run
from contour_tracker_ros import scenes
from contour_tracker_ros.evaluation.scoring.metrics import jaccard
from contour_tracker_ros.hindsight.passes import Passes
from contour_tracker_ros.io.files.video import VideoWriter
from contour_tracker_ros.scenes import catalogue
from test_metric_results import FPS, record

sys.path.append(str(ROOT / "test" / "core"))
from test_prompts import two_parts

SIZE = 427, 240
BIRTHS_OFF = "--set", "automatic_births=false"


def write_images(folder, images):
    folder.mkdir()
    for index, image in images.items() if isinstance(images, dict) else enumerate(images):
        cv2.imwrite(str(folder / f"{index}.png"), image)
    return folder


def track(source, out, *options):
    assert run("track", source, "--out", out, "--hindsight", *options) == 0
    assert details(out)["complete"] and details(out)["hindsight"]
    return masks(out)


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    """Someone stands for a second, walks for a second and a half, and stands again."""
    scene, rng = catalogue.stop_and_go(0), np.random.default_rng(0)
    walker = replace(scene.actors[0], route={0: -1.2, 1: -1.2, 2.5: 0.8, 3.5: 0.8})
    shots = [replace(scene, actors=(walker,)).film(k / 15, SIZE, rng) for k in range(52)]
    folder = tmp_path_factory.mktemp("walk") / "frames"
    return write_images(folder, [shot.image for shot in shots]), shots


@pytest.fixture(scope="module")
def trailer(tmp_path_factory):
    images, bodies, parts = zip(*two_parts(15), strict=True)
    return write_images(tmp_path_factory.mktemp("trailer") / "frames", images), bodies, parts


def test_someone_who_stands_walks_and_stands_has_one_id_throughout(walk, tmp_path):
    frames, shots = walk
    found = track(frames, tmp_path / "all", "--fps", 15)
    assert {tuple(t["id"] for t in line["tracks"]) for line in lines(tmp_path / "all")} == {(1,)}
    overlaps = [jaccard(a == 1, shot.visible > 0) for a, shot in zip(found, shots, strict=True)]
    assert min(overlaps) > 0.6 and np.mean(overlaps) > 0.8, np.round(overlaps, 2)

    assert run("track", frames, "--out", tmp_path / "live", "--fps", 15) == 0
    assert not details(tmp_path / "live")["hindsight"] and not np.any(masks(tmp_path / "live")[:15])


def test_a_bag_gives_each_movers_velocity_from_its_first_frames(tmp_path):
    shots, out = list(scenes.render("demo", SIZE, 30, fps=FPS)), tmp_path / "out"
    found = track(record(shots, tmp_path / "drive"), out, "--write-bag")
    for shot, line, labels in list(zip(shots, lines(out), found, strict=True))[:3]:
        (walker,) = [
            t for t in line["tracks"] if np.mean(labels[shot.visible == 1] == t["id"]) > 0.5
        ]
        assert walker["position"] == pytest.approx(shot.places[0], abs=0.15)
        assert walker["linear_velocity"] == pytest.approx(shot.velocities[0], abs=0.3)


def test_a_video_gives_the_same_in_a_worker_as_alone(walk, tmp_path):
    writer = VideoWriter(video := tmp_path / "walk.mp4", (426, 240), 15)
    for k, shot in enumerate(walk[1][10:30]):
        writer.write(shot.image[:, :426], k / 15)
    writer.close()
    alone = track(video, tmp_path / "alone")
    assert run("track", video, "--out", tmp_path / "many", "--hindsight", "--jobs", 1) == 0
    assert alone[0].any() and np.array_equal(masks(tmp_path / "many" / "walk"), alone)


def test_seeds_hold_both_ways_and_exported_masks_serve_as_seeds(trailer, tmp_path):
    frames, bodies, parts = trailer
    given = {k: np.uint8(3 * bodies[k] + 7 * parts[k]) for k in (4, 10)}
    found = track(
        frames, tmp_path / "a", "--seed", write_images(tmp_path / "s", given), *BIRTHS_OFF
    )
    assert run("export", tmp_path / "a", "--format", "masks", "--out", tmp_path / "export") == 0
    (tmp_path / "edited").mkdir()
    shutil.copy(tmp_path / "export" / "masks" / "7.png", tmp_path / "edited")
    again = track(frames, tmp_path / "b", "--seed", tmp_path / "edited", *BIRTHS_OFF)
    for labels, body, part in zip(found + again, 2 * bodies, 2 * parts, strict=True):
        assert jaccard(labels == 1, body) > 0.85 and jaccard(labels == 2, part) > 0.8


@pytest.mark.parametrize("frame", [0, 8], ids=["before the live track", "on it"])
def test_a_click_on_a_track_holds_both_ways(trailer, tmp_path, frame):
    frames, bodies, parts = trailer
    file = tmp_path / "fix.csv"
    file.write_text(f"frame,x,y,id,positive\n{frame},{78 + 3 * frame},85,1,false\n")
    found = track(frames, tmp_path / "out", "--prompts", file)
    assert not details(tmp_path / "out")["refused"]
    for k in range(max(frame - 3, 0), frame + 4 * bool(frame) + 1):
        assert jaccard(found[k] == 1, bodies[k]) > 0.85, k


@pytest.mark.parametrize("stage", ["backward", "smoothed"])
def test_a_stop_in_a_later_pass_leaves_the_live_results(trailer, tmp_path, monkeypatch, stage):
    whole, out = getattr(Passes, stage), tmp_path / "out"

    def stopped(passes):
        yield next(whole(passes))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Passes, stage, stopped)
        assert run("track", trailer[0], "--out", out, "--hindsight") == 130
    assert run("track", trailer[0], "--out", tmp_path / "live") == 0
    assert lines(out) == lines(tmp_path / "live") and not details(out)["complete"]
    assert "without hindsight" in details(out)["stopped"]
    assert track(trailer[0], out, "--overwrite")[0].any()
