"""Estimate the scene's motion from whichever sensors each frame has."""

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.scene_motion.depth_change import DepthHistory
from contour_tracker_ros.scene_motion.features import Features, covered
from contour_tracker_ros.scene_motion.monocular import Monocular, Travel, egomotion_of
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.scene_motion.odometry import Odometry
from contour_tracker_ros.scene_motion.rigid import RigidEstimator
from contour_tracker_ros.scene_motion.two_view import TwoView, fit_two_view


class SceneMotionEstimator:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._features, self._rigid = Features(), RigidEstimator()
        self._odometry, self._depths = Odometry(), DepthHistory()
        self._monocular = Monocular()
        self._previous: Frame | None = None
        self._view: TwoView | None = None

    def update(self, frame: Frame, movers: np.ndarray | None = None) -> SceneMotion:
        """`movers` masks what is known to move in the last frame, at the working resolution."""
        if frame.restart:
            self.reset()
        features, odometry, previous = self._features, self._odometry, self._previous
        if frame.repeated and previous:
            return SceneMotion(frame, None, features, pose=odometry.pose, problems=self._all(frame))
        if movers is None or previous is None:
            movers = np.zeros(frame.grey.shape, bool)

        prior, view, rigid, travel = odometry.step(frame), None, None, Travel()
        if previous:
            features.follow(previous, frame, prior)
            tracked = covered(movers, features.starts)
            rigid = self._rigid.update(features, tracked, previous, frame, prior)
            known = egomotion_of(rigid.transform) if rigid else None
            expected = [] if prior is None or known else [egomotion_of(prior)]
            expected += [self._view.egomotion] if self._view else []
            view = fit_two_view(features, tracked, frame, expected, known)
            if view and not rigid:
                bridging = odometry.pose is not None
                travel = self._monocular.measure(previous, frame, view, movers, prior, bridging)
        transform = odometry.update(frame, prior, rigid.transform if rigid else travel.transform)
        self._monocular.remember(frame, transform, odometry.pose)
        moving = features.points.compress(rigid.moving, axis=0) if rigid else features.points[:0]
        depth = self._depths.update(frame, transform, movers, moving)
        ground = self._monocular.ground if self._depths.ground is None else self._depths.ground
        self._previous, self._view = frame, view
        return SceneMotion(
            frame,
            previous,
            features,
            view,
            travel,
            rigid,
            transform,
            ground,
            depth,
            odometry.pose,
            self._all(frame),
        )

    def _all(self, frame: Frame) -> frozenset:
        return frame.problems | self._odometry.problems
