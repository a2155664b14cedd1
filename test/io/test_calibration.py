from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from contour_tracker_ros.geometry.camera_frame import CameraFrame
from contour_tracker_ros.geometry.transform_buffer import TransformBuffer
from contour_tracker_ros.io.files.calibration import read_calibration
from contour_tracker_ros.io.messages.calibration import (
    Calibration,
    CameraView,
    align_depth,
    camera_info_topic,
    is_rectified,
)

K = [500.0, 0, 320, 0, 500, 240, 0, 0, 1]
P = [400.0, 0, 310, 0, 0, 400, 230, 0, 0, 0, 1, 0]
D = [-0.2, 0, 0, 0, 0]
POINT = np.array([[1.0, 0, 2]])
STILL = 0, 0, 0, 1
FILE = """\
image_width: 640
image_height: 480
camera_name: narrow_stereo
camera_matrix:
  rows: 3
  cols: 3
  data: [500.     ,   0.     , 320.     ,
           0.     , 500.     , 240.     ,
           0.     ,   0.     ,   1.     ]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-2e-1, 0.000000, 0.000000, 0.000000, 0.000000]
projection_matrix:
  rows: 3
  cols: 4
  data: [400, 0, 310, 0, 0, 400, 230, 0, 0, 0, 1, 0]
"""


def info(frame_id="", roi=(0, 0, 0, 0), **changes):
    fields = {
        "header": SimpleNamespace(frame_id=frame_id),
        "width": 640,
        "height": 480,
        "distortion_model": "plumb_bob",
        "r": np.eye(3).ravel(),
        "binning_x": 0,
        "binning_y": 0,
        "roi": SimpleNamespace(x_offset=roi[0], y_offset=roi[1], width=roi[2], height=roi[3]),
    }
    return SimpleNamespace(
        **fields | ({} if "K" in changes else {"k": K, "d": D, "p": P}) | changes
    )


def pixel(calibration, size=(640, 480)):
    return tuple(calibration.camera_for(size).project(POINT)[0])


@pytest.mark.parametrize(
    ("image", "sibling", "rectified"),
    [
        ("/camera/color/image_raw", "/camera/color/camera_info", False),
        ("/left/image_rect_color/compressed", "/left/camera_info", True),
        ("/depth/image_rect_raw/compressedDepth", "/depth/camera_info", True),
        ("/zed/rgb/color/rect/image", "/zed/rgb/color/rect/camera_info", True),
        ("left-rect", "camera_info", True),
        ("Drive 3 Rectified.mp4", "camera_info", True),
        ("/direct/image", "/direct/camera_info", False),
        ("/image", "/camera_info", False),
    ],
)
def test_a_topic_s_name_gives_its_calibration(image, sibling, rectified):
    assert (camera_info_topic(image), is_rectified(image)) == (sibling, rectified)
    assert is_rectified(image, "true") and not is_rectified(image, "false")


@pytest.mark.parametrize(("rectified", "expected"), [(False, (557.5, 240)), (True, (510, 230))])
def test_raw_images_get_k_and_d_and_rectified_ones_p(tmp_path, rectified, expected):
    (tmp_path / "ost.yaml").write_text(FILE.replace("  ", "\xa0 "), "utf-8-sig", newline="\r\n")
    for calibration in (
        Calibration.from_message(info(), rectified),
        Calibration.from_message(info(K=np.array(K), D=np.array(D), P=np.array(P)), rectified),
        read_calibration(tmp_path / "ost.yaml", rectified),
    ):
        assert pixel(calibration) == pytest.approx(expected)


def test_whichever_of_k_and_p_is_filled_in_serves():
    assert pixel(Calibration.from_message(info(k=[0.0] * 9), False)) == pytest.approx((510, 230))
    assert pixel(Calibration.from_message(info(p=[0.0] * 12), True)) == pytest.approx((570, 240))
    with pytest.raises(ValueError, match="not calibrated"):
        Calibration.from_message(info(k=[0.0] * 9, p=[np.nan] * 12), True)


def test_only_a_stated_crop_and_binning_explain_another_size():
    part = Calibration.from_message(info(roi=(100, 40, 480, 200), binning_x=2, binning_y=2), True)
    assert pixel(part, (240, 100)) == pytest.approx((205, 95))
    with pytest.raises(ValueError, match="is for 640x480, but the image is 320x240"):
        pixel(Calibration.from_message(info(), True), (320, 240))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no camera_matrix"),
        ("camera_matrix: [", "line 1"),
        (FILE.replace("320.     ,", ""), "camera_matrix needs 9 numbers under `data`, and has 8"),
        (FILE.replace("-2e-1", "k1"), "distortion_coefficients must hold only numbers"),
        (FILE.replace("distortion_coefficients", "dist_coeff"), "dist_coeff must be named"),
        (FILE.replace("640", ""), "image_width and image_height must be numbers"),
        (FILE.replace("plumb_bob", "double_sphere"), "double_sphere"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, cause):
    (tmp_path / "ost.yaml").write_text(text)
    with pytest.raises(ValueError, match=f"ost.yaml: .*{cause}"):
        read_calibration(tmp_path / "ost.yaml", False)


@pytest.mark.parametrize("scale", [0.5, 2 / 3, 0.75, 1.5, 2])
def test_a_matrix_of_another_size_is_refused_unless_the_image_is_a_crop(tmp_path, scale):
    message = info(k=np.multiply(K, [scale] * 8 + [1]))
    with pytest.raises(ValueError, match="principal point.*640x480.*--cropped"):
        pixel(Calibration.from_message(message, False))
    assert pixel(Calibration.from_message(message, False, cropped=True))
    file = tmp_path / "ost.yaml"
    file.write_text(FILE.replace("320. ", f"{320 * scale}").replace("240. ", f"{240 * scale}"))
    with pytest.raises(ValueError, match="ost.yaml: the principal point"):
        read_calibration(file, False)
    assert pixel(read_calibration(file, False, cropped=True))


def test_eight_coefficients_are_the_rational_model_even_as_plumb_bob():
    lens = [0.3, -0.1, 0, 0, 0.02, 0.25, -0.1, 0.02]
    expected = cv2.projectPoints(
        POINT, np.zeros(3), np.zeros(3), np.reshape(K, (3, 3)), np.array(lens)
    )
    assert pixel(Calibration.from_message(info(d=lens), False)) == pytest.approx(
        expected[0].ravel()
    )


def mount(message, topic, frame, links=(), rectified=True):
    transforms = TransformBuffer()
    for child, x in links:
        transforms.add("housing", child, (x, 0, 0), STILL)
    stereo = Calibration.from_message(message, rectified).pose_in_pair(frame)
    return CameraFrame(topic, "auto").mount(frame, stereo, transforms)


@pytest.mark.parametrize(
    ("topic", "info_frame", "image_frame", "links", "offset"),
    [
        ("/right/image", "left", "left", [("left", 0), ("right", 0.12)], 0.12),
        ("/front_right/right/image", "front_right_left", "front_right_left", [], 0.12),
        ("/infra2/image", "infra1", "infra2", [], 0),
        ("/zed/right/image", "zed_right", "zed_right", [], 0),
        ("/oak/left/image", "oak_left", "oak_left", [("oak_left", 0), ("oak_right", 0.12)], 0),
        ("/cam1/image", "cam1", "cam1", [("cam0", 0), ("cam1", 0.12)], 0),
        ("/cam1/image", "cam0", "cam0", [("cam0", 0), ("cam1", 0.12)], 0.12),
    ],
)
def test_a_stereo_baseline_counts_only_in_the_first_camera_s_frame(
    topic, info_frame, image_frame, links, offset
):
    message = info(info_frame, p=[*P[:3], -48, *P[4:]])
    assert mount(message, topic, image_frame, links)[0, 3] == pytest.approx(offset)


def test_r_turns_only_a_raw_image_s_rays_and_only_if_it_is_a_rotation():
    turn = cv2.Rodrigues(np.array([0, 0.025, 0.01]))[0]
    assert np.array_equal(mount(info(r=turn.ravel()), "", "", rectified=False)[:3, :3], turn)
    reset = np.where(np.eye(3), 1, turn)  # as depthai-ros leaves it
    for r, rectified in (turn, True), (np.zeros(9), False), (reset, False):
        assert np.array_equal(mount(info(r=r.ravel()), "", "", rectified=rectified), np.eye(4))


def view(frame_id, size, focal):
    matrix = focal, 0, (size[0] - 1) / 2, 0, focal, (size[1] - 1) / 2, 0, 0, 1
    return CameraView(frame_id, size, Calibration(matrix, (), "plumb_bob", size, frame_id))


def board(seen_from, x=0.0):
    """The depth of a board 0.6 m wide at 2 m, before a wall at 5 m, for a camera at x."""
    (width, height), focal = seen_from.size, seen_from.calibration.matrix[0]
    across = x + 2 * (np.arange(width) - (width - 1) / 2) / focal
    return np.tile(np.where(abs(across - 0.5) < 0.3, 2, 5), (height, 1)).astype(np.float32)


@pytest.mark.parametrize(("depth_frame", "baseline"), [("depth", 0.15), ("colour", 0)])
def test_depth_from_another_camera_is_registered(depth_frame, baseline):
    image, source = view("colour", (640, 480), 610), view(depth_frame, (848, 480), 425)
    transforms = TransformBuffer()
    transforms.add("colour", "depth", (baseline, 0, 0), STILL)
    aligned = align_depth(board(source, baseline), source, image, transforms, 0, 0)
    height, width = aligned.shape
    assert abs(width * 3 / 4 - height) <= 1
    expected = board(view("", (width, height), 610 * width / 640))
    assert np.nanmean(abs(aligned - expected) > 0.01) < 0.01
    assert (aligned[expected == 2] == 2).mean() > 0.97  # the wall never shows through the board
    shadow = baseline * 610 * (1 / 2 - 1 / 5) / 640  # the wall that only the colour camera sees
    assert np.isnan(aligned).mean() == pytest.approx(shadow, abs=0.01)


def test_aligned_depth_passes_at_any_resolution_and_other_depth_is_refused():
    image, transforms = view("colour", (640, 480), 610), TransformBuffer()
    depth = np.ones((240, 320), np.float32)
    for source in view("/colour", (320, 240), 305), CameraView("", (320, 240), None):
        assert align_depth(depth, source, image, transforms, 0, 0) is depth
    scannet = view("colour", (1296, 968), 1170)
    assert align_depth(depth, CameraView("", (640, 480), None), scannet, transforms, 0, 0) is depth
    for source, cause in (
        (CameraView("colour", (848, 480), None), "not aligned.*848x480, and the image 640x480"),
        (
            CameraView("depth", (320, 240), None),
            "in depth, is not aligned.*depth has no camera_info",
        ),
        (view("depth", (320, 240), 305), "cannot be registered: TF has no frame"),
    ):
        with pytest.raises(ValueError, match=cause):
            align_depth(depth, source, image, transforms, 0, 0)
