"""Which tracks of the two directions are one object, and which of those objects are real."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations, count
from typing import NamedTuple

import numpy as np

from contour_tracker_ros.result import Result
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.tracks.life import SURE, bar, existence_of

FORWARD, BACKWARD = 0, 1
SAME = 0.5  # share of the smaller of two outlines that must lie in the other
LONGEST_PART = 1.0  # s for which a part of an object may have had a track of its own
ALONE = 0.9 * SURE  # the score that an object needs if only one direction has it
STRIDE = 2  # pixels


class Pass(NamedTuple):
    """One track of one direction."""

    direction: int
    id: int


@dataclass(eq=False)
class Object:
    members: set[Pass]
    first: float  # the times between which it showed
    last: float
    existence: float  # the highest
    seeds: set[int] = field(default_factory=set)  # the values that stood for it
    frames: int = 0  # that its tracks showed in, summed
    agreement: float = 0.0  # the overlap of its tracks, summed over the frames
    id: int = 0


class Identities:
    """Sums over the recording how the tracks of the two directions lie on each other."""

    def __init__(self) -> None:
        self._objects: dict[Pass, Object] = {}
        self._matches: defaultdict[tuple[Pass, Pass], float] = defaultdict(float)
        self._beside: defaultdict[frozenset[Pass], float] = defaultdict(float)  # s

    def add(self, time: float, seconds: float, results: tuple[Result, Result]) -> None:
        first, second = (each.labels[::STRIDE, ::STRIDE].ravel() for each in results)
        pairs = np.unique(
            (first.astype(np.uint32) << 16 | second)[(first | second) > 0], return_counts=True
        )
        shared = {
            (Pass(FORWARD, pair >> 16), Pass(BACKWARD, pair & 0xFFFF)): area
            for pair, area in zip(*(each.tolist() for each in pairs), strict=True)
        }
        areas: Counter[Pass] = Counter()
        for pair, area in shared.items():
            areas.update(dict.fromkeys(pair, area))
        for (a, b), area in shared.items():
            if a.id and b.id and area > SAME * min(areas[a], areas[b]):
                self._matches[a, b] += area / (areas[a] + areas[b] - area)
        for direction, result in enumerate(results):
            shown = {Pass(direction, t.id): t for t in result.tracks if t.visible_fraction}
            for key, track in shown.items():
                known = self._objects.setdefault(key, Object({key}, time, time, 0.0))
                known.first, known.last = min(known.first, time), max(known.last, time)
                known.existence = max(known.existence, track.existence)
                known.frames += 1
            for both in combinations(shown, 2):
                self._beside[frozenset(both)] += seconds

    def add_seeds(self, direction: int, ids: Mapping[int, int]) -> None:
        """The track that each value of a seed went to."""
        for value, id in ids.items():
            if known := self._objects.get(Pass(direction, id)):
                known.seeds.add(value)

    def objects(self, settings: Settings) -> dict[Pass, Object]:
        """The real ones. Each has the lowest id that it had going forwards, if it had one."""
        of = self._objects
        seeded: dict[int, Pass] = {}
        for key, value in [(key, value) for key, each in of.items() for value in each.seeds]:
            self._join(key, seeded.setdefault(value, key))
        for a, b in sorted(self._matches, key=self._matches.__getitem__, reverse=True):
            if a in of and b in of and not self._are_two(of[a], of[b]):
                self._join(a, b)
        for (a, b), overlap in self._matches.items():
            if a in of and of[a] is of.get(b):
                of[a].agreement += overlap
        real = {key: each for key, each in of.items() if _is_real(each, settings)}
        _number(sorted(dict.fromkeys(real.values()), key=lambda each: each.first))
        return real

    def _are_two(self, first: Object, second: Object) -> bool:
        pairs = (frozenset([a, b]) for a in first.members for b in second.members)
        were_apart = any(self._beside.get(each, 0.0) > LONGEST_PART for each in pairs)
        return were_apart or bool(first.seeds and second.seeds)

    def _join(self, a: Pass, b: Pass) -> None:
        kept, other = self._objects[a], self._objects[b]
        kept.members, kept.seeds = kept.members | other.members, kept.seeds | other.seeds
        kept.first, kept.last = min(kept.first, other.first), max(kept.last, other.last)
        kept.existence = max(kept.existence, other.existence)
        kept.frames += other.frames * (other is not kept)
        self._objects.update(dict.fromkeys(other.members, kept))


def _is_real(known: Object, settings: Settings) -> bool:
    """The better the two directions agree on it, the nearer its bar is to the live one."""
    agreement = 2 * known.agreement / known.frames
    return known.existence >= existence_of(ALONE ** (1 - agreement) * bar(settings) ** agreement)


def _number(objects: Iterable[Object]) -> None:
    forward = {
        each: [key.id for key in each.members if key.direction == FORWARD] for each in objects
    }
    unused = count(max((id for ids in forward.values() for id in ids), default=0) + 1)
    for each, ids in forward.items():
        each.id = min(ids) if ids else next(unused)
