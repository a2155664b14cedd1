"""The Delaunay triangulation of the features: neighbours, components and alpha hulls."""

import cv2
import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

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
        subdivision.insert(pixels[order].astype(np.float32).tolist())
        corners = np.reshape(subdivision.getTriangleList(), (-1, 3, 2)).astype(np.int32)
        self.triangles = index[corners[..., 1], corners[..., 0]]
        sides = self.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
        # Triangles all turn one way, so each inner edge occurs once in each direction.
        self.edges = sides[sides[:, 0] < sides[:, 1]]
        self.lengths = self.across(points)

    def across(self, vectors: np.ndarray) -> np.ndarray:
        """How much a vector at each feature differs along each edge."""
        return np.hypot(*(vectors[self.edges[:, 0]] - vectors[self.edges[:, 1]]).T)

    def mean_at_features(self, edge_values: np.ndarray) -> np.ndarray:
        ends, count = self.edges.ravel(), len(self.points)
        sums = np.bincount(ends, np.repeat(edge_values, 2), count)
        return sums / np.maximum(np.bincount(ends, minlength=count), 1)

    def components(self, joined: np.ndarray, fewest: int) -> list[np.ndarray]:
        """A mask over the features for each group that the chosen edges connect."""
        if np.count_nonzero(joined) < fewest - 1:
            return []
        graph = coo_matrix((joined[joined], self.edges[joined].T), (len(self.points),) * 2)
        _, labels = connected_components(graph, directed=False)
        return [labels == label for label in np.flatnonzero(np.bincount(labels) >= fewest)]

    def neighbours(self, members: np.ndarray) -> np.ndarray:
        """The outer end of each edge that leaves the group."""
        first, second = members[self.edges[:, 0]], members[self.edges[:, 1]]
        return np.concatenate([self.edges[first & ~second, 1], self.edges[second & ~first, 0]])

    def alpha_hull(self, members: np.ndarray) -> np.ndarray:
        """A mask of the group's small triangles and short edges, so a hull may be concave."""
        corners = self.points[self.triangles[members[self.triangles].all(axis=1)]]
        sides = corners - np.roll(corners, 1, axis=1)
        area = np.abs(sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0]) / 2
        small = np.linalg.norm(sides, axis=2).prod(axis=1) <= 4 * area * ALPHA
        hull = np.zeros(self.shape, np.uint8)
        for triangle in np.rint(corners[small]).astype(np.int32):
            cv2.fillConvexPoly(hull, triangle, (1,))
        short = members[self.edges].all(axis=1) & (self.lengths <= ALPHA)
        lines = np.rint(self.points[self.edges[short]]).astype(np.int32)
        cv2.polylines(hull, list(lines), False, (1,))
        return cv2.dilate(hull, np.ones((2 * HULL_MARGIN + 1,) * 2, np.uint8)).view(bool)
