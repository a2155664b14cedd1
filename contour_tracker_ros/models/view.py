"""A window's pixels in the forms that the cues need."""

from functools import cached_property

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.vision.colour import colour_bins, opponent_planes
from contour_tracker_ros.vision.compiled import kernel

TEXTURE_BINS = 24
TEXTURE_BINS_AN_E_FOLD = 4.0
EDGE_CONTRAST = 5.4  # colour change a pixel at which the contour's length costs half


class View:
    def __init__(self, frame: Frame, window: Window) -> None:
        self.window = window
        self.bgr = frame.crop(window)
        self.colour = opponent_planes(self.bgr)

    @cached_property
    def grey(self) -> np.ndarray:
        return cv2.cvtColor(self.bgr, cv2.COLOR_BGR2GRAY)

    @cached_property
    def bins(self) -> np.ndarray:
        return colour_bins(self.colour)

    @cached_property
    def smooth(self) -> np.ndarray:
        return np.stack([cv2.GaussianBlur(plane, (3, 3), 0) for plane in self.colour])

    @cached_property
    def gradient(self) -> np.ndarray:
        """The colour's change a pixel."""
        return _gradient(self.smooth)

    @cached_property
    def contrasts(self) -> np.ndarray:
        """How much each pixel's colour differs from its left and from its upper neighbour's."""
        return _contrasts(self.smooth)

    @property
    def stiffness(self) -> np.ndarray:
        return 1 / (1 + (self.gradient / np.float32(EDGE_CONTRAST)) ** 2)

    @cached_property
    def texture(self) -> np.ndarray:
        """Binned log energy of four steered derivative sub-bands, at every second pixel."""
        dx, dy = (cv2.Sobel(self.colour[0], cv2.CV_32F, *axis) for axis in ((1, 0), (0, 1)))
        diagonal = np.float32(0.5**0.5)
        bands = dx, (dx + dy) * diagonal, dy, (dy - dx) * diagonal
        energies = np.stack([cv2.pyrDown(np.abs(band)) for band in bands])
        levels = np.log(energies + 1) * np.float32(TEXTURE_BINS_AN_E_FOLD)
        return np.minimum(levels, TEXTURE_BINS - 1).astype(np.int32)


@kernel
def _gradient(planes: np.ndarray) -> np.ndarray:
    height, width = planes.shape[1:]
    squares = np.zeros((height, width), np.float32)
    for c in range(3):
        for y in range(1, height - 1):
            above, row, below, out = planes[c, y - 1], planes[c, y], planes[c, y + 1], squares[y]
            for x in range(width - 2):
                out[x + 1] += (row[x + 2] - row[x]) ** 2 + (below[x + 1] - above[x + 1]) ** 2
    return np.sqrt(squares) * np.float32(0.5)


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
