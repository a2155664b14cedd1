"""Keep an object's whole extent, and notice when part of it is hidden (Yilmaz 2.4).

Zoom is no occlusion, since the measured motion scales the expected size. Nor is a change of pose,
since an occluder must also swallow what moves under it, and leave a thick piece missing.
"""

import cv2
import numpy as np

from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import Field
from contour_tracker_ros.segmentation.local_motion import fetch
from contour_tracker_ros.segmentation.measurement import Measurement
from contour_tracker_ros.tracks.recovery import Recovery, recover

ONSET = 0.13  # share of the object that is hidden when an occlusion begins
END = 0.08
POSE_ERROR = 0.12  # share of a recovered shape that may be wrong
RETREAT_REACH = np.ones((9, 9), np.uint8)
SLIVER = 2.0  # pixels
SUSPICION = 0.05  # from this share on, the expected size hardly follows the visible one
WORST_FIT = 0.6  # a visible part that fits no known shape better is a new pose
MOSTLY_HIDDEN = 0.7  # so small a part need not fit anything
SHRINKING, GROWING, WARY = 0.3, 0.1, 1.1  # s in which the expected size follows the visible one
FORGIVING = 11.0  # the same under occlusion, so that a wrong size cannot last for ever
LARGEST_TIME = 3.0  # s in which the largest size is forgotten


class AmodalShape:
    """The whole object, hidden parts included."""

    def __init__(self, shape: Silhouette) -> None:
        self.whole, self.centre, self.size = shape, shape.centre, shape.size
        self.largest = shape.size  # of late; it stays if `size` follows an outline that crumbles
        self.occluded = False
        self._ground: Field | None = None  # fixed to the scenery, during an occlusion
        self._swallowed: Silhouette | None = None

    def update(
        self,
        measurement: Measurement,
        shift: np.ndarray,
        zoom: float,
        shapes: np.ndarray,
        seconds: float,
    ) -> None:
        """Move by `shift` and `zoom`, then compare with what was seen. `shapes` are known poses."""
        visible, expected = measurement.visible, self.whole.moved(shift)
        self.centre, self.size = self.centre + shift, self.size * zoom
        self.largest = max(self.largest * zoom * np.exp(-seconds / LARGEST_TIME), self.size)
        if not visible.area:
            self.whole, self.occluded, self._ground = expected, True, None
            return
        if self.occluded:
            share = self._refuted(measurement, expected) * visible.window.scale**2 / self.size**2
            self.size *= 1 - max(min(share, 1) - POSE_ERROR, 0) * _rate(seconds, GROWING) / 2
        else:
            self._ground = None
        missing = 1 - visible.area / self.size**2
        lost = missing if self.occluded else min(missing, self._swallow(measurement, shift))
        if missing <= 0:  # nothing can have gone under anything
            self._swallowed = None
        bar = END if self.occluded else ONSET
        if lost > bar:
            found = recover(visible, expected, self.centre, self.size, shapes)
            if found.hidden > bar and (found.fit > WORST_FIT or missing > MOSTLY_HIDDEN):
                self._hide(found, visible, seconds)
                return
        wary = lost > SUSPICION and not self.occluded
        self.whole, self.occluded = visible, False
        self.centre = self.centre + (visible.centre - self.centre) * (
            _rate(seconds, SHRINKING) if wary else 1
        )
        rate = _rate(seconds, WARY if wary else SHRINKING if missing > 0 else GROWING)
        self.size += (visible.size - self.size) * rate

    def carry(self, shift: np.ndarray, whole: Silhouette | None = None) -> None:
        """Move without a measurement; in one piece, unless the new shape is given."""
        self.whole, self.centre = whole or self.whole.moved(shift), self.centre + shift

    def _hide(self, found: Recovery, visible: Silhouette, seconds: float) -> None:
        self.whole, self.centre, self.occluded = found.whole, found.centre, True
        self.size = found.size + (visible.size - found.size) * _rate(seconds, FORGIVING)
        self._swallowed = None

    def _refuted(self, measurement: Measurement, expected: Silhouette) -> int:
        """How many pixels contradict the occlusion.

        Nothing is hidden where depth shows something farther. Without depth, still scenery cannot
        both hide the object and be covered by it.
        """
        window, seen = measurement.visible.window, measurement.visible.mask
        hidden = (expected.on(window) > 0) & ~seen
        if measurement.depth and measurement.depth.decides:
            return int(np.count_nonzero(hidden & measurement.depth.farther))
        hidden &= (measurement.visible.phi < -SLIVER) & ~measurement.foreign
        past = np.zeros(window.shape, np.float32)
        if self._ground:
            past = fetch(self._ground.on(measurement.motion.past), measurement.motion.still)
        past[measurement.foreign] = 0
        # 1 is where the object has shown, and -1 where it was taken to be hidden.
        marks = (measurement.visible.phi > SLIVER) - hidden.astype(np.float32)
        self._ground = Field(window, np.where(np.abs(past) > 0.5, np.sign(past), marks))
        return int(np.count_nonzero(past * marks < -0.5))

    def _swallow(self, measurement: Measurement, shift: np.ndarray) -> float:
        """The share of the object that has moved under something, and not come out."""
        window, under = measurement.visible.window, measurement.expected
        if self._swallowed:
            under = np.maximum(under, self._swallowed.moved(shift).on(window))
        # Where the object was a frame ago, what shows is uncovered background, not an occluder.
        free = measurement.was_object & ~measurement.foreign
        # Nor is there one ahead of a limb that folds: the edge of still scenery does not advance.
        retreat = free & (measurement.expected > 0.5) & (measurement.visible.phi < -0.5)
        free |= cv2.dilate(retreat.view(np.uint8), RETREAT_REACH).view(bool) & ~measurement.foreign
        if depth := measurement.depth:
            free = (free & ~depth.nearer) | depth.farther
        free |= measurement.visible.mask
        self._swallowed = Silhouette(window, np.where(free, np.minimum(under, -0.5), under))
        return self._swallowed.area / self.size**2


def _rate(seconds: float, time_constant: float) -> float:
    return float(-np.expm1(-seconds / time_constant))
