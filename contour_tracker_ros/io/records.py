"""A track as plain values, under the same names in `tracks.jsonl` and on `shape_memory`."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from contour_tracker_ros.result import Result, Track

FORMAT_VERSION = 1
PIXEL_DECIMALS = 2
SHARE_DECIMALS = 4


def result_record(result: Result, debug: Any = None) -> dict[str, Any]:
    """The result as JSON's types, without its labels."""
    return {"tracks": [track_record(track) for track in result.tracks]}


def track_record(track: Track) -> dict[str, Any]:
    """The track as JSON's types."""
    memory = {name: int(value) for name, value in asdict(track.memory).items()}
    return {
        "id": int(track.id),
        "state": track.state,
        "confidence": round(float(track.confidence), SHARE_DECIMALS),
        "box": _pixels(track.box),
        "centre": _pixels(track.centre),
        "velocity": _pixels(track.velocity),
        "memory": memory | {"match": round(float(track.memory.match), SHARE_DECIMALS)},
        "polygons": [_pixels(polygon) for polygon in track.polygons],
    }


def status_values(track: Track) -> dict[str, str]:
    """The key-values of the track's status on `shape_memory`. All but `state` are JSON.

    `polygons` is their number, so that a subscriber knows when it has a frame's contours.
    """
    record = track_record(track)
    record["polygons"] = len(track.polygons)
    record |= {f"memory.{name}": value for name, value in record.pop("memory").items()}
    return {key: value if key == "state" else json.dumps(value) for key, value in record.items()}


def _pixels(values: Iterable[Any]) -> list[Any]:
    return np.asarray(values, np.float64).round(PIXEL_DECIMALS).tolist()
