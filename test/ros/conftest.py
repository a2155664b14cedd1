"""Fixtures that need ROS import it late, since the laptop stack runs this folder too."""

import sys
from pathlib import Path

import pytest

from contour_tracker_ros import Settings
from contour_tracker_ros.warmup import warm_up

sys.path.append(str(Path(__file__).parents[1] / "io"))  # for robot_bags

PATIENT = {"sensor_timeout": 0.3, "max_latency": 10.0}  # for a busy machine


@pytest.fixture(scope="session")
def ros(tmp_path_factory):
    from live_rig import LARGE_IMAGES_PROFILE, private_ros

    warm_up(Settings(), print)  # once here, and not in every node
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_LOG_DIR", str(tmp_path_factory.mktemp("ros-logs")))
        # With Fast DDS's own profile, a killed subscriber can block a camera's images for good.
        with private_ros(LARGE_IMAGES_PROFILE):
            yield


@pytest.fixture
def bench(ros):
    """A namespace with nothing in it yet."""
    from ros_bench import Bench

    with Bench() as bench:
        yield bench


@pytest.fixture
def tracker(running):
    """A module's own `running` bench, started once and reset for each test."""
    running.reset()
    return running


@pytest.fixture(scope="module")
def robot(ros):
    """The one process, on a robot with depth and odometry."""
    from live_rig import Robot
    from ros_bench import NODES, Bench, values
    from ros_drive import Drive

    with Bench() as bench:
        drive = Drive(bench)
        bench.start("pipeline_node", *Robot.REMAPS, **PATIENT)
        drive.robot.await_nodes()

        def show_first_frame():
            drive.start += 1
            drive.robot.publish(drive.odometry(0) + drive.depth(0) + drive.picture(0))

        def has_all(status):
            return int(values(status)["depth_used"]) and int(values(status)["poses_used"])

        for node in NODES:
            bench.diagnosis(has_all, node, show_first_frame)
        yield drive


@pytest.fixture
def drive(robot):
    robot.restart()
    return robot
