"""The player, and a recording of the live nodes."""

import csv
import signal
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PolygonInstanceStamped
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray

from contour_tracker_ros import Camera
from contour_tracker_ros.io.messages.decoding import decode_image, decode_labels, seconds
from contour_tracker_ros.ros.outputs.messages import messages
from live_rig import PATIENCE, wait_until
from ros_bench import HEIGHT, ROOT, WIDTH, overlap, raw, shot, xyz

FRAMES = 45
CAMERA = Camera([[200, 0, 99.5], [0, 200, 59.5], [0, 0, 1]])


def write_bag(path, topics):
    """As a recorder does: the messages' own bytes, at the time of recording."""
    store = get_typestore(Stores.ROS2_JAZZY)
    with Writer(path, version=8) as writer:
        for topic, heard in topics.items():
            kind = type(heard[0])
            name = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
            connection = writer.add_connection(topic, name, typestore=store)
            for message in heard:
                writer.write(connection, time.time_ns(), serialize_message(message))


def test_a_looping_folder_is_played_in_order_with_its_clock(bench, tmp_path):
    for index in range(1, 12):
        cv2.imwrite(str(tmp_path / f"frame {index}.png"), shot(index)[0])
    (tmp_path / "frame 12.png").write_bytes(b"cut off")
    images, clocks = bench.listen("image", Image), bench.listen("/clock", Clock)
    player = bench.start(
        "player_node", input=tmp_path, fps=20, loop=True, publish_clock=True, wait_for_subscribers=1
    )
    wait_until(lambda: len(images) > 30 and clocks, "three rounds")
    assert player.stop(signal.SIGTERM) == 0
    stamps = [seconds(image.header.stamp) for image in images]
    assert set(stamps) == {index / 20 for index in range(11)}
    assert {seconds(clock.clock) for clock in clocks} <= set(stamps)
    for image, stamp in zip(images, stamps, strict=False):
        assert np.array_equal(decode_image(image), shot(1 + round(20 * stamp))[0])
    assert "skipped 1 frames; the first, frame 12" in player.log


def test_the_player_takes_the_depth_scale_from_the_trackers_section(bench, tmp_path):
    for name, image in (
        ("frames", shot(0)[0]),
        ("depth", np.full((HEIGHT, WIDTH), 15000, np.uint16)),
    ):
        (tmp_path / name).mkdir()
        cv2.imwrite(str(tmp_path / name / "0.png"), image)
    np.savetxt(tmp_path / "camera.txt", CAMERA.matrix)
    file = tmp_path / "robot.yaml"
    file.write_text("/**/tracker_node:\n  ros__parameters:\n    depth_scale: 5000.0\n")
    inputs = {"input_depth": tmp_path / "depth", "input_camera": tmp_path / "camera.txt"}
    depths = bench.listen("depth", Image)
    options = {"input": tmp_path / "frames", "fps": 10, "loop": True, "wait_for_subscribers": 0}
    bench.start("player_node", "--params-file", str(file), **inputs, **options)
    wait_until(lambda: depths, "a depth image")
    assert np.frombuffer(depths[0].data, np.float32)[0] == pytest.approx(3)


def test_a_replayed_bag_keeps_its_sensors_and_its_recording_is_scored_by_eval(bench, tmp_path):
    drive, truth, depths, infos, poses = [], [], [], [], []
    pose = np.eye(4)
    pose[2, 3] = 10.0
    for index in range(FRAMES):
        drive.append(raw(shot(index)[0]))
        truth.append(raw(shot(index)[1], "mono8"))
        depths.append(raw(np.where(shot(index)[1], 3000, 5000).astype(np.uint16), "16UC1"))
        header = Header(stamp=bench.next_header().stamp, frame_id="lens")
        drive[-1].header = truth[-1].header = depths[-1].header = header
        infos.append(messages.camera_info(CAMERA, (WIDTH, HEIGHT), header))
        poses.append(TFMessage(transforms=[messages.transform(pose, header, "odom")]))
        bench.index += 1
    write_bag(
        tmp_path / "drive",
        {
            "/camera/image_raw": drive,
            "/camera/camera_info": infos,
            "/depth/image_raw": depths,
            "/tf": poses,
        },
    )

    masks = bench.heard["masks"]
    bench.listen("contours", PolygonInstanceStamped)
    bench.listen("shape_memory", DiagnosticArray)
    ranged = bench.listen("detections_3d", Detection3DArray)
    nodes = [bench.start(name, use_sim_time=True) for name in ("bootstrap_node", "tracker_node")]
    for node in nodes:
        node.await_log("ready for images")
    player = bench.start(
        "player_node",
        input=tmp_path / "drive",
        speed=0.3,
        publish_clock=True,
        wait_for_subscribers=2,
    )
    assert player.process.wait(PATIENCE) == 0
    wait_until(lambda: masks and masks[-1].header == drive[-1].header, "the last mask", 30)
    [box] = ranged[-1].detections
    assert ranged[-1].header.frame_id == "odom"
    assert xyz(box.bbox.center.position)[2] == pytest.approx(13.0, abs=0.1)

    outputs = ("masks", "contours", "shape_memory")
    topics = {f"{bench.namespace}/{topic}": bench.heard[topic][:] for topic in outputs}
    write_bag(tmp_path / "recording", topics | {"/truth": truth})
    command = ["eval", tmp_path / "recording", "--truth", "/truth", "--out", tmp_path / "scores"]
    subprocess.run([sys.executable, "-m", "contour_tracker_ros", *command], cwd=ROOT, check=True)

    found = {seconds(mask.header.stamp): decode_labels(mask) for mask in masks}
    expected = [
        overlap(found.get(seconds(drive[index].header.stamp), np.zeros(1)), shot(index)[1])
        for index in range(1, FRAMES - 1)
    ]
    with (tmp_path / "scores" / "scores.csv").open(newline="", encoding="utf-8-sig") as file:
        scores = next(csv.DictReader(file))
    assert float(scores["j_mean"]) == pytest.approx(np.mean(expected), abs=0.001)
    assert max(expected) > 0.5
