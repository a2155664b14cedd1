"""Keep an object's whole extent, and notice when part of it is hidden (Yilmaz 2.4).

Zoom is no occlusion, since the measured motion scales the expected size. Nor is a change of pose,
since an occluder must also swallow what moves under it, and leave a thick piece missing.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np

from contour_tracker_ros.geometry.resampling import Field
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.segmentation.measurement import Measurement
from contour_tracker_ros.tracks.recovery import Recovery, recover
from contour_tracker_ros.vision.compiled import Byte, f32, pixelwise
from contour_tracker_ros.vision.planes import fetch

ONSET = 0.15  # share of the object that is hidden when an occlusion begins
END = 0.08
POSE_ERROR = 0.12  # share of a recovered shape that may be wrong
RETREAT_REACH = np.ones((7, 7), np.uint8)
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
        shapes: Callable[[], np.ndarray],
        seconds: float,
    ) -> None:
        """Move by `shift` and `zoom`, and compare with what shows. `shapes` gives known poses."""
        visible, last = measurement.visible, self.whole
        self.centre, self.size = self.centre + shift, self.size * zoom
        self.largest = max(self.largest * zoom * math.exp(-seconds / LARGEST_TIME), self.size)
        if not visible.area:
            self.whole, self.occluded, self._ground = last.moved(shift), True, None
            return
        if self.occluded:
            share = (
                self._refuted(measurement, last.moved(shift))
                * visible.window.scale**2
                / self.size**2
            )
            self.size *= 1 - max(min(share, 1) - POSE_ERROR, 0) * _rate(seconds, GROWING) / 2
        else:
            self._ground = None
        missing = 1 - visible.area / self.size**2
        lost = missing
        if missing <= 0:  # nothing can have gone under anything
            self._swallowed = None
        elif not self.occluded:
            lost = min(missing, self._swallow(measurement, shift))
        bar = END if self.occluded else ONSET
        if lost > bar:
            expected, depth = last.moved(shift), measurement.depth
            if self._swallowed and not self.occluded and depth and depth.decides:
                # What goes under slowly is missing from the last outline and the newest poses.
                phi = np.maximum(expected.on(visible.window), self._swallowed.phi)
                expected = Silhouette(visible.window, phi)
            found = recover(visible, expected, self.centre, self.size, shapes())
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

    def carry(self, shift: np.ndarray) -> None:
        """Move in one piece, without a measurement."""
        self.whole, self.centre = self.whole.moved(shift), self.centre + shift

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
        seen, was_object, foreign = (
            measurement.visible.phi,
            measurement.was_object,
            measurement.foreign,
        )
        retreat = cv2.dilate(
            _retreats(was_object, foreign, measurement.expected, seen), RETREAT_REACH
        )
        depth, none = measurement.depth, np.zeros(window.shape, bool)
        nearer, farther = (depth.nearer, depth.farther) if depth else (none, none)
        phi = _hidden(under, seen, was_object, retreat, foreign, nearer, farther)
        self._swallowed = Silhouette(window, phi)
        return self._swallowed.area / self.size**2


@pixelwise
def _retreats(was_object: bool, foreign: bool, expected: float, seen: float) -> Byte:
    return was_object & (not foreign) & (expected > 0.5) & (seen < -0.5)


@pixelwise
def _hidden(
    under: float,
    seen: float,
    was_object: bool,
    retreat: int,
    foreign: bool,
    nearer: bool,
    farther: bool,
) -> float:
    """The level set of what may be under something, less where there is no occluder."""
    # Where the object was a frame ago, what shows is uncovered background. Nor is there an
    # occluder ahead of a limb that folds: the edge of still scenery does not advance.
    free = (was_object | (retreat > 0)) & (not foreign) & (not nearer)
    return min(under, f32(-0.5)) if free | farther | (seen > 0) else under


def _rate(seconds: float, time_constant: float) -> float:
    return -math.expm1(-seconds / time_constant)
