"""Group the features that the scene's motion leaves unexplained, and score each group."""

from dataclasses import dataclass, replace

import numpy as np

from contour_tracker_ros.bootstrap.mesh import Mesh
from contour_tracker_ros.bootstrap.residuals import Residuals
from contour_tracker_ros.bootstrap.score import (
    TYPICAL_COUNT,
    TYPICAL_GAIN,
    WAVES,
    ClusterFeatures,
    SceneFeatures,
    motion_score,
)
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.scene_motion.two_view import TwoView
from contour_tracker_ros.vision.compiled import kernel, subroutine
from contour_tracker_ros.vision.statistics import median, quantile

FEWEST = 2  # features in a cluster
FEWEST_OTHERS = 20  # features that must be left to show what the scene does
SMALL = 5  # features
FAINT = 0.25  # share of the scene's speed by which those of a smaller group must depart from it
LARGE = 0.03  # share of the features from which a cluster would distort the scene's figures
ALIKE = 0.35  # share of their parallax by which neighbours of one cluster may differ
COHERENT = 0.2  # the same share, for a feature to count as real depth and not as a mismatch
SURROUNDED = 5  # neighbours, of about ten, that it must agree with so
CLEARANCE = 15.0  # working pixels round a cluster that may be more of the same object
RIM = 14.0  # working pixels along the image's edge
PATCH = 6.0  # working pixels that a feature adds to its cluster's width and height
LEAST_GAIN = 0.6  # log ratio; patches that match nearly as well unmoved are fixed to the camera
CORE_GAIN = 0.9  # log ratio by which a member of the core may match worse than the best do
SURE_GAIN = 3.0  # log ratio that is always enough
WATER = 0.03  # share of the features that move without matching well, if water is in view
PLAIN = 0.3  # share of its features that are coarse
RELIEF_TIME = 0.2  # s; a scene that showed depth a moment ago still has it
UNTESTED = -1.9  # a score that is below the bar at any sensitivity

FIXED = "fixed in the image"
NO_SCENERY = "too little scenery"
FEW_FEATURES = "too few features"
LIKE_SCENERY = "could be scenery"


@dataclass(frozen=True, eq=False)
class Cluster:
    members: np.ndarray  # indices of features
    core: np.ndarray  # those of them that its hull is drawn round
    score: float  # above 0 where a rigid scene is the worse explanation
    doubt: str  # the reason to give if that is not enough


class ClusterFinder:
    """Finds each frame's clusters. It remembers how much parallax the scene itself shows."""

    def __init__(self) -> None:
        self._relief: float | None = None  # working pixels a second

    def find(
        self,
        motion: SceneMotion,
        view: TwoView,
        mesh: Mesh,
        residuals: Residuals,
        eligible: np.ndarray,
        held: np.ndarray,
        movers: np.ndarray,
    ) -> list[Cluster]:
        """`held` marks features that count as outliers because they move like their region.

        `movers` marks those on known objects, which must not pass for the depth of the scene.
        """
        strain, parallax = mesh.across(view.parallax), mesh.lesser(np.hypot(*view.parallax.T))
        alike = strain < view.noise + ALIKE * np.maximum(parallax, mesh.lesser(residuals.violation))
        groups = mesh.components(alike & mesh.lesser(eligible & residuals.violates), FEWEST)
        outliers = eligible & (held | residuals.leaves_plane)
        groups += [
            members
            for members in mesh.components(alike & mesh.lesser(outliers), FEWEST)
            # On a drive, walls and the road leave any one plane, and join whatever stands by them.
            if not motion.travel.forward or len(members) < LARGE * len(movers)
        ]

        coherent = (strain < view.noise + COHERENT * parallax) & mesh.lesser(~residuals.violates)
        smooth = (mesh.degrees(coherent) >= SURROUNDED) & ~motion.features.coarse
        whole = _scene_features(motion, residuals, ~movers, smooth)
        if whole and not motion.travel.forward:
            # Most groups are a few features that hardly move, and could never pass a test.
            clear = residuals.off_plane > FAINT * whole.speed + view.noise
            groups = [each for each in groups if len(each) >= SMALL or clear[each].all()]
        scenes = [
            _scene_features(motion, residuals, _clear_of(members, mesh) & ~movers, smooth)
            if len(members) > LARGE * len(movers)
            else whole
            for members in groups
        ]
        # The least relief is the one measured without the main mover.
        reliefs = [each.relief for each in (whole, *scenes) if each]
        past = self._remember(min(reliefs), motion.frame.step) if reliefs else 0.0
        restless = residuals.violates & (residuals.gain_over_plane < TYPICAL_GAIN) & ~movers
        restless &= residuals.off_plane > WAVES
        wavy = restless.mean() > WATER or (whole is not None and whole.scatter > WAVES)
        flickers = not motion.travel.forward and bool(wavy)
        clusters = []
        for members, scene in zip(groups, scenes, strict=True):
            if median(residuals.gain_over_rest[members]) < LEAST_GAIN:
                score, doubt = UNTESTED, FIXED
            elif scene is None:
                score, doubt = UNTESTED, NO_SCENERY
            else:
                features = _cluster_features(members, mesh, residuals, motion)
                score = motion_score(
                    features, replace(scene, relief=max(scene.relief, past), flickers=flickers)
                )
                doubt = FEW_FEATURES if len(members) < SMALL else LIKE_SCENERY
            clusters.append(
                Cluster(members, _core(members, residuals, motion, flickers), score, doubt)
            )
        return clusters

    def _remember(self, relief: float, seconds: float) -> float:
        last = relief / seconds if self._relief is None else self._relief
        self._relief = last + (relief / seconds - last) * -np.expm1(-seconds / RELIEF_TIME)
        return self._relief * seconds


def _core(
    members: np.ndarray, residuals: Residuals, motion: SceneMotion, flickers: bool
) -> np.ndarray:
    """Without coarse patches, which overhang, or a wake, which matches less well."""
    chosen = ~motion.features.coarse[members]
    if chosen.mean() < 1 - PLAIN and len(members) > TYPICAL_COUNT:
        chosen[:] = True  # what is plain or blurred needs every feature that it has
    if flickers:
        gains = residuals.gain_over_plane[members]
        least = min(max(quantile(gains, 0.75) - CORE_GAIN, TYPICAL_GAIN), SURE_GAIN)
        return members[chosen & (gains > least)]
    return members[chosen] if np.count_nonzero(chosen) >= SMALL else members


def _clear_of(members: np.ndarray, mesh: Mesh) -> np.ndarray:
    (x, y), points = mesh.points.T, mesh.points[members]
    (left, top), (right, bottom) = points.min(axis=0) - CLEARANCE, points.max(axis=0) + CLEARANCE
    return (x < left) | (x > right) | (y < top) | (y > bottom)


def _scene_features(
    motion: SceneMotion, residuals: Residuals, chosen: np.ndarray, smooth: np.ndarray
) -> SceneFeatures | None:
    off_plane = residuals.off_plane[chosen & smooth]
    if len(off_plane) < FEWEST_OTHERS:
        return None
    if not motion.travel.forward:  # movers may hold more of the features than the scene does
        chosen = chosen & ~residuals.leaves_plane
        if np.count_nonzero(chosen) < FEWEST_OTHERS:
            return None
    return SceneFeatures(
        count=len(chosen),
        speed=median(residuals.speed[chosen]),
        relief=quantile(off_plane, 0.9),
        scatter=quantile(residuals.violation[chosen], 0.7),
        flickers=False,
        forward=motion.travel.forward,
    )


def _cluster_features(
    members: np.ndarray, mesh: Mesh, residuals: Residuals, motion: SceneMotion
) -> ClusterFeatures:
    count, sharp, at_rim, *figures = _describe(
        members,
        mesh.neighbours(members),
        mesh.points,
        motion.frame.grey.shape,
        motion.features.coarse,
        residuals.parallax,
        residuals.off_plane,
        residuals.violation,
        residuals.excess,
        residuals.gain_over_plane,
    )
    return ClusterFeatures(count, sharp, at_rim, *figures)


@kernel
def _describe(
    members: np.ndarray,
    ring: np.ndarray,
    points: np.ndarray,
    shape: tuple[int, int],
    coarse: np.ndarray,
    parallax: np.ndarray,
    off_plane: np.ndarray,
    violation: np.ndarray,
    excess: np.ndarray,
    gain: np.ndarray,
) -> tuple:
    """The fields of `ClusterFeatures`, in their order. `ring` holds the neighbours outside it."""
    left, top, right, bottom, sharp, at_rim = 1e9, 1e9, 0.0, 0.0, 0, 0
    for k in members:
        x, y = points[k, 0], points[k, 1]
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
        sharp += not coarse[k]
        at_rim += min(x, y, shape[1] - x, shape[0] - y) < RIM
    u, v = _among(parallax[:, 0], members, 0.5), _among(parallax[:, 1], members, 0.5)
    jumps = np.zeros(len(points))
    for k in ring:
        jumps[k] = np.hypot(parallax[k, 0] - u, parallax[k, 1] - v)
    return (
        len(members),
        sharp,
        at_rim,
        (right - left + PATCH) / (bottom - top + PATCH),
        _among(off_plane, members, 0.5),
        _among(violation, members, 0.75),
        _among(excess, members, 0.5),
        _among(jumps, ring, 0.5) if len(ring) else np.hypot(u, v),
        _among(violation, ring, 0.3),
        _among(gain, members, 0.5),
    )


@subroutine
def _among(values: np.ndarray, chosen: np.ndarray, share: float) -> float:
    """A quantile of the chosen values; 0 if there are none."""
    return np.sort(values[chosen])[int(share * len(chosen))] if len(chosen) else 0.0
