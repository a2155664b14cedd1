"""Read an MCAP file chunk by chunk, whatever its profile.

mcap's own readers stop at the first damaged chunk. They also keep an object for each chunk, which
for raw images is each frame, so this builds on its stream of records instead.
"""

import os
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from io import BufferedReader
from pathlib import Path
from typing import Any

import numpy as np
from mcap import records as mcap
from mcap.opcode import Opcode
from mcap.stream_reader import StreamReader, breakup_chunk

from contour_tracker_ros.io.bags.storage import DAMAGED_CHUNKS, Channel, Contents, Message, Storage

FOOTER_BYTES = 37  # the record, then the magic
CACHED_CHUNKS = 4  # the readers of a frame's image, depth and pose mostly want the same chunk


class McapStorage(Storage):
    magic, name = b"\x89MCAP0\r\n", "an MCAP file"

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        super().__init__(path, warn)
        self._types: dict[int, str] = {0: ""}  # 0 is a channel without a schema
        self._channels: dict[int, Channel] = {}
        self._statistics: Any = None
        self._is_whole = False
        # The start time and the offset of each chunk, by channel; under None if it does not say.
        self._chunks: dict[int | None, array] = defaultdict(lambda: array("Q"))
        self._chunk_at = lru_cache(CACHED_CHUNKS)(self._read_chunk)
        try:
            self._read_summary()
        except Exception:  # the file has no end, or a damaged one
            self._statistics, self._is_whole = None, False

    def contents(self) -> Contents:
        if not self._has_summary():
            return Contents.of(self._messages(self._scan(), None), self._is_whole)
        counts: Counter[Channel] = Counter()
        for key, count in self._statistics.channel_message_counts.items():
            counts[self._channels[key]] += count
        span = self._statistics.message_end_time - self._statistics.message_start_time
        return Contents(counts, span / 1e9)

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        if not (self._has_summary() and self._chunks):
            return self._messages(self._scan(), topics)
        keys = [None, *(key for key, each in self._channels.items() if each.topic in topics)]
        chunks = np.concatenate([np.array(self._chunks[key], np.uint64) for key in keys])
        offsets = np.unique(chunks.reshape(-1, 2), axis=0)[:, 1]
        return self._messages((each for at in offsets for each in self._chunk_at(int(at))), topics)

    def close(self) -> None:
        self._chunk_at.cache_clear()

    def _has_summary(self) -> bool:
        counts = self._statistics and self._statistics.channel_message_counts
        return bool(counts) and all(key in self._channels for key in counts)

    def _read_summary(self) -> None:
        with self._path.open("rb") as stream:
            stream.seek(-FOOTER_BYTES, os.SEEK_END)
            footer = next(self._read(stream))
            self._is_whole = stream.read() == self.magic
            if not footer.summary_start:
                return
            stream.seek(footer.summary_start)
            for record in self._read(stream):
                self._learn(record)
                if isinstance(record, mcap.Statistics):
                    self._statistics = record
                elif isinstance(record, mcap.ChunkIndex):
                    place = record.message_start_time, record.chunk_start_offset
                    for key in record.message_index_offsets or [None]:
                        self._chunks[key].extend(place)

    def _read(self, stream: BufferedReader) -> Iterator[Any]:
        limit = self._path.stat().st_size
        return StreamReader(
            stream, skip_magic=True, emit_chunks=True, record_size_limit=limit
        ).records

    def _read_chunk(self, offset: int) -> list[Any]:
        with self._path.open("rb") as stream, suppress(Exception):
            stream.seek(offset)
            if stream.peek(1)[0] == Opcode.CHUNK:
                return self._unpack(next(self._read(stream)))
        self._warn(DAMAGED_CHUNKS)
        return []

    def _unpack(self, chunk: mcap.Chunk) -> list[Any]:
        try:
            inner = breakup_chunk(chunk, validate_crc=True)
        except Exception:  # a wrong checksum, or whatever a decompressor raises
            self._warn(DAMAGED_CHUNKS)
            return []
        return sorted(inner, key=lambda each: getattr(each, "log_time", -1))  # definitions first

    def _scan(self) -> Iterator[Any]:
        with self._path.open("rb") as stream:
            stream.seek(len(self.magic))
            try:
                for record in self._read(stream):
                    if stream.peek(1)[:1] == b"\0":
                        raise EOFError  # zeros left by a power cut, which began in this record
                    yield from self._unpack(record) if isinstance(record, mcap.Chunk) else [record]
            except Exception:
                self._is_whole = False

    def _messages(
        self, records: Iterable[Any], topics: Collection[str] | None
    ) -> Iterator[Message]:
        for record in records:
            self._learn(record)
            channel = isinstance(record, mcap.Message) and self._channels.get(record.channel_id)
            if channel and (topics is None or channel.topic in topics):
                yield channel, record.log_time, record.data

    def _learn(self, record: Any) -> None:
        if isinstance(record, mcap.Schema):
            self._types[record.id] = record.name
        elif isinstance(record, mcap.Channel) and record.schema_id in self._types:
            kind = self._types[record.schema_id]
            self._channels[record.id] = Channel.of(record.topic, kind, record.message_encoding)
