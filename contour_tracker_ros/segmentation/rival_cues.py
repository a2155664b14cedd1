"""What the other tracks say against each pixel of a window."""

import numpy as np

from contour_tracker_ros.models.appearance import MOST_LOG_ODDS, colour_odds
from contour_tracker_ros.segmentation.evidence import Opinions
from contour_tracker_ros.segmentation.prediction import Prediction
from contour_tracker_ros.segmentation.search import Search
from contour_tracker_ros.vision import flow_model
from contour_tracker_ros.vision.compiled import f32, pixelwise
from contour_tracker_ros.vision.planes import distances, fetch
from contour_tracker_ros.vision.statistics import log_ratio

RIVAL_REACH = 6.0  # pixels round another object, for the error of its prediction
TAKEN_REACH = 1.5  # pixels round where it was
UNCOVERED_REACH = 2.0  # pixels round where it was, in which the flow is its own
BENEFIT_OF_DOUBT = 0.5  # log-odds; for a rival that moves just like the object


def by_rivals(search: Search, prediction: Prediction) -> Opinions:
    """Against pixels that other objects had, or where one is due that explains them better."""
    if search.taken is None:
        return {}
    objections = np.zeros_like(search.taken)
    for rival in search.rivals:
        objections = _with_objection(objections, search, prediction, rival)
    return {"taken": _taken(search.taken, search.motion.carried), "rival": objections}


def uncovered_by_rivals(search: Search, own: Prediction, by_depth: np.ndarray) -> np.ndarray | None:
    """Positive where the flow leads into a rival, but depth tells the object from that one.

    Such a pixel has just come out, so its flow is wrong. None if depth cannot tell them apart.
    """
    if search.taken is None or not own.depths:
        return None
    middle = sum(own.depths) / 2
    if any(not each.depths or each.depths[0] < middle < each.depths[1] for each in search.rivals):
        return None
    return np.minimum(by_depth - f32(0.5), search.taken + f32(UNCOVERED_REACH))


def _with_objection(
    objections: np.ndarray, search: Search, own: Prediction, rival: Prediction
) -> np.ndarray:
    now, before, motion = search.now, search.before.window, search.motion
    places = flow_model.evaluate(rival.affine.model(now.window, before), now.window.shape)
    due, by_colour = fetch(rival.whole.on(before), places), np.zeros_like(objections)
    if rival.visible.area:  # or the colours of one that has gone would stay at its place
        by_colour = colour_odds(
            own.appearance.object.colour, rival.appearance.object.colour, now.bins
        )
    off_theirs = distances(motion.free, places)
    return _objection(objections, due, off_theirs, motion.off_rigid, by_colour, motion.noise)


@pixelwise
def _taken(theirs: float, ours: float) -> float:
    return -f32((theirs > -TAKEN_REACH) & (ours < 0))


@pixelwise
def _objection(
    so_far: float, due: float, off_theirs: float, off_ours: float, by_colour: float, noise: float
) -> float:
    odds = log_ratio(off_theirs + noise, off_ours + noise, MOST_LOG_ODDS) + by_colour
    return so_far + min(odds + f32(BENEFIT_OF_DOUBT), f32(0)) * f32(due > -RIVAL_REACH)
