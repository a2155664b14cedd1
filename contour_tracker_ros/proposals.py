"""All that the bootstrapper tells the tracker about one frame."""

import struct
import zlib
from dataclasses import dataclass

import numpy as np

VERSION = 1
FIRST_SURFACE = 32768  # the id from which regions are a range sensor's, and not the features'
FIRST_WEAK = 49152  # and from which they only support a track: no birth, and no obstacle
_HEADER = struct.Struct("<HIIdHH")  # version, run, fingerprint, stamp, height, width


@dataclass(frozen=True, eq=False)
class Proposals:
    run: int  # differs after a restart, when region ids begin again
    fingerprint: int  # of the source frame
    stamp: float
    regions: np.ndarray  # uint16 at the working resolution: hulls of what moves on its own
    shapes: np.ndarray  # the same ids: shapes that passed the consistency test

    def encode(self) -> bytes:
        header = _HEADER.pack(VERSION, self.run, self.fingerprint, self.stamp, *self.regions.shape)
        planes = np.stack([self.regions, self.shapes]).astype("<u2")
        return header + zlib.compress(planes.tobytes(), 1)

    @classmethod
    def decode(cls, data: bytes) -> "Proposals":
        """Raises ValueError if the data is damaged or of another version."""
        try:
            version, run, fingerprint, stamp, height, width = _HEADER.unpack_from(data)
            if version != VERSION:
                raise ValueError(f"proposals are of version {version}, not {VERSION}")
            pixels = zlib.decompress(data[_HEADER.size :])
        except (struct.error, zlib.error) as error:
            raise ValueError(f"proposals are damaged: {error}") from error
        regions, shapes = np.frombuffer(pixels, "<u2").reshape(2, height, width)
        return cls(run, fingerprint, stamp, regions, shapes)
