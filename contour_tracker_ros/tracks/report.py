"""Turn tracks into what the caller sees."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.transforms import mapped
from contour_tracker_ros.geometry.window import Window, clipped, grown, spanning
from contour_tracker_ros.metric.filter import MetricFilter
from contour_tracker_ros.result import Track
from contour_tracker_ros.segmentation.outline import PixelMask, sharpen
from contour_tracker_ros.tracks.track import TrackedObject
from contour_tracker_ros.vision.compiled import kernel
from contour_tracker_ros.vision.planes import bounding_box


def paint(frame: Frame, tracks: Sequence[TrackedObject]) -> np.ndarray:
    """The label image. Later tracks cover earlier ones."""
    labels = np.zeros(frame.image.shape[:2], np.uint16)
    for track in tracks:
        mask = track.mask(frame)
        _paint(labels, mask.mask, mask.left, mask.top, track.id)
    if frame.ignored is not None:
        labels *= frame.ignored == 0
    return labels


def describe(
    track: TrackedObject, frame: Frame, labels: np.ndarray, pose: np.ndarray | None
) -> Track:
    mask = track.mask(frame)
    seen = PixelMask(mask.left, mask.top, labels[mask.place] == track.id)
    whole = _whole_mask(track, frame) if track.amodal.occluded else mask
    area = np.count_nonzero(seen.mask)
    whole_area = track.whole.area if track.amodal.occluded else np.count_nonzero(mask.mask)
    (x, y), (rightward, downward) = track.whole.centre.tolist(), track.motion.own_velocity.tolist()
    metric = track.ranging.filter
    return Track(
        id=track.id,
        state="occluded" if track.amodal.occluded else "tracking",
        confidence=track.confidence,
        polygons=whole.polygons(),
        box=_box(whole),
        centre=(x, y),
        velocity=(rightward, downward),
        memory=track.memory.status(),
        visible_box=_box(seen) if area else (0.0, 0.0, 0.0, 0.0),
        visible_fraction=float(min(area / max(whole_area, 1), 1)),
        label=track.label,
        existence=track.life.existence,
        **(in_metres(metric, pose, track.ranging.scale_error) if metric else {}),
    )


def in_metres(
    metric: MetricFilter, pose: np.ndarray | None, scale_error: float = 0.0
) -> dict[str, Any]:
    pose = np.eye(4) if pose is None else pose
    turn, (of_position, of_velocity) = pose[:3, :3].copy(), metric.errors(scale_error)
    return {
        "position": tuple(mapped(pose, metric.position).tolist()),
        "linear_velocity": tuple((turn @ metric.velocity).tolist()),
        "size": tuple(metric.extent(turn)),
        "position_covariance": turn @ of_position @ turn.T,
        "velocity_covariance": turn @ of_velocity @ turn.T,
        "range": math.hypot(*metric.position.tolist()),
        "gap": metric.gap,
    }


@kernel
def _paint(labels: np.ndarray, mask: np.ndarray, left: int, top: int, id: int) -> None:
    for y in range(len(mask)):
        row, flags = labels[top + y, left:], mask[y]
        for x in range(len(flags)):
            row[x] = np.uint16(id) if flags[x] else row[x]


def _whole_mask(track: TrackedObject, frame: Frame) -> PixelMask:
    whole, visible = track.whole, track.visible
    box, scale = spanning(whole.box, (visible if visible.area else whole).box), visible.window.scale
    window = Window.over(clipped(grown(box, 2 * scale), frame.size), scale)
    both = Silhouette(window, np.maximum(whole.on(window), visible.on(window)))
    return sharpen(both, frame, np.zeros((3, *window.shape), np.float32))


def _box(mask: PixelMask) -> tuple[float, float, float, float]:
    left, top, width, height = bounding_box(mask.mask)
    return float(left + mask.left), float(top + mask.top), float(width), float(height)
