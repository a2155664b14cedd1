"""What the tracker reports for a frame. Nothing here changes after it is returned."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Vector = tuple[float, float, float]
Problem = Literal[
    "dark",
    "frozen",
    "no_egomotion",
    "no_depth",
    "bad_depth",
    "too_near",
    "no_range",
    "unconfirmed",
    "no_pose",
    "bad_pose",
    "too_many",
]
# With one of these, nothing in metres can be trusted.
BLINDING: frozenset[Problem] = frozenset(
    ["dark", "frozen", "no_egomotion", "no_depth", "bad_depth"]
)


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
    velocity: tuple[float, float]  # pixels a second, against a still point at its place
    memory: MemoryStatus
    visible_box: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)  # of its `labels`
    visible_fraction: float = 1.0
    label: str = ""  # the class that a prompt gave it
    # In metres and seconds, along the axes that `Result.frame` names; None with no range.
    position: Vector | None = None  # the centroid of its visible surface
    linear_velocity: Vector | None = None  # over the static scene
    size: Vector | None = None  # the extent of what is seen of it
    position_covariance: np.ndarray | None = None  # 3x3
    velocity_covariance: np.ndarray | None = None
    range: float | None = None  # from the camera to `position`
    existence: float = 1.0  # how sure it is that this is a real object
    gap: float | None = None  # metres from the camera to its nearest part


@dataclass(frozen=True, eq=False)
class Result:
    labels: np.ndarray  # uint16: the id of the track that is visible at each pixel, or 0
    tracks: tuple[Track, ...]
    frame: Literal["fixed", "optical"] = "optical"  # what the metric fields are given in
    pose: np.ndarray | None = None  # 4x4, from the optical frame to the fixed one
    prompted: tuple[int, ...] = ()  # the id for each prompt, then each seed value; 0 if refused
    refusals: tuple[str, ...] = ()  # the reason for each 0
    problems: frozenset[Problem] = frozenset()  # why no tracks may not mean an empty scene
    untracked: tuple[Track, ...] = ()  # obstacles that have no track, each with the id 0
    has_range_sensor: bool = False  # depth or a lidar has been given

    @property
    def located(self) -> tuple[Track, ...]:
        """All that has a place in metres which a robot may act on."""
        found = (each for each in (*self.tracks, *self.untracked) if each.position)
        return () if self.problems & BLINDING else tuple(found)

    @property
    def is_complete(self) -> bool:
        """Whether `located` may be passed on as all that moves within reach, even if empty."""
        if self.problems & (BLINDING | {"no_range"}):
            return False
        unranged = any(each.visible_fraction and not each.position for each in self.tracks)
        return self.has_range_sensor or (bool(self.located) and not unranged)


@dataclass(frozen=True, eq=False)
class FeatureReport:
    ids: np.ndarray  # (n,) int64
    positions: np.ndarray  # (n, 2) x, y in the input's pixels
    velocities: np.ndarray  # (n, 2) input pixels a second
    moving: np.ndarray  # (n,) bool: part of a region that moves on its own


@dataclass(frozen=True)
class Candidate:
    """Something that seemed to move, and has no confirmed track."""

    box: tuple[float, float, float, float]  # x, y, width, height
    reason: str


@dataclass(frozen=True, eq=False)
class Debug:
    """Why the last frame gave its result."""

    features: FeatureReport
    candidates: tuple[Candidate, ...]
    ignored: np.ndarray | None  # non-zero where nothing is tracked
    image: np.ndarray  # the frame as 8-bit BGR
    regions: np.ndarray  # uint16 at the input's size: the bootstrapper's regions
    shapes: np.ndarray  # the same ids: shapes that passed its consistency test
