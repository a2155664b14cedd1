"""Order statistics of small arrays, at a fraction of the cost of numpy's general functions."""

import numpy as np


def quantile(values: np.ndarray, share: float) -> float:
    """The value that this share, below 1, of the others lies under; 0 if there are none."""
    if not len(values):
        return 0.0
    rank = int(share * len(values))
    values = values.copy()
    values.partition(rank)
    return float(values[rank])


def median(values: np.ndarray) -> float:
    return quantile(values, 0.5)


def clamp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.minimum(np.maximum(values, low), high)
