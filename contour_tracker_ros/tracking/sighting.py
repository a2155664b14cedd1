"""Find one object's contour in a new frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.tracking import evidence, level_set
from contour_tracker_ros.tracking.appearance import Appearance
from contour_tracker_ros.tracking.motion import Motion, fetch, mapped, measure_motion
from contour_tracker_ros.tracking.shape_memory import ShapeMemory, normalised, shape_window
from contour_tracker_ros.tracking.view import View
from contour_tracker_ros.tracking.window import (
    Silhouette,
    Window,
    clipped,
    grown,
    meet,
    shifted,
    spanning,
)

MARGIN = 0.3  # of the object's box, searched on each side
LEAST_MARGIN = 6.0  # working pixels
START_INERTIA = 0.3
SMALLEST_PART = 0.01
PART_REACH = 1.0
HABIT_RATE = 0.2
HIDDEN_HOPE = 1.0
NEWBORN_DOUBT = 0.5
NEWBORN_BAR = 0.3


@dataclass(frozen=True, eq=False)
class Step:
    """Two frames, and what all objects share between them."""

    frame: Frame
    previous: Frame
    camera: np.ndarray  # the affine map from this frame to the previous one
    pixels: float  # in each object's window


@dataclass(frozen=True, eq=False)
class Belief:
    """What was known of an object in the previous frame."""

    visible: Silhouette
    whole: Silhouette  # with its hidden parts
    habit: np.ndarray  # on the window of `visible`: how steadily each pixel was inside, -1..1
    affine: np.ndarray  # its expected map from this frame to the previous one
    newborn: bool  # it may be only a part, with the rest taken for its surroundings


@dataclass(frozen=True, eq=False)
class Sighting:
    view: View
    motion: Motion
    odds: np.ndarray  # each pixel's log-odds of being the object
    visible: Silhouette
    habit: np.ndarray
    expected: Silhouette  # the last whole shape, moved as one piece
    covered: np.ndarray  # where the object hid the background in the last frame
    foreign: np.ndarray  # what belongs to other objects, or is ignored
    moves: np.ndarray  # the flow's opinion alone


def sight(
    step: Step,
    belief: Belief,
    appearance: Appearance,
    memory: ShapeMemory,
    rivals: list[Silhouette],
    hull: Silhouette | None,
) -> Sighting:
    now, before = _views(step, belief, hull)
    phi = belief.visible.on(before.window)
    taken = _union([each for each in rivals if meet(each.box, before.window.box)], before.window)
    motion = measure_motion(now, before, phi, taken, (step.camera, belief.affine), step.frame.size)
    rigid, was_object = fetch(phi, motion.rigid), fetch(phi, motion.still)
    occluded = belief.whole is not belief.visible
    expected = fetch(belief.whole.on(before.window), motion.rigid) if occluded else rigid
    reach = np.maximum(motion.carried, expected)
    habit = fetch(before.window.take(belief.habit, belief.visible.window, -1), motion.free)
    last = (motion.carried / 1.5).clip(-1, 1)
    opinions = {"last": last, "rest": last * np.float32(1 - motion.reliability), "habit": habit}
    if hull:
        reach = np.maximum(reach, inside := hull.on(now.window))
        opinions["hull"] = (inside > 0).astype(np.float32)
    opinions["distance"] = (reach + 4).clip(-30, 0) / 10
    opinions |= evidence.appearance_opinions(appearance, now, before, phi, motion, reach)
    opinions |= evidence.motion_opinions(now, before, was_object, rigid, motion)
    if belief.newborn:
        for cue in ("colour", "texture", "band", "distance", "habit", "barrier"):
            opinions[cue] = np.maximum(opinions[cue], opinions[cue] * np.float32(NEWBORN_DOUBT))
        opinions["newborn"] = opinions["flow"] - np.float32(NEWBORN_BAR)
    if occluded:
        # The last frame saw nothing of the hidden part, so it has no say against its return.
        hidden = (expected > 0) & (motion.carried < 0)
        for cue in ("last", "rest", "habit", "band"):
            opinions[cue] = np.where(
                hidden,
                opinions[cue] * np.float32(1 - HIDDEN_HOPE * motion.reliability),
                opinions[cue],
            )
    foreign = np.zeros(now.window.shape, bool)
    if taken is not None:
        foreign = (fetch(taken, motion.free) > -1.5) & (motion.carried < 0)
        opinions["rival"] = -foreign.astype(np.float32)
    odds = evidence.pool(opinions, now)
    if (ignored := step.frame.ignored) is not None:
        masked = now.window.take(ignored, Window.of_image(ignored, step.frame), None) > 0
        odds[masked], foreign[masked] = -10, True
    phi = outline(odds, motion.carried, now, None if occluded else memory)
    habit += (np.tanh(odds / 2) - habit) * np.float32(HABIT_RATE)
    visible = Silhouette(now.window, _attached(phi, reach))
    return Sighting(
        now,
        motion,
        odds,
        visible,
        habit,
        Silhouette(now.window, expected),
        was_object > 0,
        foreign,
        opinions["flow"],
    )


def outline(
    odds: np.ndarray, carried: np.ndarray, view: View, memory: ShapeMemory | None
) -> np.ndarray:
    """Run the level set on the evidence, pulled towards the recalled shape, (33)."""

    def speed(phi: np.ndarray) -> np.ndarray:
        so_far = Silhouette(view.window, phi)
        recalled = memory.recall(normalised(so_far)) if memory and so_far.area else None
        if recalled is None:
            return odds
        shape = view.window.take(recalled.shape, shape_window(so_far.centre, so_far.size), 0)
        return odds + (2 * shape - 1) * np.float32(evidence.WEIGHTS["shape"] * recalled.match**4)

    # A contour cannot make a hole or a separate part by moving, so clear evidence starts those.
    start = cv2.GaussianBlur(odds, (5, 5), 0) + carried.clip(-2, 2) * np.float32(START_INERTIA)
    return level_set.evolve(start, speed, view.stiffness)


def _views(step: Step, belief: Belief, hull: Silhouette | None) -> tuple[View, View]:
    whole, size = belief.whole, step.frame.size
    own, camera = (
        mapped(each, whole.centre) - whole.centre for each in (belief.affine, step.camera)
    )
    box = spanning(whole.box, shifted(whole.box, -own), (hull or whole).box)
    extent = ((box[2] - box[0]) * (box[3] - box[1])) ** 0.5
    box = clipped(grown(box, MARGIN * extent + LEAST_MARGIN * step.frame.scale), size)
    window = Window.fitted(box, whole.size, step.pixels)
    # The last frame's window must hold both the object and the background, in step with this one.
    past = clipped(grown(spanning(shifted(box, own), shifted(box, camera)), 4 * window.scale), size)
    left, top = (
        a + np.floor((b - a) / window.scale) * window.scale
        for a, b in zip(box[:2], past[:2], strict=True)
    )
    return View(step.frame, window), View(
        step.previous, Window.over((left, top, *past[2:]), window.scale)
    )


def _union(shapes: list[Silhouette], window: Window) -> np.ndarray | None:
    return np.max([each.on(window) for each in shapes], axis=0) if shapes else None


def _attached(phi: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Without specks, and without parts that lie nowhere near the expected object."""
    count, parts, stats, _ = cv2.connectedComponentsWithStats((phi > 0).view(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    near = np.bincount(parts[reach > -PART_REACH], minlength=count) > 0
    dropped = ~near | (areas < SMALLEST_PART * areas[1:].sum())
    dropped[0] = False
    if not dropped.any():
        return phi
    return level_set.signed_distance(np.where(dropped.take(parts), np.float32(-1), phi))
