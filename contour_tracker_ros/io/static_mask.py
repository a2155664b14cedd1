"""The pixels that visual SLAM may use."""

import cv2
import numpy as np

MARGIN = 10  # px; a feature's descriptor reaches about this far from its centre


def static_mask(labels: np.ndarray, ignored: np.ndarray | None, margin: int = MARGIN) -> np.ndarray:
    """0 on movers, within `margin` pixels of them and on ignored pixels; 255 elsewhere."""
    square = np.ones((2 * margin + 1, 2 * margin + 1), np.uint8)
    mask = (labels == 0).view(np.uint8) * np.uint8(255)
    left, top, width, height = cv2.boundingRect(~mask)
    if width:  # only the part that the movers reach
        rows = slice(max(top - margin, 0), top + height + margin)
        columns = slice(max(left - margin, 0), left + width + margin)
        mask[rows, columns] = cv2.erode(mask[rows, columns], square)
    if ignored is not None:
        mask[ignored != 0] = 0
    return mask
