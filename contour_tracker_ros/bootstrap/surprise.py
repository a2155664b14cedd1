"""How much one frame says that a cluster of features moves on its own.

There are two ways to convict. A cluster may stand out of the scene's plane far more than anything
else does, or it may leave its epipolar lines. Each is a log ratio against the rest of the scene,
less a bar, so that the same numbers serve any camera speed.
"""

from dataclasses import dataclass
from math import log, sqrt

TYPICAL_COUNT = 15  # features; the bars are set for a cluster of this size
LARGE_COUNT = 30
FULL_COUNT = 100  # more say nothing new

PLANE_BAR = 2.35
PLANE_PER_COUNT = 0.1  # for each e-fold of features, as are the next two
PLANE_PER_LARGE_COUNT = 0.8  # furniture of that size would reach the floor or the image's edge
EPIPOLAR_PER_COUNT = 0.8
EPIPOLAR_BAR = 1.35
EPIPOLAR_NOISE = 0.25  # share of the noise that is added to the scene's own scatter
RELIEF_WITH_SPEED = 0.055  # share of the camera's speed that any scene may show as parallax
PAST_RELIEF = 0.9

# Near scenery enters from the image's edge, and that is also where the models fit worst.
PLANE_AT_RIM = 0.9
EPIPOLAR_AT_RIM = 1.7
ALONG_RIM = 1.4  # for each side of the image that the cluster runs along
FREE_RIM = 0.5  # sides; a person cut off by the edge takes less

STILL_SPEED = 0.3  # working pixels a frame
STILL_CAMERA = 1.3  # a camera that hardly moves cannot make parallax
MERE_PAIR = 1.0  # under a moving camera, two features may well be mismatched alike
PINNED_SPEED = 0.05  # a small thing this still in the image is a caption or dirt on the lens


@dataclass(frozen=True)
class Testimony:
    """A cluster beside the rest of the scene. Lengths are working pixels a frame."""

    count: int  # of its features
    at_rim: int  # of those, at the image's edge
    vouched: bool  # a part of it is known to move on its own, so it is no scenery at the edge
    total: int  # features in the image
    speed: float
    off_plane: float
    off_epipolar: float
    jump: float  # of the parallax at its border; a floor or a wall has none
    scene_speed: float
    relief: float  # the parallax that the rest of the scene shows
    scene_off_epipolar: float
    noise: float


def surprise(seen: Testimony, past_relief: float) -> float:
    """Above 0 where a rigid scene is the worse explanation."""
    if seen.speed < PINNED_SPEED and seen.count < LARGE_COUNT:
        return -1.0
    bulk = log(min(seen.count, FULL_COUNT) / TYPICAL_COUNT)
    large = max(log(min(seen.count, FULL_COUNT) / LARGE_COUNT), 0)
    cut_off = 0 if seen.vouched else min(1.5 * seen.at_rim / sqrt(seen.count), 1)

    relief = max(seen.relief, PAST_RELIEF * past_relief) + RELIEF_WITH_SPEED * seen.scene_speed
    plane = _log_ratio(min(seen.off_plane, seen.jump), relief + seen.noise) - PLANE_BAR
    plane += PLANE_PER_COUNT * bulk + PLANE_PER_LARGE_COUNT * large * (1 - cut_off)
    plane -= PLANE_AT_RIM * cut_off

    scatter = seen.scene_off_epipolar + EPIPOLAR_NOISE * seen.noise
    epipolar = _log_ratio(min(seen.off_epipolar, seen.jump), scatter) - EPIPOLAR_BAR
    epipolar += EPIPOLAR_PER_COUNT * bulk - EPIPOLAR_AT_RIM * cut_off

    still = STILL_SPEED / (STILL_SPEED + seen.scene_speed)
    along_rim = max(seen.at_rim / sqrt(seen.total) - FREE_RIM, 0)
    doubt = ALONG_RIM * along_rim + MERE_PAIR * (seen.count == 2)
    return max(plane, epipolar) + STILL_CAMERA * still - doubt * (1 - still)


def _log_ratio(value: float, reference: float) -> float:
    return log(value / reference + 1e-6)
