"""Correct an outline with a box from outside, which is evidence and no more."""

import cv2
import numpy as np

from contour_tracker_ros.geometry.distance import signed_distance
from contour_tracker_ros.geometry.resampling import bilinear
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import Box, Window, box_area, grown, spanning
from contour_tracker_ros.models.appearance import colour_odds
from contour_tracker_ros.models.view import View
from contour_tracker_ros.prompts.cutout import box_level, point_level
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.segmentation.measurement import NEVER, Measurement, evolve
from contour_tracker_ros.vision.colour import kernel_density

SLACK = 0.04  # of its size, by which a detector's box may be off
SHORTFALL = 1.0  # log-odds for the part of the box that the outline does not reach
UNLIKE = 2.5  # log-odds against the outside, from which a colour in that part is the object's
CORRECTED = 2.0  # times a seed's opinion
THICK = np.ones((3, 3), np.uint8)


def within_box(
    scene: SceneMotion, seen: Silhouette, measurement: Measurement | None, box: Box
) -> Silhouette | None:
    """The outline, cut back to the box and drawn towards its sides. None if it needs neither."""
    slack, window = SLACK * box_area(box) ** 0.5, seen.window
    if (both := spanning(window.box, box)) != window.box:  # a missing part may lie beyond it
        window = Window.over(both, window.scale)
        seen = seen.resampled(window)
    outside = box_level(grown(box, slack), window) < 0
    beyond = (box_level(grown(box, -slack), window) > 0) & (box_level(seen.box, window) < -1)
    mask = seen.mask & ~outside
    if measurement and beyond.any():
        odds = bilinear(measurement.odds, measurement.view.window, window, NEVER, 1.0)
        view = View(scene.frame, window)
        densities = (kernel_density(view.bins, each) for each in (beyond, outside))
        unlike = colour_odds(*densities, view.bins)
        odds = np.maximum(odds, unlike - np.float32(UNLIKE)) + np.float32(SHORTFALL) * beyond
        added = (evolve(odds, seen.phi, view, None) > 0) & ~seen.mask & ~outside
        # A missing part is thick. A loose box would only add a rim.
        mask |= cv2.morphologyEx(added.view(np.uint8), cv2.MORPH_OPEN, THICK).view(bool)
    if np.array_equal(mask, seen.mask) or not mask.any():
        return None
    changed = np.where(mask == seen.mask, seen.phi, mask - np.float32(0.5))
    return Silhouette(window, signed_distance(changed))


def by_box(
    box: Box, before: Silhouette | None, after: Silhouette | None, window: Window
) -> np.ndarray:
    """What a box says of each pixel. Inside, it speaks only for the part that it has added."""
    said = box_level(grown(box, SLACK * box_area(box) ** 0.5), window).clip(-1, 0)
    return said + difference(before, after, window).clip(0, 1) if before and after else said


def round_point(point: np.ndarray, radius: float, window: Window) -> np.ndarray:
    return point_level(point, radius, window).clip(0, 1) * (radius > 0)


def difference(before: Silhouette, after: Silhouette, window: Window) -> np.ndarray:
    """What a click said by adding or removing a part. A removed part may well move and match."""
    was, now = before.on(window), after.on(window)
    added, removed = (was < 0) & (now > 0), (was > -1) & (now < 0)
    return np.float32(CORRECTED) * added - np.float32(CORRECTED) * removed
