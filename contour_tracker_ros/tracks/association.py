"""Which regions, prompts and fragments belong to which track."""

from collections.abc import Sequence

import numpy as np

from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import Box, box_overlap, meet
from contour_tracker_ros.tracks.regions import Region
from contour_tracker_ros.tracks.track import VANISHED, TrackedObject

CLAIM = 0.25  # share of the smaller that a track and a region or seed must share to be one object
COVERED = 0.6  # share of a region that tracks must cover, or it starts another
SAME_BOX = 0.25  # intersection over union
JUST_HIDDEN = 0.2  # s
ALIKE = 0.5  # share of their speed by which two fragments of one object may differ
DEPTH_GAP = 0.08  # share of their depth that may lie between two fragments of one object
LIMB_LENGTH = 0.4  # m more for a limb
HEADWAY = 0.06  # s more at their speed; two vehicles keep further apart than the ends of one
BORDER = 0.4  # of the smaller one's size
FOOTPRINT = 0.45  # m
LIMB = 0.25  # share of an object's area below which a fragment may move as it likes


def agree(a: Silhouette, b: Silhouette) -> bool:
    return b.overlap(a) > CLAIM * min(a.area, b.area)


def support(track: TrackedObject, seen: Silhouette, regions: Sequence[Region]) -> Region | None:
    """The first region that lies on what was seen of a track."""
    return next((r for r in regions if _at_depth(track, r.depth) and agree(seen, r.shape)), None)


def guides(tracks: Sequence[TrackedObject], regions: Sequence[Region]) -> list[Silhouette | None]:
    """For each track, the first region that lies on it and on no other."""
    found: dict[TrackedObject, Silhouette] = {}
    for region in regions:
        owners = [t for t in _possible_owners(tracks, region) if region.shape.overlap(t.whole)]
        if len(owners) == 1 and agree(owners[0].visible, region.shape):
            found.setdefault(owners[0], region.shape)
    return [found.get(each) for each in tracks]


def claimed(tracks: Sequence[TrackedObject], region: Region, reach: float) -> bool:
    """Whether the tracks already account for a region."""
    shape, owners = region.shape, _possible_owners(tracks, region)
    if any(each.ruled_out(shape) for each in owners):
        return True
    # An object that is all but hidden accounts for its last features. Otherwise, what a track has
    # left out is born on its own, and then merged.
    known = [each.whole if each.shown < VANISHED else each.visible for each in owners]
    return sum(shape.overlap(each, reach) for each in known) > COVERED * shape.area


def match_boxes(boxes: Sequence[Box], known: Sequence[Box]) -> dict[int, int]:
    """Pair the indices of boxes with those of known ones, for the greatest total overlap."""
    overlaps = np.array([[box_overlap(a, b) for b in known] for a in boxes])
    if not overlaps.size:
        return {}
    from scipy.sparse import csgraph, csr_matrix  # late, since it costs 10 MB

    costs = csr_matrix(2 - overlaps * (overlaps > SAME_BOX))  # a zero would be no edge
    pairs = zip(*csgraph.min_weight_full_bipartite_matching(costs), strict=True)
    return {int(row): int(column) for row, column in pairs if overlaps[row, column] > SAME_BOX}


def touch(a: TrackedObject, b: TrackedObject, reach: float) -> bool:
    border = b.visible.overlap(a.visible, reach)
    if a.id and b.id and a.ranging.from_depth and b.ranging.from_depth and not _one_is_a_limb(a, b):
        # Halves of one surface share a long border. People who brush past each other do not.
        return border > BORDER * reach * min(a.amodal.size, b.amodal.size)
    return bool(border or b.visible.overlap(a.whole, reach))


def stacked(a: TrackedObject, b: TrackedObject) -> bool:
    """Whether one is just over the other, as a body is over feet whose legs are not yet found."""
    (left, top, right, bottom), size = a.visible.box, max(a.amodal.size, b.amodal.size)
    return meet((left, top - size, right, bottom + size), b.visible.box)


def alike(a: TrackedObject, b: TrackedObject) -> bool:
    """Whether two tracks move as parts of one object would."""
    first: np.ndarray = a.motion.velocity
    second: np.ndarray = b.motion.velocity
    if a.ranging.filter and b.ranging.filter and a.ranging.sure_speed and b.ranging.sure_speed:
        first, second = a.ranging.filter.velocity, b.ranging.filter.velocity
    speed = max(np.linalg.norm(first), np.linalg.norm(second))
    return bool(np.linalg.norm(first - second) < ALIKE * speed) or _one_is_a_limb(a, b)


def _one_is_a_limb(a: TrackedObject, b: TrackedObject) -> bool:
    smaller, larger = sorted(each.amodal.size**2 for each in (a, b))
    return smaller < LIMB * larger


def same_footprint(a: TrackedObject, b: TrackedObject) -> bool:
    """Whether depth puts one over the other, so closely that two objects would not fit."""
    first, second = a.ranging.filter, b.ranging.filter
    if not (first and second and a.ranging.from_depth and b.ranging.from_depth):
        return False
    x, y, z = np.abs(first.position - second.position)
    radius = max(a.ranging.largest, b.ranging.largest)
    return bool(np.hypot(x, z) < min(FOOTPRINT, 1.5 * radius) and y < 4 * radius)


def apart_in_depth(a: TrackedObject, b: TrackedObject) -> bool:
    first, second = a.ranging.filter, b.ranging.filter
    if first is None or second is None:
        return False
    (near, far), (other_near, other_far) = first.depth_range, second.depth_range
    gap = max(near, other_near) - min(far, other_far)
    smaller, larger = sorted(each.ranging.largest**2 for each in (a, b))
    allowed = DEPTH_GAP * max(near, other_near) + LIMB_LENGTH * (smaller < LIMB * larger)
    allowed += HEADWAY * min(a.ranging.sure_speed, b.ranging.sure_speed)
    return a.ranging.from_depth and b.ranging.from_depth and gap > allowed


def _possible_owners(tracks: Sequence[TrackedObject], region: Region) -> list[TrackedObject]:
    # The last features of something that is just vanishing must not start another track.
    return [t for t in tracks if t.life.hidden_for < JUST_HIDDEN and _at_depth(t, region.depth)]


def _at_depth(track: TrackedObject, depth: float | None) -> bool:
    depths = track.ranging.depths
    return depth is None or depths is None or depths[0] < depth < depths[1]
