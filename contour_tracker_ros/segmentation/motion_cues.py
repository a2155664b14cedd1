"""What two frames say of each pixel of a window: positive for the object, negative against."""

import math

import numpy as np

from contour_tracker_ros.geometry.resampling import Field
from contour_tracker_ros.segmentation.evidence import Opinions
from contour_tracker_ros.segmentation.prediction import Prediction
from contour_tracker_ros.segmentation.search import Search
from contour_tracker_ros.vision.compiled import f32, kernel, pixelwise
from contour_tracker_ros.vision.locality import spread
from contour_tracker_ros.vision.planes import BINOMIAL_3, blurred, box, corners_at, fetch, fetch_at
from contour_tracker_ros.vision.statistics import clamp, log_ratio, quantile_where, share_of

FLOW_SPLIT = 0.36  # share of the object's speed at which a pixel could belong to either side
FLOW_FLOOR = 0.1  # pixels; smaller motions are all alike
PLAIN = 1.0  # colour change a pixel below which flow is mostly borrowed from the neighbours
LEAST_MISMATCH = 2.4  # squared colour units that compression alone explains
MOVED_TIME = 0.3  # s
UNCONFIRMED = 0.3  # weight of motion that the bootstrapper does not see too
HULL_REACH = 13.0  # pixels
SMOOTHING_REACH = 18.0  # pixels
SMOOTHING_CONTRAST = 12.0
# A pixel's vote on whether it moves: the weights of three opinions, and the bar.
VOTE_FLOW = 1.1
VOTE_MATCH = 0.45
VOTE_NEED = 0.62
VOTE_BAR = 0.42

NEED_BLUR, DETAIL_BLUR = box(5), box(7)
MOST_MISMATCH_ODDS, MOST_NEED = 3.0, 2.0  # log ratios


def by_motion(search: Search) -> Opinions:
    now, motion, known = search.now, search.motion, search.motion.known
    # A departure from the background's motion may be more like the object's, or like noise.
    split = max(FLOW_SPLIT * motion.speed, motion.noise - 2 * FLOW_FLOOR) + FLOW_FLOOR
    flow = _flow(motion.departure, known, split, motion.reliability)
    as_background, as_object, at_best = (
        blurred(mismatch(now.colour, search.before.colour, places), BINOMIAL_3)
        for places in (motion.still, motion.rigid, motion.free)
    )
    noise = quantile_where(as_background, motion.ring, 3, 0.5) + LEAST_MISMATCH
    match = _better(as_background, as_object, noise, known)
    errors = blurred(as_background, NEED_BLUR), blurred(at_best, NEED_BLUR)
    votes = _vote(flow, blurred(now.gradient, DETAIL_BLUR), match, *errors, noise, known)
    opinions = {
        "uncovered": _uncovered(search.was_object, search.expected),
        "flow": flow,
        "match": match,
        "change": _better(as_background, 0.0, noise, known & ~search.was_object),
        "smoothed_motion": spread(votes, now.contrasts, SMOOTHING_REACH, SMOOTHING_CONTRAST),
    }
    if search.hull is not None:
        opinions["hull"] = _in_hull(search.hull, share_of(motion.carried > 0, search.hull > 0))
    return opinions


def by_past_motion(
    search: Search, prediction: Prediction, moves: np.ndarray, seconds: float
) -> tuple[Opinions, Field]:
    """Against pixels that stood still while the object moved. Also returns the new record of that.

    When the object stops or leaves, no other cue tells it from the scenery that it took in.
    """
    reliability, window = f32(search.motion.reliability), search.now.window
    if prediction.history.moved is None:
        return {}, Field(window, moves * reliability)
    past = fetch(prediction.history.moved.on(search.before.window), search.motion.free)
    seconds *= UNCONFIRMED if search.hull is None else 1
    rate = f32(-math.expm1(-seconds / MOVED_TIME)) * reliability
    opinion = np.minimum(past, 0) * (1 - reliability)
    return {"past_motion": opinion}, Field(window, past + (moves - past) * rate)


@kernel
def mismatch(colour: np.ndarray, past: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The squared distance of each pixel's colour from that at its place in the last frame."""
    squares, (corners, shares) = np.zeros(colour.shape[1:], np.float32), corners_at(past[0], places)
    summed = squares.ravel()
    for c in range(3):
        now, then = colour[c].ravel(), fetch_at(past[c], corners, shares)
        for k in range(len(summed)):
            summed[k] += (now[k] - then[k]) ** 2
    return squares


@pixelwise
def _flow(departure: float, known: bool, split: float, reliability: float) -> float:
    odds = log_ratio(departure + f32(FLOW_FLOOR), split, 1.5)
    return min(odds, f32(1)) * reliability * f32(known)


@pixelwise
def _better(as_background: float, otherwise: float, noise: float, known: bool) -> float:
    return log_ratio(as_background + noise, otherwise + noise, MOST_MISMATCH_ODDS) * f32(known)


@pixelwise
def _vote(
    flow: float,
    detail: float,
    match: float,
    as_background: float,
    at_best: float,
    noise: float,
    known: bool,
) -> float:
    """Whether a pixel moves, from -1 to 1."""
    # Flow bleeds over plain road and sky. There it is not needed to explain the image.
    need = max(log_ratio(as_background + noise, at_best + noise, MOST_NEED), f32(0))
    vote = f32(VOTE_FLOW) * flow * detail / (detail + f32(PLAIN))
    vote += f32(VOTE_MATCH) * match + f32(VOTE_NEED) * need * f32(known)
    x = clamp(vote - f32(VOTE_BAR), -3, 3)
    return x * (f32(27) + x * x) / (f32(27) + f32(9) * x * x)  # about tanh


@pixelwise
def _uncovered(was_object: bool, expected: float) -> float:
    return -f32(was_object & (expected < 0))


@pixelwise
def _in_hull(hull: float, coverage: float) -> float:
    """For what is in the hull. Against what lies far from it, as far as it covers the object."""
    return f32(1) if hull > 0 else clamp(hull / f32(HULL_REACH), -1, 0) * coverage
