"""The nodes' queues and counters. They need no ROS."""

from types import SimpleNamespace

import pytest

from contour_tracker_ros.io.ranges import Span
from contour_tracker_ros.ros.inputs.frame_queue import FrameQueue
from contour_tracker_ros.ros.inputs.inbox import WAITING, Inbox
from contour_tracker_ros.ros.inputs.timing import (
    BACKLOG,
    Limits,
    Moment,
    StampedQueue,
    Times,
    Waiter,
)
from contour_tracker_ros.ros.runtime.health import Health

SPAN = Span(0.02, 0.02)


def take(inbox, frame, *arrivals):
    """Which of the arrivals so far the frame gets: its fingerprint, and its place among them."""
    for place, each in enumerate(arrivals):
        inbox.put(SimpleNamespace(fingerprint=each, place=place))
    chosen = inbox.take(frame)
    return chosen and (chosen.fingerprint, chosen.place)


def test_the_tracker_gets_the_newest_proposals_about_a_frame_that_it_saw_and_only_once():
    inbox = Inbox()
    assert take(inbox, 1) is None
    assert take(inbox, 2) is None
    assert take(inbox, 5, 1, 2, 3, 4) == (2, 1)
    assert take(inbox, 6) is None


def test_proposals_that_come_before_their_frame_wait_for_it_but_not_for_ever():
    inbox = Inbox()
    assert take(inbox, 1, 2, 3) is None
    assert take(inbox, 2) == (2, 0)
    assert take(inbox, 3, *range(100, 100 + WAITING)) is None


def test_proposals_about_a_repeated_picture_do_not_replace_the_first():
    assert take(Inbox(), 1, 1, 1, 1) == (1, 0)


def queue_of(*stamps):
    queue = StampedQueue()
    for index, stamp in enumerate(stamps):
        queue.put(stamp, index)
    return queue


def test_a_frame_takes_the_nearest_depth_once_and_older_ones_go_with_it():
    queue = queue_of(1.0, 1.085, 1.105, 1.2)
    assert [queue.take(stamp, SPAN) for stamp in (1.15, 1.1, 1.1, 1.0, 1.2)] == [
        None,
        2,
        None,
        None,
        3,
    ]
    assert queue_of(0, 0).take(0, SPAN) == 1
    assert queue_of(*range(100)).take(99 - BACKLOG, SPAN) is None


def test_depth_at_half_the_rate_is_due_only_for_every_second_frame():
    assert StampedQueue().is_due(5.0, 0.02)
    half = queue_of(0, 2 / 30, 4 / 30)
    assert [half.is_due(frame / 30, 0.02) for frame in (4, 5, 6, 7)] == [False, False, True, True]
    assert queue_of(0, 1 / 30, 2 / 30, 9 / 30).is_due(10 / 30, 0.02)  # after a gap


def play(lag, frames=90, work=10):
    """A camera at 25 Hz on a clock of milliseconds. `lag` is a frame's depth's, or None if lost.

    Returns each processed frame's wait, and whether it had its depth.
    """
    depths, waiter = StampedQueue(), Waiter(lambda: Limits(0.05, 0.5))
    source = SimpleNamespace(waiter=waiter, is_due=lambda frame: depths.is_due(frame.stamp, 0.02))
    queue, done, busy_until = FrameQueue(), {}, 0
    arrivals = {40 * k + lag(k): k * 0.04 for k in range(frames) if lag(k) is not None}
    for tick in range(40 * frames + 1000):
        now = tick / 1000
        if tick % 40 == 0 and tick < 40 * frames:
            frame = Moment(now, "", Times(now, now))
            waiter.watch(frame, depths.has(now, 0.02))
            queue.put(frame, tick // 40)
        if (stamp := arrivals.get(tick)) is not None:
            depths.put(stamp, True)
            waiter.notify(now, lambda frame, stamp=stamp: abs(frame.stamp - stamp) < 0.02)
        if tick >= busy_until and (taken := queue.take([source], now)):
            frame, index = taken[-1]
            done[index] = tick - 40 * index, bool(depths.take(frame.stamp, SPAN))
            busy_until = tick + work
    return done


STEADY = range(20, 90)


@pytest.mark.parametrize("lag", [0, 7, 133, 450])
def test_each_frame_waits_just_until_its_depth_has_come(lag):
    done = play(lambda _: lag)
    assert [done.get(index) for index in STEADY] == [(lag, True)] * len(STEADY)


@pytest.mark.parametrize("lag", [0, 133])
def test_a_lost_depth_image_costs_no_frame_and_delays_no_other(lag):
    done = play(lambda k: None if k == 40 else lag)
    assert done[40][0] < lag + 30 and not done[40][1]
    assert all(done[index] == (lag, True) for index in STEADY if index != 40)


@pytest.mark.parametrize("lag", [0, 133])
def test_depth_at_a_third_of_the_rate_costs_no_frame_and_adds_no_wait_of_its_own(lag):
    done = play(lambda k: None if k % 3 else lag)
    assert [done[index][1] for index in STEADY] == [index % 3 == 0 for index in STEADY]
    assert max(done[index][0] for index in STEADY) == lag


@pytest.mark.parametrize("then", [None, 600], ids=["dead", "too late"])
def test_frames_stop_waiting_for_a_source_that_fails_until_it_is_back(then):
    done = play(lambda k: then if 20 <= k < 50 else 133)
    assert all(done[index] == (0, False) for index in range(30, 50))
    assert all(done[index] == (133, True) for index in range(70, 90))


def test_frames_learn_that_a_source_got_slower():
    done = play(lambda k: 0 if k < 30 else 200)
    assert all(done[index] == (200, True) for index in range(45, 90))


@pytest.mark.parametrize("lag", [0, 133])
def test_a_slow_node_skips_to_the_newest_frame_that_is_ready(lag):
    done = play(lambda _: lag, work=150)
    steady = [done[index] for index in STEADY[:-1] if index in done]
    assert len(steady) < len(STEADY) / 3
    assert all(lag <= wait <= lag + 40 and has_depth for wait, has_depth in steady)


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
        "late_frames": "0",
        "bad_frames": "1",
        "failed_frames": "0",
    }
    fault, values = health.report(13.0)
    assert (fault, values["input_rate_hz"], values["received_frames"]) == (None, "0.0", "4")


def test_a_large_share_of_skipped_or_late_frames_is_a_fault_until_it_is_over():
    health = Health(0.0)
    for index in range(6):
        health.processed(0.1, is_late=index < 2)
    for _ in range(3):
        health.count("skipped")
    assert not health.overload()
    health.processed(0.1, is_late=True)
    health.count("skipped")
    for second in 1, 2, 3:
        assert dict(health.overload()) == {
            "overloaded": "4 of the last 11 frames were skipped",
            "late": "3 of the last 7 frames took over max_latency",
        }
        health.report(second)
    assert not health.overload()


def test_health_names_the_latest_fault_of_each_subject_with_errors_first():
    health = Health(0.0)
    for fault in ("WARN", "a", "1"), ("ERROR", "b", "2"), ("WARN", "a", "3"):
        health.fault(*fault)
    assert health.report(1.0)[0] == ("ERROR", "b: 2 | a: 3")
