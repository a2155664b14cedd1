"""What the one process reports when a robot's camera, depth or TF goes wrong."""

from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("rclpy")


from contour_tracker_ros.ros.outputs.messages import messages
from live_rig import Robot
from ros_bench import xyz
from ros_drive import FPS, METRIC, ONCOMING, SETTLED, SIZE

FAULTY = range(SETTLED, SETTLED + 10)  # frames: two thirds of a second


def test_after_a_jump_of_tf_positions_follow_it_and_velocities_do_not(drive):
    drive.settle()
    for index in FAULTY:
        drive.show(index, odometry=drive.odometry(index, jump=3.0))
    errors = drive.errors(ONCOMING, FAULTY[2:], jump=3.0)
    assert len(errors) == len(FAULTY[2:])
    assert (np.median(errors, axis=0) < (0.1, 0.15)).all(), np.median(errors, axis=0)
    assert errors[:, 1].max() < 0.5


def lost_depth(drive, index):
    return {"depth": []}


def empty_depth(drive, index):
    info, (topic, depth) = drive.depth(index)
    return {"depth": [info, (topic, messages.depth(np.zeros(SIZE[::-1], np.uint16), depth.header))]}


def unaligned_depth(drive, index):
    parts = drive.depth(index)
    parts[1][1].header.frame_id = "camera_depth_optical_frame"
    return {"depth": parts}


def calibration_of_another_size(drive, index):
    parts = drive.picture(index)
    parts[0][1].width, parts[0][1].height = 1280, 720
    return {"picture": parts}


def calibration_of_half_the_size(drive, index):
    parts = drive.picture(index)
    parts[0][1].k[:6] /= 2
    return {"picture": parts}


def covered_lens(drive, index):
    noise = np.random.default_rng(index).integers(0, 4, (*SIZE[::-1], 3), np.uint8)
    shot = replace(drive.shots[index], image=noise)
    return {"picture": drive.robot.picture(shot, drive.time(index))}


@pytest.mark.parametrize(
    "fault, cause",
    [
        (lost_depth, f"no depth: {Robot.DEPTH} has a publisher, but is silent"),
        (empty_depth, f"no depth: {Robot.DEPTH} has next to no new returns"),
        (unaligned_depth, "camera_depth_optical_frame, is not aligned to the image"),
        (calibration_of_another_size, "is for 1280x720, but the image is 480x270"),
        (calibration_of_half_the_size, "is far from the centre of the 480x270 image"),
        (covered_lens, "the image is dark, or the lens is covered"),
    ],
    ids=lambda each: getattr(each, "__name__", ""),
)
def test_a_blind_tracker_says_why_and_never_says_clear(drive, fault, cause):
    drive.settle()
    for index in FAULTY:
        drive.show(index, **fault(drive, index))
    drive.fault(cause)
    assert all(drive.about(topic, SETTLED - 1) for topic in METRIC[:3])
    assert all(each.detections for each in drive.about("detections_3d", *FAULTY))
    assert not any(drive.about(topic, *FAULTY[-2:]) for topic in METRIC)
    assert not {"box", "velocity"} & {m.ns for m in drive.about("markers", FAULTY[-1])[0].markers}
    assert len(drive.about("detections", *FAULTY)) == len(FAULTY)

    for index in range(FAULTY.stop, FAULTY.stop + 3):
        drive.show(index)
    drive.await_about("detections_3d", FAULTY.stop + 2)


def test_without_tf_objects_are_given_in_the_camera_s_frame(drive):
    drive.settle()
    frames = range(SETTLED, SETTLED + FPS + 3)
    for index in frames:
        drive.show(index, odometry=[])
    drive.fault("no pose: TF is stale: the transform from odom to base_link is")
    target, shot = drive.await_about("target", frames[-1]), drive.shots[frames[-1]]
    assert target.header.frame_id == Robot.FRAME
    place = shot.pose @ [*xyz(target.pose.position), 1]
    assert place[:3] == pytest.approx(shot.places[ONCOMING - 1], abs=0.2)


def test_a_frame_that_tf_lacks_is_named(drive):
    for index in range(len(FAULTY)):
        picture, depth = drive.picture(index), drive.depth(index)
        for _, message in picture + depth:
            message.header.frame_id = "loose_camera"
        drive.show(index, picture=picture, depth=depth)
    drive.fault("no pose: TF has no frame 'loose_camera'")


def test_a_lost_bootstrapper_does_not_look_like_an_empty_scene(drive):
    drive.show(0)
    drive.bench.enable("bootstrap_node", False)
    try:
        frames = range(1, FPS + 4)
        for index in frames:
            drive.robot.publish(drive.odometry(index) + drive.depth(index) + drive.picture(index))
            drive.await_about("markers", index)
        drive.fault("no proposals")
    finally:
        drive.bench.enable("bootstrap_node", True)
    assert not any(drive.about(topic, frames[-1]) for topic in METRIC)
