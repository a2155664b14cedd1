"""Keep an object's whole extent, and notice when part of it is hidden (Yilmaz 2.4).

Zoom is no occlusion, since the measured motion scales the expected size. Nor is a change of pose,
since an occluder must also swallow what moves under it, and leave a thick piece missing.
"""

import numpy as np

from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.segmentation.measurement import Measurement
from contour_tracker_ros.tracks.recovery import Recovery, recover

ONSET = 0.13  # share of the object that is hidden when an occlusion begins
END = 0.08
POSE_ERROR = 0.12  # share of a recovered shape that may be wrong
SUSPICION = 0.05  # from this share on, the expected size hardly follows the visible one
WORST_FIT = 0.6  # a visible part that fits no known shape better is a new pose
MOSTLY_HIDDEN = 0.7  # so small a part need not fit anything
SHRINKING, GROWING, WARY = 0.3, 0.1, 1.1  # s in which the expected size follows the visible one
FORGIVING = 11.0  # the same under occlusion, so that a wrong size cannot last for ever


class AmodalShape:
    """The whole object, hidden parts included."""

    def __init__(self, shape: Silhouette) -> None:
        self.whole, self.centre, self.size = shape, shape.centre, shape.size
        self.occluded = False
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
        if not visible.area:
            self.whole, self.occluded = expected, True
            return
        if self.occluded and measurement.depth:
            # Where something farther shows, nothing of the object is hidden.
            absent = measurement.depth.farther & ~visible.mask & (expected.on(visible.window) > 0)
            share = np.count_nonzero(absent) * visible.window.scale**2 / self.size**2
            self.size *= 1 - max(min(share, 1) - POSE_ERROR, 0) * _rate(seconds, GROWING) / 2
        missing = 1 - visible.area / self.size**2
        lost = missing if self.occluded else min(missing, self._swallow(measurement, shift))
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

    def _swallow(self, measurement: Measurement, shift: np.ndarray) -> float:
        """The share of the object that has moved under something, and not come out."""
        window, under = measurement.visible.window, measurement.expected
        if self._swallowed:
            under = np.maximum(under, self._swallowed.moved(shift).on(window))
        # Where the object was a frame ago, what shows is uncovered background, not an occluder.
        free = measurement.was_object & ~measurement.foreign
        if depth := measurement.depth:
            free = (free & ~depth.nearer) | depth.farther
        free |= measurement.visible.mask
        self._swallowed = Silhouette(window, np.where(free, np.minimum(under, -0.5), under))
        return self._swallowed.area / self.size**2


def _rate(seconds: float, time_constant: float) -> float:
    return float(-np.expm1(-seconds / time_constant))
