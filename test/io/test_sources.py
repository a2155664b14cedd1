import os
import shutil
import sqlite3
import struct
import tracemalloc
from contextlib import closing

import cv2
import numpy as np
import pytest
from rosbags.rosbag2 import storage_mcap

from bag_writing import KINDS, write_bag
from contour_tracker_ros.io.sources import open_source


def flat(level, shape=(16, 24, 3)):
    return np.full(shape, level, np.uint8)


def save(path, image):
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1].tobytes())


def film(count=5, shape=(16, 24, 3), first=0):
    rng = np.random.default_rng(first)
    start = 1_700_000_000_123_456_789
    indices = range(first, first + count)
    return [(start + i * 10**8, rng.integers(0, 256, shape, np.uint8)) for i in indices]


def assert_plays(source, frames):
    played = list(source)
    assert [frame.stamp_ns for frame in played] == [stamp for stamp, _ in frames]
    assert all(np.array_equal(a.image, b) for a, (_, b) in zip(played, frames, strict=True))


def test_a_folder_as_people_have_it(tmp_path):
    folder = tmp_path / "été 2 #1"
    folder.mkdir()
    names = ["Café 1.PNG", "café 2.jpeg", "café 03.bmp", "café 10.JPG", "café 11.tiff"]
    for level, name in enumerate(names):
        save(folder / name, flat(40 * level))
    save(folder / "preview.png", flat(255))
    for stray in "notes.txt", "Thumbs.db", ".DS_Store", "._café 2.jpeg":
        (folder / stray).write_text("stray")
    (folder / "old.png").mkdir()
    source = open_source(folder, fps=10)
    frames = list(source)
    assert [frame.name for frame in frames] == [name.rpartition(".")[0] for name in names]
    assert [frame.image[0, 0, 0] for frame in frames] == [0, 40, 80, 120, 160]
    assert [frame.stamp for frame in frames] == [0, 0.1, 0.2, 0.3, 0.4]
    assert len(source.warnings) == 1 and "preview.png is left out" in source.warnings[0]


def test_names_that_are_seconds_sort_as_numbers(tmp_path):
    for name in "10.0", "9.5", "9.25":
        save(tmp_path / f"{name}.png", flat(0))
    assert [frame.name for frame in open_source(tmp_path)] == ["9.25", "9.5", "10.0"]


def folder_of(path, *names):
    for name in names:
        save(path / f"{name}.png", flat(0))
    return path


def test_two_cameras_in_a_folder_are_refused(tmp_path):
    with pytest.raises(ValueError, match="mixes series like left1.png and right1.png"):
        open_source(folder_of(tmp_path, "left1", "left2", "right1", "right2"))


def test_numbered_strays_are_left_out(tmp_path):
    source = open_source(folder_of(tmp_path, *"1234567", "3 - Copy", "4 (1)", "Screenshot 2"))
    assert [frame.name for frame in source] == list("1234567")
    (warning,) = source.warnings
    assert "3 - Copy.png and 2 more are left out" in warning


def test_names_that_are_all_different_are_all_read(tmp_path):
    source = open_source(folder_of(tmp_path, "1_af", "2_c", "3_e9b"))
    assert source.count == 3 and "mixes names" in source.warnings[0]


def test_frames_beside_their_bag_are_not_taken_for_it(tmp_path):
    bag = write_bag(folder_of(tmp_path, "1", "2") / "drive", {"/camera": film()}, "ros1")
    with pytest.raises(ValueError, match="both images and drive.bag"):
        open_source(tmp_path)
    assert_plays(open_source(bag), film())


def test_a_broken_file_is_skipped_and_keeps_its_time(tmp_path):
    for index in range(3):
        save(tmp_path / f"{index}.png", np.full((4, 4), 1000, np.uint16))
    (tmp_path / "1.png").write_bytes(b"")
    source = open_source(tmp_path, fps=1)
    assert [(frame.stamp, frame.image[0, 0]) for frame in source] == [(0, 1000), (2, 1000)]
    assert list(source.skipped) == ["1"]


def test_unusable_inputs_name_the_cause(tmp_path):
    (tmp_path / "clip" / "frames").mkdir(parents=True)
    save(tmp_path / "1.png", flat(0))
    save(tmp_path / "01.jpg", flat(0))
    (tmp_path / "notes.txt").write_text("some words\n" * 2000)
    (tmp_path / "empty.mp4").touch()
    latin1 = os.fsdecode(b"caf\xe9.mp4")
    (tmp_path / latin1).touch()
    for path, options, cause in [
        ("nowhere", {}, "does not exist"),
        ("clip", {}, r"no images.*inside it \(frames\)"),
        (".", {}, "name the same frame"),
        ("1.png", {}, "single image"),
        ("notes.txt", {}, "nor a video"),
        ("empty.mp4", {}, "nor a video"),
        (latin1, {}, "not UTF-8"),
        ("clip", {"topic": "/image"}, "not a bag"),
        ("clip", {"fps": 0}, "fps must be"),
        ("clip", {"fps": float("nan")}, "fps must be"),
    ]:
        with pytest.raises(ValueError, match=cause):
            open_source(tmp_path / path, **options)


def test_a_video_has_its_own_rate_and_tells_when_it_is_cut_off(tmp_path):
    path = tmp_path / "a:é.avi"
    video = cv2.VideoWriter(
        str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"MJPG"), 20, (64, 48)
    )
    for _, image in film(30, (48, 64, 3)):
        video.write(image)
    video.release()
    source = open_source(path)
    assert [frame.stamp for frame in source] == pytest.approx(np.arange(30) / 20)
    assert next(iter(source)).name == "000000" and not source.warnings
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    source = open_source(path)
    read = len(list(source))
    assert source.warnings == [f"{path} ends after {read} of its 30 frames"]


@pytest.mark.parametrize("codec", [None, "png"])
@pytest.mark.parametrize(
    ("kind", "compression"),
    [(kind, None) for kind in KINDS]
    + [(kind, mode) for kind in ("sqlite3", "mcap") for mode in ("FILE", "MESSAGE")]
    + [("mcap", "STORAGE"), ("ros1", "BZ2"), ("ros1", "LZ4")],
)
def test_every_kind_of_bag_plays_exactly(tmp_path, kind, compression, codec):
    frames = film()
    bag = write_bag(tmp_path / "bag", {"/camera": frames}, kind, codec, compression)
    bag = bag.rename(bag.with_name(f"50% é #1?{bag.suffix}"))
    source = open_source(bag)
    assert (source.topic, source.count, source.warnings) == ("/camera", 5, [])
    assert source.fps == pytest.approx(25)
    assert next(iter(source)).frame_id == "optical"
    assert_plays(source, frames)
    if bag.is_dir():
        assert_plays(open_source(bag / "metadata.yaml"), frames)
        (bag / "metadata.yaml").unlink()
        assert_plays(open_source(bag), frames)
        assert_plays(open_source(next(bag.iterdir())), frames)


def test_a_bag_without_definitions(tmp_path):
    bag = write_bag(tmp_path / "bag", {"/camera": film()})
    with closing(sqlite3.connect(bag / "bag.db3")) as database:
        database.executescript("DROP TABLE message_definitions; DROP TABLE schema")
    assert_plays(open_source(bag), film())


@pytest.mark.parametrize("encoding", ["", "unknown"])
def test_a_definition_that_the_recorder_could_not_find(tmp_path, encoding):
    bag = write_bag(tmp_path / "sqlite3", {"/camera": film()})
    with closing(sqlite3.connect(bag / "sqlite3.db3")) as database, database:
        database.execute("UPDATE message_definitions SET encoding = ?", [encoding])
    mcap = write_bag(tmp_path / "mcap", {"/camera": film()}, "mcap") / "mcap.mcap"
    mcap.write_bytes(mcap.read_bytes().replace(b"ros2msg", b"unknown"))
    for source in open_source(bag), open_source(mcap):
        assert_plays(source, film())
        assert not source.warnings


def test_an_mcap_without_message_indexes(tmp_path):
    file = write_bag(tmp_path / "bag", {"/camera": film()}, "mcap") / "bag.mcap"
    reader = storage_mcap.McapReader(file)
    reader.open()
    (chunk,) = reader.chunks
    reader.close()
    # The same entry for the chunk, with no indexes and then padding, which the format allows.
    offsets = struct.pack("<IHQ", 10, *chunk.message_index_offsets.popitem())
    rest = struct.pack("<IQQ", 0, chunk.compressed_size, chunk.uncompressed_size)
    entry = offsets + struct.pack("<Q", chunk.message_index_length) + rest
    data = file.read_bytes()
    assert data.count(entry) == 1
    file.write_bytes(data.replace(entry, bytes(12) + rest + bytes(10)))
    assert_plays(open_source(file), film())


@pytest.mark.parametrize("kind", KINDS)
def test_splits_play_in_order_and_a_broken_one_loses_no_other(tmp_path, kind):
    split, parts = tmp_path / "split", {number: film(2, first=2 * number) for number in (1, 2, 10)}
    split.mkdir()
    for number, frames in parts.items():
        bag = write_bag(tmp_path / f"drive_{number}", {"/camera": frames}, kind)
        shutil.copy(bag if bag.is_file() else next(bag.glob("drive*")), split)
    assert_plays(open_source(split), parts[1] + parts[2] + parts[10])
    next(split.glob("drive_2.*")).write_bytes(b"not a bag")
    source = open_source(split)
    assert_plays(source, parts[1] + parts[10])
    assert len(source.warnings) == 1 and "drive_2" in source.warnings[0]


@pytest.mark.parametrize("tail", [b"", bytes(2_000_000)], ids=["bare", "zeros"])
def test_a_cut_off_mcap_yields_its_start_and_says_how_much(tmp_path, tail):
    frames = film(20, (240, 320, 3))
    file = write_bag(tmp_path / "bag", {"/camera": frames}, "mcap") / "bag.mcap"
    file.write_bytes(file.read_bytes()[:3_000_000] + tail)
    source = open_source(file.parent)
    played = list(source)
    assert 10 <= len(played) == source.count < 20
    assert all(np.array_equal(a.image, b) for a, (_, b) in zip(played[:10], frames, strict=False))
    assert "is cut off" in source.warnings[0]
    assert f"holds {len(played)} of the 20 messages" in source.warnings[1]


@pytest.mark.parametrize("zeros", [False, True], ids=["bare", "zeros"])
@pytest.mark.parametrize("kind", ["sqlite3", "ros1"])
def test_wherever_a_bag_is_cut_it_yields_its_exact_start(tmp_path, kind, zeros):
    frames = film(40, (60, 80, 3))
    bag = write_bag(tmp_path / "bag", {"/camera": frames}, kind)
    file = bag if bag.is_file() else bag / "bag.db3"
    file = file.rename(tmp_path / f"50% é #1?{file.suffix}")
    whole = file.read_bytes()
    for size in np.random.default_rng(0).integers(len(whole) // 3, len(whole) * 0.9, 12):
        file.write_bytes(whole[:size].ljust(len(whole) * zeros, b"\0"))
        source = open_source(file)
        count = len(list(source))
        assert count >= size / len(whole) * 40 - 10
        assert_plays(source, frames[:count])
        assert source.warnings
        assert zeros or f"its first {count} messages" in source.warnings[0]


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_a_ros1_bag_that_was_never_closed(tmp_path, compression):
    frames = film(12, (240, 320, 3))
    bag = write_bag(tmp_path / "bag", {"/camera": frames}, "ros1", compression=compression)
    data = bag.read_bytes()
    start = data.index(b"index_pos=") + len(b"index_pos=")
    active = tmp_path / "drive.bag.active"
    active.write_bytes(data[:start] + bytes(8) + data[start + 8 : -200_000])
    source = open_source(active)
    assert source.count >= 9 and source.fps == pytest.approx(25)
    assert_plays(source, frames[: source.count])


@pytest.mark.parametrize("kind", KINDS)
def test_a_bag_that_is_cut_before_its_first_message_names_the_cause(tmp_path, kind):
    bag = write_bag(tmp_path / "bag", {"/camera": film(5, (240, 320, 3))}, kind)
    file = bag if bag.is_file() else next(bag.glob("bag.*"))
    whole = file.read_bytes()
    for size in 20, 5000, 100_000:
        file.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="cut off"):
            open_source(bag)


def test_the_one_camera_is_chosen_and_several_are_listed(tmp_path):
    depth = [(0, np.ones((4, 4), np.uint16))]
    topics = {"/left": film(), "/depth/image": depth, "/silent": []}
    encodings = {"/depth/image": "16UC1", "/thermal": "16UC1"}
    assert open_source(write_bag(tmp_path / "a", topics, encodings=encodings)).topic == "/left"
    only_depth = write_bag(tmp_path / "c", {"/depth/image": depth}, encodings=encodings)
    with pytest.raises(ValueError, match=r"only depth \(/depth/image\)"):
        open_source(only_depth)
    several = write_bag(tmp_path / "b", topics | {"/thermal": depth}, encodings=encodings)
    with pytest.raises(ValueError, match=r"--topic: /left \(bgr8\), /thermal \(16UC1\)$"):
        open_source(several)
    with pytest.raises(ValueError, match="no images on /right.*/left"):
        open_source(several, "/right")
    assert open_source(several, "thermal").topic == "/thermal"


def test_a_damaged_message_is_skipped(tmp_path):
    frames = film(3)
    source = open_source(write_bag(tmp_path / "bag", {"/camera": [(0, b"\0\1\0\0junk"), *frames]}))
    assert_plays(source, frames)
    assert "damaged" in source.skipped["000000"]


@pytest.mark.parametrize("kind", KINDS)
def test_memory_does_not_grow_with_the_bag(tmp_path, kind):
    frames = film(1, (240, 320, 3)) * 150  # 35 MB
    source = open_source(write_bag(tmp_path / "bag", {"/camera": frames}, kind))
    tracemalloc.start()
    count = sum(1 for _ in source)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 150 and peak < 10e6
