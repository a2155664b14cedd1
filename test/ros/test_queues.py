"""The nodes' queues and counters. They need no ROS."""

from types import SimpleNamespace

from contour_tracker_ros.ros.health import Health
from contour_tracker_ros.ros.inbox import WAITING, Inbox
from contour_tracker_ros.ros.mailbox import Mailbox
from contour_tracker_ros.ros.pairing import BACKLOG, Pairing


def test_a_mailbox_keeps_the_newest_and_says_what_it_lost():
    mailbox = Mailbox(2)
    assert [mailbox.put(item) for item in "abc"] == [False, False, True]
    assert mailbox.take() == ["b", "c"]
    assert mailbox.take(0.01) == []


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


def test_the_newest_result_that_has_depth_is_paired_once():
    pairing = Pairing()
    pairing.left.extend([(1.0, "a"), (1.1, "b"), (1.2, "c")])
    pairing.right.extend([(1.0, "A"), (1.085, "near"), (1.105, "B")])
    assert pairing.take(0.02) == ("b", "B")
    assert pairing.take(0.02) is None
    pairing.right.append((1.2, "C"))
    assert pairing.take(0.02) == ("c", "C")


def test_unstamped_streams_pair_their_newest():
    pairing = Pairing()
    pairing.left.extend([(0, "a"), (0, "b")])
    pairing.right.extend([(0, "A"), (0, "B")])
    assert pairing.take(0.02) == ("b", "B")


def test_streams_that_never_pair_stay_short():
    pairing = Pairing()
    for index in range(100):
        pairing.left.append((index, None))
        pairing.right.append((index + 0.5, None))
        assert pairing.take(0.02) is None
    assert len(pairing.left) == len(pairing.right) == BACKLOG


def test_health_keeps_totals_and_starts_each_period_anew():
    health = Health(10.0)
    for event in ["received"] * 4 + ["skipped", "bad"]:
        health.count(event)
    health.processed(0.010)
    health.processed(0.030)
    health.fault("WARN", "a cause")
    fault, values = health.report(12.0)
    assert fault == ("WARN", "a cause")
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


def test_health_reports_the_latest_of_the_gravest_faults():
    health = Health(0.0)
    for level, cause in ("WARN", "a"), ("ERROR", "b"), ("ERROR", "c"), ("WARN", "d"):
        health.fault(level, cause)
    assert health.report(1.0)[0] == ("ERROR", "c")
