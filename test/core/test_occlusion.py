"""An object's whole shape, on squares whose visible parts are given."""

from types import SimpleNamespace

import numpy as np
import pytest

from contour_tracker_ros.models.shape_memory import normalised
from contour_tracker_ros.tracks.occlusion import AmodalShape
from synthetic import rectangle, silhouette

SHAPE = 120, 400
STILL_CAMERA = np.indices(SHAPE, np.float32)[::-1].copy()  # where each pixel's scenery was


def block(x, y=50, width=20, height=20):
    return silhouette(rectangle(SHAPE, x, y, width, height))


def seen_as(amodal, visible, shift=(0, 0), zoom=1.0):
    """Update the whole shape with what a frame shows of it, without depth."""
    visible = visible or block(0, width=0)
    measurement = SimpleNamespace(
        visible=visible,
        expected=amodal.whole.moved(np.array(shift)).on(visible.window),
        was_object=amodal.whole.on(visible.window) > 0 if not amodal.occluded else visible.mask,
        foreign=np.zeros(SHAPE, bool),
        depth=None,
        motion=SimpleNamespace(past=visible.window, still=STILL_CAMERA),
    )
    shapes = normalised(block(0, 40, 40, 40))[None]
    amodal.update(measurement, np.array(shift, float), zoom, lambda: shapes, 1 / 30)
    return amodal


def test_a_square_that_passes_behind_a_wall_keeps_its_whole_shape():
    amodal, wall, states = (
        AmodalShape(block(100, 40, 40, 40)),
        rectangle(SHAPE, 140, 0, 50, 120),
        {},
    )
    for x in range(104, 200, 4):
        square = block(x, 40, 40, 40)
        seen_as(amodal, silhouette(square.mask & ~wall), shift=(4, 0))
        states[x] = amodal.occluded
        if amodal.occluded:
            assert amodal.centre == pytest.approx(square.centre, abs=3)
            assert square.overlap(amodal.whole) > 0.85 * max(square.area, amodal.whole.area)
    assert all(states[x] for x in range(112, 184, 4)) and not (states[104] or states[192])


def test_a_wholly_hidden_shape_moves_on_in_one_piece():
    amodal = AmodalShape(block(100, 40, 40, 40))
    for _ in range(5):
        seen_as(amodal, None, shift=(3, -1))
    assert amodal.occluded and amodal.whole.box == (114.5, 34.5, 154.5, 74.5)


def test_shrinking_with_distance_and_a_change_of_pose_are_no_occlusion():
    receding = AmodalShape(block(100, 40, 40, 40))
    for side in range(38, 18, -2):
        square = block(120 - side // 2, 60 - side // 2, side, side)
        assert not seen_as(receding, square, zoom=side / (side + 2)).occluded
        assert receding.size == pytest.approx(side)
    crouching = AmodalShape(block(100, 40, 40, 40))  # where it was, the background shows
    for height in range(36, 16, -4):
        assert not seen_as(crouching, block(100, 80 - height, 40, height)).occluded
