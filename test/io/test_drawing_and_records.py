import json
from dataclasses import replace

import numpy as np

from contour_tracker_ros import MemoryStatus, Result, Track
from contour_tracker_ros.io.drawing import (
    TILE,
    draw_memory,
    draw_overlay,
    track_colour,
    trim_margin,
)
from contour_tracker_ros.io.records import status_values, track_record

SQUARE = np.array([[40, 40], [119, 40], [119, 99], [40, 99]], np.float32)
TRACK = Track(
    7, "tracking", 0.91234567, (SQUARE,), (40, 40, 80, 60), (79.5, np.float32(69.5)), (1 / 3, 0),
    MemoryStatus(3, 20, np.float32(0.5), np.int64(4), 1),
)  # fmt: skip
GREY = np.full((120, 160, 3), 100, np.uint8)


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
    assert json.loads(json.dumps(track_record(TRACK))) == {
        "id": 7,
        "state": "tracking",
        "confidence": 0.9123,
        "box": [40, 40, 80, 60],
        "centre": [79.5, 69.5],
        "velocity": [0.33, 0],
        "memory": {"size": 3, "capacity": 20, "match": 0.5, "added": 4, "forgotten": 1},
        "polygons": [SQUARE.tolist()],
    }


def test_a_status_has_the_same_names_and_counts_the_polygons():
    assert status_values(TRACK) == {
        "id": "7",
        "state": "tracking",
        "confidence": "0.9123",
        "box": "[40.0, 40.0, 80.0, 60.0]",
        "centre": "[79.5, 69.5]",
        "velocity": "[0.33, 0.0]",
        "polygons": "1",
        "memory.size": "3",
        "memory.capacity": "20",
        "memory.match": "0.5",
        "memory.added": "4",
        "memory.forgotten": "1",
    }
