"""The camera's rotation and direction of travel, from the rays of matched features.

Once the rotation is taken out, a still point moves along its epipolar line, in one direction only,
by its inverse depth times a parallax_gain that depends on where it is in the image.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contour_tracker_ros.geometry.transforms import rigid
from contour_tracker_ros.vision.compiled import kernel, subroutine
from contour_tracker_ros.vision.linear import normal_equations, rodrigues, solve
from contour_tracker_ros.vision.statistics import median

WIDENINGS = 16.0, 8.0, 4.0, 2.0, 1.0, 1.0  # of the tolerance, in each round of refinement
STEADINESS = 2.0  # tolerances of error that a radian's change of direction is as bad as
DISTANCE = 0.003  # weight of the wish for a distant scene; it settles turning against sidestepping
CHALLENGE = 0.6  # a start along an axis must lower the loss to this share of an expected one's
MOST_PERSPECTIVE = 3.0
AXES = np.vstack([np.eye(3), -np.eye(3)])


@dataclass(frozen=True, eq=False)
class Egomotion:
    """From this optical frame to the last one. One camera cannot tell the distance travelled."""

    turn: np.ndarray  # a rotation vector
    direction: np.ndarray  # a unit vector
    perspective: float = 1.0  # the square of the assumed focal length over the true one

    @cached_property
    def at_infinity(self) -> np.ndarray:
        """The homography of the rays of distant points. With a calibration it is the rotation."""
        homography = self.transform(0)[:3, :3].copy()
        homography[2, :2] *= self.perspective
        return homography

    def transform(self, distance: float) -> np.ndarray:
        return rigid(np.append(self.turn, self.direction * distance))

    def earlier(self, rays: np.ndarray, nearness: np.ndarray | float) -> np.ndarray:
        """Points on the last frame's rays. Nearness is the distance travelled over the depth."""
        turned = rays @ self.at_infinity[:, :2].T + self.at_infinity[:, 2]
        return turned + np.outer(nearness, self.direction)

    def parallax(self, after: np.ndarray, before: np.ndarray) -> np.ndarray:
        """Rows of each match's motion along its epipolar line and across it, and of its gain.

        A still point moves along the line by its gain times its nearness.
        """
        return _parallax(after, before, self.at_infinity, self.direction)


def fit_egomotion(
    after: np.ndarray,
    before: np.ndarray,
    tolerance: float,
    expected: list[Egomotion],
    calibrated: bool,
) -> Egomotion:
    """Refine the `expected` motions, and a start along each axis. The best fit wins."""
    x, y = (median(axis) for axis in (before - after).T)
    starts = [[*each.turn, *each.direction, each.perspective] for each in expected]
    perspective = expected[-1].perspective if expected else 1.0
    fits = np.array(starts + [[-y, x, 0, *axis, perspective] for axis in AXES], float)
    if calibrated:
        fits[:, 6] = 1
    losses = _refine(after, before, tolerance, not calibrated, fits)
    losses[: len(expected)] *= CHALLENGE
    best = fits[losses.argmin()]
    return Egomotion(best[:3], best[3:6], float(best[6]))


@kernel
def _parallax(after: np.ndarray, before: np.ndarray, h: np.ndarray, t: np.ndarray) -> np.ndarray:
    rows = np.empty((3, len(after)))
    for k in range(len(after)):
        rows[0, k], rows[1, k], rows[2, k], _, _ = _split(after, before, k, h, t)
    return rows


@subroutine
def _split(
    after: np.ndarray, before: np.ndarray, k: int, h: np.ndarray, t: np.ndarray
) -> tuple[float, float, float, float, float]:
    """Along, across, the gain, and the x and y of the epipolar line's direction."""
    a, b = after[k, 0], after[k, 1]
    zoom = 1 / max(h[2, 0] * a + h[2, 1] * b + h[2, 2], 1e-3)
    dx = before[k, 0] - (h[0, 0] * a + h[0, 1] * b + h[0, 2]) * zoom
    dy = before[k, 1] - (h[1, 0] * a + h[1, 1] * b + h[1, 2]) * zoom
    u, v = t[0] - before[k, 0] * t[2], t[1] - before[k, 1] * t[2]
    parallax_gain = np.sqrt(u * u + v * v) + 1e-9
    u, v = u / parallax_gain, v / parallax_gain
    return dx * u + dy * v, dy * u - dx * v, parallax_gain * zoom, u, v


@kernel
def _refine(
    after: np.ndarray, before: np.ndarray, tolerance: float, any_lens: bool, fits: np.ndarray
) -> np.ndarray:
    """Gauss-Newton on each row of turn, direction and perspective. Returns the robust losses."""
    losses, h, count = np.zeros(len(fits)), np.empty((3, 3)), len(after)
    rows, weights = np.empty((8, 2 * count), np.float32), np.empty(2 * count, np.float32)
    steady = (STEADINESS * tolerance) ** 2
    for n in range(len(fits)):
        fit, start = fits[n], fits[n].copy()
        t = fit[3:6]
        for widening in WIDENINGS:
            rodrigues(fit, h)
            h[2, 0], h[2, 1] = h[2, 0] * fit[6], h[2, 1] * fit[6]
            losses[n], scale = 0, 1 / (tolerance * widening) ** 2
            for k in range(count):
                along, across, parallax_gain, u, v = _split(after, before, k, h, t)
                agreement = 1 / (1 + (across**2 + min(along, 0) ** 2) * scale)
                losses[n] += 1 - agreement
                x, y, near = before[k, 0], before[k, 1], max(along, 0) / (parallax_gain + 0.02)
                side, ahead = u * y - v * x, u * x + v * y
                bend, p = (fit[1] * x - fit[0] * y) * any_lens, fit[6]
                first = (
                    -u - y * side * p, x * side * p - v, ahead,
                    -near * v, near * u, -near * side, bend * side, across,
                )  # fmt: skip
                second = (
                    -v - y * ahead * p, u + x * ahead * p, -side,
                    0.0, 0.0, 0.0, bend * ahead, along,
                )  # fmt: skip
                for i in range(8):
                    rows[i, k], rows[i, k + count] = first[i], second[i]
                pull = 1 if along < 0 else DISTANCE / (1 + along**2 * scale)
                weights[k], weights[k + count] = agreement**2, agreement**2 * pull
            system = normal_equations(rows, weights, np.int64(7))
            for i in range(7):
                system[i, i] += steady
                system[i, 7] += steady * (start[i] - fit[i])
            for i in range(3):
                for j in range(3):  # the direction's length must not change
                    system[3 + i, 3 + j] += t[i] * t[j]
            solve(system)
            for i in range(7):
                fit[i] += system[i, 7]
            length = np.sqrt(t[0] ** 2 + t[1] ** 2 + t[2] ** 2)
            t[0], t[1], t[2] = t[0] / length, t[1] / length, t[2] / length
            fit[6] = min(max(fit[6], 0.0), MOST_PERSPECTIVE)
    return losses
