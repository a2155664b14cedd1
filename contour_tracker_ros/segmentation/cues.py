"""What looks say of each pixel of a window: positive for the object, negative against."""

import math

import cv2
import numpy as np

from contour_tracker_ros.models.appearance import MOST_LOG_ODDS
from contour_tracker_ros.segmentation.evidence import Opinions
from contour_tracker_ros.segmentation.motion_cues import mismatch
from contour_tracker_ros.segmentation.prediction import Prediction
from contour_tracker_ros.segmentation.search import Search
from contour_tracker_ros.vision.compiled import f32, pixelwise
from contour_tracker_ros.vision.locality import barrier_distance, window_densities
from contour_tracker_ros.vision.planes import blurred, bounding_box, box, fetch
from contour_tracker_ros.vision.statistics import clamp, log_ratio, quantile_where

BAND_FLOOR = 0.34  # samples; so that a colour which neither side has abstains
BAND_REACH = 10.0  # pixels from the expected object, beyond which a window holds none of it
FAR_BAND = -2.5  # log-odds there
SURE_DEPTH = 0.95  # of depth's opinion
OPEN_GROUND = 7.2  # pixels from the expected object, beyond which all counts as scenery
BARRIER_MID = 25.0  # range of colour between scenery and a pixel at which this cue abstains
BARRIER_LIMITS = 8.0, 100.0
PROMPT_TIME = 3.0  # s in which a prompt fades, even where nothing changes
CHANGED = 150.0  # squared colour units
SHADOW_HEIGHT = 0.3  # share of the object's height in which a shadow may lie
SHADOW_WIDTH = 0.3  # share of its size
SHADOW_RATIO = 0.8  # of the ground's lightness
SHADOW_TINT = 6.0  # colour units; skylight makes shadows bluer
UPRIGHTING = {(0, 1): 0, (-1, 0): 1, (0, -1): 2, (1, 0): 3}  # quarter turns, by the way down
SPOT_SIZE = 27  # pixels; a tiny object's window is enlarged until it is 16 across
SPOT_REACH = 10.0  # pixels from where it is expected
FAINTEST_SPOT = 0.7  # share of its last peak


def by_band(search: Search, by_depth: np.ndarray | None) -> Opinions:
    """Against the colours near each pixel's last place, unless depth has decided the pixel."""
    near = search.reach > -BAND_REACH
    wanted = near if by_depth is None else near & (np.abs(by_depth) < SURE_DEPTH)
    colours = search.now.colour, search.motion.free, search.before.colour
    inside, outside = window_densities(*colours, search.past, wanted)
    return {"band": _band(inside, outside, near)}


@pixelwise
def _band(inside: float, outside: float, near: bool) -> float:
    odds = log_ratio(inside + f32(BAND_FLOOR), outside + f32(BAND_FLOOR), MOST_LOG_ODDS)
    return odds if near else f32(FAR_BAND)


def by_surface(search: Search, prediction: Prediction, downward: tuple[int, int]) -> Opinions:
    """What else one image says: texture, edges and shadows."""
    now, turns = search.now, UPRIGHTING[downward]
    upright = np.rot90(now.smooth, turns, (1, 2)), np.rot90(search.motion.carried, turns)
    return {
        "texture": prediction.appearance.texture_opinion(now),
        "barrier": _barrier(barrier_distance(now.smooth, search.reach < -OPEN_GROUND)),
        "shadow": np.ascontiguousarray(np.rot90(_shadow(*upright), -turns)),
    }


@pixelwise
def _barrier(distance: float) -> float:
    floor, ceiling = f32(BARRIER_LIMITS[0]), f32(BARRIER_LIMITS[1])
    return log_ratio(min(distance, ceiling) + floor, f32(BARRIER_MID) + floor, MOST_LOG_ODDS)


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
    spot *= (1.5 + search.reach / SPOT_REACH).clip(0, 1)
    peak = max(float(spot.max()), FAINTEST_SPOT * max(peaks), 1e-3)
    return {"contrast": 2 * spot / f32(peak) - 1}


def by_prompt(search: Search, prediction: Prediction, seconds: float) -> Opinions:
    """What a prompt said of a pixel holds for as long as the flow finds that pixel unchanged.

    A part that was added counts for over 1, and may change if it moves with the object.
    """
    if prediction.history.prompt is None:
        return {}
    motion = search.motion
    said = fetch(prediction.history.prompt.on(search.before.window), motion.free)
    change = blurred(mismatch(search.now.colour, search.before.colour, motion.free), box(3))
    kept, least_step = math.exp(-seconds / PROMPT_TIME), motion.speed / 2 + motion.noise
    return {"prompt": _faded(said, change, kept, motion.departure, least_step)}


@pixelwise
def _faded(said: float, change: float, kept: float, step: float, least_step: float) -> float:
    moves_along = (said > 1) & (step > least_step)
    return said * kept / (1 + f32(not moves_along) * (change / CHANGED) ** 2)


def _shadow(colours: np.ndarray, carried: np.ndarray) -> np.ndarray:
    """Against a darker copy of the ground that lies flat beside the object's lowest part."""
    opinion = np.zeros(carried.shape, np.float32)
    _, top, width, height = bounding_box(carried > 0)
    first, bottom = int(top + (1 - SHADOW_HEIGHT) * height), top + height
    colour = [plane[first:] for plane in colours]
    ground = (carried[first:] < -2) & (carried[first:] > -OPEN_GROUND - 2)
    ground[: (bottom - first) // 2] = False
    if not height or not ground.any():
        return opinion
    shade = _shade(*colour, *(quantile_where(plane, ground, 1, 0.5) for plane in colour))
    # Legs and tyres are dark and low too, but they are not wide.
    wide = np.ones((1, int(SHADOW_WIDTH * (width * height) ** 0.5) | 1), np.uint8)
    lowness = (np.arange(len(shade), dtype=np.float32) / (bottom - first) * 1.5).clip(0, 1)
    opinion[first:] = -cv2.morphologyEx(shade, cv2.MORPH_OPEN, wide) * lowness[:, None]
    return opinion


@pixelwise
def _shade(
    light: float, red: float, yellow: float, of_light: float, of_red: float, of_yellow: float
) -> float:
    """How much a colour is like the ground's in shadow."""
    ratio = light / (of_light + f32(1))
    tint = np.sqrt((red - of_red * ratio) ** 2 + (yellow - of_yellow * ratio) ** 2)
    return clamp((SHADOW_RATIO - ratio) * 5, 0, 1) * clamp(2 - tint / SHADOW_TINT, 0, 1)
