"""Whatever the camera sends, and whenever."""

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")

from cv_bridge import CvBridge
from diagnostic_msgs.msg import DiagnosticStatus
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image

from contour_tracker_ros.io.messages.decoding import decode_image, seconds
from contour_tracker_ros.ros.outputs.messages import messages
from live_rig import wait_until
from ros_bench import HEIGHT, WIDTH, Bench, compressed, overlap, raw, shot, values


@pytest.fixture(scope="module")
def running(ros):
    with Bench() as bench:
        bench.start("tracker_node", use_sim_time="true")  # and nothing publishes /clock
        bench.plug_in()
        yield bench


def test_a_camera_that_starts_late_and_restarts_as_another_kind_is_matched(bench):
    elsewhere = bench.probe.advertise("front/image_raw", Image)
    node = bench.start("tracker_node")
    node.await_log(f"nothing publishes images on {bench.namespace}/image; there are images on")
    assert elsewhere.topic_name in node.log
    assert f"{bench.namespace}/overlay" not in node.log

    for kind, reliable in (Image, True), (CompressedImage, False), (CompressedImage, True):
        bench.plug_in(kind, reliable)
        node.await_log(f"{kind.__name__}, {'reliable' if reliable else 'best_effort'}")
        encode = raw if kind is Image else compressed
        assert bench.labels(encode(shot(0)[0])).shape == (HEIGHT, WIDTH)
    cut_off = compressed(shot(0)[0], ".jpg")
    cut_off.data = cut_off.data[:2000]
    bench.diagnosis(
        lambda status: "the JPEG is truncated" in status.message,
        meanwhile=lambda: bench.publish(cut_off),
    )
    bench.plug_in(Image, reliable=False)
    assert bench.labels().shape == (HEIGHT, WIDTH)

    status = bench.diagnosis(lambda status: "has a publisher, but is silent" in status.message)
    assert status.level == DiagnosticStatus.WARN


@pytest.mark.parametrize(
    "encoding, code",
    [
        ("bgr8", None),
        ("8UC3", None),
        ("rgb8", cv2.COLOR_BGR2RGB),
        ("bgra8", cv2.COLOR_BGR2BGRA),
        ("rgba8", cv2.COLOR_BGR2RGBA),
    ],
)
def test_padded_rows_of_colour_come_out_as_they_went_in(tracker, encoding, code):
    tracker.listen("overlay", Image)
    image = shot(0)[0]
    message = raw(image if code is None else cv2.cvtColor(image, code), encoding, padding=5)
    assert np.array_equal(decode_image(tracker.show(message, topic="overlay")), image)


@pytest.mark.parametrize(
    "encoding, channels",
    [("mono8", 1), ("yuv422", 2)]
    + [(f"bayer_{mosaic}8", 1) for mosaic in ("rggb", "bggr", "grbg", "gbrg")],
)
def test_other_encodings_agree_with_cv_bridge(tracker, encoding, channels):
    tracker.listen("overlay", Image)
    message = raw(shot(0)[0][..., :channels].copy(), encoding)
    expected = CvBridge().imgmsg_to_cv2(message, "bgr8")
    assert np.array_equal(decode_image(tracker.show(message, topic="overlay")), expected)


RED, Y, U, V = (0, 0, 255), 81, 90, 240  # one colour, as BGR and as BT.601


@pytest.mark.parametrize(
    "encoding, rows, expected",
    [
        ("8UC1", [[7, 7]] * 2, (7, 7, 7)),
        ("uyvy", [[U, Y, V, Y]] * 2, RED),
        ("yuyv", [[Y, U, Y, V]] * 2, RED),
        ("yuv422_yuy2", [[Y, U, Y, V]] * 2, RED),
        ("nv12", [[Y, Y], [Y, Y], [U, V]], RED),
        ("nv21", [[Y, Y], [Y, Y], [V, U]], RED),
    ],
)
def test_encodings_that_cv_bridge_refuses_give_their_colour(tracker, encoding, rows, expected):
    tracker.listen("overlay", Image)
    message = raw(np.uint8(rows).repeat(HEIGHT // 2, 0), encoding)  # two pixels wide
    message.width, message.height = 2, HEIGHT
    picture = decode_image(tracker.show(message, topic="overlay"))
    below_the_warning = picture[HEIGHT // 2 :]  # of a plain image
    assert np.abs(below_the_warning - np.array(expected)).max() <= 1


@pytest.mark.parametrize(
    "encoding, channels",
    [("16UC1", [2]), ("bgr16", [0, 1, 2]), ("rgb16", [2, 1, 0]), ("rgba16", [2, 1, 0, 0])],
)
def test_16_bit_images_keep_their_channels(tracker, encoding, channels):
    tracker.listen("overlay", Image)
    image = shot(0)[0]
    message = raw(image[..., channels].astype(np.uint16) * 200, encoding, 2, big_endian=True)
    picture = decode_image(tracker.show(message, topic="overlay"))
    assert np.corrcoef(picture[..., 2].ravel(), image[..., 2].ravel())[0, 1] > 0.99


def test_both_byte_orders_of_a_thermal_image_give_the_same_picture(tracker):
    tracker.listen("overlay", Image)
    thermal = 7900 + shot(0)[0][..., 2].astype(np.uint16)
    pictures = []
    for big_endian in False, True:
        tracker.reset()
        message = raw(thermal, "mono16", padding=3, big_endian=big_endian)
        pictures.append(decode_image(tracker.show(message, topic="overlay")))
    assert np.array_equal(*pictures)
    assert np.corrcoef(pictures[0][..., 0].ravel(), thermal.ravel())[0, 1] > 0.99


def test_bad_frames_are_counted_named_and_skipped(tracker):
    track, node = tracker.seed_box(), tracker.nodes["tracker_node"]
    truncated, oversized = raw(shot(0)[0]), raw(np.zeros((1, 9000), np.uint8), "mono8")
    truncated.data = truncated.data[:1000]
    causes = {"truncated": truncated, "9000x1": oversized, "unknown": raw(shot(0)[0], "hsv8")}
    tracker.await_report()
    for count, (cause, message) in enumerate(causes.items(), 1):
        status = tracker.diagnosis(
            lambda status, cause=cause: cause in status.message,
            meanwhile=lambda message=message: tracker.camera.publish(message),
        )
        assert status.level == DiagnosticStatus.WARN
        assert int(values(status)["bad_frames"]) >= count
    assert "skipped a bad frame: the data is truncated" in node.log
    assert node.log.count("skipped a bad frame") < int(values(status)["bad_frames"])
    assert tracker.labels().max() == track


def test_a_covered_lens_stays_an_error_between_the_frames_of_a_slow_camera(tracker):
    tracker.show(raw(np.zeros((HEIGHT, WIDTH), np.uint8), "mono8"))
    tracker.await_report()
    status = tracker.diagnosis()
    assert status.level == DiagnosticStatus.ERROR
    assert "the lens is covered" in status.message


def test_zero_repeated_and_backward_stamps_lose_no_track(tracker):
    track = tracker.seed_box()
    last = round(seconds(tracker.header.stamp) * 1e9)
    for stamp_ns in last, last, 0, 0, last - 10**8, None, None:
        labels = tracker.labels(stamp_ns=stamp_ns)
        assert overlap(labels == track, tracker.truth()) > 0.5


def test_a_rewind_ends_the_tracks_and_their_ids_are_not_reused(tracker):
    track = tracker.seed_box()
    assert not tracker.labels(stamp_ns=5 * 10**9).any()
    tracker.reset()
    assert tracker.seed_box() > track


def test_a_new_size_ends_the_tracks(tracker):
    tracker.seed_box()
    labels = tracker.labels(raw(shot(0)[0][:90, :160]))
    assert labels.shape == (90, 160)
    assert not labels.any()


def test_the_newest_frame_wins_and_every_frame_is_accounted_for(tracker):
    large = raw(cv2.resize(shot(0)[0], (640, 480)))
    tracker.show(large)
    tracker.heard["masks"].clear()
    for _ in range(100):
        tracker.publish(large)
    wait_until(lambda: tracker.about("masks"), "the last frame's mask")
    order = [int(mask.header.frame_id.removeprefix("frame_")) for mask in tracker.heard["masks"]]
    assert order == sorted(order)
    assert len(order) < 100

    def balances(status):
        counts = {key: float(value) for key, value in values(status).items() if key != "target"}
        fates = sum(counts[f"{fate}_frames"] for fate in ("processed", "skipped", "bad"))
        return counts["input_rate_hz"] == 0 and counts["received_frames"] == fates

    assert values(tracker.diagnosis(balances))["failed_frames"] == "0"


def test_sim_time_works_without_a_clock_and_with_one(tracker):
    heard, clock = tracker.heard["/diagnostics"], tracker.probe.advertise("/clock", Clock)
    tracker.diagnosis(meanwhile=tracker.show)
    assert heard[-1].header.stamp.sec == 0

    def tick():
        clock.publish(Clock(clock=messages.time_of(77 * 10**9)))
        tracker.show()

    tracker.diagnosis(lambda _: heard[-1].header.stamp.sec == 77, meanwhile=tick)
