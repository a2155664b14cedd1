"""Which features are neighbours, the groups that they form, and a group's alpha hull."""

from itertools import pairwise
from typing import Any, NamedTuple

import cv2
import numpy as np

from contour_tracker_ros.vision.compiled import f32, kernel, subroutine
from contour_tracker_ros.vision.surfaces import join

REACH = 28  # working pixels between neighbours, at most
ALPHA = 20.0  # working pixels; the largest circumradius of a triangle in a hull
HULL_MARGIN = 3  # working pixels round each feature; most of its patch
_MARGIN = np.ones((2 * HULL_MARGIN + 1,) * 2, np.uint8)


class Mesh(NamedTuple):
    """Edges from each feature to the nearest one in each of eight directions.

    Like a Delaunay triangulation they cross plain patches, but they cost less.
    """

    points: np.ndarray
    nearest: np.ndarray  # (n, 8); the feature itself in a direction that has none
    starts: np.ndarray  # of each edge, once
    ends: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray) -> "Mesh":
        return cls(points, *_edges(points, np.argsort(points[:, 1])))

    def lesser(self, values: np.ndarray) -> np.ndarray:
        """The lesser of the values at the two ends of each edge."""
        return np.minimum(values.take(self.starts), values.take(self.ends))


@kernel
def components(mesh: Mesh, joined: np.ndarray, fewest: int) -> tuple[np.ndarray, np.ndarray]:
    """The features of each group that the chosen edges connect, and the bounds between groups."""
    count = len(mesh.points)
    roots, sizes = np.arange(count), np.zeros(count, np.int64)
    for k in range(len(joined)):
        if joined[k]:
            join(roots, mesh.starts[k], mesh.ends[k])
    for k in range(count):
        roots[k] = roots[roots[k]]
        sizes[roots[k]] += 1
    bounds, places, groups = np.zeros(count + 1, np.int64), np.zeros(count, np.int64), 0
    members = np.empty(count, np.int64)
    for k in range(count):
        if sizes[k] >= fewest:
            places[k], bounds[groups + 1], groups = (
                bounds[groups],
                bounds[groups] + sizes[k],
                groups + 1,
            )
        if sizes[roots[k]] >= fewest:
            members[places[roots[k]]] = k
            places[roots[k]] += 1
    return members, bounds[: groups + 1]


def groups_of(mesh: Mesh, joined: np.ndarray, fewest: int) -> list[np.ndarray]:
    members, bounds = components(mesh, joined, fewest)
    return [members[start:end] for start, end in pairwise(bounds.tolist())]


@kernel
def neighbours(mesh: Mesh, members: np.ndarray) -> np.ndarray:
    """The outer end of each edge that leaves the features with these indices."""
    inside, outer = np.zeros(len(mesh.points), np.bool_), np.empty(8 * len(members) + 1, np.int64)
    count = 0
    for k in members:
        inside[k] = True
    for k in members:
        for end in mesh.nearest[k]:
            outer[count] = end
            count += not inside[end]
    return outer[:count]


def alpha_hull(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A mask of the points' small Delaunay triangles and short edges, so it may be concave."""
    subdivision = cv2.Subdiv2D((-shape[1], -shape[0], 3 * shape[1], 3 * shape[0]))
    subdivision.insert(np.rint(points).tolist())
    hull = np.zeros(shape, np.uint8)
    _fill_small(hull, np.asarray(subdivision.getTriangleList(), np.float32).reshape(-1, 6))
    _draw_short(hull, np.asarray(subdivision.getEdgeList(), np.float32).reshape(-1, 4))
    return cv2.dilate(hull, _MARGIN).view(bool)


@kernel
def _fill_small(mask: np.ndarray, triangles: np.ndarray) -> None:
    for corners in triangles:
        ax, ay, bx, by, cx, cy = (
            corners[0],
            corners[1],
            corners[2],
            corners[3],
            corners[4],
            corners[5],
        )
        doubled = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)  # its area, with a sign
        sides = np.hypot(bx - ax, by - ay) * np.hypot(cx - bx, cy - by) * np.hypot(ax - cx, ay - cy)
        if sides > 2 * abs(doubled) * ALPHA:
            continue
        for y in range(max(int(min(ay, by, cy)), 0), min(int(max(ay, by, cy)) + 1, len(mask))):
            for x in range(
                max(int(min(ax, bx, cx)), 0), min(int(max(ax, bx, cx)) + 1, mask.shape[1])
            ):
                first = ((bx - ax) * (y - ay) - (by - ay) * (x - ax)) * doubled
                second = ((cx - bx) * (y - by) - (cy - by) * (x - bx)) * doubled
                mask[y, x] |= min(first, second, doubled * doubled - first - second) >= 0


@kernel
def _draw_short(mask: np.ndarray, edges: np.ndarray) -> None:
    for edge in edges:
        x, y, across, down = edge[0], edge[1], edge[2] - edge[0], edge[3] - edge[1]
        length = np.hypot(across, down)
        steps = int(length / HULL_MARGIN) + 1  # the margin closes the gaps
        for step in range(steps + 1 if length <= ALPHA else 0):
            u, v = int(x + across * step / steps + 0.5), int(y + down * step / steps + 0.5)
            mask[min(max(v, 0), len(mask) - 1), min(max(u, 0), mask.shape[1] - 1)] = 1


@kernel
def _edges(points: np.ndarray, downwards: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`downwards` sorts the points by y."""
    count = len(points)
    xs, ys = np.empty(count, np.float32), np.empty(count, np.float32)
    # With the index in the low bits of the squared distance, the nearest is a plain minimum.
    keys, last, none = np.empty((8, count), np.int32), 0, np.int32(REACH**2 * 16 << 16)
    for k in range(count):
        xs[k], ys[k], keys[:, k] = points[downwards[k], 0], points[downwards[k], 1], none | k
    for k in range(count):
        while last < count and ys[last] < ys[k] + REACH:
            last += 1
        # Whole blocks of 16 spare the loop its slow tail. The features added are out of reach.
        end = min(k + 1 + (last - k + 14) // 16 * 16, count)
        for sector in range(4):
            keys[sector, k] = _link(xs, ys, k, end, sector, keys[sector + 4], keys[sector, k])
    nearest, edges, found = np.empty((count, 8), np.intp), np.empty((2, 8 * count + 1), np.intp), 0
    for k in range(count):
        for sector in range(8):
            n = keys[sector, k] & 0xFFFF
            edges[0, found] = downwards[k]
            edges[1, found] = nearest[downwards[k], sector] = downwards[n]
            found += (k < n) | (keys[sector ^ 4, n] & 0xFFFF != k) & (k != n)
    return nearest, edges[0, :found], edges[1, :found]


@subroutine
def _link(
    xs: np.ndarray, ys: np.ndarray, k: int, end: int, sector: int, theirs: np.ndarray, own: Any
) -> Any:
    """Offer a feature to those below it in one sector, and return the key of the nearest."""
    across, down, keys = xs[k + 1 : end], ys[k + 1 : end], theirs[k + 1 : end]
    x0, y0, leftwards, steep = xs[k], ys[k], sector >= 2, sector % 2 == 1
    for n in range(len(keys)):
        x, y = across[n] - x0, down[n] - y0
        within = ((x < 0) == leftwards) & ((abs(x) < y) == steep)
        square = min(x * x + y * y, f32(2 * REACH**2)) if within else f32(2 * REACH**2)
        key = np.int32(np.int32(square * f32(16)) << 16)
        own = np.minimum(own, np.int32(key | n + k + 1))
        keys[n] = np.minimum(keys[n], np.int32(key | k))
    return own
