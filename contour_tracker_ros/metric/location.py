"""Where an outlined object is in metres: from depth, or from its foot on the ground."""

import math

import numpy as np

from contour_tracker_ros.frame import NEAR_SHARE, Frame
from contour_tracker_ros.geometry.camera import Camera
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import Box, Window, clipped, grown
from contour_tracker_ros.metric.filter import Location
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.segmentation.depth_cues import DepthEvidence
from contour_tracker_ros.segmentation.local_motion import LocalMotion
from contour_tracker_ros.vision.compiled import kernel, pixelwise, subroutine
from contour_tracker_ros.vision.planes import interpolate, sample_of
from contour_tracker_ros.vision.statistics import clamp, quantile, quantile_where, select, share_of

SAMPLES = 400
FEWEST_SAMPLES = 5
LEAST_MEASURED = 0.15  # share of the outline that must have a depth where one is expected
LEAST_MEASURED_AT_FIRST = 0.4
OUTLIER = 4.0  # median deviations from the median depth
LEAST_THICKNESS = 0.25  # m on each side of the median depth that is never an outlier
JITTER = 0.02  # of its size, by which an outline's centroid wanders
DEPTH_PATCHES = 9.0  # a sensor's errors are blotches, so few on one object are independent
UNSEEN_SPEED = 1.0  # m/s at which an object may have left a depth that was carried
UNDER_LIMIT = 0.3  # error as a share of the least range, since it may be anywhere up to the lens
THICKNESS = 0.15  # of its size, by which one line may miss the mean depth of a surface
FOOT_ERROR = 2.5  # working pixels, of the foot and of the horizon
STRIDE = 0.03  # of its size, by which a step may move the foot against the flow
OUTLINE = 0.06  # of its size, by which an outline may miss the foot
MOST_FOOT_ERROR = 0.25  # share of the range, beyond which it counts as unknown
RIM = 3.0  # pixels on each side of the contour
COVERED = 0.08  # share of the rim
RIGID = 0.25  # pixels by which the flow of a rigid object may leave its affine motion
SAME_SURFACE = 0.25  # share by which a point's inverse depth may change in a frame


def by_depth(
    frame: Frame,
    inverse_depth: np.ndarray,
    noise: float,
    shape: Silhouette,
    evidence: DepthEvidence | None = None,
    first: bool = True,
) -> Location | None:
    """`inverse_depth` has the working resolution, and `noise` is its error.

    `evidence` is on the shape's window, and knows the object's surfaces. A `first`
    range has no prediction to check it, and so needs more of the outline to agree.
    """
    if frame.camera is None or not shape.area:
        return None
    own, offset = (evidence.own, evidence.offset) if evidence else (shape.mask, np.zeros(2))
    pixels = sample_of(shape.mask, SAMPLES)
    centroid, points, middle = _surface(
        pixels, own, shape.window, offset, frame.grid, inverse_depth, frame.rays, first
    )
    if not len(points):
        return None
    error = math.hypot(noise * middle**2 / DEPTH_PATCHES**0.5, UNSEEN_SPEED * frame.depth_age)
    if middle * frame.near_limit < 1:
        error = UNDER_LIMIT * middle
    return _location(frame.camera, shape, centroid, error, points)


def by_returns(frame: Frame, returns: np.ndarray, shape: Silhouette) -> Location | None:
    """From a line of returns that crosses the outline, which is taken to lie at their depth."""
    if frame.camera is None or not (covered := frame.grid.covering(shape.box)):
        return None
    place, window = covered
    nears = returns[place][shape.on(window) > 0]
    if np.count_nonzero(nears) < 2 * FEWEST_SAMPLES:
        return None
    # The line also finds what lies behind, between two legs or where the outline is too wide.
    depth = 1 / quantile(nears[nears > 0], 0.7)
    pixels = shape.window.to_input(sample_of(shape.mask, SAMPLES))
    points = np.column_stack([frame.camera.rays(pixels), np.ones(len(pixels))]) * depth
    error = THICKNESS * shape.size * depth / frame.camera.focal_length
    return _location(frame.camera, shape, points.mean(axis=0), error, points)


def is_too_near(frame: Frame, found: Location) -> bool:
    return frame.too_near is not None and bool(found.centroid[2] * frame.near_limit < 1)


def at_depth(frame: Frame, mask: np.ndarray, depth: float) -> Location:
    """Of a surface whose extent and depth are only roughly known."""
    columns, rows = sample_of(mask, SAMPLES).T
    points = np.column_stack([*frame.rays[:, rows, columns], np.ones(len(rows))]) * depth
    return Location(points.mean(axis=0), np.eye(3) * (UNDER_LIMIT * depth) ** 2, points)


def by_foot(scene: SceneMotion, shape: Silhouette) -> Location | None:
    """For an upright object that stands on the ground, with its foot in view."""
    frame = scene.frame
    if frame.camera is None or scene.ground is None or (lowest := foot(frame, shape)) is None:
        return None
    if (depth := scene.ground_depth(lowest)) is None:
        return None
    if depth * frame.far_limit < 1 and _is_unmeasured(frame, (*lowest, *lowest), shape.size):
        return None  # the plane does not reach there, so it is a table's and not the ground
    nearness = math.hypot(*scene.ground)  # one over the camera's height
    error = FOOT_ERROR / frame.working_camera.focal_length * nearness * depth**2
    if error > MOST_FOOT_ERROR * depth:
        return None
    error = math.hypot(
        error, OUTLINE * shape.size / frame.camera.focal_length * nearness * depth**2
    )
    down = scene.ground / nearness
    ahead = np.array([0, 0, 1]) - down[2] * down
    pixels = np.vstack([lowest, shape.window.to_input(sample_of(shape.mask, SAMPLES))])
    rays = np.column_stack([frame.camera.rays(pixels), np.ones(len(pixels))])
    reaches = np.maximum(rays @ ahead, 0.1)
    points = (rays * (depth * reaches[0] / reaches)[:, None])[1:]
    return _location(frame.camera, shape, points.mean(axis=0), error, points)


def foot(frame: Frame, shape: Silhouette) -> np.ndarray | None:
    """The middle of the outline's lowest part, or None if the image's edge cuts it off."""
    window, (x, y) = shape.window, frame.downward
    down, way = abs(y), x + y  # the axis that leads to the ground, and its sign
    bottom = shape.box[down + 2 * (way > 0)]
    room = frame.size[down] - 1 - bottom if way > 0 else bottom
    if not shape.area or room < 2 * window.scale:
        return None
    edge = round((bottom - window[down]) / window.scale + 0.5)
    lines = np.s_[max(edge - 2, 0) : edge] if way > 0 else np.s_[edge : edge + 2]
    places = (shape.mask if down else shape.mask.T)[lines].nonzero()[1]
    middle = window[1 - down] + places.sum() / len(places) * window.scale
    return np.array([middle, bottom] if down else [bottom, middle])


def foot_jumped(frame: Frame, shape: Silhouette, motion: LocalMotion) -> bool:
    """Whether the outline gained or lost its lowest part, so that the foot's step is no motion."""
    now, before = (foot(frame, each) for each in (shape, Silhouette(shape.window, motion.carried)))
    if now is None or before is None:
        return True
    return bool(
        abs((now - before) @ frame.downward) > FOOT_ERROR * frame.scale + STRIDE * shape.size
    )


def is_beyond_reach(scene: SceneMotion, shape: Silhouette) -> bool:
    """Whether something that has no range is small, and lies where no range can be had."""
    frame = scene.frame
    if shape.area > NEAR_SHARE * frame.size[0] * frame.size[1]:
        return False
    if frame.inverse_depth is not None:
        return _is_unmeasured(frame, shape.box, shape.size)
    return scene.ground is not None and foot(frame, shape) is not None


def _is_unmeasured(frame: Frame, box: Box, size: float) -> bool:
    """Whether a depth image is mostly holes round a part of an object of that size."""
    covered = frame.grid.covering(grown(box, size / 2))
    if frame.inverse_depth is None or not covered:
        return False
    return bool(np.mean(frame.inverse_depth[covered[0]] > 0) < 0.5)


def is_cut_off(frame: Frame, shape: Silhouette, depth: DepthEvidence | None) -> bool:
    """Whether the outline ends at the image's edge, or runs along something nearer."""
    box = grown(shape.box, 2 * shape.window.scale)
    if clipped(box, frame.size) != box:
        return True
    return depth is not None and share_of(_is_rim(shape.phi), depth.nearer) > COVERED


def inner_surface(shape: Silhouette, motion: LocalMotion, depth: DepthEvidence) -> np.ndarray:
    """A mask of the object's surface, away from its edge in both frames."""
    return _is_inner(shape.phi, motion.carried, depth.own, min(RIM, float(shape.phi.max()) / 2))


def is_rigid(inner: np.ndarray, motion: LocalMotion) -> bool:
    return quantile_where(motion.off_rigid, inner, 2, 0.75) < RIGID


def scene_flow(
    scene: SceneMotion, window: Window, inner: np.ndarray, motion: LocalMotion, offset: np.ndarray
) -> np.ndarray | None:
    """Metres that the surface moved over the static scene, from the flow and two depth images."""
    frame, previous = scene.frame, scene.previous
    if previous is None or frame.camera is None or scene.transform is None:
        return None
    if frame.inverse_depth is None or previous.inverse_depth is None:
        return None
    if not (frame.is_depth_new and previous.is_depth_new):
        return None
    windows, depths = (
        (window, motion.past, frame.grid),
        (frame.inverse_depth, previous.inverse_depth),
    )
    pixels = sample_of(inner, SAMPLES)
    step, count = _scene_flow(
        pixels, motion.free, *windows, offset, *depths, frame.rays, scene.transform
    )
    return step if count >= 4 * FEWEST_SAMPLES else None


def median_depth(inverse_depth: np.ndarray, mask: np.ndarray) -> float | None:
    """Of a mask, or None if too little of it was measured."""
    measured = inverse_depth > 0
    if share_of(mask, measured) <= LEAST_MEASURED_AT_FIRST:
        return None
    return 1 / quantile_where(inverse_depth, mask & measured, 1, 0.5)


def _location(
    camera: Camera, shape: Silhouette, centroid: np.ndarray, along: float, surface: np.ndarray
) -> Location:
    """`along` is the error of the range."""
    across = (JITTER * shape.size + 0.5) * centroid[2] / camera.focal_length
    ray = centroid * (along / centroid[2])
    covariance = ray[:, None] * ray
    covariance.flat[::4] += across**2
    return Location(centroid, covariance, surface)


@pixelwise
def _is_rim(phi: float) -> bool:
    return (phi < 0) & (phi > -RIM)


@pixelwise
def _is_inner(phi: float, carried: float, own: bool, margin: float) -> bool:
    return (min(phi, carried) > margin) & own


@subroutine
def _point(
    u: float,
    v: float,
    window: Window,
    offset: np.ndarray,
    grid: Window,
    inverse: np.ndarray,
    rays: np.ndarray,
) -> tuple[float, float, float]:
    """The ray and the inverse depth at a place in a window."""
    x = (window.x + u * window.scale - grid.x) / grid.scale
    y = (window.y + v * window.scale - grid.y) / grid.scale
    column = np.uint32(clamp(x + offset[0] / grid.scale + 0.5, 0, grid.width - 1))
    row = np.uint32(clamp(y + offset[1] / grid.scale + 0.5, 0, grid.height - 1))
    return interpolate(rays[0], x, y), interpolate(rays[1], x, y), inverse[row, column]


@kernel
def _surface(
    pixels: np.ndarray,
    own: np.ndarray,
    window: Window,
    offset: np.ndarray,
    grid: Window,
    inverse: np.ndarray,
    rays: np.ndarray,
    first: bool,
) -> tuple[np.ndarray, np.ndarray, float]:
    """The centroid, the measured points and their median depth. Too few points count as none."""
    total, count = len(pixels), 0
    points, depths, centroid = np.empty((total, 3)), np.empty(total, np.float32), np.zeros(3)
    for k in range(total):
        u, v = pixels[k, 0], pixels[k, 1]
        points[k, 0], points[k, 1], near = _point(u, v, window, offset, grid, inverse, rays)
        points[k, 2] = depths[count] = 1 / near if near > 0 and own[v, u] else 0.0
        count += points[k, 2] > 0
    least = LEAST_MEASURED_AT_FIRST if first else LEAST_MEASURED
    if count < max(least * total, min(FEWEST_SAMPLES, total)):
        return centroid, points[:0], 0.0
    middle, reach = select(depths[:count].copy(), count, 0.5), 1e9
    if first:
        for k in range(count):
            depths[k] = abs(depths[k] - middle)
        reach = OUTLIER * select(depths, count, 0.5) + LEAST_THICKNESS
    count, across, down = 0, 0.0, 0.0  # the others' rays, which are taken at the mean depth
    for k in range(total):
        x, y, z = points[k, 0], points[k, 1], points[k, 2]
        if z > 0 and abs(z - middle) < reach:
            points[count, 0], points[count, 1], points[count, 2] = x * z, y * z, z
            for axis in range(3):
                centroid[axis] += points[count, axis]
            count += 1
        else:
            across, down = across + x, down + y
    depth = centroid[2] = centroid[2] / count
    centroid[0], centroid[1] = (
        (centroid[0] + across * depth) / total,
        (centroid[1] + down * depth) / total,
    )
    return centroid, points[:count], middle


@kernel
def _scene_flow(
    pixels: np.ndarray,
    free: np.ndarray,
    window: Window,
    past: Window,
    grid: Window,
    offset: np.ndarray,
    inverse: np.ndarray,
    past_inverse: np.ndarray,
    rays: np.ndarray,
    transform: np.ndarray,
) -> tuple[np.ndarray, int]:
    """The interquartile mean of the points' steps, and their number."""
    steps, mean, t, count = np.empty((3, len(pixels)), np.float32), np.zeros(3), transform, 0
    for k in range(len(pixels)):
        u, v = pixels[k, 0], pixels[k, 1]
        x, y, near = _point(u, v, window, offset, grid, inverse, rays)
        a, b, was = _point(free[0, v, u], free[1, v, u], past, offset, grid, past_inverse, rays)
        if abs(near - was) < SAME_SURFACE * near:
            now = np.float64(x / near), np.float64(y / near), 1 / np.float64(near)
            a, b, c = a / was - t[0, 3], b / was - t[1, 3], 1 / was - t[2, 3]
            for i in range(3):
                steps[i, count] = now[i] - (a * t[0, i] + b * t[1, i] + c * t[2, i])
            count += 1
    for i in range(3 if count else 0):
        row, kept = steps[i, :count], 0
        low, high = select(row.copy(), count, 0.25), select(row.copy(), count, 0.75)
        for step in row:
            within = (low <= step) & (step <= high)
            mean[i], kept = mean[i] + step * within, kept + within
        mean[i] /= kept
    return mean, count
