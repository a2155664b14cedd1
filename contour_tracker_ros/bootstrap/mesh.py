"""Which features are neighbours, the groups that they form, and a group's alpha hull."""

from itertools import pairwise

import cv2
import numpy as np

from contour_tracker_ros.vision.compiled import kernel

REACH = 28  # working pixels between neighbours, at most
ALPHA = 20.0  # working pixels; the largest circumradius of a triangle in a hull
HULL_MARGIN = 3  # working pixels round each feature; most of its patch


class Mesh:
    """Edges from each feature to the nearest one in each of eight directions.

    Like a Delaunay triangulation they cross plain patches, but they cost less.
    """

    def __init__(self, points: np.ndarray) -> None:
        self.points = points
        self.starts, self.ends = _edges(points, np.argsort(points[:, 1]))

    def across(self, vectors: np.ndarray) -> np.ndarray:
        """How much a vector at each feature differs along each edge."""
        return _differences(vectors, self.starts, self.ends)

    def lesser(self, values: np.ndarray) -> np.ndarray:
        """The lesser of the values at the two ends of each edge."""
        return np.minimum(values.take(self.starts), values.take(self.ends))

    def degrees(self, chosen: np.ndarray) -> np.ndarray:
        """How many of the chosen edges meet at each feature."""
        ends = np.concatenate([self.starts[chosen], self.ends[chosen]])
        return np.bincount(ends, minlength=len(self.points))

    def components(self, joined: np.ndarray, fewest: int) -> list[np.ndarray]:
        """The indices of each group of features that the chosen edges connect."""
        roots = _roots(self.starts, self.ends, joined, len(self.points))
        members = np.flatnonzero(np.bincount(roots)[roots] >= fewest)
        members = members[np.argsort(roots[members], kind="stable")]
        bounds = np.flatnonzero(np.diff(roots[members], prepend=-1, append=-1)).tolist()
        return [members[start:end] for start, end in pairwise(bounds)]

    def neighbours(self, members: np.ndarray) -> np.ndarray:
        """The outer end of each edge that leaves the features with these indices."""
        return _outer_ends(members, self.starts, self.ends, len(self.points))


def alpha_hull(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A mask of the points' small Delaunay triangles and short edges, so it may be concave."""
    subdivision = cv2.Subdiv2D((-shape[1], -shape[0], 3 * shape[1], 3 * shape[0]))
    subdivision.insert(np.rint(points).tolist())
    corners = np.reshape(subdivision.getTriangleList(), (-1, 3, 2))
    sides = corners - corners[:, [2, 0, 1]]
    area = np.abs(sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0]) / 2
    small = np.hypot(sides[..., 0], sides[..., 1]).prod(axis=1) <= 4 * area * ALPHA
    edges = np.reshape(subdivision.getEdgeList(), (-1, 2, 2))
    short = np.hypot(*(edges[:, 0] - edges[:, 1]).T) <= ALPHA
    hull = np.zeros(shape, np.uint8)
    cv2.fillPoly(hull, corners[small].astype(np.int32), (1,))
    cv2.polylines(hull, edges[short].astype(np.int32), False, (1,))
    return cv2.dilate(hull, np.ones((2 * HULL_MARGIN + 1,) * 2, np.uint8)).view(bool)


@kernel
def _edges(points: np.ndarray, downwards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each edge once. `downwards` sorts the points by y."""
    xs, ys = points[downwards, 0], points[downwards, 1]
    nearest = np.full((len(points), 8), -1, np.int32)
    squares = np.full((len(points), 8), REACH**2, np.float32)
    close = np.empty(len(points), np.int32)
    for k in range(len(points)):
        count = 0
        for n in range(k + 1, np.searchsorted(ys, ys[k] + REACH)):
            close[count] = n
            count += abs(xs[n] - xs[k]) < REACH
        for n in close[:count]:
            x, y, a, b = xs[n] - xs[k], ys[n] - ys[k], downwards[k], downwards[n]
            sector, square = 2 * (x < 0) + (abs(x) < y), x * x + y * y
            if square < squares[a, sector]:
                nearest[a, sector], squares[a, sector] = b, square
            if square < squares[b, sector + 4]:
                nearest[b, sector + 4], squares[b, sector + 4] = a, square
    edges, count = np.empty((2, nearest.size), np.intp), 0
    for k in range(len(points)):
        for sector in range(8):
            end = nearest[k, sector]
            if end >= 0 and (k < end or nearest[end, sector ^ 4] != k):
                edges[0, count], edges[1, count] = k, end
                count += 1
    return edges[0, :count], edges[1, :count]


@kernel
def _differences(vectors: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    lengths = np.empty(len(starts), np.float32)
    for k in range(len(starts)):
        a, b = starts[k], ends[k]
        x, y = vectors[a, 0] - vectors[b, 0], vectors[a, 1] - vectors[b, 1]
        lengths[k] = np.sqrt(x * x + y * y)
    return lengths


@kernel
def _outer_ends(
    members: np.ndarray, starts: np.ndarray, ends: np.ndarray, total: int
) -> np.ndarray:
    inside, outer, count = np.zeros(total, np.bool_), np.empty(len(starts), np.intp), 0
    inside[members] = True
    for k in range(len(starts)):
        if inside[starts[k]] != inside[ends[k]]:
            outer[count] = ends[k] if inside[starts[k]] else starts[k]
            count += 1
    return outer[:count]


@kernel
def _roots(starts: np.ndarray, ends: np.ndarray, joined: np.ndarray, count: int) -> np.ndarray:
    """The lowest index that each point is joined to. scipy is slow to set up."""
    roots = np.arange(count)
    for k in np.flatnonzero(joined):
        a, b = starts[k], ends[k]
        while roots[a] != a or roots[b] != b:
            a, b = roots[a], roots[b]
        roots[max(a, b)] = roots[starts[k]] = roots[ends[k]] = min(a, b)
    for point in range(count):
        roots[point] = roots[roots[point]]
    return roots
