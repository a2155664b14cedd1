"""Find the regions that move on their own (Chiverton's Algorithm 1)."""

from dataclasses import dataclass

import numpy as np

from contour_tracker_ros.bootstrap import extraction
from contour_tracker_ros.bootstrap.background import explain
from contour_tracker_ros.bootstrap.clusters import Judge
from contour_tracker_ros.bootstrap.features import Features
from contour_tracker_ros.bootstrap.mesh import Mesh
from contour_tracker_ros.bootstrap.regions import Region, Regions
from contour_tracker_ros.frame import Frame
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.settings import Settings

FEWEST_FEATURES = 30  # with fewer, as before a plain wall, nothing can be said about the scene


@dataclass(frozen=True, eq=False)
class FeatureReport:
    ids: np.ndarray  # (n,) int64
    positions: np.ndarray  # (n, 2) x, y in the input's pixels
    velocities: np.ndarray  # (n, 2) input pixels a second
    moving: np.ndarray  # (n,) bool: part of a region that moves on its own


class Bootstrapper:
    def __init__(self, settings: Settings, run: int = 0) -> None:
        self.settings = settings
        self._run = run
        self.reset()

    def reset(self) -> None:
        self._features, self._regions, self._judge = Features(), Regions(), Judge()
        self._previous: Frame | None = None

    def update(self, frame: Frame) -> Proposals:
        if frame.restart:
            self.reset()
        previous, self._previous = self._previous, frame
        hulls, shapes = np.zeros((2, *frame.grey.shape), np.uint16)
        # A repeated image says nothing new, and must not count against what is moving.
        if previous and not np.array_equal(previous.grey, frame.grey):
            self._features.follow(previous, frame)
            for region, hull in self._moving_regions(frame):
                # The largest comes first; a part of it is not another region.
                if not hulls[hull].any():
                    hulls[hull] = region.id
                    shapes[self._admitted_shape(frame, region, hull)] = region.id
        return Proposals(self._run, frame.fingerprint, frame.stamp, hulls, shapes)

    def features(self) -> FeatureReport:
        """The features of the last frame."""
        features, frame = self._features, self._previous
        scale, step = (frame.scale, frame.step) if frame else (1.0, 1.0)
        return FeatureReport(
            features.ids,
            (features.points + 0.5) * scale - 0.5,
            features.filters.velocities * (scale / step),
            self._regions.movers(features),
        )

    def _moving_regions(self, frame: Frame) -> list[tuple[Region, np.ndarray]]:
        features, regions = self._features, self._regions
        if len(features.ids) >= FEWEST_FEATURES:
            mesh = Mesh(features.points, frame.grey.shape)
            if background := explain(mesh, features.steps, regions.movers(features)):
                held = regions.held(features, background.parallax)
                regions.update(
                    self._judge.clusters(mesh, features.steps, background, held), features
                )
                found = [
                    each for each in regions.all if each.confirmed and each.members is not None
                ]
                return [(region, mesh.alpha_hull(region.members)) for region in found]
        regions.update([], features)
        return []

    def _admitted_shape(self, frame: Frame, region: Region, hull: np.ndarray) -> np.ndarray:
        """The region's shape if it passes the consistency test, else an empty mask."""
        shape = (
            extraction.extract(frame.small, hull, self.settings.shape_extraction)
            if hull.any()
            else None
        )
        if shape is None:
            region.shapes.clear()
            return np.zeros_like(hull)
        admitted = extraction.consistent(shape, region.shapes)
        region.shapes.append(shape)
        if len(region.shapes) > extraction.WITNESSES:
            region.shapes.popleft()
        return shape & admitted
