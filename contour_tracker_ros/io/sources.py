"""Videos, folders of images and bags as one kind of thing: a series of stamped frames."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from contour_tracker_ros.geometry.camera import Camera
from contour_tracker_ros.io.files.folders import IMAGE_SUFFIXES, bag_files, list_images
from contour_tracker_ros.io.files.sensors import FileSensors
from contour_tracker_ros.io.files.text import naming
from contour_tracker_ros.io.messages.decoding import decode_file, decode_image
from contour_tracker_ros.io.ranges import RANGE_SENSORS
from contour_tracker_ros.io.sensors import (
    DEFAULT_FIXED_FRAME,
    OFF,
    Gaps,
    SensorOptions,
    StoredReadings,
)
from contour_tracker_ros.io.stamps import SECOND, Timeline, stamps_in

DEFAULT_FPS = 30.0
DEFAULT_FRAME_ID = "camera"
FPS_LIMITS = (0.01, 1000.0)


@dataclass(frozen=True, eq=False)
class SourceFrame:
    image: np.ndarray  # grey or BGR, uint8 or uint16
    stamp_ns: int
    name: str  # the image file's stem, or else the six-digit index
    frame_id: str = DEFAULT_FRAME_ID
    camera: Camera | None = None
    depth: np.ndarray | None = None  # registered to the image, as `in_metres` gives it
    pose: np.ndarray | None = None  # 4x4, from the optical frame to the source's fixed frame
    offset: np.ndarray | None = None  # the camera's place in its frame, if a stereo pair's second
    elapsed: float | None = None  # None if the stamps start at zero and only rise

    @property
    def stamp(self) -> float:
        """In seconds."""
        return self.stamp_ns / SECOND

    @property
    def time(self) -> float:
        """Seconds from the input's first frame. Unlike the stamp, it always rises."""
        return self.stamp if self.elapsed is None else self.elapsed


class Source(ABC):
    """Can be iterated many times. Frames that cannot be decoded are skipped and listed."""

    topic: str | None = None
    fixed_frame = DEFAULT_FIXED_FRAME
    first_name: str | None = None  # of the whole input, if the frames have names of their own

    def __init__(self, path: Path | None, count: int | None, fps: float) -> None:
        self.path = path
        self.count = count  # the frames to expect, if known
        self.fps = fps  # their mean rate
        self.skipped: dict[str, str] = {}  # the cause, by the frame's name
        self.warnings: list[str] = []
        self.sensors: dict[str, str] = {}  # for calibration, ranges and pose: which, or why none
        self.origins: dict[str, str | None] = {}  # their topics or files, for run.json

    @property
    def has_range_sensor(self) -> bool:
        return any(self.origins.get(name) for name in RANGE_SENSORS)

    @property
    def is_simulated(self) -> bool:
        return "clock" in self.origins

    @abstractmethod
    def __iter__(self) -> Iterator[SourceFrame]: ...


def open_source(
    path: str | Path,
    topic: str | None = None,
    fps: float | None = None,
    *,
    name_unit: str | None = None,
    start: float | None = None,
    end: float | None = None,
    **sensors: Any,
) -> Source:
    """Raises ValueError with the cause.

    `topic` chooses among a bag's images, and `fps` stamps frames that have no times of their own.
    `start` and `end` are seconds from the first frame. `sensors` are SensorOptions' fields.
    """
    if fps is not None and not FPS_LIMITS[0] <= fps <= FPS_LIMITS[1]:
        raise ValueError(f"fps must be from {FPS_LIMITS[0]} to {FPS_LIMITS[1]:g}, not {fps}")
    if not str(path):
        raise ValueError("no input is given; it can be a video, a folder of images or a bag")
    if end is not None and end <= (start or 0):
        raise ValueError("--end must be after --start")
    path, options = Path(path).expanduser(), SensorOptions(**sensors)
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    source: _Recording
    if bag_files(path):
        if options.poses:
            raise ValueError(f"{path} is a bag, whose poses come from TF; --poses is for files")
        source = BagSource(path, topic or None, fps, options)
    elif topics := [each for each in (topic, options.cloud, options.scan) if each and each != OFF]:
        raise ValueError(f"{path} is not a bag, so it has no topic {topics[0]}")
    elif {options.camera_info, options.fixed_frame, options.optical_frame} - {None, OFF}:
        raise ValueError(f"{path} is not a bag; give its sensors as --camera and --poses")
    elif path.is_dir():
        source = FolderSource(path, fps, options, name_unit)
    else:
        source = VideoSource(path, fps, options)
    source.cut(start, end)
    return source


def index_name(index: int) -> str:
    return f"{index:06d}"


class _Entry(NamedTuple):
    """A frame that is not decoded yet, since it may lie before the start."""

    name: str
    stamp_ns: int | None  # None if even that is unreadable
    decode: Callable[[], np.ndarray]  # raises ValueError or OSError
    read_sensors: Callable[[float, tuple[int, int]], StoredReadings]  # takes the time and the size
    frame_id: str = DEFAULT_FRAME_ID


class _Recording(Source):
    _start, _end = 0.0, math.inf

    def cut(self, start: float | None, end: float | None) -> None:
        self._start, self._end = start or 0.0, end or math.inf
        if self.count:
            last = min(self.count, self._end * self.fps)
            self.count = max(math.ceil(last - self._start * self.fps), 0)

    def __iter__(self) -> Iterator[SourceFrame]:
        timeline, time, gaps = Timeline(self.fps), 0.0, Gaps(self.warnings)
        for entry in self._entries(gaps):
            if entry.stamp_ns is not None:
                time = timeline.advance(entry.stamp_ns)
            if time >= self._end:
                break
            if time < self._start:
                continue
            try:
                image = entry.decode()
            except (OSError, ValueError) as error:
                self.skipped[entry.name] = str(error)
                continue
            readings = entry.read_sensors(time, (image.shape[1], image.shape[0]))
            yield SourceFrame(
                image, entry.stamp_ns or 0, entry.name, entry.frame_id, *readings, elapsed=time
            )
        if time < self._start:
            raise ValueError(f"{self.path} ends at {time:.2f} s, before --start")
        gaps.finish()

    @abstractmethod
    def _entries(self, gaps: Gaps) -> Iterator[_Entry]: ...

    def _use(self, sensors: FileSensors, has_rate: bool) -> None:
        if not has_rate and self.count != 1 and {"depth", "poses"} & set(sensors.origins):
            raise ValueError(f"{self.path} has no times, which speeds in metres need; give --fps")
        sensors.check_speed(self.fps)
        self._read_files, self.sensors = sensors.read, sensors.notes
        self.origins |= sensors.origins
        self.warnings += sensors.warnings


class FolderSource(_Recording):
    def __init__(
        self, path: Path, fps: float | None, options: SensorOptions, name_unit: str | None
    ) -> None:
        files, warnings = list_images(path)
        with naming(path):
            stamps = stamps_in([file.stem for file in files], name_unit, fps)
        if stamps:
            files = [file for _, file in sorted(zip(stamps, files, strict=True))]
            stamps.sort()
        sensors = FileSensors(path, options, [file.stem for file in files], stamps, name_unit)
        stamps = stamps or (None if fps else sensors.pose_stamps)
        seconds = np.ptp(stamps or 0) / SECOND
        super().__init__(path, len(files), _mean_rate(len(files), seconds, fps))
        self._files, self.first_name, self.warnings = files, files[0].stem, warnings
        self._stamps = stamps or [round(index * SECOND / self.fps) for index in range(len(files))]
        self._use(sensors, bool(stamps or fps))

    def _entries(self, gaps: Gaps) -> Iterator[_Entry]:
        for index, (file, stamp_ns) in enumerate(zip(self._files, self._stamps, strict=True)):
            read_sensors = partial(self._read_files, index, stamp_ns, gaps=gaps)
            yield _Entry(file.stem, stamp_ns, partial(_read_image, file), read_sensors)


class VideoSource(_Recording):
    def __init__(self, path: Path, fps: float | None, options: SensorOptions) -> None:
        if path.suffix.lower() in IMAGE_SUFFIXES:
            raise ValueError(f"{path} is a single image; give the folder that holds the frames")
        try:
            from contour_tracker_ros.io.files.video import VideoReader
        except ImportError as error:
            raise ValueError(f"{path} is not a bag, and videos need {error}") from error
        self._video = video = VideoReader(path)
        sensors = FileSensors(path, options, list(map(index_name, range(video.count))))
        # The poses' stamps were measured, where a video's may come from a nominal rate.
        self._stamps = None if fps else sensors.pose_stamps
        seconds = np.ptp(self._stamps or 0) / SECOND or video.duration
        super().__init__(path, video.count, _mean_rate(video.count, seconds, fps))
        self.warnings = video.warnings
        self._use(sensors, bool(seconds or fps))

    def _entries(self, gaps: Gaps) -> Iterator[_Entry]:
        timeline = Timeline(self.fps)  # joined recordings start their times anew
        stamps = iter(self._stamps or ())
        for index, picture in enumerate(self._video):
            seconds = index / self.fps if picture.seconds is None else picture.seconds
            stamp_ns = round(timeline.advance(next(stamps, round(seconds * SECOND))) * SECOND)
            decode = picture.image if picture.frame else partial(_fail, "the frame is damaged")
            read_sensors = partial(self._read_files, index, stamp_ns, gaps=gaps)
            yield _Entry(index_name(index), stamp_ns, decode, read_sensors)


class BagSource(_Recording):
    topic: str

    def __init__(
        self, path: Path, topic: str | None, fps: float | None, options: SensorOptions
    ) -> None:
        # rosbags is needed only for bags.
        from contour_tracker_ros.io.bags.reader import Bag
        from contour_tracker_ros.io.bags.sensors import BagSensors, choose_camera

        self._bag = bag = Bag(path)
        self.topic = choose_camera(bag, topic)
        count = bag.topics[self.topic].count
        super().__init__(path, count, _mean_rate(count, bag.duration, fps))
        self.warnings = bag.warnings
        self._sensors = sensors = BagSensors(bag, self.topic, options)
        self.sensors, self.fixed_frame = sensors.notes, sensors.fixed_frame or self.fixed_frame
        self.origins = {
            key: getattr(sensors, key) for key in ("camera_info", "depth", "fixed_frame")
        }
        self.origins |= sensors.ranges | ({"clock": sensors.clock} if sensors.clock else {})

    def _entries(self, gaps: Gaps) -> Iterator[_Entry]:
        from contour_tracker_ros.io.bags.reader import stamp_ns
        from contour_tracker_ros.io.bags.sensors import BagSensorReader
        from contour_tracker_ros.io.bags.streams import Moment

        sensors = BagSensorReader(self._sensors, gaps)
        for index, record in enumerate(self._bag.records([self.topic])):
            try:
                message = record.message()
            except ValueError as error:
                fail = partial(_fail, str(error))
                yield _Entry(index_name(index), None, fail, fail)
                continue
            moment, frame_id = Moment(stamp_ns(message), record.time_ns), message.header.frame_id
            decode, read = partial(decode_image, message), partial(sensors.read, moment, frame_id)
            yield _Entry(index_name(index), moment.stamp_ns, decode, read, frame_id)


def _read_image(file: Path) -> np.ndarray:
    return decode_file(file.read_bytes())


def _fail(cause: str, *_: object) -> Any:
    raise ValueError(cause)


def _mean_rate(count: int, seconds: float, otherwise: float | None) -> float:
    rate = (count - 1) / float(seconds) if seconds else 0.0
    return rate if FPS_LIMITS[0] <= rate <= FPS_LIMITS[1] else otherwise or DEFAULT_FPS
