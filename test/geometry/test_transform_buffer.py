from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from contour_tracker_ros.geometry.transform_buffer import (
    TransformBuffer,
    TransformError,
    TransformPending,
)

STILL, OPTICAL = (0, 0, 0, 1), (-0.5, 0.5, -0.5, 0.5)
NOW = 1.7e9


def yaw(degrees):
    return Rotation.from_euler("z", degrees, degrees=True).as_quat()


@pytest.fixture
def robot():
    """In half a second it drives 1 m along x and turns left by a quarter."""
    buffer = TransformBuffer()
    buffer.add("base_link", "optical", (0.2, 0, 1), OPTICAL)
    buffer.add("/odom", "/base_link", (1, 0, 0), -yaw(90), NOW + 0.5)  # -q is the same turn
    buffer.add("odom", "base_link", (0, 0, 0), STILL, NOW)  # late
    return buffer


@pytest.mark.parametrize(
    ("time", "expected"), [(0, (2, 0, 1)), (0.25, (0.5 + 2**0.5, 2**0.5, 1)), (0.5, (1, 2, 1))]
)
def test_a_point_ahead_of_the_camera_is_placed_in_odom(robot, time, expected):
    pose = robot.lookup("odom", "optical", NOW + time)
    assert (pose @ [0, 0, 1.8, 1])[:3] == pytest.approx(expected)
    assert robot.lookup("/optical", "odom", NOW + time) @ pose == pytest.approx(np.eye(4))


def test_static_links_need_no_time_and_no_odometry(robot):
    robot.add("base_link", "depth", (0.2, 0.05, 1), OPTICAL)
    assert robot.lookup("optical", "depth", 0)[:3, 3] == pytest.approx((-0.05, 0, 0))


def test_it_never_extrapolates_and_says_whether_waiting_can_help(robot):
    with pytest.raises(TransformPending, match="from odom to base_link is 0.10 s old"):
        robot.lookup("odom", "optical", NOW + 0.6)
    with pytest.raises(TransformError, match="begins 2.00 s later") as caught:
        robot.lookup("odom", "optical", NOW - 2)
    assert not isinstance(caught.value, TransformPending)


def test_a_long_gap_is_bridged_only_if_nothing_moved(robot):
    robot.add("odom", "base_link", (1, 0, 0), -yaw(90), NOW + 3)
    robot.add("odom", "base_link", (5, 0, 0), STILL, NOW + 6)
    assert robot.lookup("odom", "base_link", NOW + 2)[0, 3] == pytest.approx(1)
    with pytest.raises(TransformError, match="gap of 3.00 s"):
        robot.lookup("odom", "base_link", NOW + 4)


def test_unknown_unconnected_and_looped_frames_are_named(robot):
    robot.add("a", "b", (0, 0, 0), STILL)
    robot.add("b", "a", (0, 0, 0), STILL)
    with pytest.raises(TransformError, match="no frame 'map'$"):
        robot.lookup("map", "optical", NOW)
    with pytest.raises(TransformError, match="does not connect optical, under odom, to a"):
        robot.lookup("a", "optical", NOW)


def test_old_transforms_expire_and_a_rewind_starts_afresh(robot):
    for step in range(1, 200):
        robot.add("odom", "base_link", (step, 0, 0), STILL, NOW + 0.5 + step / 10)
    with pytest.raises(TransformError, match="later"):
        robot.lookup("odom", "optical", NOW + 5)
    for stamp in NOW + 15, NOW + 15.1:
        robot.add("odom", "base_link", (7, 0, 0), STILL, stamp)
    assert robot.lookup("odom", "optical", NOW + 15)[0, 3] == pytest.approx(7.2)
    with pytest.raises(TransformPending):
        robot.lookup("odom", "optical", NOW + 16)


def test_single_late_transforms_clear_no_history(robot):
    for step in 1, 2:
        robot.add("odom", "base_link", (9, 9, 9), STILL, NOW - 5)
        assert robot.lookup("odom", "base_link", NOW + 0.25)[0, 3] == pytest.approx(0.5)
        robot.add("odom", "base_link", (1, 0, 0), STILL, NOW + step)


def test_a_zero_stamp_means_the_latest_time_that_all_links_reach(robot):
    assert robot.lookup("odom", "base_link", 0)[0, 3] == 1
    for stamp in NOW, NOW + 0.25:
        robot.add("map", "odom", (10, 0, 0), STILL, stamp)
    assert robot.lookup("map", "base_link", 0)[0, 3] == pytest.approx(10.5)
    assert robot.lookup("odom", "base_link", 0)[0, 3] == 1
    with pytest.raises(TransformError, match="later"):
        robot.at("odom", "base_link", 0)


@pytest.mark.parametrize("bad", [(0, 0), (float("nan"), 1), (0, float("nan"))])
def test_an_invalid_transform_is_named_and_its_neighbours_are_kept(bad):
    def stamped(child, x, w):
        return SimpleNamespace(
            header=SimpleNamespace(frame_id="odom", stamp=SimpleNamespace(sec=3, nanosec=5)),
            child_frame_id=child,
            transform=SimpleNamespace(
                translation=SimpleNamespace(x=x, y=0, z=0),
                rotation=SimpleNamespace(x=0, y=0, z=0, w=w),
            ),
        )

    buffer = TransformBuffer()
    with pytest.raises(ValueError, match="from odom to arm needs"):
        buffer.add_message(SimpleNamespace(transforms=[stamped("arm", *bad), stamped("leg", 2, 1)]))
    assert buffer.frames == {"odom", "leg"}
    assert buffer.lookup("odom", "leg", 3)[0, 3] == 2
