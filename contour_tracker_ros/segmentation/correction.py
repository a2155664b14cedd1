"""Correct an outline with a box from outside, which is evidence and no more."""

import numpy as np

from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import Box, Window, box_area, grown
from contour_tracker_ros.segmentation.cutout import box_level, point_level
from contour_tracker_ros.segmentation.measurement import Measurement, evolve

SLACK = 0.04  # of its size, by which a detector's box may be off
SHORTFALL = 1.0  # log-odds for the part of the box that the outline does not reach
NEVER = -10.0


def within_box(seen: Silhouette, measurement: Measurement | None, box: Box) -> Silhouette | None:
    """The outline, cut back to the box and drawn towards its sides. None if it needs neither."""
    slack, window = SLACK * box_area(box) ** 0.5, seen.window
    outside = box_level(grown(box, slack), window) < 0
    beyond = (box_level(grown(box, -slack), window) > 0) & (box_level(seen.box, window) < -1)
    if measurement and beyond.any():
        odds = np.where(
            outside, np.float32(NEVER), measurement.odds + np.float32(SHORTFALL) * beyond
        )
        found = Silhouette(window, evolve(odds, seen.phi, 1.0, measurement.view, None))
    elif (outside & seen.mask).any():
        found = seen.without(outside)
    else:
        return None
    return found if found.area else None


def outside_box(box: Box, window: Window) -> np.ndarray:
    """What a box says of each pixel: nothing of those inside it."""
    return box_level(grown(box, SLACK * box_area(box) ** 0.5), window).clip(-1, 0)


def round_point(point: np.ndarray, radius: float, window: Window) -> np.ndarray:
    return point_level(point, radius, window).clip(0, 1) * (radius > 0)


def taken_away(before: Silhouette, after: Silhouette, window: Window) -> np.ndarray:
    return -((before.on(window) > -1) & (after.on(window) < 0)).astype(np.float32)
