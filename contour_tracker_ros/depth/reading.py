"""A depth image, dense or sparse, as inverse depth at the working resolution."""

import zlib

import cv2
import numpy as np

from contour_tracker_ros.depth import sparse
from contour_tracker_ros.frame import DepthReading
from contour_tracker_ros.geometry import resampling
from contour_tracker_ros.limits import PLAUSIBLE_DEPTH
from contour_tracker_ros.vision.compiled import f32, kernel, pixelwise
from contour_tracker_ros.vision.statistics import quantile

FEWEST_RETURNS = 8
LEAST_COVERAGE = 0.05  # share of the image; less gives ranges, but no outlines
SAMPLE_SIDE = 64  # of the sample that a dense image is judged by
MILLIMETRES = 1000.0
INFINITY = 0x7F800000  # as the bits of a float32; those of NaN are greater or negative
UNKNOWN = 65535  # in uint16, like 0


def read_depth(depth: np.ndarray, grey: np.ndarray) -> DepthReading:
    """`depth` is a plane of uint16 millimetres or float metres, and `grey` its working image."""
    height, width = grey.shape
    unit = MILLIMETRES if depth.dtype.kind == "u" else 1.0
    depth = depth.astype(np.uint16 if unit > 1 else np.float32, copy=False)
    values = resampling.resized(depth, width, height)
    too_near = values == -np.inf if unit == 1 else None
    too_near = too_near if too_near is not None and too_near.any() else None
    inverse = _inverse(_finite(values), unit)

    is_dense = sparse.is_dense(inverse)
    if not is_dense:  # its returns may lie between the pixels that were picked
        inverse = sparse.nearest_returns(_inverse(_finite(depth), unit), width, height)
    stride = max(width // SAMPLE_SIDE, 1) if is_dense else 1
    sample = inverse[::stride, ::stride]
    sample = sample[sample > 0]
    fingerprint = zlib.crc32(sample.tobytes())

    if len(sample) < FEWEST_RETURNS and too_near is None:
        return DepthReading(fault="no_depth")
    if len(sample) and not _is_plausible(sample):
        return DepthReading(fault="bad_depth")
    if is_dense:  # this removes speckles, and closes the thinnest holes
        inverse = _unless_unknown(cv2.medianBlur(inverse, 3), inverse)
        return DepthReading(inverse, too_near, fingerprint=fingerprint)
    inverse, gap = sparse.filled(inverse, grey)
    covered = cv2.countNonZero(inverse) + (0 if too_near is None else np.count_nonzero(too_near))
    is_line = bool(covered < LEAST_COVERAGE * inverse.size)
    return DepthReading(inverse, too_near, is_line, gap, fingerprint)


def _is_plausible(inverse: np.ndarray) -> bool:
    far, near = 1 / quantile(inverse, 0.1), 1 / quantile(inverse, 0.9)
    return far > PLAUSIBLE_DEPTH[0] and near < PLAUSIBLE_DEPTH[1]


def _finite(depth: np.ndarray) -> np.ndarray:
    """Kernels take every number to be finite, so this one looks at the bits."""
    return (
        depth if depth.dtype == np.uint16 else _finite_bits(depth.view(np.int32)).view(np.float32)
    )


@kernel
def _finite_bits(bits: np.ndarray) -> np.ndarray:
    found = bits.copy()
    values = found.ravel()
    for k in range(len(values)):
        values[k] *= 0 < values[k] < INFINITY
    return found


@pixelwise
def _inverse(depth: float, unit: float) -> float:
    is_known = (depth > 0) & ((depth != UNKNOWN) | (unit == 1))
    return unit / max(f32(depth), f32(unit / MILLIMETRES)) if is_known else f32(0)


@pixelwise
def _unless_unknown(first: float, second: float) -> float:
    return first if first > 0 else second
