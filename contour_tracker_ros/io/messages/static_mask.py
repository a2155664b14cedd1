"""The pixels and the depth that visual SLAM may use."""

import cv2
import numpy as np

MARGIN = 10  # px; a feature's descriptor reaches about this far from its centre


def static_mask(movers: np.ndarray, ignored: np.ndarray | None, margin: int = MARGIN) -> np.ndarray:
    """0 on movers, within `margin` pixels of them and on ignored pixels; 255 elsewhere."""
    square = np.ones((2 * margin + 1, 2 * margin + 1), np.uint8)
    mask = (~movers).view(np.uint8) * np.uint8(255)
    left, top, width, height = cv2.boundingRect(~mask)
    if width:  # only the part that the movers reach
        rows = slice(max(top - margin, 0), top + height + margin)
        columns = slice(max(left - margin, 0), left + width + margin)
        mask[rows, columns] = cv2.erode(mask[rows, columns], square)
    if ignored is not None:
        mask[ignored != 0] = 0
    return mask


def static_depth(depth: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The depth at the mask's size, and unknown where that is 0: 0 mm or NaN m, as in REP 118."""
    if depth.shape != mask.shape:  # so that the image's calibration describes it
        depth = cv2.resize(depth, mask.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return np.where(mask, depth, depth.dtype.type(0 if depth.dtype == np.uint16 else np.nan))
