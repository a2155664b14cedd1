"""Gather all that the report says about one clip."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np

from contour_tracker_ros.evaluation.history import History, TrackHistory, gather_history
from contour_tracker_ros.evaluation.report import figures
from contour_tracker_ros.evaluation.runs import Run, read_memory
from contour_tracker_ros.evaluation.scoring.differences import Differences
from contour_tracker_ros.evaluation.scoring.metrics import occupied
from contour_tracker_ros.evaluation.scoring.pairing import Pair, pair_frames
from contour_tracker_ros.evaluation.scoring.scores import (
    ClipScore,
    FrameScore,
    compared_labels,
    score_clip,
)
from contour_tracker_ros.evaluation.series import MaskFrame, Truth
from contour_tracker_ros.io.run.drawing import trim_margin
from contour_tracker_ros.io.sources import DEFAULT_FPS

# The page stays readable, and small, however long the run.
PICTURES = 6
TRACKS_WITH_SHAPES = 2
MEMORY_ROWS = 7
MEMORY_COLUMNS = 40
OUTLINES = 120
OUTLINE_SIDE = 48  # px

_Item = TypeVar("_Item")


class Picture(NamedTuple):
    uri: str
    caption: str
    time: float | None = None  # in the run


class ShapeFigures(NamedTuple):
    id: int
    memory: list[Picture]  # a row of shapes at each of several frames
    similarities: list[Picture]


@dataclass
class ClipReport:
    name: str
    error: str | None = None  # why the clip has nothing else
    score: ClipScore | None = None
    differences: Differences | None = None  # from a run that served as the truth
    facts: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # run.json
    video: Path | None = None
    history: History = field(default_factory=History)
    thumbnails: dict[int, str] = field(default_factory=dict)
    pictures: list[Picture] = field(default_factory=list)
    shapes: list[ShapeFigures] = field(default_factory=list)


def report_clip(
    name: str,
    run: Run,
    truth: Truth | None,
    seeded: bool = False,
    fps: float = DEFAULT_FPS,
    first_number: int | None = None,
) -> ClipReport:
    """Score a run, if there is truth, and draw it. Raises ValueError if the two do not fit."""
    report = ClipReport(name, warnings=list(run.warnings), details=run.details, video=run.video)
    report.facts["Results"] = f"{run.path}, {len(run.frames)} frames"
    report.history = gather_history(run.records(), run.frames[0].read().shape[1])
    tracks = report.history.tracks.values()
    if truth is None:
        samples = [] if run.video else _spread(run.frames, PICTURES)
        for frame, image in _read_overlays(run, samples, report).items():
            report.pictures.append(Picture(figures.encode_picture(image), frame.name))
    else:
        pairs, method = pair_frames(run, truth, fps, first_number)
        report.score = score = score_clip(pairs, truth.convention, seeded)
        report.facts["Truth"] = f"{truth.origin}, {len(truth.frames)} masks ({truth.convention})"
        report.facts["Paired"] = method + ("; only seeded tracks count" if seeded else "")
        report.warnings += [each for each in truth.warnings if each not in run.warnings]
        worst = {frame: pairs[frame.position] for frame in _worst_frames(score)}
        overlays = _read_overlays(run, [pair.result for pair in worst.values()], report)
        times = dict(zip(run.frames, report.history.times, strict=False))
        report.pictures = [
            _comparison(*each, overlays, times, truth, score) for each in worst.items()
        ]
    longest = sorted(tracks, key=lambda track: -track.present.frames)[:TRACKS_WITH_SHAPES]
    report.shapes = [_shape_figures(run, track, report.history) for track in longest]
    return report


def _read_overlays(
    run: Run, wanted: Sequence[MaskFrame | None], report: ClipReport
) -> dict[MaskFrame, np.ndarray]:
    """The wanted frames' overlays. The same pass cuts out the report's thumbnails."""
    views: dict[MaskFrame, dict[int, list[float]]] = {frame: {} for frame in wanted if frame}
    for track in report.history.tracks.values():
        if view := track.best_view:
            views.setdefault(run.frames[view.position], {})[track.id] = view.box
    overlays = {}
    for frame, image in run.overlays(views):
        if frame in wanted:
            overlays[frame] = image
        # A video has one size throughout, which need not be this frame's.
        scale = np.tile(np.divide(image.shape[1::-1], frame.read().shape[::-1]), 2)
        for track_id, box in views[frame].items():
            report.thumbnails[track_id] = figures.thumbnail(image, scale * box)
    return overlays


def _worst_frames(score: ClipScore) -> list[FrameScore]:
    """The worst frame of each stretch of the clip, since neighbours mostly fail alike."""
    answered = [frame for frame in score.frames if not frame.missing]
    stretches = np.array_split(np.arange(len(answered)), PICTURES)
    worst = [
        min((answered[i] for i in part), key=lambda f: f.dice) for part in stretches if len(part)
    ]
    return sorted(worst, key=lambda frame: frame.dice)


def _comparison(
    frame: FrameScore,
    pair: Pair,
    overlays: Mapping[MaskFrame, np.ndarray],
    times: Mapping[MaskFrame, float],
    truth: Truth,
    score: ClipScore,
) -> Picture:
    assert pair.result
    found, true = compared_labels(pair, truth.convention, score.tracks)
    caption = f"Frame {frame.position} ({frame.name}): Dice {frame.dice:.2f}, F {frame.f:.2f}"
    uri = figures.draw_outlines(overlays.get(pair.result), found > 0, true > 0)
    return Picture(uri, caption, times.get(pair.result))


def _shape_figures(run: Run, track: TrackHistory, history: History) -> ShapeFigures:
    files = run.memories(track.id)
    rows = {at: read_memory(files[at])[:MEMORY_COLUMNS] for at in _spread(list(files), MEMORY_ROWS)}
    memory, similarities = [], []
    if rows:
        ends = np.cumsum([len(shapes) for shapes in rows.values()])[:-1]
        trimmed = np.split(trim_margin(np.concatenate(list(rows.values()))), ends)
        for at, shapes in zip(rows, trimmed, strict=True):
            memory.append(Picture(figures.draw_shapes(shapes, track.id), f"frame {at}"))
        caption = f"The shapes in memory at frame {max(rows)}, highest priority first"
        similarities.append(Picture(figures.draw_similarity(rows[max(rows)]), caption))
    life = run.frames[track.present.first_position : track.present.last_position + 1]
    masks = (frame.read() == track.id for frame in _spread(life, OUTLINES))
    outlines = [_normalised(mask) for mask in masks if mask.any()]
    if len(outlines) > 1:
        first, last = map(history.format_time, (track.first, track.last))
        caption = f"The visible outlines from {first} to {last}; stripes are poses that recur"
        similarities.append(Picture(figures.draw_similarity(outlines), caption))
    return ShapeFigures(track.id, memory, similarities)


def _normalised(mask: np.ndarray) -> np.ndarray:
    """The shape with its position and size taken out."""
    pixels = mask[occupied(mask)].view(np.uint8)
    _, _, width, height = cv2.boundingRect(pixels)
    moments = cv2.moments(pixels)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    scale = 0.8 * OUTLINE_SIDE / max(width, height)
    matrix = np.column_stack([np.eye(2) * scale, OUTLINE_SIDE / 2 - scale * centre])
    return cv2.warpAffine(pixels, matrix, (OUTLINE_SIDE, OUTLINE_SIDE)) > 0


def _spread(items: Sequence[_Item], count: int) -> list[_Item]:
    """At most `count` items, evenly spaced from the first to the last."""
    indices = np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)
    return [items[index] for index in indices]
