"""What every later stage is told about the static scene."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.affine import Affine
from contour_tracker_ros.result import Problem
from contour_tracker_ros.scene_motion.depth_change import DepthChange
from contour_tracker_ros.scene_motion.features import Features
from contour_tracker_ros.scene_motion.monocular import Travel
from contour_tracker_ros.scene_motion.rigid import RigidFit
from contour_tracker_ros.scene_motion.two_view import TwoView


@dataclass(frozen=True, eq=False)
class SceneMotion:
    """How the static scene moved between two frames. Maps run from this frame to the last one.

    It holds until the estimator's next update.
    """

    frame: Frame
    previous: Frame | None  # None for a first or a repeated frame
    features: Features
    two_view: TwoView | None = None  # from the images alone; None with too few features
    travel: Travel = field(default_factory=Travel)  # the same; empty where depth is used
    rigid: RigidFit | None = None  # from features with depth
    transform: np.ndarray | None = None  # 4x4 in metres, between the two optical frames
    ground: np.ndarray | None = None  # its inverse depth in 1/m is this times (x/z, y/z, 1)
    depth: DepthChange | None = None
    pose: np.ndarray | None = None  # the caller's, bridged through gaps
    line: DepthChange | None = None  # the same as `depth`, for a line of returns
    ground_scatter: float = 0.0  # of the planes that one camera's `ground` is the mean of
    problems: frozenset[Problem] = field(default_factory=frozenset)
    has_range_sensor: bool = False

    @cached_property
    def down(self) -> np.ndarray | None:
        """The unit vector towards the ground, in the optical frame."""
        return None if self.ground is None else self.ground / math.hypot(*self.ground)

    @property
    def speed(self) -> float:
        """The camera's, in m/s; 0 if it is not known."""
        return (
            0.0 if self.transform is None else math.hypot(*self.transform[:3, 3]) / self.frame.step
        )

    @property
    def upright_axis(self) -> int:
        """The image's axis along which things stand: that of the floor's normal, if it is seen."""
        x, y, *_ = self.frame.downward if self.down is None else self.down
        return int(abs(y) >= abs(x))

    def affine_at(self, point: np.ndarray) -> Affine:
        """The scene's dominant motion round a point, in the input's pixels."""
        return Affine.tangent(self._homography, point)

    @cached_property
    def _homography(self) -> np.ndarray:
        return self.frame.in_input(self.two_view.homography) if self.two_view else np.eye(3)

    def still_point(self, point: np.ndarray, depth: float) -> np.ndarray | None:
        """Where a still point at this pixel and depth was, or None if that is not known."""
        camera = self.frame.camera
        if camera is None or self.transform is None:
            return None
        [(x, y)] = camera.rays(point).tolist()
        return camera.project((self.transform @ (x * depth, y * depth, depth, 1))[:3])[0]

    def standing_point(self, point: np.ndarray, foot: np.ndarray) -> np.ndarray | None:
        """Where a pixel was if it is part of a still, upright thing with its foot at `foot`."""
        if (depth := self.ground_depth(foot)) is not None:
            return self.still_point(point, depth)
        if self.two_view is None or self.travel.ground is None:
            return None
        camera, grid = self.frame.working_camera, self.frame.grid
        rays = camera.rays(grid.from_input(np.array([point, foot])))
        nearness = self.travel.ground @ np.append(rays[1], 1)
        if nearness < 0:  # above the horizon
            return None
        earlier = self.two_view.egomotion.earlier(rays[:1], nearness)
        return grid.to_input(camera.project(earlier)[0])

    def ground_depth(self, point: np.ndarray) -> float | None:
        """The depth of the ground at a pixel in metres, or None where that is not known."""
        if self.frame.camera is None or self.ground is None:
            return None
        near = float(self.ground @ np.append(self.frame.camera.rays(point), 1))
        return 1 / near if near > 0.03 * math.hypot(*self.ground) else None
