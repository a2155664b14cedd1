"""Write what the nodes would have published as a bag that Humble to Lyrical can play."""

import errno
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

import numpy as np
from rosbags.rosbag2 import Writer
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Writer
from rosbags.typesys import Stores

from contour_tracker_ros.io.bags import typestore
from contour_tracker_ros.io.drawing import draw_memory
from contour_tracker_ros.io.records import FORMAT_VERSION, status_values
from contour_tracker_ros.io.step import Step
from contour_tracker_ros.result import Track

BAG_VERSION: Final = 8  # Humble cannot play version 9
COMMIT_INTERVAL = 30  # frames; a killed process loses no more than these
_IMAGE = "sensor_msgs/msg/Image"
# `markers` is left out, because Marker's layout differs between distributions.
TOPICS = {
    "/regions": _IMAGE,
    "/shapes": _IMAGE,
    "/masks": _IMAGE,
    "/contours": "geometry_msgs/msg/PolygonInstanceStamped",
    "/shape_memory": "diagnostic_msgs/msg/DiagnosticArray",
    "/shape_memory/image": _IMAGE,
    "/overlay": _IMAGE,
}


class BagWriter:
    """A context manager. If an exception ends it, the bag's metadata says `complete: false`."""

    def __init__(self, path: Path, fps: float) -> None:
        self._path = path
        self._store = typestore(Stores.ROS2_JAZZY)
        self._period_ns = round(1e9 / fps)
        self._frames = self._time_ns = self._stamp_ns = 0
        # rosbags puts the path in a URI unescaped, where # ? and % would break it.
        self._scratch = tempfile.TemporaryDirectory()
        alias = Path(self._scratch.name, "results")
        alias.symlink_to(path.parent.resolve())
        self._writer = Writer(alias / path.name, version=BAG_VERSION)
        with self._as_os_error():
            self._writer.open()
            self._connections = {
                topic: self._writer.add_connection(topic, kind, typestore=self._store)
                for topic, kind in TOPICS.items()
            }

    def __enter__(self) -> "BagWriter":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._scratch, self._as_os_error():
            self._writer.set_custom_data("format_version", str(FORMAT_VERSION))
            self._writer.set_custom_data("complete", "true" if kind is None else "false")
            if self._writer.storage:
                self._writer.close()

    def write(self, step: Step, overlay: np.ndarray) -> None:
        self._advance(step.source.stamp_ns)
        with self._as_os_error():
            for topic, message in self._messages(step, overlay):
                data = self._store.serialize_cdr(message, TOPICS[topic])
                self._writer.write(self._connections[topic], self._time_ns, data)
            self._frames += 1
            if self._frames % COMMIT_INTERVAL == 0:
                assert isinstance(self._writer.storage, Sqlite3Writer)
                self._writer.storage.conn.commit()

    def _advance(self, stamp_ns: int) -> None:
        """A player sorts by the time of recording, so that runs on even where stamps do not."""
        if not self._frames:
            self._time_ns = stamp_ns
        elif stamp_ns > self._stamp_ns and (self._stamp_ns or self._frames == 1):
            self._time_ns += stamp_ns - self._stamp_ns
        else:
            self._time_ns += self._period_ns
        self._stamp_ns = stamp_ns

    @contextmanager
    def _as_os_error(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            # The counts for the metadata are now wrong; the committed frames read without it.
            self._writer.abort()
            raise OSError(errno.EIO, str(error), str(self._path)) from error

    def _messages(self, step: Step, overlay: np.ndarray) -> Iterator[tuple[str, Any]]:
        stamp = self._new("builtin_interfaces/msg/Time", *divmod(step.source.stamp_ns, 10**9))
        header = self._new("std_msgs/msg/Header", stamp, step.source.frame_id)
        for topic, labels in ("/regions", step.regions), ("/shapes", step.shapes):
            if labels is not None:
                yield topic, self._image(header, labels)
        yield "/masks", self._image(header, step.result.labels)
        for track in step.result.tracks:
            for polygon in track.polygons:
                yield "/contours", self._contour(header, polygon, track.id)
        statuses = [self._status(track) for track in step.result.tracks]
        yield "/shape_memory", self._new(TOPICS["/shape_memory"], header, statuses)
        yield "/shape_memory/image", self._image(header, draw_memory(step.remembered))
        yield "/overlay", self._image(header, overlay)

    def _new(self, kind: str, *fields: Any) -> Any:
        return self._store.types[kind](*fields)

    def _image(self, header: Any, pixels: np.ndarray) -> Any:
        encoding, sample = ("mono16", "<u2") if pixels.ndim == 2 else ("bgr8", "u1")
        rows = np.ascontiguousarray(pixels, sample).reshape(len(pixels), -1).view(np.uint8)
        return self._new(
            _IMAGE, header, *pixels.shape[:2], encoding, 0, rows.shape[1], rows.ravel()
        )

    def _contour(self, header: Any, polygon: np.ndarray, track_id: int) -> Any:
        points = [self._new("geometry_msgs/msg/Point32", x, y, 0.0) for x, y in polygon.tolist()]
        ring = self._new("geometry_msgs/msg/Polygon", points)
        instance = self._new("geometry_msgs/msg/PolygonInstance", ring, track_id)
        return self._new(TOPICS["/contours"], header, instance)

    def _status(self, track: Track) -> Any:
        pairs = status_values(track).items()
        values = [self._new("diagnostic_msgs/msg/KeyValue", *pair) for pair in pairs]
        name = f"track {track.id}"
        return self._new("diagnostic_msgs/msg/DiagnosticStatus", 0, name, track.state, "", values)
