"""No command loses a file that it did not write, or hides a change or a failure."""

import itertools
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from commands import assert_refused, details, lines, masks, run, track_seeded, write_clip
from contour_tracker_ros.io.run import results
from contour_tracker_ros.tracker import Tracker


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("short"), 3)


def test_own_files_inside_a_runs_folders_are_kept(short, out):
    own = [out / name for name in ("masks/arm.png", "bag/notes.txt", "memory/best.png")]
    for path in own:
        path.write_bytes(picture := cv2.imencode(".png", np.eye(136, 240, dtype=np.uint8))[1])
    for options in [], ["--write-bag"], []:
        track_seeded(short, out, "--overwrite", "--set", f"ignore_mask={own[0]}", *options)
    assert [path.read_bytes() for path in own] == [picture.tobytes()] * 3
    assert results.files_in(out / "masks") == ["0.png", "1.png", "2.png", "arm.png"]
    assert results.files_in(out / "bag") == ["notes.txt"]


def test_a_file_in_use_or_in_the_way_is_not_replaced(clip, short, out, capfd):
    track = "track", clip / "frames", "--out", out, "--overwrite"
    assert_refused(capfd, "would replace", *track, "--set", f"ignore_mask={out}/masks/3.png")
    assert_refused(capfd, "would replace", *track, "--seed", out / "masks")
    track_seeded(short, out, "--overwrite")
    (out / "masks" / "7.png").write_text("mine")
    assert_refused(capfd, "7.png is not from the earlier results", *track)
    assert (out / "masks" / "7.png").read_text() == "mine" and details(out)["complete"]


def test_a_kill_at_any_step_of_the_swap_leaves_no_false_run_and_blocks_no_rerun(
    short, tracked, tmp_path, monkeypatch
):
    new = track_seeded(short, tmp_path / "new")

    def replace_run(out):
        results.check_run_folder(out, overwrite=True)
        with results.replacing_run(out) as target:
            shutil.copytree(new, target)

    def killing(real):
        def call(*arguments, **options):
            if next(steps) >= last:
                raise Killed
            return real(*arguments, **options)

        return call

    for last in itertools.count():
        steps, out = itertools.count(), shutil.copytree(tracked, tmp_path / str(last))
        try:
            with monkeypatch.context() as patch:
                for name in "replace", "unlink", "rmdir":
                    patch.setattr(Path, name, killing(getattr(Path, name)))
                replace_run(out)
            break
        except Killed:
            assert not details(out)["complete"] or len(masks(out)) == details(out)["frames"]
        replace_run(out)
        assert results.files_in(out) == results.files_in(new) and lines(out) == lines(new), last
    assert last > 20


def test_an_export_keeps_own_files_among_its_own(out, capfd):
    export = "export", out, "--format", "masks", "--images", "--overwrite"
    assert run(*export) == 0
    (notes := out / "export-masks" / "images" / "notes.txt").write_text("mine")
    assert run(*export) == 0
    assert run("export", out, "--format", "mot", "--overwrite", "--out", notes.parents[1]) == 0
    assert results.files_in(notes.parents[1]) == ["export.json", "images/notes.txt", "tracks.txt"]


@pytest.mark.parametrize("most_read", [10**9, 0], ids=["small", "large"])
def test_a_changed_input_of_the_same_size_has_another_checksum(tmp_path, monkeypatch, most_read):
    monkeypatch.setattr(results, "MOST_READ", most_read)
    (file := tmp_path / "0.bmp").write_bytes(b"one")
    before = results.checksum(tmp_path), results.checksum(file)
    assert before == (results.checksum(tmp_path), results.checksum(file))
    file.write_bytes(b"two")
    os.utime(file, (1, 1))
    assert not {*before} & {results.checksum(tmp_path), results.checksum(file)}


def test_a_batch_does_not_take_a_changed_input_for_done(tmp_path, capfd):
    command = "track", tmp_path, "--out", tmp_path / "out", "--jobs", "1"
    for level, code in (100, 0), (100, 0), (101, 1):
        cv2.imwrite(str(tmp_path / "0.bmp"), np.full((32, 32), level, np.uint8))
        assert run(*command) == code
    assert "has a run with input_checksum" in capfd.readouterr().err


def test_an_error_inside_the_tracker_ends_the_run_and_is_no_bad_frame(
    short, tmp_path, monkeypatch, capfd
):
    def update(tracker, frame, *arguments):
        if frame.stamp:
            raise ValueError("an inner fault")
        return real(tracker, frame, *arguments)

    real = Tracker.update
    monkeypatch.setattr("contour_tracker_ros.cli.track.load_kernels", lambda settings: None)
    monkeypatch.setattr(Tracker, "update", update)
    assert_refused(capfd, "an inner fault", "track", short / "frames", "--out", tmp_path)
    assert not details(tmp_path)["complete"] and not details(tmp_path)["skipped"]
