"""Keep an object's whole extent, and notice when part of it is hidden (Yilmaz 2.4).

Zoom is no occlusion, since the measured motion scales the expected size. Nor is a change of pose,
since an occluder must also swallow what moves under it, and leave a thick piece missing.
"""

import numpy as np

from contour_tracker_ros.tracking.recovery import Recovery, recover
from contour_tracker_ros.tracking.sighting import Sighting
from contour_tracker_ros.tracking.window import Silhouette

ONSET = 0.13  # share of the object that is hidden when an occlusion begins
END = 0.08
SUSPICION = 0.05  # from this share on, the expected size hardly follows the visible one
WORST_FIT = 0.6  # a visible part that fits no known shape better is a new pose
MOSTLY_HIDDEN = 0.7  # so small a part need not fit anything
SHRINKING, GROWING, WARY = 0.1, 0.3, 0.03  # a frame; how the expected size follows the visible one
FORGIVING = 0.003  # the same under occlusion, so that a wrong size cannot last for ever


class Extent:
    """The whole object, hidden parts included."""

    def __init__(self, shape: Silhouette) -> None:
        self.whole, self.centre, self.size = shape, shape.centre, shape.size
        self.occluded = False
        self._swallowed: Silhouette | None = None

    def update(
        self, sighting: Sighting, shift: np.ndarray, zoom: float, shapes: np.ndarray
    ) -> None:
        """Move by `shift` and `zoom`, then compare with what was seen. `shapes` are known poses."""
        visible, expected = sighting.visible, self.whole.moved(shift)
        self.centre, self.size = self.centre + shift, self.size * zoom
        if not visible.area:
            self.whole, self.occluded = expected, True
            return
        missing = 1 - visible.area / self.size**2
        lost = missing if self.occluded else min(missing, self._swallow(sighting, shift))
        bar = END if self.occluded else ONSET
        if lost > bar:
            found = recover(visible, expected, self.centre, self.size, shapes)
            if found.hidden > bar and (found.fit > WORST_FIT or missing > MOSTLY_HIDDEN):
                self._hide(found, visible)
                return
        wary = lost > SUSPICION and not self.occluded
        self.whole, self.occluded = visible, False
        self.centre = self.centre + (visible.centre - self.centre) * (SHRINKING if wary else 1)
        rate = WARY if wary else SHRINKING if missing > 0 else GROWING
        self.size += (visible.size - self.size) * rate

    def _hide(self, found: Recovery, visible: Silhouette) -> None:
        self.whole, self.centre, self.occluded = found.whole, found.centre, True
        self.size = found.size + (visible.size - found.size) * FORGIVING
        self._swallowed = None

    def _swallow(self, sighting: Sighting, shift: np.ndarray) -> float:
        """The share of the object that has moved under something, and not come out."""
        window, under = sighting.visible.window, sighting.expected
        if self._swallowed:
            under = np.maximum(under, self._swallowed.moved(shift).on(window))
        # Where the object was a frame ago, what shows is uncovered background, not an occluder.
        free = (sighting.was_object & ~sighting.foreign) | sighting.visible.mask
        self._swallowed = Silhouette(window, np.where(free, np.minimum(under, -0.5), under))
        return self._swallowed.area / self.size**2
