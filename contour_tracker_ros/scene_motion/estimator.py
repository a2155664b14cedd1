"""Estimate the scene's motion from whichever sensors each frame has."""

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.scene_motion.depth_change import DepthHistory
from contour_tracker_ros.scene_motion.features import Features
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.scene_motion.odometry import Odometry
from contour_tracker_ros.scene_motion.rigid import RigidEstimator
from contour_tracker_ros.scene_motion.two_view import fit_two_view


class SceneMotionEstimator:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._features, self._rigid = Features(), RigidEstimator()
        self._odometry, self._depths = Odometry(), DepthHistory()
        self._previous: Frame | None = None

    def update(self, frame: Frame, movers: np.ndarray | None = None) -> SceneMotion:
        """`movers` masks what is known to move in the last frame, at the working resolution."""
        if frame.restart:
            self.reset()
        features, odometry, previous = self._features, self._odometry, self._previous
        if frame.repeated and previous:
            return SceneMotion(frame, None, features, pose=odometry.pose, problems=self._all(frame))
        if movers is None or previous is None:
            movers = np.zeros(frame.grey.shape, bool)

        prior, two_view, rigid = odometry.step(frame), None, None
        if previous:
            features.follow(previous, frame, prior)
            x, y = np.rint(features.points - features.steps).astype(int).T
            two_view = fit_two_view(features, movers[y, x], frame.grey.shape)
            rigid = self._rigid.update(features, movers[y, x], previous, frame, prior)
        transform = odometry.update(frame, rigid.transform if rigid else None)
        moving = features.points[rigid.moving] if rigid else features.points[:0]
        depth = self._depths.update(frame, transform, movers, moving)
        self._previous = frame
        return SceneMotion(
            frame,
            previous,
            features,
            two_view,
            rigid,
            transform,
            self._depths.ground,
            depth,
            odometry.pose,
            self._all(frame),
        )

    def _all(self, frame: Frame) -> frozenset:
        return frame.problems | self._odometry.problems
