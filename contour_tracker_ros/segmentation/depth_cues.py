"""What depth says about each pixel of a window."""

from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.models.view import View
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.segmentation.local_motion import LocalMotion
from contour_tracker_ros.segmentation.prediction import Prediction
from contour_tracker_ros.vision.statistics import clamp, median
from contour_tracker_ros.vision.surfaces import surfaces

EDGE_BLUR = 1.2  # working pixels; depth edges are fat, ragged and late, so there the image decides
OWNED = 0.2  # share of a surface that must lie where the object is expected
FREE_GROWTH = 8.0  # pixels from the expected object up to which its surface counts for it
WALKING = 0.4  # m/s; at this speed an object has left its place within a second
STRETCH = 1.3  # ratio by which a surface that appeared may leave the expected depths
UNDERFOOT = 0.4
HOLES = 0.25
HOLE_DEPTH = 3.0
TEXTURED = 2.0  # colour change a pixel
FLOW_NOISE = 0.6  # pixels


@dataclass(frozen=True, eq=False)
class DepthEvidence:
    opinion: np.ndarray  # from -1 against the object to 1 for it; 0 in holes and on edges
    own: np.ndarray  # the object's surfaces
    nearer: np.ndarray  # in front of the object
    farther: np.ndarray  # behind it, or the floor


def by_depth(
    scene: SceneMotion, prediction: Prediction, view: View, motion: LocalMotion, reach: np.ndarray
) -> DepthEvidence | None:
    """`reach` is the level set of where the object is expected. None without depth or a range."""
    frame, change, window = scene.frame, scene.depth, view.window
    if change is None or frame.inverse_depth is None or prediction.depths is None:
        return None
    inverse = window.take(frame.inverse_depth, frame.grid, None, nearest=True)
    floor, appeared, scenery, stayed = change.on(window)
    measured, (near, far) = inverse > 0, (1 / each for each in prediction.depths)
    nearer = inverse > near + change.tolerance(near) / 2
    beyond = measured & (inverse < far - change.tolerance(far) / 2)
    moves, stands = _by_flow(scene, view, motion, inverse)
    if prediction.speed > WALKING:
        scenery = scenery | stayed
    scenery = (scenery & ~moves & prediction.has_moved) | (stands & ~appeared)

    # The object is the surfaces that lie where it is expected, as far as they reach or have moved.
    within = measured & ~nearer & ~beyond
    extension = appeared & (inverse < near * STRETCH) & (inverse > far / STRETCH)
    possible = (within | extension) & ~floor & ~scenery
    labels = surfaces(inverse * possible, change.tolerance(inverse) / 2)
    areas = np.bincount(labels.ravel())
    expected = np.bincount(labels[(reach > 0) & within], minlength=len(areas))
    expected[0] = 0
    own = ((expected > OWNED * areas) | (expected > expected.max() / 2)).take(labels)

    # Depth vouches for a pixel only as far as it sets the object apart from its surroundings.
    ring = (reach < -FREE_GROWTH) & (reach > -2 * FREE_GROWTH) & ~appeared
    distinct = max(1 - 2 * np.count_nonzero(own & ring) / (np.count_nonzero(ring) + 1), 0)
    nearby = np.maximum(clamp(1 + reach / FREE_GROWTH, 0, 1) * np.float32(distinct), appeared)
    # Feet and wheels are within the noise of the floor.
    against = (measured & ~own) * np.where(floor & within, np.float32(UNDERFOOT), np.float32(1))
    # Round an object that the sensor sees well, holes are its shadow or lie beyond the range.
    core = motion.carried > HOLE_DEPTH
    in_core, in_ring = (
        np.count_nonzero(m & ~measured) / (np.count_nonzero(m) + 1) for m in (core, ring)
    )
    against += (~measured & ~core) * np.float32(
        HOLES * max(1 - (in_core + 0.02) / (in_ring + 1e-3), 0)
    )
    sigma = max(EDGE_BLUR * frame.scale / window.scale, 0.7)
    surface = cv2.GaussianBlur(own * nearby - against, (0, 0), sigma)
    return DepthEvidence(surface, own, nearer & ~floor & ~own, (beyond | floor) & ~own)


def _by_flow(
    scene: SceneMotion, view: View, motion: LocalMotion, inverse: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where the flow is clearly the object's, and where clearly that of a still point."""
    if scene.transform is None:
        return np.zeros(inverse.shape, bool), np.zeros(inverse.shape, bool)
    frame, past = scene.frame, motion.past
    rays = np.array([view.window.take(plane, frame.grid, None) for plane in frame.rays])
    still = _on(past, frame.grid, frame.working_camera.reproject(rays, inverse, scene.transform))
    off_still, off_object = (cv2.magnitude(*(motion.free - each)) for each in (still, motion.rigid))
    noise = FLOW_NOISE + 3 * median(off_still[::3, ::3][motion.ring[::3, ::3]])
    # Flow bleeds over plain surfaces.
    textured = (cv2.blur(view.gradient, (5, 5)) > TEXTURED) & (inverse > 0)
    return (
        textured & (off_still > noise + 2 * off_object),
        textured & (off_object > noise + 3 * off_still),
    )


def _on(window: Window, grid: Window, places: np.ndarray) -> np.ndarray:
    """Planes of x and y in a grid's pixels, as the window's."""
    offset = np.array([grid.x - window.x, grid.y - window.y], np.float32)[:, None, None]
    return (places[:2] * np.float32(grid.scale) + offset) / np.float32(window.scale)
