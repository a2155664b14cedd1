"""What an input has besides its images: a calibration, ranges and poses."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from contour_tracker_ros.geometry.camera import Camera
from contour_tracker_ros.result import Problem

OFF = "none"
DEFAULT_FIXED_FRAME = "odom"
LONGEST_SILENCE = 1.0  # s; a sensor may miss frames for this long without a warning
# Whoever reads the poses knows better why one is missing, and `unconfirmed` has no remedy.
PROBLEMS: dict[Problem, str] = {
    "dark": "the image is dark, or the lens is covered",
    "frozen": "the camera repeats one image",
    "no_egomotion": "nothing shows how the camera moved, so no mover can be found",
    "no_depth": "the range sensor gives nothing, or next to no returns",
    "bad_depth": "the depth is stuck, has an impossible scale or contradicts the images; "
    "if its unit is not 16-bit mm or float m, set depth_scale (--depth-scale)",
    "too_near": "something is nearer than the range sensor can measure",
    "no_range": "a mover in view has no range",
    "bad_pose": "the pose disagrees with the images; check camera_axes, depth_scale and the clocks",
    "too_many": "a mover has no track, because max_tracks is reached",
}


@dataclass(frozen=True)
class SensorOptions:
    """None leaves the choice to the input, and `OFF` turns a sensor off."""

    depth: str | None = None  # a bag's topic, or else a folder
    rectified: str = "auto"
    camera: Path | None = None  # a calibration
    camera_axes: str | None = None
    cropped: bool | None = None
    depth_scale: float | None = None
    depth_tolerance: float | None = None  # s
    # For bags:
    camera_info: str | None = None
    fixed_frame: str | None = None
    optical_frame: str | None = None
    cloud: str | None = None  # a lidar is used only if it is named
    scan: str | None = None
    # For folders and videos:
    poses: Path | None = None


class StoredReadings(NamedTuple):
    camera: Camera | None = None
    depth: np.ndarray | None = None  # registered to the image, as `in_metres` gives it
    pose: np.ndarray | None = None  # 4x4, from the optical frame to the fixed one
    offset: np.ndarray | None = None  # the camera's place in its frame, if a stereo pair's second


class Gaps:
    """Warns, once for each sensor, when it has been missing for long or for every frame."""

    def __init__(self, warnings: list[str]) -> None:
        self._warnings = warnings
        self._missing: dict[str, tuple[float, str]] = {}  # since when, and why
        self._heard: set[str] = set()
        self._told: set[str] = set()

    @contextmanager
    def reading(self, sensor: str, time: float) -> Iterator[None]:
        """A ValueError in the block is the cause of a gap, and does not leave it."""
        try:
            yield
        except ValueError as error:
            since, _ = self._missing.setdefault(sensor, (time, str(error)))
            if time - since > LONGEST_SILENCE:
                self._tell(sensor, f"there is a gap in the {sensor} from {since:.1f} s: {error}")
        else:
            self._missing.pop(sensor, None)
            self._heard.add(sensor)

    def finish(self) -> None:
        for sensor, (_, cause) in self._missing.items():
            if sensor not in self._heard:
                self._tell(sensor, f"there is no {sensor} for any frame: {cause}")

    def _tell(self, sensor: str, warning: str) -> None:
        if sensor not in self._told and warning not in self._warnings:
            self._warnings.append(warning)
        self._told.add(sensor)
