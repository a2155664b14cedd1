"""Decide which tracks exist: births, fragments that merge, ids and the limit on their number."""

import math
from itertools import combinations

from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.tracks.association import Overlaps, is_left_behind
from contour_tracker_ros.tracks.birth import grow
from contour_tracker_ros.tracks.identity import may_be_one_of, recognise
from contour_tracker_ros.tracks.life import State
from contour_tracker_ros.tracks.merging import LIMB, SameObject
from contour_tracker_ros.tracks.presence import SPECK
from contour_tracker_ros.tracks.regions import Region
from contour_tracker_ros.tracks.track import SETTLING, TrackedObject

WINDOW_PIXELS = 15_000  # for a lone object
CROWDING = 0.75  # each of n objects gets the share n to the minus this, so a crowd stays affordable
TOUCH = 3.0  # working pixels round a track that count as its own
INCUMBENCY = 2.0  # ratio of claims by which a newcomer must beat a track to take its place
IDLE_TIME = 1.0  # s without evidence, in which a track's claim to its place falls to a third
MOST_LOST = 32
LAST_ID = 65535


class TrackManager:
    def __init__(self) -> None:
        self._last_id = 0  # outlives `clear`, so that ids are not used again
        self.clear()

    def clear(self) -> None:
        self._tracks: list[TrackedObject] = []  # the oldest first
        self._same = SameObject()
        self._failures = 0  # births in a row
        self._specks_for = 0.0  # s
        self.rejected: list[tuple[Silhouette, str]] = []  # this frame's regions, with the reason
        self.is_crowded = False  # a mover has no track, for lack of room

    @property
    def followed(self) -> list[TrackedObject]:
        return [each for each in self._tracks if each.life.followed]

    @property
    def published(self) -> list[TrackedObject]:
        return [each for each in self._tracks if each.life.state is State.PUBLISHED]

    @property
    def lost(self) -> list[TrackedObject]:
        return [each for each in self._tracks if each.life.state is State.LOST]

    @property
    def missing(self) -> list[TrackedObject]:
        """The objects that a new track may turn out to be."""
        return [each for each in self.published if each.is_hidden] + self.lost

    @property
    def pixels(self) -> float:
        """How many pixels the window of each object may have."""
        return WINDOW_PIXELS / max(len(self.followed), 1) ** CROWDING

    def add(self, track: TrackedObject) -> None:
        self._tracks.append(track)

    def remove(self, track: TrackedObject) -> None:
        self._tracks.remove(track)

    def find(self, id: int) -> TrackedObject | None:
        return next((each for each in self._tracks if id and each.id == id), None)

    def start(self, settings: Settings, scene: SceneMotion, regions: list[Region]) -> None:
        """Start a tentative track on a region that no track explains."""
        tracks = self.followed
        shapes = {each: each.claimed for each in tracks}
        overlaps = Overlaps(regions, shapes, TOUCH * scene.frame.scale)
        free = [
            r for r in overlaps.unexplained() if not any(each.rules_out(r.shape) for each in tracks)
        ]
        for region in (each for each in regions if each.depth is not None):
            for older, new in combinations(overlaps.under(region), 2):
                # Beside a hidden object, a new track may as well be that one coming out.
                if not new.id and not (older.id and may_be_one_of(scene, new, self.missing)):
                    self._same.share_region(scene, older, new)
        self.rejected, self.is_crowded = [], False
        if not settings.automatic_births and not self.missing:
            self.rejected = [(each.shape, "births are off") for each in free]
            return
        for region in [r for r in free if not self.has_room(settings, r.shape.size)]:
            self.rejected.append((region.shape, "max_tracks reached"))
            self.is_crowded |= settings.automatic_births
            free.remove(region)
        free = self._without_rims(scene, free)
        if not free:
            return
        # One attempt a frame bounds the frame's time. Regions that fail take turns.
        region = free.pop(self._failures % len(free))
        others = [each.expectation(scene) for each in tracks]
        track = grow(settings, scene, region.shape, others, self.pixels)
        if track and Overlaps([Region(0, track.visible, region.depth)], shapes).unexplained():
            track.support(scene.frame, Overlaps([region], {track: track.visible}).support(track))
            self._failures = 0
            self.add(track)
            for other in overlaps.under(region):
                self._same.share_region(scene, other, track)
        else:
            self._failures += 1
            self.rejected.append((region.shape, "no outline found"))
        self.rejected += [(each.shape, "waiting its turn") for each in free]

    def merge(self, settings: Settings, scene: SceneMotion) -> None:
        """Join tracks that are one object. What a person chose is never taken in by another."""
        for pair in self._same.update(scene, self.followed):
            least = LIMB * max(each.visible.area for each in pair)
            keeper, part = sorted(
                pair, key=lambda each: (not each.life.chosen, not each.id, each.whole.area < least)
            )
            if keeper not in self._tracks or part not in self._tracks or part.life.chosen:
                continue
            # For a moment, a region may swell over the scenery that the object stands on.
            moves = part.life.is_believed(settings) and part.life.age > part.life.still_for
            if moves or not keeper.id or part.visible.area < least:
                keeper.absorb(scene, part, self.pixels)
                self.remove(part)

    def identify(self, settings: Settings, scene: SceneMotion, regions: list[Region]) -> None:
        """Publish each new track that is real and no part of another, under its old id or a new."""
        believed = [t for t in self.followed if not t.id and t.life.is_believed(settings)]
        ready = [each for each in believed if each.life.has_recent_evidence]
        # Returns go first, since the other new tracks may be more parts of what returns.
        for track in [each for each in ready if not self._resumes(scene, each, believed)]:
            if not self._is_apart(track):
                continue
            if not track.settled and may_be_one_of(scene, track, self.missing):
                continue
            if not settings.automatic_births or is_left_behind(track, regions, self.followed):
                self.remove(track)
            elif not self.has_room(settings, track.amodal.size):
                self.is_crowded = True
            else:
                self.publish(track)

    def has_room(self, settings: Settings, size: float) -> bool:
        """Whether a newcomer of this size would get a place, if need be another track's."""
        claims = [_claim(each) for each in self.published]
        return len(claims) < settings.max_tracks or size > INCUMBENCY * min(claims)

    def publish(self, track: TrackedObject) -> None:
        """Under the next id that is free, unless the track has one."""
        taken = {each.id for each in self._tracks}
        while not track.id:
            self._last_id = self._last_id % LAST_ID + 1
            if self._last_id not in taken:
                track.publish(self._last_id)

    def prune(self, settings: Settings) -> None:
        """Keep the `max_tracks` with the best claims, and forget what has ended."""
        for track in sorted(self.published, key=_claim, reverse=True)[settings.max_tracks :]:
            track.lose()
        forgotten = sorted(self.lost, key=lambda each: each.life.hidden_for)[MOST_LOST:]
        self._tracks = [
            each
            for each in self._tracks
            if each.life.state is not State.ENDED and each not in forgotten
        ]

    def _without_rims(self, scene: SceneMotion, regions: list[Region]) -> list[Region]:
        """A speck of depth on the rim of a track is a limb or an error, unless it lasts."""
        reach, shapes = TOUCH * scene.frame.scale, [each.visible for each in self.followed]
        specks = [
            r
            for r in regions
            if r.depth is not None
            if any(r.shape.area < SPECK * s.area and r.shape.overlap(s, reach) for s in shapes)
        ]
        self._specks_for = self._specks_for + scene.frame.step if specks else 0.0
        if self._specks_for > SETTLING:
            self._specks_for = 0.0
            return regions
        self.rejected += [(each.shape, "needs more frames") for each in specks]
        return [each for each in regions if each not in specks]

    def _resumes(
        self, scene: SceneMotion, track: TrackedObject, newcomers: list[TrackedObject]
    ) -> bool:
        """Hand a new track over to the missing object that it is, if there is one."""
        others = [t for t in newcomers if t is not track and self._same.is_apart(t, [track])]
        if not (known := recognise(scene, track, self.missing, others)):
            return False
        # What comes out from behind another track touches that one, and may not wait.
        emerges = known.life.followed and track.visible.overlap(known.whole)
        if not emerges and not self._is_apart(track):
            return False
        self.remove(track)
        known.resume(scene, track, self.pixels)
        return True

    def _is_apart(self, track: TrackedObject) -> bool:
        shown = [each for each in self.published if each.life.hidden_for < SETTLING]
        return self._same.is_apart(track, shown)


def _claim(track: TrackedObject) -> float:
    """To a place. What is large in the image is near, and what has long stood still gives way."""
    life = track.life
    idleness = math.exp(-life.still_for / IDLE_TIME)
    return math.inf if life.chosen else life.existence * track.amodal.size * idleness
