"""The report's pictures, each as a data URI."""

import base64
from collections.abc import Sequence

import cv2
import numpy as np

from contour_tracker_ros.evaluation.report.viewer import paper_colour
from contour_tracker_ros.evaluation.scoring.metrics import similarity_matrix

PICTURE_WIDTH = 560  # px
THUMBNAIL_SIDE = 96  # px
THUMBNAIL_MARGIN = 1.2  # its side over the longer one of the track's box
FOUND, TRUE = (255, 64, 255), (80, 255, 80)  # BGR; the template's legend has the same


def thumbnail(picture: np.ndarray, box: Sequence[float]) -> str:
    x, y, width, height = box
    side = max(round(THUMBNAIL_MARGIN * max(width, height)), THUMBNAIL_SIDE // 4)
    side = min(side, *picture.shape[:2])
    corner = np.array([x + (width - side) / 2, y + (height - side) / 2])
    left, top = np.clip(corner, 0, np.subtract(picture.shape[1::-1], side)).round().astype(int)
    crop = picture[top : top + side, left : left + side]
    return _uri("jpeg", cv2.resize(crop, (THUMBNAIL_SIDE,) * 2, interpolation=cv2.INTER_AREA))


def draw_shapes(shapes: np.ndarray, track_id: int) -> str:
    """A stack of remembered shapes, side by side (a row of Chiverton's Fig. 9)."""
    strip = np.hstack(list(shapes))[..., None]
    return _uri("png", np.where(strip, paper_colour(track_id), 255).astype(np.uint8))


def draw_similarity(shapes: list[np.ndarray]) -> str:
    """The Dice overlap of each shape with each other, a pixel for each (Chiverton's Fig. 2)."""
    levels = np.rint(255 * similarity_matrix(shapes)).astype(np.uint8)
    return _uri("png", cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS))


def draw_outlines(backdrop: np.ndarray | None, found: np.ndarray, truth: np.ndarray) -> str:
    """Both masks' outlines over the frame in grey, or over a plain ground if there is none."""
    size = PICTURE_WIDTH, max(round(PICTURE_WIDTH * truth.shape[0] / truth.shape[1]), 1)
    picture = np.full((size[1], size[0], 3), 48, np.uint8)
    if backdrop is not None:
        grey = cv2.cvtColor(cv2.resize(backdrop, size), cv2.COLOR_BGR2GRAY)
        picture[:] = 0.8 * grey[..., None]
    for mask, colour in (truth, TRUE), (found, FOUND):
        edges, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        scaled = [((edge + 0.5) * size[0] / mask.shape[1]).astype(np.int32) for edge in edges]
        cv2.polylines(picture, scaled, True, colour, 2, cv2.LINE_AA)
    return encode_picture(picture)


def encode_picture(picture: np.ndarray) -> str:
    if picture.shape[1] > PICTURE_WIDTH:
        height = max(round(PICTURE_WIDTH * picture.shape[0] / picture.shape[1]), 1)
        picture = cv2.resize(picture, (PICTURE_WIDTH, height), interpolation=cv2.INTER_AREA)
    return _uri("jpeg", picture)


def _uri(kind: str, picture: np.ndarray) -> str:
    options = [cv2.IMWRITE_JPEG_QUALITY, 85] if kind == "jpeg" else []
    data = cv2.imencode(f".{kind}", picture, options)[1].tobytes()
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
