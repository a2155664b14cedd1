"""Find the regions that move on their own (Chiverton's Algorithm 1)."""

import cv2
import numpy as np

from contour_tracker_ros.bootstrap import extraction
from contour_tracker_ros.bootstrap.clusters import FEWEST, Cluster, ClusterFinder, Rejection
from contour_tracker_ros.bootstrap.depth_regions import moving_surfaces
from contour_tracker_ros.bootstrap.mesh import Mesh, alpha_hull, neighbours
from contour_tracker_ros.bootstrap.regions import FeatureRegion, Regions
from contour_tracker_ros.bootstrap.residuals import LEAST_OUTLIER, ResidualHistory
from contour_tracker_ros.bootstrap.standing import floating_clusters
from contour_tracker_ros.bootstrap.strips import Strips
from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.resampling import resized
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.result import Candidate, FeatureReport
from contour_tracker_ros.scene_motion.depth_change import APPEARED
from contour_tracker_ros.scene_motion.features import (
    FEWEST_FEATURES,
    Features,
    covered,
    depths_round,
)
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.scene_motion.two_view import TwoView
from contour_tracker_ros.settings import Settings

BAR_RANGE = 3.0  # of the score, between the least and the most sensitive setting
NEAR_MISS = 2.0  # of the score; clusters further below the bar are not worth reporting
FEWEST_WITHOUT_DEPTH = 12  # features that must seem to move there, to be worth a search
PART = 0.5  # share of a region's features below which a neighbour counts as a part of it
PART_GAP = 28.0  # working pixels
SHAPE_PERIOD = 2  # frames between the shapes of one region
RIM = 7  # working pixels round a moving surface, in which a feature's patch moves with it
DEPTH_REACH = 2  # working pixels; a feature this near a measured depth is left to depth


class Bootstrapper:
    def __init__(self, settings: Settings, run: int = 0) -> None:
        self.settings = settings
        self._run = run
        self.reset()

    def reset(self) -> None:
        self._residuals, self._finder = ResidualHistory(), ClusterFinder()
        self._regions, self._strips = Regions(), Strips()
        self._features, self._scale = Features(), 1.0
        self._clusters: list[Cluster] = []
        self._moving = np.zeros(0, bool)
        self._hulls: np.ndarray | None = None

    def update(self, frame: Frame, motion: SceneMotion) -> Proposals:
        """Group what the scene's motion does not explain, and cut out shapes."""
        if frame.restart:
            self.reset()
        hulls, shapes = np.zeros((2, *frame.grey.shape), np.uint16)
        if motion.previous:
            features = motion.features
            if motion.depth:
                hulls = resized(moving_surfaces(motion, motion.depth), *hulls.shape[::-1])
            self._features, self._scale, self._hulls = features, frame.scale, hulls
            self._moving = np.zeros(len(features.ids), bool)
            self._moving |= motion.rigid.moving if motion.rigid else False
            self._clusters = self._find_clusters(motion, hulls)
            self._regions.update(self._clusters, features, frame.step, self._bar)
            confirmed = self._regions.confirmed()
            for _, cluster in confirmed:
                self._moving[cluster.members] = True
            for region, core in _whole_objects(confirmed, features.points):
                self._propose(frame, region, features.points[core], hulls, shapes)
            if motion.line:
                self._strips.add_to(hulls, motion, motion.line)
        return Proposals(self._run, frame.fingerprint, frame.stamp, hulls, shapes)

    def movers(self) -> np.ndarray | None:
        """A mask of the last frame's regions, at the working resolution."""
        return None if self._hulls is None else self._hulls > 0

    def features(self) -> FeatureReport:
        """The features of the last frame."""
        features, scale = self._features, self._scale
        positions = (features.points + 0.5) * scale - 0.5
        return FeatureReport(
            features.ids, positions, features.filters.velocities * scale, self._moving
        )

    def candidates(self) -> list[Candidate]:
        """What seemed to move in the last frame, and was not proposed."""
        found, shown = [], self._moving.copy()
        for cluster in sorted(self._clusters, key=lambda each: -each.score):
            if cluster.score < self._bar - NEAR_MISS or shown[cluster.members].mean() > 0.5:
                continue
            shown[cluster.members] = True
            box = cv2.boundingRect(self._features.points[cluster.members])
            x, y, width, height = (each * self._scale for each in box)
            reason = "needs more frames" if cluster.score > self._bar else cluster.rejection.value
            found.append(Candidate((x, y, width, height), reason))
        return found

    @property
    def _bar(self) -> float:
        return BAR_RANGE * (0.5 - self.settings.sensitivity)

    def _find_clusters(self, motion: SceneMotion, surfaces: np.ndarray) -> list[Cluster]:
        features, view, eligible = (
            motion.features,
            motion.two_view,
            _without_depth(motion, surfaces),
        )
        if (
            view is None
            or len(eligible) < FEWEST_FEATURES
            or _depth_suffices(motion, view, eligible)
        ):
            self._residuals.clear()
            return []
        residuals, mesh = self._residuals.update(motion, view), Mesh.of(features.points)
        movers, held = self._regions.feedback(features, view.parallax, motion.frame.step)
        movers[neighbours(mesh, movers.nonzero()[0])] = True  # limbs seldom move like the body
        movers |= self._moving
        clusters = self._finder.find(motion, view, mesh, residuals, eligible, held, movers)
        return clusters + floating_clusters(motion, view, mesh, eligible)

    def _propose(
        self,
        frame: Frame,
        region: FeatureRegion,
        points: np.ndarray,
        hulls: np.ndarray,
        shapes: np.ndarray,
    ) -> None:
        """Paint the region's hull and shape, unless it is a part of one that is painted."""
        x, y = points.astype(int).T
        if np.count_nonzero(hulls[y, x]) > len(points) / 4:
            return
        hull = alpha_hull(points, hulls.shape) & (hulls == 0)
        if hull.any():
            hulls[hull] = region.id
            due, region.frames = region.frames % SHAPE_PERIOD == 0, region.frames + 1
            if due and (shape := self._admitted_shape(frame, region, hull)) is not None:
                shapes[shape] = region.id

    def _admitted_shape(
        self, frame: Frame, region: FeatureRegion, hull: np.ndarray
    ) -> np.ndarray | None:
        """The region's shape, if it passes the consistency test."""
        shape = extraction.extract(frame.small, hull, self.settings.shape_extraction)
        if shape is None:
            region.shapes.clear()
            return None
        centred = extraction.centred(shape)
        admitted = extraction.consistent(centred, region.shapes)
        region.shapes.append(centred)
        return shape if admitted else None


def _whole_objects(
    confirmed: list[tuple[FeatureRegion, Cluster]], points: np.ndarray
) -> list[tuple[FeatureRegion, np.ndarray]]:
    """Each region with its core. A few features right beside many are a limb of the same object."""
    objects: list[tuple[FeatureRegion, np.ndarray, list[np.ndarray]]] = []
    for region, cluster in confirmed:
        separate = cluster.rejection is Rejection.OVERHANG
        gaps = [
            _gap(points[cluster.members], points[members])
            if len(cluster.members) < PART * len(members) and not separate
            else np.inf
            for _, members, _ in objects
        ]
        if min(gaps, default=np.inf) < PART_GAP:
            if len(cluster.core) > len(cluster.members) / 2:  # or it is a wake
                objects[int(np.argmin(gaps))][2].append(cluster.core)
        else:
            objects.append((region, cluster.members, [cluster.core]))
    return [
        (region, np.concatenate(cores)) for region, _, cores in objects if len(cores[0]) >= FEWEST
    ]


def _gap(first: np.ndarray, second: np.ndarray) -> float:
    x, y = (first[:, None, axis] - second[:, axis] for axis in (0, 1))
    return float((x * x + y * y).min()) ** 0.5


def _depth_suffices(motion: SceneMotion, view: TwoView, eligible: np.ndarray) -> bool:
    """Whether there is depth, and hardly a feature without it seems to move."""
    if motion.rigid is None:
        return False
    off_line = (
        np.hypot(view.across, np.minimum(view.along, 0)) > 3 * view.line_noise + LEAST_OUTLIER
    )
    return bool(np.count_nonzero(eligible & off_line) < FEWEST_WITHOUT_DEPTH)


def _without_depth(motion: SceneMotion, surfaces: np.ndarray) -> np.ndarray:
    """The features that are left to the images. `surfaces` are the regions that depth found."""
    points, rigid, change = motion.features.points, motion.rigid, motion.depth
    if rigid is None or motion.frame.inverse_depth is None or change is None:
        return np.ones(len(points), bool)
    eligible, inverse = ~rigid.moving & ~rigid.still, motion.frame.inverse_depth
    eligible[eligible] = depths_round(inverse, points[eligible], DEPTH_REACH)[:, 2] == 0
    # What moves where depth shows no change lies behind glass, or is flat.
    unchanged = rigid.moving & covered(change.flags & APPEARED == 0, points / 2)
    eligible[unchanged] = depths_round(surfaces, points[unchanged], RIM)[:, 2] == 0
    return eligible
