"""Tell whether a measured outline is really its object."""

import math

from contour_tracker_ros.frame import NEAR_SHARE, Frame
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.metric.location import is_cut_off
from contour_tracker_ros.models.appearance import Appearance
from contour_tracker_ros.segmentation.depth_cues import DepthEvidence
from contour_tracker_ros.segmentation.measurement import Measurement
from contour_tracker_ros.tracks.occlusion import AmodalShape

SPECK = 0.04  # share of the object below which it counts as wholly hidden
REMNANT = 0.1  # the same of its largest recent area, since its last parts may catch on scenery
SLIVER = 8.0  # working pixels
FAMILIAR = 0.45  # share of its colours that the object must have had
EXPOSED = 0.8  # share of a vanished object's place in which depth must see past it
CLEAR = 0.3  # confidence from which an outline counts fully as evidence


def verified(frame: Frame, seen: Silhouette, confidence: float, by_motion: float) -> float:
    """How far the image bears out a region, from 0 to 1. A clear outline does.

    What is near is often blurred, so for a large region of depth, motion in the image is enough.
    A small one may be a stereo mismatch on a plain surface, where the flow errs too.
    """
    nearness = min(seen.area / (NEAR_SHARE * math.prod(frame.size)), 1)
    return min(max(confidence / CLEAR, by_motion * nearness), 1) ** 3


def is_speck(
    frame: Frame, seen: Silhouette, amodal: AmodalShape, depth: DepthEvidence | None
) -> bool:
    if seen.area < SPECK * amodal.size**2:
        return True
    is_remnant = seen.area < REMNANT * amodal.largest**2
    if depth is None or not is_cut_off(frame, seen, None):
        return is_remnant
    # Registered depth ends short of the image's edge, where a last sliver would linger.
    is_sliver = seen.phi.max() * seen.window.scale < SLIVER * frame.scale
    return bool((is_sliver or is_remnant) and not depth.own[seen.mask].any())


def is_unfamiliar(measurement: Measurement, appearance: Appearance) -> bool:
    return appearance.object.familiarity_of(measurement.view, measurement.visible.mask) < FAMILIAR


def is_off_surface(seen: Silhouette, depth: DepthEvidence) -> bool:
    """Whether depth shows other things there. Holes say nothing."""
    others = (depth.nearer | depth.farther)[seen.mask].mean()
    return bool(depth.own[seen.mask].mean() < SPECK and others > 0.5)


def is_exposed(whole: Silhouette, seen: Silhouette, depth: DepthEvidence) -> bool:
    """Whether nothing hides the place where the object should be."""
    due = whole.on(seen.window) > 0
    return bool((due & depth.farther).sum() > EXPOSED * due.sum())
