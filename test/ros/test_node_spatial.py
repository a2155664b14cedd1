"""Markers and points."""

import importlib.util

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import PolygonInstanceStamped
from rclpy.qos import DurabilityPolicy
from sensor_msgs.msg import CameraInfo, PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from contour_tracker_ros import MemoryStatus, Result, Track
from contour_tracker_ros.io.drawing import track_colour
from contour_tracker_ros.ros.markers import markers
from contour_tracker_ros.ros.pinhole import Pinhole
from live_rig import PATIENCE, wait_until
from ros_bench import HEIGHT, WIDTH, Bench, raw, shot

P = np.array([[210.0, 0, 95, -12], [0, 190, 65, 0], [0, 0, 1, 0]])
INFO = CameraInfo(width=WIDTH, height=HEIGHT, p=P.ravel().tolist())
HAS_CLOUDS = importlib.util.find_spec("sensor_msgs_py") is not None


@pytest.fixture(scope="module")
def running(ros):
    with Bench() as bench:
        bench.listen("markers", MarkerArray)
        bench.listen("contours", PolygonInstanceStamped)
        bench.start("tracker_node", publish_clouds=HAS_CLOUDS)
        bench.plug_in()
        yield bench


def coordinates(marker):
    return np.array([(point.x, point.y, point.z) for point in marker.points])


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


def depth_of(index, header, metres, encoding):
    depth = np.where(shot(index)[1], metres, 9.0).astype(np.float32)
    depth[::3, ::2] = np.nan if encoding == "32FC1" else 0
    message = raw(depth if encoding == "32FC1" else (depth * 1000).astype(np.uint16), encoding)
    message.header = header
    return message


def test_markers_project_onto_the_contours_without_a_calibration_and_with_one(tracker):
    track = tracker.seed_box()
    marker = outline(tracker)
    assert (marker.id, marker.header) == (track, tracker.header)
    assert coordinates(marker)[:, 2] == pytest.approx(2.0)
    focal = WIDTH / 2 * 3**0.5
    nominal = np.array([[focal, 0, 99.5, 0], [0, focal, 59.5, 0], [0, 0, 1, 0]])
    assert distance_from_contours(tracker, marker, nominal) < 0.01

    # A calibration that is published once, before the node listens for it.
    latched = tracker.probe.advertise(
        "camera_info", CameraInfo, durability=DurabilityPolicy.TRANSIENT_LOCAL
    )
    latched.publish(INFO)
    wait_until(lambda: distance_from_contours(tracker, outline(tracker), P) < 0.01, "P's use", 30)


@pytest.mark.parametrize("encoding, lag", [("16UC1", 0), ("32FC1", 3)])
def test_depth_places_the_marker_even_if_it_is_late(tracker, encoding, lag):
    tracker.seed_box()
    history = []
    for _ in range(60):
        history.append((tracker.index, tracker.next_header()))
        if len(history) > lag:
            tracker.send("depth", depth_of(*history[-1 - lag], 3.5, encoding))
        if coordinates(outline(tracker))[0, 2] != 2.0:
            break
    assert coordinates(outline(tracker))[:, 2] == pytest.approx(3.5)  # and with no new depth


def test_depth_that_is_not_aligned_is_named_and_holds_nothing_up(tracker):
    track = tracker.seed_box()

    def send():
        depth = raw(np.ones((50, 50), np.uint16), "16UC1")
        depth.header = tracker.next_header()
        tracker.send("depth", depth)
        assert tracker.labels().max() == track

    tracker.diagnosis(lambda status: "50x50, so not aligned" in status.message, meanwhile=send)


def test_ended_tracks_vanish(tracker):
    tracker.seed_box()
    tracker.reset()
    assert [m.action for m in tracker.show(topic="markers").markers] == [Marker.DELETEALL]


def test_markers_keep_rviz_s_rules_and_set_recovered_parts_apart():
    labels = np.zeros((60, 80), np.uint16)
    labels[10:41, 10:31] = 5
    whole = np.float32([[10, 10], [60, 10], [60, 40], [10, 40]])
    memory = MemoryStatus(0, 20, 0, 0, 0)
    track = Track(5, "occluded", 0.5, (whole,), (10, 10, 50, 30), (35, 25), (0, 0), memory)
    unit = Pinhole(np.eye(3, 4))
    clear, *drawn = markers(Result(labels, (track,)), Header(), unit, {5: 1.0}).markers

    assert clear.action == Marker.DELETEALL
    assert [(m.ns, m.id) for m in drawn] == [("seen", 5), ("recovered", 5), ("id", 5)]
    for marker in drawn:
        colour = [round(255 * level) for level in (marker.color.b, marker.color.g, marker.color.r)]
        assert colour == list(track_colour(5))
        assert marker.header.frame_id == "camera"
        assert marker.lifetime.sec > 0
        assert marker.pose.orientation.w == 1
    seen, recovered, tag = drawn
    assert coordinates(seen)[:, 0].max() < 35
    assert coordinates(recovered)[:, 0].min() > 29
    assert recovered.color.a < seen.color.a
    assert tag.text == "#5"


def test_clouds_are_published_or_their_missing_package_is_named(tracker):
    if not HAS_CLOUDS:
        with Bench() as bench:
            node = bench.start("tracker_node", publish_clouds=True)
            assert node.process.wait(PATIENCE) == 1
            assert "publish_clouds needs ROS 2's sensor_msgs_py" in node.log
        return
    from sensor_msgs_py.point_cloud2 import read_points

    clouds, features = (tracker.listen(topic, PointCloud2) for topic in ("points", "features"))
    tracker.send("camera_info", INFO)

    def cloud_with(count):
        tracker.send("depth", depth_of(tracker.index, tracker.next_header(), 3.5, "16UC1"))
        tracker.show()
        return clouds and bool(clouds[-1].width) == count and clouds[-1]

    wait_until(lambda: cloud_with(0), "an empty cloud", 30)
    track = tracker.seed_box()
    points = read_points(wait_until(lambda: cloud_with(1), "points", 30))
    assert set(points["id"]) == {track}
    assert points["z"] == pytest.approx(3.5)

    tracker.start("bootstrap_node", publish_clouds=True).await_log("Image, reliable")
    tracker.until(lambda _: features and features[-1].width)
    points = read_points(features[-1])
    assert points.dtype.names == ("x", "y", "z", "id", "vx", "vy", "moving")
    assert len(set(points["id"])) == len(points)
