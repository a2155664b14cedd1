"""Explain the features' motion between two frames as a rigid scene, with no depth.

A homography covers a still camera, rotation and a plane. The egomotion covers parallax.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.scene_motion.egomotion import Egomotion, fit_egomotion
from contour_tracker_ros.scene_motion.features import Features, scenery_weights, weighted_sample
from contour_tracker_ros.scene_motion.homography import fit_homography
from contour_tracker_ros.vision.compiled import kernel
from contour_tracker_ros.vision.linear import normal_equations, solve
from contour_tracker_ros.vision.statistics import median, select

FEWEST_FEATURES = 8
SAMPLE = 200  # features that the models are fitted to
BAND = 16  # working pixels; features that follow each other in a band this high are neighbours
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
    rays: np.ndarray  # (n, 2)
    along: np.ndarray  # its epipolar line, without the rotation; positive for a still point
    across: np.ndarray
    parallax_gain: np.ndarray  # `along` for each unit of nearness
    noise: float  # of `parallax`, between neighbours
    line_noise: float  # of `across`

    def nearness_of(self, plane: np.ndarray) -> np.ndarray:
        """Along each ray, for a plane whose nearness is this times (x/z, y/z, 1)."""
        return self.rays[:, 0] * plane[0] + self.rays[:, 1] * plane[1] + plane[2]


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
    after, before, shape = features.points, features.starts, frame.grey.shape
    if len(after) < FEWEST_FEATURES:
        return None
    # A bonnet or a caption stays where it is while the scene passes.
    speed = median(features.speeds)
    unfit = movers | (features.speeds < min(FIXED * speed, FIXED))
    weights = scenery_weights(after, unfit, shape)
    weights[features.coarse] *= COARSE_WEIGHT
    sample = weighted_sample(weights, SAMPLE)
    tolerance = PLANE_TOLERANCE + TOLERANCE_WITH_SPEED * speed
    homography = fit_homography(after.take(sample, axis=0), before.take(sample, axis=0), tolerance)
    if not _plausible(homography, shape):
        return None
    parallax = cv2.perspectiveTransform(after[None], homography)[0] - before
    noise = _noise_between_neighbours(after, parallax, shape) + LEAST_NOISE

    # Only near things show the direction of travel, and they may well be in the middle.
    weights += EVEN * weights.sum() / len(weights) * ~(unfit | features.coarse)
    sample = weighted_sample(weights, SAMPLE)
    now, then, focal = features.rays, features.start_rays, frame.working_camera.focal_length
    allowed = min(1.5 * noise, PLANE_TOLERANCE) + TOLERANCE_WITH_SPEED * speed
    egomotion = known or fit_egomotion(
        now[sample], then[sample], allowed / focal, expected, bool(frame.camera)
    )
    along, across, parallax_gain = egomotion.parallax(now, then) * focal
    _remove_skew(across, egomotion.direction, then, sample, 1.5 * noise)
    line_noise = 1.5 * median(np.abs(across)) + LEAST_NOISE
    return TwoView(
        homography, parallax, egomotion, now, along, across, parallax_gain, noise, line_noise
    )


@kernel
def _noise_between_neighbours(
    points: np.ndarray, parallax: np.ndarray, shape: tuple[int, int]
) -> float:
    """Neighbours have nearly the same parallax, so what they differ by is noise."""
    places = np.zeros((shape[0] // BAND + 1) * shape[1], np.int32)
    for k in range(len(points)):
        places[int(points[k, 1] / BAND) * shape[1] + int(points[k, 0])] = k + 1
    order, differences, count = np.empty(len(points) + 1, np.int32), np.empty(len(points)), 0
    for place in places:
        order[count] = place - 1
        count += int(place > 0)
    for n in range(count - 1):
        a, b = parallax[order[n]], parallax[order[n + 1]]
        differences[n] = np.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2)
    return select(differences, count - 1, 0.5)


@kernel
def _remove_skew(
    across: np.ndarray,
    direction: np.ndarray,
    rays: np.ndarray,
    sample: np.ndarray,
    tolerance: float,
) -> None:
    """Take from `across` what an affine warp explains, as a rolling shutter or a zoom makes."""
    basis, rows = np.empty((len(rays), 6)), np.empty((7, len(sample)))
    for k in range(len(rays)):
        x, y, terms = rays[k, 0], rays[k, 1], basis[k]
        u, v = direction[0] - x * direction[2], direction[1] - y * direction[2]
        length = np.sqrt(u * u + v * v) + 1e-9
        u, v = u / length, v / length
        terms[0], terms[1], terms[2], terms[3], terms[4], terms[5] = (
            u,
            u * x,
            u * y,
            v,
            v * x,
            v * y,
        )
    system, weights = np.zeros((6, 7)), np.empty(len(sample))
    for widening in 2, 1:
        for n, k in enumerate(sample):
            error = rows[6, n] = across[k]
            for i in range(6):
                rows[i, n], error = basis[k, i], error - system[i, 6] * basis[k, i]
            weights[n] = 1 / (1 + (error / (widening * tolerance)) ** 2) ** 2
        system = normal_equations(rows, weights, np.int64(6))
        for i in range(6):
            system[i, i] += 0.05
        solve(system)
    for k in range(len(rays)):
        for i in range(6):
            across[k] -= system[i, 6] * basis[k, i]


def _plausible(homography: np.ndarray, shape: tuple[int, ...]) -> bool:
    (g, h, one), volume = homography[2].tolist(), cv2.determinant(homography)
    cubes = [(g * x + h * y + one) ** 3 for x in (0, shape[1]) for y in (0, shape[0])]
    return max(cubes) / MOST_ZOOM**2 < volume < min(cubes) * MOST_ZOOM**2
