"""What depth says about each pixel of a window."""

from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.models.view import View
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.segmentation.depth_lag import depth_offset
from contour_tracker_ros.segmentation.local_motion import LocalMotion
from contour_tracker_ros.segmentation.prediction import Prediction
from contour_tracker_ros.segmentation.search import Search
from contour_tracker_ros.vision.statistics import clamp, median
from contour_tracker_ros.vision.surfaces import surfaces

EDGE_BLUR = 1.2  # working pixels; depth edges are fat, ragged and late, so there the image decides
OWNED = 0.2  # share of a surface that must lie where the object is expected
FREE_GROWTH = 8.0  # pixels from the expected object up to which its surface counts for it
STRETCH = 1.4  # ratio by which a surface that has moved may leave the expected depths
WALKING = 0.4  # m/s; at this speed an object has left its place within a second
UNDERFOOT = 0.4  # weight against floor at the object's depth, where feet are within its noise
HOLES = 0.3  # weight against holes round an object that has none itself
AMPLE = 0.8  # share of the object
CORE = 3.0  # pixels inside the contour
TEXTURED = 2.0  # colour change a pixel
FLOW_NOISE = 0.6  # pixels


@dataclass(frozen=True, eq=False)
class DepthEvidence:
    opinion: np.ndarray  # from -1 against the object to 1 for it; 0 on edges
    own: np.ndarray  # the object's surfaces; while it has no range, all that could be
    nearer: np.ndarray  # in front of the object
    farther: np.ndarray  # behind it, the floor, or scenery at its own depth
    offset: np.ndarray  # in the input's pixels, from the object to where the depth image shows it
    decides: bool = False  # it covers the object so well that colour need only trim the edge


def by_depth(
    scene: SceneMotion, prediction: Prediction, search: Search, colour: np.ndarray
) -> DepthEvidence | None:
    """None without a depth image."""
    view, motion, reach = search.now, search.motion, search.reach
    frame, change = scene.frame, scene.depth
    if change is None or frame.inverse_depth is None:
        return None
    offset = depth_offset(frame, prediction, search, colour)
    window = view.window.moved(offset)
    inverse = window.take(frame.inverse_depth, frame.grid, None, nearest=True)
    floor, appeared, scenery, stayed = change.on(window)
    measured, sigma = inverse > 0, max(EDGE_BLUR * frame.scale / window.scale, 0.7)
    moves, stands = _by_flow(scene, view, motion, inverse)
    if prediction.speed > WALKING:
        scenery = scenery | stayed
    scenery = measured & ((scenery & ~moves & prediction.has_moved) | (stands & ~appeared))
    if prediction.depths is None:
        # Flat or distant things are within the noise of the scenery, so flow can overrule it.
        static = (scenery | (floor & measured)) & ~moves
        opinion = cv2.GaussianBlur(static * np.float32(-UNDERFOOT), (0, 0), sigma)
        return DepthEvidence(opinion, measured & ~static, np.zeros_like(static), static, offset)

    # The object is the surfaces that lie where it is expected, as far as they reach or have moved.
    near, far = (1 / each for each in prediction.depths)
    nearer = inverse > near + change.tolerance(near) / 2
    within = ~nearer & measured & (inverse > far - change.tolerance(far) / 2)
    extension = (appeared | moves) & (inverse < near * STRETCH) & (inverse > far / STRETCH)
    possible = (within | extension) & ~floor & ~scenery
    labels = surfaces(inverse * possible, change.tolerance(inverse) / 2)
    areas = np.bincount(labels.ravel())
    expected = np.bincount(labels[(reach > 0) & within], minlength=len(areas))
    expected[0] = 0
    own = ((expected > OWNED * areas) | (expected > expected.max() / 2)).take(labels)

    # Depth vouches for a pixel only as far as it sets the object apart from its surroundings.
    ring = (reach < -FREE_GROWTH) & (reach > -2 * FREE_GROWTH) & ~appeared
    distinct = np.float32(max(1 - 2 * _share(own, ring), 0))
    support = own * np.maximum(clamp(1 + reach / FREE_GROWTH, 0, 1) * distinct, appeared)
    against = (measured & ~own) * np.where(floor & within, np.float32(UNDERFOOT), np.float32(1))
    # Round an object that the sensor sees well, holes are its shadow or lie beyond the range.
    core = motion.carried > CORE
    rarer = 1 - (_share(~measured, core) + 0.02) / (_share(~measured, ring) + 1e-3)
    against += (~measured & ~core) * np.float32(HOLES * max(rarer, 0))
    # Scenery at about the object's own depth hides it too, if it is before the object's middle.
    nearer |= scenery & (inverse > 2 / sum(prediction.depths) + change.noise)
    nearer &= ~floor & ~own
    farther = measured & ~own & ~nearer & (~within | floor | scenery)
    opinion = cv2.GaussianBlur(support - against, (0, 0), sigma)
    decides = min(_share(own, core), float(distinct)) > AMPLE and not prediction.newborn
    return DepthEvidence(opinion, own, nearer, farther, offset, bool(decides))


def _share(pixels: np.ndarray, region: np.ndarray) -> float:
    return int(np.count_nonzero(pixels & region)) / (int(np.count_nonzero(region)) + 1)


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
