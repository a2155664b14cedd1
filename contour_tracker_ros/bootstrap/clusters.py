"""Group the features that the background leaves unexplained, and weigh each group."""

from dataclasses import dataclass

import numpy as np

from contour_tracker_ros.bootstrap.background import Background
from contour_tracker_ros.bootstrap.mesh import Mesh
from contour_tracker_ros.vision.statistics import median, quantile

FEWEST = 4
LONGEST_EDGE = 35.0
ALIKE = 0.35
CLEARANCE = 15.0
RIM = 14.0
RELIEF_RATE = 0.15
P = dict(
    ta=2.38,
    an=0.15,
    ab=0.9,
    am=0.88,
    anz=1.0,
    tb=1.5,
    bn=0.75,
    bnz=0.65,
    bb=0.67,
    fol=0.0,
    cam=0.0,
    ar=1.0,
    big=0.0,
    q=0.0,
)
LOG = None


@dataclass(frozen=True, eq=False)
class Cluster:
    members: np.ndarray  # a mask over the features
    surprise: float  # above 0 where a rigid scene is the worse explanation


class Judge:
    def __init__(self) -> None:
        self._relief: float | None = None

    def clusters(
        self, mesh: Mesh, steps: np.ndarray, background: Background, held: np.ndarray
    ) -> list[Cluster]:
        noise, off_plane = background.noise, background.off_plane
        lesser = off_plane[mesh.edges].min(axis=1)
        alike = (background.strain < noise + ALIKE * lesser) & (mesh.lengths < LONGEST_EDGE)
        groups = []
        for outliers in (
            held | (off_plane > 3 * noise + 0.1),
            background.off_epipolar > 2 * noise + 0.1,
        ):
            groups += mesh.components(alike & outliers[mesh.edges].all(axis=1), FEWEST)
        coherent = np.zeros(len(steps), bool)
        coherent[mesh.edges[background.strain < noise + 0.2 * lesser]] = True
        stats = []
        speeds = np.hypot(*steps.T)
        for members in groups:
            points = mesh.points[members]
            low, high = points.min(axis=0), points.max(axis=0)
            rest = ((mesh.points < low - CLEARANCE) | (mesh.points > high + CLEARANCE)).any(axis=1)
            if np.count_nonzero(rest & coherent) < 20:
                continue
            own = np.array([median(a) for a in background.parallax[members].T])
            ring = mesh.neighbours(members)
            rim = np.minimum(points, mesh.shape[::-1] - points).min(axis=1) < RIM
            stats.append(
                (
                    members,
                    dict(
                        n=len(points),
                        lift=median(off_plane[members]),
                        jump=median(np.hypot(*(background.parallax[ring] - own).T)),
                        r90=quantile(off_plane[rest & coherent], 0.9),
                        r75=quantile(off_plane[rest & coherent], 0.75),
                        f90=quantile(background.off_epipolar[rest], 0.9),
                        epi=median(background.off_epipolar[members]),
                        noise=noise,
                        rim=rim.sum(),
                        speed=median(speeds[members]),
                        ring=median(speeds[ring]),
                        cam=median(speeds[rest]),
                    ),
                )
            )
        relief = min([s["r90"] for _, s in stats], default=quantile(off_plane, 0.9))
        self._relief = (
            relief if self._relief is None else self._relief + (relief - self._relief) * RELIEF_RATE
        )
        for _, s in stats:
            s["mem"] = self._relief
        if LOG is not None:
            LOG[:] = stats
        return [Cluster(m, float(surprise(s, P))) for m, s in stats]


def surprise(V, P):
    L = np.log
    ln = L(np.minimum(V["n"], 100) / 15)
    bo = np.minimum(V["rim"] / np.sqrt(V["n"]) * 1.5, 1)
    fol = P["fol"] * np.clip(L((V["ring"] + 0.3) / (V["speed"] + 0.3)), 0, 1)
    relief = np.maximum(V["r90"], P["am"] * V["mem"])
    A = (
        L(
            np.minimum(V["lift"], V["jump"])
            / (relief + abs(P["anz"]) * V["noise"] + 0.1 * abs(P["cam"]) * V["cam"])
            + 1e-6
        )
        + P["an"] * ln
        - P["ab"] * bo
        - P["ta"]
        + fol
        + P["big"] * np.maximum(L(V["n"] / 40), 0)
    )
    B = (
        L(np.minimum(V["epi"], V["jump"]) / (V["f90"] + abs(P["bnz"]) * V["noise"]) + 1e-6)
        + P["bn"] * ln
        - P["bb"] * bo
        - P["tb"]
        + fol * P["q"]
    )
    return np.where((V["speed"] < 0.05) & (V["n"] < 30), -1, np.maximum(A, B))
