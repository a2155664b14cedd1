"""The one process on a robot with a RealSense and odometry."""

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import Point
from tf2_msgs.msg import TFMessage

from contour_tracker_ros import Camera, ContourTracker
from contour_tracker_ros.geometry.camera_frame import OPTICAL_IN_BODY
from contour_tracker_ros.io.messages.decoding import decode_depth, decode_labels, seconds
from contour_tracker_ros.ros.outputs.messages import messages
from live_rig import Robot
from ros_bench import cloud_points, values, xyz
from ros_drive import CROSSING, FPS, METRIC, ONCOMING, SETTLED, SIZE

FAULTY = range(SETTLED, SETTLED + 10)  # frames: two thirds of a second


def test_motions_are_right_in_odom_and_all_outputs_agree(drive):
    frames = range(len(drive.shots))
    for index in frames:
        drive.show(index)
        if index == SETTLED:
            drive.bench.await_report()
    assert drive.bench.diagnosis().message == "running"
    for actor in 1, 2, 3:
        errors = drive.errors(actor, frames)
        assert len(errors) > len(frames) / 2
        assert (np.median(errors, axis=0) < (0.1, 0.15)).all(), (actor, np.median(errors, axis=0))
    assert len(drive.about("detections", *frames)) == len(frames)

    last = frames[-1]
    shot, track = drive.shots[last], drive.track_on(ONCOMING, last)
    [flat], [solid], [cloud] = (drive.about(t, last) for t in ("detections", *METRIC[:2]))
    assert (flat.header.frame_id, solid.header.frame_id) == (Robot.FRAME, "odom")
    assert [each.id for each in solid.detections] == [each.id for each in flat.detections]
    points = cloud_points(cloud)
    own = points[points["id"] == track]
    centroid = shot.pose @ [own["x"].mean(), own["y"].mean(), own["z"].mean(), 1]
    assert cloud.header.frame_id == Robot.FRAME
    assert centroid[:3] == pytest.approx(shot.places[ONCOMING - 1], abs=0.1)

    rows = cloud_points(listed := drive.await_about("objects", last))
    motions = {each.child_frame_id: each for each in drive.about("motions", last)}
    assert listed.header == solid.header and len(rows) == len(solid.detections)
    for row, detection in zip(rows, solid.detections, strict=True):
        box, twist = detection.bbox, motions[f"track_{row['id']}"].twist.twist
        expected = *xyz(box.center.position), *xyz(twist.linear), *xyz(box.size)
        assert row.tolist()[:9] == pytest.approx(expected, abs=1e-4)
        assert 0 < row["gap"] <= row["range"] and 0 < row["existence"] <= 1

    static, labels = (decode_labels(drive.about(t, last)[0]) for t in ("static_mask", "masks"))
    assert not static[labels > 0].any()
    assert np.mean(static == 255) > 0.6
    message = drive.await_about("static_depth", last)
    depth = decode_depth(message)
    assert (message.header, message.encoding) == (flat.header, "16UC1")
    assert np.array_equal(depth, np.where(static, shot.depth, 0))
    assert np.mean(depth[np.isin(shot.visible, (1, 2, 3))] > 0) < 0.01
    features = cloud_points(drive.await_about("features", last))
    moving = features[features["moving"] == 1]
    assert len(set(features["id"])) == len(features) > len(moving) > 0
    assert np.mean(static[moving["y"].astype(int), moving["x"].astype(int)] == 0) > 0.5


def test_a_walker_who_is_about_to_cross_enters_a_zone_in_the_prediction_first(drive):
    """The zone lies where the walker will be at the last frame."""
    frames = range(SETTLED, SETTLED + FPS)
    place = drive.shots[frames[-1]].places[CROSSING - 1]

    def is_in_zone(topic, index):
        points, pose = cloud_points(drive.await_about(topic, index)), drive.shots[index].pose
        odom = np.c_[points["x"], points["y"], points["z"]] @ pose[:3, :3].T + pose[:3, 3]
        return np.count_nonzero(np.linalg.norm(odom[:, :2] - place[:2], axis=1) < 0.25) >= 20

    drive.settle()
    for index in frames:
        drive.show(index)
    predicted, seen = (
        next(index for index in range(2, frames.stop) if is_in_zone(topic, index))
        for topic in ("predicted_points", "points")
    )
    assert seen - predicted >= FPS / 3

    assert drive.bench.set(prediction_time=0).successful
    drive.show(frames.stop)
    assert drive.bench.set(prediction_time=1).successful
    same = [drive.await_about(topic, frames.stop) for topic in ("predicted_points", "points")]
    assert same[0] == same[1]


def test_no_output_copies_a_leading_slash(drive):
    for index in range(2):
        picture = drive.picture(index)
        picture[1][1].header.frame_id = f"/{Robot.FRAME}"
        drive.show(index, picture=picture)
    for topic in "masks", "regions", "detections", "static_depth", "points":
        assert drive.await_about(topic, 1).header.frame_id == Robot.FRAME


def test_the_masks_are_those_of_the_library(drive):
    """With a transform at each frame's stamp, so that both have the same poses."""
    library, ids = ContourTracker(), {0: 0}
    for index, shot in enumerate(drive.shots[: 2 * FPS]):
        drive.show(index, odometry=[drive.robot.odometry(drive.time(index), shot.pose)])
        [mask] = drive.about("masks", index)
        sensors = {"camera": Camera(shot.matrix), "depth": shot.depth, "pose": shot.pose}
        result = library.update(shot.image, seconds(mask.header.stamp), **sensors)
        # The node's ids go on from those of earlier tests.
        theirs = sorted(int(each.id) for each in drive.await_about("detections", index).detections)
        for track, their_id in zip(sorted(t.id for t in result.tracks), theirs, strict=True):
            assert ids.setdefault(track, their_id) == their_id
        expected = np.vectorize(ids.get)(result.labels)
        assert np.array_equal(decode_labels(mask), expected), index
    assert len(ids) > 2


def test_joints_off_the_camera_s_chain_are_not_read_and_cost_no_pose(drive):
    """Sixty of them, in the odometry's own messages. Reading a later one would give a warning."""

    def with_joints(message, is_valid):
        stamp = message.transforms[0].header.stamp
        for joint in joints:
            joint.header.stamp, joint.transform.rotation.w = stamp, float(is_valid)
        return TFMessage(transforms=[*joints[:30], *message.transforms, *joints[30:]])

    joints = [
        messages.transform(np.eye(4), Robot.header(0, f"joint_{k}"), "base_link") for k in range(60)
    ]
    drive.settle()
    before = values(drive.bench.diagnosis())
    for index in FAULTY:
        is_first = index == FAULTY[0]
        for topic, message in drive.odometry(index):
            drive.robot.publish([(topic, with_joints(message, is_first))] * 4)
        drive.show(index, odometry=[])
    after = values(drive.bench.diagnosis())
    assert int(after["poses_used"]) - int(before["poses_used"]) == len(FAULTY)
    assert np.median(drive.errors(ONCOMING, FAULTY)[:, 0]) < 0.1
    assert "skipped a transform" not in drive.bench.nodes["pipeline_node"].log


def test_a_click_chooses_one_mover_and_the_target_follows_it_behind_a_pillar(drive):
    assert drive.bench.set(target_id=0).successful
    for index in range(SETTLED):
        drive.show(index)
    assert not drive.heard["target"]
    inside = cv2.distanceTransform(
        np.uint8(drive.shots[SETTLED].visible == CROSSING), cv2.DIST_L2, 3
    )
    x, y = cv2.minMaxLoc(inside)[3]
    drive.bench.send("click", Point(x=float(x), y=float(y)))
    frames = range(SETTLED, 3 * FPS)
    for index in frames:
        drive.show(index)

    assert not all((drive.shots[index].visible == CROSSING).any() for index in frames)
    first = drive.shots[0]  # it walks in a straight line from here, and a metre from the others
    for index in frames[4:]:
        target = drive.await_about("target", index)
        expected = first.places[CROSSING - 1] + first.velocities[CROSSING - 1] * index / FPS
        assert target.header.frame_id == "odom"
        assert xyz(target.pose.position) == pytest.approx(expected, abs=0.5), index
    assert drive.bench.get("target_id") == drive.track_on(CROSSING, frames[-1])
    drive.bench.diagnosis(lambda status: values(status)["target"] in ("seen", "hidden"))

    drive.restart()  # which ends the track
    for index in range(SETTLED):
        drive.show(index)
    assert not drive.about("target", *range(SETTLED))
    drive.bench.diagnosis(lambda status: values(status)["target"] == "lost")


@pytest.mark.parametrize("kind", ["half rate", "another camera", "its own clock"])
def test_awkward_depth_leaves_no_gap_in_the_ranges(drive, kind):
    def from_another_camera(index):
        """It has a wider view, and its frame is turned upside down."""
        shot, header = drive.shots[index], drive.robot.header(drive.time(index), "depth_optical")
        depth, matrix = np.pad(shot.depth[::-1, ::-1], ((0, 0), (80, 80))), shot.matrix.copy()
        matrix[:2, 2] = SIZE[0] - 1 - matrix[0, 2] + 80, SIZE[1] - 1 - matrix[1, 2]
        info = messages.camera_info(Camera(matrix), depth.shape[::-1], header)
        return [(Robot.info_topic(Robot.DEPTH), info), (Robot.DEPTH, messages.depth(depth, header))]

    def on_its_own_clock(index):
        return drive.robot.depth(drive.shots[index], drive.time(index) - 0.025)

    if kind == "another camera":
        drive.robot.latch(np.diag([-1.0, -1, 1, 1]), Robot.FRAME, "depth_optical")
    drive.settle()
    drive.bench.await_report()
    frames = range(SETTLED, SETTLED + 14)
    for index in frames:
        depth = {
            "half rate": drive.depth(index) if index % 2 else [],
            "another camera": from_another_camera(index),
            "its own clock": on_its_own_clock(index),
        }
        drive.show(index, depth=depth[kind])
    assert drive.bench.diagnosis().message == "running"
    errors = drive.errors(ONCOMING, frames)
    assert len(errors) == len(drive.about("detections_3d", *frames)) == len(frames)
    assert (np.median(errors, axis=0) < (0.1, 0.15)).all(), np.median(errors, axis=0)
    assert drive.about("points", *frames[-4:])


def test_images_that_name_a_body_frame_give_right_places_in_it_and_in_odom(drive):
    """The frame hangs on a joint, so only the floor in the depth can show its axes."""
    to_body = np.linalg.inv(OPTICAL_IN_BODY)

    def as_from_gazebo(index):
        parts = {"depth": drive.depth(index), "picture": drive.picture(index)}
        for _, message in parts["depth"] + parts["picture"]:
            message.header.frame_id = "head"
        joint = Robot.MOUNT @ Robot.OPTICS @ to_body
        link = messages.transform(joint, Robot.header(drive.time(index), "head"), "base_link")
        return parts | {"odometry": [*drive.odometry(index), ("/tf", TFMessage(transforms=[link]))]}

    frames = range(2 * SETTLED)
    for index in frames:
        drive.show(index, **as_from_gazebo(index))
    errors, last = drive.errors(ONCOMING, frames[-4:]), frames[-1]
    assert len(errors) and (np.median(errors, axis=0) < (0.1, 0.15)).all(), errors
    shot, cloud = drive.shots[last], drive.await_about("points", last)
    own = (points := cloud_points(cloud))[points["id"] == drive.track_on(ONCOMING, last)]
    centroid = shot.pose @ to_body @ [own["x"].mean(), own["y"].mean(), own["z"].mean(), 1]
    assert cloud.header.frame_id == "head"
    assert centroid[:3] == pytest.approx(shot.places[ONCOMING - 1], abs=0.1)

    boxes = [m for m in drive.about("markers", last)[0].markers if m.ns == "box"]
    places = [(shot.pose @ to_body @ [*xyz(box.pose.position), 1])[:3] for box in boxes]
    assert np.linalg.norm(places - shot.places[ONCOMING - 1], axis=1).min() < 0.15
