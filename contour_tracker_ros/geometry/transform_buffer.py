"""A tree of coordinate frames over time, as tf2 keeps it, for topics and bags alike."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from contour_tracker_ros.geometry.transforms import inverse

HISTORY = 10.0  # s that a transform is kept, as in tf2
LONGEST_GAP = 1.0  # s between two transforms; the path in a longer gap is unknown
REWIND = 1.0  # s; two transforms in a row this much older than the newest are a restarted recording
SAME_TIME = 1e-6  # s; about what a float resolves of a Unix time
UNIT_TOLERANCE = 0.01  # of a quaternion's squared length, as in tf2

_Sample = tuple[float, ...]  # a translation x, y, z, then a quaternion x, y, z, w


class TransformError(ValueError):
    """The transform is not known. The text says why."""


class TransformPending(TransformError):
    """The frames are connected, but the newest transform is older than the time asked for."""


@dataclass
class _Link:
    """From a child frame to its parent. A static link has one sample and no stamps."""

    parent: str
    child: str
    stamps: list[float] = field(default_factory=list)
    samples: list[_Sample] = field(default_factory=list)
    late: tuple[float, _Sample] | None = None  # the last to come, if it may begin a restart

    def add(self, stamp: float, sample: _Sample, history: float) -> None:
        is_late = bool(self.stamps) and stamp < self.stamps[-1] - REWIND
        if is_late and not self.late:
            self.late = stamp, sample
            return
        if is_late and self.late:
            self.stamps, self.samples = [self.late[0]], [self.late[1]]
        self.late = None
        place = bisect_left(self.stamps, stamp)
        if self.stamps[place : place + 1] != [stamp]:
            self.stamps.insert(place, stamp)
            self.samples.insert(place, sample)
        expired = bisect_left(self.stamps, self.stamps[-1] - history)
        del self.stamps[:expired], self.samples[:expired]

    def at(self, stamp: float) -> np.ndarray:
        if not self.stamps:
            return _matrix(self.samples[0])
        name = f"the transform from {self.parent} to {self.child}"
        after = bisect_left(self.stamps, stamp - SAME_TIME)
        if after == len(self.stamps):
            raise TransformPending(f"{name} is {stamp - self.stamps[-1]:.2f} s old")
        if self.stamps[after] <= stamp + SAME_TIME:
            return _matrix(self.samples[after])
        if after == 0:
            raise TransformError(f"{name} begins {self.stamps[0] - stamp:.2f} s later")
        first, second = self.samples[after - 1 : after + 1]
        gap = self.stamps[after] - self.stamps[after - 1]
        if gap > LONGEST_GAP and first != second:
            raise TransformError(f"{name} has a gap of {gap:.2f} s")
        return _matrix(_interpolate(first, second, (stamp - self.stamps[after - 1]) / gap))


class TransformBuffer:
    """Interpolates between transforms and never extrapolates. It is not thread-safe."""

    def __init__(self, history: float = HISTORY) -> None:
        self._history = history
        self._links: dict[str, _Link] = {}  # by child

    @property
    def frames(self) -> set[str]:
        return {name for link in self._links.values() for name in (link.parent, link.child)}

    @property
    def link_count(self) -> int:
        return len(self._links)

    def rigid_frames(self, name: str) -> dict[str, np.ndarray]:
        """The pose in that frame of each one that static links alone tie to it."""
        root = self._rigid_root(name)
        others = (each for each in self.frames if self._rigid_root(each) == root)
        return {each: self.at(name, each, 0) for each in others}

    def add_message(self, message: Any, static: bool = False) -> None:
        """A TFMessage. Raises ValueError for an invalid transform, after adding the valid ones."""
        invalid = None
        for each in message.transforms:
            t, q, time = each.transform.translation, each.transform.rotation, each.header.stamp
            stamp = None if static else time.sec + time.nanosec / 1e9
            parent, child = each.header.frame_id, each.child_frame_id
            try:
                self.add(parent, child, (t.x, t.y, t.z), (q.x, q.y, q.z, q.w), stamp)
            except ValueError as error:
                invalid = error
        if invalid:
            raise invalid

    def add(
        self,
        parent: str,
        child: str,
        translation: Sequence[float],
        quaternion: Sequence[float],
        stamp: float | None = None,
    ) -> None:
        """The child's pose in its parent. Without a stamp it is static, and valid at all times."""
        parent, child = frame_name(parent), frame_name(child)
        sample = (*translation, *quaternion)
        if not parent or not child or parent == child:
            raise ValueError(f"a transform needs two frames, not {parent!r} and {child!r}")
        is_unit = abs(sum(each * each for each in quaternion) - 1) <= UNIT_TOLERANCE
        if not is_unit or not math.isfinite(sum(translation)):
            raise ValueError(
                f"the transform from {parent} to {child} needs a finite translation and a unit "
                f"quaternion, not {sample}"
            )
        if stamp is None:
            self._links[child] = _Link(parent, child, [], [sample])
            return
        link = self._links.get(child)
        if not (link and link.parent == parent and link.stamps):
            link = self._links[child] = _Link(parent, child)
        link.add(stamp, sample, self._history)

    def lookup(self, target: str, source: str, stamp: float) -> np.ndarray:
        """As `at`, but a zero stamp means the latest time that all the links reach, as in tf2."""
        if not stamp:
            between = set(self.ancestors(source)) ^ set(self.ancestors(target))
            times = [link.stamps for link in map(self._links.get, between) if link and link.stamps]
            if any(each[0] for each in times):  # or zero is a time, as when a simulation starts
                stamp = min(each[-1] for each in times)
        return self.at(target, source, stamp)

    def across(self, target: str, now: float, source: str, then: float, fixed: str) -> np.ndarray:
        """From `source` then to `target` now. Without the fixed frame, both are taken to stand."""
        try:
            return inverse(self.lookup(fixed, target, now)) @ self.lookup(fixed, source, then)
        except TransformError:
            return self.lookup(target, source, now)

    def at(self, target: str, source: str, stamp: float) -> np.ndarray:
        """The 4x4 matrix that takes points from `source` to `target`. Raises TransformError."""
        target, source = frame_name(target), frame_name(source)
        up, down = self.ancestors(source), self.ancestors(target)
        common = next((name for name in up if name in down), None)
        if common is None:
            unknown = [repr(name) for name in (target, source) if name not in self.frames]
            raise TransformError(
                f"TF has no frame {' or '.join(unknown)}"
                if unknown
                else f"TF does not connect {source}, under {up[-1]}, to {target}, under {down[-1]}"
            )
        source_pose, target_pose = (
            self._compose(chain[: chain.index(common)], stamp) for chain in (up, down)
        )
        return source_pose if common == target else inverse(target_pose) @ source_pose

    def connects(self, first: str, second: str) -> bool:
        return not set(self.ancestors(first)).isdisjoint(self.ancestors(second))

    def ancestors(self, name: str) -> list[str]:
        """The frame, its parent and so on. A loop in the tree ends the list."""
        chain = [frame_name(name)]
        while (link := self._links.get(chain[-1])) and link.parent not in chain:
            chain.append(link.parent)
        return chain

    def _rigid_root(self, name: str) -> str:
        *lower, top = self.ancestors(name)
        return next((each for each in lower if self._links[each].stamps), top)

    def _compose(self, chain: list[str], stamp: float) -> np.ndarray:
        pose = np.eye(4)
        for name in chain:
            pose = self._links[name].at(stamp) @ pose
        return pose


def frame_name(frame_id: str) -> str:
    """ROS 1 wrote frame ids with a leading slash, which tf2 drops."""
    return frame_id.removeprefix("/")


def _matrix(sample: _Sample) -> np.ndarray:
    """In plain floats, since scipy's Rotation is slow for a single one."""
    tx, ty, tz, x, y, z, w = sample
    k = 2 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - k * (y * y + z * z), k * (x * y - z * w), k * (x * z + y * w), tx],
            [k * (x * y + z * w), 1 - k * (x * x + z * z), k * (y * z - x * w), ty],
            [k * (x * z - y * w), k * (y * z + x * w), 1 - k * (x * x + y * y), tz],
            [0, 0, 0, 1],
        ]
    )


def _interpolate(first: _Sample, second: _Sample, share: float) -> _Sample:
    """Along a straight line, and along the shorter arc."""
    translation = (a + share * (b - a) for a, b in zip(first[:3], second[:3], strict=True))
    pairs = list(zip(first[3:], second[3:], strict=True))
    lengths = math.hypot(*first[3:]), math.hypot(*second[3:])
    cosine = sum(a * b for a, b in pairs) / math.prod(lengths)
    angle = max(math.acos(min(abs(cosine), 1)), 1e-9)
    start = math.sin((1 - share) * angle) / math.sin(angle) / lengths[0]
    end = math.copysign(math.sin(share * angle) / math.sin(angle) / lengths[1], cosine)
    return (*translation, *(start * a + end * b for a, b in pairs))
