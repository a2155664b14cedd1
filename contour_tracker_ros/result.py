"""What the tracker reports for a frame. Nothing here changes after it is returned."""

from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class MemoryStatus:
    size: int
    capacity: int
    match: float  # Dice overlap of the outline with the recalled shape
    added: int  # shapes taken in since the track began
    forgotten: int


@dataclass(frozen=True, eq=False)
class Track:
    """One object, in the input's pixels. Its geometry includes the hidden parts."""

    id: int
    state: Literal["tracking", "occluded"]
    confidence: float
    polygons: tuple[np.ndarray, ...]  # outer rings, each (n, 2) float32 of x, y
    box: tuple[float, float, float, float]  # x, y, width, height
    centre: tuple[float, float]
    velocity: tuple[float, float]  # pixels a second, relative to the background
    memory: MemoryStatus


@dataclass(frozen=True, eq=False)
class Result:
    labels: np.ndarray  # uint16: the id of the track that is visible at each pixel, or 0
    tracks: tuple[Track, ...]
