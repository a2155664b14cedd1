"""The camera's motion in metres, from features with depth. Odometry only suggests a start."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.transforms import inverse, rigid, twist_of
from contour_tracker_ros.scene_motion.features import Features, scenery_weights
from contour_tracker_ros.vision.compiled import kernel
from contour_tracker_ros.vision.statistics import median

FEWEST_INLIERS = 12
LEAST_SUPPORT = 0.2  # share of the features' weight that a fit must explain
AMPLE_SUPPORT = 0.6  # a start that explains this much needs no random search
PRIOR_CREDIT = 3.0  # a fit from odometry beats one with up to this many times its support
TOLERANCE = 0.5  # working pixels
TOLERANCE_WITH_SPEED = 0.03  # share of a typical step; for blur and rolling shutters
WIDENINGS = 8, 4, 2, 1, 1  # of the tolerance, in each round of refinement
NARROW = (1,) * 20  # the same from odometry; enough rounds for a wrong pose to reach the scenery
CONVERGED = 0.02  # of the tolerance
TRIALS, SAMPLE = 80, 150  # of the random search, and the features that it draws from
DEPTH_LIFE = 0.5  # s that features carry their depth through frames without any
EDGE_REACH = np.ones((5, 5), np.uint8)  # a feature may lie on any surface this near
DEPTH_ERROR = 0.1  # share of a feature's parallax that its depth's error may explain
DRIFT_TIME = 0.5  # s over which a feature's residuals are summed
LEAST_DRIFT = 0.8  # working pixels


@dataclass(frozen=True, eq=False)
class RigidFit:
    transform: np.ndarray  # 4x4, from this optical frame to the last one
    moving: np.ndarray  # the features that no still point at their depth explains
    still: np.ndarray  # those that have kept to the place of such a point


class _Fit(NamedTuple):
    support: float  # the inliers' share of the weight
    inliers: int
    transform: np.ndarray


class RigidEstimator:
    def __init__(self) -> None:
        self._ids = np.zeros(0, np.int64)
        # Of each feature: inverse depth, its least and its most; summed residual x, y; path; age.
        self._columns = np.zeros((0, 7))
        self._depth_time = -np.inf
        self._rate = np.zeros(6)  # the last twist, a second

    def update(
        self,
        features: Features,
        movers: np.ndarray,
        previous: Frame,
        frame: Frame,
        prior: np.ndarray | None,
    ) -> RigidFit | None:
        """`movers` marks features known to move, and `prior` is odometry's transform."""
        if previous.inverse_depth is not None:
            self._depth_time = previous.time
        if frame.camera is None or previous.time - self._depth_time > DEPTH_LIFE:
            return None
        start, camera = features.points - features.steps, frame.working_camera
        columns = self._inherited(features.ids)
        if previous.inverse_depth is not None:
            columns[:, :3] = _depths_at(previous.inverse_depth, start)
        self._ids, self._columns = features.ids, columns
        before, after = camera.rays(start), camera.rays(features.points)
        known = columns[:, 0] > 0
        if np.count_nonzero(known) < FEWEST_INLIERS:
            return None

        speeds = np.hypot(*features.steps.T)
        weights = scenery_weights(features.points, movers, frame.grey.shape)[known]
        if np.count_nonzero(known & ~movers) > 4 * FEWEST_INLIERS:
            weights *= ~movers[known]
        # Whatever fills the view is nearer than the scenery that shows round it.
        weights *= 1.2 - columns[known, 0].argsort().argsort() / len(weights)
        tolerance = (TOLERANCE + TOLERANCE_WITH_SPEED * median(speeds)) / camera.focal_length
        matches = np.column_stack([before, columns[:, 0], after])[known]
        guesses = None if prior is None else inverse(prior), rigid(self._rate * frame.step)
        forward = _fit(matches, weights / weights.sum(), tolerance, *guesses)
        if forward is None:
            return None
        self._rate = twist_of(forward) / frame.step

        residuals, zooms = _residuals(before, after, columns[:, :3], forward)
        columns[:, :3] *= zooms[:, None]
        columns[:, 3:6] *= np.exp(-frame.step / DRIFT_TIME)
        columns[known, 3:5] += residuals[known] * camera.focal_length
        columns[known, 5] += speeds[known]
        columns[known, 6] += frame.step
        fitting = known & ~movers & (np.hypot(*residuals.T) < 2 * tolerance)
        drift = np.hypot(columns[:, 3], columns[:, 4])
        bar = LEAST_DRIFT + 3 * median(drift[fitting]) + TOLERANCE_WITH_SPEED * columns[:, 5]
        still = known & (drift < bar / 2) & (columns[:, 6] > frame.step)
        return RigidFit(inverse(forward), known & (drift > bar), still)

    def _inherited(self, ids: np.ndarray) -> np.ndarray:
        columns = np.zeros((len(ids), 7))
        _, now, then = np.intersect1d(ids, self._ids, assume_unique=True, return_indices=True)
        columns[now] = self._columns[then]
        return columns


def _depths_at(inverse_depth: np.ndarray, points: np.ndarray) -> np.ndarray:
    x, y = np.rint(points).astype(int).T
    least, most = cv2.erode(inverse_depth, EDGE_REACH), cv2.dilate(inverse_depth, EDGE_REACH)
    return np.column_stack(
        [inverse_depth[y, x], least[y, x] * (1 - DEPTH_ERROR), most[y, x] * (1 + DEPTH_ERROR)]
    )


def _residuals(
    before: np.ndarray, after: np.ndarray, depths: np.ndarray, forward: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each ray less the nearest one that a still point may have, and its inverse depth's growth."""
    turned = before @ forward[:3, :2].T + forward[:3, 2]
    own, far, near = (turned + np.outer(each, forward[:3, 3]) for each in depths.T)
    far, near = (each[:, :2] / np.maximum(each[:, 2:], 1e-3) for each in (far, near))
    span, offset = near - far, after - far
    along = (offset * span).sum(axis=1) / ((span * span).sum(axis=1) + 1e-18)
    return offset - along.clip(0, 1)[:, None] * span, 1 / np.maximum(own[:, 2], 1e-3)


def _fit(
    matches: np.ndarray,
    weights: np.ndarray,
    tolerance: float,
    prior: np.ndarray | None,
    last: np.ndarray,
) -> np.ndarray | None:
    """The transform from the last optical frame to this one that most of the weight agrees with.

    A match is a ray and an inverse depth in the last frame, and a ray in this one.
    """
    fits = [_refined(last, matches, weights, tolerance)]
    if prior is not None:
        fit = _refined(prior, matches, weights, tolerance, NARROW)
        if fit.support < LEAST_SUPPORT:
            fit = _refined(prior, matches, weights, tolerance, held=True)
        # If the scenery is where odometry says, a mover with more features has no say.
        credit = PRIOR_CREDIT if fit.inliers >= FEWEST_INLIERS else 1
        fits.append(fit._replace(support=fit.support * credit))
    if max(each.support for each in fits) < AMPLE_SUPPORT:
        start = _random_search(matches, weights, tolerance)
        if start is not None:
            fits.append(_refined(start, matches, weights, tolerance))
    support, inliers, transform = max(fits, key=lambda each: each.support)
    return transform if support > LEAST_SUPPORT and inliers >= FEWEST_INLIERS else None


def _random_search(matches: np.ndarray, weights: np.ndarray, tolerance: float) -> np.ndarray | None:
    sample = matches[np.searchsorted(np.cumsum(weights), np.arange(0.5, SAMPLE) / SAMPLE)]
    points = np.column_stack([sample[:, :2], np.ones(len(sample))]) / sample[:, 2:3]
    found, turn, shift, _ = cv2.solvePnPRansac(
        points,
        sample[:, 3:].copy(),
        np.eye(3),
        np.zeros(4),
        iterationsCount=TRIALS,
        reprojectionError=2 * tolerance,
        flags=cv2.SOLVEPNP_AP3P,
    )
    return rigid(np.append(turn, shift)) if found and np.isfinite([turn, shift]).all() else None


def _refined(
    transform: np.ndarray,
    matches: np.ndarray,
    weights: np.ndarray,
    tolerance: float,
    widenings: tuple[int, ...] = WIDENINGS,
    held: bool = False,
) -> _Fit:
    """Gauss-Newton under a narrowing robust loss.

    The translation may be `held` while the loss is wide: odometry knows it, but not the shake.
    """
    for widening in widenings:
        system, support, inliers = _normal_equations(
            transform, matches, weights, tolerance * widening
        )
        damped = system[:, :6] + np.diag(np.repeat([1e-9, 1e-9 + (held and widening > 1)], 3))
        step = cv2.solve(damped, system[:, 6:].copy())[1][:, 0]
        transform = rigid(step) @ transform
        if widening == 1 and np.abs(step).max() < CONVERGED * tolerance:
            break
    return _Fit(support, inliers, transform)


@kernel
def _normal_equations(
    t: np.ndarray, matches: np.ndarray, weights: np.ndarray, tolerance: float
) -> tuple[np.ndarray, float, int]:
    system, support, inliers = np.zeros((6, 7)), 0.0, 0
    for k in range(len(matches)):
        a, b, near = matches[k, 0], matches[k, 1], matches[k, 2]
        zoom = 1 / max(t[2, 0] * a + t[2, 1] * b + t[2, 2] + t[2, 3] * near, 1e-3)
        x = (t[0, 0] * a + t[0, 1] * b + t[0, 2] + t[0, 3] * near) * zoom
        y = (t[1, 0] * a + t[1, 1] * b + t[1, 2] + t[1, 3] * near) * zoom
        near *= zoom
        across = (-x * y, 1 + x * x, -y, near, 0.0, -x * near, matches[k, 3] - x)
        down = (-1 - y * y, x * y, x, 0.0, near, -y * near, matches[k, 4] - y)
        fit = 1 / (1 + (across[6] ** 2 + down[6] ** 2) / tolerance**2)
        if fit > 0.2:  # within twice the tolerance
            support, inliers = support + weights[k], inliers + 1
        weight = weights[k] * fit * fit
        for i in range(6):
            for j in range(7):
                system[i, j] += weight * (across[i] * across[j] + down[i] * down[j])
    return system, support, inliers
