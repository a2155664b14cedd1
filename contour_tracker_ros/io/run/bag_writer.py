"""Write a run as a compressed MCAP bag, which ROS 2, Foxglove and Rerun read."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Final

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from contour_tracker_ros.io.messages.bag_topics import step_messages
from contour_tracker_ros.io.messages.bag_types import message_types
from contour_tracker_ros.io.run.records import FORMAT_VERSION
from contour_tracker_ros.io.run.step import Step

BAG_VERSION: Final = 8  # Humble cannot play version 9


class BagWriter:
    """A context manager. If an exception ends it, the bag's metadata says `complete: false`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._origin_ns: int | None = None
        self._connections: dict[str, Any] = {}
        self._writer = Writer(path, version=BAG_VERSION, storage_plugin=StoragePlugin.MCAP)
        # Compressed chunks are MCAP's own feature, so that no reader has to unpack the file first.
        self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        with self._naming_the_bag():
            self._writer.open()

    def __enter__(self) -> "BagWriter":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._writer.set_custom_data("format_version", str(FORMAT_VERSION))
        self._writer.set_custom_data("complete", "true" if kind is None else "false")
        if self._writer.storage:
            with self._naming_the_bag():
                self._writer.close()

    def write(self, step: Step, overlay: np.ndarray) -> None:
        # A player sorts by the time of recording, so that runs on even where stamps do not.
        elapsed_ns = round(step.source.time * 1e9)
        if self._origin_ns is None:
            self._origin_ns = step.source.stamp_ns - elapsed_ns
        types = message_types()
        with self._naming_the_bag():
            for topic, message in step_messages(step, overlay):
                kind = message.__msgtype__
                if topic not in self._connections:
                    connection = self._writer.add_connection(topic, kind, typestore=types)
                    self._connections[topic] = connection
                data = types.serialize_cdr(message, kind)
                self._writer.write(self._connections[topic], self._origin_ns + elapsed_ns, data)

    @contextmanager
    def _naming_the_bag(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # An index would point into a broken chunk; the whole chunks can be read without one.
            with suppress(OSError):
                self._writer.abort()
            raise OSError(error.errno, error.strerror, str(self._path)) from error
