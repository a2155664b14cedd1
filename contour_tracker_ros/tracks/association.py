"""How much of each region lies on each track, and what follows from that."""

from collections.abc import Mapping, Sequence

import numpy as np

from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.proposals import FIRST_SURFACE
from contour_tracker_ros.tracks.regions import Region
from contour_tracker_ros.tracks.track import TrackedObject

SHARED = 0.25  # share of the smaller that a track and a region must have in common to be one
KEEPS_UP = 0.5  # share of a mover's speed, below which what lies in its hull may be scenery
DISTINCT = 0.6  # confidence that a piece cut out of the scenery does not reach
EXPLAINED = 0.6  # share of a region that tracks must cover, or it starts another


class Overlaps:
    """Areas in the input's pixels. A region at another depth than a track has none on it."""

    def __init__(
        self,
        regions: Sequence[Region],
        shapes: Mapping[TrackedObject, Silhouette],
        reach: float = 0,
    ) -> None:
        self._regions, self._shapes = regions, shapes
        self._columns = {track: k for k, track in enumerate(shapes)}
        self._table = np.zeros((len(regions), len(shapes)))
        for row, region in zip(self._table, regions, strict=True):
            for k, (track, shape) in enumerate(shapes.items()):
                if shape.area and track.ranging.may_be_at(region.depth):
                    row[k] = region.shape.overlap(shape, reach)

    def support(self, track: TrackedObject) -> float:
        """The evidence that the track moves. Scenery by a mover is often in its region in part."""
        weights = [each.weight for each in self._regions]
        areas = self._table[:, self._columns[track]].tolist()
        if not (covered := sum(areas)):
            return 0.0
        weight = sum(a * w for a, w in zip(areas, weights, strict=True)) / covered
        return weight * min(covered / self._shapes[track].area, 1) ** 2

    def own_region(self, track: TrackedObject) -> Region | None:
        """The largest that lies on the track, and on no other."""
        return next((each for each in self.on(track) if self.under(each) == [track]), None)

    def under(self, region: Region) -> list[TrackedObject]:
        """The tracks that a region lies on."""
        row = self._table[self._regions.index(region)].tolist()
        pairs = zip(self._shapes.items(), row, strict=True)
        return [t for (t, s), area in pairs if area > SHARED * min(s.area, region.shape.area)]

    def on(self, track: TrackedObject) -> list[Region]:
        """The regions that cover any of a track."""
        areas = self._table[:, self._columns[track]].tolist()
        return [each for each, area in zip(self._regions, areas, strict=True) if area]

    def unexplained(self) -> list[Region]:
        sums = self._table.sum(axis=1).tolist()
        return [
            r for r, s in zip(self._regions, sums, strict=True) if s <= EXPLAINED * r.shape.area
        ]


def is_left_behind(
    track: TrackedObject, regions: Sequence[Region], tracks: Sequence[TrackedObject]
) -> bool:
    """Whether it has an unclear outline, and lies only in the hulls of far quicker tracks.

    A hull of features swells over the scenery beside its mover now and then.
    """
    if track.prompted or track.confidence > DISTINCT or track.measurement is None:
        return False
    overlaps = Overlaps(regions, {each: each.visible for each in tracks})
    own = overlaps.on(track)
    return bool(own) and all(
        region.id < FIRST_SURFACE
        and any(t.id and track.pace < KEEPS_UP * t.pace for t in overlaps.under(region))
        for region in own
    )
