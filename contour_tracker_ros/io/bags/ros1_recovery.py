"""Read a ROS 1 bag that has no index, as `rosbag reindex` would. No library does this without ROS.

A record is a header of `name=value` fields and then data, each preceded by its 32-bit length.
"""

import bz2
import io
import itertools
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import lz4.frame

MESSAGE, CHUNK, CONNECTION = b"\x02", b"\x05", b"\x07"
DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"bz2": bz2.decompress,
    b"lz4": lz4.frame.decompress,
}

_Message = tuple[str, str, int, bytes]  # topic, type, time of recording in ns, data


def recover_messages(path: Path) -> Iterator[_Message]:
    """In the order that they were written, up to the first damage."""
    # The last two are what bz2 and lz4 raise.
    damage = EOFError, LookupError, ValueError, struct.error, OSError, RuntimeError
    with path.open("rb") as stream, suppress(*damage):
        stream.readline()  # the version
        for message, _ in itertools.pairwise(_messages(stream, {})):
            yield message  # not the last, whose end may be zeros that were never written


def _messages(stream: BinaryIO, connections: dict[bytes, tuple[str, str]]) -> Iterator[_Message]:
    while (block := _block(stream)) is not None:
        header = _fields(block)
        if header[b"op"] == CHUNK and header[b"compression"] == b"none":
            stream.read(4)  # step into it, since an unfinished chunk does not yet have its length
            continue
        data = _block(stream) or b""
        if header[b"op"] == CONNECTION:
            connections[header[b"conn"]] = (
                header[b"topic"].decode(),
                _fields(data)[b"type"].decode(),
            )
        elif header[b"op"] == MESSAGE:
            seconds, nanoseconds = struct.unpack("<II", header[b"time"])
            yield *connections[header[b"conn"]], seconds * 10**9 + nanoseconds, data
        elif header[b"op"] == CHUNK:
            chunk = DECOMPRESSORS[header[b"compression"]](data)
            yield from _messages(io.BytesIO(chunk), connections)


def _block(stream: BinaryIO) -> bytes | None:
    """None at the stream's end."""
    if not (prefix := stream.read(4)):
        return None
    (length,) = struct.unpack("<I", prefix)
    if len(data := stream.read(length)) < length:
        raise EOFError
    return data


def _fields(header: bytes) -> dict[bytes, bytes]:
    stream = io.BytesIO(header)
    return dict(field.partition(b"=")[::2] for field in iter(lambda: _block(stream), None))
