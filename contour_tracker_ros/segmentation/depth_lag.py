"""Find where a depth image shows an object, if it was taken a little before or after the image.

Few cameras expose both at once, and their stamps seldom say so. The lag shifts a mover along its
own path, so the depth is slid along that path until it covers the object's colours best.
"""

import math

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.segmentation.prediction import Prediction
from contour_tracker_ros.segmentation.search import Search
from contour_tracker_ros.vision.compiled import f32, kernel, pixelwise
from contour_tracker_ros.vision.statistics import clamp

LAGS = np.arange(-0.5, 1.6, 0.25)  # frames
LEAST_STEP = 2.0  # pixels; a slower object is shifted by less than the width of a depth edge
COST = 0.2  # log-odds that each pixel which changes sides has to gain
STRIDE = 2  # between the rows that vote


def depth_offset(
    frame: Frame, prediction: Prediction, search: Search, colour: np.ndarray
) -> np.ndarray:
    """From the object in the image to the object in the depth image, in the input's pixels.

    `colour` is each pixel's log-odds of being the object, by the image alone.
    """
    window, centre = search.now.window, prediction.visible.centre
    step = search.motion.affine(centre) - centre
    length = math.hypot(*step) / window.scale
    if frame.inverse_depth is None or not prediction.depths or length < LEAST_STEP:
        return np.zeros(2)
    votes = _vote(colour, search.reach, -LAGS[-1] * length - LEAST_STEP)
    gains = _gains(frame.inverse_depth, frame.grid, window, step, prediction.depths, votes)
    swept = np.abs(LAGS) * (length * prediction.visible.size / window.scale)
    return LAGS[(gains - COST * swept).argmax()] * step


@pixelwise
def _vote(colour: float, reach: float, least: float) -> float:
    return clamp(colour, -1, 1) if reach > least else f32(0)


@kernel
def _gains(
    inverse: np.ndarray,
    grid: Window,
    window: Window,
    step: np.ndarray,
    depths: tuple[float, float],
    votes: np.ndarray,
) -> np.ndarray:
    """For each lag, the summed votes of the pixels that it puts within the object's depths."""
    gains, columns = np.zeros(len(LAGS)), np.empty((len(LAGS), window.width), np.uint32)
    near, far, zoom = f32(1 / depths[0]), f32(1 / depths[1]), window.scale / grid.scale
    for n, lag in enumerate(LAGS):
        x = (window.x + lag * step[0] - grid.x) / grid.scale + 0.5
        for u in range(window.width):
            columns[n, u] = np.int32(clamp(x + u * zoom, 0, grid.width - 1))
    for v in range(0, window.height, STRIDE):
        for n, lag in enumerate(LAGS):
            y = (window.y + lag * step[1] - grid.y) / grid.scale + 0.5 + v * zoom
            row, summed = inverse[int(clamp(y, 0, grid.height - 1))], f32(0)
            for u in range(window.width):
                there = row[columns[n, u]]
                summed += votes[v, u] * f32((there < near) & (there > far))
            gains[n] += STRIDE * summed
    return gains
