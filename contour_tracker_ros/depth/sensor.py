"""The one judgement of a range sensor: which depth a frame may use, and what is wrong with it."""

from dataclasses import replace

import cv2
import numpy as np

from contour_tracker_ros.depth.carry import carried
from contour_tracker_ros.depth.lag import DepthLag
from contour_tracker_ros.depth.near import NearHoles
from contour_tracker_ros.frame import DepthReading, Frame
from contour_tracker_ros.geometry import transforms
from contour_tracker_ros.result import Problem
from contour_tracker_ros.vision.statistics import share_of

PATIENCE = 0.5  # s for which depth is carried, and after which it counts as missing
APART = 1.08  # ratio by which what is too near is put before the limit, as a surface of its own
CHANGED = 25  # grey levels
CHANGED_SHARE = 0.01  # of the picture, from which its depth has to have changed too


class RangeSensor:
    def __init__(self) -> None:
        self.is_present = False  # it has given something, of use or not
        self.has_line = False  # it has given a mere line of returns
        self._near, self._lag = NearHoles(), DepthLag()
        self._fault: Problem = "no_depth"  # of its last image
        self._unusable_for = np.inf
        self._fingerprint, self._picture = 0, np.zeros(0)  # of its last new image
        self._since = np.eye(4)  # from this optical frame to that of its last usable one

    @property
    def problems(self) -> frozenset[Problem]:
        is_out = self.is_present and self._unusable_for > PATIENCE
        return frozenset([self._fault] if is_out else [])

    def update(
        self,
        frame: Frame,
        previous: Frame | None,
        homography: np.ndarray,
        transform: np.ndarray | None,
        is_contradicted: bool,
    ) -> Frame:
        """The frame with the depth that it may use.

        `homography` and `transform` lead to the previous frame, in working pixels and in metres.
        """
        reading, before = frame.depth, self._since
        self._since = before if transform is None else before @ transform
        self._unusable_for += frame.step
        if reading:
            self.is_present = True
            is_bad = reading.inverse is not None and (
                self._is_stuck(frame, reading.fingerprint, reading.inverse) or is_contradicted
            )
            self._fault = "bad_depth" if is_bad else reading.fault or "no_depth"
            if reading.inverse is not None and not is_bad:
                self._unusable_for = 0.0
                if previous and not reading.is_line:
                    self._lag.update(reading.inverse, frame.grey, previous.grey)
                if not (previous and self._lag.is_late):
                    since, self._since = self._since, np.eye(4)
                    return self._measured(frame, reading, reading.inverse, since)
                self._since = np.eye(4) if transform is None else transform
                previous = self._measured(previous, reading, reading.inverse, before)
                return replace(carried(frame, previous, homography, transform), is_depth_new=True)
        if previous is None or previous.inverse_depth is None or self.problems:
            return frame
        return carried(frame, previous, homography, transform)

    def remember(self, is_scenery: np.ndarray) -> None:
        """Which of the last frame's own depth was scenery, at half the working resolution."""
        self._near.remember(is_scenery)

    def _measured(
        self, frame: Frame, reading: DepthReading, inverse: np.ndarray, since: np.ndarray
    ) -> Frame:
        too_near = reading.too_near
        self.has_line |= reading.is_line
        if (
            not reading.is_line
            and (holes := self._near.update(frame, inverse, transforms.inverse(since))) is not None
        ):
            too_near = holes if too_near is None else too_near | holes
        if too_near is not None:
            too_near = too_near & ~frame.ignored_on(frame.grid)
            inverse = np.where(too_near, np.float32(APART * self._near.limit), inverse)
        return replace(
            frame,
            inverse_depth=None if reading.is_line else inverse,
            returns=inverse if reading.is_line else None,
            is_depth_new=True,
            depth_age=0.0,
            depth_gap=reading.gap,
            far_limit=0.0 if reading.is_line else self._near.farthest,
            near_limit=self._near.limit,
            too_near=too_near if too_near is not None and too_near.any() else None,
        )

    def _is_stuck(self, frame: Frame, fingerprint: int, inverse: np.ndarray) -> bool:
        """A simulator's depth stays the same too, but only while nothing moves."""
        if fingerprint != self._fingerprint or frame.grey.shape != self._picture.shape:
            self._fingerprint, self._picture = fingerprint, frame.grey
            return False
        change = cv2.absdiff(*(cv2.blur(each, (3, 3)) for each in (frame.grey, self._picture)))
        seen = inverse > 0
        return bool(share_of(seen, change > CHANGED) > CHANGED_SHARE)
