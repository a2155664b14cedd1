"""The nodes' queues and counters. They need no ROS."""

import time
from types import SimpleNamespace

import pytest

from contour_tracker_ros.ros.health import Health
from contour_tracker_ros.ros.inbox import WAITING, Inbox
from contour_tracker_ros.ros.timing import (
    BACKLOG,
    LAG_SAMPLES,
    VAIN_WAITS,
    StampedQueue,
    Times,
    Waiter,
)


def about(*frames):
    return [SimpleNamespace(fingerprint=frame) for frame in frames]


def test_the_tracker_gets_the_newest_proposals_about_a_frame_that_it_saw_and_only_once():
    inbox = Inbox()
    assert inbox.take(1, []) is None
    assert inbox.take(2, []) is None
    assert inbox.take(5, about(1, 2, 3, 4)).fingerprint == 2
    assert inbox.take(6, []) is None


def test_proposals_that_come_before_their_frame_wait_for_it_but_not_for_ever():
    inbox = Inbox()
    assert inbox.take(1, about(2, 3)) is None
    assert inbox.take(2, []).fingerprint == 2
    assert inbox.take(3, about(*range(100, 100 + WAITING))) is None


def queue_of(*stamps):
    queue = StampedQueue()
    for index, stamp in enumerate(stamps):
        queue.put(stamp, index)
    return queue


def test_a_frame_takes_the_nearest_depth_once_and_older_ones_go_with_it():
    queue = queue_of(1.0, 1.085, 1.105, 1.2)
    assert [queue.take(stamp, 0.02) for stamp in (1.15, 1.1, 1.1, 1.0, 1.2)] == [
        None,
        2,
        None,
        None,
        3,
    ]
    assert queue_of(0, 0).take(0, 0.02) == 1
    assert queue_of(*range(100)).take(99 - BACKLOG, 0.02) is None


def test_depth_at_half_the_rate_is_due_only_for_every_second_frame():
    assert StampedQueue().is_due(5.0, 0.02)
    half = queue_of(0, 2 / 30, 4 / 30)
    assert [half.is_due(frame / 30, 0.02) for frame in (4, 5, 6, 7)] == [False, False, True, True]
    assert queue_of(0, 1 / 30, 2 / 30, 9 / 30).is_due(10 / 30, 0.02)  # after a gap


def test_frames_stop_waiting_for_a_dead_source_until_it_is_on_time_again():
    waits = []
    waiter, now = Waiter(waits.append), time.monotonic()
    for _ in range(VAIN_WAITS):
        waiter.wait(lambda: False, Times(now, now), 0)
    arrived, never = [], now + 3600
    waiter.wait(lambda: arrived, Times(now, now), 3600)
    assert waiter.is_expecting
    arrived.append(True)
    waiter.notify(never + 1)  # after its frame's deadline
    waiter.wait(lambda: len(arrived) > 1, Times(now, now), 3600)
    assert not waits
    arrived.append(True)
    waiter.notify(never - 1)  # in time
    assert not waiter.is_expecting
    waiter.wait(lambda: waits, Times(now, now), 3600)
    assert len(waits) == 1


def test_frames_wait_as_long_as_a_source_usually_takes_and_learn_that_it_got_slower():
    waits, arrived = [], []
    waiter, now = Waiter(waits.append), time.monotonic()

    def patience():
        waits.clear()
        waiter.wait(lambda: waits, Times(now, now), 5000)
        return waits[0]

    def arrive_after(lag):
        """The frames are so old that none is waited for."""
        sent = now - 10_000
        for _ in range(LAG_SAMPLES):
            arrived.clear()
            waiter.wait(lambda: arrived, Times(sent, sent), 5000)
            arrived.append(True)
            waiter.notify(sent + lag)

    assert patience() == pytest.approx(5000, abs=100)
    for lag in 300, 2000:
        arrive_after(lag)
        assert patience() == pytest.approx(lag, abs=100)


def test_health_keeps_totals_and_starts_each_period_anew():
    health = Health(10.0)
    for event in ["received"] * 4 + ["skipped", "bad"]:
        health.count(event)
    health.processed(0.010)
    health.processed(0.030)
    health.fault("WARN", "a subject", "a cause")
    fault, values = health.report(12.0)
    assert fault == ("WARN", "a subject: a cause")
    assert values == {
        "input_rate_hz": "2.0",
        "output_rate_hz": "1.0",
        "mean_latency_ms": "20.0",
        "max_latency_ms": "30.0",
        "received_frames": "4",
        "processed_frames": "2",
        "skipped_frames": "1",
        "bad_frames": "1",
        "failed_frames": "0",
    }
    fault, values = health.report(13.0)
    assert (fault, values["input_rate_hz"], values["received_frames"]) == (None, "0.0", "4")


def test_health_names_the_latest_fault_of_each_subject_with_errors_first():
    health = Health(0.0)
    for fault in ("WARN", "a", "1"), ("ERROR", "b", "2"), ("WARN", "a", "3"):
        health.fault(*fault)
    assert health.report(1.0)[0] == ("ERROR", "b: 2 | a: 3")
