"""What goes into markers and clouds. It needs no ROS."""

import numpy as np
import pytest

from contour_tracker_ros import Camera, MemoryStatus, Track
from contour_tracker_ros.geometry.transforms import rigid
from contour_tracker_ros.io.messages.static_mask import static_depth, static_mask
from contour_tracker_ros.result import FeatureReport
from contour_tracker_ros.ros.outputs.features import feature_points
from contour_tracker_ros.ros.outputs.outline import SEGMENTS, segments
from contour_tracker_ros.ros.outputs.pinhole import Pinhole

P = np.array([[500.0, 0, 320, -30], [0, 400, 240, 0], [0, 0, 1, 0]])


def track_with(*polygons):
    rings = tuple(np.float32(polygon).reshape(-1, 2) for polygon in polygons)
    return Track(
        3, "tracking", 1.0, rings, (0, 0, 1, 1), (0, 0), (0, 0), MemoryStatus(0, 0, 0, 0, 0)
    )


def test_lifted_pixels_project_back_through_p():
    rng = np.random.default_rng(0)
    pixels, depths = rng.uniform(0, 640, (50, 2)), rng.uniform(0.3, 30, 50)
    points = Pinhole(Camera(P[:, :3]), rigid(np.array([0, 0, 0, 0.06, 0, 0]))).lift(pixels, depths)
    projected = np.c_[points, np.ones(50)] @ P.T
    assert projected[:, :2] / projected[:, 2:] == pytest.approx(pixels)
    assert points[:, 2] == pytest.approx(depths)


def test_the_nominal_pinhole_spans_its_field_of_view():
    edges = Pinhole.nominal((100, 50), 90).lift(np.array([[-0.5, 24.5], [99.5, 24.5]]), 1.0)
    assert edges == pytest.approx(np.array([[-1, 0, 1], [1, 0, 1]]))


def test_features_keep_their_id_motion_and_class():
    report = FeatureReport(
        np.array([4, 9]),
        np.array([[1, 2], [3, 4]]),
        np.array([[5, 6], [7, 8]]),
        np.array([0, 1]) > 0,
    )
    assert feature_points(report).tolist() == [(1, 2, 0, 4, 5, 6, 0), (3, 4, 0, 9, 7, 8, 1)]


def test_the_static_mask_is_zero_on_movers_their_margin_and_ignored_pixels():
    movers, ignored = np.bool_([[0, 0, 0, 1, 0, 0, 0]]), np.uint8([[0, 0, 0, 0, 0, 0, 1]])
    assert static_mask(movers, ignored, 1).tolist() == [[255, 255, 0, 0, 0, 255, 0]]
    assert static_mask(movers, None, 0).tolist() == [[255, 255, 255, 0, 255, 255, 255]]


@pytest.mark.parametrize("kind, unknown", [(np.uint16, 0), (np.float32, np.nan)])
def test_static_depth_keeps_its_unit_and_takes_the_image_s_size(kind, unknown):
    depth = static_depth(kind([[5, 7]]), np.uint8([[255, 0, 255, 255]] * 2))
    assert depth.dtype == kind
    np.testing.assert_array_equal(depth, [[5, unknown, 7, 7]] * 2)


def test_a_visible_outline_is_closed_and_bounded_in_size():
    seen, recovered = segments(
        track_with([[0, 0], [999, 0], [999, 499], [0, 499]]), np.full((500, 1000), 3, np.uint16)
    )
    assert not len(recovered)
    assert len(seen) == pytest.approx(SEGMENTS, abs=1)
    assert seen[:, 1] == pytest.approx(np.roll(seen[:, 0], -1, axis=0))


@pytest.mark.parametrize("polygons", [[], [[]], [[5, 5]], [[[-90, -90], [-50, 400], [700, 0]]]])
def test_odd_polygons_give_finite_segments(polygons):
    for part in segments(track_with(*polygons), np.zeros((20, 20), np.uint16)):
        assert part.shape[1:] == (2, 2)
        assert np.isfinite(part).all()
