"""Videos, folders of images and bags as one kind of thing: a series of stamped frames."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from contour_tracker_ros.io.decoding import decode_file, decode_image
from contour_tracker_ros.io.folders import IMAGE_SUFFIXES, bag_files, list_images

DEFAULT_FPS = 30.0
DEFAULT_FRAME_ID = "camera"
FPS_LIMITS = (0.01, 1000.0)
SHORT_VIDEO = 0.95  # some containers only estimate their length, so less is needed to warn


@dataclass(frozen=True, eq=False)
class SourceFrame:
    image: np.ndarray  # grey or BGR, uint8 or uint16
    stamp_ns: int
    name: str  # the image file's stem, or else the six-digit index
    frame_id: str = DEFAULT_FRAME_ID

    @property
    def stamp(self) -> float:
        """In seconds."""
        return self.stamp_ns / 10**9


class Source(ABC):
    """Can be iterated many times. Frames that cannot be decoded are skipped and listed."""

    topic: str | None = None

    def __init__(self, path: Path | None, count: int | None, fps: float) -> None:
        self.path = path
        self.count = count  # the frames to expect, if known
        self.fps = fps  # their mean rate
        self.skipped: dict[str, str] = {}  # the cause, by the frame's name
        self.warnings: list[str] = []

    @abstractmethod
    def __iter__(self) -> Iterator[SourceFrame]: ...


def open_source(path: str | Path, topic: str | None = None, fps: float = DEFAULT_FPS) -> Source:
    """`topic` chooses among a bag's images; `fps` stamps a folder's. Raises ValueError."""
    if not FPS_LIMITS[0] <= fps <= FPS_LIMITS[1]:
        raise ValueError(f"fps must be from {FPS_LIMITS[0]} to {FPS_LIMITS[1]:g}, not {fps}")
    if not str(path):
        raise ValueError("no input is given; it can be a video, a folder of images or a bag")
    path = Path(path).expanduser()
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    if bag_files(path):
        return BagSource(path, topic or None, fps)
    if topic:
        raise ValueError(f"{path} is not a bag, so it has no topic {topic}")
    return FolderSource(path, fps) if path.is_dir() else VideoSource(path, fps)


def name_for_opencv(path: Path) -> str:
    """Absolute, since FFmpeg would take a leading `name:` for a protocol. Raises ValueError."""
    name = str(path.resolve())
    try:
        name.encode()
    except UnicodeEncodeError:  # OpenCV would crash
        raise ValueError(f"the path {name!a} is not UTF-8, which videos need; rename it") from None
    return name


def index_name(index: int) -> str:
    return f"{index:06d}"


class FolderSource(Source):
    def __init__(self, path: Path, fps: float) -> None:
        self._files, warnings = list_images(path)
        super().__init__(path, len(self._files), fps)
        self.warnings = warnings

    def __iter__(self) -> Iterator[SourceFrame]:
        for index, file in enumerate(self._files):
            try:
                image = decode_file(file.read_bytes())
            except (OSError, ValueError) as error:
                self.skipped[file.stem] = str(error)
            else:
                yield SourceFrame(image, round(index * 1e9 / self.fps), file.stem)


class VideoSource(Source):
    def __init__(self, path: Path, fps: float) -> None:
        if path.suffix.lower() in IMAGE_SUFFIXES:
            raise ValueError(f"{path} is a single image; give the folder that holds the frames")
        self._file = name_for_opencv(path)
        video = cv2.VideoCapture(self._file, cv2.CAP_FFMPEG)
        # FFmpeg also plays text files, as pictures of a terminal.
        is_text = video.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"ansi")
        readable = video.grab() and not is_text
        count, rate = video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)
        video.release()
        if not readable:
            raise ValueError(f"{path} is not a bag, nor a video that OpenCV can read")
        super().__init__(path, int(count) if count > 0 else None, _plausible(rate, fps))

    def __iter__(self) -> Iterator[SourceFrame]:
        video = cv2.VideoCapture(self._file, cv2.CAP_FFMPEG)
        index, stamp_ns = 0, 0
        try:
            while (frame := video.read())[0]:
                # Phones vary their rate, so the file's times count wherever it has them.
                shown_ns = round(video.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
                if index:
                    stamp_ns = shown_ns if shown_ns > stamp_ns else stamp_ns + round(1e9 / self.fps)
                yield SourceFrame(frame[1], stamp_ns, index_name(index))
                index += 1
        finally:
            video.release()
        if self.count and index < math.floor(SHORT_VIDEO * self.count):
            self.warnings = [f"{self.path} ends after {index} of its {self.count} frames"]


class BagSource(Source):
    topic: str

    def __init__(self, path: Path, topic: str | None, fps: float) -> None:
        from contour_tracker_ros.io.bags import Bag  # rosbags is needed only for bags

        self._bag = bag = Bag(path)
        cameras = [n for n in bag.image_topics() if not _is_depth(n, bag.topics[n].encoding)]
        if topic is None and bag.image_topics() and not cameras:
            depth = ", ".join(bag.image_topics())
            raise ValueError(f"{path} has only depth ({depth}), and no colour or grey images")
        self.topic = bag.choose_topic(topic, cameras, "colour or grey", "--topic")
        count = bag.topics[self.topic].count
        rate = (count - 1) / bag.duration if bag.duration else 0
        super().__init__(path, count, _plausible(rate, fps))
        self.warnings = bag.warnings

    def __iter__(self) -> Iterator[SourceFrame]:
        from contour_tracker_ros.io.bags import stamp_ns

        for index, record in enumerate(self._bag.records([self.topic])):
            name = index_name(index)
            try:
                message = record.message()
                image = decode_image(message)
            except ValueError as error:
                self.skipped[name] = str(error)
            else:
                yield SourceFrame(image, stamp_ns(message), name, message.header.frame_id)


def _plausible(rate: float, otherwise: float) -> float:
    return rate if FPS_LIMITS[0] <= rate <= FPS_LIMITS[1] else otherwise


def _is_depth(topic: str, encoding: str) -> bool:
    """Thermal cameras send 16-bit grey too, so there only the topic's name can tell."""
    if encoding.startswith("32F") or "compressedDepth" in encoding:
        return True
    return encoding.startswith(("16UC1", "mono16")) and "depth" in topic.lower()
