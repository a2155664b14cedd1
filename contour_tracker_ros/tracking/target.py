"""All that is known of one object."""

from dataclasses import replace

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.result import Track
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.tracking.appearance import Appearance
from contour_tracker_ros.tracking.confidence import judge
from contour_tracker_ros.tracking.course import Course
from contour_tracker_ros.tracking.level_set import signed_distance
from contour_tracker_ros.tracking.motion import inverse, mapped
from contour_tracker_ros.tracking.occlusion import Extent
from contour_tracker_ros.tracking.outline import Stencil, sharpen
from contour_tracker_ros.tracking.shape_memory import ShapeMemory, ShapeModel, normalised
from contour_tracker_ros.tracking.sighting import LEAST_MARGIN, Belief, Sighting, Step, sight
from contour_tracker_ros.tracking.view import View
from contour_tracker_ros.tracking.window import Silhouette, Window, clipped, grown, spanning

YOUTH = 5  # frames in which an unseeded track grows freely
SETTLING = 8  # frames before its size is trusted enough to tell an occlusion by
GLIMPSE = 0.15  # share of the object that must show for its motion to be measured
SPECK = 0.04  # share below which it counts as wholly hidden
VANISHED = 0.25  # share below which whatever shows next has to look like the object
FAMILIAR = 0.45  # share of its colours that the object must have had
MOST_ZOOM = 1.1  # a frame
SEED_LESSONS = 30  # own outlines that a seed is worth
STANDING = 0.2  # reliability of its motion below which an object counts as still
CONFIDENCE_RATE = 0.5


class Target:
    def __init__(self, settings: Settings, frame: Frame, shape: Silhouette, pixels: float) -> None:
        self.id = 0  # until it is reported
        self.seeded = False
        self.age = 0  # frames
        self.support = 0  # frames in which the bootstrapper saw it move
        self.doubt = 0  # grows with each frame since the last of those
        self.strangers: set[int] = set()  # ids of the tracks that it was seen apart from
        self.confidence = 1.0
        self._reliability = 1.0
        self.appearance = Appearance(settings.colour_model)
        self.memory = ShapeMemory(settings.memory_capacity)
        self.model = ShapeModel()
        self.course = Course()
        self.place(frame, shape, pixels)
        self.appearance.object.learn(self._view, self.visible.mask)

    @property
    def whole(self) -> Silhouette:
        return self.extent.whole

    @property
    def shown(self) -> float:
        """The share of the object that is visible."""
        return self.visible.area / self.extent.size**2

    @property
    def moving(self) -> bool:
        return self._reliability > STANDING

    def place(self, frame: Frame, shape: Silhouette, pixels: float) -> None:
        """Take the shape as the whole truth."""
        box = clipped(grown(shape.box, shape.size / 2 + LEAST_MARGIN * frame.scale), frame.size)
        window = Window.fitted(box, shape.size, pixels)
        phi = shape.on(window)
        # A hair-thin shape may fall between the new window's pixels.
        self.visible = Silhouette(window, signed_distance(phi)) if phi.max() > 0 else shape
        self.extent = Extent(self.visible)
        self.hidden_for = 0.0  # seconds
        self.stencil: Stencil | None = None
        self._view, self._surround = View(frame, self.visible.window), self.visible.phi < -1
        self._vanished = False

    def take_seed(self, mask: np.ndarray) -> None:
        """The shape just placed came from outside, so it counts for more than an own outline."""
        self.seeded, self.confidence, self.stencil = True, 1.0, Stencil.of_mask(mask)
        self.appearance.object.learn(self._view, self.visible.mask, SEED_LESSONS)

    def inherit(self, known: "Target") -> None:
        """Continue an earlier track of the same object."""
        self.id, self.seeded, self.support = known.id, known.seeded, known.support
        self.memory, self.model, self.strangers = known.memory, known.model, known.strangers
        self.appearance.object = known.appearance.object
        emerging = known.extent.occluded and self.visible.size < known.extent.size
        if emerging and self.visible.overlap(known.whole) > self.visible.area / 2:
            self.extent, self.course, self.age = known.extent, known.course, known.age
            self.appearance = known.appearance

    def absorb(self, step: Step, part: "Target") -> None:
        """Take in another fragment of the same object."""
        box = grown(spanning(self.visible.box, part.visible.box), 2 * step.frame.scale)
        window = Window.fitted(box, self.extent.size, step.pixels)
        both = Silhouette(window, np.maximum(self.visible.on(window), part.visible.on(window)))
        if part.visible.area > self.visible.area:
            self.appearance, self.course, self.age = part.appearance, part.course, part.age
            self.strangers = part.strangers  # the smaller one may have stood apart from other parts
        self.support = max(self.support, part.support)
        extent = self.extent
        if both.area:
            self.place(step.frame, both, step.pixels)
        if extent.occluded and both.size < extent.size:  # the two are still not all of it
            self.extent = extent

    def belief(self, step: Step) -> Belief:
        newborn = not self.seeded and self.age < YOUTH
        models = self.appearance, self.memory
        return Belief(
            self.visible, self.whole, *models, self._expected(step), self._reliability, newborn
        )

    def look(self, step: Step, rivals: list[Belief], hull: Silhouette | None) -> Sighting:
        """Search the new frame. Nothing changes until a sighting is accepted."""
        sighting = sight(step, self.belief(step), rivals, hull)
        seen = sighting.visible
        if seen.area < SPECK * self.extent.size**2 or self._is_impostor(sighting):
            return replace(sighting, visible=seen.without(seen.mask))
        return sighting

    def accept(self, step: Step, sighting: Sighting) -> None:
        shift, zoom = self._move(step, sighting)
        self.visible, self.stencil = sighting.visible, None
        if self.visible.area and not self.seeded and self.age < SETTLING:
            self.extent = Extent(self.visible)
        else:
            self.extent.update(sighting, shift, zoom, self._known_shapes())
        self.hidden_for = 0.0 if self.visible.area else self.hidden_for + step.frame.step
        self.confidence += (judge(sighting) - self.confidence) * CONFIDENCE_RATE
        self.age += 1
        self._view = sighting.view
        self._surround = (self.visible.phi < -1) & ~sighting.foreign
        self._vanished = self.extent.occluded and (self._vanished or self.shown < VANISHED)

    def learn(self) -> None:
        """Once the track has settled, appearance and shape take turns: neither changes quickly."""
        young, whole = self.age <= SETTLING, not self.extent.occluded
        if young or self.age % 2:
            self.appearance.surround.learn(self._view, self._surround)
            # Without motion nothing checks the outline, and its errors would teach themselves.
            if whole and self.moving:
                self.appearance.object.learn(self._view, self.visible.phi > 0.5)
        if whole and (young or not self.age % 2):
            shape = normalised(self.visible)
            self.memory.learn(shape)
            self.model.learn(shape)

    def pixels(self, frame: Frame) -> Stencil:
        """The visible part at the input's resolution."""
        if self.stencil is None:
            self.stencil = sharpen(self.visible, frame, self._view.bgr)
        return self.stencil

    def report(self, frame: Frame) -> Track:
        stencil = self.pixels(frame)
        if self.extent.occluded:
            box = spanning(self.whole.box, (self.visible if self.visible.area else self.whole).box)
            scale = self.visible.window.scale
            window = Window.over(clipped(grown(box, 2 * scale), frame.size), scale)
            both = Silhouette(window, np.maximum(self.whole.on(window), self.visible.on(window)))
            stencil = sharpen(both, frame, np.zeros((*window.shape, 3), np.uint8))
        left, top, width, height = cv2.boundingRect(stencil.mask.view(np.uint8))
        (x, y), (rightward, downward) = self.whole.centre.tolist(), self.course.velocity.tolist()
        return Track(
            self.id,
            "occluded" if self.extent.occluded else "tracking",
            self.confidence,
            stencil.polygons(),
            (float(left + stencil.left), float(top + stencil.top), float(width), float(height)),
            (x, y),
            (rightward, downward),
            self.memory.status(),
        )

    def _expected(self, step: Step) -> np.ndarray:
        return self.course.expected(step, self.whole.centre, coasting=self.hidden_for > 0)

    def _is_impostor(self, sighting: Sighting) -> bool:
        """Whether something else has come out from where the object vanished."""
        model = self.appearance.object
        return (
            self._vanished
            and model.familiarity(model.colour_of(sighting.view, sighting.visible.mask)) < FAMILIAR
        )

    def _move(self, step: Step, sighting: Sighting) -> tuple[np.ndarray, float]:
        """Update the course, and return the whole object's shift and zoom since the last frame."""
        measurable = min(sighting.visible.area, self.visible.area) > GLIMPSE * self.extent.size**2
        forward = inverse(sighting.motion.affine if measurable else self._expected(step))
        anchor = self.visible.centre if measurable else self.whole.centre
        zoom = abs(np.linalg.det(forward)) ** 0.5
        if measurable:
            self.course.measure(step, sighting, min(self.shown, 1) ** 2)
        if measurable and not self.extent.occluded:
            self._reliability = sighting.motion.reliability
        else:  # a part's stretch says little about the whole, and a still part may be the occluder
            self.course.warp, zoom = np.eye(2), np.linalg.det(step.camera) ** -0.5
        return mapped(forward, anchor) - anchor, float(min(max(zoom, 1 / MOST_ZOOM), MOST_ZOOM))

    def _known_shapes(self) -> np.ndarray:
        return np.concatenate([[self.model.shape()], self.memory.shapes])
