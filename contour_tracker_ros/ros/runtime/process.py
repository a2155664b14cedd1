"""A node's life as a process: start, signals and exit."""

import ctypes
import os
import platform
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import cv2
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger, get_logging_directory
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

POLL_PERIOD = 0.25  # s between looks at whether to stop
STOP_TIMEOUT = 2.0  # s that the work gets to finish; `ros2 launch` escalates after 5
STOP_SIGNALS = signal.SIGINT, signal.SIGTERM
PROFILE_VARIABLES = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
LOCAL_PROFILES = "DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml"
MALLOC_OPTIONS = {
    -1: 256 * 2**20,  # M_TRIM_THRESHOLD: bytes that may lie free; several 4K images
    -3: 32 * 2**20,  # M_MMAP_THRESHOLD: the largest block that is reused; glibc allows no more
    -8: 1,  # M_ARENA_MAX: a thread's own arena is unmapped whatever the thresholds
}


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
    _keep_freed_memory()
    _enlarge_shared_memory()
    arguments = [sys.argv[0], *_log_arguments(), *sys.argv[1:]]
    try:
        # rclpy's own handlers would shut ROS down under the working thread.
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # bad arguments, or a parameter file that cannot be parsed
        print(error, file=sys.stderr)
        return 1
    try:
        _spin(make_job(), signals)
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


def _enlarge_shared_memory() -> None:
    """Fast DDS's own segment is smaller than a VGA mask. A robot's own profile is left alone."""
    if not any(map(os.environ.get, PROFILE_VARIABLES)) and not any(
        map(os.path.exists, LOCAL_PROFILES)
    ):
        profile = Path(__file__).parents[1] / "fastdds_profile.xml"
        os.environ.update(dict.fromkeys(PROFILE_VARIABLES, str(profile)))


def release_freed_memory() -> None:
    """For after the start, which needs more than the work does."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _keep_freed_memory() -> None:
    """Or glibc gives each large image's memory back, and the next one faults in every page."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)


def _log_arguments() -> list[str]:
    """ROS refuses to start where it cannot write its log files, as on a read-only system."""
    with suppress(OSError, RuntimeError):
        directory = get_logging_directory()
        directory.mkdir(parents=True, exist_ok=True)
        if os.access(directory, os.W_OK):
            return []
    return ["--ros-args", "--disable-external-lib-logs", "--"]
