"""Both nodes in one process. test_node_robot.py runs it with depth and TF."""

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import Transition
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image, PointCloud2

from contour_tracker_ros.io.messages.decoding import decode_labels
from live_rig import wait_until
from ros_bench import NODES, Bench, overlap, raw, shot, values

PARAMETERS = """\
/**:
  ros__parameters:
    max_tracks: 3
    memory_capacity: 20
    depth_tolerance: 0.03
/**/movers:
  ros__parameters:
    return_timeout: 7.0
    use_sim_time: true
/**/bootstrap_node:
  ros__parameters:
    memory_capacity: 5
    publish_clouds: false
    sensor_timeout: 0.1
/**/tracker_node:
  ros__parameters:
    max_tracks: 10
    sensor_timeout: 0.2
"""


@pytest.fixture(scope="module")
def running(ros, tmp_path_factory):
    """It has a `name`, as a launch file may give it."""
    file = tmp_path_factory.mktemp("parameters") / "robot.yaml"
    file.write_text(PARAMETERS)
    with Bench() as bench:
        bench.listen("regions", Image)
        bench.start("pipeline_node", "-r", "__node:=movers", "--params-file", str(file))
        bench.plug_in()
        yield bench


def test_one_subscription_serves_both_nodes_under_their_own_names(tracker):
    def names():
        listed = tracker.probe.get_node_names_and_namespaces()
        return sorted(name for name, namespace in listed if namespace == tracker.namespace)

    wait_until(lambda: names() == sorted([*NODES, "probe"]), "only the two nodes", 30)
    assert "keep the names" in tracker.nodes["pipeline_node"].log
    assert tracker.until_found()
    assert tracker.camera.get_subscription_count() == 1
    for node in NODES:
        status = tracker.diagnosis(lambda s: s.message == "running", node, tracker.show)
        assert int(values(status)["processed_frames"])


def test_a_parameter_under_any_of_its_names_holds_for_both_nodes(tracker):
    expected = {
        "depth_tolerance": 0.03,
        "return_timeout": 7.0,
        "use_sim_time": True,
        "memory_capacity": 5,
        "max_tracks": 10,
    }
    for node in NODES:
        assert {name: tracker.get(name, node) for name in expected} == expected
    assert "the tracker's sensor_timeout counts" in tracker.nodes["pipeline_node"].log
    tracker.listen("points", PointCloud2)
    wait_until(lambda: tracker.probe.count_publishers("points"), "points", 30)
    assert not tracker.probe.count_publishers("features")


@pytest.mark.parametrize("node", NODES)
def test_a_live_setting_sent_to_either_node_reaches_both(tracker, node):
    assert tracker.set(node, automatic_births=False).successful
    assert not any(tracker.get("automatic_births", each) for each in NODES)
    assert not any(tracker.labels().any() for _ in range(30))
    assert decode_labels(tracker.show(topic="regions")).any()
    assert tracker.set(node, automatic_births=True).successful
    assert tracker.until_found()


def test_a_refused_change_reaches_neither_node(tracker):
    changes = Parameter("sensitivity", value=0.9), Parameter("nominal_depth", value="far")
    answer = tracker.probe.call(
        "tracker_node/set_parameters_atomically",
        SetParametersAtomically,
        parameters=[each.to_parameter_msg() for each in changes],
    )
    assert not answer.result.successful
    assert [tracker.get("sensitivity", node) for node in NODES] == [0.5, 0.5]


def test_only_the_tracker_s_reset_ends_the_tracks(tracker):
    track = tracker.until_found()
    tracker.reset("bootstrap_node")
    assert not decode_labels(tracker.show(topic="regions")).any()
    assert overlap(tracker.labels() == track, tracker.truth()) > 0.5
    tracker.reset("tracker_node")
    assert not tracker.labels().any()
    assert tracker.until_found() > track


def test_tracks_go_on_while_the_bootstrapper_is_disabled(tracker):
    track = tracker.until_found()
    tracker.show(topic="regions")
    tracker.enable("bootstrap_node", False)
    try:
        tracker.heard["regions"].clear()
        assert all(overlap(tracker.labels() == track, tracker.truth()) > 0.5 for _ in range(10))
        tracker.diagnosis(lambda status: status.message == "disabled", "bootstrap_node")
        assert not tracker.heard["regions"]
    finally:
        tracker.enable("bootstrap_node", True)
    assert tracker.until_found() == track


def test_regions_go_on_while_the_tracker_is_disabled(tracker):
    track = tracker.until_found()
    tracker.enable("tracker_node", False)
    try:
        tracker.heard["masks"].clear()
        assert any(decode_labels(tracker.show(topic="regions")).any() for _ in range(60))
        assert not tracker.heard["masks"]
    finally:
        tracker.enable("tracker_node", True)
    assert tracker.until_found() > track


@pytest.mark.parametrize(
    "node, own, other", [(NODES[0], "regions", "masks"), (NODES[1], "masks", "regions")]
)
def test_a_node_publishes_only_while_it_is_active(tracker, node, own, other):
    tracker.show(topic=own)
    assert tracker.state(node) == "active"
    steps = {"deactivate": "inactive", "cleanup": "unconfigured", "configure": "inactive"}
    for label, state in steps.items():
        assert tracker.change(node, label=label) and tracker.state(node) == state
        tracker.reset(node)
        tracker.enable(node, True)
        silent = tracker.show(topic=other).header
        tracker.show(topic=other)
        assert silent not in [each.header for each in tracker.heard[own]]
    assert tracker.diagnosis(lambda s: s.message == "inactive", node).level == DiagnosticStatus.WARN
    assert tracker.change(node, label="activate")
    assert not decode_labels(tracker.show(topic=own)).any()


def test_a_transition_that_the_state_lacks_is_refused_and_logged(tracker):
    for transition in {"label": "configure"}, {"id": Transition.TRANSITION_CLEANUP}, {"id": 200}:
        assert not tracker.change("tracker_node", **transition)
    tracker.nodes["pipeline_node"].await_log("failed from the state active", 3)
    assert tracker.state("tracker_node") == "active"
    tracker.show()


def test_many_skipped_or_late_frames_are_not_ok(tracker):
    def burst():
        for message in frames:
            tracker.publish(message)

    frames = [raw(shot(index)[0]) for index in range(8)]
    assert tracker.set(max_latency=0).successful
    status = tracker.diagnosis(
        lambda s: "overloaded: " in s.message and "late: " in s.message, meanwhile=burst
    )
    assert tracker.set(max_latency=0.3).successful
    assert status.level == DiagnosticStatus.WARN and int(values(status)["late_frames"])
    tracker.show()


def test_a_bad_frame_is_in_both_nodes_diagnostics(tracker):
    for node in NODES:
        status = tracker.diagnosis(
            lambda status: "'hsv8' is unknown" in status.message,
            node,
            lambda: tracker.publish(raw(shot(0)[0], "hsv8")),
        )
        assert int(values(status)["bad_frames"])
    assert not np.any(tracker.labels())
