"""Measures of how well one boolean mask fits another, and DAVIS's statistics over a clip."""

from collections.abc import Sequence

import cv2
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
    ours, theirs = _boundary(found), _boundary(truth)
    if not (ours.any() and theirs.any()):
        return float(ours.any() == theirs.any())
    reach = np.ceil(BOUNDARY_TOLERANCE * np.hypot(*truth.shape))
    left, top, width, height = cv2.boundingRect((ours | theirs).astype(np.uint8))
    ours, theirs = (edge[top : top + height, left : left + width] for edge in (ours, theirs))
    precise, complete = _share_near(ours, theirs, reach), _share_near(theirs, ours, reach)
    return 2 * precise * complete / (precise + complete) if precise else 0.0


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
    flat = np.array([np.ravel(shape) > 0 for shape in shapes], np.float64)
    areas = np.add.outer(flat.sum(axis=1), flat.sum(axis=1))
    return np.divide(2 * flat @ flat.T, areas, out=np.ones_like(areas), where=areas > 0)


def _boundary(mask: np.ndarray) -> np.ndarray:
    """Pixels that differ from their neighbour to the right, below, or below and to the right."""
    padded = np.pad(mask > 0, ((0, 1), (0, 1)), mode="edge")
    here = padded[:-1, :-1]
    return (here != padded[:-1, 1:]) | (here != padded[1:, :-1]) | (here != padded[1:, 1:])


def _share_near(edge: np.ndarray, other: np.ndarray, reach: float) -> float:
    distance = cv2.distanceTransform((~other).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return float(np.mean(np.round(distance[edge] ** 2) <= reach**2))
