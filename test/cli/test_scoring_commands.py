import base64
import html
import re
import shutil
import signal
import time

import cv2
import numpy as np
import pytest

from bag_writing import write_bag
from commands import (
    FRAMES,
    assert_refused,
    details,
    masks,
    run,
    scores,
    shots,
    start,
    track_seeded,
    write_clip,
)
from contour_tracker_ros.evaluation.scoring.metrics import jaccard
from contour_tracker_ros.io.sources import open_source


def overlaps(out):
    return [jaccard(m > 0, shot.visible > 0) for m, shot in zip(masks(out), shots(), strict=True)]


def score(out, column="j_mean"):
    (row,) = scores(out).values()
    return pytest.approx(float(row[column]), abs=1e-4)


def headings(out):
    return re.findall("<h3>(.*?)</h3>", (out / "report.html").read_text("utf-8"))


def test_eval_scores_a_run_and_writes_one_self_contained_page(clip, out, capfd):
    assert run("eval", out, "--truth", clip / "masks") == 0
    expected = np.mean(overlaps(out)[1:-1])
    assert expected > 0.3 and score(out) == expected
    assert f"{expected:.3f}" in capfd.readouterr().out
    assert len((out / "frames.csv").read_text().splitlines()) == 1 + FRAMES - 2
    assert {
        "Dice over time",
        "Worst frames",
        "Shape memory of track #1",
        "Similarity of the shapes of track #1",
        "Timings",
        "Settings",
    } <= set(headings(out))
    page = (out / "report.html").read_text("utf-8")
    assert all(
        link.startswith(("data:", "#", "overlay.mp4"))
        for link in re.findall('(?:src|href)="(.*?)"', page)
    )
    pictures = [base64.b64decode(text) for text in re.findall('base64,(.*?)"', page)]
    assert len(pictures) >= 10
    assert all(cv2.imdecode(np.frombuffer(data, np.uint8), 1).std() > 0 for data in pictures)
    assert_refused(capfd, "--overwrite", "eval", out, "--truth", clip / "masks")


def test_without_truth_the_report_shows_the_rest(out):
    assert run("eval", out) == 0
    assert "Shape memory of track #1" in headings(out)
    assert "Dice over time" not in headings(out) and not (out / "scores.csv").exists()


def test_a_missing_mask_is_a_miss(clip, out):
    expected = overlaps(out)
    expected[4] = 0
    (out / "masks" / "4.png").unlink()
    (out / "overlay.mp4").unlink()
    assert run("eval", out, "--truth", clip / "masks") == 0
    assert score(out) == np.mean(expected[1:-1]) and score(out, "missing") == 1


def test_a_bag_of_results_scores_as_its_folder_does(clip, out):
    assert run("eval", out / "bag", "--truth", clip / "masks") == 0
    assert score(out / "bag-eval") == np.mean(overlaps(out)[1:-1])
    assert "Worst frames" in headings(out / "bag-eval")


def test_truth_from_a_topic(clip, tracked, tmp_path, capfd):
    frames = [(frame.stamp_ns + 10**18, frame.image) for frame in open_source(clip / "frames")]
    truth = [(stamp, shot.visible) for (stamp, _), shot in zip(frames, shots(), strict=True)]
    drive = write_bag(tmp_path / "drive", {"/camera": frames, "/truth/masks": truth}, "mcap")
    out = track_seeded(clip, tmp_path / "out", "--topic", "/camera", source=drive)
    assert_refused(capfd, "--truth-topic: /camera", "eval", out, "--truth", drive)
    for where in ["/truth/masks"], [drive, "--truth-topic", "/truth/masks"]:
        assert run("eval", out, "--overwrite", "--truth", *where) == 0
        assert score(out) == np.mean(overlaps(out)[1:-1])

    live = write_bag(tmp_path / "live", {"/front/masks": truth[::2], "/truth/masks": truth})
    assert run("eval", live, "--truth", "/truth/masks") == 0
    assert score(tmp_path / "live-eval") == 0.5


def test_a_colour_coded_topic_is_truth_once_its_background_is_named(tmp_path, capfd):
    ids = [(index * 10**8, shot.visible) for index, shot in enumerate(shots())]
    colours = np.array([[70, 70, 70], [60, 20, 220]], np.uint8)
    truth = [(stamp, colours[labels]) for stamp, labels in ids]
    bag = write_bag(tmp_path / "simulation", {"/masks": ids, "/segmentation": truth})
    assert_refused(capfd, "--background '70'", "eval", bag, "--truth", "/segmentation")
    assert run("eval", bag, "--truth", "/segmentation", "--background", "#464646") == 0
    assert score(tmp_path / "simulation-eval") == 1


def test_any_folder_of_masks_can_be_scored(clip, tmp_path):
    assert run("eval", clip / "masks", "--truth", clip / "masks", "--out", tmp_path) == 0
    assert score(tmp_path) == 1 and score(tmp_path, "f_mean") == 1


def test_eval_names_what_does_not_fit(clip, out, tmp_path, capfd):
    for folder, name, shape in ("small", "3", (9, 9)), ("other", "99", (136, 240)):
        (tmp_path / folder).mkdir()
        cv2.imwrite(str(tmp_path / folder / f"{name}.png"), np.zeros(shape, np.uint8))
    for cause, truth in [
        ("the result is 240x136, but the true mask is 9x9", tmp_path / "small"),
        ("no frame in common", tmp_path / "other"),
        ("nowhere does not exist", tmp_path / "nowhere"),
        ("not a mask", clip / "frames"),
    ]:
        assert_refused(capfd, cause, "eval", out, "--truth", truth)
    (out / "run.json").write_text('{"format_version": 2}')
    assert_refused(capfd, "has format 2", "eval", out)
    assert not (out / "scores.csv").exists()


def test_a_benchmark_survives_a_failing_clip_and_keeps_names_as_text(tracked, tmp_path, capfd):
    name, data, out = '=1+2 <b>"é"', tmp_path / "data", tmp_path / "out"
    write_clip(data / name)
    shutil.rmtree(write_clip(data / "unlabelled", 3) / "masks")
    assert run("benchmark", data, "--out", out, "--seeded", "--jobs", "2") == 1
    assert "1 of 2 clips failed" in capfd.readouterr().err
    rows = scores(out)
    assert list(rows) == [f"'{name}", "(1 of 2)", "unlabelled"]
    assert "masks does not exist" in rows["unlabelled"]["error"]
    assert np.array_equal(masks(out / name), masks(tracked))
    seeded = [jaccard(m == 1, s.visible > 0) for m, s in zip(masks(tracked), shots(), strict=True)]
    assert float(rows[f"'{name}"]["j_mean"]) == pytest.approx(np.mean(seeded[1:-1]), abs=1e-4)
    page = (out / "report.html").read_text("utf-8")
    assert name not in page and name in html.unescape(page)
    assert_refused(capfd, "with seeded True, not False", "benchmark", data, "--out", out)
    assert_refused(
        capfd, "not from an earlier run", "benchmark", data, "--out", data, "--overwrite"
    )


def test_an_interrupted_benchmark_keeps_the_finished_clips(tmp_path):
    data, out = tmp_path / "data", tmp_path / "out"
    write_clip(data / "a", 4)
    write_clip(data / "b", 150)
    with start("benchmark", data, "--out", out) as process:
        while not (out / "b" / "masks" / "0.png").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert (scores(out)["a"]["frames"], scores(out)["b"]["error"]) == ("2", "interrupted")
    assert not details(out / "b")["complete"]


def test_the_demo_scores_itself_and_a_second_one_keeps_the_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("demo", "--frames", "4") == run("demo", "--frames", "3") == 0
    first, second = tmp_path / "out" / "demo", tmp_path / "out" / "demo-2"
    assert score(first, "frames") == 2 and score(second, "frames") == 1
    assert run("demo", "--frames", "3", "--out", first, "--overwrite") == 0
    assert score(first, "frames") == 1 and score(first, "missing") == 0
