"""The camera's motion in metres, from features with depth. Odometry only suggests a start."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.transforms import inverse, rigid, twist_of
from contour_tracker_ros.scene_motion.features import (
    Features,
    covered,
    depths_round,
    scenery_weights,
    weighted_sample,
)
from contour_tracker_ros.vision.compiled import f32, kernel, subroutine
from contour_tracker_ros.vision.linear import normal_equations, product, rodrigues, solve
from contour_tracker_ros.vision.statistics import median, select

FEWEST_INLIERS = 12
LEAST_SUPPORT = 0.2  # share of the features' weight that a fit must explain
AMPLE_SUPPORT = 0.6  # a start that explains this much needs no random search
PRIOR_CREDIT = 3.0  # a fit from odometry beats one with up to this many times its support
TOLERANCE = 0.5  # working pixels
TOLERANCE_WITH_SPEED = 0.03  # share of a typical step; for blur and rolling shutters
WIDENINGS = np.array([8.0, 4, 2, 1, 1])  # of the tolerance, in each round of refinement
NARROW = np.ones(20)  # the same from odometry; enough rounds for a wrong pose to reach the scenery
CONVERGED = 0.02  # of the tolerance
TRIALS, SAMPLE = 80, 150  # of the random search, and the features that it draws from
LEAST_REACHED = 0.3  # share of the features' weight that must have a depth
EDGE_REACH = 2  # working pixels; a feature may lie on any surface this near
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
        # Of each feature: inverse depth, its least and its most; summed residual x, y; path; age.
        self._columns: np.ndarray | None = None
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
        if frame.camera is None or previous.inverse_depth is None:
            self._columns = None
            return None
        last, focal = self._columns, frame.working_camera.focal_length
        columns = self._columns = (
            np.zeros((len(movers), 7)) if last is None else features.inherited(last)
        )
        depths = depths_round(previous.inverse_depth, features.starts, EDGE_REACH)
        columns[:, :3] = depths * (1, 1 - DEPTH_ERROR, 1 + DEPTH_ERROR)
        if previous.too_near is not None:
            columns[covered(previous.too_near, features.starts), :3] = 0
        known, weights = (
            columns[:, 0] > 0,
            scenery_weights(features.points, movers, frame.grey.shape),
        )
        # Where depth reaches little of the scene, what it does reach may well be the movers.
        if (
            np.count_nonzero(known) < FEWEST_INLIERS
            or weights @ known < LEAST_REACHED * weights.sum()
        ):
            return None
        weights = weights[known]
        if np.count_nonzero(known & ~movers) >= FEWEST_INLIERS:
            weights *= ~movers[known]
        rays = features.start_rays, features.rays
        matches = np.array([*rays[0].T, columns[:, 0], *rays[1].T], np.float32).compress(known, 1)
        # Whatever fills the view is nearer than the scenery that shows round it.
        weights[matches[2].argsort()] *= 1.2 - np.arange(len(weights)) / len(weights)
        tolerance = (TOLERANCE + TOLERANCE_WITH_SPEED * median(features.speeds)) / focal
        guesses = None if prior is None else inverse(prior), rigid(self._rate * frame.step)
        forward = fit_rigid(matches, weights / weights.sum(), tolerance, *guesses)
        if forward is None:
            return None
        self._rate = twist_of(forward) / frame.step
        scales = frame.step, focal, tolerance
        moving, still = _classify(columns, *rays, features.speeds, movers, forward, *scales)
        return RigidFit(inverse(forward), moving, still)


@kernel
def _classify(
    columns: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    speeds: np.ndarray,
    movers: np.ndarray,
    forward: np.ndarray,
    seconds: float,
    focal: float,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Add each feature's residual to its row, and say which move and which are still."""
    drifts, fitting, count = np.empty(len(columns)), np.empty(len(columns)), 0
    kept = np.exp(-seconds / DRIFT_TIME)
    for k in range(len(columns)):
        row, a, b = columns[k], before[k, 0], before[k, 1]
        # The residual is from the nearest ray that a still point at such a depth may have.
        (x, y, _), (u, v, _) = _moved(forward, a, b, row[1]), _moved(forward, a, b, row[2])
        u, v, x, y = u - x, v - y, after[k, 0] - x, after[k, 1] - y
        along, known = min(max((x * u + y * v) / (u * u + v * v + 1e-18), 0), 1), row[0] > 0
        x, y = (x - along * u) * known, (y - along * v) * known
        row[3], row[4] = row[3] * kept + x * focal, row[4] * kept + y * focal
        row[5], row[6] = row[5] * kept + speeds[k] * known, row[6] + seconds * known
        drifts[k] = fitting[count] = np.sqrt(row[3] ** 2 + row[4] ** 2)
        count += known and not movers[k] and x * x + y * y < (2 * tolerance) ** 2
    moving, still = np.empty(len(columns), np.bool_), np.empty(len(columns), np.bool_)
    least = LEAST_DRIFT + 3 * select(fitting, count, 0.5)
    for k in range(len(columns)):
        bar, known = least + TOLERANCE_WITH_SPEED * columns[k, 5], columns[k, 0] > 0
        moving[k] = known & (drifts[k] > bar)
        still[k] = known & (drifts[k] < bar / 2) & (columns[k, 6] > seconds)
    return moving, still


@subroutine
def _moved(t: np.ndarray, a: float, b: float, near: float) -> tuple[float, float, float]:
    """A point's ray after a transform, and the growth of its inverse depth."""
    zoom = f32(1) / max(t[2, 0] * a + t[2, 1] * b + t[2, 2] + t[2, 3] * near, f32(1e-3))
    x = (t[0, 0] * a + t[0, 1] * b + t[0, 2] + t[0, 3] * near) * zoom
    return x, (t[1, 0] * a + t[1, 1] * b + t[1, 2] + t[1, 3] * near) * zoom, zoom


def fit_rigid(
    matches: np.ndarray,
    weights: np.ndarray,
    tolerance: float,
    prior: np.ndarray | None,
    last: np.ndarray,
) -> np.ndarray | None:
    """The transform from the last optical frame to this one that most of the weight agrees with.

    Each float32 column of `matches` is a ray and an inverse depth in the last frame, and a ray in
    this one.
    """

    def refined(start: np.ndarray, widenings: np.ndarray = WIDENINGS, held: bool = False) -> _Fit:
        return _Fit(*_refine(start, matches, weights, tolerance, widenings, held))

    fits = [refined(last)]
    if prior is not None:
        fit = refined(prior, NARROW)
        if fit.support < LEAST_SUPPORT:
            fit = refined(prior, held=True)
        # If the scenery is where odometry says, a mover with more features has no say.
        credit = PRIOR_CREDIT if fit.inliers >= FEWEST_INLIERS else 1
        fits.append(fit._replace(support=fit.support * credit))
    if max(each.support for each in fits) < AMPLE_SUPPORT:
        start = _random_search(matches, weights, tolerance)
        if start is not None:
            fits.append(refined(start))
    support, inliers, transform = max(fits, key=lambda each: each.support)
    return transform if support > LEAST_SUPPORT and inliers >= FEWEST_INLIERS else None


def _random_search(matches: np.ndarray, weights: np.ndarray, tolerance: float) -> np.ndarray | None:
    sample = matches.T[weighted_sample(weights, SAMPLE)].astype(float)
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


@kernel
def _refine(
    transform: np.ndarray,
    matches: np.ndarray,
    weights: np.ndarray,
    tolerance: float,
    widenings: np.ndarray,
    held: bool,
) -> tuple[float, int, np.ndarray]:
    """Gauss-Newton under a narrowing robust loss.

    The translation may be `held` while the loss is wide: odometry knows it, but not the shake.
    """
    count, support, inliers = len(weights), 0.0, 0
    rows, robust = np.zeros((7, 2 * count), np.float32), np.empty(2 * count, np.float32)
    t, step, one = np.empty((3, 4), np.float32), np.zeros((4, 4)), f32(1)
    for widening in widenings:
        for i in range(3):
            for j in range(4):
                t[i, j] = transform[i, j]
        support, inliers, scale = 0.0, 0, f32(1 / (tolerance * widening) ** 2)
        for k in range(count):
            x, y, zoom = _moved(t, matches[0, k], matches[1, k], matches[2, k])
            near, u, v, n = matches[2, k] * zoom, matches[3, k] - x, matches[4, k] - y, k + count
            rows[0, k], rows[1, k], rows[2, k] = -x * y, one + x * x, -y
            rows[0, n], rows[1, n], rows[2, n] = -one - y * y, x * y, x
            rows[3, k], rows[5, k], rows[6, k] = near, -x * near, u
            rows[4, n], rows[5, n], rows[6, n] = near, -y * near, v
            fit = one / (one + (u * u + v * v) * scale)
            robust[k] = robust[n] = weights[k] * fit * fit
            inlier = fit > 0.2  # within twice the tolerance
            support, inliers = support + weights[k] * inlier, inliers + inlier
        system, largest = normal_equations(rows, robust, np.int64(6)), 0.0
        for i in range(6):
            system[i, i] = system[i, i] * (1 + 1e-5) + 1e-9 + (held and widening > 1 and i >= 3)
        solve(system)
        rodrigues(system[:, 6], step)
        step[0, 3], step[1, 3], step[2, 3], step[3, 3] = system[3, 6], system[4, 6], system[5, 6], 1
        transform = product(step, transform)
        for i in range(6):
            largest = max(largest, abs(system[i, 6]))
        if widening == 1 and largest < CONVERGED * tolerance:
            break
    return support, inliers, transform
