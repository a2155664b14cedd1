"""The finite shape memory (Chiverton II-D) and the Gaussian shape model (Yilmaz 2.4)."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from contour_tracker_ros.geometry.silhouette import Silhouette, signed_distance
from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.result import MemoryStatus
from contour_tracker_ros.vision.statistics import clamp

GRID = 64  # cells a side of a normalised shape
CELLS_ACROSS = 16.0  # cells to the square root of its area
TILTS = (0.0, -12.0, 12.0)  # degrees by which a shape is turned to look for its match
SAME_SHAPE = 0.93  # Dice above which a shape refreshes its twin, and takes no new place
RECALL_HALF_LIFE = 30.0  # lessons; so that an idle shape cannot live on its past
NEWCOMER_CREDIT = 1.0  # recalls that a new shape is granted
MODEL_RATE = 0.05
MODEL_DEPTH = 3.0  # cells; the model is about the contour, not the far field


def shape_window(centre: np.ndarray, size: float) -> Window:
    """The grid on which a shape of this centre and size is normalised."""
    scale = max(size, 1.0) / CELLS_ACROSS
    x, y = centre - scale * (GRID - 1) / 2
    return Window(float(x), float(y), scale, GRID, GRID)


def normalised(silhouette: Silhouette) -> np.ndarray:
    return cover(silhouette.on(shape_window(silhouette.centre, silhouette.size)))


def cover(phi: np.ndarray) -> np.ndarray:
    """The share of each pixel that lies inside."""
    return clamp(phi + np.float32(0.5), 0, 1)


def dice(shapes: np.ndarray, shape: np.ndarray, squares: np.ndarray | None = None) -> np.ndarray:
    """The overlap of one soft shape with each of a stack, whose summed `squares` may be known."""
    stack, single = shapes.reshape(len(shapes), -1), shape.ravel()
    squares = np.einsum("ij,ij->i", stack, stack) if squares is None else squares
    both = squares + np.einsum("i,i", single, single)  # einsum, since BLAS would start threads
    return 2 * np.einsum("ij,j->i", stack, single) / np.maximum(both, 1e-6)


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
        self.priorities, self._squares = np.zeros(0), np.zeros(0)
        self.match = 0.0
        self._added = 0

    def recall(self, shape: np.ndarray) -> Recollection | None:
        """The most similar shape, (23) and (25)."""
        if not len(self.shapes):
            return None
        matches = np.array([dice(self.shapes, _turned(shape, t), self._squares) for t in TILTS])
        turn, index = np.unravel_index(matches.argmax(), matches.shape)
        found = _turned(self.shapes[index], -TILTS[turn])
        return Recollection(int(index), float(matches.max()), found)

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
        kept = self.order()[: self.capacity - 1]
        self.shapes = np.concatenate([self.shapes[kept], [shape]])
        self.priorities = np.append(self.priorities[kept], NEWCOMER_CREDIT)
        self._squares = np.append(self._squares[kept], (shape * shape).sum())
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
        self.lessons = 0

    def learn(self, shape: np.ndarray) -> None:
        self.lessons += 1
        rate = np.float32(max(MODEL_RATE, 1 / self.lessons))
        depth = clamp(signed_distance(shape - np.float32(0.5)), -MODEL_DEPTH, MODEL_DEPTH)
        surprise = depth - self.mean
        self.mean += rate * surprise
        self.variance = (1 - rate) * (self.variance + rate * surprise**2)

    def shape(self) -> np.ndarray:
        """Roughly the probability that each cell is inside."""
        return 0.5 + 0.5 * np.tanh(self.mean / np.sqrt(self.variance + np.float32(0.25)))


def _turned(shape: np.ndarray, degrees: float) -> np.ndarray:
    return shape.take(_turning(degrees)) if degrees else shape


@cache
def _turning(degrees: float) -> np.ndarray:
    """For each cell of a turned shape, the nearest one of the original."""
    middle = (GRID - 1) / 2
    matrix = cv2.getRotationMatrix2D((middle, middle), degrees, 1)
    cells = np.arange(GRID * GRID, dtype=np.float32).reshape(GRID, GRID)
    return cv2.warpAffine(cells, matrix, (GRID, GRID), flags=cv2.INTER_NEAREST).astype(np.intp)
