import pytest

from contour_tracker_ros.cli import main
from contour_tracker_ros.evaluation.runs import load_run, load_run_truth
from contour_tracker_ros.evaluation.scoring.differences import find_differences
from made_runs import box_result, box_track, write_run

A, B, C, D = ((x, 10, 20, 20) for x in (0, 40, 80, 120))


def made(folder, *lives, **details):
    """Ten frames at 10 Hz. A life is an id, a box and the frames in which it is there."""
    frames = [[box_track(n, box) for n, box, when in lives if at in when] for at in range(10)]
    return write_run(folder, list(map(box_result, frames)), **details)


def rows(run, other):
    found = find_differences(load_run(run), load_run_truth(other)).rows
    return [(r.kind, r.track, r.other, round(r.seconds, 3), r.when.frames) for r in found]


@pytest.fixture
def other(tmp_path):
    # In a folder of masks, 255 beside 1 would be void.
    return made(tmp_path / "other", (1, A, range(10)), (255, B, range(2, 6)), hindsight=True)


def test_eval_says_what_was_late_missed_and_invented(tmp_path, other, capfd):
    live = made(tmp_path / "live", (4, A, range(3, 10)), (5, C, (6, 8)))
    assert main(["eval", str(live), "--truth", str(other)]) == 0
    assert capfd.readouterr().out.splitlines()[3:-1] == [
        "Objects in the other run: 2. Found late: 1 (median 0.30 s, at most 0.30 s). Missed: 1. "
        "Tracks in this run: 2. Invented: 1.",
        "difference  this run  other run  seconds  when",
        "missed             -       #255     0.40  0.20 to 0.50 s",
        "late              #4         #1     0.30  0.00 to 0.20 s",
        "invented          #5          -     0.20  0.60 s, 0.80 s",
    ]
    page = (live / "report.html").read_text("utf-8")
    table = page.partition('class="differences"')[2].partition("</table>")[0]
    assert "#255" in table and 'data-time="0.8"' in table


def test_losses_switches_strays_and_outlines(tmp_path, other):
    first = (1, A, (0, 1)), (1, D, (2, 3, 4))
    live = made(tmp_path / "live", *first, (2, A, range(4, 10)), (3, (40, 10, 5, 20), range(2, 6)))
    assert rows(live, other) == [
        ("outline", 3, 255, 0.4, 4),
        ("strayed", 1, 1, 0.3, 3),
        ("lost", 1, 1, 0.2, 2),
        ("switched", 2, 1, 0.1, 1),
    ]


def test_other_ids_another_rate_and_an_object_in_parts_are_no_difference(tmp_path, other):
    halves = (7, (0, 10, 20, 8), range(10)), (8, (0, 18, 20, 12), range(10))
    live = made(tmp_path / "live", *halves, (1, B, range(2, 6)), fps=20)
    assert rows(live, other) == rows(other, live) == []


def test_runs_of_bags_pair_by_stamp_where_both_have_frames(tmp_path):
    live = made(tmp_path / "live", (1, A, range(7, 10)), topic="/image")
    other = made(tmp_path / "other", (1, A, range(10)), topic="/image", start=0.5)
    assert rows(live, other) == [("late", 1, 1, 0.2, 2)]


def test_other_inputs_are_warned_of_and_mask_values_are_refused(tmp_path, capfd):
    one, two = (made(tmp_path / name, input=f"{name}.mp4") for name in "ab")
    assert main(["eval", str(one), "--truth", str(two), "--void", "1"]) == 1
    assert "is a run" in capfd.readouterr().err
    assert main(["eval", str(one), "--truth", str(two)]) == 0
    assert "different inputs" in capfd.readouterr().err
