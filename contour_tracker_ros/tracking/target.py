"""All that is known of one object."""

from dataclasses import replace

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.result import Track
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.tracking.appearance import Appearance
from contour_tracker_ros.tracking.level_set import signed_distance
from contour_tracker_ros.tracking.motion import mapped, shift_of, translation
from contour_tracker_ros.tracking.occlusion import recover
from contour_tracker_ros.tracking.outline import Stencil, sharpen
from contour_tracker_ros.tracking.shape_memory import ShapeMemory, ShapeModel, normalised
from contour_tracker_ros.tracking.sighting import Belief, Sighting, Step, sight
from contour_tracker_ros.tracking.view import View
from contour_tracker_ros.tracking.window import Silhouette, Window, clipped, grown, spanning
from contour_tracker_ros.vision.kalman import PointFilters

BIRTH_ROUNDS = 3
BIRTH_GROWTH = 1.2
YOUTH = 5
SIZE_RATE = 0.1
OCCLUSION_ONSET = 0.13
OCCLUSION_END = 0.08
GLIMPSE = 0.15
TRACE = 0.04
WORST_FIT = 0.6
VELOCITY_RATE = 0.25
SWALLOW_KEEP = 0.05
OCCLUDED_SIZE_RATE = 0.003
MOVING_SURROUND = 0.3


class Target:
    def __init__(self, settings: Settings, frame: Frame, shape: Silhouette, pixels: float) -> None:
        self.id = 0  # until it is confirmed
        self.seeded = False
        self.age = 0  # frames
        self.support = 0
        self.doubt = 0
        self.contrast = 0.0
        self.strangers: set[int] = set()
        self.appearance = Appearance(settings.colour_model)
        self.memory = ShapeMemory(settings.memory_capacity)
        self.model = ShapeModel()
        self.velocity = np.zeros(2)
        self._warp = np.eye(2)
        self._filter = PointFilters(jerk=0.3, noise=0.5)
        self._filter.add(np.zeros((1, 2)))
        self._travelled = np.zeros(2)
        self.place(frame, shape, pixels)

    def place(self, frame: Frame, shape: Silhouette, pixels: float) -> None:
        """Take the shape as the whole truth."""
        box = clipped(grown(shape.box, 0.5 * shape.size + 6 * frame.scale), frame.size)
        window = Window.fitted(box, shape.size, pixels)
        self.visible = self.whole = Silhouette(window, signed_distance(shape.on(window)))
        self.view = View(frame, window)
        self.habit = self.visible.phi.clip(-1, 1)
        self.centre, self.size = shape.centre, shape.size
        self.hidden_for = 0.0
        self.confidence = 1.0
        self._swallowed: Silhouette | None = None
        self.stencil: Stencil | None = None
        self._surround = self.visible.phi < -1

    def inherit(self, known: "Target") -> None:
        """Continue an earlier track of the same object."""
        self.id, self.seeded, self.support = known.id, known.seeded, known.support
        self.memory, self.model, self.strangers = known.memory, known.model, known.strangers
        self.appearance.object = known.appearance.object

    def absorb(self, step: Step, part: "Target") -> None:
        """Take in another fragment of the same object."""
        box = grown(spanning(self.visible.box, part.visible.box), 2 * step.frame.scale)
        window = Window.fitted(box, self.size, step.pixels)
        both = np.maximum(self.visible.on(window), part.visible.on(window))
        confidence = self.confidence
        self.place(step.frame, Silhouette(window, both), step.pixels)
        self.confidence, self.support = confidence, max(self.support, part.support)

    @property
    def occluded(self) -> bool:
        return self.whole is not self.visible

    def expected_affine(self, step: Step) -> np.ndarray:
        own = (
            self.velocity * step.frame.step if self.hidden_for else self._filter.expected_steps()[0]
        )
        then = self.whole.centre
        now = mapped(np.linalg.inv(step.camera), then) + own
        warp = np.eye(3)
        warp[:2, :2] = self._warp
        return translation(then) @ warp @ translation(-now)

    @classmethod
    def born(
        cls, settings: Settings, step: Step, hull: Silhouette, rivals: list[Silhouette]
    ) -> "Target | None":
        """Spread from a hull, which may cover only a part, over all that moves with it."""
        shape, shift = hull, shift_of(hull, step.frame, step.previous)
        for _ in range(BIRTH_ROUNDS):
            target = cls(settings, step.frame, shape, step.pixels)
            target.appearance.object.learn(target.view, target.visible.mask)
            past = target.visible.moved(shift)
            belief = Belief(past, past, np.zeros_like(past.phi), translation(shift), newborn=True)
            sighting = sight(step, belief, target.appearance, target.memory, rivals, hull)
            if not sighting.visible.area:
                return None
            growth, shape = sighting.visible.area / shape.area, sighting.visible
            if growth < BIRTH_GROWTH:
                break
        target = cls(settings, step.frame, shape, step.pixels)
        target.habit *= 0.3
        target._measure_velocity(step, sighting)
        target.contrast = sighting.motion.reliability
        return target

    def look(self, step: Step, rivals: list[Silhouette], hull: Silhouette | None) -> Sighting:
        belief = Belief(
            self.visible,
            self.whole,
            self.habit,
            self.expected_affine(step),
            newborn=not self.seeded and self.age < YOUTH,
        )
        return sight(step, belief, self.appearance, self.memory, rivals, hull)

    def accept(self, step: Step, sighting: Sighting) -> None:
        visible, motion = sighting.visible, sighting.motion
        measurable = min(visible.area, self.visible.area) > GLIMPSE * self.size**2
        forward = np.linalg.inv(motion.affine if measurable else self.expected_affine(step))
        if measurable:
            self._measure_velocity(step, sighting)
            self._warp = (np.eye(2) + motion.affine[:2, :2]) / 2
        if not measurable or self.occluded:
            # A part's stretch says little about the whole.
            anchor = self.visible.centre if measurable else self.whole.centre
            shift, zoom = mapped(forward, anchor) - anchor, np.linalg.det(step.camera) ** -0.5
            self._warp = np.eye(2)
        else:
            shift, zoom = (
                mapped(forward, self.centre) - self.centre,
                abs(np.linalg.det(forward)) ** 0.5,
            )
        self.centre, self.size = self.centre + shift, self.size * float(np.clip(zoom, 0.9, 1.1))
        if visible.area < TRACE * self.size**2:
            visible = Silhouette(visible.window, np.full_like(visible.phi, -40))
        self._update_whole(sighting, visible, shift)
        self.visible, self.habit, self.view, self.stencil = (
            visible,
            sighting.habit,
            sighting.view,
            None,
        )
        self.hidden_for = 0.0 if visible.area else self.hidden_for + step.frame.step
        self._surround = (visible.phi < -1) & ~sighting.foreign & (sighting.moves < MOVING_SURROUND)
        self.confidence = self._confidence(sighting)
        self.age += 1
        self.contrast = motion.reliability

    def _update_whole(self, sighting: Sighting, visible: Silhouette, shift: np.ndarray) -> None:
        missing = 1 - visible.area / self.size**2
        expected = self.whole.moved(shift)
        if not visible.area:
            self.whole = expected
            return
        if self.occluded:
            hidden = missing > OCCLUSION_END
        else:
            hidden = (
                min(missing, self._swallow(sighting, shift)) > OCCLUSION_ONSET
                and self.model.lessons > 2
            )
        if hidden:
            whole, centre, fit = recover(
                visible, expected, self.centre, self.size, self.memory, self.model
            )
            if whole.area and (fit > WORST_FIT or missing > 0.7):
                self.whole, self.centre, self._swallowed = whole, centre, None
                self.size += (visible.size - self.size) * OCCLUDED_SIZE_RATE
                return
        swallowed = self._swallowed.area / self.size**2 if self._swallowed else 0.0
        self.whole = visible
        if min(swallowed, missing) < SWALLOW_KEEP:
            self.centre = visible.centre
            self.size += (visible.size - self.size) * max(
                SIZE_RATE, 1 / (self.age + 1), 0.3 * (missing < 0)
            )
        else:
            self.centre = self.centre + (visible.centre - self.centre) * SIZE_RATE
            self.size += (visible.size - self.size) * SIZE_RATE / 3

    def _swallow(self, sighting: Sighting, shift: np.ndarray) -> float:
        """The share of the object that has moved under something."""
        window = sighting.visible.window
        under = sighting.expected.phi.copy()
        if self._swallowed:
            under = np.maximum(under, self._swallowed.moved(shift).on(window))
        # Where the object was a frame ago, what shows is uncovered background, not an occluder.
        gone = (sighting.covered & ~sighting.foreign) | sighting.visible.mask
        under = np.where(gone, np.minimum(under, -0.5), under)
        self._swallowed = Silhouette(window, under)
        return self._swallowed.area / self.size**2

    def _measure_velocity(self, step: Step, sighting: Sighting) -> None:
        """Filter the flow along the boundary, weighted by gradient (Chiverton II-E 1)."""
        motion, phi = sighting.motion, sighting.visible.phi
        rim = (phi > 0) & (phi < 6)
        weights = sighting.view.gradient[rim] + 1e-3
        against = np.array(
            [(a[rim] - b[rim]) @ weights for a, b in zip(motion.still, motion.free, strict=True)]
        )
        relative = against / weights.sum() * sighting.view.window.scale
        centre = sighting.visible.centre
        own = mapped(step.camera, centre) - mapped(motion.affine, centre)
        self._travelled += (own + relative) / 2
        self._filter.update(self._travelled[None])
        self.velocity += (own / step.frame.step - self.velocity) * max(
            VELOCITY_RATE, 1 / (self.age + 1)
        )

    def _confidence(self, sighting: Sighting) -> float:
        inside = sighting.visible.mask
        belief = 0.5 + 0.5 * np.tanh(sighting.odds / 2)
        agreement = belief[inside].sum() / max(np.count_nonzero(inside) + belief[~inside].sum(), 1)
        return float(self.confidence + (agreement - self.confidence) * 0.5)

    def learn(self) -> None:
        self.appearance.surround.learn(self.view, self._surround)
        if self.occluded:
            return
        self.appearance.object.learn(self.view, self.visible.phi > 0.5)
        shape = normalised(self.visible)
        self.memory.learn(shape)
        self.model.learn(shape)

    def pixels(self, frame: Frame) -> Stencil:
        if self.stencil is None:
            self.stencil = sharpen(self.visible, frame, self.view.bgr)
        return self.stencil

    def report(self, frame: Frame) -> Track:
        stencil = self.pixels(frame)
        if self.occluded:
            window = Window.over(
                clipped(grown(self.whole.box, self.size / 4), frame.size), self.visible.window.scale
            )
            both = Silhouette(window, np.maximum(self.whole.on(window), self.visible.on(window)))
            stencil = sharpen(both, frame, np.zeros((*window.shape, 3), np.uint8))
        polygons = stencil.polygons()
        left, top, width, height = cv2.boundingRect(stencil.mask.view(np.uint8))
        box = float(left + stencil.left), float(top + stencil.top), float(width), float(height)
        x, y = self.whole.centre
        return Track(
            self.id,
            "occluded" if self.occluded else "tracking",
            self.confidence,
            polygons,
            box,
            (float(x), float(y)),
            (float(self.velocity[0]), float(self.velocity[1])),
            self.memory.status(),
        )
