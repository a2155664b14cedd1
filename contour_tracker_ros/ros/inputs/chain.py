"""Reads from `/tf` only the links that lead to the camera. Imports no ROS."""

import struct
from collections import defaultdict, deque
from collections.abc import Set
from contextlib import suppress
from typing import NamedTuple

from contour_tracker_ros.geometry.transform_buffer import TransformBuffer, frame_name
from contour_tracker_ros.ros.inputs import cdr

RECENT = 400  # messages that are kept, in case another of their links comes to be needed
LAYOUTS = 32  # that are remembered for messages of one length


class _Link(NamedTuple):
    parent: str
    stamp_offset: int
    pose_offset: int


class _Layout:
    """Where the links lie in a serialised TFMessage. A publisher repeats its layout."""

    def __init__(self, data: bytes) -> None:
        reader = cdr.Reader(data)
        self._stamp, self._pose = (struct.Struct(reader.order + each) for each in ("iI", "7d"))
        self.links: dict[str, list[_Link]] = {}  # by child
        count = reader.number("I")
        names, end = ["2s2x4s"], reader.offset
        for _ in range(count):
            stamp_offset, frames = reader.skip(self._stamp.size, 4), []
            for _ in "parent", "child":
                start = reader.skip(0, 4)
                frames.append(frame_name(reader.text()))
                names.append(f"{start - end}x{reader.offset - start}s")  # padding may hold anything
                end = reader.offset
            pose_offset = reader.skip(self._pose.size, 8)
            parent, child = frames
            self.links.setdefault(child, []).append(_Link(parent, stamp_offset, pose_offset))
        self._read_names = struct.Struct("".join(names)).unpack_from
        self._names = self._read_names(data)

    def fits(self, data: bytes) -> bool:
        return self._read_names(data) == self._names

    def read(self, link: _Link, data: bytes) -> tuple[float, tuple[float, ...]]:
        """The stamp, and the translation followed by the quaternion."""
        sec, nanosec = self._stamp.unpack_from(data, link.stamp_offset)
        return sec + nanosec / 1e9, self._pose.unpack_from(data, link.pose_offset)


class Chain:
    """A robot's joints are most of `/tf`, and few of them move its camera.

    So each link enters the buffer once, which makes the tree known, and is kept up to date only
    from when it is needed.
    """

    def __init__(self) -> None:
        self._buffer = TransformBuffer()
        self._needed: set[str] = set()  # links, each by its child
        self._layouts: dict[int, deque[_Layout]] = defaultdict(lambda: deque(maxlen=LAYOUTS))
        self._recent: deque[tuple[_Layout, bytes]] = deque(maxlen=RECENT)

    @property
    def is_empty(self) -> bool:
        return not self._buffer.frames

    def add(self, data: bytes, static: bool = False) -> None:
        """A serialised TFMessage. Raises ValueError for an invalid link, after adding the rest."""
        layouts = self._layouts[len(data)]
        known = None if static else next((each for each in layouts if each.fits(data)), None)
        layout = known or _Layout(data)
        if not static:
            self._recent.append((layout, data))
            if not known:
                layouts.append(layout)
        self._read(layout, data, self._needed if known else layout.links.keys(), static)

    def between(self, *frames: str) -> TransformBuffer:
        """A buffer that is up to date for lookups among these frames."""
        ancestors = self._buffer.ancestors
        while new := {child for each in frames for child in ancestors(each)[:-1]} - self._needed:
            self._needed |= new
            for layout, data in self._recent:
                with suppress(ValueError):  # it is reported when it comes again
                    self._read(layout, data, new)
        return self._buffer

    def _read(self, layout: _Layout, data: bytes, children: Set[str], static: bool = False) -> None:
        invalid = None
        for child in layout.links.keys() & children:
            for link in layout.links[child]:
                stamp, pose = layout.read(link, data)
                try:
                    self._buffer.add(
                        link.parent, child, pose[:3], pose[3:], None if static else stamp
                    )
                except ValueError as error:
                    self._needed.add(child)  # or the tree would lack it once it is valid
                    invalid = error
        if invalid:
            raise invalid
