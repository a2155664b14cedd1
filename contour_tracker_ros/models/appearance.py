"""What an object and its surroundings look like, learnt online (Yilmaz 2.1)."""

import cv2
import numpy as np

from contour_tracker_ros.models.view import View
from contour_tracker_ros.vision import texture
from contour_tracker_ros.vision.colour import BIN_COUNT, BINS, blend_kernel_density, histogram
from contour_tracker_ros.vision.compiled import f32, kernel, pixelwise
from contour_tracker_ros.vision.mixture import component_densities, fit_mixture
from contour_tracker_ros.vision.statistics import log_ratio
from contour_tracker_ros.vision.surfaces import looked_up

OBJECT_TIME = 2.2  # s; long, so that a few bad outlines do not rewrite the object
SURROUND_TIME = 0.24  # s; short, since the object keeps moving to new surroundings
COLOUR_FLOOR = 1.5e-05  # density that every colour has, so that rare ones abstain
TEXTURE_FLOOR = 5e-3
MOST_LOG_ODDS = 4.0
SMALLEST_PART = 0.3  # share of an object that can be recognised on its own
COLOUR_COMPONENTS = 6
TEXTURE_COMPONENTS = 2

_COLOURS = np.indices(BINS).reshape(3, -1).T.astype(np.float32, order="C")
_ENERGIES = np.arange(texture.BINS, dtype=np.float32)[:, None]


def blend_mixture_density(
    density: np.ndarray, bins: np.ndarray, shares: np.ndarray, rate: float
) -> None:
    """Move a density towards the Gaussian mixture of a colour histogram (Chiverton II-E 2)."""
    order = bins.argsort()
    mixture = fit_mixture(_COLOURS[bins[order]], shares[order], COLOUR_COMPONENTS)
    density += (component_densities(mixture, _COLOURS).sum(axis=1) - density) * rate


class RegionModel:
    """Colour and texture densities of one region, averaged over time."""

    def __init__(self, colour_model: str, time_constant: float) -> None:
        self._blend = blend_kernel_density if colour_model == "kernel" else blend_mixture_density
        self._time_constant = time_constant
        self._colour_time = self._texture_time = 0.0  # for which each has been learnt
        self.colour = np.zeros(BIN_COUNT, np.float32)
        self.texture = np.zeros((4, texture.BINS), np.float32)

    def familiarity(self, colour: np.ndarray) -> float:
        """The share of a colour density that could be a part of this region."""
        return _familiarity(colour, self.colour)

    def familiarity_of(self, view: View, region: np.ndarray) -> float:
        density = np.zeros(BIN_COUNT, np.float32)
        bins, shares = histogram(view.bins, region, BIN_COUNT)
        self._blend(density, bins, shares, 1.0)
        return self.familiarity(density)

    def learn(self, view: View, region: np.ndarray, seconds: float, textured: bool = True) -> None:
        """Take in a view that stands for so many seconds, and its texture if that is wanted."""
        bins, shares = histogram(view.bins, region, BIN_COUNT)
        if not len(bins):
            return
        self._colour_time += seconds
        self._blend(self.colour, bins, shares, self._rate(seconds, self._colour_time))
        if textured:
            self._texture_time += seconds
            rate = self._rate(seconds, self._texture_time)
            _blend_texture(self.texture, view.texture, region[::2, ::2].copy(), rate)

    def _rate(self, seconds: float, learnt_for: float) -> float:
        return min(seconds / min(self._time_constant, learnt_for), 1.0)


class Appearance:
    def __init__(self, colour_model: str) -> None:
        self.object = RegionModel(colour_model, OBJECT_TIME)
        self.surround = RegionModel(colour_model, SURROUND_TIME)

    def colour_opinion(self, view: View) -> np.ndarray:
        """Each pixel's log-odds of being the object."""
        return colour_odds(self.object.colour, self.surround.colour, view.bins)

    def texture_opinion(self, view: View) -> np.ndarray:
        """The sub-bands' mean log-odds; they overlap too much to count as four opinions."""
        tables = log_odds(self.object.texture, self.surround.texture, TEXTURE_FLOOR, MOST_LOG_ODDS)
        opinions = map(looked_up, view.texture, tables / f32(len(tables)))
        return cv2.pyrUp(np.add.reduce(list(opinions)), dstsize=view.window.shape[::-1])


@kernel
def colour_odds(density: np.ndarray, other: np.ndarray, bins: np.ndarray) -> np.ndarray:
    return log_odds(looked_up(bins, density), looked_up(bins, other), COLOUR_FLOOR, MOST_LOG_ODDS)


@pixelwise
def log_odds(for_it: float, against: float, floor: float, limit: float) -> float:
    return log_ratio(for_it + floor, against + floor, limit)


@kernel
def _familiarity(colour: np.ndarray, known: np.ndarray) -> float:
    shared = total = f32(1e-9)
    for k in range(len(colour)):
        shared += min(colour[k], known[k] * f32(1 / SMALLEST_PART))
        total += colour[k]
    return (shared - 1e-9) / total


@kernel
def _blend_texture(models: np.ndarray, bands: np.ndarray, region: np.ndarray, rate: float) -> None:
    """Move each sub-band's density towards a mixture that is fitted to the region."""
    energies = _ENERGIES.copy()
    for band in range(len(bands)):
        bins, shares = histogram(bands[band], region, np.int64(texture.BINS))
        dense = np.zeros(texture.BINS, np.float32)
        for k in range(len(bins)):
            dense[bins[k]] = shares[k]
        mixture = fit_mixture(energies, dense, np.int64(TEXTURE_COMPONENTS))
        densities = component_densities(mixture, energies)
        for k in range(texture.BINS):
            models[band, k] += (densities[k].sum() - models[band, k]) * rate
