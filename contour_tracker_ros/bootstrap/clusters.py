"""Group the features that the background leaves unexplained, and weigh each group."""

from dataclasses import dataclass

import numpy as np

from contour_tracker_ros.bootstrap.mesh import Mesh
from contour_tracker_ros.bootstrap.surprise import Testimony, surprise
from contour_tracker_ros.scene_motion.two_view import TwoView
from contour_tracker_ros.vision.statistics import median, quantile

FEWEST = 2  # features in a cluster
FEWEST_OTHERS = 20  # features that must be left to speak for the scene
VOUCHERS = 10  # features known to move, which vouch for the cluster that holds them
LONGEST_EDGE = 35.0  # working pixels between neighbours of one cluster
ALIKE = 0.35  # share of their parallax by which neighbours of one cluster may differ
COHERENT = 0.2  # the same share, for a feature to count as real depth and not as a mismatch
CLEARANCE = 15.0  # working pixels round a cluster that may be more of the same object
RIM = 14.0  # working pixels along the image's edge
BEYOND_DOUBT = 0.7  # surprise
RELIEF_RATE = 0.15  # a frame; a scene that showed depth a moment ago still has it


@dataclass(frozen=True, eq=False)
class Cluster:
    members: np.ndarray  # a mask over the features
    surprise: float  # above 0 where a rigid scene is the worse explanation


class Judge:
    """Finds each frame's clusters. It remembers how much parallax the scene itself shows."""

    def __init__(self) -> None:
        self._relief: float | None = None

    def clusters(
        self,
        mesh: Mesh,
        steps: np.ndarray,
        background: TwoView,
        held: np.ndarray,
        movers: np.ndarray,
    ) -> list[Cluster]:
        """`held` marks features that count as outliers because their region vouches for them.

        `movers` marks those on known objects, which must not pass for the depth of the scene.
        """
        noise, off_plane = background.noise, background.off_plane
        strain = mesh.across(background.parallax)
        lesser = np.minimum(off_plane[mesh.starts], off_plane[mesh.ends])
        alike = (strain < noise + ALIKE * lesser) & (mesh.lengths < LONGEST_EDGE)
        coherent = np.zeros(len(steps), bool)
        coherent[mesh.edges[strain < noise + COHERENT * lesser]] = True
        speeds = np.hypot(*steps.T)
        heard: list[tuple[np.ndarray, Testimony]] = []
        convicted = np.zeros(len(steps), bool)
        for outliers in held | background.leaves_plane, background.leaves_epipolar_line:
            for members in mesh.components(alike & mesh.within(outliers & ~convicted), FEWEST):
                if testimony := _hear(members, mesh, speeds, background, coherent, movers):
                    heard.append((members, testimony))
                    if self._relief and surprise(testimony, self._relief) > BEYOND_DOUBT:
                        convicted |= members  # its parts need no hearing of their own
        # The least relief is the one measured without the main mover.
        relief = min((each.relief for _, each in heard), default=quantile(off_plane, 0.9))
        last = relief if self._relief is None else self._relief
        self._relief = last + (relief - last) * RELIEF_RATE
        return [Cluster(members, surprise(each, self._relief)) for members, each in heard]


def _hear(
    members: np.ndarray,
    mesh: Mesh,
    speeds: np.ndarray,
    background: TwoView,
    coherent: np.ndarray,
    movers: np.ndarray,
) -> Testimony | None:
    """Compare a cluster with the rest of the scene, if enough of that is left."""
    points = mesh.points[members]
    (left, top), (right, bottom) = points.min(axis=0) - CLEARANCE, points.max(axis=0) + CLEARANCE
    x, y = mesh.points.T
    rest = ((x < left) | (x > right) | (y < top) | (y > bottom)) & ~movers
    if np.count_nonzero(rest & coherent) < FEWEST_OTHERS:
        return None
    own = np.array([median(axis) for axis in background.parallax[members].T], np.float32)
    at_rim = np.minimum(points, mesh.shape[::-1] - points).min(axis=1) < RIM
    return Testimony(
        count=len(points),
        at_rim=int(np.count_nonzero(at_rim)),
        vouched=bool(np.count_nonzero(members & movers) >= VOUCHERS),
        total=len(speeds),
        speed=median(speeds[members]),
        off_plane=median(background.off_plane[members]),
        off_epipolar=quantile(background.off_epipolar[members], 0.75),
        jump=median(np.hypot(*(background.parallax[mesh.neighbours(members)] - own).T)),
        scene_speed=median(speeds[rest]),
        relief=quantile(background.off_plane[rest & coherent], 0.9),
        scene_off_epipolar=quantile(background.off_epipolar[rest], 0.9),
        noise=background.noise,
    )
