"""How the robot clips are scored. Only frames with a mask count, except for the ids.

Found is the share of movers that are over half covered by outlines which lie mostly on them.
J is the overlap of all outlines with all movers. Ghosts is the share of frames with an outline of
which under a tenth lies on anything labelled; in a clip without movers, any track is a ghost.
Ids is the number of different ids in the whole clip. Box J is the best overlap of each mover's
bounding box with an outline's, which is the fair measure for a tracker of boxes.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np

from contour_tracker_ros import Result
from contour_tracker_ros.evaluation.scoring.metrics import jaccard

UNSCORED = 255  # in a mask: things that may or may not be moving
LEAST_ON_MOVERS = 0.1  # share of an outline, below which it is a ghost
FULL_WEIGHT = 25  # scored frames; a clip with fewer counts for less in a total
COLUMNS = ["Found", "J", "Box J", "Ghosts", "Ids"]

Outlines = dict[int, np.ndarray]  # a mask for each id, which is empty while the object is hidden


@dataclass
class RobotScore:
    """One clip's score, which grows frame by frame."""

    has_movers: bool
    found: list[bool] = field(default_factory=list)
    overlaps: list[float] = field(default_factory=list)
    box_overlaps: list[float] = field(default_factory=list)
    ghosts: list[bool] = field(default_factory=list)
    ids: set[int] = field(default_factory=set)

    def add(self, outlines: Outlines, truth: np.ndarray | None) -> None:
        self.ids.update(outlines)
        if truth is None:
            return
        shown, scored = [mask for mask in outlines.values() if mask.any()], truth != UNSCORED
        astray = any(np.mean(truth[mask] > 0) < LEAST_ON_MOVERS for mask in shown)
        self.ghosts.append(astray if self.has_movers else bool(outlines))
        if movers := movers_of(truth):
            self.overlaps.append(jaccard(_union(shown, truth) & scored, _union(movers, truth)))
        for mover in movers:
            own = [mask for mask in shown if (mask & mover).sum() > (mask & scored).sum() / 2]
            self.found.append(bool(_union(own, truth)[mover].mean() > 0.5))
            boxes = (jaccard(_boxed(mask), _boxed(mover)) for mask in shown)
            self.box_overlaps.append(max(boxes, default=0.0))


def outlines_of(result: Result) -> Outlines:
    return {track.id: result.labels == track.id for track in result.tracks}


def movers_of(truth: np.ndarray) -> list[np.ndarray]:
    return [truth == value for value in np.unique(truth) if value not in (0, UNSCORED)]


def box_of(mask: np.ndarray) -> tuple[int, int, int, int]:
    """Left, top, width and height."""
    return cv2.boundingRect(mask.view(np.uint8))


def box_mask(box: tuple[int, int, int, int], shape: tuple[int, ...]) -> np.ndarray:
    x, y, width, height = box
    mask = np.zeros(shape[:2], bool)
    mask[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)] = True
    return mask


def total_cells(scores: list[RobotScore], repeats: int = 1) -> list[str]:
    """The COLUMNS for clips that were each run so many times.

    Ids add up over the clips, and the rest are weighted means by clip.
    """
    weights, cells = [min(len(score.ghosts) / FULL_WEIGHT, 1) for score in scores], []
    for name in "found", "overlaps", "box_overlaps", "ghosts":
        series = zip((getattr(score, name) for score in scores), weights, strict=True)
        means = np.array([(np.mean(values), weight) for values, weight in series if values])
        cells.append(f"{np.average(means[:, 0], weights=means[:, 1]):.3f}" if len(means) else "")
    return [*cells, f"{sum(len(score.ids) for score in scores) / repeats:.3g}"]


def _union(masks: Iterable[np.ndarray], like: np.ndarray) -> np.ndarray:
    return np.any([np.zeros(like.shape, bool), *masks], axis=0)


def _boxed(mask: np.ndarray) -> np.ndarray:
    return box_mask(box_of(mask), mask.shape)
