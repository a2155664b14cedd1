"""Explain the features' motion as a rigid scene, with no calibration.

A homography covers a still camera, rotation and a plane. Epipolar geometry covers parallax.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.scene_motion.features import Features, scenery_weights
from contour_tracker_ros.vision.statistics import median

FEWEST_FEATURES = 8
SAMPLE = 250  # features that the models are fitted to
TRIALS = 200
PLANE_TOLERANCE = 0.4  # working pixels
TOLERANCE_WITH_SPEED = 0.03  # rolling shutter and lens distortion grow with the camera's speed
LEAST_NOISE = 0.03  # working pixels
LEAST_DEPARTURE = 0.1  # working pixels, beyond the noise
MOST_ZOOM = 2.0  # of an area between two frames; a fit that says more has failed
REFITS = 2


@dataclass(frozen=True, eq=False)
class TwoView:
    """What the rigid scene leaves unexplained of each feature's step, in working pixels."""

    homography: np.ndarray  # from this frame to the last one
    parallax: np.ndarray  # (n, 2): the step less the homography's
    off_plane: np.ndarray  # its length
    off_epipolar: np.ndarray  # the distance from the epipolar line
    noise: float

    @property
    def leaves_plane(self) -> np.ndarray:
        return self.off_plane > 3 * self.noise + LEAST_DEPARTURE

    @property
    def leaves_epipolar_line(self) -> np.ndarray:
        return self.off_epipolar > 2 * self.noise + LEAST_DEPARTURE


def fit_two_view(features: Features, movers: np.ndarray, shape: tuple[int, ...]) -> TwoView | None:
    """`movers` marks the features known to move on their own. None if no model fits."""
    after, before = features.points, features.points - features.steps
    if len(after) < FEWEST_FEATURES:
        return None
    running = np.cumsum(scenery_weights(after, movers, shape))
    sample = np.searchsorted(running, (np.arange(SAMPLE) + 0.5) / SAMPLE * running[-1])
    tolerance = PLANE_TOLERANCE + TOLERANCE_WITH_SPEED * median(np.hypot(*features.steps.T))
    homography, _ = cv2.findHomography(
        after[sample], before[sample], cv2.RANSAC, tolerance, maxIters=TRIALS
    )
    if homography is None or not _plausible(homography, shape):
        return None
    parallax = cv2.perspectiveTransform(after[None], homography)[0] - before
    # Neighbours have nearly the same parallax, so what they differ by is noise.
    order = np.lexsort((after[:, 0], after[:, 1] // 16))
    noise = median(np.hypot(*np.diff(parallax[order], axis=0).T)) + LEAST_NOISE
    # Where the epipolar geometry is undetermined, it cannot accuse any feature.
    off_epipolar = np.zeros(len(after))
    fundamental = _fundamental(before[sample], after[sample], noise)
    if fundamental is not None:
        off_epipolar = _epipolar_distances(fundamental, before, after)
    return TwoView(homography, parallax, np.hypot(*parallax.T), off_epipolar, noise)


def _plausible(homography: np.ndarray, shape: tuple[int, ...]) -> bool:
    scales = homography[2] @ [[0, shape[1], 0, shape[1]], [0, 0, shape[0], shape[0]], [1, 1, 1, 1]]
    zooms = cv2.determinant(homography) / (scales**3 + 1e-12)
    return bool(zooms.min() > MOST_ZOOM**-2 and zooms.max() < MOST_ZOOM**2)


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
