"""Decide which true mask belongs to which result, by name or by stamp."""

import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from contour_tracker_ros.evaluation.runs import Run
from contour_tracker_ros.evaluation.series import MaskFrame, Truth
from contour_tracker_ros.io.folders import natural_key, number_in
from contour_tracker_ros.io.sources import DEFAULT_FPS, index_name

STAMP_TOLERANCE_NS = 500_000  # covers names that are rounded to a millisecond
SMALLEST_STAMP_NS = 10**8  # names that stay below this are frame numbers


class Pair(NamedTuple):
    """One frame of the clip. Live nodes skip results, and truth can be sparse."""

    result: MaskFrame | None
    truth: MaskFrame | None

    @property
    def name(self) -> str:
        frame = self.truth or self.result
        assert frame
        return frame.name


class _Keys(NamedTuple):
    """A way to pair: a sortable key for each frame, equal where two belong together."""

    method: str
    of_results: Sequence[Any]
    of_truth: Sequence[Any]


def pair_frames(
    run: Run, truth: Truth, fps: float = DEFAULT_FPS, first_number: int | None = None
) -> tuple[list[Pair], str]:
    """Every frame of either, in order, and how they were paired. Raises ValueError if none pair.

    Where masks are only numbered, `first_number` is the number of the input's first frame, and
    `fps` turns numbers into the stamps of a bag.
    """
    for keys in _ways(run, truth, fps, first_number):
        if set(keys.of_results) & set(keys.of_truth):
            return _merge(run.frames, truth.frames, keys), keys.method
    is_numbered = truth.frames[0].stamp_ns is None and number_in(truth.frames[0].name) is not None
    hint = "; if the masks only count from elsewhere, give --first-number" if is_numbered else ""
    raise ValueError(
        f"the results and the truth have no frame in common: {run.path} has "
        f"{_span(run.frames, run.has_names)}, and {truth.origin} has "
        f"{_span(truth.frames, truth.frames[0].stamp_ns is None)}{hint}"
    )


def _ways(run: Run, truth: Truth, fps: float, first_number: int | None) -> Iterator[_Keys]:
    names, true_names = ([frame.name for frame in each.frames] for each in (run, truth))
    stamps = [frame.stamp_ns for frame in run.frames if frame.stamp_ns is not None]
    true_stamps = [frame.stamp_ns for frame in truth.frames if frame.stamp_ns is not None]
    if true_stamps:
        yield _by_stamp("by stamp", stamps or _stamps_in(names), true_stamps)
        return

    numbers, true_numbers = _numbers_in(names), _numbers_in(true_names)
    if run.has_names and first_number is None:
        _refuse_counting_from_one(run, names, true_numbers)
        yield _Keys("by name", *([natural_key(n) for n in each] for each in (names, true_names)))
    if named_stamps := _stamps_in(true_names):
        yield _by_stamp("by the stamps in the masks' names", stamps, named_stamps)
    elif run.has_names and numbers and true_numbers:
        shift = 0 if first_number is None else numbers[0] - first_number
        yield _Keys("by the numbers in their names", numbers, [n + shift for n in true_numbers])
    elif not run.has_names and true_numbers:
        if first_number is None and true_numbers[0] != 0:
            raise ValueError(
                f"the masks in {truth.origin} begin at {true_numbers[0]}, and a bag has no frame "
                "numbers; give the number of the frame with stamp 0 as --first-number"
            )
        times = [round((number - (first_number or 0)) * 1e9 / fps) for number in true_numbers]
        yield _by_stamp(f"by frame number at {fps:g} fps", stamps, times)


def _refuse_counting_from_one(run: Run, names: list[str], true_numbers: list[int]) -> None:
    """FFmpeg numbers the frames of a video from 1, and `track` from 0."""
    is_indexed = bool(run.details) and names[0] == index_name(0)
    if is_indexed and true_numbers == list(range(1, len(names) + 1)):
        raise ValueError(
            "the results count from 0 and the truth seems to count from 1; "
            "say which mask is the first frame's with --first-number 1 or --first-number 0"
        )


def _numbers_in(names: list[str]) -> list[int]:
    """The last number in each name, or nothing unless they tell all the names apart."""
    numbers = [number for number in map(number_in, names) if number is not None]
    return numbers if len(set(numbers)) == len(names) else []


def _stamps_in(names: list[str]) -> list[int]:
    """Nanoseconds, if all the names are stamps such as 12.5 or 12500000000."""
    if all(re.fullmatch(r"\d+\.\d+", name) for name in names):
        return [int(Decimal(name) * 10**9) for name in names]
    if all(map(str.isdecimal, names)) and max(map(int, names)) >= SMALLEST_STAMP_NS:
        return [int(name) for name in names]
    return []


def _by_stamp(method: str, stamps: list[int], true_stamps: list[int]) -> _Keys:
    known = sorted(stamps)

    def snapped(stamp: int) -> int:
        after = bisect_left(known, stamp)
        neighbours = known[max(after - 1, 0) : after + 1]
        nearest = min(neighbours, key=lambda other: abs(other - stamp), default=stamp)
        return nearest if abs(nearest - stamp) <= STAMP_TOLERANCE_NS else stamp

    return _Keys(method, stamps, [snapped(stamp) for stamp in true_stamps])


def _merge(results: list[MaskFrame], truths: list[MaskFrame], keys: _Keys) -> list[Pair]:
    """The results in their order, with unanswered truth between. Repeated keys pair in turn."""
    waiting: dict[Any, deque[MaskFrame]] = defaultdict(deque)
    for key, truth in zip(keys.of_truth, truths, strict=True):
        waiting[key].append(truth)
    partners = [waiting[key].popleft() if waiting[key] else None for key in keys.of_results]
    unanswered = deque((key, truth) for key in sorted(waiting) for truth in waiting[key])
    pairs = []
    for key, result, partner in zip(keys.of_results, results, partners, strict=True):
        while unanswered and unanswered[0][0] < key:
            pairs.append(Pair(None, unanswered.popleft()[1]))
        pairs.append(Pair(result, partner))
    return pairs + [Pair(None, truth) for _, truth in unanswered]


def _span(frames: list[MaskFrame], by_name: bool) -> str:
    if by_name:
        return f"the names {frames[0].name} to {frames[-1].name}"
    first, last = ((frame.stamp_ns or 0) / 1e9 for frame in (frames[0], frames[-1]))
    return f"the stamps {first:.3f} to {last:.3f} s"
