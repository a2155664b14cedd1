"""Estimate the scene's motion from whichever sensors each frame has."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from contour_tracker_ros.depth.sensor import RangeSensor
from contour_tracker_ros.frame import Frame
from contour_tracker_ros.scene_motion.depth_change import SCENERY, DepthHistory
from contour_tracker_ros.scene_motion.depth_consistency import DepthConsistency
from contour_tracker_ros.scene_motion.features import FEWEST_FEATURES, Features, covered
from contour_tracker_ros.scene_motion.monocular import Monocular, Travel, egomotion_of
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.scene_motion.odometry import Odometry
from contour_tracker_ros.scene_motion.rigid import RigidEstimator
from contour_tracker_ros.scene_motion.two_view import TwoView, fit_two_view

CURTAIN = 0.2  # share of the image's height
LONGEST_LOSS = 0.25  # s in which nothing can be found, as in a jolt, before that is reported
DEPTH_FIELDS = (
    "inverse_depth",
    "depth_age",
    "returns",
    "depth_gap",
    "far_limit",
    "near_limit",
    "too_near",
)


class SceneMotionEstimator:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._features, self._rigid = Features(), RigidEstimator()
        self._odometry, self._depths = Odometry(), DepthHistory()
        self._monocular, self._sensor = Monocular(), RangeSensor()
        self._consistency, self._lines = DepthConsistency(), DepthHistory()
        self._scenery: np.ndarray | None = None  # of the last frame, if depth gave its motion
        self._lost_for = 0.0
        self._previous: Frame | None = None
        self._view: TwoView | None = None

    def update(self, frame: Frame, movers: np.ndarray | None = None) -> SceneMotion:
        """`movers` masks what is known to move in the last frame, at the working resolution."""
        if frame.restart:
            self.reset()
        features, odometry, previous = self._features, self._odometry, self._previous
        if frame.repeated and previous:
            frame = replace(frame, **{name: getattr(previous, name) for name in DEPTH_FIELDS})
            return SceneMotion(frame, None, features, pose=odometry.pose, **self._status(frame))
        if movers is None or previous is None:
            movers = np.zeros(frame.grey.shape, bool)
        prior, view, rigid, travel = odometry.step(frame), None, None, Travel()

        if previous:
            features.follow(previous, frame, prior, self._scenery)
            tracked = covered(movers, features.starts)
            rigid = self._rigid.update(features, tracked, previous, frame, prior)
            known = egomotion_of(rigid.transform) if rigid else None
            expected = [] if prior is None or known else [egomotion_of(prior)]
            expected += [self._view.egomotion] if self._view else []
            view = fit_two_view(
                features, tracked | rigid.moving if rigid else tracked, frame, expected, known
            )
            if view and not rigid:
                bridging = odometry.pose is not None
                travel = self._monocular.measure(previous, frame, view, movers, prior, bridging)

        transform = odometry.update(frame, prior, rigid.transform if rigid else travel.transform)
        self._monocular.remember(frame, transform, odometry.pose)
        homography = view.homography if view else np.eye(3)
        if previous:
            self._consistency.update(frame, features, transform)
        is_contradicted = self._consistency.is_contradicted
        frame = self._sensor.update(frame, previous, homography, transform, is_contradicted)
        moving = features.points.compress(rigid.moving, axis=0) if rigid else features.points[:0]
        depth = self._depths.update(frame, transform, movers, moving)
        line = None
        if self._sensor.has_line:
            line = self._lines.update(_as_curtain(frame), transform, movers, moving)
        if depth and frame.is_depth_new:
            self._sensor.remember(depth.scenery() & ~movers[::2, ::2])
        ground = self._monocular.ground if self._depths.ground is None else self._depths.ground

        by_depth = depth is not None and transform is not None
        is_searchable = by_depth or (view is not None and len(features.ids) >= FEWEST_FEATURES)
        is_lost = previous and not is_searchable and not frame.problems
        self._lost_for = self._lost_for + frame.step if is_lost else 0.0
        self._previous, self._view = frame, view
        self._scenery = depth.flags & SCENERY > 0 if depth and rigid else None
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
            line,
            self._monocular.ground_scatter if self._depths.ground is None else 0.0,
            **self._status(frame),
        )

    def _status(self, frame: Frame) -> dict[str, Any]:
        problems = frame.problems | self._odometry.problems | self._sensor.problems
        if self._lost_for > LONGEST_LOSS:
            problems |= {"no_egomotion"}
        return {"problems": problems, "has_range_sensor": self._sensor.is_present}


def _as_curtain(frame: Frame) -> Frame:
    """With a line of returns for its depth. What they hit is taken to be upright."""
    if frame.returns is None:
        return replace(frame, inverse_depth=None)
    shape = [
        int(CURTAIN * side * abs(step)) | 1
        for side, step in zip(frame.grey.shape, frame.downward[::-1], strict=True)
    ]
    return replace(
        frame, inverse_depth=cv2.dilate(frame.returns, np.ones(shape, np.uint8)), depth_age=0.0
    )
