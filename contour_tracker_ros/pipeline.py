"""The bootstrapper and the tracker in one process."""

import numpy as np

from contour_tracker_ros.bootstrap.bootstrapper import Bootstrapper
from contour_tracker_ros.frame import Intake
from contour_tracker_ros.result import Result
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.tracking.tracker import Seed, Tracker


class ContourTracker:
    """Finds what moves on its own in a stream of images, and follows its outline."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self._intake = Intake(self.settings)
        self.bootstrapper = Bootstrapper(self.settings)
        self.tracker = Tracker(self.settings)

    def update(self, image: np.ndarray, stamp: float, seed: np.ndarray | None = None) -> Result:
        """Track one frame: grey or BGR, uint8 or uint16, with its time in seconds.

        Each non-zero value of `seed`, a label image of the same size, corrects the track that it
        overlaps or starts one. Unusable input raises ValueError and leaves the tracks as they were.
        """
        seeds = [] if seed is None else [Seed.checked(seed, np.shape(image)[:2])]
        frame = self._intake.prepare(image, stamp)
        return self.tracker.update(frame, self.bootstrapper.update(frame), seeds)

    def reset(self) -> None:
        """Forget every track. Their ids are not used again."""
        self._intake.reset()
        self.bootstrapper.reset()
        self.tracker.reset()
