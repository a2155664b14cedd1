"""How an object and the background round it moved since the last frame.

All maps run backwards: they say where a point of this frame was in the last one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.silhouette import Silhouette, signed_distance
from contour_tracker_ros.geometry.transforms import mapped
from contour_tracker_ros.geometry.window import Window, clipped, grown
from contour_tracker_ros.models.view import View
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.vision import flow, flow_model
from contour_tracker_ros.vision.statistics import median, quantile

RING_GAP = 4.0  # pixels outside the contour where flow is still the object's
LAYER_GAP = 8.0  # the same for a second layer of scenery, which could be mistaken for a limb
LAYER_APART = 5.0  # times the first layer's scatter
LAYER_SHARE = 0.1  # of the ring
LAYER_FIT = 0.3  # of the first layer's error
DRIFT_TIME = 0.2  # s
AMPLE_STEP = 3.0  # pixels; an object this quick needs no sum
SEARCH = 0.35  # of the image's size, on each side of a part whose object is looked for
SEARCH_PIXELS = 14_000
LEAST_STEP = 0.08  # pixels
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
class Drift:
    """Each pixel's recent steps against the background, summed."""

    window: Window
    planes: np.ndarray  # x and y
    speed: float  # the object's last step, in pixels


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
    drift: Drift
    noise: float  # the departure that the background itself shows
    speed: float  # the object's typical departure

    @property
    def reliability(self) -> float:
        """0 for an object that motion cannot tell from its surroundings, up to 1."""
        return self.speed**2 / (self.speed**2 + self.noise**2)


def measure_motion(
    frame: Frame,
    now: View,
    before: View,
    phi: np.ndarray,
    taken: np.ndarray | None,
    hull: np.ndarray | None,
    guesses: tuple[np.ndarray, np.ndarray],
    drift: Drift | None,
) -> LocalMotion:
    """`phi` is the object and `taken` all else that moves, both in the last frame.

    `hull` is the bootstrapper's region in this one. All three are level sets.
    `guesses` are the camera's and the object's expected motion, in the input's pixels.
    """
    camera, own = (before.window.from_input @ each @ now.window.to_input for each in guesses)
    free = dense_flow(now, before, guesses)
    carried = fetch(phi, free)
    body = flow_model.fit(free, carried > 0.5, flow_model.of_affine(own), flow_model.AFFINE)

    x, y = dominant = places_of(camera, now.window)
    (left, top), (right, bottom) = mapped(before.window.from_input, np.array([(0, 0), frame.size]))
    known = (x > left) & (x < right) & (y > top) & (y < bottom)
    outside = carried if hull is None else np.maximum(carried, hull)
    ring = known & (outside < -RING_GAP)
    if taken is not None:
        ring &= fetch(taken, free) < -RING_GAP / 2
    # The rest of a large object, and plain surfaces that borrow its flow, are no background.
    rigid = flow_model.evaluate(body, now.window.shape)
    others = ring & (_apart(free, dominant) < 2 * _apart(free, rigid) + LEAST_NOISE)
    ring = others if np.count_nonzero(others) > LAYER_SHARE * np.count_nonzero(ring) else ring
    still = _background(free, ring, outside < -LAYER_GAP, flow_model.of_affine(camera))

    # A slow object's steps are lost in the noise, so they are summed along the flow.
    summed = free - still
    if drift:
        kept = np.float32(
            min(np.exp(-frame.step / DRIFT_TIME), max(1 - drift.speed / AMPLE_STEP, 0))
        )
        kept *= np.float32(drift.window.scale / now.window.scale)
        for plane, earlier in zip(summed, drift.planes, strict=True):
            plane += kept * fetch(before.window.take(earlier, drift.window, 0), free)
    departure = cv2.magnitude(*summed)
    step = median(_apart(free[:, ::2, ::2], still[:, ::2, ::2])[carried[::2, ::2] > 0])
    # Scenery that a track has taken in by mistake must not make the object seem to stand still.
    cores = [carried] if hull is None else [carried, np.minimum(carried, hull)]
    return LocalMotion(
        before.window,
        free,
        rigid,
        still,
        before.window.to_input @ np.vstack([body[:, :3], [0, 0, 1]]) @ now.window.from_input,
        carried,
        ring,
        known,
        departure,
        Drift(now.window, summed, step),
        noise=2 * median(departure[::3, ::3][ring[::3, ::3]]) + LEAST_NOISE,
        speed=max(median(departure[::2, ::2][core[::2, ::2] > 0]) for core in cores),
    )


def dense_flow(now: View, before: View, guesses: Sequence[np.ndarray]) -> np.ndarray:
    """`guesses` are likely affine maps, in the input's pixels."""
    maps = [(before.window.from_input @ each @ now.window.to_input)[:2] for each in guesses]
    source, target = (flow.pyramid(v.grey, flow.depth(now.window.shape)) for v in (now, before))
    return flow.dense_flow(source, target, np.array(maps))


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


def moving_with(scene: SceneMotion, part: Silhouette) -> Silhouette | None:
    """Roughly all that moves with a part of an object, or None if the part does not move."""
    frame, previous = scene.frame, scene.previous
    assert previous
    reach = SEARCH * (frame.size[0] * frame.size[1]) ** 0.5
    window = Window.fitted(clipped(grown(part.box, reach), frame.size), reach, SEARCH_PIXELS)
    dominant = scene.affine_at(part.centre)
    free = dense_flow(View(frame, window), View(previous, window), [dominant])
    camera = window.from_input @ dominant @ window.to_input
    border = np.ones(window.shape, bool)
    border[window.height // 8 : -window.height // 8, window.width // 8 : -window.width // 8] = False
    steps = free - _background(free, border, border, flow_model.of_affine(camera))
    inside, departure = fetch(part.on(window), free) > -1, cv2.magnitude(*steps)
    own = np.array([median(plane[inside]) for plane in steps], np.float32)
    if np.hypot(*own) < 3 * median(departure[border]) + LEAST_STEP:
        return None
    alike = (_apart(steps, own[:, None, None]) < departure) | (departure > np.hypot(*own))
    alike = cv2.morphologyEx(alike.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    parts = cv2.connectedComponents(alike)[1]
    counts = np.bincount(parts[inside & (alike > 0)], minlength=1)
    # Flow spreads a little beyond its object.
    mask = cv2.erode((parts == counts.argmax()).view(np.uint8), np.ones((3, 3), np.uint8)).view(
        bool
    )
    if not counts.any() or not mask.any() or np.count_nonzero(mask[border]) > border.sum() / 4:
        return None
    return Silhouette(window, signed_distance(mask - np.float32(0.5)))
