"""Both nodes together, with the test as the link that carries the proposals."""

import re
import sys
from dataclasses import replace

import pytest

pytest.importorskip("rclpy")

from sensor_msgs.msg import Image
from std_msgs.msg import UInt8MultiArray
from visualization_msgs.msg import MarkerArray

from contour_tracker_ros.io.messages.decoding import decode_labels
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.ros.outputs.messages import messages
from ros_bench import Bench, overlap, raw, shot

LAG = 6  # frames, in which the box moves by a third of its side

# The tracker's node, which also prints the name of each drawing function that it calls.
WATCHED_TRACKER = """
import sys, threading
from contour_tracker_ros.ros.executables import tracker_node

def watch(frame, event, _):
    if event == "call" and frame.f_code.co_name in ("draw_overlay", "draw_memory", "markers"):
        print("called", frame.f_code.co_name)

threading.setprofile(watch)
sys.exit(tracker_node())
"""


@pytest.fixture(scope="module")
def running(ros):
    talkative = {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}
    with Bench() as bench:
        bench.listen("regions", Image)
        bench.listen("proposed", UInt8MultiArray)
        bench.start("bootstrap_node", "-r", "proposals:=proposed", environment=talkative)
        program = [sys.executable, "-c", WATCHED_TRACKER]
        bench.start("tracker_node", program=program, environment=talkative)
        bench.plug_in(readers=2)
        yield bench


@pytest.fixture
def pair(running):
    for node in running.nodes:
        running.reset(node)
    running.index += -running.index % 120  # the box sets off to the right
    running.heard["proposed"].clear()
    return running


def step(pair, message=None, stamp_ns=None):
    """The regions and the labels of the next frame."""
    frame = pair.publish(message, stamp_ns)
    return [decode_labels(pair.answer(frame, topic)) for topic in ("regions", "masks")]


def first_labels(pair, lag=0):
    """Passes each proposal on `lag` frames late, until a track is born."""
    proposed = pair.heard["proposed"]
    for _ in range(55):
        if (labels := step(pair)[1]).any():
            return labels
        if len(proposed) > lag:
            pair.send("proposals", proposed[-1 - lag])
    raise AssertionError("no track was born")


def test_late_regions_are_carried_forward_to_the_current_frame(pair):
    labels = first_labels(pair, LAG)
    then = shot(pair.index - 1 - LAG)[1]
    assert overlap(labels, pair.truth()) > max(overlap(labels, then), 0.5)


def test_a_camera_that_sends_each_picture_twice_still_gets_births(pair):
    proposed = pair.heard["proposed"]
    for index in range(55):
        step(pair, raw(shot(index)[0]))
        if (labels := step(pair, raw(shot(index)[0]))[1]).any():
            break
        for each in proposed[-2:]:
            pair.send("proposals", each)
    assert overlap(labels, shot(index)[1]) > 0.5


def test_proposals_about_frames_that_the_tracker_skipped_do_not_hide_the_others(pair):
    proposed = pair.heard["proposed"]
    for _ in range(55):
        if (labels := step(pair)[1]).any():
            break
        if proposed:
            seen = Proposals.decode(bytes(proposed[-1].data))
            for each in seen, replace(seen, fingerprint=seen.fingerprint ^ 1):
                pair.send("proposals", messages.proposals(each))
    assert overlap(labels, pair.truth()) > 0.5


@pytest.mark.parametrize("change", ["rewind", "size"])
def test_a_rewind_or_a_new_size_resets_both_nodes(pair, change):
    first_labels(pair)
    assert all(each.any() for each in step(pair))
    stale = pair.heard["proposed"][-1]
    image = shot(pair.index)[0][: 100 if change == "size" else None]
    for count in range(3):
        stamp_ns = 5 * 10**9 + count * 10**8 if change == "rewind" else None
        assert not any(each.any() for each in step(pair, raw(image), stamp_ns))
        pair.send("proposals", stale)


def test_no_frame_waits_for_a_kernel(pair):
    first_labels(pair)
    pair.seed_box()
    for _ in range(30):
        step(pair)
        pair.send("proposals", pair.heard["proposed"][-1])
    for node in pair.nodes.values():
        before, _, after = node.log.partition("ready for images")
        assert "[cache] data" in before
        assert not re.findall(r"\[cache\] data.*", after)


def test_pictures_and_markers_are_made_only_for_subscribers(pair):
    first_labels(pair)
    tracker, called = pair.nodes["tracker_node"], set()
    for topic, kind, function in (
        ("overlay", Image, "draw_overlay"),
        ("shape_memory/image", Image, "draw_memory"),
        ("markers", MarkerArray, "markers"),
    ):
        assert set(re.findall(r"called (\w+)", tracker.log)) == called
        pair.listen(topic, kind)
        pair.show(topic=topic)
        called.add(function)
    assert "called markers" in tracker.log
