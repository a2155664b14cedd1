"""Find one object's contour in a new frame."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from contour_tracker_ros.geometry.silhouette import Silhouette, signed_distance
from contour_tracker_ros.geometry.transforms import mapped
from contour_tracker_ros.geometry.window import (
    Field,
    Window,
    box_area,
    clipped,
    grown,
    meet,
    shifted,
    spanning,
)
from contour_tracker_ros.models.appearance import colour_odds, log_odds
from contour_tracker_ros.models.shape_memory import ShapeMemory, normalised, shape_window
from contour_tracker_ros.models.view import View
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.segmentation import cues, evidence, level_set
from contour_tracker_ros.segmentation.depth_cues import DepthEvidence, by_depth
from contour_tracker_ros.segmentation.local_motion import (
    LocalMotion,
    fetch,
    measure_motion,
    places_of,
)
from contour_tracker_ros.segmentation.prediction import Prediction
from contour_tracker_ros.vision.statistics import clamp

MARGIN = 0.33  # of the object's box, searched on each side
LEAST_MARGIN = 6.0  # working pixels
INERTIA = 0.75  # log-odds for each pixel of depth in the last contour, at the start only
NEW_PART = 1.6  # log-odds that start a part far from the last contour
NEW_HOLE = 1.9  # and a hole deep inside it
REST_WEIGHT = 3.0  # log-odds for the last contour, if the object stands still
SHAPE_WEIGHT = 0.3  # log-odds for a recalled shape that matches perfectly
SMALLEST_PART = 0.01  # share of the object
STRAY = 0.6  # gap from the main part, in its sizes, at which a part is another object
LINK = 35.0  # pixels from the contour over which an occluder may join two parts
OTHER_OBJECT = 0.25  # share of the largest part; a smaller one may be a limb on a thin joint
FADED = 0.05
RIVAL_REACH = 6.0  # pixels round another object, for the error of its course
BENEFIT_OF_DOUBT = 0.5  # log-odds; for a rival that moves just like the object
POINT_SCALE = 0.5  # input pixels to a window pixel, below which the object is a mere blur
NEVER = -10.0  # log-odds


@dataclass(frozen=True, eq=False)
class Measurement:
    """What one frame shows of an object. All arrays are on the view's window."""

    view: View
    motion: LocalMotion
    odds: np.ndarray  # each pixel's log-odds of being the object
    visible: Silhouette
    expected: np.ndarray  # the level set of the last whole shape, moved as one piece
    was_object: np.ndarray  # where the object hid the background in the last frame
    foreign: np.ndarray  # what belongs to other objects, or is ignored
    depth: DepthEvidence | None
    prompt: Field | None  # what is left of the prediction's


def measure(
    scene: SceneMotion,
    prediction: Prediction,
    rivals: list[Prediction],
    hull: Silhouette | None,
    pixels: float,
) -> Measurement:
    """`rivals` are the other objects and `hull` the bootstrapper's region. `pixels` is a budget."""
    camera = scene.affine_at(prediction.whole.centre)
    now, before = _views(scene, camera, prediction, hull, pixels)
    past_phi = prediction.visible.on(before.window)
    rivals = [each for each in rivals if meet(each.whole.box, before.window.box)]
    taken = np.max([each.visible.on(before.window) for each in rivals], axis=0) if rivals else None
    hint = hull.on(now.window) if hull else None
    guesses = camera, prediction.affine
    motion = measure_motion(
        now,
        before,
        past_phi,
        taken,
        hint,
        guesses,
        scene.frame.size,
        prediction.drift,
        scene.frame.step,
    )

    occluded = prediction.occluded
    expected = fetch(prediction.whole.on(before.window), motion.rigid)
    was_object = fetch(past_phi, motion.still) > 0
    reach = np.maximum(motion.carried, expected if hint is None else np.maximum(expected, hint))
    opinions = {
        "uncovered": -(was_object & (expected < 0)).astype(np.float32),
        **cues.by_appearance(prediction.appearance, now, before, past_phi, motion, reach),
        **cues.by_motion(now, before, motion, was_object),
    }
    prompt, seconds = None, scene.frame.step
    if prediction.prompt:
        said = fetch(prediction.prompt.on(before.window), motion.free)
        opinions["prompt"] = said * cues.unchanged(now, before, motion, seconds)
        prompt = Field(now.window, opinions["prompt"]) if np.abs(said).max() > FADED else None
    opinions["shadow"] = cues.by_shadow(now, motion.carried)
    if hint is not None:
        opinions["hull"] = cues.by_hull(hint, motion.carried > 0)
    if now.window.scale < POINT_SCALE:
        opinions["half_maximum"] = cues.by_half_maximum(now, motion.carried)
    last, mobility = motion.carried, max(motion.reliability, prediction.reliability)
    if occluded:
        # The last frame saw nothing of the hidden part, so it has no say against its return.
        say = 1 - np.float32(mobility) * ((expected > 0) & (last < 0))
        opinions["band"], last = opinions["band"] * say, last * say
    foreign = np.zeros(now.window.shape, bool)
    if taken is not None:
        foreign = (fetch(taken, motion.free) > -1.5) & (motion.carried < 0)
        opinions["taken"] = -foreign.astype(np.float32)
        objections = [_objection(each, prediction, now, before, motion) for each in rivals]
        opinions["rival"] = np.add.reduce(objections)

    odds = evidence.pool(opinions, mobility if occluded else motion.reliability, prediction.newborn)
    if depth := by_depth(scene, prediction, now, motion, reach):
        odds = evidence.with_depth(odds, depth.opinion)
        mobility = np.maximum(np.abs(depth.opinion), np.float32(mobility))
    if scene.frame.ignored is not None:
        masked = scene.frame.ignored_on(now.window)
        odds[masked], foreign[masked] = NEVER, True
    phi = evolve(odds, last, mobility, now, None if occluded else prediction.memory)
    if depth and prediction.depths:
        phi = _linked(phi, depth.nearer)
    visible = Silhouette(now.window, _attached(phi, reach, np.inf if occluded else STRAY))
    return Measurement(now, motion, odds, visible, expected, was_object, foreign, depth, prompt)


def evolve(
    odds: np.ndarray, last: np.ndarray, reliability: Any, view: View, memory: ShapeMemory | None
) -> np.ndarray:
    """Run the level set from the `last` one, pulled by the odds and the recalled shape, (33)."""
    # An object that stands still shows no motion to hold its outline, so the outline holds itself.
    held = odds + clamp(last, -1, 1) * (REST_WEIGHT * (1 - reliability) ** 2)

    def speed(phi: np.ndarray) -> np.ndarray:
        so_far = Silhouette(view.window, phi)
        recalled = memory.recall(normalised(so_far)) if memory and so_far.area else None
        if recalled is None:
            return held
        shape = view.window.take(recalled.shape, shape_window(so_far.centre, so_far.size), 0)
        return held + (2 * shape - 1) * (SHAPE_WEIGHT * recalled.match**4)

    # A contour cannot make a hole or a separate part by moving, so clear evidence starts those.
    start = cv2.GaussianBlur(held, (5, 5), 0) + clamp(last * INERTIA, -NEW_PART, NEW_HOLE)
    return level_set.evolve(start, speed, view.stiffness)


def compete(measurements: list[Measurement]) -> list[Measurement]:
    """Give each pixel that two contours claim to the one with the better evidence."""
    settled = []
    for own in measurements:
        window, lost = own.visible.window, np.zeros(own.odds.shape, bool)
        for other in measurements:
            if other is not own and meet(own.visible.box, other.visible.box):
                theirs = window.take(other.odds, other.visible.window, NEVER)
                lost |= own.visible.mask & (other.visible.on(window) > 0) & (theirs > own.odds)
        if lost.any():
            own = replace(own, visible=own.visible.without(lost), foreign=own.foreign | lost)
        settled.append(own)
    return settled


def _objection(
    rival: Prediction, own: Prediction, now: View, before: View, motion: LocalMotion
) -> np.ndarray:
    """Against pixels where another object is due, if they look and move more like that one."""
    places = places_of(before.window.from_input @ rival.affine @ now.window.to_input, now.window)
    due = fetch(rival.whole.on(before.window), places) > -RIVAL_REACH
    off_theirs, off_ours = (cv2.magnitude(*(motion.free - each)) for each in (places, motion.rigid))
    odds = log_odds(off_theirs, off_ours, motion.noise) + BENEFIT_OF_DOUBT
    if rival.visible.area:  # or the colours of one that has gone would haunt its place
        odds += colour_odds(own.appearance.object.colour, rival.appearance.object.colour, now)
    return np.minimum(odds, 0) * due


def _views(
    scene: SceneMotion,
    camera: np.ndarray,
    prediction: Prediction,
    hull: Silhouette | None,
    pixels: float,
) -> tuple[View, View]:
    """Crops of this frame and the last, at one scale."""
    assert scene.previous
    whole, size = prediction.whole, scene.frame.size
    own, camera = (
        mapped(each, whole.centre) - whole.centre for each in (prediction.affine, camera)
    )
    box = spanning(whole.box, shifted(whole.box, -own), (hull or whole).box)
    extent = box_area(box) ** 0.5
    box = clipped(grown(box, MARGIN * extent + LEAST_MARGIN * scene.frame.scale), size)
    window = Window.fitted(box, whole.size, pixels)
    # The last frame's window must hold both the object and the background, in step with this one.
    past = clipped(grown(spanning(shifted(box, own), shifted(box, camera)), 4 * window.scale), size)
    left, top = (box[k] + (past[k] - box[k]) // window.scale * window.scale for k in (0, 1))
    past_window = Window.over((left, top, *past[2:]), window.scale)
    return View(scene.frame, window), View(scene.previous, past_window)


def _attached(phi: np.ndarray, reach: np.ndarray, widest_gap: float) -> np.ndarray:
    """Without specks, parts that lie nowhere near the expected object, and parts that strayed."""
    count, parts, stats, _ = cv2.connectedComponentsWithStats((phi > 0).view(np.uint8))
    low, high, areas = stats[:, :2], stats[:, :2] + stats[:, 2:4], stats[:, 4]
    near = np.bincount(parts[reach > -1], minlength=count) > 0
    near[0] = False
    main = (areas * near).argmax()
    gaps = np.maximum(low - high[main], low[main] - high).max(axis=1) / areas[main] ** 0.5
    dropped = ~near | (areas < SMALLEST_PART * areas[main]) | (gaps > widest_gap)
    dropped[0] = False
    if not dropped.any():
        return phi
    return signed_distance(np.where(dropped.take(parts), np.float32(-1), phi))


def _linked(phi: np.ndarray, occluders: np.ndarray) -> np.ndarray:
    """Without the parts that no occluder joins to the largest: those are other objects."""
    inside = phi > 0
    count, parts = cv2.connectedComponents(
        ((phi > -1.5) | (occluders & (phi > -LINK))).view(np.uint8)
    )
    areas = np.bincount(parts[inside], minlength=count)
    others = (areas > OTHER_OBJECT * areas.max()) & (np.arange(count) != areas.argmax())
    if not others.any():
        return phi
    return signed_distance(np.where(others.take(parts), np.float32(-1), phi))
