"""Rendered scenes with exact masks, for the demo, the tests and the benchmarks.

A perspective camera films textured cut-outs that stand at several depths on a ground plane, so
the parallax is real. `catalogue` describes each scene. Equal arguments give equal frames.
"""

from collections.abc import Iterator

import numpy as np

from contour_tracker_ros.scenes import catalogue
from contour_tracker_ros.scenes.stage import Scene, Shot

__all__ = ["FPS", "NAMES", "Shot", "crowd", "render"]

FPS = 30.0
NAMES = tuple(catalogue.SCENES)


def render(
    name: str = "demo", size: tuple[int, int] = (640, 360), frames: int | None = None, seed: int = 0
) -> Iterator[Shot]:
    """Film a named scene at a width and height. The seed changes its textures and noise.

    With more `frames` than the scene has, the action runs back and forth and the stamps go on.
    """
    if name not in NAMES:
        raise ValueError(f"there is no scene {name!r}; the scenes are {', '.join(NAMES)}")
    return _film(catalogue.SCENES[name](seed), size, frames, seed)


def crowd(
    count: int, size: tuple[int, int] = (640, 360), frames: int | None = None, seed: int = 0
) -> Iterator[Shot]:
    """Film 0 to 10 walkers of one size that never touch. All are in view up to a shape of 16:9."""
    return _film(catalogue.crowd(count, seed), size, frames, seed)


def _film(scene: Scene, size: tuple[int, int], frames: int | None, seed: int) -> Iterator[Shot]:
    if min(size) < 1:
        raise ValueError(f"the size must be positive, not {size[0]}x{size[1]}")
    rng, last = np.random.default_rng(seed), scene.frames - 1

    def shoot(index: int) -> Shot:
        moment = last - abs(index % (2 * last) - last)
        image, visible, whole = scene.film(moment / FPS, size, rng)
        return Shot(image, index / FPS, visible, whole)

    return map(shoot, range(scene.frames if frames is None else frames))
