"""How well the whole shape of a rendered walker is recovered while a low wall hides the legs."""

from functools import lru_cache

import cv2
import numpy as np

from contour_tracker_ros import ContourTracker, Result, scenes
from contour_tracker_ros.evaluation.scoring.metrics import jaccard
from footage import covering_id
from variants import Variant

MOST_SHOWN = 0.85  # share of the walker; frames that show more are not scored


@lru_cache(maxsize=3)
def film(seed: int) -> list[scenes.Shot]:
    return list(scenes.render("low_wall", seed=seed))


def whole_mask(result: Result, track_id: int) -> np.ndarray:
    """A track's polygons, filled."""
    mask = np.zeros(result.labels.shape, np.uint8)
    for track in result.tracks:
        if track.id == track_id:
            cv2.fillPoly(mask, [ring.astype(np.int32) for ring in track.polygons], 1)
    return mask > 0


def recovery_score(variant: Variant, seed: int) -> float:
    """The mean J of the reported polygons with the true whole shape."""
    scores = []
    with variant() as settings:
        tracker = ContourTracker(settings)
        for shot in film(seed):
            result, seen = tracker.update(shot.image, shot.stamp), shot.visible > 0
            if seen.sum() < MOST_SHOWN * shot.whole[0].sum():
                found = whole_mask(result, covering_id(result.labels, seen))
                scores.append(jaccard(found, shot.whole[0]))
    return float(np.mean(scores))
