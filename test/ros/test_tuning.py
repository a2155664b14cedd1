"""What the nodes ask of the scheduler."""

import os
import platform
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from contour_tracker_ros.ros.runtime.tuning import SHORTEST_SLICE, short_time_slices

SCHEDULING = Path("/proc/thread-self/sched")
KERNEL = tuple(int(each) for each in re.findall(r"\d+", platform.release())[:2])
pytestmark = pytest.mark.skipif(
    KERNEL < (6, 12) or not SCHEDULING.exists(), reason="needs the time slices of Linux 6.12"
)


def in_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def scheduling():
    slice_ = int(re.search(r"se\.slice\s*:\s*(\d+)", SCHEDULING.read_text())[1])
    return slice_, os.nice(0), os.sched_getscheduler(0)


def before_within_and_after():
    before = scheduling()
    with short_time_slices():
        within = in_new_thread(scheduling)
    return before, within, in_new_thread(scheduling)


def test_only_threads_that_start_within_get_short_slices_and_all_stay_as_nice():
    def nicely():
        os.nice(3)
        return before_within_and_after()

    before, within, after = in_new_thread(nicely)
    assert within == (SHORTEST_SLICE, *before[1:])
    assert after == before


def test_a_policy_that_the_user_chose_is_left_alone():
    def as_batch():
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        return before_within_and_after()

    assert len(set(in_new_thread(as_batch))) == 1
