"""This tracker and two simpler methods, each as a generator of every frame's outlines."""

from collections.abc import Callable, Iterator
from itertools import count

import cv2
import numpy as np

from contour_tracker_ros import Camera
from contour_tracker_ros.geometry.camera import ray_planes
from footage import Footage
from robot_scores import Outlines, box_mask, box_of, movers_of, outlines_of

GRID_WIDTH = 160  # pixels of the depth image that is clustered
LOOK_BACK = 0.5  # s between the depth images that are compared
NEARER = 0.1  # share of its depth by which a point must lie in front of the earlier surface
DEPTH_STEP = 0.05  # share of the depth by which neighbours on one surface may differ
LEVEL = 0.8  # cosine between the normal of a floor and the image's vertical
SMALLEST = 0.005  # share of the image that a cluster must fill
LEAST_MOVED = 0.2  # share of a cluster's points that must have moved
GATE = 0.15  # share of the image's width that a centroid may move in a frame


def contour_tracker(footage: Footage) -> Iterator[Outlines]:
    return map(outlines_of, footage.track("all"))


def csrt(footage: Footage) -> Iterator[Outlines]:
    """One CSRT for each mover, started on its true box. Its outline is its box.

    The masks carry no ids. So whenever one shows more movers than there are trackers, the movers
    that the boxes cover least get new ones. This also replaces a tracker that has given up.
    """
    trackers, ids = {}, count(1)
    for image, truth in zip(footage.images, footage.masks, strict=True):
        updates = {id: tracker.update(image) for id, tracker in trackers.items()}
        outlines = {id: box_mask(box, image.shape) for id, (held, box) in updates.items() if held}
        trackers = {id: trackers[id] for id in outlines}
        movers = [] if truth is None else movers_of(truth)
        movers.sort(key=lambda m: max((box[m].mean() for box in outlines.values()), default=0))
        for mover in movers[: max(len(movers) - len(trackers), 0)]:
            id = next(ids)
            trackers[id] = cv2.TrackerCSRT_create()
            trackers[id].init(image, box_of(mover))
            outlines[id] = box_mask(box_of(mover), image.shape)
        yield outlines


def depth_clustering(footage: Footage) -> Iterator[Outlines]:
    """Split the depth image into surfaces, and keep those that lie where there was free space.

    It uses depth and poses and no image. Each cluster takes the id of the nearest one before it.
    """
    height, width = footage.images[0].shape[:2]
    grid = GRID_WIDTH, round(GRID_WIDTH * height / width)
    camera = footage.readings["camera"][0].resized(grid[0] / width, grid[1] / height)
    rays = np.dstack([*ray_planes(camera, grid[::-1]), np.ones(grid[::-1], np.float32)])
    depths, poses, centroids, ids = [], footage.readings["pose"], {}, count(1)
    for index, millimetres in enumerate(footage.readings["depth"]):
        small = np.zeros(grid[::-1]) if millimetres is None else _resized(millimetres, grid)
        depths.append(np.where(small > 0, small / 1000, np.nan).astype(np.float32))
        points, past = rays * depths[-1][..., None], max(index - round(LOOK_BACK * footage.fps), 0)
        moved = _moved(points, np.linalg.inv(poses[past]) @ poses[index], depths[past], camera)
        earlier, centroids, outlines = centroids, {}, {}
        for cluster in _clusters(points):
            if moved[cluster].mean() > LEAST_MOVED:
                centroid = np.argwhere(cluster).mean(axis=0)
                gaps = {id: np.hypot(*(centroid - each)) for id, each in earlier.items()}
                near = [id for id in gaps if gaps[id] < GATE * GRID_WIDTH and id not in centroids]
                id = min(near, key=gaps.get) if near else next(ids)
                centroids[id] = centroid
                outlines[id] = _resized(cluster.view(np.uint8), (width, height)) > 0
        yield outlines


def _moved(points: np.ndarray, to_past: np.ndarray, past: np.ndarray, camera: Camera) -> np.ndarray:
    """Which points lie in front of what the earlier depth image saw along their ray."""
    there = (points.reshape(-1, 3) @ to_past[:3, :3].T + to_past[:3, 3]).astype(np.float32)
    pixels = np.nan_to_num(camera.project(there), nan=-1).astype(np.float32)
    seen = cv2.remap(past, pixels.reshape(*past.shape, 2), None, cv2.INTER_NEAREST)
    depth = there[:, 2].reshape(past.shape)
    return (depth > 0) & (depth * (1 + NEARER) < seen)


def _clusters(points: np.ndarray) -> Iterator[np.ndarray]:
    """Connected surfaces, without the floor that would join them all."""
    depth = points[..., 2]
    normals = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    level = np.abs(normals[..., 1]) > LEVEL * np.linalg.norm(normals, axis=2)
    steps = np.fmax(*(np.abs(np.diff(depth, axis=axis, append=np.nan)) for axis in (0, 1)))
    surfaces = (steps < DEPTH_STEP * depth) & ~level
    _, labels, stats, _ = cv2.connectedComponentsWithStats(surfaces.view(np.uint8), connectivity=4)
    for label in 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] > SMALLEST * depth.size):
        # Closing fills the folds that passed for floor or for an edge.
        cluster = (labels == label).view(np.uint8)
        yield cv2.morphologyEx(cluster, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)) > 0


def _resized(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT)


METHODS: dict[str, Callable[[Footage], Iterator[Outlines]]] = {
    "This tracker, with depth and poses": contour_tracker,
    "CSRT, given the first boxes": csrt,
    "Depth clustering, with poses": depth_clustering,
}
