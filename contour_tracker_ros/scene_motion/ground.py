"""Find the ground from two images: a plane below the camera that contains its direction of travel.

Floors and roads have few corners. But with the camera's motion known, a patch can only have moved
along its epipolar line, and faint streaks or one edge are enough to say how far.
"""

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.transforms import inverse
from contour_tracker_ros.scene_motion.egomotion import Egomotion
from contour_tracker_ros.vision.point_flow import follow_lines
from contour_tracker_ros.vision.statistics import quantile

SPACING = 14  # working pixels between the patches
LEAST_DIP = 0.04  # radians below the horizon
ROUGHNESS = 0.08  # share of the camera's height by which ground departs from a plane
ROLLS = np.linspace(-0.24, 0.24, 7)  # radians between the image's downward axis and the ground's
HEIGHTS = 16  # that are tried at each roll
UNDER_COST = 0.5  # of a patch under the plane, against 1 for a patch on it
FEWEST_PATCHES = 12
LEAST_SHARE = 0.3  # of the patches that could be measured
LEAST_SPAN = 1.5  # ratio of the ground's depths; a wall meets any plane, but at one depth only
LEARNING = 0.25  # s for which the ground must have been seen before it gives ranges
MEMORY = 3.0  # s of travel over which it is averaged, and after which it is forgotten
SHAKE_TIME = 0.5  # s
STANDING = 0.03  # m/s


def measure_nearness(
    previous: Frame, frame: Frame, motion: Egomotion, pixels: np.ndarray, guesses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The distance travelled over the depth of the patch at each pixel, and its error."""
    camera = frame.working_camera
    rays = camera.rays(pixels)
    far, guessed, nearer = (
        camera.project(motion.earlier(rays, each)) for each in (0, guesses, guesses + 0.01)
    )
    found, errors = follow_lines(frame.pyramid, previous.pyramid, pixels, far, nearer, guessed)
    along, _, parallax_gain = motion.parallax(rays, camera.rays(found))
    return along / parallax_gain, errors / camera.focal_length / parallax_gain


def find_ground(
    previous: Frame, frame: Frame, motion: Egomotion, movers: np.ndarray, guess: np.ndarray
) -> np.ndarray | None:
    """The plane whose product with (x/z, y/z, 1) is the nearness of the ground in this step."""
    rays, nearness, errors = _measure_below(previous, frame, motion, movers, guess)
    down = downwards(frame, motion)
    axes = np.array([down, np.cross(down, motion.direction)])
    plane = fit_ground(rays @ axes.T, nearness, errors)
    return None if plane is None else plane @ axes


def stands(
    previous: Frame, frame: Frame, motion: Egomotion, movers: np.ndarray, expected: np.ndarray
) -> bool:
    """Whether the ground plainly stays where it was, though it should pass as `expected`."""
    rays, nearness, errors = _measure_below(previous, frame, motion, movers, expected)
    due = rays @ expected
    telling = due > 5 * errors
    shares = np.abs(nearness[telling]) / due[telling]
    return len(shares) >= FEWEST_PATCHES and quantile(shares, 0.75) < 0.25


def downwards(frame: Frame, motion: Egomotion) -> np.ndarray:
    """The normal of the ground under a camera that is not rolled."""
    axis = np.array([*frame.downward, 0])
    down = axis - (axis @ motion.direction) * motion.direction
    return down / (np.linalg.norm(down) + 1e-9)


def _measure_below(
    previous: Frame, frame: Frame, motion: Egomotion, movers: np.ndarray, guess: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rays, nearness and errors of a grid of patches below the guessed plane's horizon."""
    grid = np.s_[SPACING // 2 : -4 : SPACING, SPACING // 2 : -4 : SPACING]
    x, y = frame.rays[0][grid], frame.rays[1][grid]
    below = guess[0] * x + guess[1] * y + guess[2] > LEAST_DIP * np.linalg.norm(guess)
    free = below & ~movers[grid]
    pixels = np.argwhere(free)[:, ::-1] * SPACING + SPACING // 2
    rays = np.column_stack([x[free], y[free], np.ones(len(pixels))])
    return rays, *measure_nearness(previous, frame, motion, pixels, rays @ guess)


def fit_ground(places: np.ndarray, nearness: np.ndarray, errors: np.ndarray) -> np.ndarray | None:
    """The nearness of the ground for each unit of `places`, which are down and sideways."""
    clear = nearness > 3 * errors
    if np.count_nonzero(clear) < FEWEST_PATCHES:
        return None
    rolls = np.column_stack([np.ones(len(ROLLS)), ROLLS])
    dips = rolls @ places.T
    slopes = np.sort(nearness[clear] / np.maximum(dips[:, clear], LEAST_DIP), axis=1)
    slopes = slopes[:, (np.arange(0.5, HEIGHTS) / HEIGHTS * 0.8 * slopes.shape[1]).astype(int)]
    planes = (slopes[..., None] * rolls[:, None]).reshape(-1, 2)

    def heights(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of each patch over each plane in tolerances, the tolerance, and whether it can tell."""
        expected = planes @ places.T
        tolerances = errors + ROUGHNESS * np.abs(expected)
        return (nearness - expected) / tolerances, tolerances, expected > 3 * errors

    above, _, telling = heights(planes)
    scores = (np.maximum(1 - above**2 / 2, 0) - UNDER_COST * (above < -2)) * telling
    plane = planes[scores.sum(axis=1).argmax()]
    for _ in range(3):
        above, tolerances, telling = heights(plane)
        weighted = places.T * (telling / (tolerances * (1 + 2 * above**2)) ** 2)
        plane = inverse(weighted @ places) @ (weighted @ nearness)
    on = telling & (np.abs(above) < 1)
    if np.count_nonzero(on) < max(FEWEST_PATCHES, LEAST_SHARE * np.count_nonzero(telling)):
        return None
    farthest, nearest = (quantile(nearness[on], share) for share in (0.1, 0.9))
    level = abs(plane[1]) < 1.5 * ROLLS[-1] * plane[0]
    return plane if level and nearest > LEAST_SPAN * farthest else None


class MetricGround:
    """The ground in metres. It is remembered by its tilt in the fixed frame and its distance, so
    it serves while the robot stands or turns its head, and a jump of the pose does not move it."""

    def __init__(self) -> None:
        self.plane: np.ndarray | None = None  # its inverse depth is this times (x/z, y/z, 1)
        self._mean = np.zeros(3)  # the same along the fixed frame's axes
        self._variance = 0.0  # of the planes that were seen, about that mean
        self._seen_for = self._unseen_for = 0.0  # s of travel

    @property
    def scatter(self) -> float:
        """The share by which one step's plane usually misses the mean."""
        return float(np.sqrt(self._variance / (self._mean @ self._mean + 1e-9)))

    def update(
        self, seconds: float, step: np.ndarray, pose: np.ndarray | None, seen: np.ndarray | None
    ) -> None:
        """`step` is the transform to the last frame, and `seen` the plane that this one showed."""
        if seen is not None and pose is not None:
            self._seen_for, self._unseen_for = self._seen_for + seconds, 0.0
            rate = min(seconds / min(self._seen_for, MEMORY), 1)
            miss = pose[:3, :3] @ seen - self._mean
            self._mean += miss * rate
            self._variance = (1 - rate) * (self._variance + rate * miss @ miss)
        elif np.linalg.norm(step[:3, 3]) > STANDING * seconds:
            self._unseen_for += seconds
        if self._unseen_for > MEMORY:
            self.plane, self._seen_for = None, 0.0
        if self._seen_for < LEARNING:
            return
        mean = None if pose is None else self._mean @ pose[:3, :3]
        # The images know of shake, which the pose does not, but their sum drifts.
        self.plane = mean if self.plane is None else self.plane @ step[:3, :3]
        if mean is not None:
            self.plane = self.plane + (mean - self.plane) * min(seconds / SHAKE_TIME, 1)
