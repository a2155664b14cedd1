"""A window's pixels in the forms that the cues need."""

from functools import cached_property

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.vision.colour import colour_bins, grey_level, opponent_planes
from contour_tracker_ros.vision.compiled import f32, kernel
from contour_tracker_ros.vision.planes import BINOMIAL_3, blurred, copy
from contour_tracker_ros.vision.texture import texture_bins


class View:
    def __init__(self, frame: Frame, window: Window) -> None:
        self.window = window
        self.bgr = frame.crop(window)
        self.colour, self.grey, self.bins = _colour_forms(self.bgr)

    @cached_property
    def smooth(self) -> np.ndarray:
        return _smoothed(self.colour)

    @cached_property
    def gradient(self) -> np.ndarray:
        """The colour's change a pixel."""
        return _gradient(self.smooth)

    @cached_property
    def contrasts(self) -> np.ndarray:
        """How much each pixel's colour differs from its left and from its upper neighbour's."""
        return _contrasts(self.smooth)

    @cached_property
    def texture(self) -> np.ndarray:
        return texture_bins(self.colour[0])


@kernel
def _colour_forms(bgr: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    colour = opponent_planes(bgr)
    return colour, grey_level(bgr[0], bgr[1], bgr[2]), colour_bins(colour[0], colour[1], colour[2])


@kernel
def _smoothed(planes: np.ndarray) -> np.ndarray:
    smooth = np.empty_like(planes)
    for c in range(3):
        copy(smooth[c].ravel(), blurred(planes[c], BINOMIAL_3.copy()).ravel())
    return smooth


@kernel
def _gradient(planes: np.ndarray) -> np.ndarray:
    height, width = planes.shape[1:]
    gradient = np.zeros((height, width), np.float32)
    squares = gradient.ravel()[width:-width]
    for c in range(3):
        north = planes[c].ravel()
        west, east, south = north[width - 1 :], north[width + 1 :], north[2 * width :]
        for k in range(len(squares)):
            squares[k] += (east[k] - west[k]) ** 2 + (south[k] - north[k]) ** 2
    for k in range(len(squares)):
        squares[k] = np.sqrt(squares[k]) * f32(0.5)
    for y in range(height):
        gradient[y, 0] = gradient[y, width - 1] = 0
    return gradient


@kernel
def _contrasts(planes: np.ndarray) -> np.ndarray:
    height, width = planes.shape[1:]
    contrasts = np.zeros((2, height, width), np.float32)
    for c in range(3):
        for y in range(height):
            above, row = planes[c, max(y - 1, 0)], planes[c, y]
            across, down = contrasts[0, y], contrasts[1, y]
            for x in range(width - 1):
                across[x + 1] += abs(row[x + 1] - row[x])
            for x in range(width):
                down[x] += abs(row[x] - above[x])
    return contrasts
