"""Read a ROS 1 bag that has no index, as `rosbag reindex` would. rosbags reads only its records."""

import io
import itertools
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from rosbags.rosbag1 import reader
from rosbags.rosbag1.reader import Header, ReaderError, RecordType

_Message = tuple[str, str, int, bytes]  # topic, type, time of recording in ns, data


def recover_messages(path: Path) -> Iterator[_Message]:
    """In the order that they were written, up to the first damage."""
    damage = ReaderError, LookupError, ValueError, OSError, RuntimeError  # also bz2's and lz4's
    with path.open("rb") as stream, suppress(*damage):
        stream.readline()  # the version
        for message, _ in itertools.pairwise(_messages(stream, path.stat().st_size, {})):
            yield message  # not the last, whose end may be zeros that were never written


def _messages(stream: BinaryIO, end: int, topics: dict[int, tuple[str, str]]) -> Iterator[_Message]:
    while stream.tell() < end:
        header, length = Header.read(stream), reader.read_uint32(stream)
        kind = header.get_uint8("op")
        if kind == RecordType.CHUNK and header["compression"] == b"none":
            continue  # step into it, since an unfinished chunk does not yet have its length
        data = reader.read_bytes(stream, length)
        if kind == RecordType.CONNECTION:
            fields = Header.read(io.BytesIO(length.to_bytes(4, "little") + data))
            topics[header.get_uint32("conn")] = header["topic"].decode(), fields["type"].decode()
        elif kind == RecordType.MSGDATA:
            yield *topics[header.get_uint32("conn")], header.get_time("time"), data
        elif kind == RecordType.CHUNK:
            chunk = reader.decompressors[header.get_string("compression")](data)
            yield from _messages(io.BytesIO(chunk), len(chunk), topics)
