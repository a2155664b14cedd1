"""How strongly one frame says that a cluster of features moves on its own.

Each test is the log of a ratio to what the rest of the scene allows, so the same numbers serve a
slow camera and a fast one. The best test counts, less the penalties that apply to them all.
"""

from math import log, sqrt
from typing import NamedTuple

from contour_tracker_ros.vision.compiled import kernel, subroutine

LEAST_MOTION = 0.03  # working pixels; compression alone moves features this much
NO_EVIDENCE = -100.0
STILL_SPEED = 0.3  # working pixels a step, at which a camera counts as half still

STRUCTURE_RATIO = 7.0  # times the scene's parallax that a rigid thing needs to stand out
PLANE_WITH_SPEED = 0.2  # and this share of the scene's speed, which one near thing may show
DEFORMATION = 0.8  # weight of leaving the epipolar lines too, which near scenery does not
RIGID = 0.05  # share of its parallax by which near scenery does leave them
DRIVING = 0.3  # a camera that travels forwards keeps passing near things

SCATTER_RATIO = 5.0  # times the scene's scatter that a cluster must be off its epipolar lines
MISMATCHES = 2.0  # features in a cluster that may be off by the scene's whole speed
EXCESS_WITH_SPEED = 0.03  # share of that speed by which scenery may break the other constraints
MOST_EXCESS = 5.5  # ratio; a larger one is as likely to be a false match

WAVES = 0.6  # working pixels of scatter, which no rigid scene shows
WAVES_WITH_SPEED = 0.1  # and this share of its speed
SOLID = 0.6  # share of a cluster's features that must be sharp

TYPICAL_COUNT = 15  # features; the ratios above are set for a cluster of this size
FULL_COUNT = 100  # more say nothing new
FURNITURE_COUNT = 40
PER_COUNT = 0.55  # for each e-fold of features
CHANCE = 2.5  # over the count, since two or three features may be mismatched alike
AT_RIM = 1.3  # near scenery enters from the image's edge, where the models also fit worst
ALONG_RIM = 1.5  # for each side of the image that it runs along, beyond half of one
WIDEST = 2.2  # heights; anything wider is probably a ledge, a wave or a shutter's wobble
FLAT = 3.0  # for each e-fold of width beyond that
TYPICAL_GAIN = 1.7  # log ratio; water and leaves change their look, and so match less well
DRIVING_GAIN = 0.6  # the same on a drive, below which a match is mere noise
FLICKER = 3.0  # for each unit of gain that is lacking, where such things are in view
BLUR = 1.0  # the same elsewhere, since a fast or small object also matches poorly


class SceneFeatures(NamedTuple):
    """The features that are neither in a cluster nor known to move, in working pixels a step."""

    total: int  # of all features in the image
    speed: float
    structure: float  # the parallax that its nearer parts show
    scatter: float  # of its features about the places that still points could have
    flickers: bool  # much of it moves without matching well
    forward: bool  # the camera travels along its axis


class ClusterFeatures(NamedTuple):
    """Typical values of the members' `Residuals`, in working pixels a step."""

    size: int  # members
    sharp: int  # members that matched at the full working resolution
    at_rim: int  # members at the image's edge
    aspect: float  # width over height
    off_plane: float
    violation: float
    excess: float
    jump: float  # of the parallax at its border; a floor or a wall has none
    surroundings: float  # the violation of its stiller neighbours, which is large on water
    gain: float


@kernel
def motion_score(cluster: ClusterFeatures, scene: SceneFeatures) -> float:
    """Above 0 where a rigid scene is the worse explanation."""
    best = max(_stands_out(cluster, scene), _leaves_epipolar_lines(cluster, scene))
    best = max(best, _out_of_range(cluster, scene), _on_water(cluster, scene))
    return best - _penalty(cluster, scene)


@subroutine
def _stands_out(cluster: ClusterFeatures, scene: SceneFeatures) -> float:
    """If it were still, it would be far nearer than anything else."""
    allowed = STRUCTURE_RATIO * max(scene.structure, cluster.surroundings)
    ratio = _log_ratio(
        min(cluster.off_plane, cluster.jump), allowed + PLANE_WITH_SPEED * scene.speed
    )
    rigid = max(scene.scatter, cluster.surroundings) + RIGID * cluster.off_plane + LEAST_MOTION / 3
    deformation = min(log(cluster.violation / rigid + 0.5), 3)
    # Furniture is large too, so size soon stops speaking for this test.
    bulk = PER_COUNT * max(log(min(cluster.size, FULL_COUNT) / FURNITURE_COUNT), 0)
    return ratio + DEFORMATION * deformation - DRIVING * scene.forward - bulk


@subroutine
def _leaves_epipolar_lines(cluster: ClusterFeatures, scene: SceneFeatures) -> float:
    allowed = SCATTER_RATIO * max(scene.scatter, cluster.surroundings) + RIGID * cluster.off_plane
    allowed += MISMATCHES / (cluster.sharp + 1) * scene.speed
    return _log_ratio(min(cluster.violation, cluster.jump + cluster.excess), allowed)


@subroutine
def _out_of_range(cluster: ClusterFeatures, scene: SceneFeatures) -> float:
    """If it were still, it would be behind the camera, under the ground or on the lens."""
    allowed = scene.scatter / 2 + EXCESS_WITH_SPEED * scene.speed + cluster.excess / MOST_EXCESS
    return _log_ratio(cluster.excess, allowed)


@subroutine
def _on_water(cluster: ClusterFeatures, scene: SceneFeatures) -> float:
    """Where water fills the view there is no rigid scene, and what keeps its look is an object."""
    if cluster.sharp < SOLID * cluster.size or cluster.at_rim:
        return NO_EVIDENCE
    return min(2 * _log_ratio(scene.scatter, WAVES + WAVES_WITH_SPEED * scene.speed), 0)


@subroutine
def _penalty(cluster: ClusterFeatures, scene: SceneFeatures) -> float:
    few = CHANCE / cluster.size - PER_COUNT * log(min(cluster.size, FULL_COUNT) / TYPICAL_COUNT)
    cut_off = AT_RIM * min(1.5 * cluster.at_rim / sqrt(cluster.size), 1)
    cut_off += ALONG_RIM * max(cluster.at_rim / sqrt(scene.total) - 0.5, 0)
    flat = FLAT * max(log(cluster.aspect / WIDEST), 0)
    if scene.forward:  # what drives along moves like the distant scene, and gains little over it
        flicker = FLICKER * max(DRIVING_GAIN - cluster.gain, 0)
    else:
        flicker = (FLICKER if scene.flickers else BLUR) * max(TYPICAL_GAIN - cluster.gain, 0)
    # A still camera makes no parallax.
    moving = scene.speed / (scene.speed + STILL_SPEED)
    return few + cut_off * moving + flat + flicker


@subroutine
def _log_ratio(value: float, reference: float) -> float:
    return log(value / (reference + LEAST_MOTION) + 1e-6)
