"""Decide which tracks exist: births, seeds, fragments that join, and endings."""

from itertools import combinations

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.tracking.birth import give_birth
from contour_tracker_ros.tracking.identity import Identities
from contour_tracker_ros.tracking.sighting import Step
from contour_tracker_ros.tracking.target import SETTLING, VANISHED, Target
from contour_tracker_ros.tracking.window import Silhouette, Window, box_area, clipped

WINDOW_PIXELS = 18_000  # for a lone object
CROWDING = 0.8  # each of n objects gets the share n to the minus this, so a crowd stays affordable
CLAIM = 0.25  # share of a hull or seed that a track must cover to own it
TOUCH = 3.0  # working pixels
JUST_HIDDEN = 0.2  # s
ESTABLISHED = 4  # frames of support after which a track may stand still or hide
PATIENCE = 12  # frames without support that end a track before then
WEAK = 0.3  # confidence below which a track gives its place to a newcomer
KIN = 0.5  # share of their speed by which two fragments of one object may differ
LIMB = 0.25  # share of an object's area below which a fragment may move as it likes
APART = 0.4  # gap, in sizes, that shows two tracks to be two objects
IN_VIEW = 0.3  # share of a hidden object's box that must be in the image, or it has left


class Roster:
    def __init__(self) -> None:
        self.targets: list[Target] = []  # the oldest first
        self._identities = Identities()
        self._failures = 0  # births in a row

    def clear(self) -> None:
        """Ids are not used again."""
        self.targets.clear()
        self._failures = 0
        self._identities.forget()

    @property
    def pixels(self) -> float:
        """How many each object's window may have."""
        return WINDOW_PIXELS / max(len(self.targets), 1) ** CROWDING

    def shapes(self) -> list[Silhouette]:
        return [each.visible for each in self.targets if each.visible.area]

    def admit(self, settings: Settings, step: Step, hulls: list[Silhouette]) -> None:
        """Start a track on a hull that none explains, or continue the track that it once was."""
        unclaimed = [hull for hull in hulls if not self._claimed(hull, TOUCH * step.frame.scale)]
        strong = [each for each in self.targets if each.seeded or each.confidence >= WEAK]
        if not unclaimed or len(strong) >= settings.max_tracks:
            return
        # One attempt a frame bounds the frame's time. Hulls that fail take turns.
        hull = unclaimed[self._failures % len(unclaimed)]
        newcomer = give_birth(settings, step, hull, [each.belief(step) for each in self.targets])
        if newcomer is None or self._claimed(newcomer.visible, 0):
            self._failures += 1
            return
        self._failures = 0
        hidden = [each for each in self.targets if each.shown < VANISHED]
        if known := self._identities.recognise(newcomer, hidden):
            newcomer.inherit(known)
            self.targets = [each for each in self.targets if each is not known]
        self.targets.append(newcomer)

    def join(self, step: Step) -> None:
        """Merge tracks that touch and move alike, unless they were once seen apart."""
        for pair in combinations([each for each in self.targets if each.visible.area], 2):
            keeper, other = sorted(pair, key=lambda each: not each.seeded)
            merged = keeper not in self.targets or other not in self.targets
            if merged or other.seeded or other.id in keeper.strangers:
                continue
            gap = APART * max(keeper.extent.size, other.extent.size)
            if not other.visible.overlap(keeper.visible, gap):
                if min(keeper.age, other.age) > SETTLING:
                    keeper.strangers.add(other.id)
                    other.strangers.add(keeper.id)
            elif _one_object(keeper, other, TOUCH * step.frame.scale):
                keeper.absorb(step, other)
                self.targets.remove(other)

    def plant(self, settings: Settings, frame: Frame, masks: list[np.ndarray]) -> None:
        """Each of a seed's masks corrects the track that it overlaps most, or starts one."""
        free = list(self.targets)
        for mask in masks:
            shape = Silhouette.of_mask(mask, Window.of_image(mask, frame), self.pixels)
            if not shape.area:
                continue
            target = max(free, key=lambda each: shape.overlap(each.whole), default=None)
            if target and shape.overlap(target.whole) > CLAIM * min(shape.area, target.whole.area):
                free.remove(target)
                target.place(frame, shape, self.pixels)
            else:
                target = Target(settings, frame, shape, self.pixels)
                self.targets.append(target)
            target.take_seed(mask)

    def settle(self, settings: Settings, frame: Frame) -> None:
        """End the tracks that are gone, false or surplus, and name the new ones."""
        self._identities.age(frame.step, settings.return_timeout)
        alive = [each for each in self.targets if not _ended(each, settings, frame)]
        alive.sort(key=lambda each: (each.hidden_for, not each.seeded, -each.confidence))
        best = alive[: settings.max_tracks]
        for target in self.targets:
            if target not in best and target.id:
                self._identities.remember(target)
        self.targets = [each for each in self.targets if each in best]
        for target in self.targets:
            target.id = target.id or self._identities.new_id(self.targets)

    def _claimed(self, shape: Silhouette, reach: float) -> bool:
        # The last features of something that is just vanishing must not start another track.
        owned = [each.whole for each in self.targets if each.hidden_for < JUST_HIDDEN]
        return sum(shape.overlap(each, reach) for each in owned) > CLAIM * shape.area


def _one_object(a: Target, b: Target, reach: float) -> bool:
    if not (b.visible.overlap(a.visible, reach) or b.visible.overlap(a.whole, reach)):
        return False
    speed = max(np.linalg.norm(each.course.velocity) for each in (a, b))
    smaller, larger = sorted(each.extent.size**2 for each in (a, b))
    alike = np.linalg.norm(a.course.velocity - b.course.velocity) < KIN * speed
    return bool(alike or smaller < LIMB * larger)


def _ended(target: Target, settings: Settings, frame: Frame) -> bool:
    if not target.seeded and target.support < ESTABLISHED:
        return target.hidden_for > 0 or target.doubt > PATIENCE
    box = target.whole.box
    left_the_view = box_area(clipped(box, frame.size)) < IN_VIEW * box_area(box)
    return target.hidden_for > (0 if left_the_view else settings.occlusion_timeout)
