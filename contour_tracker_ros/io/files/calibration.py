"""A camera's calibration, from a file."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from contour_tracker_ros.io.files.text import naming
from contour_tracker_ros.io.messages.calibration import Calibration

_ARRAYS = {"camera_matrix": 9, "distortion_coefficients": 0, "projection_matrix": 12}


def read_calibration(path: Path, rectified: bool) -> Calibration:
    """From the YAML that camera_calibration writes. Raises ValueError with the cause."""
    with naming(path):
        saved = _read_yaml(path)
        if not isinstance(saved, dict) or "camera_matrix" not in saved:
            raise ValueError("it has no camera_matrix, so it is not camera_calibration's file")
        lens = [k for k in map(str, saved) if re.match("d$|dist(?!ortion_model)", k, re.I)]
        if lens and "distortion_coefficients" not in lens:  # or it would pass for a pinhole
            raise ValueError(f"{lens[0]} must be named distortion_coefficients")
        k, d, p = (_numbers(saved, name, count) for name, count in _ARRAYS.items())
        size = saved.get("image_width", 0), saved.get("image_height", 0)
        if not all(isinstance(side, int | float | str) for side in size):
            raise ValueError("image_width and image_height must be numbers")
        model = str(saved.get("distortion_model") or "")
        calibration = Calibration.of_arrays(k, d, p, model, size, rectified)
        calibration.camera_for(calibration.size)
    return calibration


def _read_yaml(path: Path) -> Any:
    try:
        # Text that was copied from a web page has no-break spaces.
        return yaml.safe_load(path.read_bytes().replace("\N{NO-BREAK SPACE}".encode(), b" "))
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from error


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
