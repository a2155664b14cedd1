"""Pool the cues' opinions into each pixel's log-odds of being the object (Yilmaz 2.1)."""

import cv2
import numpy as np

from contour_tracker_ros.tracking.appearance import Appearance, log_odds
from contour_tracker_ros.tracking.locality import barrier_distance, spread, window_densities
from contour_tracker_ros.tracking.motion import Motion, fetch
from contour_tracker_ros.tracking.view import View
from contour_tracker_ros.vision.statistics import median

# The cues share pixels, so each counts for less than an independent opinion would.
WEIGHTS = {
    "colour": 0.45,
    "texture": 0.2,
    "band": 0.3,
    "barrier": 0.35,
    "flow": 0.9,
    "newborn": 0.6,
    "kinship": 0.15,
    "match": 0.35,
    "change": 0.25,
    "last": 0.1,
    "rest": 0.7,
    "habit": 0.4,
    "distance": 0.5,
    "uncovered": 0.2,
    "hull": 0.5,
    "shape": 0.3,
    "rival": 4.0,
}
PRIOR = -0.3
BAND_FLOOR = 0.3
OPEN_GROUND = 7.0
BARRIER_MID = 25.0
FLOW_SPLIT = 0.4
SPREAD_REACH = 10.0
SPREAD_CONTRAST = 16.0
SPREAD_GAIN = 1.5
PLAIN = 1.0


def appearance_opinions(
    appearance: Appearance,
    now: View,
    before: View,
    phi: np.ndarray,
    motion: Motion,
    reach: np.ndarray,
) -> dict[str, np.ndarray]:
    inside, outside = window_densities(now.colour, motion.free, before.colour, phi)
    barrier = barrier_distance(now.smooth, reach < -OPEN_GROUND)
    return {
        "colour": appearance.colour_opinion(now),
        "texture": appearance.texture_opinion(now),
        "band": log_odds(inside, np.maximum(outside, 0), BAND_FLOOR),
        "barrier": np.log((np.minimum(barrier, 100) + 8) / np.float32(BARRIER_MID + 8)),
    }


def motion_opinions(
    now: View, before: View, was_object: np.ndarray, rigid: np.ndarray, motion: Motion
) -> dict[str, np.ndarray]:
    known = motion.known.astype(np.float32)
    split = max(FLOW_SPLIT * motion.speed, motion.noise - 0.2) + 0.1
    flow = np.log((motion.departure + np.float32(0.1)) / np.float32(split)).clip(-1.5, 1)
    detail = cv2.blur(now.gradient, (7, 7))
    flow *= detail / (detail + np.float32(PLAIN)) * known * np.float32(motion.reliability)
    own = cv2.magnitude(*(motion.free - motion.rigid))
    as_background, as_object = (_mismatch(now, before, at) for at in (motion.still, motion.rigid))
    noise = median(as_background[::3, ::3][motion.ring[::3, ::3]]) + 2
    return {
        "flow": flow,
        "kinship": log_odds(motion.departure, own, motion.noise / 2).clip(-2, 2) * known,
        "match": log_odds(as_background, as_object, noise).clip(-3, 3) * known,
        "change": np.log1p(as_background / np.float32(noise)).clip(0, 3)
        * (known * (was_object < 0)),
        "uncovered": -((was_object > 0) & (rigid < 0)).astype(np.float32),
    }


def _mismatch(now: View, before: View, places: np.ndarray) -> np.ndarray:
    squares = sum(
        (fetch(then, places) - plane) ** 2
        for then, plane in zip(before.colour, now.colour, strict=True)
    )
    return cv2.GaussianBlur(squares, (3, 3), 0)


def pool(opinions: dict[str, np.ndarray], view: View) -> np.ndarray:
    odds = np.full(view.window.shape, PRIOR, np.float32)
    for cue, opinion in opinions.items():
        cv2.scaleAdd(opinion, WEIGHTS[cue], odds, odds)
    votes = spread(np.tanh(odds / 2), view.smooth, SPREAD_REACH, SPREAD_CONTRAST)
    return odds + votes * np.float32(SPREAD_GAIN)
