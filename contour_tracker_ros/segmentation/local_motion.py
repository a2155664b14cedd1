"""How an object and the background round it moved since the last frame.

All maps run backwards: they say where a point of this frame was in the last one.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.transforms import mapped
from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.models.view import View
from contour_tracker_ros.vision import flow, flow_model
from contour_tracker_ros.vision.statistics import median, quantile

RING_GAP = 4.0  # pixels outside the contour where flow is still the object's
LAYER_GAP = 8.0  # the same for a second layer of scenery, which could be mistaken for a limb
LAYER_APART = 5.0  # times the first layer's scatter
LAYER_SHARE = 0.1  # of the ring
LAYER_FIT = 0.3  # of the first layer's error
LEAST_NOISE = 0.43  # pixels


def shift_of(shape: Silhouette, frame: Frame, previous: Frame) -> np.ndarray:
    """The median step from this frame to the previous one of the points in a shape."""
    grid = frame.grid
    inside = np.argwhere(shape.mask)[:, ::-1]
    points = mapped(grid.from_input @ shape.window.to_input, inside)
    return flow.common_step(frame.pyramid, previous.pyramid, points) * grid.scale


def fetch(values: np.ndarray, places: np.ndarray, outside: float | None = None) -> np.ndarray:
    """Values of the last frame's window, at each pixel's place there."""
    border = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
    return cv2.remap(values, places[0], places[1], cv2.INTER_LINEAR, None, border, (outside or 0,))


@dataclass(frozen=True, eq=False)
class LocalMotion:
    """Three accounts of where each pixel of a window was, as planes of x and y."""

    past: Window  # of the last frame; the planes are in its pixels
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
    hull: np.ndarray | None,
    guesses: tuple[np.ndarray, np.ndarray],
    frame_size: tuple[int, int],
) -> LocalMotion:
    """`phi` is the object and `taken` all else that moves, both in the last frame.

    `hull` is the bootstrapper's region in this one. All three are level sets.
    `guesses` are the camera's and the object's expected motion, in the input's pixels.
    """
    camera, own = (before.window.from_input @ each @ now.window.to_input for each in guesses)
    pyramids = [flow.pyramid(each.grey, flow.depth(now.window.shape)) for each in (now, before)]
    free = flow.dense_flow(pyramids[0], pyramids[1], np.array([camera[:2], own[:2]]))
    carried = fetch(phi, free)
    body = flow_model.fit(free, carried > 0.5, flow_model.of_affine(own), flow_model.AFFINE)

    x, y = places_of(camera, now.window)
    (left, top), (right, bottom) = mapped(before.window.from_input, np.array([(0, 0), frame_size]))
    known = (x > left) & (x < right) & (y > top) & (y < bottom)
    outside = carried if hull is None else np.maximum(carried, hull)
    ring = known & (outside < -RING_GAP)
    if taken is not None:
        ring &= fetch(taken, free) < -RING_GAP / 2
    still = _background(free, ring, outside < -LAYER_GAP, flow_model.of_affine(camera))

    departure = _apart(free, still)
    # Scenery that a track has taken in by mistake must not make the object seem to stand still.
    cores = [carried] if hull is None else [carried, np.minimum(carried, hull)]
    return LocalMotion(
        before.window,
        free,
        flow_model.evaluate(body, now.window.shape),
        still,
        before.window.to_input @ np.vstack([body[:, :3], [0, 0, 1]]) @ now.window.from_input,
        carried,
        ring,
        known,
        departure,
        noise=2 * median(departure[::3, ::3][ring[::3, ::3]]) + LEAST_NOISE,
        speed=max(median(departure[::2, ::2][core[::2, ::2] > 0]) for core in cores),
    )


def places_of(affine: np.ndarray, window: Window) -> np.ndarray:
    return flow_model.evaluate(flow_model.of_affine(affine), window.shape)


def _background(
    free: np.ndarray, ring: np.ndarray, far: np.ndarray, guess: np.ndarray
) -> np.ndarray:
    """The ring's motion. With scenery at two depths, each pixel takes the layer that fits it."""
    model = flow_model.fit(free, ring, guess, flow_model.QUADRATIC)
    first = flow_model.evaluate(model, ring.shape)
    off_first = _apart(free, first)
    scatter = quantile(off_first[::3, ::3][ring[::3, ::3]], flow_model.CORE)
    strays = ring & far & (off_first > LAYER_APART * scatter + LEAST_NOISE)
    if np.count_nonzero(strays) <= LAYER_SHARE * np.count_nonzero(ring):
        return first
    second = flow_model.evaluate(flow_model.fit(free, strays, model, flow_model.AFFINE), ring.shape)
    off_second = _apart(free, second)
    if median(off_second[strays]) > LAYER_FIT * median(off_first[strays]):
        return first
    return np.where(off_second < off_first, second, first)


def _apart(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return cv2.magnitude(*(a - b))
