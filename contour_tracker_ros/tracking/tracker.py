"""Follow every object from one frame to the next (Chiverton's Algorithm 2, for many objects)."""

from collections.abc import Sequence

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.result import Result
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.tracking.hints import History, Seed, objects
from contour_tracker_ros.tracking.motion import camera_motion
from contour_tracker_ros.tracking.roster import CLAIM, JUST_HIDDEN, Roster
from contour_tracker_ros.tracking.shape_memory import normalised
from contour_tracker_ros.tracking.sighting import Step, compete
from contour_tracker_ros.tracking.target import Target
from contour_tracker_ros.tracking.window import Silhouette, Window

HULL_PIXELS = 2_500
STILL_DOUBT = 4  # frames of doubt for each in which even the dense flow shows no motion
SAME_AREA = 1.25  # ratio within which a bootstrapped shape is taken for the whole object

Hulls = dict[int, Silhouette]  # by the id of the bootstrapper's region


class Tracker:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._roster = Roster()
        self.reset()

    def reset(self) -> None:
        self._roster.clear()
        self._history = History()
        self._previous: Frame | None = None
        self._camera = np.eye(3)

    def update(
        self, frame: Frame, proposals: Proposals | None = None, seeds: Sequence[Seed] = ()
    ) -> Result:
        """Track one frame. Proposals and seeds may be of earlier frames."""
        if frame.restart:
            self.reset()
        roster, settings = self._roster, self.settings
        self._history.add(frame)
        hulls = self._hulls(frame, proposals)
        if self._previous and (roster.targets or hulls):
            step = self._step(frame, self._previous, hulls)
            self._follow(step, hulls)
            if proposals:
                self._consult(frame, hulls, proposals)
            if settings.automatic_births:
                roster.admit(settings, step, list(hulls.values()))
            roster.join(step)
        for seed in seeds:
            roster.plant(settings, frame, self._masks(frame, seed))
        roster.settle(settings, frame)
        for target in roster.targets:
            target.learn()
        self._previous = frame
        return self._result(frame)

    def remembered_shapes(self) -> dict[int, list[np.ndarray]]:
        """Each track's shape memory as masks, from the highest priority down."""
        memories = {each.id: each.memory for each in self._roster.targets}
        return {key: list(each.shapes[each.order()] > 0.5) for key, each in memories.items()}

    def _hulls(self, frame: Frame, proposals: Proposals | None) -> Hulls:
        regions = self._history.regions(proposals) if proposals else None
        if regions is None:
            return {}
        grid = Window.of_image(regions, frame)
        masks = objects(regions, 2 * self.settings.max_tracks)
        hulls = {key: Silhouette.of_mask(mask, grid, HULL_PIXELS) for key, mask in masks.items()}
        return {key: hull for key, hull in hulls.items() if hull.area}

    def _masks(self, frame: Frame, seed: Seed) -> list[np.ndarray]:
        labels = self._history.seed(seed)
        if labels is None or labels.shape != frame.image.shape[:2]:
            return []
        if frame.ignored is not None:
            labels = labels * (frame.ignored == 0)
        return list(objects(labels, self.settings.max_tracks).values())

    def _step(self, frame: Frame, previous: Frame, hulls: Hulls) -> Step:
        movers = [*hulls.values(), *self._roster.shapes()]
        self._camera = camera_motion(frame, previous, movers, self._camera)
        return Step(frame, previous, self._camera, self._roster.pixels)

    def _follow(self, step: Step, hulls: Hulls) -> None:
        """Move every contour to the new frame, each guided by a hull that is its alone."""
        targets = self._roster.targets
        guides: dict[Target, Silhouette] = {}
        for hull in hulls.values():
            near = [each for each in targets if hull.overlap(each.whole)]
            owners = [each for each in near if each.hidden_for < JUST_HIDDEN]
            if len(owners) == 1 and _agree(owners[0].visible, hull):
                guides.setdefault(owners[0], hull)
        beliefs = [each.belief(step) for each in targets]
        sightings = [
            each.look(step, beliefs[:k] + beliefs[k + 1 :], guides.get(each))
            for k, each in enumerate(targets)
        ]
        for target, sighting in zip(targets, compete(sightings), strict=True):
            target.accept(step, sighting)

    def _consult(self, frame: Frame, hulls: Hulls, proposals: Proposals) -> None:
        """Note which tracks the bootstrapper sees moving, and remember the shapes it admitted."""
        for target in self._roster.targets:
            region = next((k for k, hull in hulls.items() if _agree(target.visible, hull)), 0)
            if not region:
                target.doubt += 1 if target.moving else STILL_DOUBT
                continue
            target.support, target.doubt = target.support + 1, 0
            if not target.extent.occluded and (mask := proposals.shapes == region).any():
                shape = Silhouette.of_mask(mask, Window.of_image(mask, frame), HULL_PIXELS)
                if 1 / SAME_AREA < shape.area / target.visible.area < SAME_AREA:
                    target.memory.learn(normalised(shape))

    def _result(self, frame: Frame) -> Result:
        labels = np.zeros(frame.image.shape[:2], np.uint16)
        targets = self._roster.targets
        # This frame's seeds are painted last, so that they show as given.
        for target in sorted(targets, key=lambda each: each.stencil is not None):
            stencil = target.pixels(frame)
            np.copyto(labels[stencil.place], np.uint16(target.id), where=stencil.mask)
        if frame.ignored is not None:
            labels[frame.ignored > 0] = 0
        return Result(labels, tuple(each.report(frame) for each in targets))


def _agree(shape: Silhouette, hull: Silhouette) -> bool:
    return hull.overlap(shape) > CLAIM * min(hull.area, shape.area)
