"""The calibration, depth and poses of a folder or a video, from files beside it."""

from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from contour_tracker_ros.geometry.registration import in_metres
from contour_tracker_ros.io.files.calibration import read_calibration
from contour_tracker_ros.io.files.folders import list_images, number_in
from contour_tracker_ros.io.files.poses import Trajectory
from contour_tracker_ros.io.files.text import naming
from contour_tracker_ros.io.messages.calibration import Calibration, is_rectified
from contour_tracker_ros.io.messages.decoding import decode_file
from contour_tracker_ros.io.sensors import (
    DEPTH_TOLERANCE_NS,
    OFF,
    Gaps,
    SensorOptions,
    StoredReadings,
)
from contour_tracker_ros.io.stamps import SECOND, stamps_in

MILLIMETRES = 1000  # in a metre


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
        depth = None if options.depth in (None, OFF) else Path(options.depth or "").expanduser()
        if (depth or options.poses) and not options.camera:
            raise ValueError("depth and poses need the camera's calibration; give it as --camera")
        if options.depth_scale and not depth:
            raise ValueError("--depth-scale needs --depth")
        self.notes: dict[str, str] = {}
        self.warnings: list[str] = []
        self._options = options
        self._calibration: Calibration | None = None
        self._trajectory: Trajectory | None = None
        self._depth_files: list[Path | None] = []
        self._by_line = False
        if options.camera:
            rectified = is_rectified(path.resolve().name, options.rectified)
            self._calibration = read_calibration(options.camera, rectified)
            kind = "rectified" if rectified else "raw"
            self.notes["calibration"] = f"{options.camera}, for {kind} images"
        if depth:
            self._pair_depth(depth, names, stamps, name_unit)
        if options.poses:
            self._pair_poses(Trajectory(options.poses), len(names), stamps)

    @property
    def pose_stamps(self) -> list[int] | None:
        """The frames' stamps, if the poses give one for each. Whole numbers only count them."""
        stamps = self._trajectory.stamps if self._trajectory and self._by_line else []
        is_time = any(stamp % 1 for stamp in stamps) and (np.diff(stamps) > 0).all()
        return [round(stamp * 1e6) * 1000 for stamp in stamps] if is_time else None

    def read(
        self, index: int, stamp_ns: int, time: float, size: tuple[int, int], gaps: Gaps
    ) -> StoredReadings:
        """Raises ValueError if the calibration or the depth is for another size of image."""
        if self._calibration is None:
            return StoredReadings()
        try:
            camera = self._calibration.camera_for(size)
        except ValueError as error:
            raise ValueError(f"{self._options.camera}: {error}") from error
        depth = pose = None
        if self._depth_files:
            with gaps.reading("depth", time):
                depth = self._read_depth(index)
        if depth is not None and abs(np.linalg.det([depth.shape[::-1], size])) > max(size) + 0.5:
            raise ValueError(
                f"{self._depth_files[index]} is {depth.shape[1]}x{depth.shape[0]}, "
                f"so it is not aligned to an image of {size[0]}x{size[1]}"
            )
        if self._trajectory:
            with gaps.reading("pose", time):
                pose = self._read_pose(self._trajectory, index, stamp_ns)
        return StoredReadings(camera, depth, pose)

    def _pair_depth(
        self, folder: Path, names: Sequence[str], stamps: Sequence[int] | None, unit: str | None
    ) -> None:
        if not folder.is_dir():
            raise ValueError(f"--depth must be a folder of depth images, which {folder} is not")
        files, self.warnings = list_images(folder)
        own = stamps_in([file.stem for file in files], unit) if stamps else None
        if stamps and own:
            timed = sorted(zip(own, files, strict=True))
            self._depth_files = [_nearest(timed, stamp) for stamp in stamps]
        else:
            keys, own_keys = _keys(names, [file.stem for file in files])
            if len(files) == len(names) and set(keys) != set(own_keys):
                raise ValueError(
                    f"{folder} has {files[0].stem} to {files[-1].stem}, but the frames are "
                    f"{names[0]} to {names[-1]}; number the depth images as their frames"
                )
            self._depth_files = list(map(dict(zip(own_keys, files, strict=True)).get, keys))
        paired = [index for index, file in enumerate(self._depth_files) if file]
        if not paired:
            raise ValueError(f"no image in {folder} has the number or the stamp of a frame")
        self._read_depth(paired[0])  # so that the wrong kind of image is an error, and not a gap
        method = "stamp" if own else "name"
        self.notes["depth"] = f"{folder}, for {len(paired)} of {len(names)} frames, by {method}"

    def _read_depth(self, index: int) -> np.ndarray:
        file = self._depth_files[index] if index < len(self._depth_files) else None
        if file is None:
            raise ValueError("no depth image has the frame's number or stamp")
        with naming(file):
            values = decode_file(file.read_bytes())
            if values.ndim != 2 or values.dtype not in (np.uint16, np.float32):
                raise ValueError("depth must be one channel of 16-bit integers or 32-bit floats")
        usual = MILLIMETRES if values.dtype == np.uint16 else 1
        scale = self._options.depth_scale or usual
        return in_metres(values) * np.float32(usual * min(scale, 1 / scale))

    def _pair_poses(self, trajectory: Trajectory, count: int, stamps: Sequence[int] | None) -> None:
        self._trajectory, path, times = trajectory, trajectory.path, trajectory.stamps
        self._by_line = not (stamps and times) and len(trajectory.poses) == count
        if not self._by_line and not (stamps and times):
            advice = "name the frames by their stamps, or " if times else ""
            raise ValueError(
                f"{path} has {len(trajectory.poses)} poses for {count} frames; "
                f"{advice}give one line for each frame"
            )
        if stamps and times:
            first, last = stamps[0] / SECOND, stamps[-1] / SECOND
            if max(times) < first or min(times) > last:
                raise ValueError(
                    f"{path} is from {min(times):.3f} to {max(times):.3f} s, "
                    f"but the frames are from {first:.3f} to {last:.3f} s"
                )
        self.notes["pose"] = f"{path}, {'a line for each frame' if self._by_line else 'by stamp'}"

    def _read_pose(self, trajectory: Trajectory, index: int, stamp_ns: int) -> np.ndarray:
        if not self._by_line:
            return trajectory.at(stamp_ns / SECOND)
        if (pose := trajectory.poses[index] if index < len(trajectory.poses) else None) is None:
            raise ValueError(f"{trajectory.path} has no valid pose for frame {index}")
        return pose


def _keys(names: Sequence[str], others: Sequence[str]) -> tuple[Sequence, Sequence]:
    """The last number in each name where those all differ, and else the names themselves."""
    numbers, other_numbers = ([number_in(name) for name in each] for each in (names, others))
    differ = all(len(set(each) - {None}) == len(each) for each in (numbers, other_numbers))
    return (numbers, other_numbers) if differ else (names, others)


def _nearest(files: list[tuple[int, Path]], stamp_ns: int) -> Path | None:
    after = bisect_left(files, stamp_ns, key=lambda each: each[0])
    own, file = min(files[max(after - 1, 0) : after + 1], key=lambda each: abs(each[0] - stamp_ns))
    return file if abs(own - stamp_ns) <= DEPTH_TOLERANCE_NS else None
