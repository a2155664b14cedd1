"""Read ROS 2 and ROS 1 bags through rosbags, in whatever state the recorder left them.

Each storage file is opened by itself, with the standard message definitions. So a bag needs
neither its metadata nor definitions of its own, and a damaged file does not lose the others.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from rosbags import rosbag1, rosbag2
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from contour_tracker_ros.io.folders import bag_files
from contour_tracker_ros.io.storage import (
    MCAP_MAGIC,
    CutOffMcapReader,
    CutOffRos1Reader,
    ScanningSqlite3Reader,
    WholeMcapReader,
)

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_ZSTD_START = b"\x28\xb5\x2f\xfd"
_SQLITE_MAGIC = b"SQLite"

typestore = cache(get_typestore)


@dataclass
class Topic:
    type: str
    count: int = 0
    encoding: str = ""  # of an image topic's first message; the format, if that is compressed


@dataclass(frozen=True)
class Record:
    """One message, still serialised, so that a damaged one does not end the reading."""

    topic: str
    type: str
    data: bytes
    is_ros1: bool

    def message(self) -> Any:
        """Raises ValueError if the message is damaged."""
        try:
            if self.is_ros1:
                return typestore(Stores.ROS1_NOETIC).deserialize_ros1(self.data, self.type)
            data = zstd.decompress(self.data) if self.data[:4] == _ZSTD_START else self.data
            return typestore(Stores.ROS2_JAZZY).deserialize_cdr(data, self.type)
        except (SerdeError, zstd.ZstdError) as error:
            raise ValueError(f"the message is damaged: {error}") from error


class Bag:
    """Raises ValueError if none of it can be read. Lesser damage is told in `warnings`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topics: dict[str, Topic] = {}
        self.duration = 0.0  # s
        self.warnings: list[str] = []
        self._files: list[Path] = []
        for file in bag_files(path):
            with self._noting_damage(file), self._open(file) as reader:
                self._survey(reader)
                self._files.append(file)
        if not self._files:
            raise ValueError("; ".join(self.warnings) or f"{path} has no .db3, .mcap or .bag file")
        self._check_against_metadata()

    def image_topics(self) -> list[str]:
        topics = self.topics.items()
        return sorted(name for name, topic in topics if topic.type in IMAGE_TYPES and topic.count)

    def choose_topic(self, wanted: str | None, likely: list[str], kind: str, option: str) -> str:
        """The wanted image topic, or else the only likely one. The last two word the error."""
        if wanted is None and len(likely) == 1:
            return likely[0]
        names = self.image_topics()
        for name in names:
            if wanted is not None and name.strip("/") == wanted.strip("/"):
                return name
        if not names:
            others = ", ".join(name for name, topic in self.topics.items() if topic.count)
            damage = "".join(f"; {warning}" for warning in self.warnings)
            raise ValueError(f"{self.path} has no images; its topics: {others or 'none'}{damage}")
        if wanted is not None:
            problem = f"has no images on {wanted}"
        else:
            problem = f"has several {kind} topics" if likely else f"has no {kind} topic"
            names = likely or names
        choices = ", ".join(f"{name} ({self.topics[name].encoding})" for name in names)
        raise ValueError(f"{self.path} {problem}; choose with {option}: {choices}")

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """The topics' messages in recorded order, with one file open at a time."""
        for file in self._files:
            with self._noting_damage(file), self._open(file) as reader:
                yield from _records(reader, topics)

    def _survey(self, reader: Any) -> None:
        for connection in reader.connections:
            topic = self.topics.setdefault(connection.topic, Topic(connection.msgtype))
            topic.count += connection.msgcount
            if topic.type in IMAGE_TYPES and connection.msgcount and not topic.encoding:
                topic.encoding = _first_encoding(reader, connection.topic)
        self.duration += _duration(reader)

    def _check_against_metadata(self) -> None:
        """A split that was not copied shows only in the count."""
        try:
            metadata = yaml.safe_load((self.path / "metadata.yaml").read_bytes())
            information = metadata["rosbag2_bagfile_information"]
            recorded = int(information["message_count"])
        except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
            return
        notes = information.get("custom_data")
        if isinstance(notes, dict) and notes.get("complete") == "false":
            self._warn(f"{self.path} is incomplete: the run that wrote it stopped early")
        found = sum(topic.count for topic in self.topics.values())
        if found < recorded:
            self._warn(f"{self.path} holds {found} of the {recorded} messages that were recorded")

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    @contextmanager
    def _noting_damage(self, file: Path) -> Iterator[None]:
        try:
            yield
        # Damage surfaces as whatever sqlite, a decompressor or an assertion in rosbags raises.
        except Exception as error:
            cause = " ".join(str(error).split()) or type(error).__name__
            self._warn(f"{file} cannot be read in full: {cause}")

    @contextmanager
    def _open(self, file: Path) -> Iterator[Any]:
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()), "storage")
            name = file.name.lower().removesuffix(".zstd")
            if file.suffix.lower() == ".zstd":
                self._decompress(file, scratch)
            else:
                # rosbags puts the path in a URI unescaped, where # ? and % would break it.
                scratch.symlink_to(file.resolve())
            if name.endswith(".db3"):
                reader = self._open_sqlite3(file, scratch)
            elif name.endswith(".mcap"):
                reader = self._open_mcap(file, scratch)
            else:
                reader = self._open_ros1(file, scratch)
            stack.callback(reader.close)
            yield reader

    def _decompress(self, file: Path, target: Path) -> None:
        with zstd.open(file) as packed, target.open("wb") as unpacked:
            try:
                shutil.copyfileobj(packed, unpacked)
            except EOFError:
                self._warn(f"{file} is cut off")

    def _open_sqlite3(self, file: Path, storage: Path) -> Any:
        if not _starts_with(storage, _SQLITE_MAGIC):
            raise ValueError("it is not an sqlite3 database")
        log = file.with_name(f"{file.name}-wal")
        if log.is_file() and log.stat().st_size:
            self._warn(f"the messages in {log} are left out; merge it with `PRAGMA wal_checkpoint`")
        try:
            return _opened(Sqlite3Reader(storage))
        except rosbag2.ReaderError:
            hint = "; sqlite3's `.recover` command may save more"
            return self._salvage(file, ScanningSqlite3Reader(storage), hint)
        except KeyError:  # a definition in an encoding that rosbags does not know
            return _opened(ScanningSqlite3Reader(storage, is_cut_off=False))

    def _open_mcap(self, file: Path, storage: Path) -> Any:
        if not _starts_with(storage, MCAP_MAGIC):
            raise ValueError("it is not an MCAP file")
        with storage.open("rb") as stream:
            stream.seek(-len(MCAP_MAGIC), os.SEEK_END)
            is_whole = stream.read() == MCAP_MAGIC
        if is_whole:
            return _opened(WholeMcapReader(storage))
        return self._salvage(file, CutOffMcapReader(storage))

    def _open_ros1(self, file: Path, storage: Path) -> Any:
        try:
            return _opened(rosbag1.Reader(storage.resolve()))
        except rosbag1.ReaderError:
            return self._salvage(file, CutOffRos1Reader(storage))

    def _salvage(self, file: Path, reader: Any, hint: str = "") -> Any:
        reader.open()
        count = sum(connection.msgcount for connection in reader.connections)
        if not count:
            reader.close()
            raise ValueError(f"it is cut off or damaged, and no message can be found{hint}")
        self._warn(
            f"{file} is cut off or damaged; its first {count} messages "
            f"({_duration(reader):.1f} s) can be read{hint}"
        )
        return reader


def stamp_ns(message: Any) -> int:
    """The stamp in a message's header."""
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


def _starts_with(file: Path, magic: bytes) -> bool:
    with file.open("rb") as stream:
        return stream.read(len(magic)) == magic


def _opened(reader: Any) -> Any:
    reader.open()
    return reader


def _duration(reader: Any) -> float:
    return getattr(reader, "metadata", reader).duration / 1e9


def _records(reader: Any, topics: Collection[str]) -> Iterator[Record]:
    connections = [each for each in reader.connections if each.topic in topics]
    if connections:  # to rosbags, none means all
        for connection, _, data in reader.messages(connections):
            is_ros1 = isinstance(reader, rosbag1.Reader | CutOffRos1Reader)
            yield Record(connection.topic, connection.msgtype, data, is_ros1)


def _first_encoding(reader: Any, topic: str) -> str:
    for record in _records(reader, [topic]):
        try:
            message = record.message()
        except ValueError:
            continue
        return (message.encoding if hasattr(message, "encoding") else message.format).strip()
    return ""
