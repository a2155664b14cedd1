"""What goes into markers and clouds. It needs no ROS."""

import numpy as np
import pytest

from contour_tracker_ros import Camera, MemoryStatus, Track
from contour_tracker_ros.io.records import label_boxes
from contour_tracker_ros.io.static_mask import static_mask
from contour_tracker_ros.result import FeatureReport
from contour_tracker_ros.ros.outline import SEGMENTS, segments
from contour_tracker_ros.ros.pinhole import Pinhole
from contour_tracker_ros.ros.points import MAX_POINTS, feature_points, object_points, surfaces

P = np.array([[500.0, 0, 320, -30], [0, 400, 240, 0], [0, 0, 1, 0]])


def track_with(*polygons):
    rings = tuple(np.float32(polygon).reshape(-1, 2) for polygon in polygons)
    return Track(
        3, "tracking", 1.0, rings, (0, 0, 1, 1), (0, 0), (0, 0), MemoryStatus(0, 0, 0, 0, 0)
    )


def test_lifted_pixels_project_back_through_p():
    rng = np.random.default_rng(0)
    pixels, depths = rng.uniform(0, 640, (50, 2)), rng.uniform(0.3, 30, 50)
    points = Pinhole(Camera(P[:, :3]), np.array([0.06, 0, 0])).lift(pixels, depths)
    projected = np.c_[points, np.ones(50)] @ P.T
    assert projected[:, :2] / projected[:, 2:] == pytest.approx(pixels)
    assert points[:, 2] == pytest.approx(depths)


def test_the_nominal_pinhole_spans_its_field_of_view():
    edges = Pinhole.nominal((100, 50), 90).lift(np.array([[-0.5, 24.5], [99.5, 24.5]]), 1.0)
    assert edges == pytest.approx(np.array([[-1, 0, 1], [1, 0, 1]]))


def test_points_leave_out_holes_edges_and_background_that_shows_through():
    labels, depth = np.zeros((60, 80), np.uint16), np.full((60, 80), 8.0, np.float32)
    labels[10:30, 10:30], labels[40:42, 50:53], labels[50:58, 5:15] = 7, 300, 9
    depth[10:30, 10:30] = 2.3  # a blend at the edge
    depth[12:28, 12:28] = 2.0
    depth[15, 15], depth[16, 16], depth[17, 17] = np.nan, 0, 8.0
    depth[40:42, 50:53], depth[50:58, 5:15] = 4.0, np.nan

    boxes = label_boxes(labels) | {11: (0, 0, 0, 0)}
    points = object_points(surfaces(labels, boxes, depth), Pinhole(Camera(np.eye(3))))
    assert set(points["id"]) == {7, 300}
    assert points["z"][points["id"] == 7].tolist() == [2.0] * (16 * 16 - 3)
    assert points[points["id"] == 300][0].tolist() == (200.0, 160.0, 4.0, 300)


def test_a_large_object_is_sampled_all_over_from_reduced_depth():
    labels, depth = np.ones((480, 640), np.uint16), np.full((240, 320), 1500, np.uint16)
    depth[:, 160:] = 1700
    [surface] = surfaces(labels, label_boxes(labels), depth).values()
    assert surface.depths == pytest.approx(np.where(surface.pixels[:, 0] < 320, 1.5, 1.7))
    assert len(surface.pixels) == MAX_POINTS
    assert (np.ptp(surface.pixels, axis=0) > (600, 450)).all()


def test_no_objects_make_an_empty_cloud():
    assert object_points({}, Pinhole(Camera(np.eye(3)))).shape == (0,)


def test_features_keep_their_id_motion_and_class():
    report = FeatureReport(
        np.array([4, 9]),
        np.array([[1, 2], [3, 4]]),
        np.array([[5, 6], [7, 8]]),
        np.array([0, 1]) > 0,
    )
    assert feature_points(report).tolist() == [(1, 2, 0, 4, 5, 6, 0), (3, 4, 0, 9, 7, 8, 1)]


def test_the_static_mask_is_zero_on_movers_their_margin_and_ignored_pixels():
    labels, ignored = np.uint16([[0, 0, 0, 256, 0, 0, 0]]), np.uint8([[0, 0, 0, 0, 0, 0, 1]])
    assert static_mask(labels, ignored, 1).tolist() == [[255, 255, 0, 0, 0, 255, 0]]
    assert static_mask(labels, None, 0).tolist() == [[255, 255, 255, 0, 255, 255, 255]]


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
