"""Turn tracks into what the caller sees."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.transforms import mapped
from contour_tracker_ros.geometry.window import Window, clipped, grown, spanning
from contour_tracker_ros.models.metric import MetricFilter
from contour_tracker_ros.result import Track, Vector
from contour_tracker_ros.segmentation.outline import PixelMask, sharpen
from contour_tracker_ros.tracks.life import State
from contour_tracker_ros.tracks.track import TrackedObject

STRAY = 0.01  # share of a surface's points, at each end of an axis, that its size leaves out


def paint(frame: Frame, tracks: Sequence[TrackedObject]) -> np.ndarray:
    """The label image. Later tracks cover earlier ones."""
    labels = np.zeros(frame.image.shape[:2], np.uint16)
    for track in tracks:
        mask = track.mask(frame)
        np.copyto(labels[mask.place], np.uint16(track.id), where=mask.mask)
    if frame.ignored is not None:
        labels[frame.ignored > 0] = 0
    return labels


def describe(
    track: TrackedObject, frame: Frame, labels: np.ndarray, pose: np.ndarray | None
) -> Track:
    mask = track.mask(frame)
    seen = replace(mask, mask=labels[mask.place] == track.id)
    whole = _whole_mask(track, frame) if track.amodal.occluded else mask
    area = np.count_nonzero(seen.mask)
    whole_area = track.whole.area if track.amodal.occluded else np.count_nonzero(mask.mask)
    (x, y), (rightward, downward) = track.whole.centre.tolist(), track.motion.own_velocity.tolist()
    described = Track(
        id=track.id,
        state="occluded" if track.life.state is State.OCCLUDED else "tracking",
        confidence=track.confidence,
        polygons=whole.polygons(),
        box=_box(whole),
        centre=(x, y),
        velocity=(rightward, downward),
        memory=track.memory.status(),
        visible_box=_box(seen) if area else (0.0, 0.0, 0.0, 0.0),
        visible_fraction=float(min(area / max(whole_area, 1), 1)),
        label=track.label,
    )
    metric = track.ranging.filter
    return (
        _in_metres(described, metric, np.eye(4) if pose is None else pose) if metric else described
    )


def _in_metres(track: Track, metric: MetricFilter, pose: np.ndarray) -> Track:
    turn = pose[:3, :3]
    points = np.sort(metric.points @ turn.T, axis=0)
    strays = int(STRAY * len(points))
    return replace(
        track,
        position=_vector(mapped(pose, metric.position)),
        linear_velocity=_vector(turn @ metric.velocity),
        size=_vector(points[-1 - strays] - points[strays]),
        position_covariance=turn @ metric.position_covariance @ turn.T,
        velocity_covariance=turn @ metric.velocity_covariance @ turn.T,
        range=float(np.linalg.norm(metric.position)),
    )


def _vector(values: np.ndarray) -> Vector:
    x, y, z = values.tolist()
    return x, y, z


def _whole_mask(track: TrackedObject, frame: Frame) -> PixelMask:
    whole, visible = track.whole, track.visible
    box, scale = spanning(whole.box, (visible if visible.area else whole).box), visible.window.scale
    window = Window.over(clipped(grown(box, 2 * scale), frame.size), scale)
    both = Silhouette(window, np.maximum(whole.on(window), visible.on(window)))
    return sharpen(both, frame, np.zeros((*window.shape, 3), np.uint8))


def _box(mask: PixelMask) -> tuple[float, float, float, float]:
    left, top, width, height = cv2.boundingRect(mask.mask.view(np.uint8))
    return float(left + mask.left), float(top + mask.top), float(width), float(height)
