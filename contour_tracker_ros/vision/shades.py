"""Compare two grey images that may be out of line by a pixel."""

import cv2
import numpy as np

CHANGED = 8  # grey levels
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def shade_range(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The darkest and the lightest level round each pixel."""
    return cv2.erode(grey, _NEIGHBOURS), cv2.dilate(grey, _NEIGHBOURS)


def has_changed(grey: np.ndarray, darkest: np.ndarray, lightest: np.ndarray) -> np.ndarray:
    """A mask of the pixels that lie clearly outside their range in the other image."""
    return np.maximum(cv2.subtract(darkest, grey), cv2.subtract(grey, lightest)) > CHANGED
