"""Rendered scenes with exact truth, for the demo, the tests and the benchmarks.

A perspective camera films textured cut-outs that stand at several depths on a ground plane, so
the parallax is real and agrees with the depth images and the poses. `catalogue` describes each
scene. Equal arguments give equal frames.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from contour_tracker_ros.scenes import catalogue
from contour_tracker_ros.scenes.stage import Scene, Shot

__all__ = ["FPS", "NAMES", "Shot", "crowd", "poses", "render"]

FPS = 30.0
NAMES = tuple(catalogue.SCENES)


def render(
    name: str = "demo",
    size: tuple[int, int] = (640, 360),
    frames: int | None = None,
    seed: int = 0,
    fps: float = FPS,
) -> Iterator[Shot]:
    """Film a named scene at a width and height. The seed changes its textures and noise.

    With more `frames` than the scene has, the action runs back and forth and the stamps go on.
    """
    return _film(_scene(name, seed), size, frames, seed, fps)


def crowd(
    count: int, size: tuple[int, int] = (640, 360), frames: int | None = None, seed: int = 0
) -> Iterator[Shot]:
    """Film 0 to 10 walkers of one size that never touch. All are in view up to a shape of 16:9."""
    return _film(catalogue.crowd(count, seed), size, frames, seed, FPS)


def poses(stamps: list[float], name: str = "demo") -> list[np.ndarray]:
    """The camera's poses at any stamps, for odometry that has a rate of its own."""
    scene = _scene(name, 0)
    return [scene.camera.pose(_scene_time(scene, stamp * FPS)[0]) for stamp in stamps]


def _scene(name: str, seed: int) -> Scene:
    if name not in NAMES:
        raise ValueError(f"there is no scene {name!r}; the scenes are {', '.join(NAMES)}")
    return catalogue.SCENES[name](seed)


def _scene_time(scene: Scene, ticks: float) -> tuple[float, int]:
    """The time in the scene after some ticks of 1 / FPS, and -1 while it runs backwards, else 1."""
    last = scene.frames - 1
    past_the_end = ticks % (2 * last) - last
    return (last - abs(past_the_end)) / FPS, -1 if past_the_end > 0 else 1


def _film(
    scene: Scene, size: tuple[int, int], frames: int | None, seed: int, fps: float
) -> Iterator[Shot]:
    if min(size) < 1:
        raise ValueError(f"the size must be positive, not {size[0]}x{size[1]}")
    if not fps > 0:
        raise ValueError(f"the frame rate must be positive, not {fps}")
    rng = np.random.default_rng(seed)

    def shoot(index: int) -> Shot:
        time, direction = _scene_time(scene, index * FPS / fps)
        shot = scene.film(time, size, rng)
        return replace(shot, stamp=index / fps, velocities=direction * shot.velocities)

    whole_scene = int((scene.frames - 1) * fps / FPS) + 1
    return map(shoot, range(whole_scene if frames is None else frames))
