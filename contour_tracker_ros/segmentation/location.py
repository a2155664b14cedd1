"""Where an outlined object is in metres: from depth, or from its foot on the ground."""

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.camera import Camera
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.transforms import inverse, mapped
from contour_tracker_ros.geometry.window import clipped, grown
from contour_tracker_ros.models.metric import Location
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.segmentation.depth_cues import DepthEvidence
from contour_tracker_ros.segmentation.local_motion import LocalMotion
from contour_tracker_ros.segmentation.prediction import DepthRange
from contour_tracker_ros.vision.statistics import median, quantile

SAMPLES = 500
FEWEST_SAMPLES = 5
LEAST_MEASURED = 0.15  # share of the outline that must have a depth where one is expected
LEAST_MEASURED_AT_FIRST = 0.4
OUTLIER = 4.0  # median deviations from the median depth
LEAST_THICKNESS = 0.25  # m on each side of the median depth that is never an outlier
JITTER = 0.02  # of its size, by which an outline's centroid wanders
DEPTH_PATCHES = 9.0  # a sensor's errors are blotches, so few on one object are independent
FOOT_ERROR = 2.5  # working pixels, of the foot and of the horizon
MOST_FOOT_ERROR = 0.25  # share of the range, beyond which it counts as unknown
RIM = 3.0  # pixels on each side of the contour
COVERED = 0.08  # share of the rim
RIGID = 0.25  # pixels by which the flow of a rigid object may leave its affine motion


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
    pixels = _sample(shape)
    near = _at(frame, inverse_depth, pixels + evidence.offset if evidence else pixels)
    good = near > 0
    if evidence:
        good &= evidence.own[shape.mask][:: _stride(shape)]
    least = LEAST_MEASURED_AT_FIRST if first else LEAST_MEASURED
    if np.count_nonzero(good) < max(least * len(near), min(FEWEST_SAMPLES, len(near))):
        return None
    depths = 1 / np.maximum(near, 1e-6)
    middle = median(depths[good])
    deviations = np.abs(depths - middle)
    if first:
        good &= deviations < OUTLIER * median(deviations[good]) + LEAST_THICKNESS
    points = _points(frame.camera, pixels, np.where(good, depths, depths[good].mean()))
    along = noise * middle**2 / DEPTH_PATCHES**0.5
    return _location(frame.camera, shape, points, along, points[good])


def by_foot(scene: SceneMotion, shape: Silhouette) -> Location | None:
    """For an upright object that stands on the ground, with its foot in view."""
    frame, lowest = scene.frame, foot(scene.frame, shape)
    if frame.camera is None or scene.ground is None or lowest is None:
        return None
    if (depth := scene.ground_depth(lowest)) is None:
        return None
    nearness = np.linalg.norm(scene.ground)  # one over the camera's height
    error = FOOT_ERROR / frame.working_camera.focal_length * nearness * depth**2
    if error > MOST_FOOT_ERROR * depth:
        return None
    down = scene.ground / nearness
    ahead = np.array([0, 0, 1]) - down[2] * down
    rays = _points(frame.camera, np.vstack([lowest, _sample(shape)]), np.ones(1))
    reaches = np.maximum(rays @ ahead, 0.1)
    points = (rays * (depth * reaches[0] / reaches)[:, None])[1:]
    return _location(frame.camera, shape, points, float(error), points)


def foot(frame: Frame, shape: Silhouette) -> np.ndarray | None:
    """The middle of the outline's lowest part, or None if the image's edge cuts it off."""
    bottom = shape.box[3]
    if not shape.area or bottom > frame.size[1] - 1 - 2 * shape.window.scale:
        return None
    rows, columns = np.nonzero(shape.mask)
    lowest = columns[rows >= rows[-1] - 1].mean()
    return np.array([shape.window.x + lowest * shape.window.scale, bottom])


def is_cut_off(frame: Frame, shape: Silhouette, depth: DepthEvidence | None) -> bool:
    """Whether the outline ends at the image's edge, or runs along something nearer."""
    box = grown(shape.box, 2 * shape.window.scale)
    if clipped(box, frame.size) != box:
        return True
    rim = (shape.phi < 0) & (shape.phi > -RIM)
    return depth is not None and depth.nearer[rim].sum() > COVERED * rim.sum()


def is_rigid(shape: Silhouette, motion: LocalMotion, depth: DepthEvidence) -> bool:
    rows, columns = _inner(shape, motion, depth)
    strain = np.hypot(*(motion.free[:, rows, columns] - motion.rigid[:, rows, columns]))
    return quantile(strain, 0.75) < RIGID


def scene_flow(
    scene: SceneMotion, shape: Silhouette, motion: LocalMotion, depth: DepthEvidence
) -> np.ndarray | None:
    """Metres that the surface moved over the static scene, from the flow and two depth images."""
    frame, previous, camera = scene.frame, scene.previous, scene.frame.camera
    if previous is None or camera is None or scene.transform is None:
        return None
    if frame.inverse_depth is None or previous.inverse_depth is None:
        return None
    rows, columns = _inner(shape, motion, depth)
    pixels = mapped(shape.window.to_input, np.column_stack([columns, rows]))
    earlier = mapped(motion.past.to_input, motion.free[:, rows, columns].T)
    now = _at(frame, frame.inverse_depth, pixels + depth.offset)
    then = _at(frame, previous.inverse_depth, earlier + depth.offset)
    good = np.abs(now - then) < 0.25 * now
    if np.count_nonzero(good) < 4 * FEWEST_SAMPLES:
        return None
    before = mapped(inverse(scene.transform), _points(camera, earlier[good], 1 / then[good]))
    steps = np.sort(_points(camera, pixels[good], 1 / now[good]) - before, axis=0)
    quarter = len(steps) // 4
    return steps[quarter:-quarter].mean(axis=0)


def median_depth(frame: Frame, mask: np.ndarray) -> float | None:
    """Of a mask at the working resolution, or None if too little of it was measured."""
    if frame.inverse_depth is None:
        return None
    near = frame.inverse_depth[mask]
    measured = near[near > 0]
    return 1 / median(measured) if len(measured) > LEAST_MEASURED_AT_FIRST * len(near) else None


def depth_range(points: np.ndarray) -> DepthRange:
    return quantile(points[:, 2], 0.08), quantile(points[:, 2], 0.92)


def _inner(
    shape: Silhouette, motion: LocalMotion, depth: DepthEvidence
) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of a sample of the surface, away from its edge in both frames."""
    margin = min(RIM, shape.phi.max() / 2)
    inner = np.flatnonzero((shape.phi > margin) & (motion.carried > margin) & depth.own)
    return np.divmod(inner[:: len(inner) // SAMPLES + 1], shape.window.width)


def _stride(shape: Silhouette) -> int:
    return int(np.count_nonzero(shape.mask)) // SAMPLES + 1


def _sample(shape: Silhouette) -> np.ndarray:
    rows, columns = np.divmod(np.flatnonzero(shape.mask)[:: _stride(shape)], shape.window.width)
    return mapped(shape.window.to_input, np.column_stack([columns, rows]))


def _at(frame: Frame, plane: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    x, y = np.rint(mapped(frame.grid.from_input, pixels)).astype(int).T
    return plane[y.clip(0, plane.shape[0] - 1), x.clip(0, plane.shape[1] - 1)].astype(float)


def _points(camera: Camera, pixels: np.ndarray, depths: np.ndarray) -> np.ndarray:
    return np.column_stack([camera.rays(pixels), np.ones(len(pixels))]) * depths[:, None]


def _location(
    camera: Camera, shape: Silhouette, points: np.ndarray, along: float, surface: np.ndarray
) -> Location:
    """`along` is the error of the range."""
    centroid = points.mean(axis=0)
    across = (JITTER * shape.size + 0.5) * centroid[2] / camera.focal_length
    ray = centroid / centroid[2]
    return Location(centroid, across**2 * np.eye(3) + along**2 * np.outer(ray, ray), surface)
