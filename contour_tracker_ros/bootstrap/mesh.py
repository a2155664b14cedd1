"""The Delaunay triangulation of the features: neighbours, components and alpha hulls."""

import cv2
import numpy as np

from contour_tracker_ros.vision.compiled import kernel

ALPHA = 20.0  # working pixels; the largest circumradius of a triangle in a hull
HULL_MARGIN = 2  # working pixels round each feature


class Mesh:
    def __init__(self, points: np.ndarray, shape: tuple[int, ...]) -> None:
        self.points, self.shape = points, shape
        pixels = points.astype(np.int32)
        index = np.zeros(shape, np.int32)
        index[pixels[:, 1], pixels[:, 0]] = np.arange(len(points))
        subdivision = cv2.Subdiv2D((0, 0, shape[1], shape[0]))
        # Insertion walks from the last point, so it is quickest in strips.
        order = np.lexsort((pixels[:, 0], pixels[:, 1] // 32))
        subdivision.insert(pixels.take(order, axis=0).astype(np.float32).tolist())
        corners = np.reshape(subdivision.getTriangleList(), (-1, 3, 2)).astype(np.int32)
        self.triangles = index[corners[..., 1], corners[..., 0]]
        sides = self.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
        # Triangles all turn one way, so each inner edge occurs once in each direction.
        self.edges = sides.compress(sides[:, 0] < sides[:, 1], axis=0)
        self.starts, self.ends = self.edges.T.astype(np.intp, order="C")
        self.lengths = self.across(points)

    def across(self, vectors: np.ndarray) -> np.ndarray:
        """How much a vector at each feature differs along each edge."""
        x, y = (vectors.take(self.starts, axis=0) - vectors.take(self.ends, axis=0)).T
        return np.sqrt(x * x + y * y)

    def within(self, members: np.ndarray) -> np.ndarray:
        """Which edges have both their ends among the members."""
        return members[self.starts] & members[self.ends]

    def components(self, joined: np.ndarray, fewest: int) -> list[np.ndarray]:
        """A mask over the features for each group that the chosen edges connect."""
        labels = _roots(self.starts[joined], self.ends[joined], len(self.points))
        return [labels == label for label in np.flatnonzero(np.bincount(labels) >= fewest)]

    def neighbours(self, members: np.ndarray) -> np.ndarray:
        """The outer end of each edge that leaves the group."""
        first, second = members[self.starts], members[self.ends]
        return np.concatenate([self.ends[first & ~second], self.starts[second & ~first]])

    def alpha_hull(self, members: np.ndarray) -> np.ndarray:
        """A mask of the group's small triangles and short edges, so a hull may be concave."""
        a, b, c = self.triangles.T
        corners = self.points[self.triangles[members[a] & members[b] & members[c]]]
        sides = corners - np.roll(corners, 1, axis=1)
        area = np.abs(sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0]) / 2
        small = np.linalg.norm(sides, axis=2).prod(axis=1) <= 4 * area * ALPHA
        hull = np.zeros(self.shape, np.uint8)
        cv2.fillPoly(hull, list(np.rint(corners[small]).astype(np.int32)), (1,))
        short = self.within(members) & (self.lengths <= ALPHA)
        lines = np.rint(self.points[self.edges[short]]).astype(np.int32)
        cv2.polylines(hull, list(lines), False, (1,))
        return cv2.dilate(hull, np.ones((2 * HULL_MARGIN + 1,) * 2, np.uint8)).view(bool)


@kernel
def _roots(starts: np.ndarray, ends: np.ndarray, count: int) -> np.ndarray:
    """The lowest index that the edges connect each point to. A sparse graph costs a millisecond."""
    roots = np.arange(count)
    for k in range(len(starts)):
        a, b = starts[k], ends[k]
        while roots[a] != a or roots[b] != b:
            a, b = roots[a], roots[b]
        roots[max(a, b)] = roots[starts[k]] = roots[ends[k]] = min(a, b)
    for k in range(count):
        roots[k] = roots[roots[k]]
    return roots
