"""All that is known of one object. Others give it measurements; it alone changes its state."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.resampling import Field
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import Window, box_area, clipped, grown, meet
from contour_tracker_ros.metric.ranging import Ranging
from contour_tracker_ros.models.appearance import Appearance
from contour_tracker_ros.models.shape_memory import ShapeMemory, ShapeModel, normalised
from contour_tracker_ros.models.view import View
from contour_tracker_ros.prompt import Prompt
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.segmentation.confidence import confidence_of
from contour_tracker_ros.segmentation.depth_cues import DepthEvidence
from contour_tracker_ros.segmentation.measurement import POINT_SCALE, Measurement
from contour_tracker_ros.segmentation.outline import PixelMask, sharpen
from contour_tracker_ros.segmentation.prediction import PixelHistory, Prediction
from contour_tracker_ros.segmentation.search import LEAST_MARGIN
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.tracks import presence
from contour_tracker_ros.tracks.life import SUPPORTED, Life, Observation
from contour_tracker_ros.tracks.movement import Movement
from contour_tracker_ros.tracks.occlusion import AmodalShape

YOUTH = 0.15  # s in which a track grows freely, unless a seed gave its outline
SETTLING = 0.25  # s before its size is trusted enough to tell an occlusion by
FIRST_WORTH = 0.06  # s of later outlines
VANISHED = 0.25  # share below which whatever shows next has to look like the object
IN_VIEW = 0.3  # share of a hidden object's box that must be in the image, or it has left
SEED_WORTH = 2.0  # s of own outlines
STANDING = 0.2  # reliability of its motion below which an object counts as still
STANDING_SPEED = 0.2  # m/s; the same, for one that comes head-on and hardly moves in the image
UNCHECKED = 0.3  # s without a region, after which an outline may have slid onto scenery
STOPPING = 1.0  # s
LEAD = 0.15  # s for which an object has moved before its features make a region
CONFIDENCE_TIME = 0.05  # s
FAINT = 0.05  # confidence below which there is no outline
RULED_OUT = 0.15  # of a prompt's opinion, which fades from 1
SAME_AREA = 1.25  # ratio within which a bootstrapped shape is taken for the whole object


class TrackedObject:
    visible: Silhouette
    amodal: AmodalShape
    _view: View

    def __init__(
        self, settings: Settings, scene: SceneMotion, shape: Silhouette, pixels: float
    ) -> None:
        """`pixels` is how many its window may have."""
        self.id = 0  # until it is confirmed
        self.label = ""
        self.clicked = False
        self.life = Life()
        self.appearance = Appearance(settings.colour_model)
        self.memory, self._model = ShapeMemory(settings.memory_capacity), ShapeModel()
        self.motion, self.ranging = Movement(), Ranging()
        self.confidence = 1.0
        self.measurement: Measurement | None = None  # the last one
        self._mask: PixelMask | None = None  # made when it is first needed
        self._history = PixelHistory()
        self._vanished = False  # nearly all of it has been hidden in this occlusion
        self.prompted = False
        self._exact = False  # a seed gave its outline
        self._shapes_turn = False  # to learn
        self._place(scene, shape, pixels)
        self.appearance.object.learn(self._view, self.visible.mask, FIRST_WORTH)

    @property
    def whole(self) -> Silhouette:
        return self.amodal.whole

    @property
    def shown(self) -> float:
        """The share of the object that is visible."""
        return self.visible.area / self.amodal.size**2

    @property
    def is_hidden(self) -> bool:
        """All but wholly. Its last parts may catch on scenery, and shrink its expected size."""
        return self.visible.area < VANISHED * self.amodal.largest**2

    @property
    def claimed(self) -> Silhouette:
        """Where a region is its own. The last features of what is vanishing start no track."""
        return self.whole if self.is_hidden and self.life.hidden_for < SETTLING else self.visible

    @property
    def moving(self) -> bool:
        return self.motion.reliability > STANDING or self.ranging.sure_speed > STANDING_SPEED

    @property
    def pace(self) -> float:
        """The last step of its pixels against the background, in the input's pixels."""
        if self.measurement is None:
            return 0.0
        return self.measurement.motion.drift.speed * self.measurement.view.window.scale

    @property
    def settled(self) -> bool:
        return self._exact or self.life.age > SETTLING

    @property
    def spot(self) -> bool:
        """Whether a seed gave it, and it is too small to have parts."""
        return self._exact and self.visible.window.scale < POINT_SCALE

    def predict(self, scene: SceneMotion) -> Prediction:
        """Carry the metric state into the new frame, and say what to look for there."""
        self.ranging.predict(scene)
        return self.expectation(scene)

    def expectation(self, scene: SceneMotion) -> Prediction:
        return Prediction(
            self.visible,
            self.whole,
            self.appearance,
            self.memory,
            self.motion.expected(scene, self.ranging, self.whole.centre, not self.visible.area),
            self.motion.reliability,
            newborn=not self._exact and self.life.age < YOUTH,
            depths=self.ranging.depths,
            speed=self.ranging.sure_speed,
            has_moved=not self.prompted or self.life.travelled > 0,
            history=self._history,
        )

    def rules_out(self, shape: Silhouette) -> bool:
        """Whether a shape lies on the object, and a prompt has said that the rest is not part."""
        said = self._history.prompt
        if self.spot:
            return meet(shape.box, self.visible.box)
        if said is None or not shape.overlap(self.visible, self.amodal.size / 4):
            return False
        rest = (shape.on(said.window) > 0) & (self.visible.on(said.window) < 0)
        return bool(rest.any() and said.values[rest].mean() < -RULED_OUT)

    def screened(self, frame: Frame, measurement: Measurement) -> Measurement:
        """Without a mere speck, or another object that came out from where the object vanished."""
        seen, depth = measurement.visible, self._depth_of(measurement)
        if presence.is_speck(frame, seen, self.amodal, depth) or (
            self._vanished and presence.is_unfamiliar(measurement, self.appearance)
        ):
            return replace(measurement, visible=seen.without(seen.mask))
        return measurement

    def update(
        self, scene: SceneMotion, measurement: Measurement, support: float, settings: Settings
    ) -> None:
        """Take in a frame. `support` is the evidence of the regions that lie on the track."""
        seconds, seen = scene.frame.step, measurement.visible
        shift, zoom = self.motion.advance(
            scene, self.ranging, measurement, self.visible, self.amodal
        )
        self.visible, self._mask, self.measurement = seen, None, measurement
        self._history = measurement.history
        if seen.area and not self.settled:
            self.amodal = AmodalShape(seen)
        else:
            self.amodal.update(measurement, shift, zoom, self._known_shapes, seconds)
        self.ranging.update(scene, measurement, self.whole, self.shown, not self.settled)
        rate = -math.expm1(-seconds / CONFIDENCE_TIME)
        confidence = confidence_of(measurement)
        self.confidence += float((confidence - self.confidence) * rate)
        self._view, self._surround = measurement.view, (seen.phi < -1) & ~measurement.foreign
        self._vanished = self.amodal.occluded and (self._vanished or self.is_hidden)
        verified = self._verified(scene.frame, confidence, measurement.motion.reliability)
        box = self.whole.box
        observation = Observation(
            evidence=support * verified * scene.frame.independence,
            step=self._speed() * seconds,
            searched=scene.depth is not None or not self.ranging.measured,
            visible=bool(seen.area),
            out_of_view=box_area(clipped(box, scene.frame.size)) < IN_VIEW * box_area(box),
            absent=support < SUPPORTED and self._absent(measurement),
        )
        self.life.observe(observation, seconds, settings)

    def support(self, frame: Frame, support: float) -> None:
        """Count the region that it was born on."""
        lead = 0 if self.ranging.measured else LEAD
        verified = self._verified(frame, self.confidence, self.motion.reliability)
        self.life.add(support * verified, self._speed() * lead)

    def publish(self, id: int) -> None:
        self.id = id
        self.life.publish()

    def lose(self) -> None:
        self.life.lose()

    def start(self, scene: SceneMotion, measurement: Measurement) -> None:
        """Take the first velocities from the measurement that found the object."""
        self.ranging = Ranging()
        self.ranging.update(scene, measurement, self.whole, shown=1.0, growing=True)
        self.motion.measure(scene, self.ranging, measurement, self.shown)
        self.confidence = confidence_of(measurement)
        if self.ranging.measured:
            self.motion.reliability = measurement.motion.reliability

    def wait(self, scene: SceneMotion, settings: Settings) -> None:
        """While it is lost, keep its last place in step with the camera."""
        self.life.wait(scene.frame.step, settings)
        self.measurement, self._history = None, PixelHistory()
        self.ranging.predict(scene, coasting=False)
        centre = np.clip(self.whole.centre, 0, scene.frame.size)
        self.amodal.carry(scene.affine_at(centre).inverse()(centre) - centre)

    def learn(self, frame: Frame) -> None:
        """A settled track's appearance and shape take turns."""
        both = self.life.age <= SETTLING
        textured = self.measurement is None or self.measurement.textured
        self._shapes_turn = not self._shapes_turn
        if both or not self._shapes_turn:
            seconds = frame.step if both else 2 * frame.step
            self.appearance.surround.learn(self._view, self._surround, seconds, textured)
            # Without motion or depth nothing checks the outline: errors would teach themselves.
            if not self.amodal.occluded and (self._surely_moves() or self.ranging.measured):
                self.appearance.object.learn(self._view, self.visible.phi > 0.5, seconds, textured)
        if (both or self._shapes_turn) and not self.amodal.occluded:
            shape = normalised(self.visible)
            self.memory.learn(shape)
            self._model.learn(shape)

    def remember(self, shape: Silhouette) -> None:
        """Store a shape that the bootstrapper cut out, if it is of the whole object."""
        if not self.amodal.occluded and 1 / SAME_AREA < shape.area / self.visible.area < SAME_AREA:
            self.memory.learn(normalised(shape))

    def take_seed(
        self, scene: SceneMotion, shape: Silhouette, pixels: float, mask: np.ndarray
    ) -> None:
        """An outline from outside is the whole truth, and counts for more than an own one."""
        self.take_prompt(scene, shape, pixels, lambda window: shape.on(window).clip(-1, 1))
        self._exact, self.confidence, self._mask = True, 1.0, PixelMask.of_mask(mask)
        self.appearance.object.learn(self._view, self.visible.mask, SEED_WORTH)

    def take_prompt(
        self,
        scene: SceneMotion,
        shape: Silhouette | None,
        pixels: float,
        opinion: Callable[[Window], np.ndarray],
        prompt: Prompt | None = None,
    ) -> None:
        """A user or a detector vouches for the object, and may have corrected its outline.

        `opinion` gives what they said of each pixel of a window, from -1 to 1.
        """
        self.prompted = True
        self.life.take_prompt(prompt.score if prompt else None)
        self.label = prompt.label if prompt and prompt.label else self.label
        self.clicked = bool(prompt and prompt.point and prompt.positive)
        if shape:
            self._place(scene, shape, pixels)
        window = self.visible.window
        self._history = self._history.prompted(Field(window, opinion(window)))

    def resume(self, scene: SceneMotion, found: "TrackedObject", pixels: float) -> None:
        """Go on from a new track that turned out to be this hidden or lost object."""
        amodal, seen, lost = self.amodal, found.visible, not self.life.followed
        if not lost and self.visible.overlap(seen, amodal.size / 2):
            seen = seen.union(self.visible, pixels)
        self._history = PixelHistory()
        emerging = not lost and seen.size < amodal.size
        self._place(scene, seen, pixels)
        self.life.resume()
        emerging = emerging and seen.overlap(amodal.whole) > seen.area / 2
        self.life.join(found.life, larger=not emerging)
        if emerging:
            self.amodal = amodal
        else:
            self.motion = self.motion.replaced_by(found.motion)
            self.ranging = found.ranging if lost else self.ranging
            self.appearance.surround, self._exact = found.appearance.surround, False

    def absorb(self, scene: SceneMotion, part: "TrackedObject", pixels: float) -> None:
        """Take in another fragment of the same object."""
        if self.spot:  # whatever was born on it is the flow round it
            return
        both = self.visible.union(part.visible, pixels)
        if part.visible.area > self.visible.area:
            self.appearance, self.ranging = part.appearance, part.ranging
            self.motion = self.motion.replaced_by(part.motion)
        self.life.join(
            part.life, larger=part.visible.area > self.visible.area and not self.prompted
        )
        amodal = self.amodal
        self._place(scene, both, pixels)
        if amodal.occluded and both.size < amodal.size:  # the two are still not all of it
            self.amodal = amodal

    def mask(self, frame: Frame) -> PixelMask:
        """The visible part at the input's resolution."""
        if self._mask is None:
            self._mask = sharpen(self.visible, frame, self._view.bgr)
        return self._mask

    def _place(self, scene: SceneMotion, shape: Silhouette, pixels: float) -> None:
        """Take the shape as the whole object."""
        frame = scene.frame
        box = clipped(grown(shape.box, shape.size / 2 + LEAST_MARGIN * frame.scale), frame.size)
        self.visible = shape.resampled(Window.fitted(box, shape.size, pixels))
        self.amodal = AmodalShape(self.visible)
        self.ranging.relocate(scene, self.visible)
        self._mask = None
        self._view, self._surround = View(frame, self.visible.window), self.visible.phi < -1
        self._vanished, self.measurement = False, None

    def _known_shapes(self) -> np.ndarray:
        return np.concatenate([[self._model.shape()], self.memory.shapes])

    def _surely_moves(self) -> bool:
        """Scenery with parallax seems to move too, so a region or a prompt has to agree."""
        return self.moving and (self.prompted or self.life.still_for < UNCHECKED)

    def _speed(self) -> float:
        """In its own sizes a second. What comes head-on shows its speed only in metres."""
        in_image = math.hypot(*self.motion.own_velocity) / self.amodal.size
        return max(in_image, self.ranging.sure_speed / max(2 * self.ranging.radius, 1e-6))

    def _depth_of(self, measurement: Measurement) -> DepthEvidence | None:
        return measurement.depth if self.ranging.measured else None

    def _verified(self, frame: Frame, confidence: float, reliability: float) -> float:
        return presence.verified(
            frame, self.visible, confidence, reliability if self.ranging.measured else 0.0
        )

    def _absent(self, measurement: Measurement) -> bool:
        """Whether the object is plainly not where it is taken to be."""
        seen, depth = measurement.visible, self._depth_of(measurement)
        if not seen.area:
            return depth is not None and presence.is_exposed(self.whole, seen, depth)
        if self.confidence < FAINT and not self.prompted and not self.amodal.occluded:
            return True
        if self._surely_moves():
            return False
        # What was prompted may lie flat on the floor, where depth cannot see it.
        if depth and not self.prompted:
            return presence.is_off_surface(seen, depth)
        # What stops keeps its size. If that fell as the motion ended, the rest is scenery.
        has_shrunk = seen.area < self.amodal.largest**2 / 2 and not self.amodal.occluded
        if has_shrunk and self.life.still_for < STOPPING and not self.prompted:
            return True
        return presence.is_unfamiliar(measurement, self.appearance)
