"""Turn tracks into what the caller sees."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.resampling import resized
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.transforms import mapped
from contour_tracker_ros.geometry.window import Window, clipped, grown, spanning
from contour_tracker_ros.metric.filter import MetricFilter
from contour_tracker_ros.metric.location import at_depth, too_near
from contour_tracker_ros.proposals import FIRST_SURFACE
from contour_tracker_ros.result import MemoryStatus, Track
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.segmentation.outline import PixelMask, sharpen
from contour_tracker_ros.tracks.regions import Region
from contour_tracker_ros.tracks.track import TrackedObject
from contour_tracker_ros.vision.compiled import kernel
from contour_tracker_ros.vision.planes import bounding_box, sample_of

UNTRACKED = 0.25  # share of what is too near; less is only the rim of a track
LOOMING = 0.03  # share of the view
SMALLEST_PART = 0.2  # of that
SAME_DEPTH = 0.25  # share by which the depths of one body's parts may differ
SAMPLES = 100
STALE = 0.2  # s
_RIM = np.ones((7, 7), np.uint8)  # of a track, by which its region may be larger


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
        **(_in_metres(metric, np.eye(4) if pose is None else pose) if metric else {}),
    )


def obstacles(
    scene: SceneMotion,
    labels: np.ndarray,
    regions: Sequence[Region],
    tracks: Sequence[TrackedObject],
) -> dict[Track, np.ndarray]:
    """What is too near to wait for a track, each with its mask at the working resolution."""
    frame = scene.frame
    found: dict[Track, np.ndarray] = {}
    # Depth that is carried on for several frames spreads over the scenery that a mover uncovers.
    least = LOOMING * labels.size * (1 if frame.is_depth_new else 1 + frame.depth_age / STALE)
    parts = [r for r in regions if r.id >= FIRST_SURFACE and r.shape.area > SMALLEST_PART * least]
    # A small part at a track's depth is most likely of that object, which is listed already.
    known = [t.ranging.measured.position[2] for t in tracks if t.ranging.measured]
    parts = [
        r for r in parts if r.shape.area > least or not any(_is_near(r.depth, z) for z in known)
    ]
    groups = _by_depth([each for each in parts if _is_mostly_untracked(each.shape, labels)])
    large = {depth: shapes for depth, shapes in groups if sum(s.area for s in shapes) > least}
    if not large and frame.too_near is None:
        return found
    free = resized(labels, *frame.grey.shape[::-1]) == 0
    if frame.too_near is not None:
        mask, free = frame.too_near & free, free & ~frame.too_near
        if np.count_nonzero(mask) > UNTRACKED * np.count_nonzero(frame.too_near):
            found[_obstacle(scene, mask, MetricFilter(too_near(frame, mask)), "too_near")] = mask
    for depth, shapes in large.items():
        mask = np.zeros_like(free)
        for shape in shapes:
            shape.paint(mask, frame.grid)
        mask = cv2.morphologyEx((mask & free).view(np.uint8), cv2.MORPH_OPEN, _RIM).view(bool)
        area = np.count_nonzero(mask) * frame.scale**2
        if area > least:
            location = at_depth(frame, mask, depth)
            found[_obstacle(scene, mask, MetricFilter(location), "unconfirmed")] = mask
    return found


def _by_depth(regions: list[Region]) -> Iterator[tuple[float, list[Silhouette]]]:
    """Poor depth breaks one body into several surfaces. The largest region leads each group."""
    left = [(each.depth, each.shape) for each in regions if each.depth]
    while left:
        depth = left[0][0]
        yield depth, [shape for own, shape in left if _is_near(own, depth)]
        left = [(own, shape) for own, shape in left if not _is_near(own, depth)]


def _is_near(depth: float | None, other: float) -> bool:
    return depth is not None and abs(depth - other) < SAME_DEPTH * other


def _is_mostly_untracked(shape: Silhouette, labels: np.ndarray) -> bool:
    x, y = shape.window.to_input(sample_of(shape.mask, SAMPLES)).astype(int).T
    under = labels[y.clip(0, labels.shape[0] - 1), x.clip(0, labels.shape[1] - 1)]
    return bool(np.count_nonzero(under) < len(under) / 2)


def _obstacle(scene: SceneMotion, mask: np.ndarray, metric: MetricFilter, label: str) -> Track:
    x, y, width, height = (each * scene.frame.scale for each in bounding_box(mask))
    return Track(
        id=0,
        state="tracking",
        confidence=1.0,
        polygons=(),
        box=(x, y, width, height),
        centre=(x + width / 2, y + height / 2),
        velocity=(0.0, 0.0),
        memory=MemoryStatus(0, 0, 0.0, 0, 0),
        visible_box=(x, y, width, height),
        label=label,
        **_in_metres(metric, np.eye(4) if scene.pose is None else scene.pose),
    )


def _in_metres(metric: MetricFilter, pose: np.ndarray) -> dict[str, Any]:
    turn, (of_position, of_velocity) = pose[:3, :3].copy(), metric.errors()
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
