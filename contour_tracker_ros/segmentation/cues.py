"""Each cue's opinion of each pixel of a window: positive for the object, negative against."""

import cv2
import numpy as np

from contour_tracker_ros.models.appearance import Appearance, log_odds
from contour_tracker_ros.models.view import View
from contour_tracker_ros.segmentation.evidence import Opinions
from contour_tracker_ros.segmentation.local_motion import LocalMotion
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
PROMPT_TIME = 3.0  # s in which a prompt fades, even where nothing changes
CHANGED = 150.0  # squared colour units
SHADOW_HEIGHT = 0.3  # share of the object's height in which a shadow may lie
SHADOW_WIDTH = 0.3  # share of its size
SHADOW_RATIO = 0.8  # of the ground's lightness
SHADOW_TINT = 6.0  # colour units; skylight makes shadows bluer
HULL_REACH = 13.0  # pixels
COMPANY_REACH = 18.0  # pixels
COMPANY_CONTRAST = 12.0
# A pixel's vote on whether it moves: the weights of three opinions, and the bar.
VOTE_FLOW = 1.1
VOTE_MATCH = 0.45
VOTE_NEED = 0.62
VOTE_BAR = 0.42


def by_appearance(
    appearance: Appearance,
    now: View,
    before: View,
    past_phi: np.ndarray,
    motion: LocalMotion,
    reach: np.ndarray,
) -> Opinions:
    """`reach` is the level set of where the object is expected."""
    scenery = reach < -OPEN_GROUND
    inside, outside = window_densities(now.colour, motion.free, before.colour, past_phi)
    floor, ceiling = BARRIER_LIMITS
    barrier = np.minimum(barrier_distance(now.smooth, scenery), ceiling)
    return {
        "colour": appearance.colour_opinion(now),
        "scenery": appearance.scenery_opinion(now, scenery),
        "texture": appearance.texture_opinion(now),
        "band": log_odds(inside, outside, BAND_FLOOR),
        "barrier": np.log((barrier + floor) / (BARRIER_MID + floor)),
    }


def by_motion(now: View, before: View, motion: LocalMotion, was_object: np.ndarray) -> Opinions:
    """`was_object` marks where the object hid the background in the last frame."""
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
    return {
        "flow": flow,
        "match": match,
        "change": log_odds(as_background, np.float32(0), noise, 3) * (known * ~was_object),
        "company": spread(votes, now.contrasts, COMPANY_REACH, COMPANY_CONTRAST),
    }


def unchanged(now: View, before: View, motion: LocalMotion, seconds: float) -> np.ndarray:
    """How much of what was known of each pixel still holds: less, the worse the flow matches."""
    mismatch = cv2.blur(_mismatch(now.colour, before.colour, motion.free), (3, 3))
    return np.float32(np.exp(-seconds / PROMPT_TIME)) / (1 + (mismatch / CHANGED) ** 2)


def by_shadow(view: View, carried: np.ndarray) -> np.ndarray:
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


def by_half_maximum(view: View, carried: np.ndarray) -> np.ndarray:
    """A target of a few pixels is a blur with no edge. It ends halfway to the colour round it."""
    core, ring = carried > carried.max() / 2, (carried < 0) & (carried > -OPEN_GROUND)
    if not (core.any() and ring.any()):
        return np.zeros_like(carried)
    ground = np.median(view.colour[:, ring], axis=1)
    rise = view.colour[:, core].mean(axis=1) - ground
    along = np.einsum("c,cyx->yx", rise, view.colour - ground[:, None, None])
    return (2 * along / np.float32(rise @ rise + LEAST_MISMATCH) - 1).clip(-1, 1)


def by_hull(hull: np.ndarray, inside: np.ndarray) -> np.ndarray:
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
