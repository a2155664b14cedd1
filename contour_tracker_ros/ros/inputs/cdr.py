"""Reads serialised messages in place. Imports no ROS.

rclpy copies an image's pixels twice more while it deserialises them, and makes six objects for
each transform. The layouts read here are the same in every distribution.
"""

import struct
from typing import Any

HEADER = 4  # bytes that name the encoding; alignment counts from their end
_BYTE_ORDERS = {b"\0\0": ">", b"\0\1": "<"}


class Reader:
    """Plain CDR, field by field. Raises ValueError if the data is something else, or too short."""

    def __init__(self, data: bytes) -> None:
        if data[:2] not in _BYTE_ORDERS:
            raise ValueError(f"its encoding, {data[:2].hex()}, is not plain CDR")
        self._data, self.order, self.offset = memoryview(data), _BYTE_ORDERS[data[:2]], HEADER

    def skip(self, size: int, alignment: int = 1) -> int:
        """Passes over a field, and returns where it began."""
        start = self.offset + (HEADER - self.offset) % alignment
        self.offset = start + size
        if self.offset > len(self._data):
            raise ValueError(f"it is truncated after {len(self._data)} bytes")
        return start

    def number(self, code: str) -> Any:
        """Of the type that `struct` knows by this code."""
        size = struct.calcsize(code)
        return struct.unpack_from(self.order + code, self._data, self.skip(size, size))[0]

    def octets(self) -> memoryview:
        start = self.skip(self.number("I"))
        return self._data[start : self.offset]

    def text(self) -> str:
        return str(self.octets()[:-1], "utf-8", "replace")
