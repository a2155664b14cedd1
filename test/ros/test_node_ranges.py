"""The one process with range sensors that are late, sparse, too near or absent."""

import itertools
import time
from array import array

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan, PointCloud2

from contour_tracker_ros import scenes
from contour_tracker_ros.geometry.camera import Camera, ray_planes
from contour_tracker_ros.io.messages.decoding import decode_depth
from contour_tracker_ros.ros.outputs.messages import messages
from live_rig import Robot, wait_until
from robot_bags import rvl
from ros_bench import Bench, cloud_points, values
from ros_drive import FPS, METRIC, ONCOMING, SETTLED, SIZE, Drive

LIDAR = np.array([[0.0, -1, 0, 0], [0, 0, -1, 0.2], [1, 0, 0, 0], [0, 0, 0, 1]])  # under the camera
XYZ = np.dtype([(name, np.float32) for name in "xyz"])
EARLY = 0.01  # s by which a lidar's stamp precedes the image's


@pytest.fixture(scope="module")
def robot(ros):
    """It runs on sim time."""
    with Bench() as bench:
        drive, remaps = Drive(bench), ["-r", "scan:=/scan", "-r", "cloud:=/cloud"]
        drive.robot.latch(LIDAR, Robot.FRAME, "lidar")
        timing = {"sensor_timeout": 0.3, "max_depth_delay": 2, "use_sim_time": "true"}
        bench.start("pipeline_node", *Robot.REMAPS, *remaps, **timing)
        for topic, kind in ("/scan", LaserScan), ("/cloud", PointCloud2):
            drive.robot.publishers[topic] = bench.probe.advertise(topic, kind)
        bench.probe.await_readers(drive.robot.publishers["/cloud"])
        drive.robot.await_nodes()

        def show_first_frame():
            drive.start += 1
            drive.robot.publish(drive.odometry(0) + drive.picture(0))

        bench.diagnosis(
            lambda status: int(values(status)["poses_used"]), meanwhile=show_first_frame
        )
        yield drive


def lidar(drive, index, kind):
    shot, header = drive.shots[index], Robot.header(drive.time(index) - EARLY, "lidar")
    depth = shot.depth / 1000
    seen = np.dstack([*ray_planes(Camera(shot.matrix), depth.shape) * depth, depth])
    points = (seen - LIDAR[:3, 3]) @ LIDAR[:3, :3]
    if kind == "cloud":
        lines = points[4::8][depth[4::8] > 0].astype(np.float32)
        return [("/cloud", messages.cloud(lines.view(XYZ).ravel(), header))]
    x, y, _ = points[(abs(points[..., 2]) < 0.02) & (depth > 0)].T
    ranges = np.full(400, np.inf)
    np.minimum.at(ranges, np.rint(np.arctan2(y, x) / 0.005).astype(int) + 200, np.hypot(x, y))
    fields = {"angle_min": -1.0, "angle_increment": 0.005, "range_min": 0.1, "range_max": 30.0}
    return [("/scan", LaserScan(header=header, ranges=ranges.tolist(), **fields))]


def test_a_range_sensor_that_has_never_spoken_leaves_the_tracker_blind(drive):
    for index in range(FPS):
        drive.show(index, depth=[])
    assert "/scan has a publisher, but is silent" in drive.fault("no depth")
    assert not any(drive.heard[topic] for topic in METRIC)


def test_a_lost_scan_holds_up_no_other_and_a_large_cloud_is_sent_again(robot):
    def reliability(topic):
        return [
            each.qos_profile.reliability
            for each in robot.bench.probe.get_subscriptions_info_by_topic(topic)
        ]

    wait_until(lambda: reliability("/cloud") == [ReliabilityPolicy.RELIABLE], "a reliable cloud")
    assert reliability("/scan") == [ReliabilityPolicy.BEST_EFFORT]


@pytest.mark.parametrize("kind", ["cloud", "scan"])
def test_a_slower_lidar_takes_over_from_lost_depth_with_no_gap(drive, kind):
    drive.settle()
    frames = range(SETTLED, SETTLED + 14)
    for index in frames:
        drive.show(index, depth=lidar(drive, index, kind) if index % 2 else [])
    status = drive.bench.diagnosis(lambda status: f"fallback: {kind} gives" in status.message)
    assert status.level == DiagnosticStatus.WARN
    errors = drive.errors(ONCOMING, frames)
    assert len(errors) == len(frames) and np.median(errors[:, 0]) < 0.25, errors

    last, shot = frames[-1], drive.shots[frames[-1]]
    points = cloud_points(drive.await_about("points", last))
    own = points[points["id"] == drive.track_on(ONCOMING, last)]
    true_depth = np.median(shot.depth[shot.visible == ONCOMING]) / 1000
    assert np.median(own["z"]) == pytest.approx(true_depth, abs=0.2)


def test_what_is_too_near_is_published_but_is_not_the_target(drive):
    assert drive.bench.set(target_id=0).successful
    for index in range(3):
        depth = drive.shots[index].depth.astype(np.float32) / 1000
        depth[:, : SIZE[0] // 3] = -np.inf
        drive.show(
            index, depth=[(Robot.DEPTH, messages.depth(depth, Robot.header(drive.time(index))))]
        )
    near = drive.await_about("detections_3d", 0).detections
    assert [(each.id, each.results[0].hypothesis.class_id) for each in near] == [("0", "too_near")]
    points = cloud_points(drive.await_about("points", 0))
    assert len(points) > 20 and points["z"].max() < 1.5
    assert not drive.heard["target"]
    drive.fault("too near")


def test_on_sim_time_a_standing_robot_s_still_picture_is_not_frozen(drive):
    shot = drive.shots[0]
    for index in range(FPS):
        when = drive.time(index)
        still = (
            Robot.picture(shot, when),
            Robot.depth(shot, when),
            [Robot.odometry(when, shot.pose)],
        )
        drive.show(index, **dict(zip(["picture", "depth", "odometry"], still, strict=True)))
    drive.await_about("detections_3d", FPS - 1)
    assert drive.bench.get("simulated")


def test_rvl_depth_in_another_unit_becomes_metres(bench):
    shot = next(iter(scenes.render("demo", (160, 90))))
    remaps = "-r", "depth:=packed", "-r", "camera_info:=info"
    bench.start("pipeline_node", *remaps, depth_scale=2000, sensor_timeout=0.3)
    kinds = {"info": CameraInfo, "packed": CompressedImage, "image": Image}
    publishers = [bench.probe.advertise(name, kind) for name, kind in kinds.items()]
    heard, times = bench.probe.listen("static_depth", Image), itertools.count()
    data = array("B", bytes(12) + rvl(2 * shot.depth))

    def show():
        header = Robot.header(next(times) / FPS)
        image = messages.image(shot.image + np.uint8(next(times) % 3), header)  # or it is frozen
        info = messages.camera_info(Camera(shot.matrix), (160, 90), header)
        packed = CompressedImage(header=header, format="16UC1; compressedDepth rvl", data=data)
        for publisher, message in zip(publishers, (info, packed, image), strict=True):
            publisher.publish(message)
        return heard

    depth = decode_depth(wait_until(show, "static_depth", 60)[0])
    is_known = depth > 0
    assert is_known.mean() > 0.5
    assert depth[is_known] == pytest.approx(shot.depth[is_known] / 1000)


def test_frames_wait_for_depth_that_is_regularly_late(drive):
    """The frames come slowly, and their depth two frames later."""
    before, frames = values(drive.bench.diagnosis()), range(30)
    for index in range(len(frames) + 2):
        drive.robot.publish(drive.depth(index - 2) if index >= 2 else [])
        drive.robot.publish(drive.odometry(index) + drive.picture(index) if index in frames else [])
        time.sleep(0.15)
    wait_until(lambda: drive.about("markers", frames[-1]), "the last frame", 60)
    after = values(drive.bench.diagnosis())
    # Without waiting, none would have its depth. The first few go on while the lag is learnt.
    assert int(after["depth_used"]) - int(before["depth_used"]) >= len(frames) / 2
