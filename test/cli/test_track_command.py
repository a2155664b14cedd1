import errno
import resource
import shutil
import signal
import sys
import time
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
import yaml
from rosbags.highlevel import AnyReader

from bag_writing import KINDS, write_bag
from commands import (
    FRAMES,
    assert_refused,
    details,
    lines,
    masks,
    run,
    shots,
    start,
    track_seeded,
    write_clip,
)
from contour_tracker_ros import ContourTracker, Settings
from contour_tracker_ros.io.bags.reader import stamp_ns
from contour_tracker_ros.io.messages.decoding import decode_labels
from contour_tracker_ros.io.run import writer
from contour_tracker_ros.io.run.records import track_record
from contour_tracker_ros.io.sources import open_source
from contour_tracker_ros.limits import MAX_SIDE


@pytest.fixture(scope="module")
def out(clip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("out") / "résultats #1 50%?"
    return track_seeded(clip, folder, "--write-bag", "--set", "max_tracks=3")


def bag_metadata(out):
    return yaml.safe_load((out / "bag/metadata.yaml").read_text())["rosbag2_bagfile_information"]


def test_the_results_are_the_librarys(clip, out):
    tracker, seed = ContourTracker(Settings(max_tracks=3)), shots()[0].visible
    frames = open_source(clip / "frames")
    for frame, mask, line in zip(frames, masks(out), lines(out), strict=True):
        result = tracker.update(frame.image, frame.stamp, seed)
        seed = None
        assert result.tracks and mask.dtype == np.uint16
        assert np.array_equal(mask, result.labels)
        assert line["tracks"] == [track_record(track) for track in result.tracks]
        assert (line["name"], line["stamp"]) == (frame.name, frame.stamp)


def test_the_run_describes_itself(out):
    run = details(out)
    assert (run["format_version"], run["complete"], run["frames"]) == (1, True, FRAMES)
    assert Settings(**run["settings"]) == Settings(max_tracks=3)
    assert set(run["timings_ms"]) == {"scene_motion", "bootstrapper", "tracker", "total"}
    video = open_source(out / "overlay.mp4")
    assert [frame.image.shape for frame in video] == [(136, 240, 3)] * FRAMES


def test_the_bag_has_the_nodes_topics_with_the_inputs_stamps(out, tmp_path):
    metadata = bag_metadata(out)
    assert (metadata["version"], metadata["storage_identifier"]) == (8, "mcap")
    assert metadata["custom_data"]["complete"] == "true"
    heard = {}
    with AnyReader([shutil.copytree(out / "bag", tmp_path / "bag")]) as reader:
        for connection, time_ns, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            assert time_ns == stamp_ns(message)
            heard.setdefault(connection.topic, []).append(message)
    contours = heard.pop("/contours")
    assert {"/regions", "/shapes", "/shape_memory", "/overlay/compressed"} < set(heard)
    for messages in heard.values():
        assert [stamp_ns(m) for m in messages] == [line["stamp_ns"] for line in lines(out)]
    assert np.array_equal([decode_labels(message) for message in heard["/masks"]], masks(out))
    tracks = [track for line in lines(out) for track in line["tracks"]]
    polygons = [(track["id"], polygon) for track in tracks for polygon in track["polygons"]]
    for message, (track_id, polygon) in zip(contours, polygons, strict=True):
        assert message.polygon.id == track_id
        points = [(point.x, point.y) for point in message.polygon.polygon.points]
        np.testing.assert_allclose(points, polygon, atol=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_a_lossless_bag_gives_its_folders_masks(clip, out, tmp_path, kind):
    frames = [(frame.stamp_ns, frame.image) for frame in open_source(clip / "frames")]
    bag = write_bag(tmp_path / "bag", {"/camera": frames}, kind)
    replay = track_seeded(clip, tmp_path / "out", "--set", "max_tracks=3", source=bag)
    assert np.array_equal(masks(replay), masks(out))
    assert details(replay)["fps"] == 30  # by its stamps; it was recorded at 25
    assert [line["name"] for line in lines(replay)][:2] == ["000000", "000001"]


def test_a_run_may_lie_beside_its_bag(clip, tmp_path):
    frames = [(frame.stamp_ns, frame.image) for frame in open_source(clip / "frames", end=0.1)]
    folder = write_bag(tmp_path / "drive", {"/camera": frames})
    assert run("track", folder, "--out", folder) == 0
    assert run("eval", folder, "--truth", clip / "masks") == 0
    assert (folder / "scores.csv").exists()


def test_odd_frames_and_stamps_keep_their_order_in_the_bag(tmp_path):
    image, stamps = shots()[0].image, [0, 0, 5 * 10**9, 5 * 10**9, 10**9, 2 * 10**9]
    images = [image[:33, :51], image, image[:2, :2], image[..., 0].astype(np.uint16), image, image]
    frames = [*zip(stamps, images, strict=True), (0, b"\0\1\0\0junk")]
    bag, out = write_bag(tmp_path / "bag", {"/camera": frames}), tmp_path / "out"
    assert run("track", bag, "--out", out, "--write-bag") == 0
    assert [mask.shape for mask in masks(out)] == [image.shape[:2] for image in images]
    assert [each["name"] for each in details(out)["skipped"]] == ["000006"]
    assert [frame.stamp_ns for frame in open_source(out / "bag", "/overlay/compressed")] == stamps
    assert len(list(open_source(out / "overlay.mp4"))) == len(stamps)


def test_a_covered_lens_is_told_and_not_taken_for_an_empty_scene(tmp_path, capfd):
    for index, image in enumerate([shots()[0].image, *np.zeros((2, 136, 240), np.uint8)]):
        cv2.imwrite(str(tmp_path / f"{index}.png"), image)
    assert run("track", tmp_path, "--out", tmp_path / "out") == 0
    assert "in 2 of 3 frames, the image is dark" in capfd.readouterr().err
    assert details(tmp_path / "out")["problems"] == {"dark": 2}


def test_the_widest_image_gets_its_video(tmp_path):
    cv2.imwrite(str(tmp_path / "0.png"), np.zeros((32, MAX_SIDE), np.uint8))
    assert run("track", tmp_path, "--out", tmp_path / "out") == 0
    assert masks(tmp_path / "out")[0].shape == (32, MAX_SIDE)
    assert len(list(open_source(tmp_path / "out" / "overlay.mp4"))) == 1


def test_bad_input_gets_one_line_and_writes_nothing(clip, tmp_path, capfd):
    cv2.imwrite(str(tmp_path / "small.png"), np.eye(5, dtype=np.uint8))
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "0.jpg").write_bytes(b"")
    (tmp_path / "film.mp4").write_bytes(b"not a film")
    frames = clip / "frames"
    for cause, *arguments in [
        ("does not exist", tmp_path / "nowhere"),
        ("nor a video", tmp_path / "film.mp4"),
        ("no usable frame; frame 0: ", tmp_path / "broken"),
        ("did you mean max_tracks", frames, "--set", "maxtracks=3"),
        ("max_tracks must be from", frames, "--set", "max_tracks=0"),
        ("ignore_mask", frames, "--set", "ignore_mask=nowhere.png"),
        ("No such file", frames, "--params", tmp_path / "nowhere.yaml"),
        ("seed's", frames, "--seed", tmp_path / "small.png"),
        ("--fps", frames, "--fps", "29,97"),
    ]:
        assert_refused(capfd, cause, "track", *arguments, "--out", tmp_path / "out")
        assert not (tmp_path / "out").exists()


def test_only_earlier_results_are_replaced_and_only_when_asked(clip, out, tmp_path, capfd):
    earlier, short = shutil.copytree(out, tmp_path / "earlier"), write_clip(tmp_path / "short", 3)
    (earlier / "notes.txt").touch()
    track = "track", short / "frames", "--out"
    assert_refused(capfd, "--overwrite", *track, earlier)
    assert_refused(capfd, "not from an earlier run", *track, short, "--overwrite")
    (short / "run.json").write_text('{"status": "another program\'s"}')
    assert_refused(capfd, "not from an earlier run", *track, short, "--overwrite")
    assert_refused(capfd, "is a file", *track, earlier / "notes.txt")
    assert_refused(capfd, "seed's", *track, earlier, "--overwrite", "--seed", tiny_seed(tmp_path))
    assert_refused(
        capfd, "would replace", "track", earlier / "bag", "--out", earlier, "--overwrite"
    )
    assert len(masks(earlier)) == FRAMES
    assert run(*track, earlier, "--overwrite") == 0
    assert len(list((earlier / "masks").iterdir())) == 3
    assert (earlier / "notes.txt").exists() and not (earlier / "bag").exists()
    for own, command in ("truth", ("demo", "--out")), ("bag", track):
        (earlier / own).mkdir()
        (earlier / own / "metadata.yaml").touch()
        assert_refused(capfd, " is not from an earlier run", *command, earlier, "--overwrite")


def tiny_seed(folder):
    cv2.imwrite(str(folder / "seed.png"), np.eye(5, dtype=np.uint8))
    return folder / "seed.png"


def assert_valid_but_incomplete(out, cause):
    run = details(out)
    assert not run["complete"] and cause in run["stopped"]
    assert 0 < run["frames"] == len(lines(out)) == len(list((out / "masks").iterdir()))
    assert len(list(open_source(out / "overlay.mp4"))) == run["frames"]


def assert_bag_valid_but_incomplete(out):
    assert bag_metadata(out)["custom_data"]["complete"] == "false"
    source = open_source(out / "bag", "/masks")
    assert len(list(source)) == details(out)["frames"]
    assert "incomplete" in source.warnings[0]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_is_valid_and_marked(tmp_path, stop):
    clip, out = write_clip(tmp_path / "clip", 400), tmp_path / "out"
    with start("track", clip / "frames", "--out", out, "--write-bag") as process:
        while not (out / "masks" / "2.png").exists() and process.poll() is None:
            time.sleep(0.01)
        assert not details(out)["complete"]
        process.send_signal(stop)
        assert process.communicate()[1].endswith("contour-tracker: interrupted\n")
    assert process.returncode == 130
    assert_valid_but_incomplete(out, "interrupted")
    assert_bag_valid_but_incomplete(out)


@contextmanager
def room_for(size):
    """Writes past this size of file fail, as they do on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_what_was_written_before_the_room_ran_out_stays_readable(tmp_path, capfd):
    noise = np.random.default_rng(0).integers(0, 256, (12, 68, 120, 3), np.uint8)
    for index, image in enumerate(noise):
        cv2.imwrite(str(tmp_path / f"{index}.png"), image)
    out = tmp_path / "out"
    with room_for(30_000):
        assert_refused(capfd, "overlay.mp4", "track", tmp_path, "--out", out, "--fps", "1")
    assert not details(out)["complete"] and "overlay.mp4" in details(out)["stopped"]
    assert 0 < len(list(open_source(out / "overlay.mp4"))) <= len(masks(out)) < 12


@pytest.mark.parametrize("failing", [1, 2])
def test_a_failed_write_ends_the_run_also_in_its_last_frame(
    clip, tmp_path, capfd, monkeypatch, failing
):
    def write_png(path, *arguments):
        if path.name == f"{failing}.png":
            raise OSError(errno.ENOSPC, "No space left on device", str(path))
        real(path, *arguments)

    real = writer.write_png
    monkeypatch.setattr(writer, "write_png", write_png)
    assert_refused(capfd, "No space", "track", clip / "frames", "--out", tmp_path, "--end", "0.1")
    assert_valid_but_incomplete(tmp_path, f"{failing}.png")
    assert details(tmp_path)["frames"] == failing


def test_a_plain_run_has_the_files_of_one_with_a_bag(clip, out, tmp_path):
    track_seeded(clip, tmp_path, "--set", "max_tracks=3")
    for name in "overlay.mp4", "tracks.jsonl", "memory/000009_1.png":
        assert (tmp_path / name).read_bytes() == (out / name).read_bytes()


def test_an_earlier_run_stays_whole_until_the_new_one_is(clip, out, tmp_path, capfd):
    def contents():
        files = (path for path in earlier.rglob("*") if "unfinished" not in path.parts)
        return {path: path.read_bytes() for path in files if path.is_file()}

    earlier = shutil.copytree(out, tmp_path / "earlier")
    before, track = contents(), ("track", clip / "frames", "--out", earlier, "--overwrite")
    with room_for(3000):
        assert_refused(capfd, "too large", *track)
    assert contents() == before and not details(earlier / "unfinished")["complete"]
    assert run(*track, "--end", "0.1") == 0
    assert len(masks(earlier)) == 3 and not (earlier / "unfinished").exists()


def test_prompts_in_a_stretch_start_tracks_and_those_not_used_are_told(clip, tmp_path, capfd):
    x, y, width, height = cv2.boundingRect(shots()[4].visible.astype(np.uint8))
    prompts, out = tmp_path / "prompts.csv", tmp_path / "out"
    rows = f"4,{x},{y},{width},{height},cart", "5,9000,10", "11,10,10"
    prompts.write_text("\n".join(["frame,x,y,width,height,label", *rows]))
    stretch = "--start", "0.1", "--end", "0.2", "--set", "automatic_births=false"
    assert (
        run("track", clip / "frames", "--out", out, "--prompts", prompts, "--debug", *stretch) == 0
    )
    assert [(line["name"], len(line["tracks"])) for line in lines(out)] == [
        ("3", 0),
        ("4", 1),
        ("5", 1),
    ]
    assert [line["time"] for line in lines(out)] == pytest.approx([3 / 30, 4 / 30, 5 / 30])
    assert [frame.stamp for frame in open_source(out / "overlay.mp4")] == pytest.approx(
        [0, 1 / 30, 2 / 30]
    )
    assert [(each["name"], each["line"]) for each in details(out)["refused"]] == [
        ("5", 3),
        (None, 4),
    ]
    printed = capfd.readouterr()
    assert "not used (line 3)" in printed.err and "not used (line 4)" in printed.err
    assert f"The report is {out / 'report.html'}" in printed.out and (out / "report.html").exists()
    assert details(out)["debug"]


def test_a_seed_over_the_limit_is_told(clip, tmp_path, capfd):
    seed = np.zeros((136, 240), np.uint8)
    seed[20:60, 20:60], seed[20:60, 120:160] = 1, 2
    cv2.imwrite(str(tmp_path / "seed.png"), seed)
    options = "--seed", tmp_path / "seed.png", "--set", "max_tracks=1", "--end", "0.01"
    assert run("track", clip / "frames", "--out", tmp_path / "out", *options) == 0
    assert "not used: the seed's object 2" in capfd.readouterr().err


def test_without_pyav_only_the_video_is_missing(clip, tmp_path, monkeypatch, capfd):
    monkeypatch.setitem(sys.modules, "av", None)
    monkeypatch.delitem(sys.modules, "contour_tracker_ros.io.files.video", raising=False)
    assert run("track", clip / "frames", "--out", tmp_path, "--end", "0.1") == 0
    assert len(masks(tmp_path)) == 3 and "pip install av" in capfd.readouterr().err


def test_an_old_pyav_gets_one_line_that_says_what_to_install(
    clip, out, tmp_path, monkeypatch, capfd
):
    monkeypatch.setattr("av.__version__", "10.0.0")
    monkeypatch.delitem(sys.modules, "contour_tracker_ros.io.files.video", raising=False)
    advice = "a newer PyAV than 10.0.0: `pip install 'av>=14.2'`"
    assert_refused(capfd, advice, "track", out / "overlay.mp4", "--out", tmp_path)
    assert run("track", clip / "frames", "--out", tmp_path, "--end", "0.1") == 0
    assert len(masks(tmp_path)) == 3 and advice in capfd.readouterr().err


def test_a_bag_without_stamps_gets_its_speeds_from_the_rate_of_recording(clip, tmp_path):
    images, speeds = [frame.image for frame in open_source(clip / "frames")], []
    for step in 0, 40 * 10**6:  # the bag is recorded at 25 Hz
        frames = [(k * step, image) for k, image in enumerate(images)]
        bag = write_bag(tmp_path / f"bag{step}", {"/camera": frames})
        out = track_seeded(clip, tmp_path / str(step), source=bag)
        speeds.append(lines(out)[-1]["tracks"][0]["velocity"][0])
    assert speeds[0] == pytest.approx(speeds[1], rel=0.02) and speeds[1] > 10
