"""One result from those of the two directions, as in a two-filter smoother."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from contour_tracker_ros.geometry.transforms import inverse, mapped
from contour_tracker_ros.hindsight.identity import BACKWARD, FORWARD, Object, Pass
from contour_tracker_ros.hindsight.outlines import Outline, fused
from contour_tracker_ros.result import Result, Track
from contour_tracker_ros.segmentation.outline import PixelMask

PROMPTED = 2.5  # log-odds by which an outline that was just prompted is preferred
PROMPT_TIME = 0.5  # s after which that has halved
LEAST_CONFIDENCE = 0.01
NO_METRES: dict[str, Any] = dict.fromkeys(
    [
        "position",
        "linear_velocity",
        "size",
        "range",
        "gap",
        "position_covariance",
        "velocity_covariance",
    ]
)


class Estimate(NamedTuple):
    """What one direction made of a frame."""

    result: Result
    since_prompt: Mapping[int, float]  # seconds, by the id of each track that has had one


def smoothed(
    image: np.ndarray, time: float, both: Sequence[Estimate], objects: Mapping[Pass, Object]
) -> Result:
    forward = both[FORWARD].result
    tracks: dict[Object, list[tuple[float, Track]]] = {}
    outlines, labels = [], []
    for direction, (result, since_prompt) in enumerate(both):
        labels.append(result.labels.copy())
        for track in result.tracks:
            known = objects.get(Pass(direction, track.id))
            x, y, width, height = map(int, track.visible_box)
            crop = labels[-1][y : y + height, x : x + width]
            if not (known and known.first <= time <= known.last):
                crop[crop == track.id] = 0
                continue
            trust = _trust(track, since_prompt.get(track.id, math.inf))
            if area := int(np.count_nonzero(crop == track.id)):
                box = x, y, x + width, y + height
                outlines.append(Outline(direction, track.id, box, area, trust, known.id))
            track = _reversed(track, result, forward) if direction == BACKWARD else track
            tracks.setdefault(known, []).append((trust * area, track))
    found = fused(image, labels, outlines)
    described = tuple(
        _described(known, [track for _, track in sorted(each, key=lambda e: -e[0])], found, forward)
        for known, each in sorted(tracks.items(), key=lambda each: each[0].id)
    )
    is_ranged = all(each.position for each in described if each.visible_fraction)
    return replace(
        forward,
        labels=found,
        tracks=described,
        prompted=tuple(final_id(objects, id) for id in forward.prompted),
        problems=forward.problems - {"unconfirmed", *(["no_range"] if is_ranged else [])},
        untracked=tuple(each for each in forward.untracked if each.label == "too_near"),
    )


def final_id(objects: Mapping[Pass, Object], forward_id: int) -> int:
    """0 for a track that was not real."""
    known = objects.get(Pass(FORWARD, forward_id))
    return known.id if known else 0


def _trust(track: Track, since_prompt: float) -> float:
    freshness = 1 / (1 + since_prompt / PROMPT_TIME)
    return max(track.confidence, LEAST_CONFIDENCE) * math.exp(PROMPTED * freshness)


def _reversed(track: Track, result: Result, forward: Result) -> Track:
    """As time runs forwards. The directions bridge a gap in the poses from its two ends."""
    track = replace(track, velocity=(-track.velocity[0], -track.velocity[1]))
    if track.linear_velocity is None or result.frame != forward.frame:
        return replace(track, **NO_METRES)
    x, y, z = track.linear_velocity
    return replace(track, linear_velocity=(-x, -y, -z))


def _described(known: Object, tracks: list[Track], labels: np.ndarray, result: Result) -> Track:
    """`tracks` are its estimates, the best first."""
    best, mask = tracks[0], PixelMask.of_mask(labels == known.id)
    seen = float(mask.left), float(mask.top), *map(float, mask.mask.shape[::-1])
    weights = [max(each.confidence, LEAST_CONFIDENCE) for each in tracks]
    changes: dict[str, Any] = {
        "id": known.id,
        "existence": known.existence,
        "visible_box": seen,
        "velocity": tuple(np.average([each.velocity for each in tracks], 0, weights).tolist()),
        "label": next((each.label for each in tracks if each.label), ""),
    }
    if not mask.mask.size:
        changes |= {"state": "occluded", "visible_fraction": 0.0}
    elif best.state == "tracking" or not best.visible_fraction:
        rows, columns = np.nonzero(mask.mask)
        centre = mask.left + float(columns.mean()), mask.top + float(rows.mean())
        changes |= {"polygons": mask.polygons(), "box": seen, "centre": centre}
        changes |= {"state": "tracking", "visible_fraction": 1.0}
    return replace(best, **changes | _in_metres([each for each in tracks if each.position], result))


def _in_metres(tracks: list[Track], result: Result) -> dict[str, Any]:
    if not tracks:
        return {}
    best = tracks[0]
    assert best.range is not None and best.gap is not None
    position, of_position = _combined([(t.position, t.position_covariance) for t in tracks])
    velocity, of_velocity = _combined([(t.linear_velocity, t.velocity_covariance) for t in tracks])
    to_optical = np.eye(4) if result.pose is None else inverse(result.pose)
    distance = math.hypot(*mapped(to_optical, position).tolist())
    return {
        "position": tuple(position.tolist()),
        "linear_velocity": tuple(velocity.tolist()),
        "size": best.size,
        "range": distance,
        "gap": max(best.gap + distance - best.range, 0.0),
        "position_covariance": of_position,
        "velocity_covariance": of_velocity,
    }


def _combined(estimates: list[tuple[Any, Any]]) -> tuple[np.ndarray, np.ndarray]:
    """By covariance intersection, since both directions have seen this frame and its errors."""
    informations = [np.linalg.inv(each) / len(estimates) for _, each in estimates]
    covariance = np.linalg.inv(np.sum(informations, axis=0))
    parts = [each @ mean for each, (mean, _) in zip(informations, estimates, strict=True)]
    return covariance @ np.sum(parts, axis=0), covariance
