"""Makes both nodes in one process, from arguments that may be meant for either or for both."""

import re
import sys
from dataclasses import fields
from typing import Any

from rclpy.parameter import Parameter

from contour_tracker_ros.io.node_options import CameraOptions
from contour_tracker_ros.ros.nodes.bootstrap_node import BootstrapNode
from contour_tracker_ros.ros.nodes.frame_loop import FrameLoop
from contour_tracker_ros.ros.nodes.tracker_node import TrackerNode
from contour_tracker_ros.ros.runtime.parameters import passing_node

PROCESS_NAME = "pipeline_node"
UNSHARED = {"publish_clouds"}  # each node has a cloud of its own
INPUT_PARAMETERS = {each.name for each in fields(CameraOptions)} - {*UNSHARED, "autostart"} | {
    "ignore_mask"
}

_Given = dict[str, Parameter]


def both_nodes() -> FrameLoop:
    """What is given under one node's name, or under the process's, holds for both."""
    # The `name` of a launch file would give both nodes one name, and so one set of services.
    is_renamed = any(re.match("__(node|name):=", each) for each in sys.argv)
    names = BootstrapNode.NAME, TrackerNode.NAME
    naming = [_fixed_name(name) if is_renamed else [] for name in names]
    # This one stays meanwhile, or ROS would leave the network and join it again for each.
    with passing_node("_unnamed", _fixed_name("_unnamed")) as unnamed:
        general = unnamed.get_parameters_by_prefix("")
        process = _given_by_name(PROCESS_NAME, [], general)
        first, second = (_given_by_name(*each, general) for each in zip(names, naming, strict=True))
        bootstrap = BootstrapNode(cli_args=naming[0], **_overrides(process, second, first))
        tracker = TrackerNode(False, cli_args=naming[1], **_overrides(process, first, second))
    bootstrap.peer, tracker.peer = tracker, bootstrap
    if is_renamed:
        tracker.get_logger().warning(
            f"this process holds two nodes, so they keep the names {' and '.join(names)}"
        )
    for name in sorted(INPUT_PARAMETERS):
        if bootstrap.get_parameter(name).value != tracker.get_parameter(name).value:
            tracker.get_logger().warning(
                f"the nodes share their inputs, so the tracker's {name} counts"
            )
    return FrameLoop(bootstrap, tracker)


def _fixed_name(name: str) -> list[str]:
    """A node's own arguments come before those of its process."""
    return ["--ros-args", "-r", f"__node:={name}"]


def _given_by_name(name: str, arguments: list[str], general: _Given) -> _Given:
    """The parameters that a node of this name has beyond those of any node."""
    with passing_node(name, arguments) as node:
        given: _Given = node.get_parameters_by_prefix("")
    return {k: v for k, v in given.items() if k not in general or v.value != general[k].value}


def _overrides(process: _Given, other: _Given, own: _Given) -> dict[str, Any]:
    shared = {name: each for name, each in other.items() if name not in UNSHARED}
    return {"parameter_overrides": list((process | shared | own).values())}
