"""Regions from a line of returns, for the movers that the features have missed."""

import cv2
import numpy as np

from contour_tracker_ros.bootstrap.depth_regions import moving_surfaces
from contour_tracker_ros.geometry.resampling import resized
from contour_tracker_ros.proposals import FIRST_SURFACE, FIRST_WEAK
from contour_tracker_ros.scene_motion.depth_change import DepthChange
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.scene_motion.picture_change import picture_change
from contour_tracker_ros.vision.statistics import share_of

THINNEST_LEG = 0.06  # m; what is thinner comes and goes between the beams
WAIT = 0.12  # s before a strip may start a track, since a hull of features is the better start
CHANGED_SHARE = 0.08  # of the pixels beside the line; a plain mover changes only at its sides
_BESIDE = np.ones((9, 9), np.uint8)  # working pixels


class Strips:
    def __init__(self) -> None:
        self._since: np.ndarray | None = None  # when the strip at each pixel began

    def add_to(self, hulls: np.ndarray, motion: SceneMotion, line: DepthChange) -> None:
        """Paint the strips that touch none of the hulls."""
        labels, now = moving_surfaces(motion, line), motion.frame.time
        last, self._since = self._since, np.full(labels.shape, np.inf)
        if motion.frame.returns is None or not labels.any():
            return
        beside = cv2.dilate(motion.frame.returns, _BESIDE)[::2, ::2] > 0
        changed = picture_change(motion, line)
        for label in np.unique(labels[labels > 0]).tolist():
            strip = labels == label
            pixels = 2 * np.count_nonzero(strip.any(axis=1 - motion.upright_axis))
            width = pixels / motion.frame.working_camera.focal_length / line.inverse[strip].mean()
            # A table's edge appears too, as the robot pitches. But its picture stays the same.
            is_mover = width > THINNEST_LEG and share_of(strip & beside, changed) > CHANGED_SHARE
            if is_mover and not hulls[::2, ::2][strip].any():
                self._since[strip] = since = now if last is None else min(last[strip].min(), now)
                id = label + (FIRST_WEAK - FIRST_SURFACE) * (now - since < WAIT)
                hulls[resized(strip, *hulls.shape[::-1]) & (hulls == 0)] = id
