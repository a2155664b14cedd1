"""What an object and its surroundings look like, learnt online (Yilmaz 2.1)."""

import cv2
import numpy as np

from contour_tracker_ros.models.view import TEXTURE_BINS, View
from contour_tracker_ros.vision.colour import BIN_COUNT, BINS, histogram, kernel_density
from contour_tracker_ros.vision.mixture import component_densities, fit_mixture
from contour_tracker_ros.vision.statistics import clamp

OBJECT_TIME = 2.2  # s; long, so that a few bad outlines do not rewrite the object
SURROUND_TIME = 0.24  # s; short, since the object keeps moving to new surroundings
COLOUR_FLOOR = 1.5e-05  # density that every colour has, so that rare ones abstain
TEXTURE_FLOOR = 5e-3
MOST_LOG_ODDS = 4.0
SMALLEST_PART = 0.3  # share of an object that can be recognised on its own
COLOUR_COMPONENTS = 6
TEXTURE_COMPONENTS = 2

_COLOURS = np.indices(BINS).reshape(3, -1).T.astype(np.float32, order="C")
_ENERGIES = np.arange(TEXTURE_BINS, dtype=np.float32)[:, None]


def mixture_density(shares: np.ndarray) -> np.ndarray:
    """A colour histogram as a Gaussian mixture (Chiverton II-E 2)."""
    seen = shares > 1e-6
    mixture = fit_mixture(_COLOURS[seen], shares[seen], COLOUR_COMPONENTS)
    return component_densities(mixture, _COLOURS).sum(axis=1, dtype=np.float32)


class RegionModel:
    """Colour and texture densities of one region, averaged over time."""

    def __init__(self, colour_model: str, time_constant: float) -> None:
        self._density = {"kernel": kernel_density, "mixture": mixture_density}[colour_model]
        self._time_constant = time_constant
        self._learnt_for = 0.0
        self.colour = np.zeros(BIN_COUNT, np.float32)
        self.texture = np.zeros((4, TEXTURE_BINS), np.float32)

    def colour_of(self, view: View, region: np.ndarray) -> np.ndarray:
        return self._density(histogram(view.bins, region, BIN_COUNT))

    def familiarity(self, colour: np.ndarray) -> float:
        """The share of a colour density that could be a part of this region."""
        return float(np.minimum(colour, self.colour / SMALLEST_PART).sum() / (colour.sum() + 1e-9))

    def familiarity_of(self, view: View, region: np.ndarray) -> float:
        return self.familiarity(self.colour_of(view, region))

    def learn(self, view: View, region: np.ndarray, seconds: float) -> None:
        """Take in a view that stands for so many seconds."""
        if not region.any():
            return
        self._learnt_for += seconds
        rate = np.float32(min(seconds / min(self._time_constant, self._learnt_for), 1))
        self.colour += (self.colour_of(view, region) - self.colour) * rate
        halved = np.ascontiguousarray(region[::2, ::2])
        for model, band in zip(self.texture, view.texture, strict=True):
            shares = histogram(band, halved, TEXTURE_BINS)
            mixture = fit_mixture(_ENERGIES, shares, TEXTURE_COMPONENTS)
            model += (component_densities(mixture, _ENERGIES).sum(axis=1) - model) * rate


class Appearance:
    def __init__(self, colour_model: str) -> None:
        self.object = RegionModel(colour_model, OBJECT_TIME)
        self.surround = RegionModel(colour_model, SURROUND_TIME)

    def colour_opinion(self, view: View) -> np.ndarray:
        """Each pixel's log-odds of being the object."""
        return colour_odds(self.object.colour, self.surround.colour, view)

    def texture_opinion(self, view: View) -> np.ndarray:
        """The sub-bands' mean log-odds; they overlap too much to count as four opinions."""
        tables = log_odds(self.object.texture, self.surround.texture, TEXTURE_FLOOR)
        opinions = [table.take(band) for table, band in zip(tables, view.texture, strict=True)]
        height, width = view.window.shape
        return cv2.pyrUp(np.add.reduce(opinions) / len(opinions), dstsize=(width, height))


def colour_odds(density: np.ndarray, other: np.ndarray, view: View) -> np.ndarray:
    return log_odds(density.take(view.bins), other.take(view.bins), COLOUR_FLOOR)


def log_odds(
    for_it: np.ndarray, against: np.ndarray | np.float32, floor: float, limit: float = MOST_LOG_ODDS
) -> np.ndarray:
    odds = (for_it + np.float32(floor)) / (against + np.float32(floor))
    return clamp(np.log(odds), -limit, limit)
