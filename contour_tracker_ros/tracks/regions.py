"""The bootstrapper's label images as shapes."""

from dataclasses import dataclass

import numpy as np

from contour_tracker_ros.frame import NEAR_SHARE, Frame
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.metric.location import median_depth
from contour_tracker_ros.proposals import FIRST_SURFACE
from contour_tracker_ros.vision.compiled import kernel

PIXELS = 2_500  # of a region's window
MOST_LABELS = 256
DEPTH_WEIGHT = 0.3  # one depth image proves little, but features took frames to show a region


@dataclass(frozen=True, eq=False)
class Region:
    id: int
    shape: Silhouette
    depth: float | None  # m
    weight: float = 1.0  # as evidence


def regions_of(labels: np.ndarray, frame: Frame, most: int) -> list[Region]:
    """At most so many, the largest first. The labels have the working resolution."""
    regions = []
    extents = sorted(_extents(labels).tolist(), reverse=True)
    for area, label, left, top, right, bottom in extents[:most]:
        place = np.s_[top:bottom, left:right]
        mask, grid = labels[place] == label, frame.grid.part(left, top, right - left, bottom - top)
        shape, inverse = Silhouette.of_mask(mask, grid, PIXELS), frame.inverse_depth
        if shape.area:
            depth = None if inverse is None else median_depth(inverse[place].copy(), mask)
            weight = min(DEPTH_WEIGHT * max(area / (NEAR_SHARE * labels.size), 1) ** 0.5, 1)
            regions.append(Region(label, shape, depth, weight if label >= FIRST_SURFACE else 1.0))
    return regions


@kernel
def _extents(labels: np.ndarray) -> np.ndarray:
    """A row for each label but 0: its area, itself, and its box."""
    table, count = np.zeros((MOST_LABELS + 1, 6), np.int64), 0
    for y in range(len(labels)):
        row, highest, start = labels[y], np.uint16(0), 0
        for x in range(len(row)):
            highest = max(highest, row[x])
        for x in range(len(row) if highest else 0):
            if x + 1 < len(row) and row[x + 1] == row[x]:
                continue
            if row[x]:
                n = 0
                while n < count and table[n, 1] != row[x]:
                    n += 1
                entry = table[n]
                if n == count:
                    entry[1], entry[2], entry[3], count = (
                        row[x],
                        start,
                        y,
                        min(count + 1, MOST_LABELS),
                    )
                entry[0], entry[2] = entry[0] + x + 1 - start, min(entry[2], start)
                entry[4], entry[5] = max(entry[4], x + 1), y + 1
            start = x + 1
    return table[:count]
