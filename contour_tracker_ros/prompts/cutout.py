"""Cut an object out of a single frame, given a box round it or a point on it."""

import cv2
import numpy as np

from contour_tracker_ros.geometry.distance import signed_distance
from contour_tracker_ros.geometry.resampling import nearest
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import Box, Window, box_area, clipped, grown
from contour_tracker_ros.models.appearance import colour_odds, log_odds
from contour_tracker_ros.models.view import View
from contour_tracker_ros.scene_motion.depth_change import FLOOR
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.segmentation.measurement import NEVER, evolve
from contour_tracker_ros.vision.colour import kernel_density
from contour_tracker_ros.vision.locality import barrier_distance
from contour_tracker_ros.vision.planes import BINOMIAL_5, blurred
from contour_tracker_ros.vision.statistics import median, quantile, quantile_where
from contour_tracker_ros.vision.surfaces import surfaces

PIXELS = 22_000  # round a click
BOX_PIXELS = 12_000
SURROUND = 0.15  # of the box's size, on each side
ROUNDS = 3
USUAL_FILL = 0.4  # share of its box that an object fills
BARRIER_FLOOR = 8.0  # colour units; weaker edges are all alike
MOST_BARRIER = 2.0  # log-odds
COLOUR_WEIGHT = 0.6
SURFACE_WEIGHT = 8.0
LEAST_FILL = 0.12  # share of its box below which a cut has failed
CLICK_REACH = 0.3  # of the image's size, on each side
CLICK_RADIUS = 3.0  # working pixels that are surely the object
THICKNESS = 0.25  # share of its depth that an object may reach beyond its middle


def from_box(scene: SceneMotion, box: Box) -> Silhouette:
    """What is central, and behind edges from outside. Its colours are then learnt in turns."""
    frame, size = scene.frame, box_area(box) ** 0.5
    window = Window.fitted(clipped(grown(box, SURROUND * size + 2), frame.size), size, BOX_PIXELS)
    view, inside = View(frame, window), box_level(box, window)
    barrier = barrier_distance(view.smooth, inside <= 0)
    usual = quantile_where(barrier, inside > 0, 1, 1 - USUAL_FILL)
    prior = log_odds(barrier, usual, BARRIER_FLOOR, MOST_BARRIER) + inside / max(inside.max(), 1)
    if (surface := _surface(scene, window, inside > inside.max() / 2)) is not None:
        prior += np.float32(SURFACE_WEIGHT) * blurred(surface.astype(np.float32), BINOMIAL_5)
    mask, odds = (inside > 0) & (prior > USUAL_FILL), prior
    for _ in range(ROUNDS):
        densities = kernel_density(view.bins, mask), kernel_density(view.bins, ~mask)
        odds = prior + np.float32(COLOUR_WEIGHT) * colour_odds(*densities, view.bins)
        odds[inside <= 0] = NEVER
        mask = blurred(odds, BINOMIAL_5) > 0
    mask = evolve(odds, np.zeros_like(odds), view, None) > 0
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
    inverse = nearest(frame.inverse_depth, frame.grid, window)
    standing = inverse * (nearest(change.flags, change.grid, window) & FLOOR == 0)
    values = standing[core & (standing > 0)]
    if len(values) <= np.count_nonzero(core) / 3:
        return None
    middle = median(values[values >= quantile(values, 0.3)])
    standing *= np.abs(standing - middle) < THICKNESS * middle + change.tolerance(middle)
    labels = surfaces(standing, *change.surface_step)[0]
    own = labels == np.bincount(labels[core & (labels > 0)]).argmax()
    return own.astype(int) - ((inverse > 0) & (standing == 0))


def _shape(window: Window, mask: np.ndarray) -> Silhouette:
    return Silhouette(window, signed_distance(mask - np.float32(0.5)))
