"""Follow every object from one frame to the next (Chiverton's Algorithm 2, for many objects)."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.result import Result
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.tracking.hints import History, Seed, objects
from contour_tracker_ros.tracking.identity import Identities
from contour_tracker_ros.tracking.level_set import signed_distance
from contour_tracker_ros.tracking.motion import camera_motion
from contour_tracker_ros.tracking.outline import Stencil
from contour_tracker_ros.tracking.shape_memory import normalised
from contour_tracker_ros.tracking.sighting import Sighting, Step
from contour_tracker_ros.tracking.target import Target
from contour_tracker_ros.tracking.window import Silhouette, Window, clipped, meet, spanning

WINDOW_PIXELS = 28_000
HULL_PIXELS = 4_000
CLAIM = 0.25
TOUCH = 3.0
ESTABLISHED = 4
PATIENCE = 12
KIN = 0.5
STRANGER_GAP = 0.3
LEAST_CONTRAST = 0.5


class Tracker:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._identities = Identities()
        self.reset()

    def reset(self) -> None:
        self.targets: list[Target] = []
        self._identities.departed.clear()
        self._history = History()
        self._previous: Frame | None = None
        self._camera = np.eye(3)

    def update(
        self, frame: Frame, proposals: Proposals | None = None, seeds: Sequence[Seed] = ()
    ) -> Result:
        if frame.restart:
            self.reset()
        self._history.add(frame)
        self._identities.age(frame.step, self.settings.return_timeout)
        hulls = self._hulls(frame, proposals)
        if self._previous and (self.targets or hulls):
            step = self._step(frame, self._previous, hulls)
            self._follow(step, hulls)
            self._weigh(frame, hulls, proposals)
            if self.settings.automatic_births:
                self._give_birth(step, hulls)
            self._join(step)
        for seed in seeds:
            self._plant(frame, seed)
        self._retire(frame)
        for target in self.targets:
            target.learn()
        self._previous = frame
        return self._result(frame)

    def remembered_shapes(self) -> dict[int, list[np.ndarray]]:
        return {t.id: list(t.memory.shapes[t.memory.order()] > 0.5) for t in self.targets}

    @property
    def _pixels(self) -> float:
        return WINDOW_PIXELS / max(len(self.targets), 1) ** 0.6

    def _hulls(self, frame: Frame, proposals: Proposals | None) -> dict[int, Silhouette]:
        regions = self._history.regions(proposals) if proposals else None
        if regions is None:
            return {}
        grid = Window.of_image(regions, frame)
        return {
            int(regions[mask][0]): Silhouette.of_mask(mask, grid, HULL_PIXELS)
            for mask in objects(regions, 2 * self.settings.max_tracks)
        }

    def _step(self, frame: Frame, previous: Frame, hulls: dict[int, Silhouette]) -> Step:
        movers = [*hulls.values(), *(each.visible for each in self.targets)]
        self._camera = camera_motion(frame, previous, movers, self._camera)
        return Step(frame, previous, self._camera, self._pixels)

    def _follow(self, step: Step, hulls: dict[int, Silhouette]) -> None:
        guides: dict[Target, Silhouette] = {}
        for hull in hulls.values():
            owners = [each for each in self.targets if hull.overlap(each.whole) > 0]
            if len(owners) == 1 and owners[0].visible.overlap(hull) > CLAIM * min(
                hull.area, owners[0].visible.area
            ):
                guides.setdefault(owners[0], hull)
        sightings = [each.look(step, self._rivals(each), guides.get(each)) for each in self.targets]
        for target, sighting in zip(self.targets, compete(sightings), strict=True):
            target.accept(step, sighting)

    def _rivals(self, target: Target | None) -> list[Silhouette]:
        return [each.visible for each in self.targets if each is not target and each.visible.area]

    def _weigh(
        self, frame: Frame, hulls: dict[int, Silhouette], proposals: Proposals | None
    ) -> None:
        if proposals is None:
            return
        for target in self.targets:
            own = [
                label
                for label, hull in hulls.items()
                if hull.overlap(target.visible) > CLAIM * hull.area
            ]
            target.support += bool(own)
            target.doubt = 0 if own else target.doubt + 1
            if own and not target.occluded and (mask := proposals.shapes == own[0]).any():
                shape = Silhouette.of_mask(mask, Window.of_image(mask, frame), HULL_PIXELS)
                if 0.8 < shape.area / target.visible.area < 1.25:
                    target.memory.learn(normalised(shape))

    def _give_birth(self, step: Step, hulls: dict[int, Silhouette]) -> None:
        for hull in hulls.values():
            reach = TOUCH * step.frame.scale
            if sum(hull.overlap(each.visible, reach) for each in self.targets) > CLAIM * hull.area:
                continue
            if len(self.targets) >= self.settings.max_tracks:
                return
            newcomer = Target.born(self.settings, step, hull, self._rivals(None))
            if newcomer is None or newcomer.contrast < LEAST_CONTRAST:
                continue
            if (
                sum(newcomer.visible.overlap(each) for each in self._rivals(None))
                > 0.5 * newcomer.visible.area
            ):
                continue
            newcomer.appearance.object.learn(newcomer.view, newcomer.visible.mask)
            hidden = [each for each in self.targets if each.visible.area < 0.3 * each.size**2]
            if known := self._identities.recognise(newcomer, hidden):
                newcomer.inherit(known)
                self.targets = [each for each in self.targets if each is not known]
            self.targets.append(newcomer)

    def _join(self, step: Step) -> None:
        for older, younger in combinations(list(self.targets), 2):
            if (
                older not in self.targets
                or younger not in self.targets
                or not (older.visible.area and younger.visible.area)
            ):
                continue
            if younger.seeded:
                older, younger = younger, older
            if younger.seeded or younger.id in older.strangers:
                continue
            if not younger.visible.overlap(
                older.visible, STRANGER_GAP * max(older.size, younger.size)
            ):
                if min(older.age, younger.age) > 5:
                    older.strangers.add(younger.id)
                continue
            touching = younger.visible.overlap(
                older.whole if older.occluded else older.visible, TOUCH * step.frame.scale
            ) or younger.visible.overlap(older.visible, TOUCH * step.frame.scale)
            apart = np.linalg.norm(older.velocity - younger.velocity)
            speed = max(np.linalg.norm(older.velocity), np.linalg.norm(younger.velocity))
            limb = younger.age < 3 and younger.visible.area < 0.25 * older.visible.area
            if touching and (apart < KIN * speed or limb):
                older.absorb(step, younger)
                self.targets.remove(younger)
        for target in self.targets:
            target.id = target.id or self._identities.new_id(self.targets)

    def _plant(self, frame: Frame, seed: Seed) -> None:
        labels = self._history.seed(seed)
        if labels is None or labels.shape != frame.image.shape[:2]:
            return
        if frame.ignored is not None:
            labels = labels * (frame.ignored == 0)
        free = list(self.targets)
        for mask in objects(labels, self.settings.max_tracks):
            shape = Silhouette.of_mask(mask, Window.of_image(mask, frame), self._pixels)
            if not shape.area:
                continue
            target = max(free, key=lambda each: shape.overlap(each.whole), default=None)
            if target and shape.overlap(target.whole) > CLAIM * min(shape.area, target.whole.area):
                free.remove(target)
                target.place(frame, shape, self._pixels)
            else:
                target = Target(self.settings, frame, shape, self._pixels)
                target.id = self._identities.new_id(self.targets)
                self.targets.append(target)
            target.seeded, target.stencil = True, Stencil.of_mask(mask)

    def _retire(self, frame: Frame) -> None:
        ranked = sorted(self.targets, key=lambda t: (not t.seeded, t.hidden_for, -t.confidence))
        for rank, target in enumerate(ranked):
            proven = target.seeded or target.support >= ESTABLISHED
            box = target.whole.box
            inner = clipped(box, frame.size)
            left = (inner[2] - inner[0]) * (inner[3] - inner[1]) < 0.3 * (box[2] - box[0]) * (
                box[3] - box[1]
            )
            gone = target.hidden_for > 0 and (
                left or not proven or target.hidden_for > self.settings.occlusion_timeout
            )
            false = not proven and target.doubt > PATIENCE
            if gone or false or rank >= self.settings.max_tracks:
                self.targets.remove(target)
                self._identities.remember(target)

    def _result(self, frame: Frame) -> Result:
        labels = np.zeros(frame.image.shape[:2], np.uint16)
        # Seeds and corrections of this frame are painted last, so that they show as given.
        for target in sorted(self.targets, key=lambda each: each.stencil is not None):
            stencil = target.pixels(frame)
            np.copyto(labels[stencil.place], np.uint16(target.id), where=stencil.mask)
        if frame.ignored is not None:
            labels[frame.ignored > 0] = 0
        return Result(labels, tuple(each.report(frame) for each in self.targets))


def compete(sightings: list[Sighting]) -> list[Sighting]:
    """Give each pixel that two contours claim to the one with the better evidence."""
    settled = []
    for own in sightings:
        window, lost = own.visible.window, np.zeros(own.odds.shape, bool)
        for other in sightings:
            if other is not own and meet(own.visible.box, other.visible.box):
                theirs = window.take(other.odds, other.visible.window, -10)
                lost |= own.visible.mask & (other.visible.on(window) > 0) & (theirs > own.odds)
        if lost.any():
            phi = signed_distance(np.where(lost, np.float32(-0.5), own.visible.phi))
            own = replace(own, visible=Silhouette(window, phi), foreign=own.foreign | lost)
        settled.append(own)
    return settled
