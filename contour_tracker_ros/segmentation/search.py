"""The crops and the local motion in which one object is looked for."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from contour_tracker_ros.geometry.affine import Affine
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import (
    Window,
    box_area,
    clipped,
    grown,
    meet,
    shifted,
    spanning,
)
from contour_tracker_ros.models.view import View
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.segmentation.local_motion import LocalMotion, measure_motion
from contour_tracker_ros.segmentation.prediction import Prediction
from contour_tracker_ros.vision import flow
from contour_tracker_ros.vision.planes import fetch

MARGIN = 0.33  # of the object's box, searched on each side
WITH_DEPTH = 0.6  # share of the margin and the pixels; depth needs little background to go by
LEAST_MARGIN = 6.0  # working pixels


@dataclass(frozen=True, eq=False)
class Search:
    """Shapes are level sets, on this frame's window unless they say otherwise."""

    now: View
    before: View
    motion: LocalMotion
    past: np.ndarray  # the object, on the last frame's window
    taken: np.ndarray | None  # the other objects, moved by the flow
    rivals: list[Prediction]  # those objects
    hull: np.ndarray | None  # the bootstrapper's region
    expected: np.ndarray  # the last whole shape, moved as one piece
    reach: np.ndarray  # wherever the object may be: carried, expected, or in the hull
    was_object: np.ndarray  # a mask of where the object hid the background in the last frame


def prepare_search(
    scene: SceneMotion,
    prediction: Prediction,
    others: list[Prediction],
    region: Silhouette | None,
    pixels: float,
) -> Search:
    """`region` is the bootstrapper's, and `pixels` how many the window may have."""
    camera = scene.affine_at(prediction.whole.centre)
    now, before = _views(scene, camera, prediction, region, pixels)
    past = prediction.visible.on(before.window)
    rivals = [each for each in others if meet(each.whole.box, before.window.box)]
    taken = (
        reduce(np.maximum, [each.visible.on(before.window) for each in rivals]) if rivals else None
    )
    hull = region.on(now.window) if region else None
    guesses = camera, prediction.affine
    history = prediction.history
    stride = flow.COARSE if scene.depth and history.by_depth else flow.FINE
    motion, taken = measure_motion(
        scene.frame, now, before, past, taken, hull, guesses, history.drift, stride
    )
    whole = prediction.whole.on(before.window) if prediction.occluded else past
    expected = fetch(whole, motion.rigid)
    reach = np.maximum(motion.carried, expected if hull is None else np.maximum(expected, hull))
    was_object = fetch(past, motion.still) > 0
    return Search(now, before, motion, past, taken, rivals, hull, expected, reach, was_object)


def _views(
    scene: SceneMotion,
    scene_map: Affine,
    prediction: Prediction,
    hull: Silhouette | None,
    pixels: float,
) -> tuple[View, View]:
    """Crops of this frame and the last, at one scale."""
    assert scene.previous
    whole, size = prediction.whole, scene.frame.size
    own, camera = (each(whole.centre) - whole.centre for each in (prediction.affine, scene_map))
    box = spanning(whole.box, shifted(whole.box, -own), (hull or whole).box)
    extent = box_area(box) ** 0.5
    share = WITH_DEPTH if scene.depth and prediction.depths else 1
    pixels *= share
    box = clipped(grown(box, MARGIN * share * extent + LEAST_MARGIN * scene.frame.scale), size)
    window = Window.fitted(box, whole.size, pixels)
    # The last frame's window must hold both the object and the background, in step with this one.
    past = clipped(grown(spanning(shifted(box, own), shifted(box, camera)), 4 * window.scale), size)
    left, top = (box[k] + (past[k] - box[k]) // window.scale * window.scale for k in (0, 1))
    past_window = Window.over((left, top, *past[2:]), window.scale)
    return View(scene.frame, window), View(scene.previous, past_window)
