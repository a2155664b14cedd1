"""Find one object's contour in a new frame."""

from dataclasses import dataclass, replace

import numpy as np

from contour_tracker_ros.geometry.distance import signed_distance
from contour_tracker_ros.geometry.resampling import Field, bilinear
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.models.shape_memory import ShapeMemory, normalised, shape_window
from contour_tracker_ros.models.view import View
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.segmentation import cues, evidence, level_set, parts
from contour_tracker_ros.segmentation.depth_cues import DepthEvidence, by_depth
from contour_tracker_ros.segmentation.local_motion import LocalMotion
from contour_tracker_ros.segmentation.motion_cues import by_motion, by_past_motion
from contour_tracker_ros.segmentation.prediction import PixelHistory, Prediction
from contour_tracker_ros.segmentation.rival_cues import by_rivals, uncovered_by_rivals
from contour_tracker_ros.segmentation.search import Search, prepare_search
from contour_tracker_ros.vision.compiled import f32, pixelwise
from contour_tracker_ros.vision.planes import BINOMIAL_5, blurred
from contour_tracker_ros.vision.statistics import clamp

INERTIA = 0.75  # log-odds for each pixel of depth in the last contour, at the start only
NEW_PART = 1.6  # log-odds that start a part far from the last contour
NEW_HOLE = 1.9  # and a hole deep inside it
REST_WEIGHT = 3.0  # log-odds for the last contour, if the object stands still
SHAPE_WEIGHT = 0.3  # log-odds for a recalled shape that matches perfectly
STRAY = 0.6  # gap from the main part, in its sizes, at which a part is another object
POINT_SCALE = 0.5  # input pixels to a window pixel, below which the object is a mere spot
FADED = 0.05  # of a prompt's opinion; less is forgotten
EDGE_CONTRAST = 5.4  # colour change a pixel at which the contour's length costs half
BLIND_TO_THE_STILL = {"flow", "match", "smoothed_motion", "past_motion", "uncovered", "barrier"}
TRUE_OF_THE_UNCOVERED = {"colour", "prompt"}
ANY_GAP = 1e3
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
    history: PixelHistory  # for the next prediction
    textured: bool  # the cues of texture and motion were consulted


def measure(
    scene: SceneMotion,
    prediction: Prediction,
    others: list[Prediction],
    region: Silhouette | None,
    pixels: float,
) -> Measurement:
    """Pool the cues, and run the level set on them. `region` is the bootstrapper's."""
    if prediction.visible.window.scale < POINT_SCALE:
        region = None  # it is far larger than a spot, and would only coarsen the window
    search = prepare_search(scene, prediction, others, region, pixels)
    view, motion, occluded = search.now, search.motion, prediction.occluded
    spot, moved = view.window.scale < POINT_SCALE, None
    if spot:
        opinions = cues.by_contrast(search)
    else:
        opinions = {"colour": prediction.appearance.colour_opinion(view)}
        opinions |= by_rivals(search, prediction)
        opinions |= cues.by_prompt(search, prediction, scene.frame.step)
    depth = by_depth(scene, prediction, search, opinions["contrast" if spot else "colour"])
    by_depth_alone = depth is not None and depth.decides
    decided = spot or by_depth_alone
    if not spot:
        opinions |= cues.by_band(search, depth.opinion if depth and decided else None)
    if not decided:
        opinions |= cues.by_surface(search, prediction, scene.frame.downward) | by_motion(search)
        past_motion, moved = by_past_motion(
            search, prediction, opinions["smoothed_motion"], scene.frame.step
        )
        opinions |= past_motion

    if depth and (uncovered := uncovered_by_rivals(search, prediction, depth.opinion)) is not None:
        for cue in opinions.keys() - TRUE_OF_THE_UNCOVERED:
            opinions[cue] = _unopposed(opinions[cue], uncovered)

    last, mobility = motion.carried, max(motion.reliability, prediction.reliability)
    if occluded and "band" in opinions:
        # The last frame saw nothing of the hidden part, so it has no say against its return.
        say = 1 - f32(mobility) * ((search.expected > 0) & (last < 0))
        opinions["band"], last = opinions["band"] * say, last * say
    if occluded and prediction.visible.area < prediction.whole.area / 2:
        # It may have stopped while it was hidden, and then only its looks can show it again.
        for cue in opinions.keys() & BLIND_TO_THE_STILL:
            opinions[cue] = _unopposed(opinions[cue], search.expected)
    reliability = mobility if occluded else motion.reliability
    odds = evidence.pool(opinions, None if decided else reliability, prediction.newborn)
    if depth:
        odds = evidence.with_depth(odds, depth.opinion)
    foreign = scene.frame.ignored_on(view.window)
    if scene.frame.ignored is not None:
        odds[foreign] = NEVER

    # An object that stands still shows no motion to hold its outline, so the outline holds itself.
    held = _held(odds, last, depth.opinion if depth else 0.0, mobility)
    phi = evolve(held, last, view, None if occluded or decided else prediction.memory)
    # Without depth anything may hide a joint, but a new track must first be of one piece.
    unknown = np.zeros(odds.shape, bool) if prediction.newborn else None
    occluders = depth.nearer if depth and prediction.depths else unknown
    phi = parts.own_parts(phi, search.reach, ANY_GAP if occluded else STRAY, occluders)
    visible = Silhouette(view.window, phi)
    if occluded and _is_of_a_rival(search, prediction, visible):
        visible = visible.without(visible.mask)
    said = opinions.get("prompt")
    prompt = Field(view.window, said) if said is not None and np.abs(said).max() > FADED else None
    return Measurement(
        view,
        motion,
        odds,
        visible,
        search.expected,
        search.was_object,
        foreign | (opinions["taken"] < 0) if "taken" in opinions else foreign,
        depth,
        PixelHistory(None if by_depth_alone else motion.drift, moved, prompt, by_depth_alone),
        textured=not decided,
    )


def _is_of_a_rival(search: Search, prediction: Prediction, seen: Silhouette) -> bool:
    """Whether the little that shows of a hidden object moves as another object does."""
    if not search.rivals or not 0 < seen.area < prediction.whole.area / 2:
        return False
    was = search.motion.affine(seen.centre)
    own, *others = (
        np.hypot(*(each.affine(seen.centre) - was)) for each in (prediction, *search.rivals)
    )
    return bool(own > 2 * min(others) + seen.window.scale)


def evolve(
    odds: np.ndarray, last: np.ndarray, view: View, memory: ShapeMemory | None
) -> np.ndarray:
    """Run the level set from the `last` one, pulled by the odds and the recalled shape, (33)."""
    start = signed_distance(_start(blurred(odds, BINOMIAL_5), last))
    so_far = Silhouette(view.window, start) if memory else None
    if memory and so_far and so_far.area and (recalled := memory.recall(normalised(so_far))):
        grid, weight = shape_window(so_far.centre, so_far.size), SHAPE_WEIGHT * recalled.match**4
        odds = odds + bilinear(recalled.shape - f32(0.5), grid, view.window, -0.5, 2 * weight)
    return level_set.evolve(start, odds, _stiffness(view.gradient))


@pixelwise
def _unopposed(opinion: float, expected: float) -> float:
    return max(opinion, f32(0)) if expected > 0 else opinion


@pixelwise
def _held(odds: float, last: float, by_depth: float, mobility: float) -> float:
    rest = f32(1) - max(abs(by_depth), mobility)
    return odds + clamp(last, -1, 1) * f32(REST_WEIGHT) * rest * rest


@pixelwise
def _start(odds: float, last: float) -> float:
    """A contour cannot make a hole or a separate part by moving, so clear evidence starts those."""
    return odds + clamp(last * f32(INERTIA), -NEW_PART, NEW_HOLE)


@pixelwise
def _stiffness(gradient: float) -> float:
    return f32(EDGE_CONTRAST**2) / (f32(EDGE_CONTRAST**2) + gradient * gradient)


def compete(measurements: list[Measurement]) -> list[Measurement]:
    """Give each pixel that two contours claim to the one with the better evidence."""
    settled = []
    for own in measurements:
        window, lost = own.visible.window, None
        for other in measurements:
            if other is not own and own.visible.overlap(other.visible):
                theirs = bilinear(other.odds, other.visible.window, window, NEVER, 1.0)
                won = own.visible.mask & (other.visible.on(window) > 0) & (theirs > own.odds)
                lost = won if lost is None else lost | won
        if lost is not None and lost.any():
            own = replace(own, visible=own.visible.without(lost), foreign=own.foreign | lost)
        settled.append(own)
    return settled
