"""Explain the features' motion as a rigid scene, with no calibration.

A homography covers a still camera, rotation and a plane. Epipolar geometry covers parallax.
Both are fitted, and how well the rest of the scene obeys each decides what a departure is worth.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.bootstrap.mesh import Mesh
from contour_tracker_ros.vision.statistics import median

SAMPLE = 250  # features that the models are fitted to
TRIALS = 200
PLANE_TOLERANCE = 0.4  # working pixels
TOLERANCE_WITH_SPEED = 0.03  # rolling shutter and lens distortion grow with the camera's speed
LEAST_NOISE = 0.03  # working pixels
LEAST_DEPARTURE = 0.1  # working pixels, beyond the noise
WIDEST_GAP = 30.0  # working pixels of plain surface that a feature may stand for
CENTRE_WEIGHT = 0.15  # against 1.15 at the edge: what fills the middle is rarely scenery
MOVER_WEIGHT = 0.05
REFITS = 2


@dataclass(frozen=True, eq=False)
class Background:
    """What the rigid scene leaves unexplained of each feature's step, in working pixels."""

    parallax: np.ndarray  # (n, 2): the step less the homography's
    off_plane: np.ndarray  # its length
    off_epipolar: np.ndarray  # the distance from the epipolar line
    strain: np.ndarray  # how much the parallax differs along each edge of the mesh
    noise: float

    @property
    def leaves_plane(self) -> np.ndarray:
        return self.off_plane > 3 * self.noise + LEAST_DEPARTURE

    @property
    def leaves_epipolar_line(self) -> np.ndarray:
        return self.off_epipolar > 2 * self.noise + LEAST_DEPARTURE


def explain(mesh: Mesh, steps: np.ndarray, movers: np.ndarray) -> Background | None:
    """`movers` marks the features known to move on their own. None if no model fits."""
    after, before = mesh.points, mesh.points - steps
    sample = _sample(mesh, movers)
    tolerance = PLANE_TOLERANCE + TOLERANCE_WITH_SPEED * median(np.hypot(*steps.T))
    homography, _ = cv2.findHomography(
        before[sample], after[sample], cv2.RANSAC, tolerance, maxIters=TRIALS
    )
    if homography is None or not len(mesh.edges):
        return None
    parallax = after - cv2.perspectiveTransform(before[None], homography)[0]
    off_plane, strain = np.hypot(*parallax.T), mesh.across(parallax)
    noise = median(strain) + LEAST_NOISE
    # Where the epipolar geometry is undetermined, it cannot accuse any feature.
    off_epipolar = np.zeros_like(off_plane)
    fundamental = _fundamental(before[sample], after[sample], noise)
    if fundamental is not None:
        off_epipolar = _epipolar_distances(fundamental, before, after)
    return Background(parallax, off_plane, off_epipolar, strain, noise)


def _sample(mesh: Mesh, movers: np.ndarray) -> np.ndarray:
    """Features spread by the area that they stand for, so that rich texture has no more votes."""
    weights = mesh.mean_at_features(np.minimum(mesh.lengths, WIDEST_GAP)) ** 2 + 1
    outward = np.abs(2 * mesh.points / mesh.shape[::-1] - 1).max(axis=1)
    weights *= (CENTRE_WEIGHT + outward**2) * np.where(movers, MOVER_WEIGHT, 1)
    running = np.cumsum(weights)
    return np.searchsorted(running, (np.arange(SAMPLE) + 0.5) / SAMPLE * running[-1])


def _fundamental(before: np.ndarray, after: np.ndarray, noise: float) -> np.ndarray | None:
    fundamental, _ = cv2.findFundamentalMat(before, after, cv2.FM_RANSAC, noise, 0.99, TRIALS)
    if fundamental is None:
        return None
    for _ in range(REFITS):
        close = _epipolar_distances(fundamental, before, after) < 1.5 * noise
        if np.count_nonzero(close) > 8:
            refit, _ = cv2.findFundamentalMat(before[close], after[close], cv2.FM_8POINT)
            fundamental = fundamental if refit is None else refit
    return fundamental


def _epipolar_distances(
    fundamental: np.ndarray, before: np.ndarray, after: np.ndarray
) -> np.ndarray:
    a, b, c = fundamental[:3, :2] @ before.T + fundamental[:3, 2:]
    return np.abs(a * after[:, 0] + b * after[:, 1] + c) / (np.hypot(a, b) + 1e-12)
