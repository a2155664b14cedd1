"""Decide which tracks exist: births, fragments that merge, ids and the limit on their number."""

from dataclasses import replace
from itertools import combinations
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import grown, meet
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.tracks import association
from contour_tracker_ros.tracks.birth import grow
from contour_tracker_ros.tracks.completion import moving_with
from contour_tracker_ros.tracks.identity import recognise
from contour_tracker_ros.tracks.life import Event, State
from contour_tracker_ros.tracks.regions import Region
from contour_tracker_ros.tracks.track import TrackedObject

WINDOW_PIXELS = 15_000  # for a lone object
CROWDING = 0.75  # each of n objects gets the share n to the minus this, so a crowd stays affordable
TOUCH = 3.0  # working pixels
WEAK = 0.3  # confidence below which a track gives its place to a newcomer
CLEAR = 0.25  # confidence from which a lone first outline is confirmed at once
APART = 0.4  # gap, in sizes, that shows two tracks to be two objects
COMPLETION = 0.3  # s after a click in which motion may add the rest of the object
LARGER = 1.2  # ratio of areas that is worth another look
LASTING = 0.06  # s that a region must have outgrown its track before it extends it
LIMB_REACH = 1.5  # sizes from a body at which a small track may be its hand or foot
LIMB_WAIT = 0.3  # s that a new track beside another gets no id, since the two may yet merge
ATTACHED = 0.4  # s of touching that join two tracks which were never seen apart
MOST_LOST = 32
LAST_ID = 65535


class TrackManager:
    def __init__(self) -> None:
        self._last_id = 0  # outlives `clear`, so that ids are not used again
        self.clear()

    def clear(self) -> None:
        self._tracks: list[TrackedObject] = []  # the oldest first
        self._distinct: WeakKeyDictionary[TrackedObject, WeakSet] = WeakKeyDictionary()
        self._swollen: dict[int, float] = {}  # since when each region has outgrown its track
        self._contacts: dict[tuple[TrackedObject, ...], float] = {}  # since when pairs touch
        self._failures = 0  # births in a row
        self.rejected: list[tuple[Silhouette, str]] = []  # this frame's regions, with the reason

    @property
    def followed(self) -> list[TrackedObject]:
        return [each for each in self._tracks if each.life.followed]

    @property
    def published(self) -> list[TrackedObject]:
        return [each for each in self._tracks if each.life.published and each.id]

    @property
    def lost(self) -> list[TrackedObject]:
        return [each for each in self._tracks if each.life.state is State.LOST]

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
        """Start a track on a region that no track explains."""
        tracks, reach = self.followed, TOUCH * scene.frame.scale
        free = [each for each in regions if not association.claimed(tracks, each, reach)]
        owners = {r: [t for t in tracks if association.support(t, t.visible, [r])] for r in free}
        # A region that swells over its neighbours for a moment is no reason to extend a track.
        now = scene.frame.time
        self._swollen = {r.id: self._swollen.get(r.id, now) for r in free if owners[r]}
        free = [r for r in free if now - self._swollen.get(r.id, -np.inf) > LASTING]
        strong = [each for each in tracks if each.life.prompted or each.confidence >= WEAK]
        reason = "waiting its turn"
        if not settings.automatic_births and not self._missing():
            reason = "births are off"
        elif len(strong) >= settings.max_tracks:
            reason = "max_tracks reached"
        elif free:
            # One attempt a frame bounds the frame's time. Regions that fail take turns.
            region = free.pop(self._failures % len(free))
            others = [each.expectation(scene) for each in tracks]
            track = grow(settings, scene, region.shape, others, self.pixels)
            if track and not association.claimed(tracks, replace(region, shape=track.visible), 0):
                self._failures = 0
                # Ragged depth makes brief regions, so what it finds has to be seen again.
                clear = track.confidence >= CLEAR and not track.ranging.from_depth
                if clear and self._is_alone(track):
                    track.life.handle(Event.SUPPORTED)
                self.add(track)
                # It is the rest of the one track that the region lies on, if they touch.
                on = owners[region]
                if len(on) == 1 and track.visible.overlap(on[0].visible, reach):
                    self._join(scene, on[0], track)
            else:
                self._failures += 1
                self.rejected.append((region.shape, "no outline found"))
        self.rejected += [(each.shape, reason) for each in free]

    def complete_clicked(self, settings: Settings, scene: SceneMotion) -> None:
        """Grow each track that a click has just started to all that moves with it."""
        for track in self.followed:
            if not (track.clicked and track.life.age < COMPLETION and track.visible.area):
                continue
            shape = None if track.ranging.from_depth else moving_with(scene, track.visible)
            if not shape or shape.area < LARGER * track.visible.area:
                continue
            others = [each.expectation(scene) for each in self.followed if each is not track]
            found = grow(
                settings, scene, shape.union(track.visible, self.pixels), others, self.pixels
            )
            if found and found.visible.area > LARGER * track.visible.area:
                track.absorb(scene, found, self.pixels)

    def merge(self, scene: SceneMotion) -> None:
        """Join tracks that touch and move alike or stay together, unless once seen apart."""
        contacts, self._contacts = self._contacts, {}
        for pair in combinations([each for each in self.followed if each.visible.area], 2):
            keeper, other = sorted(pair, key=lambda each: (not each.life.prompted, not each.id))
            merged = keeper not in self._tracks or other not in self._tracks
            if merged or other.life.prompted or self._seen_apart(keeper, other):
                continue
            gap = APART * max(keeper.amodal.size, other.amodal.size)
            near = other.visible.overlap(keeper.visible, gap) or association.stacked(keeper, other)
            if not other.id and association.same_footprint(keeper, other):
                self._join(scene, keeper, other)
            elif not near or association.apart_in_depth(keeper, other):
                if keeper.settled and other.settled:
                    self._distinct.setdefault(keeper, WeakSet()).add(other)
                    self._distinct.setdefault(other, WeakSet()).add(keeper)
            elif association.touch(keeper, other, TOUCH * scene.frame.scale):
                since = self._contacts[pair] = contacts.get(pair, scene.frame.time)
                # A walker's legs never move like the body, but they do not leave it either.
                if scene.frame.time - since < ATTACHED and not association.alike(keeper, other):
                    continue
                if keeper.amodal.size**2 < association.LIMB * other.visible.area:
                    # A wheel may have stood apart from another wheel, but its car did not.
                    self._distinct.pop(keeper, None)
                self._join(scene, keeper, other)

    def identify(self, settings: Settings, scene: SceneMotion) -> None:
        """Give each newly confirmed track the id of the object that it is, or a new one."""
        for track in [each for each in self._tracks if each.life.published and not each.id]:
            if known := recognise(track, [t for t in self._tracks if t.id]):
                self.remove(track)
                known.resume(scene, track, self.pixels)
            elif track.life.age < LIMB_WAIT and self._may_be_a_limb(track):
                continue
            elif settings.automatic_births:
                self.give_id(track)
            else:
                self.remove(track)

    def give_id(self, track: TrackedObject) -> None:
        """The next id that is free, unless the track has one."""
        taken = {each.id for each in self._tracks}
        while not track.id:
            self._last_id = self._last_id % LAST_ID + 1
            if self._last_id not in taken:
                track.assign_id(self._last_id)

    def prune(self, settings: Settings) -> None:
        """Keep the best `max_tracks`, and forget what has ended."""
        ranked = sorted(
            self.published,
            key=lambda each: (not each.life.prompted, each.life.hidden_for, -each.confidence),
        )
        for track in ranked[settings.max_tracks :]:
            track.life.handle(Event.GONE)
        for track in sorted(self.lost, key=lambda each: each.life.hidden_for)[MOST_LOST:]:
            track.life.handle(Event.EXPIRED)
        self._tracks = [each for each in self._tracks if each.life.state is not State.ENDED]

    def _join(self, scene: SceneMotion, keeper: TrackedObject, part: TrackedObject) -> None:
        keeper.absorb(scene, part, self.pixels)
        self.remove(part)

    def _missing(self) -> list[TrackedObject]:
        return [each for each in self.published if each.amodal.occluded] + self.lost

    def _is_alone(self, track: TrackedObject) -> bool:
        """A first outline is too rough to tell a neighbour from a part, or from one who returns."""
        reaches = (grown(t.whole.box, LIMB_REACH * t.amodal.largest) for t in self._tracks)
        return not any(meet(track.visible.box, each) for each in reaches)

    def _may_be_a_limb(self, track: TrackedObject) -> bool:
        for body in self.published + self.lost:  # a foot may trail a body out of view
            small = track.visible.area < association.LIMB * body.amodal.largest**2
            reach = (LIMB_REACH if small else APART) * body.amodal.largest
            near = meet(track.visible.box, grown(body.whole.box, reach))
            in_view = body.life.hidden_for < LIMB_WAIT
            if near and in_view and not association.apart_in_depth(body, track):
                return True
        return False

    def _seen_apart(self, a: TrackedObject, b: TrackedObject) -> bool:
        return b in self._distinct.get(a, ()) and a in self._distinct.get(b, ())
