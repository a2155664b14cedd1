"""Measures of how well one boolean mask fits another, and DAVIS's statistics over a clip."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

BOUNDARY_TOLERANCE = 0.008  # of the image's diagonal (Perazzi et al., CVPR 2016)
RECALL_THRESHOLD = 0.5


def jaccard(found: np.ndarray, truth: np.ndarray) -> float:
    """DAVIS's J: intersection over union. Two empty masks agree."""
    union = np.count_nonzero(np.logical_or(found, truth))
    return float(np.count_nonzero(np.logical_and(found, truth)) / union) if union else 1.0


def dice(found: np.ndarray, truth: np.ndarray) -> float:
    """Chiverton's measure: twice the intersection over the sum of the areas."""
    overlap = jaccard(found, truth)
    return 2 * overlap / (1 + overlap)


def boundary_f(found: np.ndarray, truth: np.ndarray) -> float:
    """DAVIS's F: the harmonic mean of the shares of each boundary that lie near the other."""
    reach = math.ceil(BOUNDARY_TOLERANCE * np.hypot(*truth.shape))
    place = occupied(found, truth)
    ours, theirs = _boundary(found[place]), _boundary(truth[place])
    if not (ours.any() and theirs.any()):
        return float(ours.any() == theirs.any())
    precise, complete = _share_near(ours, theirs, reach), _share_near(theirs, ours, reach)
    return 2 * precise * complete / (precise + complete) if precise else 0.0


def occupied(*masks: np.ndarray) -> tuple[slice, slice]:
    """The box that holds all that is not zero in these masks, with a pixel's margin."""
    either = reduce(np.logical_or, (mask.astype(bool, copy=False) for mask in masks))
    rows, columns = (np.flatnonzero(either.any(axis)) for axis in (1, 0))
    if not len(rows):
        return np.s_[:1, :1]
    return np.s_[max(rows[0] - 1, 0) : rows[-1] + 2, max(columns[0] - 1, 0) : columns[-1] + 2]


def recall(scores: Sequence[float]) -> float:
    """The share of frames that score over a half."""
    return float(np.mean(np.asarray(scores) > RECALL_THRESHOLD))


def decay(scores: Sequence[float]) -> float:
    """The mean of a clip's first quarter less that of its last. DAVIS's quarters share ends."""
    last = len(scores) - 1
    first_ends, last_begins = int(last / 4 + 0.5), int(3 * last / 4 + 0.5)
    return float(np.mean(scores[: first_ends + 1]) - np.mean(scores[last_begins:]))


def similarity_matrix(shapes: Sequence[np.ndarray]) -> np.ndarray:
    """The Dice overlap of every pair of equally sized masks (Chiverton's Fig. 2)."""
    flat = np.array([np.ravel(shape) > 0 for shape in shapes], np.float32)
    areas = np.add.outer(flat.sum(axis=1), flat.sum(axis=1))
    # Not as a matrix product, after which BLAS leaves a thread spinning on every core.
    shared = np.einsum("ik,jk->ij", flat, flat)
    return np.divide(2 * shared, areas, out=np.ones(areas.shape), where=areas > 0, dtype=float)


def _boundary(mask: np.ndarray) -> np.ndarray:
    """Pixels that differ from their neighbour to the right, below, or below and to the right."""
    padded = np.pad(mask > 0, ((0, 1), (0, 1)), mode="edge")
    here = padded[:-1, :-1]
    return (here != padded[:-1, 1:]) | (here != padded[1:, :-1]) | (here != padded[1:, 1:])


def _share_near(edge: np.ndarray, other: np.ndarray, reach: int) -> float:
    """It searches the disc round each pixel row by row; a distance transform takes far longer."""
    stride = edge.shape[1] + reach  # so that no disc reaches into another row's pixels
    ours, theirs = (np.flatnonzero(np.pad(each, ((0, 0), (0, reach)))) for each in (edge, other))
    far = ours
    for down in sorted(range(-reach, reach + 1), key=abs):
        middle, across = far + down * stride, math.isqrt(reach**2 - down**2)
        far = far[theirs.searchsorted(middle - across) == theirs.searchsorted(middle + across + 1)]
    return 1 - len(far) / len(ours)
