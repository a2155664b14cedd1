"""Find the rest of an object from the motion of a part that was clicked."""

import cv2
import numpy as np

from contour_tracker_ros.geometry.distance import signed_distance
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import Window, clipped, grown
from contour_tracker_ros.models.view import View
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.segmentation.local_motion import background
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.tracks.birth import grow
from contour_tracker_ros.tracks.manager import TrackManager
from contour_tracker_ros.vision import flow, pyramid
from contour_tracker_ros.vision.planes import fetch
from contour_tracker_ros.vision.statistics import median

COMPLETION = 0.3  # s after a click in which motion may add the rest of the object
LARGER = 1.2  # ratio of areas that is worth another look
SEARCH = 0.35  # of the image's size, on each side of the part
SEARCH_PIXELS = 14_000
LEAST_STEP = 0.08  # pixels
THICK = np.ones((3, 3), np.uint8)


def moving_with(scene: SceneMotion, part: Silhouette) -> Silhouette | None:
    """Roughly all that moves with a part of an object, or None if the part does not move."""
    frame, previous = scene.frame, scene.previous
    assert previous
    reach = SEARCH * (frame.size[0] * frame.size[1]) ** 0.5
    window = Window.fitted(clipped(grown(part.box, reach), frame.size), reach, SEARCH_PIXELS)
    camera = scene.affine_at(part.centre).model(window, window)
    greys = View(frame, window).grey, View(previous, window).grey
    free = flow.dense_flow(*greys, pyramid.depth(window.shape), camera[None], flow.FINE)
    border = np.ones(window.shape, bool)
    border[window.height // 8 : -window.height // 8, window.width // 8 : -window.width // 8] = False
    still, departure = background(free, border, border, camera)
    steps, inside = free - still, fetch(part.on(window), free) > -1
    own = np.array([median(plane[inside]) for plane in steps], np.float32)
    if np.hypot(*own) < 3 * median(departure[border]) + LEAST_STEP:
        return None
    alike = (cv2.magnitude(*(steps - own[:, None, None])) < departure) | (
        departure > np.hypot(*own)
    )
    alike = cv2.morphologyEx(alike.view(np.uint8), cv2.MORPH_OPEN, THICK)
    parts = cv2.connectedComponents(alike)[1]
    counts = np.bincount(parts[inside & (alike > 0)], minlength=1)
    # Flow spreads a little beyond its object.
    mask = cv2.erode((parts == counts.argmax()).view(np.uint8), THICK).view(bool)
    if not counts.any() or not mask.any() or np.count_nonzero(mask[border]) > border.sum() / 4:
        return None
    return Silhouette(window, signed_distance(mask - np.float32(0.5)))


def complete_clicked(settings: Settings, scene: SceneMotion, manager: TrackManager) -> None:
    """Grow each track that a click has just started to all that moves with it."""
    for track in manager.followed:
        if not (track.clicked and track.life.age < COMPLETION and track.visible.area):
            continue
        shape = None if track.ranging.measured else moving_with(scene, track.visible)
        if not shape or shape.area < LARGER * track.visible.area:
            continue
        others = [each.expectation(scene) for each in manager.followed if each is not track]
        region = shape.union(track.visible, manager.pixels)
        found = grow(settings, scene, region, others, manager.pixels)
        if found and found.visible.area > LARGER * track.visible.area:
            track.absorb(scene, found, manager.pixels)
