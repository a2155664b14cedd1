"""Score a clip by DAVIS 2016's protocol, with measures of identity and silence added."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from contour_tracker_ros.evaluation.scoring.metrics import boundary_f, decay, dice, jaccard, recall
from contour_tracker_ros.evaluation.scoring.pairing import Pair
from contour_tracker_ros.io.masks.conventions import Convention, is_any

ON_OBJECT = 0.5  # a track is on an object if their overlap is over this share of either


class FrameScore(NamedTuple):
    position: int  # in the clip
    name: str
    dice: float = 0.0
    j: float = 0.0
    f: float = 0.0
    false_alarm: bool = False  # some track is on no object
    missing: bool = False  # there is no result


class Summary(NamedTuple):
    """A row of scores.csv."""

    frames: int
    missing: int
    dice: float
    dice_std: float
    j_mean: float
    j_recall: float
    j_decay: float
    f_mean: float
    f_recall: float
    f_decay: float
    id_switches: int
    first_detection: float | None  # mean frames from an object's appearance, of those found
    undetected: int  # objects that were never found
    false_alarms: int  # frames


@dataclass(frozen=True)
class ClipScore:
    frames: list[FrameScore]
    summary: Summary
    tracks: frozenset[int] | None  # the only ones that were scored, if not all


def score_clip(pairs: list[Pair], convention: Convention, seeded: bool = False) -> ClipScore:
    """Raises ValueError if sizes differ or no frame can be scored.

    If `seeded`, only the tracks that cover the first true mask count.
    """
    tracks = _seeded_tracks(pairs, convention) if seeded else None
    identities, frames = Identities(), []
    for position, pair in enumerate(pairs):
        if pair.truth is None:
            continue
        mask = pair.truth.read()
        # CDnet marks the frames that it does not score by making them void all over.
        if convention.void and convention.is_void(mask).all():
            continue
        found, truth = compared_labels(pair, convention, tracks, mask)
        overlaps = Overlaps(found, truth)
        identities.update(position, overlaps)
        if position in (0, len(pairs) - 1):
            continue
        if pair.result is None:
            frames.append(FrameScore(position, pair.name, missing=True))
        else:
            masks = found > 0, truth > 0
            scores = dice(*masks), jaccard(*masks), boundary_f(*masks)
            frames.append(FrameScore(position, pair.name, *scores, bool(overlaps.strays)))
    if not frames:
        raise ValueError("only the clip's first and last frame have truth, and those are left out")
    return ClipScore(frames, _summarise(frames, identities), tracks)


def compared_labels(
    pair: Pair,
    convention: Convention,
    tracks: Collection[int] | None = None,
    mask: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The result's labels and the truth's, both empty where the truth is void.

    `mask` is the pair's true mask, if that has been read already.
    """
    assert pair.truth
    mask = pair.truth.read() if mask is None else mask
    found = pair.result.read() if pair.result else np.zeros(mask.shape, np.uint16)
    if found.shape != mask.shape:
        ours, theirs = (f"{each.shape[1]}x{each.shape[0]}" for each in (found, mask))
        raise ValueError(f"frame {pair.name}: the result is {ours}, but the true mask is {theirs}")
    if tracks is not None:
        found = found * is_any(found, tracks)
    if convention.void:
        found = found * ~convention.is_void(mask)
    return found, convention.labels(mask)


def overall(summaries: Collection[Summary]) -> Summary:
    """Counts are summed. Scores are averaged over clips, whatever their length, as in DAVIS."""
    totals: dict = {}
    for name, kind in Summary.__annotations__.items():
        values = [value for each in summaries if (value := getattr(each, name)) is not None]
        totals[name] = sum(values) if kind is int else float(np.mean(values)) if values else None
    return Summary(**totals)


class Overlaps:
    """Which tracks are on which true objects in one frame."""

    def __init__(self, found: np.ndarray, truth: np.ndarray) -> None:
        self.tracks, on_objects = _areas(found), truth > 0
        found, truth = found[on_objects], truth[on_objects]
        self.objects = _areas(truth)
        self._shared = {thing: _areas(found[truth == thing]) for thing in self.objects}
        # For each object, the tracks that are on it, with the pixels that they share.
        self.on = {
            thing: {
                track: overlap
                for track, overlap in self._shared[thing].items()
                if overlap > ON_OBJECT * min(area, self.tracks[track])
            }
            for thing, area in self.objects.items()
        }
        self.strays = set(self.tracks).difference(*self.on.values())

    def jaccard(self, tracks: Collection[int], things: Collection[int]) -> float:
        """Of these tracks together with these objects together."""
        shared = sum(self._shared[thing].get(track, 0) for thing in things for track in tracks)
        areas = sum(self.tracks[each] for each in tracks), sum(self.objects[e] for e in things)
        return shared / (sum(areas) - shared)


class Identities:
    """Follows which track is on which true object."""

    def __init__(self) -> None:
        self.switches = 0
        self.appeared: dict[int, int] = {}
        self.delays: dict[int, int] = {}
        self.followers: dict[int, int] = {}

    def update(self, position: int, overlaps: Overlaps) -> None:
        for thing, tracks in overlaps.on.items():
            self.appeared.setdefault(thing, position)
            # As in CLEAR MOT, a track keeps its object for as long as it stays on it.
            if tracks and self.followers.get(thing) not in tracks:
                self.switches += thing in self.followers
                self.followers[thing] = max(tracks, key=tracks.__getitem__)
                self.delays.setdefault(thing, position - self.appeared[thing])


def _areas(labels: np.ndarray) -> dict[int, int]:
    values, counts = np.unique(labels[labels > 0], return_counts=True)
    return dict(zip(values.tolist(), counts.tolist(), strict=True))


def _seeded_tracks(pairs: list[Pair], convention: Convention) -> frozenset[int]:
    found, truth = compared_labels(next(pair for pair in pairs if pair.truth), convention)
    covers = (_areas(found[truth == thing]) for thing in _areas(truth))
    return frozenset(max(cover, key=cover.__getitem__) for cover in covers if cover)


def _summarise(frames: list[FrameScore], identities: Identities) -> Summary:
    dices, j, f = ([getattr(frame, name) for frame in frames] for name in ("dice", "j", "f"))
    delays = list(identities.delays.values())
    return Summary(
        frames=len(frames),
        missing=sum(frame.missing for frame in frames),
        dice=float(np.mean(dices)),
        dice_std=float(np.std(dices)),
        j_mean=float(np.mean(j)),
        j_recall=recall(j),
        j_decay=decay(j),
        f_mean=float(np.mean(f)),
        f_recall=recall(f),
        f_decay=decay(f),
        id_switches=identities.switches,
        first_detection=float(np.mean(delays)) if delays else None,
        undetected=len(identities.appeared) - len(delays),
        false_alarms=sum(frame.false_alarm for frame in frames),
    )
