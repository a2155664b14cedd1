"""Series of masks from a folder or a topic, to be read in any order."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from contour_tracker_ros.io.bags.reader import Bag, stamp_ns
from contour_tracker_ros.io.files.folders import bag_files, list_images
from contour_tracker_ros.io.masks.conventions import Convention, Meanings
from contour_tracker_ros.io.masks.reading import decode_mask, read_mask
from contour_tracker_ros.io.sources import index_name


@dataclass(frozen=True, eq=False)
class MaskFrame:
    name: str
    stamp_ns: int | None
    read: Callable[[], np.ndarray]


@dataclass(frozen=True, eq=False)
class Truth:
    origin: str
    frames: list[MaskFrame]
    convention: Convention
    warnings: list[str]


def load_truth(path: Path, topic: str | None = None, said: Meanings | None = None) -> Truth:
    """A folder of masks, or a mask topic of a bag. Raises ValueError with the cause."""
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    if bag_files(path):
        bag = Bag(path)
        topic = bag.choose_topic(topic, bag.image_topics(), "image", "--truth-topic")
        origin, frames, warnings = f"{topic} in {path}", topic_masks(bag, topic), bag.warnings
    elif topic:
        raise ValueError(f"{path} is not a bag, so it has no topic {topic}")
    elif path.is_dir():
        origin, (frames, warnings) = str(path), folder_masks(path)
    else:
        raise ValueError(f"{path} is neither a folder of masks nor a bag")
    return Truth(origin, frames, convention_of(origin, frames, said), warnings)


def convention_of(origin: str, frames: list[MaskFrame], said: Meanings | None) -> Convention:
    try:
        return Convention.of((frame.read() for frame in frames), said)
    except ValueError as error:
        raise ValueError(error if origin in str(error) else f"in {origin}, {error}") from error


def folder_masks(folder: Path) -> tuple[list[MaskFrame], list[str]]:
    files, warnings = list_images(folder)
    return [MaskFrame(file.stem, None, partial(read_mask, file)) for file in files], warnings


def topic_masks(bag: Bag, topic: str) -> list[MaskFrame]:
    """A bag can only be read in order, so its masks are kept, packed to a few kB each."""
    frames = []
    for index, record in enumerate(bag.records([topic])):
        try:
            message = record.message()
            labels = decode_mask(message)
        except ValueError as error:
            raise ValueError(f"message {index} on {topic} in {bag.path}: {error}") from error
        read = partial(_unpack, zlib.compress(labels.tobytes(), 1), labels.dtype, labels.shape)
        frames.append(MaskFrame(index_name(index), stamp_ns(message), read))
    return frames


def _unpack(data: bytes, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    return np.frombuffer(zlib.decompress(data), dtype).reshape(shape)
