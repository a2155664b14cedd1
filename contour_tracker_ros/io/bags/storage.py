"""A bag's files, each as a series of serialised messages. MCAP has a module of its own.

A killed recorder, a power cut or an unfinished copy leaves a file without its end, and a failing
disk leaves holes in it. Each reader gives what is intact and tells `warn` about the rest.
"""

import itertools
import sqlite3
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from rosbags import rosbag1

from contour_tracker_ros.io.bags.ros1_recovery import recover_messages

DAMAGED_CHUNKS = "has damaged chunks, which are left out"


class Channel(NamedTuple):
    topic: str
    type: str  # as ROS 2 spells it
    encoding: str  # of the messages: `cdr` or `ros1`, or one that is not ROS's

    @classmethod
    def of(cls, topic: str, kind: str, encoding: str) -> "Channel":
        package, _, name = kind.replace("/msg/", "/").partition("/")
        return cls(topic, f"{package}/msg/{name}", encoding)


Message = tuple[Channel, int, bytes]  # with the time of recording in ns


class Contents(NamedTuple):
    counts: Counter[Channel]
    duration: float  # s
    is_whole: bool = True

    @classmethod
    def of(cls, messages: Iterable[Message], is_whole: bool) -> "Contents":
        counts: Counter[Channel] = Counter()
        start = end = 0
        for channel, time, _ in messages:
            start, end = min(start, time) if counts else time, max(end, time)
            counts[channel] += 1
        return cls(counts, (end - start) / 1e9, is_whole)


class Storage(ABC):
    """One file. Several `messages` can be under way at a time."""

    magic: bytes
    name: str
    remedy = ""  # for a file that is cut off

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        with path.open("rb") as stream:
            if stream.read(len(self.magic)) != self.magic:
                raise ValueError(f"it is not {self.name}")
        self._path, self._warn = path, warn

    @abstractmethod
    def contents(self) -> Contents: ...

    @abstractmethod
    def messages(self, topics: Collection[str]) -> Iterator[Message]: ...

    def close(self) -> None:  # noqa: B027 (most open the file anew for each reading)
        pass


class Sqlite3Storage(Storage):
    magic, name = b"SQLite", "an sqlite3 database"
    remedy = "; sqlite3's `.recover` command may save more"

    def contents(self) -> Contents:
        query = "SELECT topic_id, count(*), min(timestamp), max(timestamp) FROM messages GROUP BY 1"
        try:
            with closing(self._connect()) as database:
                channels, rows = self._channels(database), database.execute(query).fetchall()
        except sqlite3.DatabaseError:
            return Contents.of(self._recover(), is_whole=False)
        span = max(row[3] for row in rows) - min(row[2] for row in rows) if rows else 0
        return Contents(Counter({channels[row[0]]: row[1] for row in rows}), span / 1e9)

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        with closing(self._connect()) as database:
            try:
                channels = self._channels(database)
                wanted = ",".join(str(key) for key, c in channels.items() if c.topic in topics)
                # Without the index, sqlite sorts before the first row, so damage shows here.
                rows = database.execute(
                    "SELECT id, topic_id, timestamp FROM messages NOT INDEXED "
                    f"WHERE topic_id IN ({wanted}) ORDER BY timestamp, id"
                )
            except sqlite3.DatabaseError:
                yield from (message for message in self._recover() if message[0].topic in topics)
                return
            for row, channel, time in rows:
                try:
                    found = database.execute("SELECT data FROM messages WHERE id = ?", [row])
                    yield channels[channel], time, found.fetchone()[0]
                except sqlite3.DatabaseError:
                    self._warn("has damaged messages, which are left out")

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(f"{self._path.resolve().as_uri()}?immutable=1", uri=True)

    def _channels(self, database: sqlite3.Connection) -> dict[int, Channel]:
        rows = database.execute("SELECT id, name, type, serialization_format FROM topics")
        return {key: Channel.of(*rest) for key, *rest in rows}

    def _recover(self) -> Iterator[Message]:
        query = "SELECT topic_id, timestamp, data FROM messages ORDER BY id"
        with closing(self._connect()) as database, suppress(sqlite3.DatabaseError, KeyError):
            # With this, sqlite accepts a file that is shorter than its header says.
            database.execute("PRAGMA writable_schema = ON")
            channels = self._channels(database)
            for (channel, time, data), _ in itertools.pairwise(database.execute(query)):
                yield channels[channel], time, data  # not the last, whose end may be zeros


class Ros1Storage(Storage):
    magic, name = b"#ROSBAG V2.0\n", "a ROS 1 bag of version 2.0"

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        super().__init__(path, warn)
        self._reader: rosbag1.Reader | None = rosbag1.Reader(path)
        try:
            self._reader.open()
        except Exception:  # a damaged index also trips rosbags' assertions
            self._reader = None

    def contents(self) -> Contents:
        if self._reader is None:
            return Contents.of(self._recover(), is_whole=False)
        counts: Counter[Channel] = Counter()
        for each in self._reader.connections:
            counts[Channel.of(each.topic, each.msgtype, "ros1")] += each.msgcount
        return Contents(counts, self._reader.duration / 1e9)

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        if self._reader is None:
            yield from (message for message in self._recover() if message[0].topic in topics)
            return
        connections = [each for each in self._reader.connections if each.topic in topics]
        start: int | None = 0
        while connections and start is not None:  # to rosbags, no connections means all
            reached = start
            try:
                for each, time, data in self._reader.messages(connections, start):
                    reached = time
                    yield Channel.of(each.topic, each.msgtype, "ros1"), time, data
                return
            except Exception:  # whatever a decompressor raises
                self._warn(DAMAGED_CHUNKS)
                starts = (chunk.start_time for chunk in self._reader.chunk_infos)
                start = min((each for each in starts if each > reached), default=None)

    def close(self) -> None:
        if self._reader:
            self._reader.close()

    def _recover(self) -> Iterator[Message]:
        for topic, kind, time, data in recover_messages(self._path):
            yield Channel.of(topic, kind, "ros1"), time, data
