"""How an object and the background round it moved since the last frame.

All maps run backwards: they say where a point of this frame was in the last one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.tracking.view import View
from contour_tracker_ros.tracking.window import Silhouette, Window
from contour_tracker_ros.vision import flow
from contour_tracker_ros.vision.compiled import kernel
from contour_tracker_ros.vision.statistics import median

CAMERA_SPACING = 24  # working pixels between the points that measure the camera's motion
CAMERA_TOLERANCE = 1.5  # working pixels
WORST_MATCH = 0.4  # share of a patch's contrast left unexplained
FEWEST_POINTS = 6
RING_GAP = 4.0  # pixels outside the contour where flow is still the object's
FIT_SPACING = 4
FLOW_NOISE = 0.2  # pixels; no smaller motion is believed


def camera_motion(
    frame: Frame, previous: Frame, objects: Sequence[Silhouette], guess: np.ndarray
) -> np.ndarray:
    """The dominant affine motion outside the objects, in the input's pixels."""
    grid = Window.of_image(frame.grey, frame)
    spacing = grid.scale * CAMERA_SPACING
    lattice = Window.over((spacing / 2, spacing / 2, *frame.size), spacing)
    free = np.ones(lattice.shape, bool)
    for each in objects:
        free &= each.on(lattice) < -0.2
    if frame.ignored is not None:
        free &= lattice.take(frame.ignored, Window.of_image(frame.ignored, frame), None) == 0
    points = mapped(grid.from_input @ lattice.to_input, np.argwhere(free)[:, ::-1])
    expected = mapped(grid.from_input @ guess @ grid.to_input, points)
    found, errors = flow.follow_points(frame.pyramid, previous.pyramid, points, expected)
    good = errors < WORST_MATCH
    if np.count_nonzero(good) < FEWEST_POINTS:
        return np.eye(3)
    affine, _ = cv2.estimateAffine2D(
        points[good].astype(np.float32),
        found[good],
        ransacReprojThreshold=CAMERA_TOLERANCE,
        maxIters=100,
    )
    if affine is None or not 0.5 < np.linalg.det(affine[:, :2]) < 2:
        return np.eye(3)
    return grid.to_input @ np.vstack([affine, [0, 0, 1]]) @ grid.from_input


def shift_of(shape: Silhouette, frame: Frame, previous: Frame) -> np.ndarray:
    """The median step from this frame to the previous one of the points in a shape."""
    grid = Window.of_image(frame.grey, frame)
    inside = np.argwhere(shape.mask)[:, ::-1]
    points = mapped(grid.from_input @ shape.window.to_input, inside[:: len(inside) // 50 + 1])
    found, errors = flow.follow_points(frame.pyramid, previous.pyramid, points, points)
    better = errors <= median(errors)
    return np.median((found - points)[better], axis=0) * grid.scale


def mapped(affine: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ affine[:2, :2].T + affine[:2, 2]


def translation(shift: np.ndarray) -> np.ndarray:
    return np.array([[1, 0, shift[0]], [0, 1, shift[1]], [0, 0, 1]])


def fetch(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Values of the last frame's window, at each pixel's place there."""
    return cv2.remap(
        values, places[0], places[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )


@dataclass(frozen=True, eq=False)
class Motion:
    """Three accounts of where each pixel of a window was, as planes of x and y."""

    free: np.ndarray  # the dense flow
    rigid: np.ndarray  # if it belongs to the object, taken as one affine piece
    still: np.ndarray  # if it belongs to the background
    affine: np.ndarray  # `rigid` in the input's pixels
    carried: np.ndarray  # the last level set, moved by the dense flow
    ring: np.ndarray  # where the background was measured
    known: np.ndarray  # where the background was in view in the last frame
    departure: np.ndarray  # the distance between `free` and `still`
    noise: float  # the departure that the background itself shows
    speed: float  # the object's typical departure

    @property
    def reliability(self) -> float:
        """0 for an object that motion cannot tell from its surroundings, up to 1."""
        return self.speed**2 / (self.speed**2 + self.noise**2)


def measure_motion(
    now: View,
    before: View,
    phi: np.ndarray,
    taken: np.ndarray | None,
    guesses: tuple[np.ndarray, np.ndarray],
    frame_size: tuple[int, int],
) -> Motion:
    """`phi` is the object and `taken` all else that moves, both in the last frame.

    `guesses` are the camera's and the object's expected motion, in the input's pixels.
    """
    camera, own = (before.window.from_input @ each @ now.window.to_input for each in guesses)
    levels = flow.depth(now.window.shape)
    free = flow.dense_flow(
        flow.pyramid(now.grey, levels),
        flow.pyramid(before.grey, levels),
        np.array([camera[:2], own[:2]]),
    )
    carried = fetch(phi, free)
    own_terms, _ = _fit(free, carried > 0.5, _terms(own), 3)
    rigid = _evaluate(own_terms, *now.window.shape)
    expected = _evaluate(_terms(camera), *now.window.shape)
    (left, top), (right, bottom) = mapped(
        before.window.from_input, np.array([(0, 0), frame_size]) - 0.5
    )
    known = (
        (expected[0] > left) & (expected[0] < right) & (expected[1] > top) & (expected[1] < bottom)
    )
    ring = known & (carried < -RING_GAP)
    if taken is not None:
        ring &= fetch(taken, free) < -RING_GAP / 2
    terms, scatter = _fit(free, ring, _terms(camera), 6)
    still = _evaluate(terms, *now.window.shape)
    departure = cv2.magnitude(*(free - still))
    inside = departure[::2, ::2][carried[::2, ::2] > 0]
    affine = np.vstack([own_terms[:, :3], [0, 0, 1]])
    return Motion(
        free,
        rigid,
        still,
        before.window.to_input @ affine @ now.window.from_input,
        carried,
        ring,
        known,
        departure,
        noise=2 * scatter + FLOW_NOISE,
        speed=median(inside),
    )


def _terms(affine: np.ndarray) -> np.ndarray:
    """An affine map as coefficients of x, y, 1, x x, x y and y y."""
    return np.hstack([affine[:2], np.zeros((2, 3))])


@kernel
def _evaluate(terms: np.ndarray, height: int, width: int) -> np.ndarray:
    places = np.empty((2, height, width), np.float32)
    for axis in range(2):
        a, b, c, d, e, f = terms[axis]
        for y in range(height):
            base, slope, curve = (
                np.float32(c + y * (b + f * y)),
                np.float32(a + e * y),
                np.float32(d),
            )
            for x in range(width):
                places[axis, y, x] = base + np.float32(x) * (slope + curve * np.float32(x))
    return places


def _fit(
    places: np.ndarray, chosen: np.ndarray, guess: np.ndarray, count: int
) -> tuple[np.ndarray, float]:
    """A robust fit of the first `count` terms to the chosen pixels, and its median error."""
    spacing = FIT_SPACING if np.count_nonzero(chosen) > 50 * FIT_SPACING**2 else 1
    y, x = (spacing * axis for axis in np.nonzero(chosen[::spacing, ::spacing]))
    if len(x) < FEWEST_POINTS:
        return guess, FLOW_NOISE
    basis = np.array([x, y, np.ones(len(x)), x * x, x * y, y * y])
    excess = places[:, y, x] - guess @ basis
    basis = basis[:count]
    # Shrinking all but the constant term keeps a thin or one-sided sample from extrapolating wildly.
    shrink = np.diag([20.0, 20.0, 1e-9, 2e5, 2e5, 2e5][:count])
    change = np.zeros((2, count))
    change[:, 2] = median(excess[0]), median(excess[1])
    for _ in range(4):
        squares = ((excess - change @ basis) ** 2).sum(axis=0)
        scatter = median(squares) ** 0.5 + 0.05
        weighted = basis / (1 + squares / scatter**2) ** 2
        normal = weighted @ basis.T + shrink * (weighted[2].sum() * 0.02)
        change = np.linalg.solve(normal, weighted @ excess.T).T
    terms = guess.copy()
    terms[:, :count] += change
    return terms, scatter
