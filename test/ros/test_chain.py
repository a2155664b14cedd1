"""What is read from serialised TF messages. It needs no ROS, since rosbags writes them."""

import pytest
from rosbags.typesys import Stores, get_typestore

from contour_tracker_ros.geometry.transform_buffer import TransformError, TransformPending
from contour_tracker_ros.ros.inputs.chain import Chain

STORE = get_typestore(Stores.ROS2_HUMBLE)
JOINTS = [("base_link", "joint" + "s" * k) for k in range(60)]  # names of every alignment
ROBOT = [*JOINTS[:25], ("/odom", "/base_link"), *JOINTS[25:], ("joint", "camera")]


def make(name, *values):
    return STORE.types[name.replace("/", "/msg/")](*values)


def serialised(links, sec, w=1.0, little_endian=True):
    """Each link is as many metres along x as its stamp has seconds."""
    shift = make("geometry_msgs/Vector3", float(sec), 0.0, 0.0)
    pose = make("geometry_msgs/Transform", shift, make("geometry_msgs/Quaternion", 0, 0, 0, w))
    stamp = make("builtin_interfaces/Time", sec, 0)
    transforms = [
        make("geometry_msgs/TransformStamped", make("std_msgs/Header", stamp, parent), child, pose)
        for parent, child in links
    ]
    message = make("tf2_msgs/TFMessage", transforms)
    return bytes(STORE.serialize_cdr(message, message.__msgtype__, little_endian=little_endian))


def along_x(chain, target, source, stamp):
    return chain.between(target, source).lookup(target, source, stamp)[0, 3]


@pytest.mark.parametrize("little_endian", [True, False])
def test_only_the_links_that_are_asked_for_are_read_and_they_lose_no_history(little_endian):
    chain = Chain()
    for sec in range(1, 6):
        chain.add(serialised(ROBOT, sec, little_endian=little_endian))
        assert along_x(chain, "odom", "camera", sec) == 3 * sec
    buffer = chain.between("odom", "camera")
    for parent, child in JOINTS[1:]:
        with pytest.raises(TransformPending, match="4.00 s old"):
            buffer.lookup(parent, child, 5)
    for parent, child in JOINTS:
        assert along_x(chain, parent, child, 2.5) == 2.5


def test_messages_of_one_length_are_told_apart_and_a_new_parent_is_followed():
    chain = Chain()
    chain.add(serialised([("odom", "leg")], 7), static=True)
    for sec in 1, 2, 3:
        chain.add(serialised([("odom", "arm")], sec))
        chain.add(serialised([("arm" if sec < 3 else "leg", "camera")], sec))
        assert along_x(chain, "odom", "camera", sec) == (2 * sec if sec < 3 else 10)


def test_a_link_that_begins_invalid_is_named_and_used_once_it_is_valid():
    chain = Chain()
    with pytest.raises(ValueError, match="from odom to camera needs"):
        chain.add(serialised([("odom", "camera")], 1, w=0.0))
    with pytest.raises(TransformError, match="no frame"):
        along_x(chain, "odom", "camera", 1)
    chain.add(serialised([("odom", "camera")], 2))
    assert along_x(chain, "odom", "camera", 2) == 2


def test_damaged_messages_are_refused():
    data = serialised(ROBOT, 1)
    for damaged, cause in (data[:-9], "truncated"), (b"\0\7" + data[2:], "not plain CDR"):
        with pytest.raises(ValueError, match=cause):
            Chain().add(damaged)
