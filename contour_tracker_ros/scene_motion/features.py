"""Shi-Tomasi corners, followed by Lucas-Kanade with a Kalman filter each (Chiverton II-A)."""

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.transforms import inverse
from contour_tracker_ros.vision.compiled import f32, kernel, subroutine
from contour_tracker_ros.vision.corners import corner_strength
from contour_tracker_ros.vision.kalman import PointFilters
from contour_tracker_ros.vision.point_flow import SURE_MATCH, common_step, follow_points
from contour_tracker_ros.vision.prefetch import AHEAD, prefetch_round
from contour_tracker_ros.vision.pyramid import Pyramid, level_of

CELL = 9  # working pixels; one feature a cell, so that a count of features measures area
FEWEST_FEATURES = 30  # with fewer, as before a plain wall, nothing can be said about the scene
AMPLE = 120  # features on known scenery, beyond which they are spread more thinly there
AMPLE_PERIOD = 0.1  # s between the searches for new corners, while depth is fresh too
EDGE = 4  # pixels at the image's edge, where a patch would hang over
WEAKEST_CORNER = 1.5e-4  # OpenCV's smaller eigenvalue; above what sensor noise gives
WORST_MATCH = 0.35  # share of a patch's contrast left unexplained
ROUND_TRIP = 0.5  # pixels by which following a feature back may miss its start
PROCESS_NOISE = 100.0  # working pixels a second by which a feature's velocity wanders in a second
CROWD_CELL = 32  # working pixels within which features share one vote
CENTRE_WEIGHT = 0.15  # against 1.15 at the edge: what fills the middle is rarely scenery
MOVER_WEIGHT = 0.05


class Features:
    """Parallel arrays, a row for each feature that was followed into the last frame."""

    def __init__(self) -> None:
        self.ids = np.zeros(0, np.int64)  # ascending
        self.points = np.zeros((0, 2), np.float32)
        self.starts = self.steps = self.points  # its place in the frame before, and from there
        self.rays = self.start_rays = np.zeros((0, 2))  # x/z and y/z of the two places
        self.speeds = np.zeros(0, np.float32)  # the length of its step
        self.coarse = np.zeros(0, bool)  # the step was measured at half the resolution
        self._origins = np.zeros(0, np.intp)  # each one's row in the frame before, or -1
        self.filters = PointFilters(PROCESS_NOISE, noise=0.3)
        self._next_id = 0
        self._is_ample = False  # so many lie on known scenery that they are thinned there
        self._replenished = -np.inf  # the time of the last search for corners

    def follow(
        self,
        previous: Frame,
        frame: Frame,
        prior: np.ndarray | None = None,
        scenery: np.ndarray | None = None,
    ) -> None:
        """`prior` is odometry's transform from this optical frame to the last one.

        `scenery` masks what depth showed to be still in the last frame, at half the resolution.
        Depth then finds the movers, so fewer features are needed, and poor matches are given up.
        """
        guesses = (self._replenish(previous, scenery) * frame.step).astype(np.float32)
        starts, pyramids = self.points, (previous.pyramid, frame.pyramid)
        # The filters cannot foresee a shake, but it moves all features alike.
        guesses += common_step(*pyramids, starts, guesses)
        others = guesses if prior is None else _by_odometry(previous, starts, prior)
        steps, errors = _match(*pyramids, starts, guesses, others)
        # What is fast, blurred or changing its shape may still match at half the resolution.
        coarse = errors >= WORST_MATCH
        if scenery is None:
            halves = previous.pyramid.levels(1), frame.pyramid.levels(1)
            halved = guesses.compress(coarse, axis=0) / 2
            again, errors[coarse] = _match(*halves, starts.compress(coarse, 0) / 2, halved, halved)
            steps[coarse] = 2 * again
        self.points = starts + steps
        self.filters.update(self.points, frame.step)
        good = (errors < WORST_MATCH) & _inside(self.points, frame.grey.shape)
        self._keep(good)
        self.starts, self.steps = starts.compress(good, axis=0), steps.compress(good, axis=0)
        self.coarse, self.speeds = coarse[good], lengths(self.steps)
        camera = frame.working_camera
        self.rays, self.start_rays = camera.rays(self.points), camera.rays(self.starts)

    def inherited(self, rows: np.ndarray) -> np.ndarray:
        """Rows that were kept for the last frame's features, for this one's. New ones get zeros."""
        return np.concatenate([rows, np.zeros((1, rows.shape[1]))]).take(self._origins, axis=0)

    def _keep(self, chosen: np.ndarray) -> None:
        self._origins = self._origins[chosen]
        self.ids, self.points = self.ids[chosen], self.points.compress(chosen, axis=0)
        self.filters.keep(chosen)

    def _replenish(self, frame: Frame, scenery: np.ndarray | None) -> np.ndarray:
        """Drop worn and crowded features, fill empty cells, and return every velocity."""
        count = 0 if scenery is None else np.count_nonzero(covered(scenery, self.points / 2))
        # Thinning itself lowers the count, so it goes on until that has halved.
        self._is_ample = bool(count >= (AMPLE / 2 if self._is_ample else AMPLE))
        self._origins = np.arange(len(self.points))
        is_due = frame.time - self._replenished > AMPLE_PERIOD
        if self._is_ample and frame.is_depth_new and not is_due:
            return self.filters.velocities
        self._replenished = frame.time
        strength = corner_strength(level_of(frame.pyramid, 0))
        if frame.ignored is not None:
            ignored = frame.ignored_on(frame.grid).view(np.uint8)
            strength[cv2.dilate(ignored, np.ones((2 * EDGE + 1,) * 2, np.uint8)) > 0] = 0
        if scenery is None or not self._is_ample:
            scenery = np.zeros(strength[::2, ::2].shape, bool)
        kept, fresh = _choose(strength, self.points, scenery)
        self._keep(kept)
        expected = self.filters.velocities
        # A new feature is expected to move like its neighbour, which may be on a fast object.
        guesses = expected[_nearest(self.points, fresh)] if len(expected) else np.zeros_like(fresh)
        self.ids = np.concatenate([self.ids, np.arange(self._next_id, self._next_id + len(fresh))])
        self._next_id += len(fresh)
        self._origins = np.concatenate([self._origins, np.full(len(fresh), -1)])
        self.points = np.concatenate([self.points, fresh])
        self.filters.add(fresh)
        return np.concatenate([expected, guesses])


@kernel
def lengths(vectors: np.ndarray) -> np.ndarray:
    """Of (n, 2) vectors."""
    result = np.empty(len(vectors), vectors.dtype)
    for k in range(len(vectors)):
        result[k] = np.sqrt(vectors[k, 0] * vectors[k, 0] + vectors[k, 1] * vectors[k, 1])
    return result


@kernel
def covered(mask: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which features lie on a mask of the working resolution."""
    result = np.empty(len(points), np.bool_)
    for k in range(len(points)):
        result[k] = mask[int(points[k, 1] + 0.5), int(points[k, 0] + 0.5)]
    return result


@kernel
def depths_round(inverse: np.ndarray, points: np.ndarray, reach: int) -> np.ndarray:
    """The inverse depth at each point, and the least and the greatest within so many pixels."""
    result, (height, width) = np.empty((len(points), 3), np.float32), inverse.shape
    for k in range(len(points)):
        coming = points[min(k + AHEAD, len(points) - 1)]
        prefetch_round(inverse, coming[0] + 0.5, coming[1] + 0.5, reach)
        x, y = min(int(points[k, 0] + 0.5), width - 1), min(int(points[k, 1] + 0.5), height - 1)
        own = least = most = inverse[y, x]
        for v in range(max(y - reach, 0), min(y + reach + 1, height)):
            for u in range(max(x - reach, 0), min(x + reach + 1, width)):
                value = inverse[np.uint64(v), np.uint64(u)]
                least, most = min(least, value), max(most, value)
        result[k, 0], result[k, 1], result[k, 2] = own, least, most
    return result


@kernel
def scenery_weights(points: np.ndarray, movers: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """How much each feature may speak for the static scene. Rich texture has no more votes."""
    counts = np.ones((shape[0] // CROWD_CELL + 1, shape[1] // CROWD_CELL + 1))
    weights = np.empty(len(points))
    for k in range(len(points)):
        counts[int(points[k, 1] / CROWD_CELL), int(points[k, 0] / CROWD_CELL)] += 1
    for k in range(len(points)):
        x, y = points[k, 0], points[k, 1]
        outward = max(abs(2 * x / shape[1] - 1), abs(2 * y / shape[0] - 1))
        weights[k] = (CENTRE_WEIGHT + outward**2) / counts[int(y / CROWD_CELL), int(x / CROWD_CELL)]
        weights[k] *= MOVER_WEIGHT if movers[k] else 1.0
    return weights


@kernel
def weighted_sample(weights: np.ndarray, count: int) -> np.ndarray:
    """Indices at even steps of the summed weight."""
    indices, step, k, passed = np.empty(count, np.int64), weights.sum() / count, 0, weights[0]
    for n in range(count):
        while passed < (n + 0.5) * step and k < len(weights) - 1:
            k += 1
            passed += weights[k]
        indices[n] = k
    return indices


def _match(
    source: Pyramid, target: Pyramid, points: np.ndarray, guesses: np.ndarray, others: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The points' steps and their errors, which are 1 where the way back ends elsewhere."""
    steps, errors = follow_points(source, target, points, guesses, others)
    doubtful = ((errors < WORST_MATCH) & (errors > SURE_MATCH)).nonzero()[0]
    ahead = steps.take(doubtful, axis=0)
    fine, start = (each.levels(0, 1) for each in (target, source)), 0.5 - ahead
    back, _ = follow_points(*fine, points.take(doubtful, axis=0) + ahead, start, start)
    errors[doubtful[lengths(back + ahead) > ROUND_TRIP]] = 1
    return steps, errors


def _by_odometry(frame: Frame, points: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The steps that still points should take. Those with no depth count as distant."""
    x, y = np.rint(points.T).astype(np.intp)
    pixels = y * frame.grey.shape[1] + x
    depth, rays = frame.inverse_depth, frame.rays.reshape(2, -1).take(pixels, axis=1)
    near = np.zeros(len(x), np.float32) if depth is None else depth.take(pixels)
    places = frame.working_camera.reproject(rays, near, inverse(prior))[:2]
    return np.subtract(places.T, points, order="C")


@kernel
def _inside(points: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    inside = np.empty(len(points), np.bool_)
    for k in range(len(points)):
        x, y = points[k, 0], points[k, 1]
        inside[k] = min(x, y, shape[1] - 1 - x, shape[0] - 1 - y) >= EDGE
    return inside


@kernel
def _nearest(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each of the others, the index of the nearest point."""
    indices, xs, ys = np.zeros(len(others), np.int64), points[:, 0].copy(), points[:, 1].copy()
    for k in range(len(others)):
        # With the index in the low bits of the distance, the search is a minimum, and vectorises.
        least = np.int32(2**31 - 1)
        for n in range(len(xs)):
            square = min((xs[n] - others[k, 0]) ** 2 + (ys[n] - others[k, 1]) ** 2, f32(3e4))
            least = np.minimum(least, np.int32(np.int32(square) << 16 | n))
        indices[k] = least & 0xFFFF
    return indices


@kernel
def _choose(
    strength: np.ndarray, points: np.ndarray, scenery: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which points stay, the oldest first, and the best corner of each cell that has none.

    It clears the strength round each of them, and further on the `scenery`.
    """
    height, width = strength.shape
    taken = np.zeros((height // CELL + 1, width // CELL + 1), np.bool_)
    kept = np.zeros(len(points), np.bool_)
    for k in range(len(points)):
        x, y = int(points[k, 0] + 0.5), int(points[k, 1] + 0.5)
        if strength[y, x] > WEAKEST_CORNER / 2:
            kept[k] = taken[y // CELL, x // CELL] = True
            _clear(strength, x, y, CELL if scenery[y // 2, x // 2] else EDGE)
    fresh, count = np.empty((taken.size, 2), np.float32), 0
    for row in range(taken.shape[0]):
        for column in range(taken.shape[1]):
            if taken[row, column]:
                continue
            best, best_x, best_y = f32(WEAKEST_CORNER), 0, 0
            for y in range(max(row * CELL, EDGE), min((row + 1) * CELL, height - EDGE)):
                for x in range(max(column * CELL, EDGE), min((column + 1) * CELL, width - EDGE)):
                    if strength[np.uint64(y), np.uint64(x)] > best:
                        best, best_x, best_y = strength[np.uint64(y), np.uint64(x)], x, y
            if best_x:
                fresh[count, 0], fresh[count, 1], count = best_x, best_y, count + 1
                _clear(
                    strength, best_x, best_y, CELL if scenery[best_y // 2, best_x // 2] else EDGE
                )
    return kept, fresh[:count]


@subroutine
def _clear(strength: np.ndarray, x: int, y: int, reach: int) -> None:
    for v in range(max(y - reach, 0), min(y + reach + 1, len(strength))):
        row = strength[v, max(x - reach, 0) : x + reach + 1]
        for u in range(len(row)):
            row[u] = 0
