import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from contour_tracker_ros import result_record
from contour_tracker_ros.depth.sensor import PATIENCE
from contour_tracker_ros.evaluation.history import REPORTED_AFTER, gather_history
from contour_tracker_ros.evaluation.report.clip import ClipReport, report_clip
from contour_tracker_ros.evaluation.report.page import REASONS, write_report
from contour_tracker_ros.evaluation.report.viewer import plan_axes, viewer_data
from contour_tracker_ros.evaluation.runs import load_run
from contour_tracker_ros.intake import LONGEST_REPEAT
from contour_tracker_ros.scene_motion.odometry import COMPARISON_TIME, LONGEST_GAP
from made_runs import SIZE, box_result, box_track, driving_pose, metric, write_run

BOX = 10, 40, 20, 40
HIDDEN = {"state": "occluded", "visible_box": (0, 0, 0, 0), "visible_fraction": 0}


def history_of(results):
    records = ({"time": index / 10} | result_record(each) for index, each in enumerate(results))
    return gather_history(records, SIZE[0])


def test_a_track_s_times_include_its_return_and_its_passage_ahead():
    walk = [[box_track(4, (10 * index, 40, 15, 40))] for index in range(12)]
    walk[0] = walk[4] = walk[5] = []
    walk[2] = [box_track(4, BOX, **HIDDEN)]
    track = history_of(map(box_result, walk)).tracks[4]
    assert track.present.spans == [[0.1, 0.3], [0.6, 1.1]] and track.occluded.spans == [[0.2, 0.2]]
    assert (track.first, track.last, track.ahead) == (0.1, 1.1, 0.7)
    assert track.nearest is None and track.fastest is None


def test_neither_a_prediction_nor_one_bad_frame_sets_a_record():
    speeds = [1.0] * 12 + [1.5] * 12
    speeds[3] = 9
    tracks = [
        box_track(1, BOX, **metric((0, 0, 0), (0, speed, 0), 2 + abs(index - 7)))
        for index, speed in enumerate(speeds)
    ]
    tracks += [box_track(1, BOX, **HIDDEN, **metric((0, 0, 0), (5, 0, 0), 0.1))] * 10
    track = history_of(box_result([each]) for each in tracks).tracks[1]
    assert track.nearest == (2, 0.7) and track.fastest.value == 1.5


def test_a_sensor_s_fault_is_marked_from_its_start_and_only_once():
    reported = {"no_depth": range(100, 110), "bad_depth": range(110, 115)}
    reported |= {"no_pose": range(135, 140), "dark": range(50, 52)}
    history = history_of(
        box_result([], problems=frozenset(name for name in reported if index in reported[name]))
        for index in range(150)
    )
    assert {name: each.spans for name, each in history.problems.items()} == {
        "dark": [[5.0, 5.1]],
        "no_depth": [[9.5, 10.9]],
        "bad_depth": [[11.0, 11.4]],
        "no_pose": [[12.5, 13.9]],
    }


def test_the_delays_of_faults_are_the_tracker_s():
    assert {name: delay for name, (_, delay) in REPORTED_AFTER.items()} == {
        "frozen": LONGEST_REPEAT,
        "no_depth": PATIENCE,
        "bad_depth": PATIENCE,
        "no_pose": LONGEST_GAP,
        "bad_pose": COMPARISON_TIME,
    }


def test_the_page_explains_every_reason_that_the_manual_does():
    manual = (Path(__file__).parents[2] / "docs/review.md").read_text("utf-8")
    table = manual.partition("| Reason |")[2].partition("\n\n")[0]
    assert set(re.findall(r"^\| (.+?) \|", table, re.MULTILINE)) == set(REASONS)


def test_the_plan_leaves_out_positions_in_the_optical_frame():
    track = box_track(1, BOX, **metric((5, 2, 1), (0, 0, 0), 4))
    fixed = [box_result([track], frame="fixed", pose=driving_pose(x)) for x in (0, 1)]
    data = viewer_data(history_of([*fixed, box_result([track])]))
    assert data["robot"] == [[0, 0, 0, 1.571], [0.1, 0, 1, 1.571]]
    assert data["tracks"][0]["path"] == [[0, -2, 5], [0.1, -2, 5]]


@pytest.mark.parametrize(
    ("pitch", "turn"),
    [(0, (0, 0, 0)), (30, (0, 0, 70)), (90, (0, 0, 0)), (0, (90, -90, 0)), (0, (180, 0, 0))],
)
def test_the_plan_is_seen_from_above_whatever_the_frame(pitch, turn):
    pose = driving_pose(0)
    pose[:3, :3] = pose[:3, :3] @ Rotation.from_euler("x", -pitch, degrees=True).as_matrix()
    frame = Rotation.from_euler("xyz", turn, degrees=True).as_matrix()
    pose[:3] = frame @ pose[:3]
    assert plan_axes(pose[None]) @ frame == pytest.approx(np.array([(0, -1, 0), (1, 0, 0)]))


def test_lines_with_only_the_first_release_s_fields_are_reported(tmp_path):
    write_run(tmp_path, [box_result([box_track(3, BOX)])] * 3, fps=5)
    track = {"id": 3, "state": "tracking", "confidence": 0.5, "box": BOX}
    lines = ({"frame": i, "name": f"{i:06d}", "stamp_ns": 7, "tracks": [track]} for i in range(3))
    (tmp_path / "tracks.jsonl").write_text("\n".join(map(json.dumps, lines)))
    history = report_clip("old", load_run(tmp_path), None).history.tracks[3]
    assert (history.first, history.last, history.confidence) == (0, 0.4, 0.5)


@pytest.mark.parametrize("separator", ",;\t")
def test_text_is_no_formula_whatever_a_spreadsheet_splits_on(tmp_path, separator):
    texts = "=1+2", "a;=1+2", "a\t@b", "a\n-1", 'a; "+1', "a,=1"
    write_report(tmp_path, "title", [ClipReport(text, error=text) for text in texts])
    with (tmp_path / "scores.csv").open(newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
    assert cells and not any(cell.lstrip(' "').startswith(tuple("=+-@")) for cell in cells)
