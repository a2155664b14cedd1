"""What earlier releases wrote for ten frames. Only the folders are taken out of their paths.

format_1.tar.xz is from commit 491d476, with an sqlite3 bag. format_1_mcap.tar.xz is from commit
81ddee8, with metres, a label, an MCAP bag and exported masks.
"""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from commands import details, lines, masks, run, scores
from contour_tracker_ros.evaluation.runs import load_run, read_memory


@pytest.fixture(params=["format_1", "format_1_mcap"])
def old(tmp_path, request):
    shutil.unpack_archive(Path(__file__).parents[1] / "data" / f"{request.param}.tar.xz", tmp_path)
    return tmp_path / "run"


@pytest.mark.parametrize("part", ["", "bag"], ids=["run", "bag"])
def test_a_run_and_a_bag_of_format_1_open_whole(old, tmp_path, part):
    loaded = load_run(old / part)
    assert not loaded.warnings
    assert np.array_equal([frame.read() for frame in loaded.frames], masks(old))
    assert [image.shape for _, image in loaded.overlays(loaded.frames)] == [
        (*masks(old)[0].shape, 3)
    ] * 10
    for frame, record, line in zip(loaded.frames, loaded.records(), lines(old), strict=True):
        assert frame.stamp_ns == line["stamp_ns"]
        for key in "id", "state", "confidence", "box", "centre", "velocity":
            assert record["tracks"][0][key] == line["tracks"][0][key]
        for key in {"label", "position", "linear_velocity", "range", "size"} & {*line["tracks"][0]}:
            assert record["tracks"][0][key] == line["tracks"][0][key]

    (truth := tmp_path / "truth").mkdir()
    for line, mask in zip(lines(old), masks(old), strict=True):
        name = line["stamp_ns"] if line["stamp"] > 1 else line["frame"]
        cv2.imwrite(str(truth / f"{name}.png"), mask)
    assert run("eval", old / part, "--truth", truth, "--out", tmp_path / "scores") == 0
    assert [row["j_mean"] for row in scores(tmp_path / "scores").values()] == ["1.0"]
    assert run("export", old / part, "--format", "coco", "--out", tmp_path / "coco") == 0
    assert (
        len(json.loads((tmp_path / "coco" / "annotations.json").read_text())["annotations"]) == 10
    )


@pytest.mark.parametrize("old", ["format_1_mcap"], indirect=True)
def test_an_earlier_export_is_replaced_and_an_own_file_in_it_is_kept(old):
    (notes := old / "export-masks" / "masks" / "notes.png").touch()
    assert run("export", old, "--format", "csv", "--out", old / "export-masks", "--overwrite") == 0
    assert list(notes.parent.iterdir()) == [notes]
    assert "1,cart,0.0,0.6," in (old / "export-masks" / "tracks.csv").read_text()


def test_a_run_of_format_1_keeps_its_shape_memory_and_can_be_replaced(old, clip):
    (file,) = load_run(old).memories(1).values()
    assert len(read_memory(file)) == lines(old)[-1]["tracks"][0]["memory"]["size"]
    assert run("track", clip / "frames", "--out", old, "--overwrite", "--end", "0.05") == 0
    assert details(old)["frames"] == 2 and not (old / "bag").exists()
