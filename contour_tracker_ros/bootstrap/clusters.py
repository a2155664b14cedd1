"""Group the features that the scene's motion leaves unexplained, and score each group."""

import math
from dataclasses import dataclass
from enum import Enum

import cv2
import numpy as np

from contour_tracker_ros.bootstrap.mesh import Mesh, groups_of, neighbours
from contour_tracker_ros.bootstrap.residuals import Residuals
from contour_tracker_ros.bootstrap.score import (
    TYPICAL_COUNT,
    TYPICAL_GAIN,
    WAVES,
    ClusterFeatures,
    SceneFeatures,
    motion_score,
)
from contour_tracker_ros.geometry.window import grown
from contour_tracker_ros.scene_motion.features import lengths
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.scene_motion.two_view import TwoView
from contour_tracker_ros.vision.compiled import kernel
from contour_tracker_ros.vision.statistics import quantile, select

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
STRUCTURE_TIME = 0.2  # s; a scene that showed depth a moment ago still has it
UNTESTED = -1.9  # a score that is below the bar at any sensitivity


class Rejection(Enum):
    """Why a cluster is no region, if its score is too low."""

    FIXED = "fixed in the image"
    NO_SCENERY = "too little scenery"
    FEW_FEATURES = "too few features"
    LIKE_SCENERY = "could be scenery"
    OVERHANG = "could be an overhang"


@dataclass(frozen=True, eq=False)
class Cluster:
    members: np.ndarray  # indices of features
    core: np.ndarray  # those of them that its hull is drawn round
    score: float  # above 0 where a rigid scene is the worse explanation
    rejection: Rejection


class ClusterFinder:
    """Finds each frame's clusters. It remembers how much parallax the scene itself shows."""

    def __init__(self) -> None:
        self._structure: float | None = None  # working pixels a second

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
        off_line, off_plane, smooth = _links(
            mesh, residuals, view.parallax, eligible, held, view.noise
        )
        smooth &= ~motion.features.coarse
        forward, scenery = motion.travel.forward, ~movers
        # On a drive, walls and the road leave any one plane, and join whatever stands by them.
        groups = groups_of(mesh, off_line, FEWEST) + [
            members
            for members in groups_of(mesh, off_plane, FEWEST)
            if not forward or len(members) < LARGE * len(movers)
        ]
        whole = _scene_features(residuals, scenery, smooth, forward)
        if whole and not forward:
            # Most groups are a few features that hardly move, and could never pass a test.
            clear = residuals.off_plane > FAINT * whole.speed + view.noise
            groups = [each for each in groups if len(each) >= SMALL or all(clear[each].tolist())]
        scenes = [
            _scene_features(residuals, _clear_of(members, mesh) & scenery, smooth, forward)
            if len(members) > LARGE * len(movers)
            else whole
            for members in groups
        ]
        # The least parallax is the one measured without the main mover.
        structures = [each.structure for each in (whole, *scenes) if each]
        past = self._remember(min(structures), motion.frame.step) if structures else 0.0
        restless = residuals.violates & (residuals.gain_over_plane < TYPICAL_GAIN) & scenery
        restless &= residuals.off_plane > WAVES
        wavy = np.count_nonzero(restless) > WATER * len(restless) or (
            whole is not None and whole.scatter > WAVES
        )
        flickers = not forward and bool(wavy)
        clusters, shape, coarse = [], motion.frame.grey.shape, motion.features.coarse
        for members, scene in zip(groups, scenes, strict=True):
            core, features, gain = _describe(members, mesh, residuals, coarse, shape, flickers)
            if motion.frame.downward[0]:
                features = features._replace(aspect=1 / features.aspect)
            if gain < LEAST_GAIN:
                score, rejection = UNTESTED, Rejection.FIXED
            elif scene is None:
                score, rejection = UNTESTED, Rejection.NO_SCENERY
            else:
                scene = scene._replace(structure=max(scene.structure, past), flickers=flickers)
                score = motion_score(features, scene)
                rejection = (
                    Rejection.FEW_FEATURES if len(members) < SMALL else Rejection.LIKE_SCENERY
                )
            clusters.append(Cluster(members, core, score, rejection))
        return clusters

    def _remember(self, structure: float, seconds: float) -> float:
        last = structure / seconds if self._structure is None else self._structure
        self._structure = last + (structure / seconds - last) * -math.expm1(
            -seconds / STRUCTURE_TIME
        )
        return self._structure * seconds


@kernel
def _links(
    mesh: Mesh,
    residuals: Residuals,
    parallax: np.ndarray,
    eligible: np.ndarray,
    held: np.ndarray,
    noise: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The edges that join like features which leave their epipolar lines, and those for the plane.

    Last come the features that lie on smooth scenery, since most of their neighbours agree.
    """
    off_line, off_plane = np.empty(len(mesh.starts), np.bool_), np.empty(len(mesh.starts), np.bool_)
    violates, violation, sizes = residuals.violates, residuals.violation, lengths(parallax)
    degrees, smooth = np.zeros(len(parallax), np.int64), np.empty(len(parallax), np.bool_)
    for k in range(len(mesh.starts)):
        a, b = np.uint64(mesh.starts[k]), np.uint64(mesh.ends[k])
        x, y = parallax[a, 0] - parallax[b, 0], parallax[a, 1] - parallax[b, 1]
        strain, size = np.sqrt(x * x + y * y) - noise, min(sizes[a], sizes[b])
        alike = strain < ALIKE * max(size, min(violation[a], violation[b]))
        alike &= eligible[a] & eligible[b]
        off_line[k] = alike & violates[a] & violates[b]
        outliers = (held[a] | residuals.leaves_plane[a]) & (held[b] | residuals.leaves_plane[b])
        off_plane[k] = alike & outliers
        coherent = (strain < COHERENT * size) & (not violates[a]) & (not violates[b])
        degrees[a], degrees[b] = degrees[a] + coherent, degrees[b] + coherent
    for k in range(len(smooth)):
        smooth[k] = degrees[k] >= SURROUNDED
    return off_line, off_plane, smooth


def _clear_of(members: np.ndarray, mesh: Mesh) -> np.ndarray:
    u, v, width, height = cv2.boundingRect(mesh.points.take(members, axis=0))
    left, top, right, bottom = grown((u, v, u + width - 1, v + height - 1), CLEARANCE)
    x, y = mesh.points.T
    return (x < left) | (x > right) | (y < top) | (y > bottom)


def _scene_features(
    residuals: Residuals, chosen: np.ndarray, smooth: np.ndarray, forward: bool
) -> SceneFeatures | None:
    off_plane = residuals.off_plane[chosen & smooth]
    if len(off_plane) < FEWEST_OTHERS:
        return None
    if not forward:  # movers may hold more of the features than the scene does
        chosen = chosen & ~residuals.leaves_plane
        if np.count_nonzero(chosen) < FEWEST_OTHERS:
            return None
    return SceneFeatures(
        total=len(chosen),
        speed=quantile(residuals.speed[chosen], 0.5),
        structure=quantile(off_plane, 0.9),
        scatter=quantile(residuals.violation[chosen], 0.7),
        flickers=False,
        forward=forward,
    )


@kernel
def _describe(
    members: np.ndarray,
    mesh: Mesh,
    residuals: Residuals,
    coarse: np.ndarray,
    shape: tuple[int, int],
    flickers: bool,
) -> tuple[np.ndarray, ClusterFeatures, float]:
    """A cluster's core, its features, and how much better it matches than if it had stayed."""
    left, top, right, bottom, sharp, at_rim = 1e9, 1e9, 0.0, 0.0, 0, 0
    for k in members:
        x, y = mesh.points[k, 0], mesh.points[k, 1]
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
        sharp += not coarse[k]
        at_rim += min(x, y, shape[1] - x, shape[0] - y) < RIM
    parallax, ring = residuals.parallax, neighbours(mesh, members)
    u, v = _among(parallax[:, 0], members, 0.5), _among(parallax[:, 1], members, 0.5)
    jumps = np.empty(len(ring))
    for n, k in enumerate(ring):
        jumps[n] = np.sqrt((parallax[k, 0] - u) ** 2 + (parallax[k, 1] - v) ** 2)
    features = ClusterFeatures(
        len(members),
        sharp,
        at_rim,
        (right - left + PATCH) / (bottom - top + PATCH),
        _among(residuals.off_plane, members, 0.5),
        _among(residuals.violation, members, 0.75),
        _among(residuals.excess, members, 0.5),
        select(jumps, len(jumps), 0.5) if len(ring) else np.hypot(u, v),
        _among(residuals.violation, ring, 0.3),
        _among(residuals.gain_over_plane, members, 0.5),
    )
    core = _core(members, residuals.gain_over_plane, coarse, np.int64(sharp), flickers)
    return core, features, _among(residuals.gain_over_rest, members, 0.5)


@kernel
def _core(
    members: np.ndarray, gains: np.ndarray, coarse: np.ndarray, sharp: int, flickers: bool
) -> np.ndarray:
    """Without coarse patches, which overhang, or a wake, which matches less well."""
    # What is plain or blurred needs every feature that it has.
    plain = sharp < (1 - PLAIN) * len(members) and len(members) > TYPICAL_COUNT
    any_patch = plain or (sharp < SMALL and not flickers)
    least = min(max(_among(gains, members, 0.75) - CORE_GAIN, TYPICAL_GAIN), SURE_GAIN)
    core, count = np.empty_like(members), 0
    for k in members:
        core[count] = k
        count += (any_patch or not coarse[k]) and (not flickers or gains[k] > least)
    return core[:count]


@kernel
def _among(values: np.ndarray, chosen: np.ndarray, share: float) -> float:
    """A quantile of the values at these indices; 0 if there are none."""
    picked = np.empty(len(chosen))
    for n, k in enumerate(chosen):
        picked[n] = values[k]
    return select(picked, len(picked), share)
