import json
import subprocess
import sys
from dataclasses import replace

import numpy as np

from contour_tracker_ros import MemoryStatus, Result, Track, draw_overlay, result_record
from contour_tracker_ros.io.run.drawing import (
    AMBER,
    MOVING,
    STILL,
    TILE,
    draw_memory,
    track_colour,
    trim_margin,
)
from contour_tracker_ros.io.run.records import read_status, status_values, track_record
from contour_tracker_ros.result import Candidate, Debug, FeatureReport
from made_runs import GREY, box_result, box_track, driving_pose, metric

SQUARE = np.array([[40, 40], [119, 40], [119, 99], [40, 99]], np.float32)
TRACK = Track(
    7, "tracking", 0.91234567, (SQUARE,), (40, 40, 80, 60), (79.5, np.float32(69.5)), (1 / 3, 0),
    MemoryStatus(3, 20, np.float32(0.5), np.int64(4), 1),
)  # fmt: skip
FEATURES = FeatureReport(
    np.arange(2), np.float32([(20, 100), (40, 100)]), np.zeros((2, 2)), np.array([False, True])
)
IGNORED = np.tile(np.arange(160) >= 150, (120, 1))
DEBUG = Debug(FEATURES, (Candidate((60, 60, 30, 20), "too small"),), IGNORED, GREY, None, None)


def colours(patch):
    return len(np.unique(patch.reshape(-1, 3), axis=0))


def test_neighbouring_ids_have_clearly_different_colours():
    palette = np.array([track_colour(track_id) for track_id in range(1, 11)])
    distances = np.linalg.norm(palette[:, None] - palette, axis=2)
    assert distances[np.triu_indices(10, 1)].min() > 50


def test_the_visible_part_is_tinted_and_the_hidden_part_hatched():
    labels = np.zeros((120, 160), np.uint16)
    labels[40:100, 40:80] = 7
    labels[60:80, 50:70] = 0  # a hole, which is not hidden
    overlay = draw_overlay(GREY, Result(labels, (TRACK,)))
    assert (GREY == 100).all()
    assert np.abs(overlay[70, 40] - np.array(track_colour(7))).max() < 10
    assert np.abs(overlay[45:55, 45:75] - (70 + 0.3 * np.array(track_colour(7)))).max() <= 1
    assert colours(overlay[50:90, 90:110]) == 2
    assert (overlay[65:75, 55:65] == 100).all() and (overlay[105:] == 100).all()


def test_a_track_that_is_wholly_hidden_or_outside_the_view():
    nothing = np.zeros((120, 160), np.uint16)
    hidden = replace(TRACK, state="occluded")
    assert colours(draw_overlay(GREY, Result(nothing, (hidden,)))[50:90, 50:110]) == 2
    for shift in -500, 500:
        gone = replace(hidden, polygons=(SQUARE + shift,), box=(40 + shift, 40 + shift, 80, 60))
        assert (draw_overlay(GREY, Result(nothing, (gone,)))[30:90] == 100).all()


def test_tags_of_tracks_in_one_place_do_not_cover_each_other():
    tracks = [box_track(n, (60, 80, 30, 30), **metric((0, 0, 3), (1, 0, 0), 3)) for n in (1, 2)]
    first, both = (draw_overlay(GREY, box_result(tracks[:n]))[:77] for n in (1, 2))
    tag = (first != 100).any(axis=2)
    assert (
        np.array_equal(both[tag], first[tag]) and (both != 100).any(axis=2).sum() > 1.9 * tag.sum()
    )


def test_the_debug_drawing_has_verdicts_candidates_and_ignored_areas():
    overlay = draw_overlay(GREY, box_result([]), DEBUG)
    assert [tuple(overlay[at]) for at in ((100, 20), (100, 40), (79, 70))] == [STILL, MOVING, AMBER]
    assert colours(overlay[42:56, 55:95]) > 2  # the reason
    assert overlay[:, 150:].max() < 60 and (overlay[:, 140:150] == 100).all()


def test_a_blind_frame_says_so():
    assert (draw_overlay(GREY, box_result([])) == 100).all()
    assert tuple(draw_overlay(GREY, box_result([], problems={"dark"}))[1, 1]) == AMBER


def test_the_memory_strip_has_a_row_a_track_in_priority_order():
    full, empty = np.ones((8, 8), bool), np.zeros((8, 8), bool)
    strip = draw_memory({5: [empty, full], 2: [full] * 21})
    centres = strip[TILE // 2 :: TILE, TILE + TILE // 2 :: TILE]
    assert (centres == track_colour(2)).all(axis=2).sum(axis=1).tolist() == [20, 1, 0]
    assert (centres[2] == track_colour(5)).all(axis=1).nonzero()[0].tolist() == [1]
    assert draw_memory({}).shape == (TILE, strip.shape[1], 3)


def test_trimming_keeps_every_shape_whole_and_centred():
    shapes = np.zeros((2, 20, 20), bool)
    shapes[0, 8:12, 8:12] = shapes[1, 9:11, 9:15] = True
    assert np.array_equal(trim_margin(shapes), shapes[:, 4:16, 4:16])


def test_a_record_is_plain_json():
    track = replace(TRACK, label="dog", **metric(np.float32([1.23456, 0, 1]), (0, 1 / 3, 0), 2.0))
    result = Result(
        None, (track,), "fixed", driving_pose(2), (np.int64(7), 0), ("too old",), {"frozen", "dark"}
    )
    assert json.loads(json.dumps(result_record(result, DEBUG))) == {
        "coordinate_frame": "fixed",
        "pose": driving_pose(2).tolist(),
        "problems": ["dark", "frozen"],
        "prompted": [7, 0],
        "untracked": [],
        "refusals": ["too old"],
        "candidates": [{"box": [60, 60, 30, 20], "reason": "too small"}],
        "tracks": [
            {
                "id": 7,
                "state": "tracking",
                "confidence": 0.9123,
                "existence": 1.0,
                "label": "dog",
                "box": [40, 40, 80, 60],
                "centre": [79.5, 69.5],
                "velocity": [0.33, 0],
                "visible_box": [0, 0, 0, 0],
                "visible_fraction": 1,
                "range": 2,
                "gap": None,
                "position": [1.2346, 0, 1],
                "linear_velocity": [0, 0.3333, 0],
                "size": [0.3, 0.5, 1.7],
                "position_covariance": np.diag([0.01, 0.02, 0.03]).tolist(),
                "velocity_covariance": np.diag([0.04, 0.05, 0.06]).tolist(),
                "memory": {"size": 3, "capacity": 20, "match": 0.5, "added": 4, "forgotten": 1},
                "polygons": [SQUARE.tolist()],
            }
        ],
    }


def test_a_status_has_the_same_names_and_counts_the_polygons():
    values, record = status_values(TRACK), track_record(TRACK)
    assert (values["state"], values["box"]) == ("tracking", "[40.0, 40.0, 80.0, 60.0]")
    assert (values["label"], values["position"]) == ('""', "null")
    memory = {f"memory.{name}": value for name, value in record.pop("memory").items()}
    assert read_status(values) == record | memory | {"polygons": 1}


def test_the_library_s_records_and_drawing_load_no_file_formats():
    heavy = "av", "jinja2", "mcap", "rosbags"
    check = f"import sys, contour_tracker_ros; assert not set({heavy}) & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
