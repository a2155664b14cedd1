"""How an object and the background round it moved since the last frame.

All maps run backwards: they say where a point of this frame was in the last one.
"""

import math
from dataclasses import dataclass

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.affine import Affine
from contour_tracker_ros.geometry.resampling import bilinear
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.models.view import View
from contour_tracker_ros.vision import flow, flow_model, pyramid
from contour_tracker_ros.vision.compiled import f32, kernel, pixelwise
from contour_tracker_ros.vision.planes import distances, fetch
from contour_tracker_ros.vision.point_flow import common_step
from contour_tracker_ros.vision.statistics import quantile_where, share_of

RING_GAP = 4.0  # pixels outside the contour where flow is still the object's
LAYER_GAP = 8.0  # the same for a second layer of scenery, which could be mistaken for a limb
LAYER_APART = 5.0  # times the first layer's scatter
LAYER_SHARE = 0.1  # of the ring
LAYER_FIT = 0.3  # of the first layer's error
DRIFT_TIME = 0.2  # s
AMPLE_STEP = 3.0  # pixels; an object this quick needs no sum
LEAST_NOISE = 0.43  # pixels


def shift_of(shape: Silhouette, frame: Frame, previous: Frame) -> np.ndarray:
    """The median step from this frame to the previous one of the points in a shape."""
    points = frame.grid.from_input(shape.window.to_input(np.argwhere(shape.mask)[:, ::-1]))
    return common_step(frame.pyramid, previous.pyramid, points) * frame.scale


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
    affine: Affine  # `rigid` in the input's pixels
    carried: np.ndarray  # the last level set, moved by the dense flow
    ring: np.ndarray  # where the background was measured
    known: np.ndarray  # where the background was in view in the last frame
    off_rigid: np.ndarray  # the distance between `free` and `rigid`
    departure: np.ndarray  # the same for `still`, summed over a slow object's last steps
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
    guesses: tuple[Affine, Affine],
    drift: Drift | None,
    stride: int,
) -> tuple[LocalMotion, np.ndarray | None]:
    """`phi` is the object and `taken` all else that moves, both in the last frame.

    `hull` is the bootstrapper's region in this one. All three are level sets. `guesses` are the
    camera's and the object's expected motion. It also returns `taken`, moved by the flow.
    """
    window, past = now.window, before.window
    camera, own = models = np.array([each.model(window, past) for each in guesses])
    free = flow.dense_flow(now.grey, before.grey, pyramid.depth(window.shape), models, stride)
    carried = fetch(phi, free)
    body = flow_model.fit(free, carried > 0.5, own, flow_model.AFFINE)
    rigid, dominant = (
        flow_model.evaluate(body, window.shape),
        flow_model.evaluate(camera, window.shape),
    )
    off_rigid = distances(free, rigid)

    left, top = -past.x / past.scale, -past.y / past.scale
    right, bottom = left + frame.size[0] / past.scale, top + frame.size[1] / past.scale
    known = _is_within(dominant[0], dominant[1], left, top, right, bottom)
    outside = carried if hull is None else np.maximum(carried, hull)
    taken = None if taken is None else fetch(taken, free)
    ring = _is_ring(known, outside, outside if taken is None else taken)
    others = _is_unlike_object(ring, distances(free, dominant), off_rigid)
    ring = others if share_of(ring, others) > LAYER_SHARE else ring
    still, off_still = background(free, ring, outside < -LAYER_GAP, camera)

    # A slow object's steps are lost in the noise, so they are summed along the flow.
    inside, summed, departure = carried > 0, free - still, off_still
    if drift and drift.speed < AMPLE_STEP:
        kept = min(math.exp(-frame.step / DRIFT_TIME), 1 - drift.speed / AMPLE_STEP)
        departure = _add_drift(summed, drift.planes, drift.window, past, free, kept)
    speed = quantile_where(departure, inside, 2, 0.5)
    if hull is not None:  # scenery that a track took in must not make it seem to stand still
        speed = max(speed, quantile_where(departure, inside & (hull > 0), 2, 0.5))
    motion = LocalMotion(
        past,
        free,
        rigid,
        still,
        Affine.of_model(body, window, past),
        carried,
        ring,
        known,
        off_rigid,
        departure,
        Drift(window, summed, quantile_where(off_still, inside, 2, 0.5)),
        noise=2 * quantile_where(departure, ring, 3, 0.5) + LEAST_NOISE,
        speed=speed,
    )
    return motion, taken


def background(
    free: np.ndarray, ring: np.ndarray, far: np.ndarray, guess: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The ring's motion, and the flow's distance from it.

    With scenery at two depths, each pixel takes the layer that fits it.
    """
    model = flow_model.fit(free, ring, guess, flow_model.QUADRATIC)
    first = flow_model.evaluate(model, ring.shape)
    off_first = distances(free, first)
    scatter = quantile_where(off_first, ring, 3, flow_model.CORE)
    strays = ring & far & (off_first > LAYER_APART * scatter + LEAST_NOISE)
    if share_of(ring, strays) <= LAYER_SHARE:
        return first, off_first
    second = flow_model.evaluate(flow_model.fit(free, strays, model, flow_model.AFFINE), ring.shape)
    off_second = distances(free, second)
    errors = [quantile_where(each, strays, 2, 0.5) for each in (off_first, off_second)]
    if errors[1] > LAYER_FIT * errors[0]:
        return first, off_first
    return np.where(off_second < off_first, second, first), np.minimum(off_first, off_second)


@pixelwise
def _is_within(x: float, y: float, left: float, top: float, right: float, bottom: float) -> bool:
    return (x > left) & (x < right) & (y > top) & (y < bottom)


@pixelwise
def _is_ring(known: bool, outside: float, taken: float) -> bool:
    return known & (outside < -RING_GAP) & (taken < -RING_GAP / 2)


@pixelwise
def _is_unlike_object(ring: bool, off_scene: float, off_object: float) -> bool:
    """The rest of a large object, and plain surfaces that borrow its flow, are no background."""
    return ring & (off_scene < f32(2) * off_object + f32(LEAST_NOISE))


@kernel
def _add_drift(
    steps: np.ndarray,
    earlier: np.ndarray,
    window: Window,
    past: Window,
    free: np.ndarray,
    kept: float,
) -> np.ndarray:
    """Add a share of the earlier sums to the steps, and return their lengths."""
    for axis in range(2):
        gain = kept * window.scale / past.scale
        added = fetch(bilinear(earlier[axis], window, past, 0.0, gain), free).ravel()
        summed = steps[axis].ravel()
        for k in range(len(added)):
            summed[k] += added[k]
    return distances(steps, np.zeros_like(steps))
