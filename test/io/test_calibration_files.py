import cv2
import numpy as np
import pytest

from contour_tracker_ros import Camera
from contour_tracker_ros.io.files.calibration import read_calibration

MATRIX = np.array([[500.5, 0, 320], [0, 510, 240], [0, 0, 1]])
LENS = [-0.25, 0.125, 0.001, -0.002]
KALIBR = """\
cam0:
  camera_model: pinhole
  intrinsics: [500.5, 510, 320, 240]
  distortion_model: radtan
  distortion_coeffs: [-0.25, 0.125, 0.001, -0.002]
  resolution: [640, 480]
"""
EUROC = """\
%YAML:1.0
# General sensor definitions.
sensor_type: camera
comment: VI-Sensor cam0 (MT9M034)

rate_hz: 20
resolution: [640, 480]
camera_model: pinhole
intrinsics: [500.5, 510, 320, 240] #fu, fv, cu, cv
distortion_model: radial-tangential
distortion_coefficients: [-0.25, 0.125, 1e-03, -0.002]
"""


def read(tmp_path, text):
    (tmp_path / "camera").write_text(text)
    return read_calibration(tmp_path / "camera", False)


def saved_by_opencv(suffix, **entries):
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for name, value in entries.items():
        storage.write(name, value)
    return storage.releaseAndGetString()


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
@pytest.mark.parametrize(
    "names", [("camera_matrix", "distortion_coefficients"), ("cameraMatrix", "dist_coeffs")]
)
def test_opencv_s_files(tmp_path, suffix, names):
    arrays = dict(zip(names, (MATRIX.astype(np.float32), np.c_[[*LENS, 0.5]]), strict=True))
    found = read(tmp_path, saved_by_opencv(suffix, image_Width=640, image_Height=480, **arrays))
    assert (found.camera, found.size) == (Camera(MATRIX, [*LENS, 0.5]), (640, 480))


def test_four_coefficients_need_their_model(tmp_path):
    arrays = {"camera_matrix": MATRIX, "distortion_coefficients": np.c_[LENS]}
    fisheye = read(tmp_path, saved_by_opencv(".yml", fisheye_model=1, **arrays))
    assert fisheye.camera == Camera(MATRIX, LENS, "equidistant")
    for flag in {}, {"fisheye_model": "0"}:
        with pytest.raises(ValueError, match="need a distortion_model"):
            read(tmp_path, saved_by_opencv(".yml", **flag, **arrays))


@pytest.mark.parametrize(
    ("text", "model"),
    [
        (KALIBR, "plumb_bob"),
        (KALIBR.replace("radtan", "equidistant"), "equidistant"),
        (EUROC, "plumb_bob"),
        (EUROC.partition("\n")[2], "plumb_bob"),
    ],
)
def test_kalibr_s_and_euroc_s_files(tmp_path, text, model):
    found = read(tmp_path, text)
    assert (found.camera, found.size) == (Camera(MATRIX, LENS, model), (640, 480))


@pytest.mark.parametrize(
    "text",
    [
        "500.5, 0.0, 320.0\n0.0, 510.0, 240.0\n0.0, 0.0, 1.0",
        "500.5\t0\t320\n0\t510\t240\n0\t0\t1\n",
        "[[500.5 0. 320.]\n [0. 510. 240.]\n [0. 0. 1.]]",
        "5.005e+02 0 320 45.7 0 510 240 -0.3 0 0 1 0.004\n",
        "500.5 0 320 0\n0 510 240 0\n0 0 1 0\n0 0 0 1\n",
    ],
)
def test_a_bare_matrix_is_a_pinhole(tmp_path, text):
    assert read(tmp_path, text).camera_for((640, 480)) == Camera(MATRIX)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (KALIBR + KALIBR.replace("cam0", "cam1"), "several cameras"),
        (KALIBR.replace("[500.5", "[0.9, 500.5"), "intrinsics needs 4 numbers"),
        (KALIBR.replace("radtan", "fov"), "not 'fov'"),
        (EUROC.replace("510,", "510"), r"\(9\): Missing ,"),
        ("P0: 500 0 320 0 0 500 240 0 0 0 1 0\n", "no camera_matrix.*3x3 matrix"),
        ("500 0 0\n0 500 0\n320 240 1\n", "must be"),
    ],
)
def test_an_unusable_file_names_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=f"camera: .*{cause}"):
        read(tmp_path, text)
