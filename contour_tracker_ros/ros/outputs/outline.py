"""A track's outline as line segments, split into seen and recovered. Imports no ROS."""

import math

import numpy as np

from contour_tracker_ros.result import Track

SEGMENTS = 160  # round one object; each costs a message field, so their number is bounded
SHORTEST_SEGMENT = 2.0  # px
REACH = 2  # px from a segment within which its track's label makes it seen


def segments(track: Track, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The seen and the recovered segments, each (n, 2, 2) in pixels. Recovered ones are dashed."""
    rings = [np.vstack([ring, ring[:1]]).astype(float) for ring in track.polygons if len(ring)]
    arcs = [np.r_[0, np.linalg.norm(np.diff(ring, axis=0), axis=1).cumsum()] for ring in rings]
    length = max(sum(arc[-1] for arc in arcs) / SEGMENTS, SHORTEST_SEGMENT)
    pieces = [np.zeros((0, 2, 2))]
    for ring, arc in zip(rings, arcs, strict=True):
        stations = np.linspace(0, arc[-1], max(math.ceil(arc[-1] / length), 4) + 1)
        points = np.column_stack([np.interp(stations, arc, axis) for axis in ring.T])
        pieces.append(np.stack([points[:-1], points[1:]], axis=1))
    outline = np.concatenate(pieces)
    seen = _touches(outline[:, 0], labels, track.id)
    return outline[seen], outline[~seen][::2]


def _touches(points: np.ndarray, labels: np.ndarray, track_id: int) -> np.ndarray:
    offsets = np.arange(-REACH, REACH + 1)
    x, y = np.round(points).astype(int).T[:, :, None, None]
    rows = np.clip(y + offsets[:, None], 0, labels.shape[0] - 1)
    columns = np.clip(x + offsets, 0, labels.shape[1] - 1)
    return (labels[rows, columns] == track_id).any(axis=(1, 2))
