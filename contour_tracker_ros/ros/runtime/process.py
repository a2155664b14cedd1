"""A node's life as a process: start, signals and exit."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, Protocol

import cv2
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger, get_logging_directory
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from contour_tracker_ros.ros.runtime import tuning

POLL_PERIOD = 0.25  # s between looks at whether to stop
STOP_TIMEOUT = 2.0  # s that the work gets to finish; `ros2 launch` escalates after 5
STOP_SIGNALS = signal.SIGINT, signal.SIGTERM


class Job(Protocol):
    """What a process does. The work has a thread of its own, so that its nodes always answer."""

    @property
    def nodes(self) -> Sequence[Node]: ...

    def work(self, stopping: threading.Event) -> None:
        """Runs until it is done or `stopping` is set. The process ends with it."""


def publish_if_wanted(publisher: Any, make_message: Callable[[], Any]) -> None:
    if publisher.get_subscription_count():
        publisher.publish(make_message())


def run(make_job: Callable[[], Job]) -> int:
    """The exit code. A ValueError is the user's to mend, and gets one line."""
    signals: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda received, _: signals.append(received))
    cv2.setNumThreads(1)
    tuning.keep_freed_memory()
    tuning.use_own_profile()
    arguments = [sys.argv[0], *_log_arguments(), *sys.argv[1:]]
    try:
        # rclpy's own handlers would shut ROS down under the working thread.
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # bad arguments, or a parameter file that cannot be parsed
        print(error, file=sys.stderr)
        return 1
    try:
        with tuning.short_time_slices():  # the first node starts those of the middleware
            job = make_job()
        _spin(job, signals)
    except ValueError as error:
        get_logger("contour_tracker").fatal(str(error))
        return 1
    finally:
        for number in STOP_SIGNALS:  # Python restores the default handlers while it exits
            signal.signal(number, signal.SIG_IGN)
        rclpy.try_shutdown()
    return 0


def _spin(job: Job, signals: list[int]) -> None:
    executor, stopping = SingleThreadedExecutor(), threading.Event()
    for node in job.nodes:
        executor.add_node(node)
    work = ThreadPoolExecutor(1).submit(job.work, stopping)
    try:
        while not signals and not work.done():
            executor.spin_once(POLL_PERIOD)
    finally:
        stopping.set()
    wait([work], STOP_TIMEOUT)
    executor.shutdown()
    for node in job.nodes:
        node.destroy_node()
    if not work.done():  # it is compiling, which cannot be interrupted
        rclpy.try_shutdown()
        os._exit(0)
    work.result()


def _log_arguments() -> list[str]:
    """ROS refuses to start where it cannot write its log files, as on a read-only system."""
    with suppress(OSError, RuntimeError):
        directory = get_logging_directory()
        directory.mkdir(parents=True, exist_ok=True)
        if os.access(directory, os.W_OK):
            return []
    return ["--ros-args", "--disable-external-lib-logs", "--"]
