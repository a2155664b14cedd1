"""Read ROS 2 and ROS 1 bags, in whatever state the recorder left them.

Each storage file is opened by itself, with the standard message definitions. So a bag needs
neither its metadata nor definitions of its own, and a damaged file does not lose the others.
"""

import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import yaml
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from contour_tracker_ros.io.bags.storage import Ros1Storage, Sqlite3Storage, Storage
from contour_tracker_ros.io.files.folders import bag_files

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
REALSENSE_TAIL = 4  # bytes of depth units that RealSense Viewer appends to each ROS 1 image
_ZSTD_START = b"\x28\xb5\x2f\xfd"

typestore = cache(get_typestore)


class UnpackError(OSError):
    """The temporary folder cannot hold a split, which is no damage to the bag."""


@dataclass
class Topic:
    type: str
    count: int = 0
    # Of an image topic's first message:
    encoding: str = ""  # the format, if it is compressed
    frame_id: str = ""


@dataclass(frozen=True)
class Record:
    """One message, still serialised, so that a damaged one does not end the reading."""

    topic: str
    type: str
    encoding: str
    time_ns: int  # of recording
    data: bytes

    def message(self) -> Any:
        """Raises ValueError if the message is damaged."""
        try:
            if self.encoding == "ros1":
                return self._ros1_message()
            data = zstd.decompress(self.data) if self.data[:4] == _ZSTD_START else self.data
            return typestore(Stores.ROS2_JAZZY).deserialize_cdr(data, self.type)
        except (SerdeError, zstd.ZstdError) as error:
            raise ValueError(f"the message is damaged: {error}") from error

    def _ros1_message(self) -> Any:
        try:
            return _ros1_types().deserialize_ros1(self.data, self.type)
        except SerdeError:
            if self.type != IMAGE_TYPES[0]:
                raise
            return _ros1_types().deserialize_ros1(self.data[:-REALSENSE_TAIL], self.type)


@cache
def _ros1_types() -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC)
    for name in TF_TYPES:
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return store


class Bag:
    """Raises ValueError if none of it can be read. Lesser damage is told in `warnings`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topics: dict[str, Topic] = {}
        self.duration = 0.0  # s
        self.warnings: list[str] = []
        self._files: dict[Path, set[str]] = {}  # with the topics that each has
        self._opened: dict[Path, tuple[Storage, ExitStack]] = {}
        self._readers: Counter[Path] = Counter()
        for file in bag_files(path):
            with self._noting_damage(file), self._open(file) as storage:
                self._survey(file, storage)
        if not self._files:
            raise ValueError("; ".join(self.warnings) or f"{path} has no .db3, .mcap or .bag file")
        self._check_against_metadata()

    def image_topics(self) -> list[str]:
        return self.topics_of(*IMAGE_TYPES)

    def topics_of(self, *types: str) -> list[str]:
        topics = self.topics.items()
        return sorted(name for name, topic in topics if topic.type in types and topic.count)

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
        for file, present in self._files.items():
            if present.intersection(topics):
                with self._noting_damage(file), self._open(file) as storage:
                    yield from _records(storage, topics)

    def messages(self, *topics: str) -> Iterator[tuple[int, Any]]:
        return readable(self.records(topics))

    def _survey(self, file: Path, storage: Storage) -> None:
        counts, duration, is_whole = storage.contents()
        if not is_whole and not counts:
            cause = "it is cut off or damaged, and no message can be found"
            raise ValueError(cause + storage.remedy)
        if not is_whole:
            self._warn(
                f"{file} is cut off or damaged; its first {counts.total()} messages "
                f"({duration:.1f} s) can be read{storage.remedy}"
            )
        for channel, count in counts.items():
            topic = self.topics.setdefault(channel.topic, Topic(channel.type))
            topic.count += count
            if topic.type in IMAGE_TYPES and count and not topic.encoding:
                for _, image in islice(readable(_records(storage, [channel.topic])), 1):
                    encoding = image.encoding if hasattr(image, "encoding") else image.format
                    topic.encoding, topic.frame_id = encoding.strip(), image.header.frame_id
        self.duration += duration
        self._files[file] = {channel.topic for channel in +counts}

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
        except (ImportError, UnpackError):
            raise
        # Damage surfaces as whatever sqlite or a decompressor raises.
        except Exception as error:
            cause = " ".join(str(error).split()) or type(error).__name__
            self._warn(f"{file} cannot be read in full: {cause}")

    @contextmanager
    def _open(self, file: Path) -> Iterator[Storage]:
        """The readers of different topics share a file, so that it is unpacked only once."""
        if not self._readers[file]:
            with ExitStack() as stack:
                self._opened[file] = self._storage(file, stack), stack.pop_all()
        self._readers[file] += 1
        try:
            yield self._opened[file][0]
        finally:
            self._readers[file] -= 1
            if not self._readers[file]:
                self._opened.pop(file)[1].close()

    def _storage(self, file: Path, stack: ExitStack) -> Storage:
        path, name = file, file.name.lower().removesuffix(".zstd")
        if file.suffix.lower() == ".zstd":
            path = self._unpack(file, stack)
        log = file.with_name(f"{file.name}-wal")
        if log.is_file() and log.stat().st_size:
            self._warn(f"the messages in {log} are left out; merge it with `PRAGMA wal_checkpoint`")
        kind: type[Storage] = Sqlite3Storage if name.endswith(".db3") else Ros1Storage
        if name.endswith(".mcap"):
            from contour_tracker_ros.io.bags.mcap_storage import McapStorage  # needs mcap

            kind = McapStorage
        storage = kind(path, lambda damage: self._warn(f"{file} {damage}"))
        stack.callback(storage.close)
        return storage

    def _unpack(self, file: Path, stack: ExitStack) -> Path:
        with zstd.open(file) as packed:
            try:
                target = Path(stack.enter_context(tempfile.TemporaryDirectory()), "storage")
                with target.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
            except EOFError:
                self._warn(f"{file} is cut off")
            except OSError as error:
                raise UnpackError(
                    f"{file} cannot be unpacked in the temporary folder: {error.strerror}; "
                    "free some space there, or set TMPDIR to a larger disk"
                ) from error
        return target


def stamp_ns(message: Any) -> int:
    """The stamp in a message's header."""
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


def _records(storage: Storage, topics: Collection[str]) -> Iterator[Record]:
    return (Record(*channel, time, data) for channel, time, data in storage.messages(topics))


def readable(records: Iterable[Record]) -> Iterator[tuple[int, Any]]:
    """The messages that are not damaged, each with its time of recording."""
    for record in records:
        with suppress(ValueError):
            yield record.time_ns, record.message()
