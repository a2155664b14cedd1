"""A run as two tables: a row for each track, and a row for each point of their paths."""

import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from contour_tracker_ros.evaluation.history import Moment, TrackHistory
from contour_tracker_ros.evaluation.runs import Run
from contour_tracker_ros.evaluation.spreadsheet import write_rows
from contour_tracker_ros.io.run.records import Record

LONGEST_STEP = 1.0  # s; over a longer pause in the recording, a speed says nothing of the way

TRACK_COLUMNS = (
    *("id", "label", "first_s", "last_s", "duration_s", "frames", "visible_frames"),
    *("path_length_m", "mean_speed_m_s", "top_speed_m_s", "top_speed_at_s"),
    *("closest_range_m", "closest_at_s", "closest_gap_m"),
    *("path_length_px", "mean_speed_px_s", "top_speed_px_s", "mean_confidence"),
)
PATH_COLUMNS = (
    *("id", "time_s", "name", "visible", "x_px", "y_px", "speed_px_s", "coordinate_frame"),
    *("x_m", "y_m", "z_m", "speed_m_s", "range_m", "gap_m", "problems"),
)


def write_tracks(path: Path, run: Run, ids: Collection[int]) -> None:
    rows = {track_id: _TrackRow(track_id) for track_id in ids}
    for position, frame in enumerate(run.records()):
        for track in frame["tracks"]:
            if track["id"] in rows:
                rows[track["id"]].add(position, frame, track)
    with path.open("w", encoding="utf-8", newline="") as file:
        write_rows(file, TRACK_COLUMNS, (row.cells() for row in rows.values()))


def write_paths(path: Path, run: Run, ids: Collection[int]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        write_rows(file, PATH_COLUMNS, _points(run, ids))


def _points(run: Run, ids: Collection[int]) -> Iterator[tuple[Any, ...]]:
    for mask, frame in zip(run.frames, run.records(), strict=True):
        for track in frame["tracks"]:
            if track["id"] not in ids:
                continue
            x, y, width, height = track["box"]
            place = track.get("position")
            yield (
                *(track["id"], frame["time"], mask.name, _is_visible(track)),
                *(track.get("centre") or (x + (width - 1) / 2, y + (height - 1) / 2)),
                _speed(track.get("velocity")),
                frame.get("coordinate_frame") if place else None,
                *(place or [None] * 3),
                _speed(track.get("linear_velocity")),
                *(track.get("range"), track.get("gap"), " ".join(frame.get("problems", ()))),
            )


class _Sample(NamedTuple):
    position: int  # among the run's frames
    time: float
    speed: float
    place: list[float] | None  # in the fixed frame


class _Travel:
    """How far and how fast a track went.

    It sums speeds and not steps between places: those jitter with the outline, move with the
    camera unless there are poses, and jump when the coordinate frame changes.
    """

    def __init__(self, track_id: int) -> None:
        self.history = TrackHistory(track_id)  # so that the records are those of the report
        self._length = self._seconds = 0.0
        self._last: _Sample | None = None

    def add(self, position: int, frame: Record, track: Record) -> None:
        self.history.add(position, frame, track, None)
        speed = _speed(track.get("linear_velocity"))
        if speed is None or not _is_visible(track):
            return
        place = track.get("position") if frame.get("coordinate_frame") == "fixed" else None
        last, self._last = self._last, _Sample(position, frame["time"], speed, place)
        if last is None:
            return
        seconds = frame["time"] - last.time
        if position == last.position + 1 and seconds <= LONGEST_STEP:
            self._length += seconds * (last.speed + speed) / 2
        elif place and last.place:  # unseen, it went at least the straight way
            self._length += math.dist(place, last.place)
        else:
            return
        self._seconds += seconds

    def cells(self) -> tuple[float | None, ...]:
        """The path's length, the mean speed, the top speed and its time."""
        way = (self._length, self._length / self._seconds) if self._seconds else (None, None)
        return *way, *_moment(self.history.fastest)


class _TrackRow:
    def __init__(self, track_id: int) -> None:
        self._metres, self._pixels = _Travel(track_id), _Travel(track_id)
        self._visible_frames = 0
        self._gap = math.inf

    def add(self, position: int, frame: Record, track: Record) -> None:
        self._metres.add(position, frame, track)
        in_pixels = {"linear_velocity": track.get("velocity"), "position": None}
        self._pixels.add(position, frame, track | in_pixels)
        if _is_visible(track):
            self._visible_frames += 1
            if track.get("gap") is not None:
                self._gap = min(self._gap, track["gap"])

    def cells(self) -> tuple[Any, ...]:
        track = self._metres.history
        return (
            *(track.id, track.label, track.first, track.last, track.last - track.first),
            *(track.present.frames, self._visible_frames),
            *self._metres.cells(),
            *_moment(track.nearest),
            _finite(self._gap),
            *self._pixels.cells()[:3],
            _finite(track.confidence),
        )


def _is_visible(track: Record) -> bool:
    box = track.get("visible_box")
    return bool(box[2] > 0 if box else track["state"] == "tracking")


def _speed(velocity: list[float] | None) -> float | None:
    return math.hypot(*velocity) if velocity else None


def _moment(moment: Moment | None) -> tuple[float | None, float | None]:
    return (moment.value, moment.time) if moment else (None, None)


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
