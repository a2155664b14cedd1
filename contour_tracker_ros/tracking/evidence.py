"""Pool the cues' opinions into each pixel's log-odds of being the object (Yilmaz 2.1)."""

import numpy as np

from contour_tracker_ros.tracking.locality import spread
from contour_tracker_ros.tracking.view import View
from contour_tracker_ros.vision.compiled import kernel

Opinions = dict[str, np.ndarray]

# The weight of each cue where it speaks against the object, and where it speaks for it.
# The cues share pixels, so each counts for less than an independent opinion would.
WEIGHTS = {
    "colour": (0.25, 0.15),
    "scenery": (0.2, 0.2),
    "texture": (0.6, 0.1),
    "band": (0.2, 0.2),
    "barrier": (0.2, 0.7),
    "flow": (0.7, 0.2),
    "drift": (0.4, 0.1),
    "match": (0.35, 0.1),
    "change": (0.0, 0.25),
    "company": (0.8, 0.8),
    "uncovered": (0.4, 0.0),
    "last": (0.0, 0.1),
    "rest": (0.3, 0.3),
    "habit": (0.3, 1.1),
    "distance": (0.3, 0.0),
    "hull": (0.6, 0.4),
    "rival": (1.0, 0.0),
    "taken": (4.0, 0.0),
}
PRIOR = 0.1
MOTION_BAR = 1.2  # the clearer an object's motion, the more a pixel needs to show some

# A newborn track may be a mere part, with the rest of its object taken for its surroundings.
SELF_TAUGHT = ("colour", "scenery", "texture", "band", "barrier", "habit", "distance")
NEWBORN_TRUST = 0.8
NEWBORN_BAR = 0.2

SPREAD_REACH = 10.0  # pixels
SPREAD_CONTRAST = 16.0
SPREAD_GAIN = 1.5


def pool(opinions: Opinions, view: View, reliability: float, newborn: bool) -> np.ndarray:
    """The weighted sum, to which each pixel's like-coloured neighbours add their verdicts."""
    prior = PRIOR - MOTION_BAR * reliability - NEWBORN_BAR * newborn
    odds = np.full(view.window.shape, prior, np.float32)
    for cue, opinion in opinions.items():
        against, in_favour = WEIGHTS[cue]
        if newborn and cue in SELF_TAUGHT:
            against *= NEWBORN_TRUST
        _add(odds.reshape(-1), opinion.reshape(-1), np.float32(against), np.float32(in_favour))
    verdicts = spread(np.tanh(odds / 2), view.contrasts, SPREAD_REACH, SPREAD_CONTRAST)
    return odds + verdicts * np.float32(SPREAD_GAIN)


@kernel
def _add(odds: np.ndarray, opinion: np.ndarray, against: float, in_favour: float) -> None:
    for k in range(len(odds)):
        odds[k] += opinion[k] * (in_favour if opinion[k] > 0 else against)
