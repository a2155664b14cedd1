"""Parameters, services, prompts and the outputs' contents."""

import json
from dataclasses import fields

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Point, PolygonInstanceStamped
from rcl_interfaces.srv import DescribeParameters, GetParameters
from rclpy.qos import DurabilityPolicy
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import UInt8MultiArray
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose
from visualization_msgs.msg import Marker, MarkerArray

from contour_tracker_ros import Settings
from contour_tracker_ros.io.messages.decoding import decode_image, decode_labels
from contour_tracker_ros.io.node_options import TrackerOptions
from live_rig import wait_until
from ros_bench import HEIGHT, WIDTH, Bench, coordinates, overlap, raw, shot, values

PARAMETERS = """\
/**:
  ros__parameters:
    occlusion_timeout: 10
    memory_capacity: 7
    nominal_depth: 3
    rectified: true
    max_traks: 2
"""
P = np.array([[210.0, 0, 95, -12], [0, 190, 65, 0], [0, 0, 1, 0]])


@pytest.fixture(scope="module")
def running(ros, tmp_path_factory):
    file = tmp_path_factory.mktemp("parameters") / "robot.yaml"
    file.write_text(PARAMETERS)
    with Bench() as bench:
        bench.listen("contours", PolygonInstanceStamped)
        bench.listen("shape_memory", DiagnosticArray)
        bench.listen("detections", Detection2DArray)
        bench.listen("markers", MarkerArray)
        bench.start("tracker_node", "--params-file", str(file))
        bench.plug_in()
        yield bench


def test_a_parameter_file_applies_under_a_namespace_and_a_misspelt_name_is_named(tracker):
    names = ["occlusion_timeout", "nominal_depth"]
    answer = tracker.probe.call("tracker_node/get_parameters", GetParameters, names=names)
    assert [value.double_value for value in answer.values] == [10.0, 3.0]
    assert "max_traks; did you mean max_tracks?" in tracker.nodes["tracker_node"].log


def test_every_parameter_is_described(tracker):
    defined = fields(Settings) + fields(TrackerOptions)
    answer = tracker.probe.call(
        "tracker_node/describe_parameters", DescribeParameters, names=[f.name for f in defined]
    )
    for field, descriptor in zip(defined, answer.descriptors, strict=True):
        description = field.metadata["description"]
        ranges = [*descriptor.integer_range, *descriptor.floating_point_range]
        assert descriptor.description.startswith(description.help)
        assert descriptor.read_only != description.live
        assert [(r.from_value, r.to_value) for r in ranges] == [description.limits] * len(ranges)
        assert bool(ranges) == bool(description.limits)


@pytest.mark.parametrize(
    "name, value, reason",
    [
        ("max_tracks", 0, "Min: 1"),
        ("max_tracks", 2.5, "must be a whole number"),
        ("occlusion_timeout", -1, "must be from 0 to 60"),
        ("occlusion_timeout", float("nan"), "occlusion_timeout"),
        ("nominal_depth", "far", "nominal_depth must be"),
        ("shape_extraction", "best", "must be sb_fb or mb_fb"),
        ("memory_capacity", 5, "read-only"),
    ],
)
def test_a_bad_change_is_refused_with_its_reason(tracker, name, value, reason):
    result = tracker.set(**{name: value})
    assert not result.successful
    assert reason in result.reason


def test_a_live_setting_reaches_the_tracker(tracker):
    assert tracker.set(return_timeout=5).successful
    assert tracker.set(max_tracks=1).successful
    tracker.show()
    two = tracker.truth()
    two[85:115, 150:190] = 2
    tracker.send("seed", raw(two, "mono8"))
    assert len(np.unique(tracker.until(np.any))) == 2  # the background, and one track
    tracker.diagnosis(
        lambda status: "is over max_tracks, which is 1" in status.message,
        meanwhile=lambda: (tracker.send("seed", raw(two, "mono8")), tracker.show()),
    )
    assert tracker.set(max_tracks=10).successful


def test_all_outputs_describe_the_same_frame(tracker):
    tracker.listen("overlay", Image)
    tracker.listen("shape_memory/image", Image)
    track = tracker.seed_box()
    strip = tracker.show(topic="shape_memory/image")
    outputs = {
        topic: wait_until(lambda topic=topic: tracker.about(topic), topic, 30)
        for topic in ("masks", "shape_memory", "overlay", "contours")
    }
    labels, [status] = decode_labels(outputs["masks"][0]), outputs["shape_memory"][0].status
    assert (outputs["masks"][0].encoding, strip.encoding) == ("mono16", "bgr8")
    assert overlap(labels == track, tracker.truth()) > 0.5
    assert not np.array_equal(decode_image(outputs["overlay"][0]), shot(tracker.index - 1)[0])

    reported = values(status)
    assert (reported["id"], reported["state"]) == (str(track), "tracking")
    assert reported["memory.capacity"] == "7"
    wait_until(lambda: len(tracker.about("contours")) >= int(reported["polygons"]), "contours", 30)
    enclosed = np.zeros((HEIGHT, WIDTH), np.uint8)
    for contour in tracker.about("contours"):
        assert contour.polygon.id == track
        ring = np.array([(point.x, point.y) for point in contour.polygon.polygon.points])
        cv2.fillPoly(enclosed, [ring.round().astype(np.int32)], 1)
    assert overlap(enclosed, labels) > 0.8
    assert json.loads(reported["box"]) == pytest.approx(cv2.boundingRect(enclosed), abs=2)


def test_reset_ends_the_tracks_and_empty_results_are_published(tracker):
    tracker.seed_box()
    tracker.reset()
    assert not tracker.show(topic="shape_memory").status
    assert not tracker.labels().any()


def test_a_disabled_node_processes_nothing_and_starts_afresh(tracker):
    tracker.seed_box()
    tracker.enable("tracker_node", False)
    before = values(tracker.diagnosis(lambda status: status.message == "disabled"))
    after = values(
        tracker.diagnosis(
            lambda status: int(values(status)["received_frames"]) > int(before["received_frames"]),
            meanwhile=tracker.publish,
        )
    )
    assert after["processed_frames"] == before["processed_frames"]
    tracker.enable("tracker_node", True)
    assert not tracker.labels().any()


def test_a_late_seed_is_carried_forward_to_where_its_object_is_now(tracker):
    tracker.index += -tracker.index % 120  # the box sets off to the right
    tracker.show()
    seed, then = raw(tracker.truth(), "mono8"), tracker.truth()
    seed.header = tracker.header
    for _ in range(8):
        tracker.show()
    tracker.send("seed", seed)
    labels = tracker.until(np.any)
    assert overlap(labels, tracker.truth()) > max(overlap(labels, then), 0.5)


def test_an_early_seed_waits_for_its_frame(tracker):
    tracker.show()
    tracker.index += 2
    seed = raw(shot(tracker.index)[1], "mono8")
    seed.header = tracker.next_header()
    tracker.index -= 2
    tracker.send("seed", seed)
    assert not tracker.labels().any()
    assert not tracker.labels().any()
    assert overlap(tracker.until(np.any), tracker.truth()) > 0.5


def boxes(box, label=""):
    left, top, width, height = map(float, box)
    detection = Detection2D(results=[ObjectHypothesisWithPose()])
    detection.results[0].hypothesis.class_id = label
    centre = detection.bbox.center.position
    centre.x, centre.y = left + width / 2, top + height / 2
    detection.bbox.size_x, detection.bbox.size_y = width, height
    return Detection2DArray(detections=[detection])


def test_a_slow_detector_s_box_starts_a_track_that_keeps_its_class(tracker):
    tracker.index += -tracker.index % 120  # the box sets off to the right
    tracker.show()
    prompts, then = boxes(cv2.boundingRect(tracker.truth()), "crate"), tracker.truth()
    prompts.header = tracker.header
    for _ in range(6):
        tracker.show()
    tracker.send("prompts", prompts)
    labels = tracker.until(np.any)
    assert overlap(labels, tracker.truth()) > max(overlap(labels, then), 0.5)
    for _ in range(5):
        [detection] = tracker.show(topic="detections").detections
        assert (detection.id, detection.results[0].hypothesis.class_id) == (
            str(labels.max()),
            "crate",
        )


def test_a_live_ignore_mask_holds_until_it_is_stale(tracker):
    tracker.listen("static_mask", Image)
    arm = raw(np.uint8([[0, 0], [0, 255]]), "mono8")
    arm.header = tracker.next_header()
    tracker.send("ignore", arm)

    def static():
        return decode_labels(tracker.show(topic="static_mask"))

    expected = np.full((HEIGHT, WIDTH), 255)
    expected[HEIGHT // 2 :, WIDTH // 2 :] = 0
    wait_until(lambda: np.array_equal(static(), expected), "the ignored corner", 30)
    tracker.index += 40
    assert static().all()
    tracker.diagnosis(lambda s: "skipped the ignore mask" in s.message, meanwhile=tracker.show)
    tracker.send("ignore", raw(np.zeros((2, 2), np.uint8), "mono8"))


def test_bad_prompts_and_proposals_are_named_and_skipped(tracker):
    track = tracker.seed_box()
    future = raw(tracker.truth(), "mono8")
    future.header = tracker.next_header(2 * 10**18)
    ancient = raw(tracker.truth(), "mono8")
    ancient.header = tracker.next_header(10**9)
    cases = [
        ("seed", raw(np.ones((10, 10), np.uint8), "mono8"), "skipped a seed"),
        ("seed", future, "ahead of the camera"),
        ("click", Point(x=-50.0, y=10.0), "refused: prompt 1 lies outside the image"),
        ("click", Point(x=float("nan")), "skipped a click"),
        ("prompts", boxes((900, 900, 20, 20)), "has no area inside the image"),
        ("seed", ancient, "is older than the frames that are kept"),
        ("proposals", UInt8MultiArray(data=[1, 2, 3]), "proposals are damaged"),
    ]
    tracker.set(automatic_births=False)  # so that the absent bootstrapper is no fault
    tracker.await_report()
    for topic, message, cause in cases:

        def send(topic=topic, message=message):
            tracker.send(topic, message)
            tracker.show()

        status = tracker.diagnosis(lambda s, cause=cause: cause in s.message, meanwhile=send)
        assert status.level == DiagnosticStatus.WARN
    assert set(np.unique(tracker.labels())) == {0, track}


def test_diagnostics_report_rates_and_latency(tracker):
    tracker.set(automatic_births=False)
    status = tracker.diagnosis(
        lambda status: status.message == "running" and float(values(status)["output_rate_hz"]),
        meanwhile=tracker.show,
    )
    figures = {key: float(value) for key, value in values(status).items() if key != "target"}
    assert values(status)["target"] == "none"
    assert status.level == DiagnosticStatus.OK
    assert status.hardware_id == f"{tracker.namespace}/image"
    assert 0 < figures["mean_latency_ms"] <= figures["max_latency_ms"]


def outline(bench):
    """The next frame's marker of what is seen."""
    [marker] = [m for m in bench.show(topic="markers").markers if m.ns == "seen"]
    return marker


def distance_from_contours(bench, marker, projection):
    projected = np.c_[coordinates(marker), np.ones(len(marker.points))] @ projection.T
    wait_until(lambda: bench.about("contours"), "contours", 30)
    rings = [
        np.float32([(point.x, point.y) for point in contour.polygon.polygon.points])
        for contour in bench.about("contours")
    ]
    return max(
        min(abs(cv2.pointPolygonTest(ring, (x / w, y / w), True)) for ring in rings)
        for x, y, w in projected
    )


def test_markers_project_onto_the_contours_without_a_calibration_and_with_one(tracker):
    track = tracker.seed_box()
    marker = outline(tracker)
    assert (marker.id, marker.header) == (track, tracker.header)
    assert coordinates(marker)[:, 2] == pytest.approx(3.0)
    focal = WIDTH / 2 * 3**0.5
    nominal = np.array([[focal, 0, 99.5, 0], [0, focal, 59.5, 0], [0, 0, 1, 0]])
    assert distance_from_contours(tracker, marker, nominal) < 0.01

    # A calibration that is published once, before the node listens for it.
    latched = tracker.probe.advertise(
        "camera_info", CameraInfo, durability=DurabilityPolicy.TRANSIENT_LOCAL
    )
    latched.publish(CameraInfo(width=WIDTH, height=HEIGHT, p=P.ravel().tolist()))
    centred = P * [1, 1, 1, 0]  # each frame names a frame of its own, where no baseline counts
    wait_until(lambda: distance_from_contours(tracker, outline(tracker), centred) < 0.01, "P", 30)


def test_ended_tracks_vanish(tracker):
    tracker.seed_box()
    tracker.reset()
    assert [m.action for m in tracker.show(topic="markers").markers] == [Marker.DELETEALL]
