"""Find where a depth image shows an object, if it was taken a little before or after the image.

Few cameras expose both at once, and their stamps seldom say so. The lag shifts a mover along its
own path, so the depth is slid along that path until it covers the object's colours best.
"""

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.transforms import mapped
from contour_tracker_ros.segmentation.prediction import Prediction
from contour_tracker_ros.segmentation.search import Search
from contour_tracker_ros.vision.statistics import clamp

LAGS = np.arange(-0.5, 1.6, 0.25)  # frames
LEAST_STEP = 2.0  # pixels; a slower object is shifted by less than the width of a depth edge
COST = 0.2  # log-odds that each pixel which changes sides has to gain


def depth_offset(
    frame: Frame, prediction: Prediction, search: Search, colour: np.ndarray
) -> np.ndarray:
    """From the object in the image to the object in the depth image, in the input's pixels.

    `colour` is each pixel's log-odds of being the object, by the image alone.
    """
    window, centre = search.now.window, prediction.visible.centre
    step = mapped(search.motion.affine, centre) - centre
    length = np.hypot(*step) / window.scale
    if frame.inverse_depth is None or not prediction.depths or length < LEAST_STEP:
        return np.zeros(2)
    near, far = prediction.depths
    within = ((frame.inverse_depth < 1 / near) & (frame.inverse_depth > 1 / far)).view(np.uint8)
    votes = clamp(colour, -1, 1) * (search.reach > -LAGS[-1] * length - LEAST_STEP)
    gains = [
        np.vdot(votes, window.moved(lag * step).take(within, frame.grid, None, nearest=True))
        for lag in LAGS
    ]
    swept = np.abs(LAGS) * length * prediction.visible.size / window.scale
    return LAGS[np.argmax(gains - COST * swept)] * step
