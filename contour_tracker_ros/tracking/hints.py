"""Seeds and the bootstrapper's regions, brought from their own frame to the current one."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.tracking.window import Silhouette, Window
from contour_tracker_ros.vision import flow

HISTORY = 60  # frames; older seeds and regions are dropped
HOP = 4  # frames that one flow field may span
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
                return self._carry(proposals.regions, back)
        return None

    def seed(self, seed: Seed) -> np.ndarray | None:
        """The seed's labels in the newest frame, or None if it is older than the history."""
        stamps = np.array([stamp for _, stamp, _ in reversed(self._frames)])
        if not seed.stamp or seed.stamp >= stamps[0]:
            return seed.labels
        if len(stamps) == HISTORY and seed.stamp < stamps.min():
            return None
        return self._carry(seed.labels, int(np.abs(stamps - seed.stamp).argmin()))

    def _carry(self, labels: np.ndarray, back: int) -> np.ndarray:
        if not back:
            return labels
        greys = [grey for _, _, grey in self._frames]
        height, width = greys[0].shape
        levels = flow.depth((height, width))
        stops = [*range(-1, -1 - back, -HOP), -1 - back]
        pyramids = [flow.pyramid(greys[k], levels) for k in stops]
        places = None
        for later, earlier in zip(pyramids, pyramids[1:], strict=False):
            hop = np.dstack(tuple(flow.dense_flow(later, earlier, np.eye(2, 3)[None])))
            places = (
                hop
                if places is None
                else cv2.remap(hop, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            )
        zoom = np.array(labels.shape[::-1]) / (width, height)
        places = cv2.resize(places, labels.shape[::-1])
        x, y = (np.rint((places[..., k] + 0.5) * zoom[k] - 0.5).astype(np.int32) for k in (0, 1))
        return labels[y.clip(0, labels.shape[0] - 1), x.clip(0, labels.shape[1] - 1)]


def objects(labels: np.ndarray, most: int) -> list[np.ndarray]:
    """The masks of the largest labelled objects, the largest first."""
    values, areas = np.unique(labels[labels != 0], return_counts=True)
    return [labels == value for value in values[np.argsort(-areas, kind="stable")[:most]]]
