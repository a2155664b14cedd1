"""Explain the features' motion between two frames as a rigid scene, with no depth.

A homography covers a still camera, rotation and a plane. The egomotion covers parallax.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.transforms import inverse
from contour_tracker_ros.scene_motion.egomotion import Egomotion, fit_egomotion
from contour_tracker_ros.scene_motion.features import Features, scenery_weights
from contour_tracker_ros.vision.statistics import median

FEWEST_FEATURES = 8
SAMPLE = 200  # features that the models are fitted to
TRIALS = 200
PLANE_TOLERANCE = 0.4  # working pixels
TOLERANCE_WITH_SPEED = 0.03  # rolling shutter and lens distortion grow with the camera's speed
LEAST_NOISE = 0.03  # working pixels
FIXED = 0.1  # working pixels, and share of the typical step
COARSE_WEIGHT = 0.3  # of a feature that matched only at half the resolution
EVEN = 0.4  # times the mean weight that every sharp feature adds in the fit of the egomotion
MOST_ZOOM = 2.0  # of an area between two frames; a fit that says more has failed


@dataclass(frozen=True, eq=False)
class TwoView:
    """Each feature's step against the two models, in working pixels."""

    homography: np.ndarray  # the dominant motion, from this frame to the last one
    parallax: np.ndarray  # (n, 2): the step less the homography's
    egomotion: Egomotion
    rays: np.ndarray  # (n, 3)
    along: np.ndarray  # its epipolar line, without the rotation; positive for a still point
    across: np.ndarray
    lever: np.ndarray  # `along` for each unit of nearness
    noise: float  # of `parallax`, between neighbours
    line_noise: float  # of `across`


def fit_two_view(
    features: Features,
    movers: np.ndarray,
    frame: Frame,
    expected: list[Egomotion],
    known: Egomotion | None = None,
) -> TwoView | None:
    """`movers` marks the features known to move on their own. None if no model fits.

    The egomotion is fitted, starting from the `expected` ones, unless depth has made it `known`.
    """
    after, before, shape = features.points, features.points - features.steps, frame.grey.shape
    if len(after) < FEWEST_FEATURES:
        return None
    speeds = np.hypot(*features.steps.T)
    # A bonnet or a caption stays where it is while the scene passes.
    fixed = speeds < min(FIXED * (speed := median(speeds)), FIXED)
    weights = scenery_weights(after, movers | fixed, shape)
    weights *= np.where(features.coarse, COARSE_WEIGHT, 1)
    sample = _sample(weights)
    tolerance = PLANE_TOLERANCE + TOLERANCE_WITH_SPEED * speed
    homography, _ = cv2.findHomography(
        after[sample], before[sample], cv2.RANSAC, tolerance, maxIters=TRIALS
    )
    if homography is None or not _plausible(homography, shape):
        return None
    parallax = cv2.perspectiveTransform(after[None], homography)[0] - before
    # Neighbours have nearly the same parallax, so what they differ by is noise.
    order = np.lexsort((after[:, 0], after[:, 1] // 16))
    noise = median(np.hypot(*np.diff(parallax[order], axis=0).T)) + LEAST_NOISE

    # Only near things show the direction of travel, and they may well be in the middle.
    sample = _sample(weights + EVEN * weights.mean() * ~(movers | fixed | features.coarse))
    camera = frame.working_camera
    now, then, focal = camera.rays(after), camera.rays(before), camera.focal_length
    allowed = min(1.5 * noise, PLANE_TOLERANCE) + TOLERANCE_WITH_SPEED * speed
    egomotion = known or fit_egomotion(
        now[sample], then[sample], allowed / focal, expected, bool(frame.camera)
    )
    along, across, lever = egomotion.parallax(now, then) * focal
    across -= _skew(egomotion, then, across, sample, 1.5 * noise)
    line_noise = 1.5 * median(np.abs(across)) + LEAST_NOISE
    rays = np.column_stack([now, np.ones(len(now))])
    return TwoView(homography, parallax, egomotion, rays, along, across, lever, noise, line_noise)


def _sample(weights: np.ndarray) -> np.ndarray:
    running = np.cumsum(weights)
    return np.searchsorted(running, (np.arange(SAMPLE) + 0.5) / SAMPLE * running[-1])


def _skew(
    egomotion: Egomotion, rays: np.ndarray, across: np.ndarray, sample: np.ndarray, tolerance: float
) -> np.ndarray:
    """The part of `across` that an affine warp explains, as a rolling shutter or a zoom makes."""
    (x, y), (u, v) = rays.T, (egomotion.direction[:2] - rays * egomotion.direction[2]).T
    basis = np.array([u, u * x, u * y, v, v * x, v * y]) / (np.hypot(u, v) + 1e-9)
    terms, wanted, warp = basis[:, sample], across[sample], np.zeros(6)
    for widening in 2, 1:
        weighted = terms / (1 + ((wanted - warp @ terms) / (widening * tolerance)) ** 2) ** 2
        warp = inverse(weighted @ terms.T + 0.05 * np.eye(6)) @ (weighted @ wanted)
    return warp @ basis


def _plausible(homography: np.ndarray, shape: tuple[int, ...]) -> bool:
    scales = homography[2] @ [[0, shape[1], 0, shape[1]], [0, 0, shape[0], shape[0]], [1, 1, 1, 1]]
    zooms = cv2.determinant(homography) / (scales**3 + 1e-12)
    return bool(zooms.min() > MOST_ZOOM**-2 and zooms.max() < MOST_ZOOM**2)
