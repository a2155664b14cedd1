"""Gather all that the report says about one clip."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np

from contour_tracker_ros.evaluation import figures
from contour_tracker_ros.evaluation.pairing import Pair, pair_frames
from contour_tracker_ros.evaluation.runs import Run, Sighting, read_memory
from contour_tracker_ros.evaluation.scoring import ClipScore, compared_labels, score_clip
from contour_tracker_ros.evaluation.series import MaskFrame, Truth
from contour_tracker_ros.io.sources import DEFAULT_FPS

# The page stays readable, and small, however long the run.
PICTURES = 6
LANES = 24
PORTRAITS = 2
MEMORY_ROWS = 7
MEMORY_COLUMNS = 40
OUTLINES = 120
OUTLINE_SIDE = 48  # px

_Item = TypeVar("_Item")


class Picture(NamedTuple):
    uri: str
    caption: str


class Portrait(NamedTuple):
    """The shapes of one track."""

    id: int
    memory: str | None
    similarities: list[Picture]


@dataclass
class ClipReport:
    name: str
    error: str | None = None  # why the clip has nothing else
    score: ClipScore | None = None
    facts: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # run.json
    score_plot: str | None = None
    pictures: list[Picture] = field(default_factory=list)
    track_count: int = 0
    timelines: str | None = None
    portraits: list[Portrait] = field(default_factory=list)


def report_clip(
    name: str,
    run: Run,
    truth: Truth | None,
    seeded: bool = False,
    fps: float = DEFAULT_FPS,
    first_number: int | None = None,
) -> ClipReport:
    """Score a run, if there is truth, and draw it. Raises ValueError if the two do not fit."""
    report = ClipReport(name, warnings=list(run.warnings), details=run.details)
    report.facts["Results"] = f"{run.path}, {len(run.sightings)} frames"
    if truth is None:
        pairs = [Pair(frame, None) for frame in run.frames]
        report.pictures = _sample_frames(run)
    else:
        pairs, method = pair_frames(run, truth, fps, first_number)
        report.score = score = score_clip(pairs, truth.convention, seeded)
        report.facts["Truth"] = f"{truth.origin}, {len(truth.frames)} masks ({truth.convention})"
        report.facts["Paired"] = method + ("; only seeded tracks count" if seeded else "")
        report.warnings += [each for each in truth.warnings if each not in run.warnings]
        report.score_plot = figures.plot_scores(score.frames, len(pairs))
        report.pictures = _worst_frames(run, truth, pairs, score)

    timelines: dict[int, dict[int, Sighting]] = defaultdict(dict)
    for position, pair in enumerate(pairs):
        for sighting in run.sightings[pair.result] if pair.result else ():
            timelines[sighting.id][position] = sighting
    longest = sorted(timelines, key=lambda track_id: -len(timelines[track_id]))
    report.track_count = len(longest)
    if longest:
        lanes = {track_id: timelines[track_id] for track_id in sorted(longest[:LANES])}
        report.timelines = figures.plot_timelines(lanes, len(pairs))
    frames = {at: pair.result for at, pair in enumerate(pairs) if pair.result}
    for track_id in longest[:PORTRAITS]:
        report.portraits.append(
            _portrait(run, track_id, {at: frames[at] for at in timelines[track_id]})
        )
    return report


def _sample_frames(run: Run) -> list[Picture]:
    overlays = _overlays(run, _spread(run.frames, PICTURES))
    return [Picture(figures.encode_picture(image), frame.name) for frame, image in overlays.items()]


def _worst_frames(run: Run, truth: Truth, pairs: list[Pair], score: ClipScore) -> list[Picture]:
    """The worst frame of each stretch of the clip, since neighbours mostly fail alike."""
    answered = [frame for frame in score.frames if not frame.missing]
    stretches = np.array_split(np.arange(len(answered)), PICTURES)
    worst = [
        min((answered[i] for i in part), key=lambda f: f.dice) for part in stretches if len(part)
    ]
    overlays = _overlays(run, [pairs[frame.position].result for frame in worst])
    pictures = []
    for frame in sorted(worst, key=lambda frame: frame.dice):
        pair = pairs[frame.position]
        assert pair.result
        found, true = compared_labels(pair, truth.convention, score.tracks)
        uri = figures.draw_outlines(overlays.get(pair.result), found > 0, true > 0)
        caption = f"Frame {frame.position} ({frame.name}): Dice {frame.dice:.2f}, F {frame.f:.2f}"
        pictures.append(Picture(uri, caption))
    return pictures


def _overlays(run: Run, wanted: Collection[MaskFrame | None]) -> dict[MaskFrame, np.ndarray]:
    return {frame: image for frame, image in run.overlays() if frame in wanted}


def _portrait(run: Run, track_id: int, frames: dict[int, MaskFrame]) -> Portrait:
    files = run.memories.get(track_id, {})
    moments = _spread([at for at, frame in frames.items() if frame in files], MEMORY_ROWS)
    rows = {at: read_memory(files[frames[at]])[:MEMORY_COLUMNS] for at in moments}
    similarities = []
    if rows:
        uri = figures.plot_similarity(dict(enumerate(rows[moments[-1]], 1)), "priority")
        similarities.append(Picture(uri, f"The shapes in memory at frame {moments[-1]}"))
    masks = ((at, frames[at].read() == track_id) for at in _spread(list(frames), OUTLINES))
    outlines = {at: _normalised(mask) for at, mask in masks if mask.any()}
    if len(outlines) > 1:
        caption = "The visible outlines over time; stripes are poses that recur"
        similarities.append(Picture(figures.plot_similarity(outlines, "frame"), caption))
    return Portrait(track_id, figures.plot_memory(rows, track_id) if rows else None, similarities)


def _normalised(mask: np.ndarray) -> np.ndarray:
    """The shape with its position and size taken out."""
    pixels = mask.astype(np.uint8)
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
