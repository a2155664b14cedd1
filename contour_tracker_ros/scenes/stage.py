"""A world of cut-outs, actors that move through it, and the camera that films both."""

from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from contour_tracker_ros.scenes.camera import WORLD_TO_ODOM, CameraPath, Vector, plane
from contour_tracker_ros.scenes.figures import Figure
from contour_tracker_ros.scenes.raster import (
    Patch,
    draw_ground,
    flatten,
    plane_inverse_depth,
    project,
)
from contour_tracker_ros.scenes.sensors import measured_depth, noisy_image
from contour_tracker_ros.scenes.sketch import Sprite

BODY_RADIUS = 0.12  # m; rounds the actors in the depth image
SETTLING_TIME = 0.3  # s that limbs take to come to rest
SHADOW_OPACITY = 0.3
FLAT = (0.0, 0.0, 1.0)  # the `up` of a sprite that lies on the ground


@dataclass(frozen=True, eq=False)
class Shot:
    """One frame and its truth. A pixel belongs to whatever covers at least half of it."""

    image: np.ndarray  # 8-bit BGR; 16-bit grey in the thermal scene
    stamp: float  # seconds
    matrix: np.ndarray  # 3x3 intrinsics; the lens has no distortion
    pose: np.ndarray  # 4x4, from the optical frame to the odometry's: x ahead, y left, z up
    inverse_depth: np.ndarray  # exact, in 1/m
    visible: np.ndarray  # uint8: the number, from 1, of the actor seen at each pixel, or 0
    whole: list[np.ndarray]  # each actor's mask with its hidden parts, cut at the image's edges
    velocities: np.ndarray  # a row for each actor: metres a second in the odometry's frame

    @cached_property
    def depth(self) -> np.ndarray:
        """What a stereo camera measures: uint16 millimetres, with noise and holes."""
        rng = np.random.default_rng(round(self.stamp * 1000))
        return measured_depth(self.inverse_depth, self.matrix[0, 0], rng)

    @cached_property
    def places(self) -> np.ndarray:
        """The centroid of each actor's visible surface in the odometry's frame; NaN if unseen."""
        centroids = np.full((len(self.whole), 3), np.nan)
        for index, centroid in enumerate(centroids):
            rows, columns = np.nonzero(self.visible == index + 1)
            if len(rows):
                pixels = np.array([columns, rows, np.ones(len(rows))])
                mean = np.mean(pixels / self.inverse_depth[rows, columns], axis=1)
                centroid[:] = np.linalg.solve(self.matrix, mean)
        return centroids @ self.pose[:3, :3].T + self.pose[:3, 3]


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
    approach: float = 0.0  # m/s at which its depth falls

    def x(self, time: float) -> float:
        return float(np.interp(time, list(self.route), list(self.route.values())))

    def z(self, time: float) -> float:
        return self.depth - self.approach * time

    def velocity(self, time: float) -> Vector:
        instant = 1e-3
        return (self.x(time + instant) - self.x(time)) / instant, 0.0, -self.approach

    def parts(self, time: float) -> list[Prop]:
        """The figure in its pose of the moment, from back to front."""
        times, steps = np.array(list(self.route)), np.diff(list(self.route.values()))
        odometer = np.concatenate([[0], np.cumsum(np.abs(steps))])
        span = np.clip([time - SETTLING_TIME / 2, time + SETTLING_TIME / 2], times[0], times[-1])
        speed = np.ptp(np.interp(span, times, odometer)) / max(np.ptp(span), 1e-9)
        begun = steps[(times[:-1] <= time) & (steps != 0)]
        facing = np.sign(begun[-1]) if len(begun) else 1.0
        placement = plane((self.x(time), self.elevation, self.z(time)), right=(facing, 0, 0))
        # Starting the gait from the starting place keeps several actors out of step.
        travelled = float(np.interp(time, times, odometer)) + self.x(0) + self.approach * time
        pose = self.figure.pose(travelled, min(speed + abs(self.approach), 1.0))
        return [Prop(sprite, placement @ joint) for sprite, joint in pose]

    def shadow(self, time: float) -> Prop:
        return shadow(self.x(time), self.z(time), self.figure.length * 0.7, 0.3)


@dataclass(frozen=True)
class Scene:
    world: World
    camera: CameraPath
    actors: tuple[Actor, ...] = ()
    frames: int = 60

    def film(self, time: float, size: tuple[int, int], rng: np.random.Generator) -> Shot:
        colour, inverse_depth, visible, whole = self._draw(time, size)
        velocities = np.reshape([actor.velocity(time) for actor in self.actors], (-1, 3))
        return Shot(
            image=noisy_image(colour, rng),
            stamp=time,
            matrix=self.camera.matrix(time, size),
            pose=self.camera.pose(time),
            inverse_depth=inverse_depth,
            visible=visible,
            whole=whole,
            velocities=velocities @ WORLD_TO_ODOM.T,
        )

    def _draw(
        self, time: float, size: tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[np.ndarray]]:
        """The exact image, inverse depth, visible labels and whole masks."""
        projection = self.camera.projection(time, size)
        ground = projection @ plane((0, 0, 0), up=FLAT)
        canvas = draw_ground(self.world.ground, ground, size)
        inverse_depth = plane_inverse_depth(ground, np.s_[0 : size[1], 0 : size[0]])
        visible = np.zeros(canvas.shape[:2], np.uint8)
        whole = [np.zeros(visible.shape, bool) for _ in self.actors]
        for label, parts in self._layers(time):
            seen = (project(part.sprite, projection @ part.placement, size) for part in parts)
            patches: list[Patch] = [each for each in seen if each]
            if not patches:
                continue
            patch = flatten(patches) if len(patches) > 1 else patches[0]
            patch.paint_on(canvas)
            covered = patch.covered
            surface = plane_inverse_depth(projection @ parts[0].placement, patch.window)
            if label:
                whole[label - 1][patch.window] = covered
                pixel_size = 1 / (self.camera.matrix(time, size)[0, 0] * surface.mean())
                surface /= 1 - surface * _relief(covered, pixel_size)
            np.copyto(inverse_depth[patch.window], surface, where=covered)
            if label or visible[patch.window].any():
                visible[patch.window][covered] = label
        return cv2.cvtColor(canvas, cv2.COLOR_BGRA2BGR), inverse_depth, visible, whole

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


def _relief(covered: np.ndarray, pixel_size: float) -> np.ndarray:
    """Metres by which a body bulges towards the camera, as a cylinder does near its edges."""
    inset = cv2.distanceTransform(covered.astype(np.uint8), cv2.DIST_L2, 3) * pixel_size
    return np.sqrt(BODY_RADIUS**2 - np.maximum(BODY_RADIUS - inset, 0) ** 2 + 1e-8)
