"""Decide which true mask belongs to which result, by name or by stamp."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from contour_tracker_ros.evaluation.runs import Run, RunTruth
from contour_tracker_ros.evaluation.series import MaskFrame, Truth
from contour_tracker_ros.io.files.folders import natural_key, number_in
from contour_tracker_ros.io.sources import DEFAULT_FPS, index_name
from contour_tracker_ros.io.stamps import nearest, stamps_in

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
            return _within_run(run, _merge(run.frames, truth.frames, keys)), keys.method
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
    # Without a topic, a run's stamps may only come from --fps, and its names say more.
    if isinstance(truth, RunTruth) and run.has_names and not _are_of_bags(run, truth.run):
        yield _by_name(names, true_names)
    if true_stamps:
        yield _by_stamp("by stamp", stamps or _stamps_in(names), true_stamps)
        return

    numbers, true_numbers = _numbers_in(names), _numbers_in(true_names)
    named_stamps = _stamps_in(true_names)
    if run.has_names and first_number is None:
        if not named_stamps:
            _refuse_counting_from_one(run, numbers, true_numbers)
        yield _by_name(names, true_names)
    if named_stamps:
        yield _by_stamp("by the stamps in the masks' names", stamps, named_stamps)
    if run.has_names and numbers and true_numbers:
        shift = 0 if first_number is None else _first_number(run, numbers) - first_number
        yield _Keys("by the numbers in their names", numbers, [n + shift for n in true_numbers])
    elif not run.has_names and true_numbers and not named_stamps:
        if first_number is None and true_numbers[0] != 0:
            raise ValueError(
                f"the masks in {truth.origin} begin at {true_numbers[0]}, and a bag has no frame "
                "numbers; give the number of the frame with stamp 0 as --first-number"
            )
        times = [round((number - (first_number or 0)) * 1e9 / fps) for number in true_numbers]
        yield _by_stamp(f"by frame number at {fps:g} fps", stamps, times)


def _are_of_bags(*runs: Run) -> bool:
    return all(run.details.get("topic") for run in runs)


def _is_indexed(run: Run) -> bool:
    """Whether `track` made the frames' names up, as it does for a video or a bag."""
    if "first_name" in run.details:
        return run.details["first_name"] is None
    is_folder = not run.details.get("topic") and Path(run.details.get("input") or "").is_dir()
    return not is_folder and run.frames[0].name == index_name(0)


def _first_number(run: Run, numbers: list[int]) -> int:
    """Of the input's first frame, which the run may have skipped or cut off."""
    first = 0 if _is_indexed(run) else number_in(run.details.get("first_name") or "")
    return numbers[0] if first is None else first


def _refuse_counting_from_one(run: Run, numbers: list[int], true_numbers: list[int]) -> None:
    """FFmpeg and many labelling tools number frames from 1, and `track` from 0."""
    if not (numbers and true_numbers) or _first_number(run, numbers) != 0 or 0 in true_numbers:
        return
    if _is_indexed(run) or max(true_numbers) == max(numbers) + 1:
        raise ValueError(
            f"the results count from 0, and the truth begins at {min(true_numbers)}, so it may "
            "count from 1; say which number the first frame has with --first-number 1 or "
            "--first-number 0"
        )


def _within_run(run: Run, pairs: list[Pair]) -> list[Pair]:
    """Truth before --start or after --end is no miss."""
    options = run.details.get("options", {})
    answered = [index for index, pair in enumerate(pairs) if pair.result]
    first = answered[0] if options.get("start") else 0
    return pairs[first : answered[-1] + 1 if options.get("end") else None]


def _numbers_in(names: list[str]) -> list[int]:
    """The last number in each name, or nothing unless they tell all the names apart."""
    numbers = [number for number in map(number_in, names) if number is not None]
    return numbers if len(set(numbers)) == len(names) else []


def _stamps_in(names: list[str]) -> list[int]:
    """Nanoseconds, if all the names are stamps such as 12.5 or 12500000000."""
    with suppress(ValueError):  # sparse masks are not to be taken for milliseconds
        if stamps := stamps_in(names):
            return stamps
    if all(map(str.isdecimal, names)) and max(map(int, names)) >= SMALLEST_STAMP_NS:
        return [int(name) for name in names]
    return []


def _by_name(names: list[str], true_names: list[str]) -> _Keys:
    return _Keys("by name", *([natural_key(n) for n in each] for each in (names, true_names)))


def _by_stamp(method: str, stamps: list[int], true_stamps: list[int]) -> _Keys:
    known = sorted(stamps)
    snapped = ((nearest(known, stamp, STAMP_TOLERANCE_NS), stamp) for stamp in true_stamps)
    return _Keys(method, stamps, [own if found is None else found for found, own in snapped])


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
