"""Find the regions that move on their own (Chiverton's Algorithm 1)."""

from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.bootstrap import extraction
from contour_tracker_ros.bootstrap.background import explain
from contour_tracker_ros.bootstrap.clusters import Cluster, Judge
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
        self._resting = False
        self._labels: tuple[np.ndarray, ...] = ()  # the last hulls and shapes

    def update(self, frame: Frame) -> Proposals:
        """Follow the features, group those that no rigid scene explains, and cut out shapes."""
        if frame.restart:
            self.reset()
        previous, self._previous = self._previous, frame
        hulls, shapes = np.zeros((2, *frame.grey.shape), np.uint16)
        proposals = Proposals(self._run, frame.fingerprint, frame.stamp, hulls, shapes)
        # A repeated image says nothing new, and must not count against what is moving.
        if previous is None or np.array_equal(previous.grey, frame.grey):
            return proposals
        # While all that moves is known, a search in every second frame is enough.
        self._resting = not self._resting and self._regions.all_proven()
        self._features.follow(previous, frame, replenish=not self._resting)
        if len(self._features.ids) < FEWEST_FEATURES:
            self._regions.update([], self._features)
        elif self._resting:
            self._carry(hulls, shapes)
        else:
            self._search(frame, hulls, shapes)
        self._labels = hulls, shapes
        return proposals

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

    def _search(self, frame: Frame, hulls: np.ndarray, shapes: np.ndarray) -> None:
        mesh = Mesh(self._features.points, frame.grey.shape)
        self._regions.update(self._clusters(mesh), self._features)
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

    def _carry(self, hulls: np.ndarray, shapes: np.ndarray) -> None:
        """Move the last frame's hulls and shapes with their features."""
        for region, step in self._regions.advance(self._features):
            matrix = np.column_stack([np.eye(2), step])
            for new, old in zip((hulls, shapes), self._labels, strict=True):
                if (mask := old == region.id).any():
                    moved = cv2.warpAffine(mask.view(np.uint8), matrix, mask.shape[::-1])
                    new[moved > 0] = region.id

    def _clusters(self, mesh: Mesh) -> list[Cluster]:
        features = self._features
        movers = self._regions.movers(features)
        background = explain(mesh, features.steps, movers)
        if background is None:
            return []
        held = self._regions.held(features, background.parallax)
        movers[mesh.neighbours(movers)] = True  # limbs, which seldom move like the body
        return self._judge.clusters(mesh, features.steps, background, held, movers)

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
