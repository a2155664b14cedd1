"""Each cue's opinion of each pixel of a window: positive for the object, negative against."""

import cv2
import numpy as np

from contour_tracker_ros.geometry.window import Field
from contour_tracker_ros.models.appearance import colour_odds, log_odds
from contour_tracker_ros.models.view import View
from contour_tracker_ros.segmentation.evidence import Opinions
from contour_tracker_ros.segmentation.local_motion import LocalMotion, fetch, places_of
from contour_tracker_ros.segmentation.prediction import Prediction
from contour_tracker_ros.segmentation.search import Search
from contour_tracker_ros.vision.compiled import kernel
from contour_tracker_ros.vision.locality import barrier_distance, spread, window_densities
from contour_tracker_ros.vision.statistics import clamp, median

BAND_FLOOR = 0.34  # samples; so that a colour which neither side has abstains
OPEN_GROUND = 7.2  # pixels from the expected object, beyond which all counts as scenery
BARRIER_MID = 25.0  # range of colour between scenery and a pixel at which this cue abstains
BARRIER_LIMITS = 8.0, 100.0
FLOW_SPLIT = 0.36  # share of the object's speed at which a pixel could belong to either side
FLOW_FLOOR = 0.1  # pixels; smaller motions are all alike
PLAIN = 1.0  # colour change a pixel below which flow is mostly borrowed from the neighbours
LEAST_MISMATCH = 2.4  # squared colour units that compression alone explains
MOVED_TIME = 0.3  # s
UNCONFIRMED = 0.3  # weight of motion that the bootstrapper does not see too
PROMPT_TIME = 3.0  # s in which a prompt fades, even where nothing changes
CHANGED = 150.0  # squared colour units
SHADOW_HEIGHT = 0.3  # share of the object's height in which a shadow may lie
SHADOW_WIDTH = 0.3  # share of its size
SHADOW_RATIO = 0.8  # of the ground's lightness
SHADOW_TINT = 6.0  # colour units; skylight makes shadows bluer
RIVAL_REACH = 6.0  # pixels round another object, for the error of its prediction
BENEFIT_OF_DOUBT = 0.5  # log-odds; for a rival that moves just like the object
SPOT_SIZE = 27  # pixels; a tiny object's window is enlarged until it is 16 across
SPOT_REACH = 10.0  # pixels from where it is expected
FAINTEST_SPOT = 0.7  # share of its last peak
HULL_REACH = 13.0  # pixels
COMPANY_REACH = 18.0  # pixels
COMPANY_CONTRAST = 12.0
# A pixel's vote on whether it moves: the weights of three opinions, and the bar.
VOTE_FLOW = 1.1
VOTE_MATCH = 0.45
VOTE_NEED = 0.62
VOTE_BAR = 0.42


def by_colour(search: Search, prediction: Prediction) -> Opinions:
    """Against the whole object's colours, and against those near each pixel's last place."""
    now, before = search.now, search.before
    inside, outside = window_densities(now.colour, search.motion.free, before.colour, search.past)
    return {
        "colour": prediction.appearance.colour_opinion(now),
        "band": log_odds(inside, outside, BAND_FLOOR),
    }


def by_surface(search: Search, prediction: Prediction) -> Opinions:
    """What else one image says: texture, edges and shadows."""
    now, carried, (floor, ceiling) = search.now, search.motion.carried, BARRIER_LIMITS
    barrier = np.minimum(barrier_distance(now.smooth, search.reach < -OPEN_GROUND), ceiling)
    opinions = {
        "texture": prediction.appearance.texture_opinion(now),
        "barrier": np.log((barrier + floor) / (BARRIER_MID + floor)),
        "shadow": _shadow(now, carried),
    }
    return opinions


def by_contrast(search: Search) -> Opinions:
    """A target of a few pixels is a spot added to whatever lies behind it, and has no colour.

    It ends at half of its peak over the local background.
    """
    was = search.past > 0
    disc = np.ones((SPOT_SIZE, SPOT_SIZE), np.uint8)
    kinds = cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT  # for a bright spot, and for a dark one
    earlier = [cv2.morphologyEx(search.before.smooth[0], kind, disc) for kind in kinds]
    peaks = [float(each.max(where=was, initial=0)) for each in earlier]
    spot = cv2.morphologyEx(search.now.smooth[0], kinds[int(np.argmax(peaks))], disc)
    spot *= clamp(1.5 + search.reach / SPOT_REACH, 0, 1)
    peak = max(float(spot.max()), FAINTEST_SPOT * max(peaks), 1e-3)
    return {"contrast": 2 * spot / np.float32(peak) - 1}


def by_motion(search: Search) -> Opinions:
    now, before, motion, was_object = search.now, search.before, search.motion, search.was_object
    known = motion.known.astype(np.float32)
    flow = _moves(motion) * known
    as_background, as_object, at_best = (
        cv2.GaussianBlur(_mismatch(now.colour, before.colour, places), (3, 3), 0)
        for places in (motion.still, motion.rigid, motion.free)
    )
    noise = median(as_background[::3, ::3][motion.ring[::3, ::3]]) + LEAST_MISMATCH
    match = log_odds(as_background, as_object, noise, 3) * known
    # Flow bleeds over plain road and sky. There it is not needed to explain the image.
    need = log_odds(cv2.blur(as_background, (5, 5)), cv2.blur(at_best, (5, 5)), noise, 2)
    detail = cv2.blur(now.gradient, (7, 7))
    votes = VOTE_FLOW * flow * detail / (detail + PLAIN) + VOTE_MATCH * match
    votes = np.tanh(votes + VOTE_NEED * np.maximum(need, 0) * known - VOTE_BAR)
    opinions = {
        "uncovered": -(was_object & (search.expected < 0)).astype(np.float32),
        "flow": flow,
        "match": match,
        "change": log_odds(as_background, np.float32(0), noise, 3) * (known * ~was_object),
        "company": spread(votes, now.contrasts, COMPANY_REACH, COMPANY_CONTRAST),
    }
    if search.hull is not None:
        opinions["hull"] = _in_hull(search.hull, motion.carried > 0)
    return opinions


def by_past_motion(
    search: Search, prediction: Prediction, moves: np.ndarray, seconds: float
) -> tuple[Opinions, Field]:
    """Against pixels that stood still while the object moved. Also returns the new record of that.

    When the object stops or leaves, no other cue tells it from the scenery that it took in.
    """
    reliability, window = np.float32(search.motion.reliability), search.now.window
    if prediction.history.moved is None:
        return {}, Field(window, moves * reliability)
    past = fetch(prediction.history.moved.on(search.before.window), search.motion.free)
    seconds *= UNCONFIRMED if search.hull is None else 1
    rate = np.float32(-np.expm1(-seconds / MOVED_TIME)) * reliability
    stayed = np.minimum(past, 0) * (1 - reliability)
    return {"stayed": stayed}, Field(window, past + (moves - past) * rate)


def by_prompt(search: Search, prediction: Prediction, seconds: float) -> Opinions:
    """What a prompt said of a pixel holds for as long as the flow finds that pixel unchanged."""
    if prediction.history.prompt is None:
        return {}
    places = search.motion.free
    said = fetch(prediction.history.prompt.on(search.before.window), places)
    mismatch = cv2.blur(_mismatch(search.now.colour, search.before.colour, places), (3, 3))
    fading = np.float32(np.exp(-seconds / PROMPT_TIME))
    return {"prompt": said * fading / (1 + (mismatch / CHANGED) ** 2)}


def by_rivals(search: Search, prediction: Prediction) -> Opinions:
    """Against pixels that other objects had, or where one is due that explains them better."""
    if search.taken is None:
        return {}
    taken = (fetch(search.taken, search.motion.free) > -1.5) & (search.motion.carried < 0)
    objections = [_objection(search, prediction, each) for each in search.rivals]
    return {"taken": -taken.astype(np.float32), "rival": np.add.reduce(objections)}


def _objection(search: Search, own: Prediction, rival: Prediction) -> np.ndarray:
    now, before, motion = search.now, search.before.window, search.motion
    places = places_of(before.from_input @ rival.affine @ now.window.to_input, now.window)
    due = fetch(rival.whole.on(before), places) > -RIVAL_REACH
    off_theirs, off_ours = (cv2.magnitude(*(motion.free - each)) for each in (places, motion.rigid))
    odds = log_odds(off_theirs, off_ours, motion.noise) + BENEFIT_OF_DOUBT
    if rival.visible.area:  # or the colours of one that has gone would haunt its place
        odds += colour_odds(own.appearance.object.colour, rival.appearance.object.colour, now)
    return np.minimum(odds, 0) * due


def _shadow(view: View, carried: np.ndarray) -> np.ndarray:
    """Against a darker copy of the ground that lies flat beside the object's lowest part."""
    opinion = np.zeros_like(carried)
    _, top, width, height = cv2.boundingRect((carried > 0).view(np.uint8))
    first, bottom = int(top + (1 - SHADOW_HEIGHT) * height), top + height
    colour, round_it = view.smooth[:, first:], carried[first:] < -2
    ground = round_it & (carried[first:] > -OPEN_GROUND - 2)
    ground[: (bottom - first) // 2] = False
    if not height or not ground.any():
        return opinion
    light, red, yellow = (median(plane[ground]) for plane in colour)
    ratio = colour[0] / np.float32(light + 1)
    tint = cv2.magnitude(colour[1] - red * ratio, colour[2] - yellow * ratio)
    shade = clamp((SHADOW_RATIO - ratio) * 5, 0, 1) * clamp(2 - tint / SHADOW_TINT, 0, 1)
    # Legs and tyres are dark and low too, but they are not wide.
    wide = np.ones((1, int(SHADOW_WIDTH * (width * height) ** 0.5) | 1), np.uint8)
    lowness = clamp(np.arange(len(ratio), dtype=np.float32) / (bottom - first) * 1.5, 0, 1)
    opinion[first:] = -cv2.morphologyEx(shade, cv2.MORPH_OPEN, wide) * lowness[:, None]
    return opinion


def _in_hull(hull: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """For what is in the hull. Against what lies far from it, as far as it covers the object."""
    coverage = np.count_nonzero(inside & (hull > 0)) / (np.count_nonzero(inside) + 1)
    return np.where(hull > 0, np.float32(1), np.maximum(hull / HULL_REACH, -1) * float(coverage))


def _moves(motion: LocalMotion) -> np.ndarray:
    """Whether a departure from the background's motion is more like the object's or like noise."""
    split = max(FLOW_SPLIT * motion.speed, motion.noise - 2 * FLOW_FLOOR) + FLOW_FLOOR
    return clamp(np.log((motion.departure + FLOW_FLOOR) / split), -1.5, 1) * motion.reliability


@kernel
def _mismatch(colour: np.ndarray, past: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The squared distance of each pixel's colour from that at its place in the last frame."""
    squares = np.zeros(colour.shape[1:], np.float32)
    right, bottom = np.float32(past.shape[2] - 1.001), np.float32(past.shape[1] - 1.001)
    for y in range(colour.shape[1]):
        for x in range(colour.shape[2]):
            u = min(max(places[0, y, x], np.float32(0)), right)
            v = min(max(places[1, y, x], np.float32(0)), bottom)
            left, top = np.uint32(u), np.uint32(v)
            across, down = u - np.float32(left), v - np.float32(top)
            for c in range(3):
                upper, lower = past[c, top, left], past[c, top + 1, left]
                upper += (past[c, top, left + 1] - upper) * across
                lower += (past[c, top + 1, left + 1] - lower) * across
                squares[y, x] += (upper + (lower - upper) * down - colour[c, y, x]) ** 2
    return squares
