"""Tell the holes that are too near to measure from those that are too far.

A depth camera gives the same value for both. But no hole is too far if scenery was measured behind
it. So the scenery is remembered for as long as something covers it.
"""

import cv2
import numpy as np

from contour_tracker_ros.frame import NEAR_SHARE, Frame
from contour_tracker_ros.geometry.camera import Camera
from contour_tracker_ros.geometry.resampling import resized
from contour_tracker_ros.vision.compiled import f32, kernel, pixelwise
from contour_tracker_ros.vision.shades import has_changed, shade_range
from contour_tracker_ros.vision.statistics import quantile
from contour_tracker_ros.vision.surfaces import surfaces

STRIDE = 4  # working pixels to a cell
PERIOD = 0.25  # s between looks at the scenery, while no large hole covers it
COVERED = 0.3  # share of a hole that must look unlike the scenery, or that has only left the range
AT_LIMIT = 0.9  # ratio of depths that count as the same
USUAL_LEAST_RANGE = 0.4  # m; it stands until the sensor has shown its own
CUT = 8  # cells on a hole's rim at the least depth so far, which show that the sensor ends there
_SOLID = np.ones((5, 5), np.uint8)  # a stereo camera's shadows are thinner
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_NORMALISED = Camera(np.eye(3))  # its pixels are rays


class NearHoles:
    def __init__(self) -> None:
        self._nearest, self.farthest = 0.0, np.inf  # inverse depths so far
        self._has_limit = False
        self._field = np.zeros((), bool)  # the cells ever measured; a sensor has blind margins
        # Planes with a point for each cell: its ray's x and y, its inverse depth and its shade.
        self._scenery = np.zeros((4, 1, 1), np.float32)
        self._seen: np.ndarray | None = None  # None if the last image was passed over
        self._time, self._moved = -np.inf, np.eye(4)  # of the scenery, and the transform since

    @property
    def limit(self) -> float:
        """One over the least range."""
        return self._nearest if self._has_limit else max(self._nearest, 1 / USUAL_LEAST_RANGE)

    def update(self, frame: Frame, inverse: np.ndarray, transform: np.ndarray) -> np.ndarray | None:
        """A mask of what is too near, if anything is. `transform` leads from the last image."""
        grid = np.s_[..., ::STRIDE, ::STRIDE]
        measured = inverse[grid] > 0
        self._field, self._moved = self._field | measured, transform @ self._moved
        cores = cv2.erode((self._field & ~measured).view(np.uint8), _SOLID)
        covers = np.count_nonzero(cores * self._scenery[2]) > NEAR_SHARE / 4 * cores.size
        if not covers and frame.time - self._time < PERIOD:
            self._seen = None
            return None
        transform, self._moved, self._time = self._moved, np.eye(4), frame.time
        shades = cv2.blur(frame.grey, (STRIDE, STRIDE))[grid].astype(np.float32)
        self._seen = np.array([*frame.rays[grid], inverse[grid], shades])
        cells, last = self._seen[2], self._scenery
        if len(known := cells[measured]):
            self._nearest = max(self._nearest, quantile(known, 0.995))
            self.farthest = min(self.farthest, quantile(known, 0.05))

        cameras = _NORMALISED, frame.working_camera.resized(1 / STRIDE, 1 / STRIDE, centred=False)
        moved, places = (each.reproject(last[:2], last[2], transform) for each in cameras)
        scenery = self._scenery = _in_cells(moved, last[3], places, cells.shape)
        # Scenery that the camera drives up to looks the same. So does what it backs away from.
        limit = max(AT_LIMIT * self._nearest, 2 * self.farthest)
        is_unlike = has_changed(scenery[3], *shade_range(shades))
        covered = (scenery[2] > 0) & (is_unlike | (scenery[2] > limit)) & ~measured
        holes = _widened(scenery[2] > 0) & self._field & ~measured
        is_near = self._solid_holes(holes, covered)
        is_hidden = _widened(covered) if is_near is None else _widened(covered) | is_near
        scenery[2] = _kept(scenery[2], cells, is_hidden)
        if is_near is None:
            return None

        rim = cells[_widened(is_near)]
        self._has_limit |= int(np.count_nonzero(rim > AT_LIMIT * self._nearest)) >= CUT
        grown = cv2.dilate(is_near.view(np.uint8), _NEIGHBOURS)
        return resized(grown, *inverse.shape[::-1]).view(bool) & (inverse == 0)

    def remember(self, is_scenery: np.ndarray) -> None:
        """Which pixels of the last image were scenery, at half the working resolution."""
        if self._seen is not None:
            is_scenery = is_scenery[:: STRIDE // 2, :: STRIDE // 2] & (self._seen[2] > 0)
            np.copyto(self._scenery, self._seen, where=is_scenery)

    def _solid_holes(self, holes: np.ndarray, covered: np.ndarray) -> np.ndarray | None:
        if np.count_nonzero(covered) < COVERED * NEAR_SHARE * holes.size:
            return None
        holes = cv2.morphologyEx(holes.view(np.uint8), cv2.MORPH_OPEN, _SOLID)
        labels, count = surfaces(holes.astype(np.float32), 1.0, 0.0)
        areas, votes = (
            np.bincount(each, minlength=count) for each in (labels.ravel(), labels[covered])
        )
        is_near = (votes > COVERED * areas) & (areas > NEAR_SHARE * holes.size)
        is_near[0] = False
        return is_near[labels] if is_near.any() else None


def _widened(mask: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), _SOLID).view(bool)


@kernel
def _in_cells(
    points: np.ndarray, shades: np.ndarray, places: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """Each point in the cell that it has moved to. It keeps its exact ray, or it would drift."""
    planes = np.zeros((4, shape[0], shape[1]), np.float32)
    for y in range(shades.shape[0]):
        for x in range(shades.shape[1]):
            u, v = places[0, y, x] + 0.5, places[1, y, x] + 0.5
            if points[2, y, x] > 0 and 0 <= u < shape[1] and 0 <= v < shape[0]:
                for k in range(3):
                    planes[k, int(v), int(u)] = points[k, y, x]
                planes[3, int(v), int(u)] = shades[y, x]
    return planes


@pixelwise
def _kept(scenery: float, now: float, covered: bool) -> float:
    """What is in plain view is remembered anew only if it still counts as scenery."""
    return scenery if (now * f32(AT_LIMIT) > scenery if now > 0 else covered) else f32(0)
