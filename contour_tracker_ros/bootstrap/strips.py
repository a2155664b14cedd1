"""Regions from a line of returns, for the movers that the features have missed."""

import cv2
import numpy as np

from contour_tracker_ros.bootstrap.depth_regions import moving_surfaces
from contour_tracker_ros.depth.sensor import PATIENCE
from contour_tracker_ros.geometry.resampling import resized
from contour_tracker_ros.proposals import FIRST_SURFACE, FIRST_WEAK
from contour_tracker_ros.scene_motion.depth_change import DepthChange
from contour_tracker_ros.scene_motion.depth_consistency import MOVER_SPEED
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.scene_motion.picture_change import picture_change
from contour_tracker_ros.vision.planes import bounding_box
from contour_tracker_ros.vision.statistics import share_of

THINNEST_LEG = 0.06  # m; what is thinner comes and goes between the beams
WAIT = 0.12  # s before a strip may start a track, since a hull of features is the better start
CHANGED_SHARE = 0.08  # of the pixels beside the line; a plain mover changes only at its sides
_BESIDE = np.ones((9, 9), np.uint8)  # working pixels


class Strips:
    def __init__(self) -> None:
        self._since: np.ndarray | None = None  # when the strip at each pixel began
        self._time = 0.0  # of the last line

    def add_to(self, hulls: np.ndarray, motion: SceneMotion, line: DepthChange) -> None:
        """Paint the strips that touch none of the hulls."""
        labels, now = moving_surfaces(motion, line), motion.frame.time
        last = self._since if now - self._time < PATIENCE else None
        seconds, self._time, self._since = now - self._time, now, np.full(labels.shape, np.inf)
        if motion.frame.returns is None or not labels.any():
            return
        beside = cv2.dilate(motion.frame.returns, _BESIDE)[::2, ::2] > 0
        changed = picture_change(motion, line)
        for label in np.unique(labels[labels > 0]).tolist():
            strip = labels == label
            per_metre = motion.frame.working_camera.focal_length / 2 * line.inverse[strip].mean()
            width = np.count_nonzero(strip.any(axis=1 - motion.upright_axis)) / per_metre
            # A table's edge appears too, as the robot pitches. But its picture stays the same.
            is_mover = width > THINNEST_LEG and share_of(strip & beside, changed) > CHANGED_SHARE
            if is_mover and not hulls[::2, ::2][strip].any():
                reach = int(MOVER_SPEED * seconds * per_metre)
                since = now if last is None else min(_least_round(last, strip, reach), now)
                self._since[strip] = since
                id = label + (FIRST_WEAK - FIRST_SURFACE) * (now - since < WAIT)
                hulls[resized(strip, *hulls.shape[::-1]) & (hulls == 0)] = id


def _least_round(values: np.ndarray, mask: np.ndarray, reach: int) -> float:
    x, y, width, height = bounding_box(mask)
    rows = slice(max(y - reach, 0), y + height + reach)
    return float(values[rows, max(x - reach, 0) : x + width + reach].min())
