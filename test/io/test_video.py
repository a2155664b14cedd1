import os
import sys
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from contour_tracker_ros.io.files.video import VideoReader, VideoWriter
from contour_tracker_ros.io.sources import open_source

H264 = {"crf": "10", "g": "8", "bf": "0", "sc_threshold": "0"}
B_FRAMES = H264 | {"bf": "2", "b_strategy": "0"}


def pictures(count=24):
    """Each is brighter than the one before, by 8 levels."""
    grain = np.random.default_rng(0).integers(0, 24, (48, 64, 1), np.uint8).repeat(3, axis=2)
    return [np.roll(grain, index, axis=1) + 8 * index for index in range(count)]


def indices(frames):
    return [round((frame.image.mean() - 11.5) / 8) for frame in frames]


def write(path, images, codec="libx264", pixels="yuv420p", times=None, **more):
    """`times` are in ms, and 50 apart unless given."""
    tick = Fraction(1, 1000 if times else 20)
    with av.open(str(path), "w", options=more.get("muxer")) as container:
        stream = container.add_stream(codec, rate=more.get("rate", 20))
        stream.height, stream.width = images[0].shape[:2]
        stream.pix_fmt, stream.codec_context.time_base = pixels, tick
        stream.options = more.get("options", H264 if codec == "libx264" else {})
        if "rotation" in more:
            stream.set_display_rotation(more["rotation"], hflip=more["mirrored"])
        for index, image in enumerate(images):
            layout = (
                "gray16le" if image.ndim == 2 else f"bgr{'24' if image.itemsize == 1 else '48le'}"
            )
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), layout)
            frame.pts, frame.time_base = times[index] if times else index, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def packets(path):
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux(video=0) if packet.size]


def assert_sound(source):
    assert not source.warnings and not source.skipped


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
def test_a_video_is_turned_and_mirrored_as_a_player_shows_it(tmp_path, rotation, mirrored):
    shown = np.zeros((64, 48, 3), np.uint8)
    shown[:16, :32] = 255
    stored = np.rot90(shown[:, ::-1] if mirrored else shown, -rotation // 90)
    path = write(tmp_path / "phone.mp4", [stored], rotation=rotation, mirrored=mirrored)
    (frame,) = open_source(path)
    assert np.array_equal(frame.image > 127, shown > 127)


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "shape"),
    [
        ("a.mkv", "ffv1", "gray16le", (48, 64)),
        ("a.mov", "png", "gray16be", (48, 64)),
        ("a.mov", "png", "rgb48be", (48, 64, 3)),
    ],
)
def test_raw_counts_keep_their_sixteen_bits(tmp_path, name, codec, pixels, shape):
    image = np.random.default_rng(0).integers(7950, 8050, shape, np.uint16)
    (frame,) = open_source(write(tmp_path / name, [image], codec, pixels))
    assert frame.image.dtype == np.uint16 and np.array_equal(frame.image, image)


def test_the_frames_times_count_and_not_the_declared_rate(tmp_path):
    times = [500, 566, 640, 700, 900]
    path = tmp_path / "browser.webm"
    source = open_source(
        write(path, pictures(5), "libvpx", times=times, rate=1000, muxer={"live": "1"})
    )
    assert [frame.stamp_ns for frame in source] == [(time - 500) * 10**6 for time in times]
    assert (source.fps, source.count) == (10, 5)
    assert_sound(source)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".ts", ".h264"])
def test_reordered_frames_come_in_order_at_even_times(tmp_path, suffix):
    path = write(tmp_path / f"a{suffix}", pictures(), options=B_FRAMES)
    source = open_source(path.rename(path.with_stem(os.fsdecode(b"rtp:caf\xe9 %d"))), fps=20)
    frames = list(source)
    assert indices(frames) == [int(frame.name) for frame in frames] == list(range(24))
    assert [frame.stamp_ns for frame in frames] == [index * 50_000_000 for index in range(24)]
    assert_sound(source)


def test_joined_jpeg_files_take_their_rate_from_the_option(tmp_path):
    path = tmp_path / "camera.mjpeg"
    path.write_bytes(b"".join(cv2.imencode(".jpg", each)[1].tobytes() for each in pictures(3)))
    assert VideoReader(path).duration == 0
    assert [frame.stamp for frame in open_source(path, fps=10)] == [0, 0.1, 0.2]


@pytest.mark.parametrize("lost", [0, 8, 12, 23])
@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.avi", "mjpeg", "yuvj420p"),
        ("a.mkv", "libx264", "yuv420p"),
    ],
)
def test_a_damaged_frame_is_listed_and_the_others_keep_their_places(
    tmp_path, name, codec, pixels, lost
):
    path = write(tmp_path / name, pictures(), codec, pixels)
    packet = packets(path)[lost]
    path.write_bytes(path.read_bytes().replace(packet, bytes(len(packet)), 1))
    source = open_source(path)
    frames = {int(frame.name): frame for frame in source}
    assert sorted([*frames, *map(int, source.skipped)]) == list(range(24))
    assert f"{lost:06d}" in source.skipped
    assert all(frame.stamp_ns == index * 50_000_000 for index, frame in frames.items())
    untouched = [index for index in range(24) if not lost <= index < lost // 8 * 8 + 8]
    assert indices(frames[index] for index in untouched) == untouched


def test_a_trimmed_video_is_not_called_damaged(tmp_path):
    # A lossless trim keeps the packets from the keyframe on, and an edit list hides them.
    times = list(range(-250, 950, 50))
    source = open_source(write(tmp_path / "a.mp4", pictures(), times=times, options=B_FRAMES))
    frames = list(source)
    assert indices(frames) == list(range(5, 24)) and source.count == 19
    assert (frames[0].name, frames[0].stamp) == ("000000", 0)
    assert_sound(source)


@pytest.mark.parametrize(
    ("name", "muxer"), [("a.avi", None), ("a.mkv", None), ("a.mp4", {"movflags": "faststart"})]
)
def test_a_video_that_is_cut_off_says_so(tmp_path, name, muxer):
    path = write(tmp_path / name, pictures(), muxer=muxer)
    data = path.read_bytes()
    path.write_bytes(data[: data.index(packets(path)[16][8:]) + 20])
    source = open_source(path)
    assert indices(source)[:16] == list(range(16))
    assert str(path) in source.warnings[0]


def test_a_written_video_plays_in_browsers_at_the_frames_own_times(tmp_path):
    path, times = tmp_path / "a.mp4", [0, 0.04, 0.1, 0.5]
    writer = VideoWriter(path, (63, 5), 10)
    for time in times:
        writer.write(np.full((5, 63, 3), (200, 100, 30), np.uint8), time)
    writer.close()
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        assert (stream.name, stream.pix_fmt, container.duration) == ("h264", "yuv420p", 600_000)
    frames = list(open_source(path))
    assert [frame.stamp for frame in frames] == times
    assert frames[0].image.shape == (16, 64, 3)
    assert cv2.mean(frames[0].image)[:3] == pytest.approx((200, 100, 30), abs=4)


def test_a_video_that_was_never_closed_plays_up_to_its_last_keyframe(tmp_path):
    writer = VideoWriter(tmp_path / "a.mp4", (64, 48), 5)
    for index, image in enumerate(pictures()):
        writer.write(image, index / 5)
    assert indices(open_source(tmp_path / "a.mp4"))[:20] == list(range(20))
    writer.close()


def test_picked_images_are_those_of_a_whole_reading(tmp_path):
    writer = VideoWriter(path := tmp_path / "a.mp4", (64, 48), 3)  # a keyframe in every six
    for index, image in enumerate(pictures()):
        writer.write(image, index / 3)
    writer.close()
    images = [frame.image for frame in open_source(path)]
    picked = dict(VideoReader(path).pick({23, 0, 3, 4, 12, 17, 99}))
    assert list(picked) == [0, 3, 4, 12, 17, 23]
    assert all(np.array_equal(image, images[index]) for index, image in picked.items())
    assert not list(VideoReader(path).pick([]))


def test_without_pyav_a_video_names_the_package(tmp_path, monkeypatch):
    path = write(tmp_path / "a.mp4", pictures(1))
    monkeypatch.setitem(sys.modules, "av", None)
    monkeypatch.delitem(sys.modules, "contour_tracker_ros.io.files.video")
    with pytest.raises(ValueError, match="pip install av"):
        open_source(path)
