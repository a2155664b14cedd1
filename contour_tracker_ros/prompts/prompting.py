"""Apply prompts and seeds. Each starts a track, helps one, or is refused with a reason."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from contour_tracker_ros.frame_history import FrameHistory
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import Box, Window, box_area, box_overlap, clipped
from contour_tracker_ros.prompt import Prompt, Seed
from contour_tracker_ros.prompts import cutout
from contour_tracker_ros.prompts.correction import (
    by_box,
    difference,
    round_point,
    within_box,
)
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.tracks.association import SHARED
from contour_tracker_ros.tracks.identity import recognise
from contour_tracker_ros.tracks.manager import TrackManager
from contour_tracker_ros.tracks.track import TrackedObject

NEARBY = 0.25  # of its size; a point this near to a track is a part that it lacks
SAME_BOX = 0.25  # intersection over union
WRONG_BOX = 0.4  # overlap with its box below which an outline is cut out afresh


class Refused(Exception):
    """The reason why a prompt or a seed cannot be used."""


class Prompting:
    """One frame's prompts and seeds."""

    def __init__(
        self, settings: Settings, scene: SceneMotion, manager: TrackManager, history: FrameHistory
    ) -> None:
        self._settings, self._scene = settings, scene
        self._manager, self._history = manager, history
        self.ids: list[int] = []
        self.refusals: list[str] = []
        self._wanted: set[TrackedObject] = set()  # by this frame's boxes
        self.seeded: list[TrackedObject] = []

    def apply(self, prompts: Sequence[Prompt], seeds: Sequence[Seed]) -> None:
        placed = [self._history.prompt(each) for each in prompts]
        boxes = {
            k: _corners(each.box)
            for k, each in enumerate(placed)
            if each and each.box and each.id is None
        }
        tracks = self._manager.followed
        pairs = match_boxes(list(boxes.values()), [each.whole.box for each in tracks])
        matched = {list(boxes)[row]: tracks[column] for row, column in pairs.items()}
        self._wanted = set(matched.values())
        for k, prompt in enumerate(placed):
            try:
                self.ids.append(self._prompt(prompt, matched.get(k)).id)
            except Refused as reason:
                self._refuse(f"prompt {k + 1} {reason}")
        for seed in seeds:
            labels = self._history.seed(seed)
            for value in np.unique(seed.labels[seed.labels != 0]):
                try:
                    mask = None if labels is None else labels == value
                    self.ids.append(self._seed(mask, seed.ids.get(value, 0), seed.ids.values()).id)
                except Refused as reason:
                    self._refuse(f"the seed's object {int(value)} {reason}")

    def _refuse(self, reason: str) -> None:
        self.ids.append(0)
        self.refusals.append(reason)

    def _prompt(self, prompt: Prompt | None, track: TrackedObject | None) -> TrackedObject:
        if prompt is None:
            raise Refused("is older than the frames that are kept")
        if prompt.id is not None and not (track := self._manager.find(prompt.id)):
            raise Refused(f"names track {prompt.id}, which does not exist")
        if prompt.box and prompt.score is not None and track is None:
            self._check_room_for_detection(_corners(prompt.box))
        if prompt.box:
            before = track.visible if track and track.life.followed else None
            shape = self._by_box(_corners(prompt.box), track)
            opinion = partial(by_box, _corners(prompt.box), before, shape)
        else:
            point = np.array(prompt.point)
            if (point < -0.5).any() or (point >= self._scene.frame.size).any():
                raise Refused("lies outside the image")
            track = track or self._under(point)
            before = track.visible if track else None
            shape = self._by_point(point, prompt.positive, track)
            if not (before and before.area and shape):
                opinion = partial(
                    round_point,
                    point,
                    cutout.CLICK_RADIUS * self._scene.frame.scale * prompt.positive,
                )
            else:
                opinion = partial(difference, before, shape)
        track = track or self._start(shape)
        track.take_prompt(self._scene, shape, self._manager.pixels, opinion, prompt)
        if not track.id and not track.life.is_believed(self._settings):
            raise Refused("has too low a score to start a track by itself")
        self._manager.publish(track)
        if shape and prompt.id is not None:
            self._replace_others(track)
        return track

    def _by_box(self, box: Box, track: TrackedObject | None) -> Silhouette | None:
        """The new outline, or None if the track's own is as good."""
        if 0 < box[2] - box[0] <= 1 and 0 < box[3] - box[1] <= 1:
            raise Refused("covers a pixel at most; give pixels, not fractions")
        box = clipped(box, self._scene.frame.size)
        if box[2] <= box[0] or box_area(box) < 1:
            raise Refused("has no area inside the image")
        if track and track.life.followed and track.visible.area:
            if track.amodal.occluded and box_overlap(box, track.whole.box) > 2 * WRONG_BOX:
                return None
            if box_overlap(box, track.visible.box) > WRONG_BOX:
                return within_box(self._scene, track.visible, track.measurement, box)
        self._check_room(track)
        return self._usable(cutout.from_box(self._scene, box))

    def _by_point(
        self, point: np.ndarray, positive: bool, track: TrackedObject | None
    ) -> Silhouette | None:
        seen = track.visible if track and track.life.followed and track.visible.area else None
        if seen is None and not positive:
            raise Refused("is negative, and lies on no track")
        if seen and (seen.at(point) > 0) == positive:
            return None
        self._check_room(track)
        part = cutout.from_point(self._scene, point)
        if seen is None:
            return self._usable(part)
        if positive:
            return seen.union(part, self._manager.pixels)
        rest = seen.without(part.on(seen.window) > -1)
        if rest.area < seen.area / 2:  # the part has no edge towards the rest
            disc = cutout.point_level(point, NEARBY * seen.size, seen.window)
            rest = seen.without(disc > 0)
        return self._usable(rest)

    def _seed(self, mask: np.ndarray | None, id: int, named: Collection[int]) -> TrackedObject:
        """`id` is the track that it means, or 0. Those that are `named` mean no other object."""
        frame, manager = self._scene.frame, self._manager
        if mask is None or mask.shape != frame.image.shape[:2]:
            raise Refused("is older than the frames that are kept")
        if frame.ignored is not None:
            mask &= frame.ignored == 0
        if not mask.any():
            raise Refused("is ignored, or has left the image")
        shape = self._usable(
            Silhouette.of_mask(mask, Window.of_image(mask, frame.size), manager.pixels)
        )
        free = [
            each for each in manager.followed if each not in self.seeded and each.id not in named
        ]
        track = max(free, key=lambda each: shape.overlap(each.whole), default=None)
        track = manager.find(id) or (track if track and _agree(track.whole, shape) else None)
        self._check_room(track)
        track = track or self._start(shape, named)
        track.take_seed(self._scene, shape, manager.pixels, mask)
        if id and not track.id:  # its track has ended
            track.publish(id)
        manager.publish(track)
        if id:
            self._replace_others(track, named)
        self.seeded.append(track)
        return track

    def _replace_others(self, track: TrackedObject, named: Collection[int] = ()) -> None:
        """A prompt has given its object this id, so no other track may keep that object."""
        for other in self._manager.followed:
            is_on_it = other.visible.overlap(track.visible) > other.visible.area / 2
            if (
                other is not track
                and other not in self._wanted
                and other.id not in named
                and is_on_it
            ):
                self._manager.remove(other)

    def _under(self, point: np.ndarray) -> TrackedObject | None:
        tracks = [each for each in self._manager.followed if each.visible.area]
        track = max(tracks, key=lambda each: each.visible.at(point), default=None)
        return track if track and track.visible.at(point) > -self._scene.frame.scale else None

    def _check_room(self, track: TrackedObject | None) -> None:
        """A chosen track takes the place of any other, but not of another chosen one."""
        others = [each for each in self._manager.published if each is not track]
        if sum(each.life.chosen for each in others) >= self._settings.max_tracks:
            raise Refused(f"is over max_tracks, which is {self._settings.max_tracks}")

    def _check_room_for_detection(self, box: Box) -> None:
        """Before it is cut out, or each surplus box would start and end a track in every frame."""
        size = (cutout.USUAL_FILL * abs(box_area(box))) ** 0.5
        if not self._manager.has_room(self._settings, size):
            self._manager.is_crowded = True
            raise Refused(f"is over max_tracks, which is {self._settings.max_tracks}")

    def _usable(self, shape: Silhouette) -> Silhouette:
        if not (shape.mask & ~self._scene.frame.ignored_on(shape.window)).any():
            raise Refused("leaves no pixel that may be tracked")
        return shape

    def _start(self, shape: Silhouette | None, named: Collection[int] = ()) -> TrackedObject:
        assert shape
        track = TrackedObject(self._settings, self._scene, shape, self._manager.pixels)
        known = [each for each in self._manager.missing if each.id not in (*self.ids, *named)]
        if missing := recognise(self._scene, track, known):
            missing.resume(self._scene, track, self._manager.pixels)
            return missing
        self._manager.add(track)
        return track


def _agree(a: Silhouette, b: Silhouette) -> bool:
    return b.overlap(a) > SHARED * min(a.area, b.area)


def match_boxes(boxes: Sequence[Box], known: Sequence[Box]) -> dict[int, int]:
    """Pair the indices of boxes with those of known ones, for the greatest total overlap."""
    overlaps = np.array([[box_overlap(a, b) for b in known] for a in boxes])
    if not overlaps.size:
        return {}
    from scipy.sparse import csgraph, csr_matrix  # late, since it costs 10 MB

    costs = csr_matrix(2 - overlaps * (overlaps > SAME_BOX))  # a zero would be no edge
    pairs = zip(*csgraph.min_weight_full_bipartite_matching(costs), strict=True)
    return {int(row): int(column) for row, column in pairs if overlaps[row, column] > SAME_BOX}


def _corners(box: tuple[float, float, float, float]) -> Box:
    """The edges of a box of whole pixels, which are centred on whole numbers."""
    x, y, width, height = box
    return x - 0.5, y - 0.5, x + width - 0.5, y + height - 0.5
