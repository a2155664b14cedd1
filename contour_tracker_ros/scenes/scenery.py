"""Things that stand still. Each has its foot at the origin."""

import cv2
import numpy as np
from numpy.random import Generator

from contour_tracker_ros.scenes.sketch import Colour, Sketch, Sprite, fractal_noise

HOUSE_WIDTH = 6.0
FACADES = ((226, 204, 170), (196, 140, 120), (214, 216, 210), (170, 190, 200), (228, 190, 140))
BLOSSOMS = ((250, 246, 236), (250, 214, 80), (232, 130, 170))
IRON = np.array((52, 62, 66))


def sky(rng: Generator) -> Sprite:
    """One metre high and eight wide, to be enlarged."""
    shape = 192, 768
    height = np.linspace(1, 0, shape[0])[:, None, None] ** 0.7
    blue = height * (214, 140, 74) + (1 - height) * (242, 228, 208)
    billows = cv2.resize(fractal_noise((shape[0], shape[1] * 2 // 3), 32, rng, 0.6), shape[::-1])
    cloud = np.clip(0.6 * billows - 0.05, 0, 0.95)[..., None]
    pixels = (blue + cloud * (250 - blue)).astype(np.uint8)
    return Sprite(cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA), (-4, 0, 4, 1))


def ground(rng: Generator, paved: tuple[float, float]) -> Sprite:
    """A tile of lawn, crossed by paving between two depths."""
    width, depth, slab = 12, 24, 0.4
    sketch = Sketch((0, 0, width, depth), 80, rng)
    sketch.box(-1, -1, width + 1, depth + 1, (112, 146, 70))
    sketch.mottle(0.12, 0.8)
    for x, z in rng.uniform(0, (width, depth), (900, 2)):
        sketch.oval(x, z, 0.012, 0.03, BLOSSOMS[rng.integers(2)])
    near, far = paved
    sketch.box(-1, near - 0.12, width + 1, far + 0.12, (208, 204, 194))
    sketch.box(-1, near, width + 1, far, (132, 124, 112))
    for z in np.arange(near, far - slab / 2, slab):
        # Slabs of uneven length, since a regular grid would match itself after any shift.
        edges = np.cumsum(rng.uniform(0.35, 0.9, 20))
        edges = (edges - edges[0]) * width / np.ptp(edges) - rng.uniform(0, 0.35)
        for left, right in zip(edges, edges[1:], strict=False):
            stone = np.array((192, 182, 166)) * rng.uniform(0.88, 1.1) + rng.normal(0, 2, 3)
            for x in (0, width) if left < 0 else (0,):  # the first slab wraps round the tile
                sketch.box(x + left + 0.016, z + 0.02, x + right - 0.016, z + slab - 0.02, stone)
    for x, z in rng.uniform(0, (width, depth), (500, 2)):
        sketch.oval(x, z, 0.025, 0.03, np.array((150, 112, 56)) * rng.uniform(0.7, 1.2))
    sketch.mottle(0.05, 0.4)
    return sketch.sprite()


def house(rng: Generator, style: int) -> Sprite:
    half, floors = HOUSE_WIDTH / 2 + 0.05, 2 + style % 3 // 2
    eaves, paint = 2.5 * floors + rng.uniform(0.2, 0.9), np.array(FACADES[style % len(FACADES)])
    sketch = Sketch((-half, 0, half, eaves + 2.3), 40, rng)
    chimney, tiles = rng.uniform(-2, 1.5), np.array(((160, 104, 88), (112, 118, 132))[style % 2])
    sketch.box(chimney, eaves, chimney + 0.55, eaves + 2.2, (164, 124, 108))
    sketch.polygon([(-half, eaves), (half, eaves), (2.3, eaves + 1.6), (-2.3, eaves + 1.6)], tiles)
    with sketch.inside():
        for y in np.arange(eaves, eaves + 1.6, 0.27):
            sketch.box(-half, y, half, y + 0.03, tiles * 0.82)
    sketch.box(-half, 0, half, eaves, paint)
    sketch.box(-half, eaves - 0.2, half, eaves, paint * 0.72)
    sketch.box(-half, 0, half, 0.45, paint * 0.78)
    sketch.box(half - 0.16, 0, half - 0.08, eaves, paint * 0.6)
    door, shutters = rng.integers(3), rng.uniform(90, 150, 3)
    for floor, bay in np.ndindex(floors, 3):
        x, y = 1.85 * (bay - 1), 0.9 + 2.5 * floor
        if (floor, bay) == (0, door):
            sketch.box(x - 0.6, 0, x + 0.6, 2.3, (238, 234, 226))
            sketch.box(x - 0.48, 0, x + 0.48, 2.18, shutters * 0.8)
            continue
        if style % 2:
            sketch.box(x - 0.78, y, x + 0.78, y + 1.35, shutters)
        sketch.box(x - 0.5, y - 0.06, x + 0.5, y + 1.41, (238, 234, 226))
        for left, bottom in (x - 0.4, y), (x + 0.05, y), (x - 0.4, y + 0.73), (x + 0.05, y + 0.73):
            glass = np.array((86, 106, 128)) * rng.uniform(0.75, 1.4)
            sketch.box(left, bottom + 0.04, left + 0.35, bottom + 0.6, glass)
    sketch.mottle(0.035, 1.5)
    return sketch.sprite()


def tree(rng: Generator, leaves: Colour) -> Sprite:
    sketch, bark = Sketch((-2.1, 0, 2.1, 5.6), 64, rng), (98, 78, 60)
    fork = rng.uniform(-0.12, 0.12), 1.9, 0.1
    sketch.limb((0, 0, 0.16), fork, bark)
    angles, reach = rng.uniform(0, 2 * np.pi, 24), rng.uniform(0.05, 1, 24) ** 0.5
    boughs = np.column_stack([1.35 * reach * np.cos(angles), 3.6 + 1.25 * reach * np.sin(angles)])
    for x, y in boughs[:7]:
        sketch.limb((*fork[:2], 0.07), (x, y, 0.02), bark)
    sketch.round_off(0.06)
    for x, y in boughs[np.argsort(-boughs[:, 1])]:
        _foliage(sketch, rng, (x, y, 0.58), np.array(leaves) * (0.55 + 0.12 * y), 0.055)
    sketch.mottle(0.1, 0.3)
    return sketch.sprite()


def bush(rng: Generator, blossom: Colour) -> Sprite:
    sketch = Sketch((-1.3, 0, 1.3, 1.2), 96, rng)
    for x in 0.0, -0.4, 0.4, -0.78, 0.78, -0.15, 0.3:
        y = rng.uniform(0.15, 0.7 - 0.55 * abs(x))
        _foliage(sketch, rng, (x, y, 0.42), np.array((74, 116, 60)) * rng.uniform(0.85, 1.2), 0.035)
    with sketch.inside():
        for x, y in rng.uniform((-1.2, 0.15), (1.2, 1.1), (70, 2)):
            sketch.oval(x, y, 0.018, 0.016, blossom)
    sketch.mottle(0.1, 0.2)
    return sketch.sprite()


def lamp(rng: Generator) -> Sprite:
    sketch = Sketch((-0.25, 0, 0.25, 3.5), 120, rng)
    sketch.limb((0, 0, 0.05), (0, 2.9, 0.03), IRON)
    sketch.limb((0, 0, 0.09), (0, 0.7, 0.06), IRON)
    sketch.polygon([(-0.1, 2.88), (0.1, 2.88), (0.2, 3.25), (0, 3.45), (-0.2, 3.25)], IRON)
    sketch.polygon([(-0.065, 2.94), (0.065, 2.94), (0.14, 3.21), (-0.14, 3.21)], (250, 240, 200))
    sketch.round_off(0.025)
    return sketch.sprite()


def bench(rng: Generator) -> Sprite:
    sketch = Sketch((-0.9, 0, 0.9, 0.95), 120, rng)
    for x in -0.7, 0.7:
        sketch.box(x - 0.025, 0, x + 0.025, 0.88, IRON)
    for y in 0.36, 0.43, 0.56, 0.68, 0.8:
        sketch.box(-0.85, y, 0.85, y + 0.075, np.array((150, 106, 68)) * rng.uniform(0.85, 1.15))
    sketch.mottle(0.08, 0.2)
    sketch.round_off(0.015)
    return sketch.sprite()


def masonry(rng: Generator, width: float, height: float) -> Sprite:
    """A wall or a post."""
    sketch, course = Sketch((-width / 2, 0, width / 2, height), 120, rng), 0.16
    sketch.box(-width, -1, width, height + 1, (104, 100, 94))
    for y in np.arange(0, height, course):
        x = -width / 2 - rng.uniform(0, 0.3)
        while x < width / 2:
            length, stone = rng.uniform(0.2, 0.5), np.array((158, 152, 142)) * rng.uniform(0.8, 1.2)
            sketch.box(x + 0.012, y + 0.012, x + length - 0.012, y + course - 0.012, stone)
            x += length
    sketch.box(-width, height - 0.07, width, height, (204, 200, 190))
    sketch.mottle(0.08, 0.3)
    return sketch.sprite()


def _foliage(
    sketch: Sketch, rng: Generator, clump: tuple[float, ...], colour: np.ndarray, leaf: float
) -> None:
    """A round clump, given as x, y and radius, that is lit from the upper left."""
    x, y, radius = clump
    sketch.oval(x, y, 0.75 * radius, 0.7 * radius, colour * 0.7)
    for angle, spread, glint in rng.uniform((0, 0, 0.85), (2 * np.pi, 1, 1.15), (110, 3)):
        dx, dy = spread**0.5 * np.cos(angle), spread**0.5 * np.sin(angle)
        lit = colour * glint * (1 + 0.32 * dy - 0.12 * dx)
        sketch.oval(x + radius * dx, y + 0.9 * radius * dy, leaf * glint, leaf * 0.65, lit)
