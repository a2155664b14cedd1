"""Correct an outline with a box from outside, which is evidence and no more."""

import numpy as np

from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import Box, box_area, grown
from contour_tracker_ros.segmentation.cutout import box_level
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
