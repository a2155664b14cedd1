"""Where a run differs from another one that serves as its truth."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from contour_tracker_ros.evaluation.history import Intervals
from contour_tracker_ros.evaluation.runs import Run, RunTruth
from contour_tracker_ros.evaluation.scoring.pairing import pair_frames
from contour_tracker_ros.evaluation.scoring.scores import Identities, Overlaps, compared_labels

ALIKE = 0.5  # two outlines differ if their J is under this
PRINTED_ROWS = 20
PRINTED_STRETCHES = 3

KINDS = {
    "late": "the other run had the object earlier",
    "missed": "this run never had the object",
    "lost": "this run had found the object, but had no track on it then",
    "invented": "the track was never on an object of the other run",
    "strayed": "the track was on no object then, though at other times it was",
    "switched": "the object passed to this track from another one",
    "outline": f"both had the object, but the outlines' J was under {ALIKE}",
}


@dataclass
class Difference:
    kind: str  # one of KINDS
    track: int | None  # the id in this run
    other: int | None  # the id in the other run
    when: Intervals = field(default_factory=Intervals)  # on this run's clock
    seconds: float = 0.0


@dataclass(frozen=True)
class Differences:
    rows: list[Difference]  # the longest first
    objects: int  # of the other run
    tracks: int  # of this one
    delays: list[float]  # seconds, for each object that was found

    @property
    def summary(self) -> str:
        count = Counter(row.kind for row in self.rows)
        late = [delay for delay in self.delays if delay > 0]
        by = f" (median {median(late):.2f} s, at most {max(late):.2f} s)" if late else ""
        return (
            f"Objects in the other run: {self.objects}. Found late: {len(late)}{by}. "
            f"Missed: {count['missed']}. Tracks in this run: {self.tracks}. "
            f"Invented: {count['invented']}."
        )

    @property
    def legend(self) -> dict[str, str]:
        kinds = {row.kind for row in self.rows}
        return {kind: text for kind, text in KINDS.items() if kind in kinds}


def find_differences(
    run: Run, truth: RunTruth, tracks: Collection[int] | None = None
) -> Differences:
    """In the frames that both have. If `tracks` is given, only those of `run` count."""
    clock = {frame: each["time"] for frame, each in zip(run.frames, run.records(), strict=True)}
    pairs = [pair for pair in pair_frames(run, truth)[0] if pair.result and pair.truth]
    comparison = _Comparison([clock[pair.result] for pair in pairs if pair.result])
    for position, pair in enumerate(pairs):
        comparison.add(position, Overlaps(*compared_labels(pair, truth.convention, tracks)))
    return comparison.finish()


def format_differences(differences: Differences) -> str:
    """For the terminal."""
    lines = [differences.summary]
    if differences.rows:
        lines.append("difference  this run  other run  seconds  when")
    for row in differences.rows[:PRINTED_ROWS]:
        track, other = (f"#{each}" if each else "-" for each in (row.track, row.other))
        spans = [
            f"{first:.2f}" + (f" to {last:.2f}" if last > first else "") + " s"
            for first, last in row.when.spans
        ]
        when = ", ".join(spans[:PRINTED_STRETCHES]) + _more(len(spans) - PRINTED_STRETCHES)
        lines.append(f"{row.kind:10}  {track:>8}  {other:>9}  {row.seconds:7.2f}  {when}")
    if len(differences.rows) > PRINTED_ROWS:
        lines.append(f"The report has {len(differences.rows) - PRINTED_ROWS} more.")
    return "\n".join(lines)


def _more(count: int) -> str:
    return f" and {count} more" if count > 0 else ""


class _Comparison:
    def __init__(self, times: list[float]) -> None:
        self._times = times
        steps = np.diff(times).tolist()
        self._durations = steps + (steps[-1:] or [0.0])  # a frame lasts until the next one
        self._identities = Identities()
        self._rows: dict[tuple[str, int | None, int | None], Difference] = {}
        self._tracks: set[int] = set()
        self._first_tracks: dict[int, int] = {}  # by object
        self._first_objects: dict[int, int] = {}  # by track

    def add(self, position: int, overlaps: Overlaps) -> None:
        before = {thing: self._identities.followers.get(thing) for thing in overlaps.objects}
        self._identities.update(position, overlaps)
        self._tracks.update(overlaps.tracks)
        for track in overlaps.strays:
            self._note(position, "invented", track, None)
        objects_of = defaultdict(set)
        for thing, tracks in overlaps.on.items():
            for track in tracks:
                objects_of[track].add(thing)
                self._first_objects.setdefault(track, thing)
        for thing, tracks in overlaps.on.items():
            follower = self._identities.followers.get(thing)
            if follower is None:
                self._note(position, "missed", None, thing)
                continue
            self._first_tracks.setdefault(thing, follower)
            if before[thing] not in (None, follower):
                self._note(position, "switched", follower, thing)
            # One run may have as a whole what the other has in parts.
            things = {each for track in tracks for each in objects_of[track]}
            if not tracks:
                self._note(position, "lost", follower, thing)
            elif overlaps.jaccard(tracks, things) < ALIKE:
                self._note(position, "outline", follower, thing)

    def finish(self) -> Differences:
        """Only now is it known which misses were delays, and which strays were real tracks."""
        appeared, times = self._identities.appeared, self._times
        delays = {
            thing: times[appeared[thing] + frames] - times[appeared[thing]]
            for thing, frames in self._identities.delays.items()
        }
        for row in self._rows.values():
            if row.kind == "missed" and row.other in delays:
                row.kind, row.track = "late", self._first_tracks[row.other]
                row.seconds = delays[row.other]
            elif row.kind == "invented" and row.track in self._first_objects:
                row.kind, row.other = "strayed", self._first_objects[row.track]
        rows = sorted(self._rows.values(), key=lambda row: -round(row.seconds, 3))
        return Differences(rows, len(appeared), len(self._tracks), list(delays.values()))

    def _note(self, position: int, kind: str, track: int | None, other: int | None) -> None:
        row = self._rows.setdefault((kind, track, other), Difference(kind, track, other))
        row.when.add(position, self._times[position])
        row.seconds += self._durations[position]
