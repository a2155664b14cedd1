"""Cut an object's shape out of a rough hull by colour (Chiverton II-B and II-C)."""

from collections.abc import Sequence

import cv2
import numpy as np

from contour_tracker_ros.vision import colour
from contour_tracker_ros.vision.colour import BIN_COUNT, histogram, kernel_density
from contour_tracker_ros.vision.planes import bounding_box
from contour_tracker_ros.vision.statistics import share_of
from contour_tracker_ros.vision.surfaces import looked_up

WIDENING = 7  # pixels; a hull of features lies inside its object
BAND = 6  # pixels of background round the widened hull
FULLEST = 0.95  # share of the region above which colour has separated nothing, (11)
EMPTIEST = 0.15
PRIOR_ROUNDS = 5
DISCS = 24  # along the boundary, for MB-FB
SMALLEST_DISC = 10.0  # pixels
CONSISTENT = 0.7  # Dice with each of the last shapes, (18)
WITNESSES = 2  # earlier shapes that must agree


def extract(image: np.ndarray, hull: np.ndarray, method: str) -> np.ndarray | None:
    """The object's mask, or None where colour does not tell it from its surroundings."""
    x, y, width, height = bounding_box(hull)
    margin = WIDENING + BAND
    crop = np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]
    distance = cv2.distanceTransform((~hull[crop]).view(np.uint8), cv2.DIST_L2, 3)
    region = distance <= WIDENING
    band = ~region & (distance <= margin)
    planes = image[crop].transpose(2, 0, 1).astype(np.float32, order="C")
    bins = colour.colour_bins(*colour.opponent_planes(planes))
    posterior = {"sb_fb": single_boost, "mb_fb": multiple_boost}[method](bins, region, band)
    if posterior is None:
        return None
    shape = np.zeros_like(hull)
    shape[crop] = (cv2.blur(posterior, (3, 3)) > 0.5) & region
    return shape if shape.any() else None


def single_boost(bins: np.ndarray, region: np.ndarray, band: np.ndarray) -> np.ndarray | None:
    """SB-FB: each pixel's probability of being foreground, (8) to (11)."""
    if not band.any() or not region.any():
        return None
    seen, weights = histogram(bins, region | band, BIN_COUNT)
    ratio = kernel_density(bins, band) / (kernel_density(bins, region | band) + np.float32(1e-9))
    ratios = ratio[seen]
    background_prior = 1.0  # with the posterior clipped, it can only fall
    for _ in range(PRIOR_ROUNDS):
        background_prior = float(np.minimum(ratios * background_prior, 1) @ weights)
    posterior = np.maximum(1 - looked_up(bins, ratio) * np.float32(background_prior), 0)
    return posterior if EMPTIEST < share_of(region, posterior > 0.5) < FULLEST else None


def multiple_boost(bins: np.ndarray, region: np.ndarray, band: np.ndarray) -> np.ndarray | None:
    """MB-FB: the mean of SB-FB in discs along the boundary, (12) to (16)."""
    depth = cv2.distanceTransform(np.pad(region, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    axis = np.argwhere(region & (depth >= cv2.dilate(depth, np.ones((3, 3), np.uint8))))
    rings, _ = cv2.findContours(region.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    boundary = np.concatenate(rings)[:, 0, ::-1]
    rows, columns = np.indices(region.shape)
    summed, votes = np.zeros((2, *region.shape), np.float32)
    for centre in boundary[:: len(boundary) // DISCS + 1]:
        radius = max(2 * np.hypot(*(axis - centre).T).min(), SMALLEST_DISC)
        disc = (rows - centre[0]) ** 2 + (columns - centre[1]) ** 2 <= radius**2
        posterior = single_boost(bins, region & disc, band & disc)
        if posterior is not None:
            summed += posterior * disc
            votes += disc
    return summed / np.maximum(votes, 1) if votes.any() else None


def centred(shape: np.ndarray) -> np.ndarray:
    """The mask with its centroid moved to the origin, wrapping round, (17)."""
    left, top, width, height = bounding_box(shape)
    moments = cv2.moments(shape[top : top + height, left : left + width].view(np.uint8))
    x, y = (round(moments[name] / moments["m00"]) for name in ("m10", "m01"))
    return np.roll(shape.ravel(), -((top + y) * shape.shape[1] + left + x)).reshape(shape.shape)


def consistent(shape: np.ndarray, earlier: Sequence[np.ndarray]) -> bool:
    """Whether a centred shape is like each of the last few, (18)."""
    count = np.count_nonzero
    overlaps = [2 * count(shape & other) / (count(shape) + count(other)) for other in earlier]
    return len(earlier) >= WITNESSES and bool(min(overlaps) > CONSISTENT)
