"""Shi-Tomasi corners, followed by Lucas-Kanade with a Kalman filter each (Chiverton II-A)."""

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.transforms import inverse
from contour_tracker_ros.vision import flow
from contour_tracker_ros.vision.compiled import kernel
from contour_tracker_ros.vision.kalman import PointFilters

CELL = 9  # working pixels; one feature a cell, so that a count of features measures area
EDGE = 4  # pixels at the image's edge, where a patch would hang over
WEAKEST_CORNER = 1.5e-4  # OpenCV's smaller eigenvalue; above what sensor noise gives
WORST_MATCH = 0.35  # share of a patch's contrast left unexplained
SURE_MATCH = 0.05  # below this share, a feature need not be followed back
ROUND_TRIP = 0.5  # pixels by which following a feature back may miss its start
AGILITY = 100.0  # working pixels a second by which a feature's velocity wanders in a second
CROWD_CELL = 32  # working pixels within which features share one vote
CENTRE_WEIGHT = 0.15  # against 1.15 at the edge: what fills the middle is rarely scenery
MOVER_WEIGHT = 0.05
RETURN_LEVELS = 2  # of the pyramid; enough where the guess is close


class Features:
    """Parallel arrays, a row for each feature that was followed into the last frame."""

    def __init__(self) -> None:
        self.ids = np.zeros(0, np.int64)  # ascending
        self.points = np.zeros((0, 2), np.float32)
        self.steps = np.zeros((0, 2), np.float32)  # from the frame before
        self.coarse = np.zeros(0, bool)  # the step was measured at half the resolution
        self._origins = np.zeros(0, np.intp)  # each one's row in the frame before, or -1
        self.filters = PointFilters(AGILITY, noise=0.3)
        self._next_id = 0

    def follow(self, previous: Frame, frame: Frame, prior: np.ndarray | None = None) -> None:
        """`prior` is odometry's transform from this optical frame to the last one."""
        expected = self._replenish(previous) * frame.step
        start, pyramids = self.points, (previous.pyramid, frame.pyramid)
        guesses = start + expected
        others = None if prior is None else _by_odometry(previous, start, prior)
        found, errors = _match(*pyramids, start, guesses, others)
        # What is fast, blurred or changing its shape may still match at half the resolution.
        coarse = errors >= WORST_MATCH
        if frame.inverse_depth is None:
            halves = previous.pyramid[1:], frame.pyramid[1:]
            again, errors[coarse] = _match(*halves, start[coarse] / 2, guesses[coarse] / 2)
            found[coarse] = 2 * again
        inside = (found >= EDGE) & (found <= np.array(frame.grey.shape[::-1]) - 1 - EDGE)
        self.filters.update(found, frame.step)
        good = (errors < WORST_MATCH) & inside[:, 0] & inside[:, 1]
        self.points, self.steps = found, (found - start).compress(good, axis=0)
        self.coarse = coarse[good]
        self._keep(good)

    def inherited(self, rows: np.ndarray) -> np.ndarray:
        """Rows that were kept for the last frame's features, for this one's. New ones get zeros."""
        return np.concatenate([rows, np.zeros((1, *rows.shape[1:]), rows.dtype)])[self._origins]

    def _keep(self, chosen: np.ndarray) -> None:
        self._origins = self._origins[chosen]
        self.ids, self.points = self.ids[chosen], self.points.compress(chosen, axis=0)
        self.filters.keep(chosen)

    def _replenish(self, frame: Frame) -> np.ndarray:
        """Drop worn and crowded features, fill empty cells, and return every velocity."""
        strength = cv2.cornerMinEigenVal(frame.grey, 5)
        if frame.ignored is not None:
            ignored = cv2.resize(
                frame.ignored, strength.shape[::-1], interpolation=cv2.INTER_NEAREST
            )
            strength[cv2.dilate(ignored, np.ones((2 * EDGE + 1,) * 2, np.uint8)) > 0] = 0
        kept, fresh = _choose(strength, self.points, WEAKEST_CORNER)
        self._origins = np.arange(len(kept))
        self._keep(kept)
        expected = self.filters.velocities
        # A new feature is expected to move like its neighbour, which may be on a fast object.
        guesses = expected[_nearest(self.points, fresh)] if len(expected) else np.zeros_like(fresh)
        self.ids = np.concatenate([self.ids, self._next_id + np.arange(len(fresh))])
        self._next_id += len(fresh)
        self._origins = np.concatenate([self._origins, np.full(len(fresh), -1)])
        self.points = np.concatenate([self.points, fresh])
        self.filters.add(fresh)
        return np.concatenate([expected, guesses])


def scenery_weights(points: np.ndarray, movers: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """How much each feature may speak for the static scene. Rich texture has no more votes."""
    x, y = (points // CROWD_CELL).astype(int).T
    cells = y * (shape[1] // CROWD_CELL + 1) + x
    outward = np.abs(2 * points / shape[::-1] - 1).max(axis=1)
    weights = (CENTRE_WEIGHT + outward**2) / (np.bincount(cells)[cells] + 1)
    return weights * np.where(movers, MOVER_WEIGHT, 1)


def _match(
    source: flow.Pyramid,
    target: flow.Pyramid,
    points: np.ndarray,
    guesses: np.ndarray,
    others: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The points in the target and their errors, which are 1 where the way back ends elsewhere."""
    found, errors = flow.follow_points(source, target, points, guesses, others)
    doubtful = np.flatnonzero((errors < WORST_MATCH) & (errors > SURE_MATCH))
    fine = target[:RETURN_LEVELS], source[:RETURN_LEVELS]
    back, _ = flow.follow_points(*fine, found[doubtful], points[doubtful] + 0.5)
    errors[doubtful[np.hypot(*(back - points[doubtful]).T) > ROUND_TRIP]] = 1
    return found, errors


def _by_odometry(frame: Frame, points: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Where still points should be in the next frame. Those with no depth count as distant."""
    x, y = np.rint(points).astype(int).T
    near = (
        np.zeros(len(x), np.float32) if frame.inverse_depth is None else frame.inverse_depth[y, x]
    )
    return frame.working_camera.reproject(frame.rays[:, y, x], near, inverse(prior))[:2].T


@kernel
def _nearest(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each of the others, the index of the nearest point."""
    indices, xs, ys = np.zeros(len(others), np.int64), points[:, 0].copy(), points[:, 1].copy()
    for k in range(len(others)):
        # With the index in the low bits of the distance, the search is a minimum, and vectorises.
        least = np.int32(2**31 - 1)
        for n in range(len(xs)):
            square = min((xs[n] - others[k, 0]) ** 2 + (ys[n] - others[k, 1]) ** 2, np.float32(3e4))
            least = np.minimum(least, np.int32(np.int32(square) << 16 | n))
        indices[k] = least & 0xFFFF
    return indices


@kernel
def _choose(
    strength: np.ndarray, points: np.ndarray, weakest: float
) -> tuple[np.ndarray, np.ndarray]:
    """Which points stay, the oldest first, and the best corner of each cell that has none."""
    height, width = strength.shape
    taken = np.zeros((height // CELL + 1, width // CELL + 1), np.bool_)
    crowded = np.zeros((height, width), np.bool_)
    kept = np.zeros(len(points), np.bool_)
    for k in range(len(points)):
        x, y = int(points[k, 0] + 0.5), int(points[k, 1] + 0.5)
        if strength[y, x] > weakest / 2 and not crowded[y, x]:
            kept[k] = taken[y // CELL, x // CELL] = True
            crowded[y - EDGE : y + EDGE + 1, x - EDGE : x + EDGE + 1] = True
    fresh, count = np.empty((taken.size, 2), np.float32), 0
    for row, column in np.argwhere(~taken):
        best, best_x, best_y = weakest, 0, 0
        for y in range(max(row * CELL, EDGE), min((row + 1) * CELL, height - EDGE)):
            for x in range(max(column * CELL, EDGE), min((column + 1) * CELL, width - EDGE)):
                if strength[y, x] > best and not crowded[y, x]:
                    best, best_x, best_y = strength[y, x], x, y
        if best_x:
            fresh[count, 0], fresh[count, 1] = best_x, best_y
            crowded[best_y - EDGE : best_y + EDGE + 1, best_x - EDGE : best_x + EDGE + 1] = True
            count += 1
    return kept, fresh[:count]
