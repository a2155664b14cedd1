"""A world of cut-outs, actors that move through it, and the camera that films both."""

from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np

from contour_tracker_ros.scenes.camera import Camera, plane
from contour_tracker_ros.scenes.figures import Figure
from contour_tracker_ros.scenes.raster import Patch, draw_ground, flatten, project
from contour_tracker_ros.scenes.sketch import Sprite

SENSOR_NOISE = 1.5  # grey levels
NOISE_SHIFTS = 64  # each frame's noise is one pattern, moved by up to this many pixels each way
SETTLING_TIME = 0.3  # s that limbs take to come to rest
SHADOW_OPACITY = 0.3
FLAT = (0.0, 0.0, 1.0)  # the `up` of a sprite that lies on the ground


@dataclass(frozen=True, eq=False)
class Shot:
    """One frame and its truth. A pixel belongs to whatever covers at least half of it."""

    image: np.ndarray  # 8-bit BGR; 16-bit grey in the thermal scene
    stamp: float  # seconds
    visible: np.ndarray  # uint8: the number, from 1, of the actor seen at each pixel, or 0
    whole: list[np.ndarray]  # each actor's mask with its hidden parts, cut at the image's edges


@dataclass(frozen=True, eq=False)
class Prop:
    sprite: Sprite
    placement: np.ndarray  # see camera.plane


@dataclass(frozen=True)
class World:
    ground: Sprite  # a tile
    backdrop: tuple[Prop, ...]  # behind all else, drawn in this order
    props: tuple[Prop, ...]  # drawn among the actors, by depth


@dataclass(frozen=True)
class Actor:
    figure: Figure
    depth: float
    route: dict[float, float]  # x at each of several times, with a constant speed between them
    elevation: float = 0.0
    present: tuple[float, float] = (-np.inf, np.inf)  # from and until

    def x(self, time: float) -> float:
        return float(np.interp(time, list(self.route), list(self.route.values())))

    def parts(self, time: float) -> list[Prop]:
        """The figure in its pose of the moment, from back to front."""
        times, steps = np.array(list(self.route)), np.diff(list(self.route.values()))
        odometer = np.concatenate([[0], np.cumsum(np.abs(steps))])
        span = np.clip([time - SETTLING_TIME / 2, time + SETTLING_TIME / 2], times[0], times[-1])
        speed = np.ptp(np.interp(span, times, odometer)) / max(np.ptp(span), 1e-9)
        begun = steps[(times[:-1] <= time) & (steps != 0)]
        facing = np.sign(begun[-1]) if len(begun) else 1.0
        placement = plane((self.x(time), self.elevation, self.depth), right=(facing, 0, 0))
        # Starting the gait from the starting place keeps several actors out of step.
        travelled = float(np.interp(time, times, odometer)) + self.x(0)
        pose = self.figure.pose(travelled, min(speed, 1.0))
        return [Prop(sprite, placement @ joint) for sprite, joint in pose]

    def shadow(self, time: float) -> Prop:
        return shadow(self.x(time), self.depth, self.figure.length * 0.7, 0.3)


@dataclass(frozen=True)
class Scene:
    world: World
    camera: Camera
    actors: tuple[Actor, ...] = ()
    frames: int = 60

    def film(
        self, time: float, size: tuple[int, int], rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        """A Shot's image, visible labels and whole masks."""
        projection = self.camera.projection(time, size)
        canvas = draw_ground(self.world.ground, projection @ plane((0, 0, 0), up=FLAT), size)
        visible = np.zeros(canvas.shape[:2], np.uint8)
        whole = [np.zeros(visible.shape, bool) for _ in self.actors]
        for label, parts in self._layers(time):
            seen = (project(part.sprite, projection @ part.placement, size) for part in parts)
            patches: list[Patch] = [each for each in seen if each]
            if not patches:
                continue
            patch = flatten(patches) if len(patches) > 1 else patches[0]
            patch.paint_on(canvas)
            if label:
                whole[label - 1][patch.window] = patch.covered
            if label or visible[patch.window].any():
                visible[patch.window][patch.covered] = label
        return _with_noise(cv2.cvtColor(canvas, cv2.COLOR_BGRA2BGR), rng), visible, whole

    def _layers(self, time: float) -> list[tuple[int, list[Prop]]]:
        """What there is to draw, from back to front, with its label."""
        behind = list(self.world.backdrop)
        upright = [(0, [prop]) for prop in self.world.props]
        for label, actor in enumerate(self.actors, 1):
            if actor.present[0] <= time < actor.present[1]:
                upright.append((label, actor.parts(time)))
                if not actor.elevation:
                    behind.append(actor.shadow(time))
        upright.sort(key=lambda layer: -layer[1][0].placement[2, 2])
        return [(0, [prop]) for prop in behind] + upright


def shadow(x: float, z: float, radius_x: float, radius_z: float) -> Prop:
    return Prop(_dark_disc(), plane((x, 0, z), (radius_x, 0, 0), (0, 0, radius_z)))


@cache
def _dark_disc() -> Sprite:
    y, x = np.ogrid[-1:1:64j, -1:1:64j]  # type: ignore[misc]
    pixels = np.zeros((64, 64, 4), np.uint8)
    pixels[..., 3] = 255 * SHADOW_OPACITY * np.clip(2 * (1 - np.hypot(x, y)), 0, 1)
    return Sprite(pixels, (-1, -1, 1, 1))


def _with_noise(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    height, width = image.shape[:2]
    top, left = rng.integers(NOISE_SHIFTS, size=2)
    noise = _noise_pattern(width, height)[top : top + height, left : left + width]
    return cv2.addWeighted(image, 1, noise, 1, -128)


@lru_cache(maxsize=2)
def _noise_pattern(width: int, height: int) -> np.ndarray:
    shape = height + NOISE_SHIFTS, width + NOISE_SHIFTS, 3
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    return np.rint(128 + SENSOR_NOISE * noise).astype(np.uint8)
