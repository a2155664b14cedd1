"""Find the regions that move on their own (Chiverton's Algorithm 1)."""

import cv2
import numpy as np

from contour_tracker_ros.bootstrap import extraction
from contour_tracker_ros.bootstrap.clusters import Judge
from contour_tracker_ros.bootstrap.depth_regions import DepthRegions
from contour_tracker_ros.bootstrap.mesh import Mesh
from contour_tracker_ros.bootstrap.regions import Region, Regions
from contour_tracker_ros.frame import Frame
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.result import Candidate, FeatureReport
from contour_tracker_ros.scene_motion.features import Features
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.settings import Settings

FEWEST_FEATURES = 30  # with fewer, as before a plain wall, nothing can be said about the scene


class Bootstrapper:
    def __init__(self, settings: Settings, run: int = 0) -> None:
        self.settings = settings
        self._run = run
        self.reset()

    def reset(self) -> None:
        self._regions, self._judge, self._depth_regions = Regions(), Judge(), DepthRegions()
        self._features, self._scale = Features(), 1.0
        self._hulls: np.ndarray | None = None

    def update(self, frame: Frame, motion: SceneMotion) -> Proposals:
        """Group what the scene's motion does not explain, and cut out shapes."""
        if frame.restart:
            self.reset()
        hulls, shapes = np.zeros((2, *frame.grey.shape), np.uint16)
        if motion.previous:
            self._features, self._scale, self._hulls = motion.features, frame.scale, hulls
            self._search_depth(motion, hulls)
            self._search_features(motion, hulls, shapes)
        return Proposals(self._run, frame.fingerprint, frame.stamp, hulls, shapes)

    def movers(self) -> np.ndarray | None:
        """A mask of the last frame's regions, at the working resolution."""
        return None if self._hulls is None else self._hulls > 0

    def features(self) -> FeatureReport:
        """The features of the last frame."""
        features, scale = self._features, self._scale
        return FeatureReport(
            features.ids,
            (features.points + 0.5) * scale - 0.5,
            features.filters.velocities * scale,
            self._regions.movers(features),
        )

    def candidates(self) -> list[Candidate]:
        """What seemed to move in the last frame, and was not proposed."""
        return []

    def _search_depth(self, motion: SceneMotion, hulls: np.ndarray) -> None:
        self._depth_regions.update(motion)
        for region in self._depth_regions.all if motion.depth else ():
            if region.confirmed:
                mask = cv2.resize(region.mask.view(np.uint8), hulls.shape[::-1])
                hulls[mask > 0] = region.id

    def _search_features(self, motion: SceneMotion, hulls: np.ndarray, shapes: np.ndarray) -> None:
        frame, features, two_view = motion.frame, motion.features, motion.two_view
        if two_view is None or len(features.ids) < FEWEST_FEATURES:
            self._regions.update([], features, frame.step)
            return
        mesh = Mesh(features.points, frame.grey.shape)
        movers = self._regions.movers(features)
        held = self._regions.held(features, two_view.parallax, frame.step)
        movers[mesh.neighbours(movers)] = True  # limbs, which seldom move like the body
        clusters = self._judge.clusters(mesh, features.steps, two_view, held, movers)
        if motion.rigid:  # where there is depth, it decides
            clusters = [each for each in clusters if motion.rigid.still[each.members].mean() < 0.2]
        self._regions.update(clusters, features, frame.step)
        for region, members in self._regions.confirmed():
            # The largest comes first; a part of it is not another region.
            x, y = mesh.points[members].astype(int).T
            if hulls[y, x].any():
                continue
            hull = mesh.alpha_hull(members)
            if hull.any() and not hulls[hull].any():
                hulls[hull] = region.id
                if (shape := self._admitted_shape(frame, region, hull)) is not None:
                    shapes[shape] = region.id

    def _admitted_shape(self, frame: Frame, region: Region, hull: np.ndarray) -> np.ndarray | None:
        """The region's shape, if it passes the consistency test."""
        shape = extraction.extract(frame.small, hull, self.settings.shape_extraction)
        if shape is None:
            region.shapes.clear()
            return None
        centred = extraction.centred(shape)
        admitted = extraction.consistent(centred, region.shapes)
        region.shapes.append(centred)
        return shape if admitted else None
