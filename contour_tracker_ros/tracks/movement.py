"""Predict and measure how a track moves in the image, with its range where it has one."""

import math

import numpy as np

from contour_tracker_ros.geometry.affine import Affine
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.metric.location import foot
from contour_tracker_ros.metric.ranging import GLIMPSE, Ranging
from contour_tracker_ros.models.motion import MotionModel
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.segmentation.measurement import Measurement
from contour_tracker_ros.tracks.occlusion import AmodalShape

MOST_ZOOM = 3.0  # e-folds of size a second


class Movement(MotionModel):
    def __init__(self) -> None:
        super().__init__()
        self.reliability = 1.0  # when the object last showed whole

    def replaced_by(self, other: "Movement") -> "Movement":
        """A new part has better velocities, but its reliability may not be measured yet."""
        other.reliability = self.reliability
        return other

    def expected(
        self, scene: SceneMotion, ranging: Ranging, centre: np.ndarray, hidden: bool
    ) -> Affine:
        """The map from this frame to the last one, where the object was at `centre`."""
        if hidden and (affine := ranging.expected(centre)) is not None:
            return affine
        return self.predict(scene.affine_at(centre), centre, scene.frame.step, hidden)

    def advance(
        self,
        scene: SceneMotion,
        ranging: Ranging,
        measurement: Measurement,
        last: Silhouette,
        amodal: AmodalShape,
    ) -> tuple[np.ndarray, float]:
        """Return the whole object's shift and zoom. `last` was visible in the last frame."""
        seconds, whole_area = scene.frame.step, amodal.size**2
        measurable = min(measurement.visible.area, last.area) > GLIMPSE * whole_area
        if measurable:
            anchor, forward = last.centre, measurement.motion.affine.inverse()
            self.measure(scene, ranging, measurement, last.area / whole_area)
        else:
            anchor = amodal.whole.centre
            forward = self.expected(scene, ranging, anchor, not last.area).inverse()
        if measurable and not amodal.occluded:
            self.reliability, zoom = measurement.motion.reliability, forward.zoom
        else:  # a part's stretch says little about the whole, and a still part may be the occluder
            self.update_warp(Affine(), seconds)
            by_range = ranging.expected(anchor)
            zoom = 1 / (scene.affine_at(anchor) if by_range is None else by_range).zoom
        most = math.exp(MOST_ZOOM * min(seconds, 1))
        return forward(anchor) - anchor, min(max(zoom, 1 / most), most)

    def measure(
        self, scene: SceneMotion, ranging: Ranging, measurement: Measurement, shown: float
    ) -> None:
        """Take in the step of the visible part, which is this share of the object."""
        seen, affine, seconds = measurement.visible, measurement.motion.affine, scene.frame.step
        centre, still = seen.centre, None
        dominant, was = scene.affine_at(centre)(centre), affine(centre)
        self.update_warp(affine, seconds)
        if metric := ranging.measured:
            still = scene.still_point(centre, metric.position[2])
        elif (lowest := foot(scene.frame, seen)) is not None:
            still = scene.standing_point(centre, lowest)
        own = (dominant if still is None else still) - was
        self.update(dominant - was, own, seconds, min(shown, 1) ** 2)
