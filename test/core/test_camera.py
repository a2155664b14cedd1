"""The lens models, against OpenCV's."""

import cv2
import numpy as np
import pytest

from contour_tracker_ros import Camera
from contour_tracker_ros.geometry.transforms import mapped, rigid

MATRIX = np.array([[420.0, 0, 322.5], [0, 415.0, 236.0], [0, 0, 1]])
LENSES = pytest.mark.parametrize(
    ("model", "distortion"),
    [
        ("plumb_bob", (0, 0, 0, 0, 0)),
        ("plumb_bob", (-0.28, 0.09, 0.002, -0.001, -0.008)),
        ("rational_polynomial", (0.6, 0.1, 0.001, 0.002, 0.01, 0.9, 0.15, 0.005)),
        ("equidistant", (-0.03, 0.02, -0.01, 0.002)),
        ("equidistant", (0, 0, 0, 0)),  # which is still no pinhole
    ],
)
POINTS = np.random.default_rng(0).uniform((-1.2, -0.9, 1.5), (1.2, 0.9, 6), (200, 3))
POINTS[0] = 0, 0, 2
PIXELS = np.mgrid[0:639:9j, 0:479:7j].reshape(2, -1).T  # the corners too


@LENSES
def test_points_project_as_in_opencv_and_back_to_their_rays(model, distortion):
    camera, zero = Camera(MATRIX, distortion, model), np.zeros(3)
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixels = project(POINTS[:, None], zero, zero, MATRIX, np.array(distortion, float))[0][:, 0]
    assert camera.project(POINTS) == pytest.approx(pixels, abs=1e-6)
    assert camera.rays(pixels) == pytest.approx(POINTS[:, :2] / POINTS[:, 2:], abs=1e-7)


@LENSES
def test_every_pixel_comes_back_from_its_ray(model, distortion):
    camera = Camera(MATRIX + [[0, 0.7, 0], [0, 0, 0], [0, 0, 0]], distortion, model)
    points = np.column_stack([camera.rays(PIXELS), np.ones(len(PIXELS))])
    assert camera.project(3 * points) == pytest.approx(PIXELS, abs=1e-4)


@LENSES
def test_reprojection_is_a_transform_and_a_projection(model, distortion):
    camera, step = Camera(MATRIX, distortion, model), rigid(np.array([0, 0.1, 0.05, 0.2, 0, 0.1]))
    planes = (np.vstack([POINTS.T[:2], np.ones(len(POINTS))]) / POINTS[:, 2]).astype(np.float32)
    x, y, inverse = camera.reproject(planes[:2], planes[2], step)
    moved = mapped(step, POINTS)
    assert np.column_stack([x, y]) == pytest.approx(camera.project(moved), abs=1e-3)
    assert inverse == pytest.approx(1 / moved[:, 2], rel=1e-5)


@LENSES
def test_a_resized_camera_keeps_the_images_edges(model, distortion):
    camera = Camera(MATRIX, distortion, model)
    halved = camera.resized(0.5, 0.5).rays([(-0.5, -0.5), (319.5, 239.5)])
    assert halved == pytest.approx(camera.rays([(-0.5, -0.5), (639.5, 479.5)]))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.eye(4),), "3x3"),
        ((np.zeros((3, 3)),), "singular"),
        ((MATRIX.T,), "singular or no calibration"),
        ((MATRIX * [[-1], [1], [1]],), "above 0"),
        ((MATRIX * np.nan,), "finite"),
        (("K",), "array of numbers"),
        ((MATRIX, (0.1, np.inf)), "distortion must be finite"),
        ((MATRIX, (0.1,), "fisheye"), "one of plumb_bob"),
        ((MATRIX, (0.1,) * 8), "plumb_bob has 5 coefficients, not 8"),
    ],
)
def test_a_bad_calibration_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Camera(*arguments)
