"""A result as plain values, under the same names in `tracks.jsonl` and on `shape_memory`."""

import json
from typing import Any

import numpy as np

from contour_tracker_ros.result import Debug, Result, Track

Record = dict[str, Any]  # of JSON's types

FORMAT_VERSION = 1
PIXEL_DECIMALS = 2
SHARE_DECIMALS = 4
METRE_DECIMALS = 4
FINE_DECIMALS = 8  # for rotations, and for variances in square metres
UNKNOWN_VARIANCE = 1e6  # of rotations, which are not estimated


def result_record(result: Result, debug: Debug | None = None) -> Record:
    """All of a result but its labels, for `json.dumps`. `debug` adds the rejected candidates."""
    record = {
        "coordinate_frame": result.frame,  # in tracks.jsonl, `frame` is the line's index
        "pose": _rounded(result.pose, FINE_DECIMALS),
        "problems": sorted(result.problems),
        "prompted": [int(track_id) for track_id in result.prompted],
        "refusals": list(result.refusals),
        "tracks": [track_record(track) for track in result.tracks],
        "untracked": [track_record(each) for each in result.untracked],
    }
    if debug:
        record["candidates"] = [
            {"box": _rounded(each.box, PIXEL_DECIMALS), "reason": each.reason}
            for each in debug.candidates
        ]
    return record


def track_record(track: Track) -> Record:
    memory = {name: int(value) for name, value in vars(track.memory).items()}
    return {
        "id": int(track.id),
        "state": track.state,
        "confidence": _rounded(track.confidence, SHARE_DECIMALS),
        "existence": _rounded(track.existence, SHARE_DECIMALS),
        "label": track.label,
        "box": _rounded(track.box, PIXEL_DECIMALS),
        "centre": _rounded(track.centre, PIXEL_DECIMALS),
        "velocity": _rounded(track.velocity, PIXEL_DECIMALS),
        "visible_box": _rounded(track.visible_box, PIXEL_DECIMALS),
        "visible_fraction": _rounded(track.visible_fraction, SHARE_DECIMALS),
        "range": _rounded(track.range, METRE_DECIMALS),
        "gap": _rounded(track.gap, METRE_DECIMALS),
        "position": _rounded(track.position, METRE_DECIMALS),
        "linear_velocity": _rounded(track.linear_velocity, METRE_DECIMALS),
        "size": _rounded(track.size, METRE_DECIMALS),
        "position_covariance": _rounded(track.position_covariance, FINE_DECIMALS),
        "velocity_covariance": _rounded(track.velocity_covariance, FINE_DECIMALS),
        "memory": memory | {"match": _rounded(track.memory.match, SHARE_DECIMALS)},
        "polygons": [_rounded(polygon, PIXEL_DECIMALS) for polygon in track.polygons],
    }


def status_values(track: Track) -> dict[str, str]:
    """The key-values of the track's status on `shape_memory`. All but `state` are JSON.

    `polygons` is their number, so that a subscriber knows when it has a frame's contours.
    """
    record = track_record(track)
    record["polygons"] = len(track.polygons)
    record |= {f"memory.{name}": value for name, value in record.pop("memory").items()}
    return {key: value if key == "state" else json.dumps(value) for key, value in record.items()}


def read_status(values: dict[str, str]) -> Record:
    """The inverse of `status_values`, with `memory` left flat."""
    return {key: text if key == "state" else json.loads(text) for key, text in values.items()}


def full_covariance(linear: np.ndarray | None) -> np.ndarray:
    """As messages hold it: row by row, over x, y, z and the rotations about them."""
    covariance = np.eye(6) * UNKNOWN_VARIANCE
    if linear is not None:
        covariance[:3, :3] = linear
    return covariance.ravel()


def label_boxes(labels: np.ndarray) -> dict[int, list[int]]:
    """The x, y, width and height of each label's pixels."""
    places = np.flatnonzero(labels > 0)
    values, boxes = labels.ravel()[places], {}
    for label in np.unique(values).tolist():
        rows, columns = np.divmod(places[values == label], labels.shape[1])
        left, top = int(columns.min()), int(rows[0])
        boxes[label] = [left, top, int(columns.max()) - left + 1, int(rows[-1]) - top + 1]
    return boxes


def _rounded(values: Any, decimals: int) -> Any:
    return None if values is None else np.asarray(values, np.float64).round(decimals).tolist()
