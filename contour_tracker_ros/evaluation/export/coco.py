"""A mask in the two forms that COCO's `segmentation` field takes."""

from typing import Any

import cv2
import numpy as np

POLYGON_TOLERANCE = 1.0  # px; enough to straighten the stairs of a slanted edge


def encode_rle(mask: np.ndarray) -> dict[str, Any]:
    """The lengths of the runs down the columns, from a run of zeros on, in COCO's text code."""
    used = np.flatnonzero(mask.any(axis=0))
    left, right = (used[0], used[-1]) if len(used) else (0, 0)
    columns = mask[:, left : right + 2].ravel("F")  # one more, in which the last run ends
    changes = np.flatnonzero(np.diff(columns, prepend=False)) + left * len(mask)
    runs = np.diff(changes, prepend=0, append=mask.size)
    runs[3:] -= runs[1:-2].copy()  # from the fourth on, each is given against the last of its kind
    text = bytearray()
    for value in runs.tolist():
        # Five bits a character, lowest first, in two's complement. The sixth says that more follow.
        while not -16 <= value < 16:
            text.append(48 + 32 + value % 32)
            value >>= 5
        text.append(48 + value % 32)
    return {"size": list(mask.shape), "counts": text.decode()}


def encode_polygons(mask: np.ndarray) -> list[list[float]]:
    """Each part's outer ring as x, y, x, y and so on. COCO's polygons cannot have holes."""
    # A contour runs through pixels' centres, and COCO's round their edges. At twice the size, it
    # still encloses the centre of each of the mask's pixels.
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    crop = mask[top : top + height, left : left + width].astype(np.uint8)
    doubled = crop.repeat(2, axis=0).repeat(2, axis=1)
    polygons = []
    for ring in cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        simpler = cv2.approxPolyDP(ring, 2 * POLYGON_TOLERANCE, True)
        points = simpler if len(simpler) > 3 else ring
        polygons.append(((points + 0.5) / 2 + (left, top)).ravel().tolist())
    return polygons
