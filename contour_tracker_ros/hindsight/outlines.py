"""One label image from those of the two directions.

Each direction drags scenery behind its object and is late to take in new parts. So what both have
is kept, and a pixel that only one has must look like that, and not like its surroundings.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from contour_tracker_ros.geometry.window import Box

MATCHED = 0.3  # share of the smaller of two outlines that must lie in the other
DOUBT = 0.3  # against a pixel that only one direction has
LEAST_ALONE = 0.3  # trust that an outline needs if the other direction has none there
SURROUNDINGS = 0.25  # of an outline's size
SMOOTHING = 1 / 100  # the same
SAMPLES = 20_000  # pixels for the histograms
BINS = 16  # of each colour


class Outline(NamedTuple):
    direction: int
    id: int  # in that direction's labels
    box: Box  # left, top, right and bottom, in whole pixels
    area: float
    trust: float  # its confidence, and more just after a prompt
    object_id: int


def fused(
    image: np.ndarray, labels: Sequence[np.ndarray], outlines: Sequence[Outline]
) -> np.ndarray:
    """`labels` hold only these outlines. Where one lies on two others, those keep their ids."""
    found = np.zeros_like(labels[0])
    for outline in sorted(outlines, key=lambda each: -each.area):
        margin = int(SURROUNDINGS * outline.area**0.5) + 2
        left, top, right, bottom = map(int, outline.box)
        place = np.s_[
            max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin
        ]
        ours, theirs = labels[outline.direction][place], labels[1 - outline.direction][place]
        own = ours == outline.id
        if other := _counterpart(outline, theirs[own], outlines):
            agreed, surroundings = own & (theirs > 0), (ours | theirs) == 0
            odds = _colour_odds(image[place], agreed, surroundings)
            odds += math.log(outline.trust / other.trust) - DOUBT
            odds = np.where(agreed, np.float32(1), np.where(own, odds.clip(-1, 1), np.float32(-1)))
            width = 2 * int(1.5 * SMOOTHING * outline.area**0.5 + 1) + 1
            own = agreed | own & (cv2.blur(odds, (width, width)) > 0)
        elif outline.trust < LEAST_ALONE:
            continue
        found[place][own] = outline.object_id
    return found


def _counterpart(outline: Outline, under: np.ndarray, all: Sequence[Outline]) -> Outline | None:
    """The other direction's outline of the same thing. `under` are its labels under this one."""
    others = [each for each in all if each.direction != outline.direction]
    shared = {each: np.count_nonzero(under == each.id) for each in others}
    best = max(others, key=shared.__getitem__, default=None)
    return best if best and shared[best] > MATCHED * min(best.area, outline.area) else None


def _colour_odds(image: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """From -1 for a colour that is only outside to 1 for one that is only inside."""
    blue, green, red = cv2.split(image // np.uint8(256 // BINS))
    bins = (blue.astype(np.uint16) * BINS + green) * BINS + red
    some = np.s_[:: int((bins.size / SAMPLES) ** 0.5) + 1]
    counts = (np.bincount(bins[some][each[some]], minlength=BINS**3) for each in (inside, outside))
    own, other = (each / max(each.sum(), 1) for each in counts)
    return ((own - other) / (own + other + 1e-4)).astype(np.float32).take(bins)
