"""Grow a new object from the bootstrapper's region, which may cover only a part of it."""

from dataclasses import replace

import numpy as np

from contour_tracker_ros.geometry.affine import Affine
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.segmentation.local_motion import shift_of
from contour_tracker_ros.segmentation.measurement import measure
from contour_tracker_ros.segmentation.prediction import Prediction
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.tracks.track import TrackedObject

ROUNDS = 3
STILL_GROWING = 1.2  # ratio of areas from one round to the next
LARGE = 0.03  # share of the image; so large a region is most of its object, and would only swell
SWELLING = 2.5  # the same ratio as STILL_GROWING, for such a region
LEAVING = 0.15  # s; what will be out of view by then is not worth a track
COARSENESS = 0.7  # share of a tracked object's pixels, since a birth takes several rounds
LEAST_RELIABILITY = 0.15  # of its motion; below this the dense flow does not confirm the features


def grow(
    settings: Settings,
    scene: SceneMotion,
    region: Silhouette,
    others: list[Prediction],
    pixels: float,
) -> TrackedObject | None:
    """A new track on all that moves with the region, or None if nothing does."""
    assert scene.previous
    pixels *= COARSENESS
    shift = np.asarray(shift_of(region, scene.frame, scene.previous))
    soon = region.centre - shift * LEAVING / scene.frame.step
    if (soon < 0).any() or (soon > scene.frame.size).any():
        return None
    track = TrackedObject(settings, scene, region, pixels)
    for _ in range(ROUNDS):
        past = track.visible.moved(shift)
        prediction = replace(
            track.expectation(scene), visible=past, whole=past, affine=Affine.translation(shift)
        )
        measurement = measure(scene, prediction, others, region, pixels)
        confirmed = (
            measurement.depth and prediction.depths
        ) or measurement.motion.reliability >= LEAST_RELIABILITY
        if not measurement.visible.area or not confirmed:
            return None
        track = TrackedObject(settings, scene, measurement.visible, pixels)
        small = past.area < LARGE * scene.frame.size[0] * scene.frame.size[1]
        most = STILL_GROWING if small else SWELLING
        if prediction.depths or 1 < measurement.visible.area / past.area < most:
            break
    track.start(scene, measurement)
    return track
