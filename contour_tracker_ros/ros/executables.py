"""The nodes' entry points. They import nothing slow until Ctrl-C is handled."""

import os
import signal


def pipeline_node() -> int:
    _exit_on_signals()
    from contour_tracker_ros.ros.nodes.composition import both_nodes
    from contour_tracker_ros.ros.runtime.process import run

    return run(both_nodes)


def bootstrap_node() -> int:
    _exit_on_signals()
    from contour_tracker_ros.ros.nodes.bootstrap_node import BootstrapNode
    from contour_tracker_ros.ros.nodes.frame_loop import FrameLoop
    from contour_tracker_ros.ros.runtime.process import run

    return run(lambda: FrameLoop(bootstrap=BootstrapNode()))


def tracker_node() -> int:
    _exit_on_signals()
    from contour_tracker_ros.ros.nodes.frame_loop import FrameLoop
    from contour_tracker_ros.ros.nodes.tracker_node import TrackerNode
    from contour_tracker_ros.ros.runtime.process import run

    return run(lambda: FrameLoop(tracker=TrackerNode()))


def player_node() -> int:
    _exit_on_signals()
    from contour_tracker_ros.ros.nodes.player_node import PlayerNode
    from contour_tracker_ros.ros.runtime.process import run

    return run(PlayerNode)


def _exit_on_signals() -> None:
    """An import may swallow a KeyboardInterrupt, and there is nothing to shut down yet."""
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: os._exit(0))
