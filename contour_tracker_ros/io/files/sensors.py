"""The calibration, depth and poses of a folder or a video, from files beside it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from contour_tracker_ros.geometry.camera_frame import AXES, IDENTITY
from contour_tracker_ros.geometry.registration import in_metres
from contour_tracker_ros.io.files.calibration import read_calibration
from contour_tracker_ros.io.files.folders import list_images, number_in
from contour_tracker_ros.io.files.poses import Trajectory
from contour_tracker_ros.io.files.text import naming
from contour_tracker_ros.io.messages.calibration import Calibration, is_rectified
from contour_tracker_ros.io.messages.decoding import decode_file
from contour_tracker_ros.io.ranges import Span
from contour_tracker_ros.io.sensors import OFF, Gaps, SensorOptions, StoredReadings
from contour_tracker_ros.io.stamps import FRAME_INTERVALS, SECOND, nearest, stamps_in
from contour_tracker_ros.limits import has_same_aspect

FASTEST = 70.0  # m/s; poses that move faster are in a smaller unit


class FileSensors:
    """`stamps` are the frames', if their names give them. Raises ValueError for unusable files."""

    def __init__(
        self,
        path: Path,
        options: SensorOptions,
        names: Sequence[str],
        stamps: Sequence[int] | None = None,
        name_unit: str | None = None,
    ) -> None:
        depth = Path(options.depth).expanduser() if options.depth and options.depth != OFF else None
        if (depth or options.poses) and not options.camera:
            raise ValueError("depth and poses need the camera's calibration; give it as --camera")
        if options.depth_scale and not depth:
            raise ValueError("--depth-scale needs --depth")
        files = {"camera_info": options.camera, "depth": depth, "poses": options.poses}
        self.origins = {key: str(file.resolve()) for key, file in files.items() if file}
        self.notes: dict[str, str] = {}
        self.warnings: list[str] = []
        self.pose_stamps: list[int] | None = None  # if the poses give the frames their times
        self._options, self._names = options, names
        self._calibration: Calibration | None = None
        self._depth_files: dict[int, Path] = {}  # by the frame's index
        if options.camera:
            rectified = is_rectified(path.resolve().name, options.rectified)
            self._calibration = read_calibration(options.camera, rectified, bool(options.cropped))
            kind = "rectified" if rectified else "raw"
            self.notes["calibration"] = f"{options.camera}, for {kind} images"
        if depth:
            self._pair_depth(depth, stamps, name_unit)
        if options.poses:
            self._trajectory = Trajectory(options.poses)
            self._axes = AXES.get(options.camera_axes or "", IDENTITY)
            self._by_line = not (stamps and self._trajectory.stamps)
            self._pair_poses(options.poses, stamps)

    def check_speed(self, fps: float) -> None:
        places = self._trajectory.places if self._options.poses else np.zeros((1, 3))
        rate = SECOND / np.median(np.diff(self.pose_stamps)) if self.pose_stamps else fps
        speeds = np.linalg.norm(np.diff(places, axis=0), axis=1) * rate
        if speeds.size and (speed := np.median(speeds)) > FASTEST:
            self.warnings.append(f"the poses move at {speed:.0f} m/s; their unit must be metres")

    def read(
        self, index: int, stamp_ns: int, time: float, size: tuple[int, int], gaps: Gaps
    ) -> StoredReadings:
        """Raises ValueError if the calibration or the depth is for another size of image."""
        if self._calibration is None:
            return StoredReadings()
        with naming(self._options.camera):
            camera = self._calibration.camera_for(size)
        depth = pose = None
        if self._depth_files:
            with gaps.reading("depth", time):
                depth = self._read_depth(index)
        if depth is not None and not has_same_aspect(depth.shape[::-1], size):
            raise ValueError(
                f"{self._depth_files[index]} is {depth.shape[1]}x{depth.shape[0]}, "
                f"so it is not aligned to an image of {size[0]}x{size[1]}"
            )
        if self._options.poses:
            with gaps.reading("pose", time):
                pose = self._read_pose(index, stamp_ns) @ self._axes
        return StoredReadings(camera, depth, pose)

    def _pair_depth(self, folder: Path, stamps: Sequence[int] | None, unit: str | None) -> None:
        if not folder.is_dir():
            raise ValueError(f"--depth must be a folder of depth images, which {folder} is not")
        files, self.warnings = list_images(folder)
        names, own_names = self._names, [file.stem for file in files]
        keys, own_keys = _keys(names, own_names)
        if stamps and (own := stamps_in(own_names, unit)):
            own_keys, rising = own, sorted(own)
            period = float(np.median(np.diff(stamps))) / SECOND if stamps[1:] else 0
            tolerance = Span.of_depth(self._options.depth_tolerance, period).after * SECOND
            keys = [nearest(rising, stamp, tolerance) for stamp in stamps]
        elif len(files) == len(names) and set(keys) != set(own_keys):
            raise ValueError(
                f"{folder} has {own_names[0]} to {own_names[-1]}, but the frames are "
                f"{names[0]} to {names[-1]}; number the depth images as their frames"
            )
        by_key = dict(zip(own_keys, files, strict=True))
        self._depth_files = paired = {n: by_key[key] for n, key in enumerate(keys) if key in by_key}
        if not paired:
            raise ValueError(f"no image in {folder} has the number or the stamp of a frame")
        self._read_depth(min(paired))  # so that the wrong kind of image is an error, and not a gap
        method = "stamp" if stamps and own else "name"
        self.notes["depth"] = f"{folder}, for {len(paired)} of {len(names)} frames, by {method}"

    def _read_depth(self, index: int) -> np.ndarray:
        if (file := self._depth_files.get(index)) is None:
            raise ValueError("no depth image has the frame's number or stamp")
        with naming(file):
            values = decode_file(file.read_bytes())
            if values.ndim != 2 or values.dtype not in (np.uint16, np.float32):
                raise ValueError("depth must be one channel of 16-bit integers or 32-bit floats")
        return in_metres(values, self._options.depth_scale)

    def _pair_poses(self, path: Path, stamps: Sequence[int] | None) -> None:
        poses, times, count = self._trajectory.poses, self._trajectory.stamps, len(self._names)
        if self._by_line and len(poses) != count:
            advice = "name the frames by their stamps, or " if times else ""
            raise ValueError(
                f"{path} has {len(poses)} poses for {count} frames; {advice}give one for each frame"
            )
        first, last = (stamps[0] / SECOND, stamps[-1] / SECOND) if stamps else (-np.inf, np.inf)
        if times and (max(times) < first or min(times) > last):
            raise ValueError(
                f"{path} is from {min(times):.3f} to {max(times):.3f} s, "
                f"but the frames are from {first:.3f} to {last:.3f} s"
            )
        # Whole numbers only count the frames, and steps of many seconds are in another unit.
        steps = np.diff(times) * SECOND if times[1:] and any(time % 1 for time in times) else [0]
        if min(steps) > 0 and np.median(steps) < FRAME_INTERVALS[1]:
            self.pose_stamps = [round(time * 1e6) * 1000 for time in times]
        if self._trajectory.looks_up and self._options.camera_axes not in AXES:
            self.warnings.append(
                f"by {path}, the camera looks straight up or is upside down, so its axes may not "
                f"be the optical ones; give --camera-axes {' or '.join(AXES)}"
            )
        self.notes["pose"] = f"{path}, {'one for each frame' if self._by_line else 'by stamp'}"

    def _read_pose(self, index: int, stamp_ns: int) -> np.ndarray:
        if not self._by_line:
            return self._trajectory.at(stamp_ns / SECOND)
        if index >= len(self._names) or (pose := self._trajectory.poses[index]) is None:
            raise ValueError(f"{self._options.poses} has no valid pose for frame {index}")
        return pose


def _keys(names: Sequence[str], others: Sequence[str]) -> tuple[Sequence, Sequence]:
    """The last number in each name where those all differ, and else the names themselves."""
    numbers, other_numbers = ([number_in(name) for name in each] for each in (names, others))
    differ = all(len(set(each) - {None}) == len(each) for each in (numbers, other_numbers))
    return (numbers, other_numbers) if differ else (names, others)
