"""A camera's calibration, from a file of ROS, OpenCV or Kalibr, or from its bare matrix."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from contour_tracker_ros.io.files.text import ENCODING, naming
from contour_tracker_ros.io.messages.calibration import Calibration

_ARRAYS = {"camera_matrix": 9, "distortion_coefficients": 0, "projection_matrix": 12}
_OTHER_NAMES = {
    "cameramatrix": "camera_matrix",
    "cameraresolution": "resolution",
    **dict.fromkeys(("dist_coeffs", "distcoeffs", "distortion_coeffs"), "distortion_coefficients"),
}


def read_calibration(path: Path, rectified: bool, cropped: bool = False) -> Calibration:
    """Raises ValueError with the cause."""
    with naming(path):
        saved = _entries(_read(path))
        if "camera_matrix" not in saved:
            raise ValueError("it has no camera_matrix or intrinsics, and is no bare 3x3 matrix")
        lens = [name for name in saved if re.match("d$|dist(?!ortion_model)", name)]
        if lens and "distortion_coefficients" not in lens:  # or it would pass for a pinhole
            raise ValueError(f"{lens[0]} must be named distortion_coefficients")
        k, d, p = (_numbers(saved, name, count) for name, count in _ARRAYS.items())
        size = saved.get("image_width", 0), saved.get("image_height", 0)
        if not all(isinstance(side, int | float | str) for side in size):
            raise ValueError("image_width and image_height must be numbers")
        (is_fisheye,) = _numbers(saved, "fisheye_model", 1)
        model = "equidistant" if is_fisheye else str(saved.get("distortion_model") or "")
        if len(d) == 4 and any(d) and not (model or rectified):  # as many as a fisheye has
            raise ValueError("four coefficients need a distortion_model: plumb_bob or equidistant")
        model = "plumb_bob" if model in ("radtan", "radial-tangential") else model
        calibration = Calibration.of_arrays(k, d, p, model, size, rectified)
        calibration = replace(calibration, is_cropped=cropped)
        calibration.camera_for(calibration.size)
    return calibration


def _read(path: Path) -> Any:
    # Text that was copied from a web page has no-break spaces.
    data = path.read_bytes().replace("\N{NO-BREAK SPACE}".encode(), b" ")
    try:
        if not re.search(b"%YAML:|!!opencv-|<opencv_storage", data):
            return yaml.safe_load(data) if b":" in data else data.decode(ENCODING)
        storage = cv2.FileStorage()  # its constructor hides the cause of an error
        storage.open(data.decode(ENCODING), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        return _plain(storage.root())
    except (yaml.YAMLError, cv2.error) as error:
        raise ValueError(" ".join(str(error).rpartition("error: ")[2].split())) from error


def _plain(node: cv2.FileNode) -> Any:
    if node.isMap():
        return {name: _plain(node.getNode(name)) for name in node.keys()}  # noqa: SIM118
    if node.isSeq():
        return [_plain(node.at(index)) for index in range(node.size())]
    return node.string() if node.isString() else node.real()


def _entries(saved: Any) -> dict[str, Any]:
    """Under the names that ROS gives them."""
    if not isinstance(saved, dict):
        cells = re.findall(r'[^][\s,;"]+', str(saved))
        if len(cells) in (12, 16):  # a projection matrix, or one that is padded to 4x4
            cells = cells[:3] + cells[4:7] + cells[8:11]
        return {"camera_matrix": cells} if len(cells) == 9 else {}
    if "cam1" in saved:
        raise ValueError("it has several cameras; keep only the one that took the images, as cam0")
    camera = saved["cam0"] if isinstance(saved.get("cam0"), dict) else saved
    entries = {_OTHER_NAMES.get(str(k).lower(), str(k).lower()): v for k, v in camera.items()}
    if "intrinsics" in entries and "camera_matrix" not in entries:
        fx, fy, cx, cy = _numbers(entries, "intrinsics", 4)
        entries["camera_matrix"] = fx, 0, cx, 0, fy, cy, 0, 0, 1
    if "resolution" in entries and "image_width" not in entries:
        entries["image_width"], entries["image_height"] = _numbers(entries, "resolution", 2)
    return entries


def _numbers(saved: dict[str, Any], name: str, count: int) -> list[float]:
    """The entry's `data`, or zeros if it is absent. A count of 0 allows any."""
    entry = saved.get(name) or [0] * count
    data = entry.get("data") if isinstance(entry, dict) else entry
    try:
        numbers = np.array(data, float).ravel()  # also reads 1e-05, which is text to PyYAML
    except (TypeError, ValueError):
        raise ValueError(f"{name} must hold only numbers") from None
    if count not in (0, len(numbers)):
        raise ValueError(f"{name} needs {count} numbers under `data`, and has {len(numbers)}")
    return numbers.tolist()
