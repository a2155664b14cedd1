"""Readers for the storage files that rosbags refuses or misreads.

A killed recorder, a power cut or an unfinished copy leaves a file without its end. A recorder also
leaves out definitions that it cannot find, and indexes that it was told not to write. Each reader
here has the part of rosbags' reader interface that `Bag` uses.
"""

import io
import itertools
import sqlite3
import struct
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from rosbags.rosbag1 import reader as ros1
from rosbags.rosbag2.storage_mcap import McapReader, Schema
from rosbags.typesys.msg import normalize_msgtype

MCAP_MAGIC = b"\x89MCAP0\r\n"
_MCAP_RECORD = struct.Struct("<BQ")  # opcode, length
_ROS1_MAGIC = b"#ROSBAG V2.0\n"


class _NamesOnly(dict[int, Schema]):
    """Drops each definition, since one in an encoding that rosbags does not know would stop it."""

    def __setitem__(self, key: int, schema: Schema) -> None:
        super().__setitem__(key, schema._replace(encoding="ros2msg", data=""))


class WholeMcapReader(McapReader):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.schemas = _NamesOnly()

    def messages(self, *arguments: Any, **options: Any) -> Any:
        # rosbags passes over chunks without a message index, and refuses unordered bare messages.
        is_indexed = self.chunks and all(chunk.channel_count for chunk in self.chunks)
        return (super().messages if is_indexed else self.messages_scan)(*arguments, **options)


class CutOffMcapReader(WholeMcapReader):
    """Scans the whole records of a file whose recorder died before it wrote the index."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.data_start = self.data_end = len(MCAP_MAGIC)
        size = path.stat().st_size
        with path.open("rb") as stream:
            previous = self.data_end
            while self.data_end + _MCAP_RECORD.size <= size:
                stream.seek(self.data_end)
                opcode, length = _MCAP_RECORD.unpack(stream.read(_MCAP_RECORD.size))
                end = self.data_end + _MCAP_RECORD.size + length
                if opcode == 0:  # zeros left by a power cut, which began in the last record
                    self.data_end = previous
                if opcode == 0 or end > size:
                    break
                previous, self.data_end = self.data_end, end

    def open(self) -> None:
        self.bio = self.path.open("rb")
        self.meta_scan()
        assert self.statistics
        counts = self.statistics.channel_message_counts
        self.connections = [c._replace(msgcount=counts.get(c.id, 0)) for c in self.connections]
        duration = max(self.statistics.end_time - self.statistics.start_time, 0)
        self.metadata = self.metadata._replace(duration=duration)


class _Connection(NamedTuple):
    topic: str
    msgtype: str
    msgcount: int = 0


_Message = tuple[_Connection, int, bytes]  # with the time of recording in ns


class _ScanningReader(ABC):
    """Gives the messages in the order that they were written, up to the first damage."""

    def __init__(self, path: Path, is_cut_off: bool = True) -> None:
        self.path, self.is_cut_off = path, is_cut_off
        self.connections: list[_Connection] = []
        self.duration = 0  # ns

    def open(self) -> None:
        counts: Counter[_Connection] = Counter()
        start = None
        for connection, time, _ in self._intact():
            counts[connection] += 1
            start = time if start is None else start
            self.duration = max(self.duration, time - start)
        self.connections = [each._replace(msgcount=count) for each, count in counts.items()]

    def close(self) -> None:  # noqa: B027 (each scan closes its own file)
        pass

    def messages(self, connections: Collection[_Connection]) -> Iterator[_Message]:
        topics = {connection.topic for connection in connections}
        return (message for message in self._intact() if message[0].topic in topics)

    def _intact(self) -> Iterator[_Message]:
        if not self.is_cut_off:
            return self._scan()
        # The last message is left out, since its end may be zeros that were never written.
        return (message for message, _ in itertools.pairwise(self._scan()))

    @abstractmethod
    def _scan(self) -> Iterator[_Message]: ...


class ScanningSqlite3Reader(_ScanningReader):
    def _scan(self) -> Iterator[_Message]:
        uri = f"{self.path.resolve().as_uri()}?immutable=1"
        with closing(sqlite3.connect(uri, uri=True)) as database:
            # With this, sqlite accepts a file that is shorter than its header says.
            database.execute("PRAGMA writable_schema = ON")
            try:
                rows = database.execute("SELECT id, name, type FROM topics")
                topics = {number: _Connection(name, kind) for number, name, kind in rows}
                query = "SELECT topic_id, timestamp, data FROM messages ORDER BY id"
                for number, time, data in database.execute(query):
                    yield topics[number], time, data
            except (sqlite3.DatabaseError, KeyError):
                if not self.is_cut_off:
                    raise


class CutOffRos1Reader(_ScanningReader):
    def _scan(self) -> Iterator[_Message]:
        with self.path.open("rb") as stream:
            if stream.read(len(_ROS1_MAGIC)) != _ROS1_MAGIC:
                raise ValueError("it is not a ROS 1 bag of version 2.0")
            # The last three are what bz2 and lz4 raise.
            with suppress(ros1.ReaderError, LookupError, ValueError, OSError, RuntimeError):
                yield from _ros1_messages(stream, {})


def _ros1_messages(stream: BinaryIO, connections: dict[int, _Connection]) -> Iterator[_Message]:
    """Never returns: the end of the stream raises ReaderError, as damage does."""
    while True:
        header = ros1.Header.read(stream)
        kind = header.get_uint8("op")
        if kind == ros1.RecordType.CONNECTION:
            topic = ros1.normalize(header.get_string("topic"))
            msgtype = normalize_msgtype(ros1.Header.read(stream).get_string("type"))
            connections[header.get_uint32("conn")] = _Connection(topic, msgtype)
            continue
        size = ros1.read_uint32(stream)
        if kind == ros1.RecordType.CHUNK and header.get_string("compression") == "none":
            continue  # step into it, since an unfinished chunk does not yet have its size
        data = ros1.read_bytes(stream, size)
        if kind == ros1.RecordType.MSGDATA:
            yield connections[header.get_uint32("conn")], header.get_time("time"), data
        elif kind == ros1.RecordType.CHUNK:
            chunk = io.BytesIO(ros1.decompressors[header.get_string("compression")](data))
            with suppress(ros1.ReaderError):
                yield from _ros1_messages(chunk, connections)
