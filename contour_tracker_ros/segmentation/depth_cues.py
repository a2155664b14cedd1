"""What depth says about each pixel of a window."""

import math
from dataclasses import dataclass

import numpy as np

from contour_tracker_ros.geometry.resampling import nearest
from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.scene_motion.depth_change import (
    APPEARED,
    FLOOR,
    SCENERY,
    STAYED,
    DepthChange,
)
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.segmentation.depth_lag import depth_offset
from contour_tracker_ros.segmentation.prediction import Prediction
from contour_tracker_ros.segmentation.search import Search
from contour_tracker_ros.vision.compiled import Byte, f32, kernel, pixelwise
from contour_tracker_ros.vision.planes import blurred, box, distances, gaussian
from contour_tracker_ros.vision.statistics import clamp, quantile_where, share_of
from contour_tracker_ros.vision.surfaces import looked_up, surfaces

EDGE_BLUR = 1.2  # working pixels; depth edges are fat, ragged and late, so there the image decides
LEAST_BLUR = 0.7  # pixels
OWNED = 0.2  # share of a surface that must lie where the object is expected
FREE_GROWTH = 8.0  # pixels from the expected object up to which its surface counts for it
STRETCH = 1.4  # ratio by which a surface that has moved may leave the expected depths
WALKING = 0.4  # m/s; at this speed an object has left its place within a second
UNDERFOOT = 0.4  # weight against floor at the object's depth, where feet are within its noise
HOLES = 0.3  # weight against holes round an object that has none itself
AMPLE = 0.8  # share of the object
CARRIED = 0.3  # s after which the edges of carried depth have drifted off their object
CORE = 3.0  # pixels inside the contour
TEXTURED = 2.0  # colour change a pixel
TEXTURE_BLUR = box(5)
FLOW_NOISE = 0.6  # pixels

# What a pixel is to this object, beside the scene's FLOOR and APPEARED.
MEASURED, STILL, MOVES, WITHIN, NEARER = 4, 8, 16, 32, 64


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
    """None without a depth image, or if that does not show the object."""
    frame, change, reach = scene.frame, scene.depth, search.reach
    if change is None or frame.inverse_depth is None:
        return None
    offset = depth_offset(frame, prediction, search, colour)
    window = search.now.window.moved(offset)
    inverse = nearest(frame.inverse_depth, frame.grid, window)
    if _shows_nothing(inverse, search, change):
        return None
    blur = gaussian(max(EDGE_BLUR * frame.scale / window.scale, LEAST_BLUR))
    scenery = (SCENERY | STAYED * (prediction.speed > WALKING)) * prediction.has_moved
    flags = nearest(change.flags, change.grid, window)
    kinds = _kinds(inverse, flags, _by_flow(change, search, window), scenery)
    if prediction.depths is None:
        static = _is_static(kinds)
        opinion = blurred(static * f32(-UNDERFOOT), blur)
        return DepthEvidence(
            opinion, (inverse > 0) & ~static, np.zeros_like(static), static, offset
        )

    # The object is the surfaces that lie where it is expected, as far as they reach or have moved.
    near, far = 1 / prediction.depths[0], 1 / prediction.depths[1]
    bounds = near + change.tolerance(near) / 2, far - change.tolerance(far) / 2
    kinds = _with_range(kinds, inverse, *bounds)
    labels, count = surfaces(_possible(inverse, kinds, near, far), *change.surface_step)
    if frame.too_near is not None:  # all that is too near has one depth, so its colours decide
        reach = np.where((inverse > frame.near_limit) & (colour < 0), np.minimum(reach, 0), reach)
    own = looked_up(labels, _owned(labels, count, kinds, reach))

    # Depth vouches for a pixel only as far as it sets the object apart from its surroundings.
    carried = search.motion.carried
    own_in_core, own_in_ring, holes_in_core, holes_in_ring = _shares(own, kinds, carried, reach)
    distinct = max(1 - 2 * own_in_ring, 0.0)
    # Round an object that the sensor sees well, holes are its shadow or lie beyond the range.
    holes = HOLES * max(1 - (holes_in_core + 0.02) / (holes_in_ring + 1e-3), 0.0)
    opinion = blurred(_opinion(own, kinds, reach, carried, distinct, holes), blur)
    nearer = _is_nearer(own, kinds, inverse, 2 / sum(prediction.depths) + change.noise)
    trust = math.exp(-((frame.depth_age / CARRIED) ** 2))
    opinion *= f32(trust)
    # Of a hidden object, depth may as well show what hides it.
    accounted = share_of(search.expected > 0, own | nearer) if prediction.occluded else own_in_core
    decides = min(accounted, distinct) * trust > AMPLE and not prediction.newborn
    return DepthEvidence(opinion, own, nearer, _is_farther(own, kinds, nearer), offset, decides)


def _shows_nothing(inverse: np.ndarray, search: Search, change: DepthChange) -> bool:
    """Whether the object and its surroundings have one depth, as behind a pane of glass."""
    motion = search.motion
    own = quantile_where(inverse, motion.carried > 0, 3, 0.5)
    return bool(
        own and share_of(motion.ring, np.abs(inverse - own) < change.tolerance(own) / 2) > AMPLE
    )


def _by_flow(change: DepthChange, search: Search, window: Window) -> np.ndarray:
    """MOVES where the flow is clearly the object's, and STILL where clearly a still point's."""
    view, motion = search.now, search.motion
    if change.flow is None:
        return np.zeros(window.shape, np.uint8)
    still = _still_places(change.flow, change.grid, window, view.window, motion.past)
    off_still = distances(motion.free, still)
    noise = FLOW_NOISE + 3 * quantile_where(off_still, motion.ring, 3, 0.5)
    return _verdict(off_still, motion.off_rigid, blurred(view.gradient, TEXTURE_BLUR), noise)


@kernel
def _still_places(
    flow: np.ndarray, grid: Window, in_depth: Window, window: Window, past: Window
) -> np.ndarray:
    """Where each pixel of a window was in the last one, if it is a still point at its depth."""
    places, zoom = np.empty((2, window.height, window.width), np.float32), grid.scale / past.scale
    across, down = nearest(flow[0], grid, in_depth), nearest(flow[1], grid, in_depth)
    x, y = (window.x - past.x) / past.scale, (window.y - past.y) / past.scale
    for v in range(window.height):
        for u in range(window.width):
            places[0, v, u], places[1, v, u] = (
                x + u + zoom * across[v, u],
                y + v + zoom * down[v, u],
            )
    return places


@pixelwise
def _verdict(off_still: float, off_object: float, texture: float, noise: float) -> Byte:
    moves = off_still > noise + f32(2) * off_object
    stands = off_object > noise + f32(3) * off_still
    return (MOVES * moves | STILL * stands) * (
        texture > TEXTURED
    )  # flow bleeds over plain surfaces


@pixelwise
def _kinds(inverse: float, flags: int, by_flow: int, scenery: int) -> Byte:
    """`scenery` has the scene's flags that count as that."""
    still = (flags & scenery > 0) & (by_flow != MOVES) | (by_flow == STILL) & (
        flags & APPEARED == 0
    )
    return flags & (FLOOR | APPEARED) | (MEASURED | STILL * still | by_flow & MOVES) * (inverse > 0)


@pixelwise
def _is_static(kind: int) -> bool:
    # Flat or distant things are within the noise of the scenery, so flow can overrule it.
    return (kind & (STILL | FLOOR) > 0) & (kind & (MEASURED | MOVES) == MEASURED)


@pixelwise
def _with_range(kind: int, inverse: float, near: float, far: float) -> Byte:
    return kind | (NEARER if inverse > near else WITHIN * (inverse > max(far, f32(0))))


@pixelwise
def _possible(inverse: float, kind: int, near: float, far: float) -> float:
    """The inverse depth of what may be the object."""
    close = (inverse < near * f32(STRETCH)) & (inverse > far / f32(STRETCH))
    fits = (kind & WITHIN > 0) | (kind & (APPEARED | MOVES) > 0) & close
    return inverse if fits & (kind & (FLOOR | STILL) == 0) else f32(0)


@kernel
def _owned(labels: np.ndarray, count: int, kinds: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Which surfaces lie where the object is expected."""
    areas, expected = np.zeros(count, np.int64), np.zeros(count, np.int64)
    surface, bits, reaches, most = labels.ravel(), kinds.ravel(), reach.ravel(), 0
    for k in range(len(surface)):
        label = surface[k]
        if label > 0:
            areas[label] += 1
            expected[label] += (reaches[k] > 0) & (bits[k] & WITHIN > 0)
            most = max(most, expected[label])
    owned = np.zeros(count, np.bool_)
    for n in range(1, count):
        owned[n] = expected[n] > min(OWNED * areas[n], most / 2)
    return owned


@kernel
def _shares(
    own: np.ndarray, kinds: np.ndarray, carried: np.ndarray, reach: np.ndarray
) -> tuple[float, float, float, float]:
    """The shares of the object's core and of a ring round it that are own, and that are holes."""
    owns, bits, levels, reaches = own.ravel(), kinds.ravel(), carried.ravel(), reach.ravel()
    cores = rings = f32(1)
    own_in_core = own_in_ring = holes_in_core = holes_in_ring = f32(0)
    for k in range(len(owns)):
        core, hole = f32(levels[k] > CORE), f32(bits[k] & MEASURED == 0)
        outside = (reaches[k] < -FREE_GROWTH) & (reaches[k] > -2 * FREE_GROWTH)
        ring, is_own = f32(outside & (bits[k] & APPEARED == 0)), f32(owns[k])
        cores, rings = cores + core, rings + ring
        own_in_core, own_in_ring = own_in_core + is_own * core, own_in_ring + is_own * ring
        holes_in_core, holes_in_ring = holes_in_core + hole * core, holes_in_ring + hole * ring
    return own_in_core / cores, own_in_ring / rings, holes_in_core / cores, holes_in_ring / rings


@pixelwise
def _opinion(
    own: bool, kind: int, reach: float, carried: float, distinct: float, holes: float
) -> float:
    expected = clamp(f32(1) + reach * f32(1 / FREE_GROWTH), 0, 1) * distinct
    support = f32(1) if kind & APPEARED else expected
    against = f32(UNDERFOOT) if kind & (FLOOR | WITHIN) == FLOOR | WITHIN else f32(1)
    of_hole = f32(0) if carried > CORE else holes
    return support if own else -(against if kind & MEASURED else of_hole)


@pixelwise
def _is_nearer(own: bool, kind: int, inverse: float, middle: float) -> bool:
    # Scenery at about the object's own depth hides it too, if it is before the object's middle.
    in_front = (kind & NEARER > 0) | (kind & STILL > 0) & (inverse > middle)
    return in_front & (kind & FLOOR == 0) & (not own)


@pixelwise
def _is_farther(own: bool, kind: int, nearer: bool) -> bool:
    other = (kind & WITHIN == 0) | (kind & (FLOOR | STILL) > 0)
    return (kind & MEASURED > 0) & other & (not own) & (not nearer)
