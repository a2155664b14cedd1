"""The finite shape memory (Chiverton II-D) and the Gaussian shape model (Yilmaz 2.4)."""

from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.geometry.distance import signed_distance
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.result import MemoryStatus
from contour_tracker_ros.vision.compiled import f32, kernel, pixelwise, subroutine
from contour_tracker_ros.vision.statistics import clamp
from contour_tracker_ros.vision.surfaces import looked_up

GRID = 64  # cells a side of a normalised shape
CELLS_ACROSS = 16.0  # cells to the square root of its area
TILTS = (0.0, -12.0, 12.0)  # degrees by which a shape is turned to look for its match
SAME_SHAPE = 0.93  # Dice above which a shape refreshes its twin, and takes no new place
RECALL_HALF_LIFE = 30.0  # learnt shapes; so that an idle shape cannot live on its past
NEWCOMER_CREDIT = 1.0  # recalls that a new shape is granted
MODEL_RATE = 0.05
MODEL_DEPTH = 3.0  # cells; the model is about the contour, not the far field


def shape_window(centre: np.ndarray, size: float) -> Window:
    """The grid on which a shape of this centre and size is normalised."""
    scale = max(size, 1.0) / CELLS_ACROSS
    (x, y), half = centre.tolist(), scale * (GRID - 1) / 2
    return Window(x - half, y - half, scale, GRID, GRID)


def normalised(silhouette: Silhouette) -> np.ndarray:
    return cover(silhouette.on(shape_window(silhouette.centre, silhouette.size)))


@pixelwise
def cover(phi: float) -> float:
    """The share of a pixel that lies inside."""
    return clamp(phi + f32(0.5), 0, 1)


@kernel
def dice(shapes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The overlap of each soft shape of one stack with each of another."""
    overlaps, squares = np.empty((len(shapes), len(others))), np.empty(len(others))
    for n in range(len(others)):
        squares[n] = _dot(others[n].ravel(), others[n].ravel())
    for k in range(len(shapes)):
        shape = shapes[k].ravel()
        square = _dot(shape, shape)
        for n in range(len(others)):
            overlaps[k, n] = 2 * _dot(shape, others[n].ravel()) / max(square + squares[n], 1e-6)
    return overlaps


@subroutine
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    summed = f32(0)
    for k in range(len(a)):
        summed += a[k] * b[k]
    return summed


@dataclass(frozen=True, eq=False)
class Recollection:
    index: int
    match: float
    shape: np.ndarray  # turned to fit the shape that was asked about


class ShapeMemory:
    """Keeps the shapes that were recalled most, lately, and forgets the rest."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.shapes = np.zeros((0, GRID, GRID), np.float32)
        self.priorities = np.zeros(0)
        self.match = 0.0
        self._added = 0

    def recall(self, shape: np.ndarray) -> Recollection | None:
        """The most similar shape, (23) and (25)."""
        if not len(self.shapes):
            return None
        matches = dice(self.shapes, looked_up(_TURNS, shape.ravel()))
        index, turn = divmod(int(matches.argmax()), len(TILTS))
        found = looked_up(_TURNS[TILTS.index(-TILTS[turn])], self.shapes[index].ravel())
        return Recollection(index, float(matches[index, turn]), found)

    def learn(self, shape: np.ndarray) -> None:
        """Credit the shape's best match, store it if it is new (19), and forget (21)."""
        if not self.capacity:
            return
        self.priorities *= 0.5 ** (1 / RECALL_HALF_LIFE)
        recalled = self.recall(shape)
        self.match = recalled.match if recalled else 0.0
        if recalled:
            self.priorities[recalled.index] += recalled.match
        if self.match >= SAME_SHAPE:
            return
        # Room is made first, so that a newcomer always gets its chance.
        if len(self.shapes) < self.capacity:
            self.shapes = np.concatenate([self.shapes, shape[None]])
            self.priorities = np.append(self.priorities, NEWCOMER_CREDIT)
        else:
            last = self.order()[-1]
            self.shapes[last], self.priorities[last] = shape, NEWCOMER_CREDIT
        self._added += 1

    def order(self) -> np.ndarray:
        """Indices from the highest priority down."""
        return np.argsort(-self.priorities, kind="stable")

    def status(self) -> MemoryStatus:
        size = len(self.shapes)
        return MemoryStatus(
            size, self.capacity, min(self.match, 1.0), self._added, self._added - size
        )


class ShapeModel:
    """A Gaussian for each cell of the normalised level set."""

    def __init__(self) -> None:
        self.mean = np.zeros((GRID, GRID), np.float32)
        self.variance = np.zeros((GRID, GRID), np.float32)
        self.count = 0

    def learn(self, shape: np.ndarray) -> None:
        self.count += 1
        rate = max(MODEL_RATE, 1 / self.count)
        _blend(self.mean, self.variance, signed_distance(shape - f32(0.5)), rate)

    def shape(self) -> np.ndarray:
        """Roughly the probability that each cell is inside."""
        return 0.5 + 0.5 * np.tanh(self.mean / np.sqrt(self.variance + f32(0.25)))


@kernel
def _blend(mean: np.ndarray, variance: np.ndarray, phi: np.ndarray, rate: float) -> None:
    means, variances, levels, share = mean.ravel(), variance.ravel(), phi.ravel(), f32(rate)
    for k in range(len(levels)):
        surprise = clamp(levels[k], -MODEL_DEPTH, MODEL_DEPTH) - means[k]
        means[k] += share * surprise
        spread = (f32(1) - share) * (variances[k] + share * surprise * surprise)
        variances[k] = max(spread, f32(1e-9))  # denormal numbers are slow


def _turning(degrees: float) -> np.ndarray:
    """For each cell of a turned shape, the nearest one of the original."""
    middle = (GRID - 1) / 2
    matrix = cv2.getRotationMatrix2D((middle, middle), degrees, 1)
    cells = np.arange(GRID * GRID, dtype=np.float32).reshape(GRID, GRID)
    return cv2.warpAffine(cells, matrix, (GRID, GRID), flags=cv2.INTER_NEAREST).astype(np.uint16)


_TURNS = np.array([_turning(each) for each in TILTS])
