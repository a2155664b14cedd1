"""Pool the cues' opinions into each pixel's log-odds of being the object (Yilmaz 2.1)."""

import numpy as np

from contour_tracker_ros.vision.compiled import f32, kernel, pixelwise

Opinions = dict[str, np.ndarray]

# The weight of each cue where it speaks against the object, and where it speaks for it.
# The cues share pixels, so each counts for less than an independent opinion would.
# benchmarks/fit.py fits all but the last four, as well as PRIOR and the two bars.
WEIGHTS = {
    "colour": (0.85, 0.37),
    "texture": (1.0, 0.0),
    "band": (0.36, 0.42),
    "barrier": (0.6, 0.58),
    "flow": (0.6, 0.0),
    "match": (0.48, 0.15),
    "change": (0.0, 0.55),
    "smoothed_motion": (0.5, 0.75),
    "uncovered": (0.45, 0.0),
    "hull": (0.5, 0.4),
    "prompt": (2.7, 3.4),
    "shadow": (3.3, 0.0),
    "past_motion": (5.0, 0.0),
    "contrast": (8.0, 8.0),
    "surface": (4.0, 2.5),
    "rival": (1.0, 0.0),
    "taken": (4.0, 0.0),
}
PRIOR = 0.35
MOTION_BAR = 0.45  # the clearer an object's motion, the more a pixel needs to show some
NEWBORN_BAR = 0.33

DEPTH_PRIOR = -0.4  # where depth decides; its edges are fat
DEPTH_DISCOUNT = 0.5  # share of their say that the images lose where depth is sure

# A newborn track may be a mere part, with the rest of its object taken for its surroundings.
SELF_TAUGHT = ("colour", "texture", "band")
NEWBORN_TRUST = 0.75


def pool(opinions: Opinions, reliability: float | None, newborn: bool) -> np.ndarray:
    """`reliability` is that of the object's motion, or None if motion was not consulted."""
    prior = DEPTH_PRIOR
    if reliability is not None:
        prior = PRIOR - MOTION_BAR * reliability - NEWBORN_BAR * newborn
    odds = np.full(next(iter(opinions.values())).shape, prior, np.float32)
    for cue, opinion in opinions.items():
        against, in_favour = WEIGHTS[cue]
        if newborn and cue in SELF_TAUGHT:
            against *= NEWBORN_TRUST
        _add(odds, opinion, against, in_favour)
    return odds


def with_depth(odds: np.ndarray, surface: np.ndarray) -> np.ndarray:
    """Depth adds its opinion, and where it is sure the images count for less."""
    return _with_depth(odds, surface, *WEIGHTS["surface"])


@pixelwise
def _with_depth(odds: float, surface: float, against: float, in_favour: float) -> float:
    say = f32(1) - f32(DEPTH_DISCOUNT) * abs(surface)
    return odds * say + surface * (in_favour if surface > 0 else against)


@kernel
def _add(odds: np.ndarray, opinion: np.ndarray, against: float, in_favour: float) -> None:
    sums, values = odds.ravel(), opinion.ravel()
    for k in range(len(sums)):
        sums[k] += values[k] * f32(in_favour if values[k] > 0 else against)
