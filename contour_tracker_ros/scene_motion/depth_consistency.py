"""Notice depth that is not of this picture: another camera's, a delayed one, or noise."""

import math

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.scene_motion.features import Features, depths_round
from contour_tracker_ros.vision.compiled import kernel

BASELINE = 0.3  # s over which a feature's depth is compared
JUMP = 1.25  # ratio of depths that is no motion, beyond that of the camera and of a mover
MOVER_SPEED = 2.0  # m/s
REACH = 3  # working pixels round a feature, in which its surface may lie
FEWEST = 20  # features
TIME = 0.7  # s over which the share of those that jump is averaged
TOO_MANY, FEW_AGAIN = 0.04, 0.015  # that share; real sensors stay under 0.01


class DepthConsistency:
    """A feature stays on its surface, so its depth cannot jump."""

    def __init__(self) -> None:
        self.is_contradicted = False
        # Of each feature: the least and the greatest inverse depth round it, and their age.
        self._columns: np.ndarray | None = None
        self.share = 0.0

    def update(self, frame: Frame, features: Features, transform: np.ndarray | None) -> None:
        """Call it for every pair of frames."""
        if frame.depth is None and self._columns is None:
            return
        last = self._columns
        self._columns = (
            np.zeros((len(features.ids), 3)) if last is None else features.inherited(last)
        )
        self._columns[:, 2] += frame.step
        if frame.depth is None or frame.depth.inverse is None:
            return
        depths = depths_round(frame.depth.inverse, features.points, REACH + int(frame.depth.gap))
        speed = 0.0 if transform is None else math.hypot(*transform[:3, 3].tolist()) / frame.step
        compared, jumped = _compare(self._columns, depths, speed)
        weight = compared / max(np.count_nonzero(depths[:, 0]), FEWEST) * BASELINE / TIME
        self.share += (jumped / max(compared, 1) - self.share) * min(weight, 1)
        self.is_contradicted = self.share > (FEW_AGAIN if self.is_contradicted else TOO_MANY)


@kernel
def _compare(columns: np.ndarray, depths: np.ndarray, speed: float) -> tuple[int, int]:
    compared = jumped = 0
    for k in range(len(columns)):
        row, least, most = columns[k], depths[k, 1], depths[k, 2]
        if least == 0 or (row[0] > 0 and row[2] < BASELINE):
            continue
        if row[0] > 0:
            ratio = JUMP + (speed + MOVER_SPEED) * row[2] * max(most, row[1])
            compared, jumped = (
                compared + 1,
                jumped + (least > row[1] * ratio or row[0] > most * ratio),
            )
        row[0], row[1], row[2] = least, most, 0.0
    return compared, jumped
