"""Keep a track's metric state while its range comes and goes."""

import math
from dataclasses import replace
from enum import IntEnum, auto

import numpy as np

from contour_tracker_ros.geometry.affine import Affine
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.metric import location
from contour_tracker_ros.metric.filter import UNKNOWN_SPEED, Location, MetricFilter
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.segmentation.depth_cues import DepthEvidence
from contour_tracker_ros.segmentation.measurement import Measurement
from contour_tracker_ros.segmentation.prediction import DepthRange

LONGEST_PREDICTION = 0.5  # s in view without a measurement, after which the range is unknown
REACH = 0.2  # m by which a limb may leave the depths that the object had
MOST_MARGIN = 0.15  # share of its depth; a wider search would find the scenery
NEAREST = 0.2  # m; a prediction that is nearer than this has no place in the image
PARTIAL_ERROR = 0.3  # m; flow beside an occluder is partly the occluder's
USUAL_SPEED = 1.5  # m/s, round a robot that stands
TRAFFIC = 1.5  # times the robot's own speed more
AT_LIMIT = 0.85  # share of the sensor's greatest range, from which an object may walk out of it
GAIT = 0.04  # share of its height by which a centroid bobs as legs open and close
GLIMPSE = 0.15  # share of an object that must show for a measure; less may be its occluder's edge
VELOCITY_SHOWN = 0.6  # share of an object that must show for its centroid to give a velocity
WHOLE = 0.8  # share of an object that must show for its centroid and its foot to be its own
OTHER_GROUND = 0.1  # share by which the ground's plane cannot change between frames
_IDENTITY = np.eye(3)


class _Source(IntEnum):
    FOOT = auto()
    LINE = auto()
    CARRIED = auto()  # depth of an earlier frame
    DEPTH = auto()


class Ranging:
    def __init__(self) -> None:
        self.filter: MetricFilter | None = None
        self._source = _Source.FOOT
        self.depths: DepthRange | None = None  # where a depth camera should find its surface
        self.radius = 0.0  # the greatest radius in metres that the object has shown
        self.scale_error = 0.0  # share by which the ground under its foot may be misplaced
        self._predicted: tuple[np.ndarray, float] | None = None  # shift in pixels, and zoom
        self._ground: np.ndarray | None = None  # on which its foot was last ranged
        self._unranged_for = 0.0
        self._is_beyond = self._was_at_limit = self._is_too_near = False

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
        return self.filter if self._source >= _Source.CARRIED else None

    @property
    def is_lacking(self) -> bool:
        """Whether it has no range, and may yet be within the range sensor's reach."""
        return self.filter is None and not self._is_beyond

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
        if camera and self.measured and min(before[2], after[2]) > NEAREST:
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
        # Carried depth does not know how far the object itself has come since. The filter does.
        is_carried = self.measured and not scene.frame.is_depth_new
        found = None if is_carried else self._locate(scene, shape, depth, shown)
        leap = self._leap(scene, found)
        if found is None or leap > 1 or (shown < GLIMPSE and not growing):
            self._miss(scene, whole, hidden=shown < GLIMPSE)
            if self.filter is None and scene.has_range_sensor:
                is_too_near = scene.frame.too_near is not None
                self._is_beyond = (
                    self._was_at_limit and not is_too_near or location.is_beyond_reach(scene, shape)
                )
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
        jumped = self._source is _Source.FOOT and (
            self._is_on_other_ground(scene) or location.foot_jumped(scene.frame, shape, motion)
        )
        is_partial = found.velocity is None and (shown < VELOCITY_SHOWN or jumped)
        # What is too near is put at a nominal range, and the step to or from that is no velocity.
        was_too_near, self._is_too_near = (
            self._is_too_near,
            location.is_too_near(scene.frame, found),
        )
        if self.filter and (is_partial or leap < -1 or self._is_too_near != was_too_near):
            self._unranged_for = 0.0
            self.filter.relocate(found)
            self._expect_depths()
        else:
            self._take(scene, found)
        if self.filter and self._is_too_near:
            self.filter.move_to(found.centroid)

    def _leap(self, scene: SceneMotion, found: Location | None) -> float:
        """How much farther than predicted a line's returns lie, as a share of what is possible.

        A line may pass between the legs, or hit what hides them. The nearer range is the safer.
        """
        if not (found and self.filter and self._source is _Source.LINE):
            return 0.0
        unknown_speed = min(math.sqrt(self.filter.velocity_covariance[2, 2]), USUAL_SPEED)
        possible = REACH + 3 * unknown_speed * self.filter.unmeasured_for
        return float(found.centroid[2] - self.filter.position[2]) / (possible + self.radius)

    def _is_on_other_ground(self, scene: SceneMotion) -> bool:
        """Another estimate of the ground moves every foot, and that is no velocity."""
        last, self._ground = self._ground, scene.ground
        if last is None or scene.ground is None:
            return False
        return math.dist(last, scene.ground) > OTHER_GROUND * math.hypot(*last)

    def _miss(self, scene: SceneMotion, whole: Silhouette, hidden: bool) -> None:
        # A hidden object is predicted for as long as its track lasts, unless a sensor has failed.
        self._unranged_for += scene.frame.step * bool(not hidden or scene.problems)
        if self._unranged_for > LONGEST_PREDICTION + 1e-6:
            self.filter, self._source, self.depths = None, _Source.FOOT, None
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
            self._take(scene, found)

    def _take(self, scene: SceneMotion, found: Location) -> None:
        self._unranged_for, self._ground = 0.0, scene.ground
        self.scale_error = scene.ground_scatter if self._source is _Source.FOOT else 0.0
        self._was_at_limit = found.centroid[2] * scene.frame.far_limit > AT_LIMIT
        self.radius = max(self.radius, found.radius)
        if self.filter is None:
            # A first difference of rough ranges says less than what is usual round such a robot.
            usual = USUAL_SPEED + TRAFFIC * scene.speed
            self.filter = MetricFilter(
                found, UNKNOWN_SPEED if self._source >= _Source.CARRIED else usual
            )
        else:
            self.filter.update(found)
        self._expect_depths()

    def _expect_depths(self) -> None:
        if self.filter and self.measured:
            near, far = self.filter.depth_range
            error = 2 * math.sqrt(self.filter.position_covariance[2, 2])
            margin = REACH + min(error, MOST_MARGIN * abs(far))
            self.depths = max(near - margin, NEAREST / 4), max(far + margin, NEAREST / 2)

    def _locate(
        self, scene: SceneMotion, shape: Silhouette, depth: DepthEvidence | None, shown: float
    ) -> Location | None:
        frame, found, source = scene.frame, None, _Source.FOOT
        if scene.depth and frame.inverse_depth is not None:
            first, noise = depth is None or not self.measured, scene.depth.noise
            found = location.by_depth(frame, frame.inverse_depth, noise, shape, depth, first)
            source = _Source.DEPTH if frame.is_depth_new else _Source.CARRIED
        elif frame.returns is not None:
            found, source = location.by_returns(frame, frame.returns, shape), _Source.LINE
        if found and source > self._source:  # a poorer source's error is no velocity
            self.filter, self._source = None, source
        if found or self._source > _Source.FOOT or shown < WHOLE:
            return found
        return location.by_foot(scene, shape)
