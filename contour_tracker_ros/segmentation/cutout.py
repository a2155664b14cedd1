"""Cut an object out of a single frame, given a box round it or a point on it."""

import cv2
import numpy as np

from contour_tracker_ros.geometry.silhouette import Silhouette, signed_distance
from contour_tracker_ros.geometry.window import Box, Window, box_area, clipped, grown
from contour_tracker_ros.models.view import View
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.vision.locality import barrier_distance
from contour_tracker_ros.vision.statistics import median, quantile
from contour_tracker_ros.vision.surfaces import surfaces

PIXELS = 22_000
SURROUND = 0.1  # of the box's size, on each side
ROUNDS = 3
LEAST_FILL = 0.12  # share of its box below which a cut has failed
CLICK_REACH = 0.3  # of the image's size, on each side
CLICK_RADIUS = 3.0  # working pixels that are surely the object
THICKNESS = 0.25  # share of its depth that an object may reach beyond its middle


def from_box(scene: SceneMotion, box: Box) -> Silhouette:
    """By GrabCut, which is told what depth rules out."""
    frame, size = scene.frame, box_area(box) ** 0.5
    window = Window.fitted(clipped(grown(box, SURROUND * size + 2), frame.size), size, PIXELS)
    inside = box_level(box, window)
    labels = np.where(inside > 0, cv2.GC_PR_FGD, cv2.GC_BGD).astype(np.uint8)
    core = inside > inside.max() / 2
    if (surface := _surface(scene, window, core)) is not None:
        labels[cv2.erode((surface < 0).view(np.uint8), np.ones((3, 3))) > 0] = cv2.GC_BGD
        labels[(cv2.erode((surface > 0).view(np.uint8), np.ones((5, 5))) > 0) & (inside > 0)] = 1
    if min(np.count_nonzero(labels % 2), np.count_nonzero(labels % 2 == 0)) > 10:
        cv2.setRNGSeed(0)  # for its k-means, so that equal input gives equal output
        models = np.zeros((1, 65)), np.zeros((1, 65))
        cv2.grabCut(
            frame.crop(window), labels, (0, 0, 0, 0), *models, ROUNDS, cv2.GC_INIT_WITH_MASK
        )
    mask = labels % 2 == 1
    if np.count_nonzero(mask) < LEAST_FILL * np.count_nonzero(inside > 0):
        mask = inside > inside.max() / 3
    return _shape(window, mask)


def from_point(scene: SceneMotion, point: np.ndarray) -> Silhouette:
    """The surface under the point, or what no edge separates from it. Motion adds the rest."""
    frame = scene.frame
    reach = CLICK_REACH * (frame.size[0] * frame.size[1]) ** 0.5
    box = clipped(grown((*point, *point), reach), frame.size)
    window = Window.fitted(box, reach, PIXELS)
    core = point_level(point, CLICK_RADIUS * frame.scale, window) > 0
    surface = _surface(scene, window, core)
    if surface is not None and np.count_nonzero(surface > 0) < surface.size / 2:
        return _shape(window, (surface > 0) | core)
    colour = View(frame, window).smooth
    border = np.pad(np.zeros(np.subtract(window.shape, 2), bool), 1, constant_values=True)
    mask = 2 * barrier_distance(colour, core) < barrier_distance(colour, border)
    _, parts = cv2.connectedComponents((mask | core).view(np.uint8))
    return _shape(window, np.isin(parts, parts[core]))


def box_level(box: Box, window: Window) -> np.ndarray:
    """A box as a level set, in the window's pixels."""
    x = window.x + window.scale * np.arange(window.width, dtype=np.float32)
    y = window.y + window.scale * np.arange(window.height, dtype=np.float32)[:, None]
    across, down = np.minimum(x - box[0], box[2] - x), np.minimum(y - box[1], box[3] - y)
    return (np.minimum(across, down) / window.scale).astype(np.float32)


def point_level(point: np.ndarray, radius: float, window: Window) -> np.ndarray:
    """A disc as a level set. It holds a pixel at least."""
    rows, columns = np.indices(window.shape, np.float32)
    u, v = (point - (window.x, window.y)) / window.scale
    return (max(radius / window.scale, 1.5) - np.hypot(columns - u, rows - v)).astype(np.float32)


def _surface(scene: SceneMotion, window: Window, core: np.ndarray) -> np.ndarray | None:
    """1 on the near surface at the core, -1 on what else has a depth. None if depth cannot say."""
    frame, change = scene.frame, scene.depth
    if change is None or frame.inverse_depth is None:
        return None
    inverse = window.take(frame.inverse_depth, frame.grid, None, nearest=True)
    standing = inverse * ~change.on(window)[0]
    values = standing[core & (standing > 0)]
    if len(values) <= np.count_nonzero(core) / 3:
        return None
    middle = median(values[values >= quantile(values, 0.3)])
    standing *= np.abs(standing - middle) < THICKNESS * middle + change.tolerance(middle)
    labels = surfaces(standing, change.tolerance(standing) / 2)
    own = labels == np.bincount(labels[core & (labels > 0)]).argmax()
    return own.astype(int) - ((inverse > 0) & (standing == 0))


def _shape(window: Window, mask: np.ndarray) -> Silhouette:
    return Silhouette(window, signed_distance(mask - np.float32(0.5)))
