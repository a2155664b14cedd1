"""What is too near to wait for a track, and is listed without one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.bootstrap.depth_regions import MOVING_FEATURES
from contour_tracker_ros.frame import NEAR_SHARE, Frame
from contour_tracker_ros.geometry.resampling import resized
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import grown
from contour_tracker_ros.metric.filter import MetricFilter
from contour_tracker_ros.metric.location import at_depth, by_returns
from contour_tracker_ros.proposals import FIRST_SURFACE
from contour_tracker_ros.result import BLINDING, MemoryStatus, Track
from contour_tracker_ros.scene_motion.features import covered
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.scene_motion.picture_change import picture_change
from contour_tracker_ros.tracks.regions import Region
from contour_tracker_ros.tracks.report import in_metres
from contour_tracker_ros.tracks.track import VANISHED, TrackedObject
from contour_tracker_ros.vision.planes import bounding_box
from contour_tracker_ros.vision.statistics import share_of

UNTRACKED = 0.25  # share of what is too near; less is only the rim of a track
SMALLEST_PART = 0.2  # of NEAR_SHARE
SAME_DEPTH = 0.25  # share by which the depths of one body's parts may differ
SAME_PLACE = 0.7  # share of a surface's width and area that a track must have to stand for it
CHANGED_SHARE = 0.05  # of a surface; a plain one changes only at its sides
STALE = 0.2  # s
_RIM = np.ones((7, 7), np.uint8)  # of a track, by which its region may be larger


@dataclass(frozen=True, eq=False)
class _Obstacle:
    label: str
    mask: np.ndarray  # at the working resolution
    depth: float  # m


class Obstacles:
    def __init__(self) -> None:
        self._last: list[_Obstacle] = []

    def update(
        self,
        scene: SceneMotion,
        labels: np.ndarray,
        regions: Sequence[Region],
        tracks: Sequence[TrackedObject],
    ) -> dict[Track, np.ndarray]:
        """Each with its mask. They keep their place before the camera until ranges come again."""
        frame = scene.frame
        has_ranges = frame.inverse_depth is not None or frame.returns is not None
        if scene.problems & BLINDING or (has_ranges and not frame.repeated):
            self._last = _find(scene, labels, regions, tracks, self._last)
        return {_as_track(scene, each): each.mask for each in self._last}


def _find(
    scene: SceneMotion,
    labels: np.ndarray,
    regions: Sequence[Region],
    tracks: Sequence[TrackedObject],
    last: list[_Obstacle],
) -> list[_Obstacle]:
    frame = scene.frame
    found: list[_Obstacle] = []
    # Depth that is carried on for several frames spreads over the scenery that a mover uncovers.
    least = NEAR_SHARE * labels.size * (1 if frame.is_depth_new else 1 + frame.depth_age / STALE)
    if frame.returns is not None:  # a strip is only a slice of its object
        least *= SMALLEST_PART
    ranged = [(_depth_of(frame, each), each.shape) for each in regions if each.id >= FIRST_SURFACE]
    parts = [
        (depth, shape)
        for depth, shape in ranged
        if depth and shape.area > SMALLEST_PART * least
        if not any(_stands_for(scene, each, depth, shape) for each in tracks)
    ]
    large = {z: shapes for z, shapes in _by_depth(parts) if sum(s.area for s in shapes) > least}
    if not large and frame.too_near is None:
        return found
    free = resized(labels, *frame.grey.shape[::-1]) == 0
    if frame.too_near is not None:
        mask, free = frame.too_near & free, free & ~frame.too_near
        if np.count_nonzero(mask) > UNTRACKED * np.count_nonzero(frame.too_near):
            found.append(_Obstacle("too_near", mask, 1 / frame.near_limit))
    for depth, shapes in large.items():
        mask = np.zeros_like(free)
        for shape in shapes:
            shape.paint(mask, frame.grid)
        mask = cv2.morphologyEx((mask & free).view(np.uint8), cv2.MORPH_OPEN, _RIM).view(bool)
        # A plain surface shows its motion only now and then.
        is_known = any(_is_near(depth, each.depth) and (each.mask & mask).any() for each in last)
        is_large = np.count_nonzero(mask) * frame.scale**2 > least
        if is_large and (is_known or _shows_motion(scene, mask)):
            found.append(_Obstacle("unconfirmed", mask, depth))
    return found


def _depth_of(frame: Frame, region: Region) -> float | None:
    found = None if frame.returns is None else by_returns(frame, frame.returns, region.shape)
    return float(found.centroid[2]) if found else region.depth


def _stands_for(scene: SceneMotion, track: TrackedObject, depth: float, shape: Silhouette) -> bool:
    """Whether the surface is of the track's object: over the same ground, and not much larger."""
    metric, axis, own = track.ranging.filter, 1 - scene.upright_axis, track.visible
    if not metric or not _is_near(depth, metric.position[2]):
        return False
    box, area = own.box, own.area
    if track.is_hidden:  # its first part comes out beside where it was due
        box, area = grown(track.whole.box, track.amodal.size / 2), VANISHED * track.whole.area
    (start, end), (first, last) = shape.box[axis::2], box[axis::2]
    shared = min(end, last) - max(start, first)
    return shared > SAME_PLACE * (end - start) and area > SAME_PLACE * shape.area


def _shows_motion(scene: SceneMotion, mask: np.ndarray) -> bool:
    """A patch of wrong depth leaves the picture as it was. Strips have passed this test already."""
    if scene.depth is None or scene.rigid is None:
        return True
    if (
        np.count_nonzero(covered(mask, scene.features.points) & scene.rigid.moving)
        >= MOVING_FEATURES
    ):
        return True
    return bool(share_of(mask[::2, ::2].copy(), picture_change(scene, scene.depth)) > CHANGED_SHARE)


def _by_depth(parts: list[tuple[float, Silhouette]]) -> Iterator[tuple[float, list[Silhouette]]]:
    """Poor depth breaks one body into several surfaces. The largest leads each group."""
    while parts:
        depth = parts[0][0]
        yield depth, [shape for own, shape in parts if _is_near(own, depth)]
        parts = [(own, shape) for own, shape in parts if not _is_near(own, depth)]


def _is_near(depth: float, other: float) -> bool:
    return abs(depth - other) < SAME_DEPTH * other


def _as_track(scene: SceneMotion, obstacle: _Obstacle) -> Track:
    metric = MetricFilter(at_depth(scene.frame, obstacle.mask, obstacle.depth))
    x, y, width, height = (each * scene.frame.scale for each in bounding_box(obstacle.mask))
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
        label=obstacle.label,
        **in_metres(metric, scene.pose),
    )
