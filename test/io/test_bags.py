import shutil
import sqlite3
import struct
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from mcap.writer import CompressionType, IndexType, Writer

from bag_writing import KINDS, ROS1, ROS2, image_message, write_bag
from contour_tracker_ros.io.sources import open_source

IMAGE = "sensor_msgs/msg/Image"


def film(count=5, shape=(16, 24, 3), first=0):
    rng = np.random.default_rng(first)
    start = 1_700_000_000_123_456_789
    indices = range(first, first + count)
    return [(start + i * 10**8, rng.integers(0, 256, shape, np.uint8)) for i in indices]


def assert_plays(source, frames):
    played = list(source)
    assert [frame.stamp_ns for frame in played] == [stamp for stamp, _ in frames]
    assert all(np.array_equal(a.image, b) for a, (_, b) in zip(played, frames, strict=True))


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


def write_mcap(path, frames, store=ROS2, profile="ros2", **options):
    """With the mcap library, a frame to a chunk."""
    name, encoding = ("sensor_msgs/Image", "ros1") if store is ROS1 else (IMAGE, "cdr")
    serialise = getattr(store, f"serialize_{encoding}")
    with path.open("wb") as file:
        writer = Writer(file, chunk_size=1, **options)
        writer.start(profile)
        channel = writer.register_channel(
            "/camera", encoding, writer.register_schema(name, "", b"")
        )
        for stamp, image in frames:
            data = bytes(serialise(image_message(store, image, stamp), IMAGE))
            writer.add_message(channel, stamp, data, stamp)
        writer.finish()
    return path


@pytest.mark.parametrize(
    "options",
    [
        {"store": ROS1, "profile": "ros1"},
        {"store": ROS1, "profile": ""},
        {"profile": "", "compression": CompressionType.LZ4},
        {"use_chunking": False},
        {"index_types": IndexType.CHUNK},
        {"index_types": IndexType.NONE, "use_statistics": False},
        {"repeat_channels": False},
        {"repeat_schemas": False},
    ],
)
def test_an_mcap_of_any_profile_and_layout(tmp_path, options):
    source = open_source(write_mcap(tmp_path / "a.mcap", film(), **options))
    assert_plays(source, film())
    assert (source.count, source.warnings) == (5, [])


def test_an_mcap_plays_in_recorded_order_however_it_was_written(tmp_path):
    assert_plays(open_source(write_mcap(tmp_path / "a.mcap", film()[::-1])), film())


@pytest.mark.parametrize("kind", ["mcap", "ros1"])
def test_a_damaged_chunk_loses_no_other(tmp_path, kind):
    frames = film(5, (100, 100, 3))  # a chunk each
    if kind == "mcap":
        bag = write_mcap(tmp_path / "a.mcap", frames)
    else:
        bag = write_bag(tmp_path / "a", {"/camera": frames}, kind, compression="BZ2")
    data = bytearray(bag.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 512] = bytes(512)
    bag.write_bytes(data)
    source = open_source(bag)
    assert_plays(source, frames[:2] + frames[3:])
    assert "damaged chunks" in source.warnings[0]


def test_realsense_viewers_images_end_with_their_depth_units(tmp_path):
    def recorded(stamp, image):
        message = ROS1.serialize_ros1(image_message(ROS1, image, stamp), IMAGE)
        return stamp, bytes(message) + struct.pack("<f", 0.001)

    topics = {
        "/device_0/sensor_1/Color_0/image/data": [recorded(*frame) for frame in film()],
        "/device_0/sensor_0/Depth_0/image/data": [recorded(0, np.ones((4, 4), np.uint16))],
    }
    source = open_source(write_bag(tmp_path / "viewer", topics, "ros1"))
    assert_plays(source, film())
    assert not source.warnings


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
    frames = film(12, (60, 80, 3))
    bag = write_bag(tmp_path / "bag", {"/camera": frames}, "ros1", compression=compression)
    data = bag.read_bytes()
    start = data.index(b"index_pos=") + len(b"index_pos=")
    active = tmp_path / "drive.bag.active"
    active.write_bytes(data[:start] + bytes(8) + data[start + 8 : -12_000])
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


def test_a_full_temporary_disk_is_an_error_and_no_damage(tmp_path):
    resource = pytest.importorskip("resource")
    bag = write_bag(tmp_path / "bag", {"/camera": film()}, compression="FILE")
    source, limits = open_source(bag), resource.getrlimit(resource.RLIMIT_FSIZE)
    for read in lambda: open_source(bag), lambda: list(source):
        with pytest.raises(OSError, match="temporary folder: File too large.*TMPDIR"):
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
            try:
                read()
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not source.warnings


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
