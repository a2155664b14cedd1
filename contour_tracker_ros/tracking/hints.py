"""Seeds and the bootstrapper's regions, brought from their own frame to the current one."""

import math
from collections import deque
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.tracking.motion import fetch
from contour_tracker_ros.vision import flow

HISTORY = 60  # frames; older seeds and regions are dropped
SHORTEST_HOP = 2  # frames that one flow field spans
MOST_HOPS = 10  # so that a very late seed does not hold up the frame
MOST_SEEDS = 1000


@dataclass(frozen=True, eq=False)
class Seed:
    """A label image from outside: each non-zero value is one object."""

    labels: np.ndarray
    stamp: float | None = None  # of the frame that it was drawn on; None for the current one

    @classmethod
    def checked(
        cls, labels: np.ndarray, shape: tuple[int, ...], stamp: float | None = None
    ) -> "Seed":
        """Raises ValueError unless the labels suit an image of this height and width."""
        labels = np.asarray(labels)
        if labels.dtype.kind not in "bui":
            raise ValueError(f"the seed must hold whole numbers, not {labels.dtype}")
        if labels.shape != tuple(shape[:2]):
            raise ValueError(
                f"the seed's shape is {labels.shape}, but the image's is {tuple(shape[:2])}"
            )
        count = len(np.unique(labels[labels != 0]))
        if count > MOST_SEEDS:
            raise ValueError(f"the seed has {count} objects; the limit is {MOST_SEEDS}")
        return cls(labels.copy(), stamp)


class History:
    """The last frames that the tracker saw, at the working resolution."""

    def __init__(self) -> None:
        self._frames: deque[tuple[int, float, np.ndarray]] = deque(maxlen=HISTORY)

    def add(self, frame: Frame) -> None:
        self._frames.append((frame.fingerprint, frame.stamp, frame.grey))

    def regions(self, proposals: Proposals) -> np.ndarray | None:
        """The regions in the newest frame, or None if their own frame cannot be placed."""
        if proposals.regions.shape != self._frames[-1][2].shape or not proposals.regions.any():
            return None
        for back, (fingerprint, _, _) in enumerate(reversed(self._frames)):
            if fingerprint == proposals.fingerprint:
                return _shifted(proposals.regions, self._stops(back))
        return None

    def seed(self, seed: Seed) -> np.ndarray | None:
        """The seed's labels in the newest frame, or None if it is older than the history."""
        stamps = np.array([stamp for _, stamp, _ in reversed(self._frames)])
        if not seed.stamp or seed.stamp >= stamps[0]:
            return seed.labels
        if len(stamps) == HISTORY and seed.stamp < stamps.min():
            return None
        return _warped(seed.labels, self._stops(int(np.abs(stamps - seed.stamp).argmin())))

    def _stops(self, back: int) -> list[np.ndarray]:
        """Images from the newest frame to the one so many frames back."""
        span = max(SHORTEST_HOP, math.ceil(back / MOST_HOPS))
        return [self._frames[k][2] for k in (*range(-1, -1 - back, -span), -1 - back)]


def _warped(labels: np.ndarray, greys: list[np.ndarray]) -> np.ndarray:
    """Move labels with the dense flow, from the last of the images to the first."""
    if len(greys) == 1:
        return labels
    pyramids = [flow.pyramid(grey, flow.depth(grey.shape)) for grey in greys]
    hops = (flow.dense_flow(*pair, np.eye(2, 3)[None]) for pair in pairwise(pyramids))
    places = next(hops)
    for hop in hops:
        places = np.stack([fetch(plane, places) for plane in hop])
    y, x = (
        ((cv2.resize(plane, labels.shape[::-1]) + 0.5) * (size / small)).clip(0, size - 1)
        for plane, size, small in zip(places[::-1], labels.shape, greys[0].shape, strict=True)
    )
    return labels[y.astype(np.int32), x.astype(np.int32)]


def _shifted(regions: np.ndarray, greys: list[np.ndarray]) -> np.ndarray:
    """The same for hulls, which come with every frame and are rough enough to move in one piece."""
    if len(greys) == 1:
        return regions
    pyramids = [flow.pyramid(grey, flow.depth(grey.shape)) for grey in reversed(greys)]
    moved = np.zeros_like(regions)
    height, width = regions.shape
    pixels = np.flatnonzero(regions > 0)
    labels = regions.take(pixels)
    for label in np.flatnonzero(np.bincount(labels)):
        points = np.column_stack(np.divmod(pixels[labels == label], width)[::-1])
        shift = np.zeros(2)
        for earlier, later in pairwise(pyramids):
            shift += flow.common_step(earlier, later, points + shift)
        x, y = (points + np.rint(shift).astype(int)).T
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        moved[y[inside], x[inside]] = label
    return moved


def objects(labels: np.ndarray, most: int) -> dict[int, np.ndarray]:
    """The masks of the largest labelled objects by their labels, the largest first."""
    values, areas = np.unique(labels[labels != 0], return_counts=True)
    return {int(v): labels == v for v in values[np.argsort(-areas, kind="stable")[:most]]}
