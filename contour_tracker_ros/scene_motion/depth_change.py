"""Compare each depth image with those of the last two seconds. No map is kept."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry import transforms
from contour_tracker_ros.geometry.camera import ray_planes
from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.scene_motion.depth_noise import RELATIVE_ERROR, SIGMAS, STRIDE, roughness
from contour_tracker_ros.scene_motion.features import depths_round
from contour_tracker_ros.scene_motion.floor import fit_floor
from contour_tracker_ros.vision.compiled import Byte, f32, kernel, pixelwise, subroutine
from contour_tracker_ros.vision.prefetch import AHEAD, prefetch
from contour_tracker_ros.vision.statistics import clamp, select

LAGS = 0.2, 0.5, 1.1, 2.0  # s; short ones find what is quick, and long ones what is slow
SETTLED = 0.8  # s; what was at the same place this long ago is scenery
SPACING = 0.09  # s between the depth images that are kept
NEIGHBOURHOOD = np.ones((5, 5), np.uint8)  # for errors of motion, timing and registration
SAME_SURFACE = 0.7  # of the tolerance, so that there is a margin of doubt before "appeared"
NOISE_TIME = 0.4  # s
FEWEST_ERRORS = 50
FEATURE_REACH = 3  # pixels
ENCLOSED = 0.75  # share of the view that is measured, from which holes are taken to be no sky
MOST_CHANGE = 0.6  # share of the view; if more has changed, the camera's motion was wrong

# The flags of a pixel.
FLOOR = 1
APPEARED = 2  # in front of all that was seen round its place a moment ago
SCENERY = 4  # at a place where scenery was seen a while ago
STAYED = 8  # at a place where anything was seen a while ago
_VACATED = 16  # at a place where nothing was measured
_SLID = 32  # on a surface whose features move
# A keyframe's pixel is SCENERY, APPEARED (or under a track), _SLID, or else new to us.
_UNSEEN = 64


@dataclass(frozen=True, eq=False)
class DepthChange:
    """Planes at half the working resolution."""

    grid: Window
    inverse: np.ndarray  # 1/m; 0 where unknown
    noise: float  # of the inverse depth, in which it is about the same at every range
    flags: np.ndarray
    approach: np.ndarray  # how far it came nearer in half a second, in tolerances; 0 if unknown
    flow: np.ndarray | None  # planes of x and y: a still point's step to the last frame

    def tolerance(self, inverse: float) -> float:
        """By how much two measurements of one surface may differ in inverse depth."""
        return SIGMAS * self.noise + RELATIVE_ERROR * inverse

    def scenery(self) -> np.ndarray:
        """A mask. Before what is beyond the range, a mover does not show as having appeared."""
        if cv2.countNonZero(self.inverse) > ENCLOSED * self.inverse.size:
            return self.flags & APPEARED == 0
        return self.flags & SCENERY > 0

    @property
    def surface_step(self) -> tuple[float, float]:
        """The absolute and the relative step between neighbours that still lie on one surface."""
        return SIGMAS * self.noise / 2, RELATIVE_ERROR / 2


@dataclass(eq=False)
class _Keyframe:
    time: float
    inverse: np.ndarray
    nearest: np.ndarray  # the largest inverse depth round each pixel
    kinds: np.ndarray
    transform: np.ndarray  # from the first optical frame since the last break to this one


class DepthHistory:
    def __init__(self) -> None:
        self.ground: np.ndarray | None = None
        self._keyframes: deque[_Keyframe] = deque()
        self._pose = np.eye(4)  # from the newest optical frame to that first one
        self._noise = 0.0

    def update(
        self, frame: Frame, transform: np.ndarray | None, movers: np.ndarray, features: np.ndarray
    ) -> DepthChange | None:
        """`transform` leads to the last frame, and `movers` masks that frame's tracks.

        `features` are the places of those that move on their own.
        """
        movers = movers[::2, ::2].copy()
        self._advance(frame, transform, movers)
        if frame.inverse_depth is None:
            return None
        inverse = frame.inverse_depth[::2, ::2].copy()
        camera = frame.working_camera.resized(0.5, 0.5, centred=False)
        grid = Window(frame.grid.x, frame.grid.y, 2 * frame.scale, *inverse.shape[::-1])
        if frame.ignored is not None:
            inverse[frame.ignored_on(grid)] = 0
        rays = ray_planes(camera, inverse.shape)
        self._noise = self._noise or 2 * roughness(inverse)
        flags, approach = np.zeros(inverse.shape, np.uint8), np.zeros_like(inverse)
        for k, keyframe in enumerate(self._chosen(frame.time)):
            places = camera.reproject(rays, inverse, keyframe.transform @ self._pose)
            seen, nearest, kinds = _look_up(
                places, keyframe.inverse, keyframe.nearest, keyframe.kinds
            )
            if k == 0 and frame.is_depth_new:
                self._measure_noise(inverse, places[2], seen, kinds, frame.step)
            settled, noise = frame.time - keyframe.time >= SETTLED, SIGMAS * self._noise
            flags = _compared(flags, places[2], seen, nearest, kinds, movers, noise, settled)
            approach = approach if settled else _approach(places[2], seen, noise)

        noise = SIGMAS * self._noise
        _mark_slid(flags, inverse, features / 2, noise)
        if _changed_share(flags, inverse, movers) > MOST_CHANGE:
            self._keyframes.clear()
            flags &= np.uint8(0xFF ^ APPEARED)
        self.ground, floor = fit_floor(
            rays, inverse, noise, RELATIVE_ERROR, self.ground, frame.downward
        )
        flags = _settled(flags, floor)
        is_due = not self._keyframes or frame.time - self._keyframes[-1].time >= SPACING
        if is_due and frame.is_depth_new:
            planes = inverse, cv2.dilate(inverse, NEIGHBOURHOOD), _kind(flags)
            self._keyframes.append(_Keyframe(frame.time, *planes, transforms.inverse(self._pose)))
        flow = None if transform is None else _steps(camera.reproject(rays, inverse, transform))
        return DepthChange(grid, inverse, self._noise, flags, approach, flow)

    def _advance(self, frame: Frame, transform: np.ndarray | None, movers: np.ndarray) -> None:
        keyframes = self._keyframes
        if transform is None:
            keyframes.clear()
            self.ground, self._pose = None, np.eye(4)
            return
        if keyframes and abs(frame.time - frame.step - keyframes[-1].time) < 1e-6:
            covered = cv2.dilate(movers.view(np.uint8), NEIGHBOURHOOD)
            keyframes[-1].kinds = _under_tracks(keyframes[-1].kinds, covered)
        while keyframes and frame.time - keyframes[0].time > LAGS[-1] + SPACING:
            keyframes.popleft()
        self._pose = self._pose @ transform
        if self.ground is not None:
            self.ground = self.ground @ transform[:3, :3] / (1 - self.ground @ transform[:3, 3])

    def _chosen(self, time: float) -> list[_Keyframe]:
        """The keyframe nearest to each lag, the newest first."""
        times = np.array([each.time for each in self._keyframes])
        nearest = np.abs(time - times[:, None] - LAGS).argmin(axis=0).tolist() if len(times) else []
        return [self._keyframes[k] for k in dict.fromkeys(nearest)]

    def _measure_noise(
        self,
        inverse: np.ndarray,
        expected: np.ndarray,
        seen: np.ndarray,
        kinds: np.ndarray,
        seconds: float,
    ) -> None:
        """From how far two views of the scenery disagree."""
        if disagreement := _disagreement(expected, seen, kinds, self._noise):
            measured = max(disagreement, roughness(inverse) / 2)
            self._noise += (measured - self._noise) * min(seconds / NOISE_TIME, 1.0)


@kernel
def on_own_surface(inverse: np.ndarray, points: np.ndarray, noise: float) -> np.ndarray:
    """Which features are not beside something nearer, whose edge would carry them along."""
    depths, own = (
        depths_round(inverse, points, np.int64(FEATURE_REACH)),
        np.empty(len(points), np.bool_),
    )
    for k in range(len(points)):
        own[k] = depths[k, 0] > depths[k, 2] * (1 - 2 * RELATIVE_ERROR) - 2 * noise
    return own


@kernel
def _look_up(
    places: np.ndarray, inverse: np.ndarray, nearest: np.ndarray, kinds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A keyframe's three planes at each place. Off its edge, the kind is 0."""
    height, width = inverse.shape
    indices, inside = np.empty(width, np.uint32), np.empty(width, np.uint8)
    found = np.empty_like(inverse), np.empty_like(nearest), np.empty_like(kinds)
    a, b, c = inverse.ravel(), nearest.ravel(), kinds.ravel()
    for row in range(height):
        xs, ys = places[0, row], places[1, row]
        coming = np.int32(clamp(ys[width // 2] + 2 * AHEAD, 0, height - 1))
        prefetch(inverse[coming])
        prefetch(nearest[coming])
        prefetch(kinds[coming])
        for k in range(width):
            x, y = xs[k] + f32(0.5), ys[k] + f32(0.5)
            u, v = clamp(x, 0, width - 1), clamp(y, 0, height - 1)
            inside[k] = (u >= 1) & (v >= 1) & (u == x) & (v == y)
            indices[k] = np.uint32(np.int32(v)) * np.uint32(width) + np.uint32(np.int32(u))
        first, second, third = found[0][row], found[1][row], found[2][row]
        for k in range(width):
            first[k], second[k], third[k] = a[indices[k]], b[indices[k]], c[indices[k]] * inside[k]
    return found


@subroutine
def _tolerances(own: float, seen: float, noise: float) -> float:
    """By how many a point is nearer than what was seen at its place."""
    return (own - seen) / (noise + f32(RELATIVE_ERROR) * own)


@pixelwise
def _compared(
    flags: int,
    own: float,
    seen: float,
    nearest: float,
    kind: int,
    tracked: bool,
    noise: float,
    settled: bool,
) -> Byte:
    """The flags, with what one more keyframe says of a point whose inverse depth there is `own`."""
    in_view = (own > 0) & (kind > 0)
    measured = in_view & (seen > 0)
    same = measured & (abs(_tolerances(own, seen, noise)) < f32(SAME_SURFACE))
    closer = measured & (_tolerances(own, nearest, noise) > 1)
    flags |= APPEARED * closer | _VACATED * (in_view & (nearest == 0))
    flags |= _SLID * (same & (kind == _SLID) & tracked) | STAYED * (same & settled)
    return flags | SCENERY * (same & settled & ((kind == SCENERY) | (kind == _UNSEEN)))


@pixelwise
def _approach(own: float, seen: float, noise: float) -> float:
    change = _tolerances(own, seen, noise)
    return change if (own > 0) & (seen > 0) & (abs(change) < 2) else f32(0)  # or another one


@pixelwise
def _settled(flags: int, floor: bool) -> Byte:
    """The flags without those that contradict a surer one."""
    # People in single file each step into the place of the one ahead, which was empty between.
    scenery = flags & (SCENERY | _SLID | _VACATED) == SCENERY
    appeared = (flags & APPEARED > 0) & (not floor) & (not scenery)
    stayed = (flags & (STAYED | _VACATED) == STAYED) & (not appeared)
    return FLOOR * floor | APPEARED * appeared | SCENERY * scenery | STAYED * stayed | flags & _SLID


@pixelwise
def _kind(flags: int) -> Byte:
    return _SLID if flags & _SLID else flags & (APPEARED | SCENERY) or _UNSEEN


@pixelwise
def _under_tracks(kind: int, covered: int) -> Byte:
    return APPEARED if (covered > 0) & (kind == _UNSEEN) else kind


@kernel
def _mark_slid(flags: np.ndarray, inverse: np.ndarray, points: np.ndarray, noise: float) -> None:
    """Flag the pixels near the moving features, and at their depth.

    The side of a long vehicle stays where it was, and so does most of someone who shifts a little.
    Only their features show that they are no scenery.
    """
    (height, width), own = inverse.shape, on_own_surface(inverse, points, noise)
    for k in range(len(points)):
        x, y = min(int(points[k, 0] + 0.5), width - 1), min(int(points[k, 1] + 0.5), height - 1)
        near = inverse[y, x]
        tolerance = (noise + RELATIVE_ERROR * near) * (own[k] and near > 0)
        for v in range(max(y - FEATURE_REACH, 0), min(y + FEATURE_REACH + 1, height)):
            for u in range(max(x - FEATURE_REACH, 0), min(x + FEATURE_REACH + 1, width)):
                flags[v, u] |= _SLID * (abs(inverse[v, u] - near) < tolerance)


@kernel
def _changed_share(flags: np.ndarray, inverse: np.ndarray, tracked: np.ndarray) -> float:
    """Of the measured pixels that no track had."""
    bits, depths, known, changed, rest = flags.ravel(), inverse.ravel(), tracked.ravel(), 0, 0
    for k in range(len(bits)):
        counts = (depths[k] > 0) & (not known[k])
        changed, rest = changed + (counts & (bits[k] & APPEARED > 0)), rest + counts
    return changed / max(rest, 1)


@kernel
def _disagreement(expected: np.ndarray, seen: np.ndarray, kinds: np.ndarray, noise: float) -> float:
    """The standard deviation between two views of the scenery, or 0 if they share too little."""
    errors, count = np.empty(seen.size, np.float32), 0
    for y in range(0, seen.shape[0], STRIDE):
        for x in range(0, seen.shape[1], STRIDE):
            errors[count] = error = abs(seen[y, x] - expected[y, x])
            still = (kinds[y, x] & (SCENERY | _UNSEEN) > 0) & (seen[y, x] * expected[y, x] > 0)
            # Movers and a wrong transform can only add errors, so the small ones are believed.
            count += still & (error < 4 * noise)
    return max(select(errors, count, 0.3) / 0.385, 1e-9) if count > FEWEST_ERRORS else 0.0


@kernel
def _steps(places: np.ndarray) -> np.ndarray:
    """From each pixel to its place, which it overwrites."""
    for y in range(places.shape[1]):
        xs, ys = places[0, y], places[1, y]
        for x in range(len(xs)):
            xs[x], ys[x] = xs[x] - f32(np.int32(x)), ys[x] - f32(y)
    return places[:2]
