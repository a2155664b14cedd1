"""Keep a track's metric state while its range comes and goes."""

import math
from dataclasses import replace

import numpy as np

from contour_tracker_ros.geometry.affine import Affine
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.metric import location
from contour_tracker_ros.metric.filter import Location, MetricFilter
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.segmentation.depth_cues import DepthEvidence
from contour_tracker_ros.segmentation.measurement import Measurement
from contour_tracker_ros.segmentation.prediction import DepthRange

LONGEST_PREDICTION = 0.5  # s in view without a measurement, after which the range is unknown
REACH = 0.2  # m by which a limb may leave the depths that the object had
MOST_MARGIN = 0.15  # share of its depth; a wider search would find the scenery
NEAREST = 0.2  # m; a prediction that is nearer than this has no place in the image
PARTIAL_ERROR = 0.3  # m; flow beside an occluder is partly the occluder's
GAIT = 0.04  # share of its height by which a centroid bobs as legs open and close
GLIMPSE = 0.15  # share of an object that must show for a measure; less may be its occluder's edge
VELOCITY_SHOWN = 0.6  # share of an object that must show for its centroid to give a velocity
WHOLE = 0.8  # share of an object that must show for its centroid and its foot to be its own
_IDENTITY = np.eye(3)


class Ranging:
    def __init__(self) -> None:
        self.filter: MetricFilter | None = None
        self.from_depth = False  # and not from the foot
        self.depths: DepthRange | None = None  # where a depth camera should find its surface
        self.radius = 0.0  # the greatest radius in metres that the object has shown
        self._predicted: tuple[np.ndarray, float] | None = None  # shift in pixels, and zoom
        self._unranged_for = 0.0

    @property
    def sure_speed(self) -> float:
        """The speed in m/s, less its error."""
        if self.filter is None:
            return 0.0
        error = math.sqrt(self.filter.velocity_covariance.trace())
        return max(math.hypot(*self.filter.velocity.tolist()) - error / 2, 0.0)

    @property
    def measured(self) -> MetricFilter | None:
        """The filter, if a range sensor feeds it."""
        return self.filter if self.from_depth else None

    def may_be_at(self, depth: float | None) -> bool:
        return depth is None or self.depths is None or self.depths[0] < depth < self.depths[1]

    def predict(self, scene: SceneMotion, coasting: bool = True) -> None:
        """Move into the new optical frame, and on by the velocity if `coasting`."""
        self._predicted, camera = None, scene.frame.camera
        if self.filter is None:
            return
        before = self.filter.position.copy()
        transform = np.eye(4) if scene.transform is None else scene.transform
        self.filter.predict(transform, scene.frame.step if coasting else 0.0, scene.down)
        after, earlier = self.filter.position, self.depths
        self._expect_depths()
        if earlier and self.depths and not self.filter.has_velocity:  # it may keep pace with us
            self.depths = min(earlier[0], self.depths[0]), max(earlier[1], self.depths[1])
        if camera and self.from_depth and min(before[2], after[2]) > NEAREST:
            pixels = camera.project([before, after])
            self._predicted = pixels[1] - pixels[0], float(before[2] / after[2])

    def expected(self, centre: np.ndarray) -> Affine | None:
        """The affine map from this frame to the last one, where the object was at `centre`."""
        if self._predicted is None:
            return None
        shift, zoom = self._predicted
        return Affine(xx=1 / zoom, yy=1 / zoom).through(centre + shift, centre)

    def update(
        self,
        scene: SceneMotion,
        measurement: Measurement,
        whole: Silhouette,
        shown: float,
        growing: bool,
    ) -> None:
        """`whole` includes the hidden parts, and `shown` is the share that is visible."""
        shape, depth = measurement.visible, measurement.depth
        found = self._locate(scene, shape, depth, shown)
        if found is None or (shown < GLIMPSE and not growing):
            self._miss(scene, whole, hidden=shown < GLIMPSE)
            return
        # A centroid shifts as parts come into view, and a surface turns under a centroid that
        # stays. So the scene flow gives the velocity of what is growing, cut off or rigid.
        step, motion = None, measurement.motion
        cut_off = growing or shown < WHOLE or location.is_cut_off(scene.frame, shape, depth)
        if depth:
            inner = location.inner_surface(shape, motion, depth)
            if cut_off or location.is_rigid(inner, motion):
                step = location.scene_flow(scene, shape.window, inner, motion, depth.offset)
        if step is not None:
            covariance = found.covariance + (PARTIAL_ERROR * max(1 - shown, 0)) ** 2 * _IDENTITY
            found = Location(found.centroid, covariance, found.points, step / scene.frame.step)
            if self.filter is None:  # the flow says where it was, so it starts with a velocity
                self.filter = MetricFilter(replace(found, centroid=found.centroid - step))
                self.filter.predict(np.eye(4), scene.frame.step)
        elif scene.down is not None:
            bob = scene.down * (GAIT * found.extent(scene.down))
            found = Location(found.centroid, found.covariance + bob[:, None] * bob, found.points)
        if self.filter and found.velocity is None and shown < VELOCITY_SHOWN:
            self._unranged_for = 0.0
            self.filter.relocate(found)
        else:
            self.take(found)

    def _miss(self, scene: SceneMotion, whole: Silhouette, hidden: bool) -> None:
        # A hidden object is predicted for as long as its track lasts, unless a sensor has failed.
        self._unranged_for += scene.frame.step * bool(not hidden or scene.problems)
        if self._unranged_for > LONGEST_PREDICTION + 1e-6:
            self.filter, self.from_depth, self.depths = None, False, None
        elif hidden and self.filter and scene.frame.camera and self.filter.position[2] > 0:
            # The last glimpse was of its trailing edge.
            ray = np.append(scene.frame.camera.rays(whole.centre), 1)
            self.filter.move_to(ray * self.filter.position[2])

    def relocate(self, scene: SceneMotion, shape: Silhouette) -> None:
        """The outline was set from outside, or two were joined."""
        found = self._locate(scene, shape, None, 1.0)
        if found and self.filter:
            self.filter.relocate(found)
            self._expect_depths()
        elif found:
            self.take(found)

    def take(self, found: Location, age: float = 0.0) -> None:
        self._unranged_for = age
        self.radius = max(self.radius, found.radius)
        if self.filter is None:
            self.filter = MetricFilter(found)
        else:
            self.filter.update(found, age)
        self._expect_depths()

    def take_late(self, found: Location, age: float) -> None:
        """A measurement from depth that is `age` seconds old."""
        if not self.from_depth:
            self.filter, self.from_depth = None, True
        self.take(found, age)

    def _expect_depths(self) -> None:
        if self.filter and self.from_depth:
            near, far = self.filter.depth_range
            error = 2 * math.sqrt(self.filter.position_covariance[2, 2])
            margin = REACH + min(error, MOST_MARGIN * abs(far))
            self.depths = max(near - margin, NEAREST / 4), max(far + margin, NEAREST / 2)

    def _locate(
        self, scene: SceneMotion, shape: Silhouette, depth: DepthEvidence | None, shown: float
    ) -> Location | None:
        frame, found, first = scene.frame, None, depth is None or not self.from_depth
        if scene.depth and frame.inverse_depth is not None:
            found = location.by_depth(
                frame, frame.inverse_depth, scene.depth.noise, shape, depth, first
            )
        if found and not self.from_depth:
            self.filter, self.from_depth = None, True  # the foot's error is no velocity
        if found or self.from_depth or shown < WHOLE:
            return found
        return location.by_foot(scene, shape)
