"""The places where scenes are filmed. They take a moment to paint, so the last few are kept."""

from functools import lru_cache

import numpy as np

from contour_tracker_ros.scenes import scenery
from contour_tracker_ros.scenes.camera import plane
from contour_tracker_ros.scenes.sketch import Sprite
from contour_tracker_ros.scenes.stage import Prop, World, shadow

LEAVES = ((96, 140, 62), (132, 156, 64), (78, 126, 76))
TREES = (-15, 21), (-9.5, 27), (-6, 16), (3.2, 29.5), (9, 18), (16, 25)  # x, z
SKY_HEIGHT, SKY_DEPTH = 120.0, 200.0


@lru_cache(maxsize=2)
def park(seed: int) -> World:
    """A path from 4.6 to 9.8 m ahead; behind it benches, bushes, trees and a row of houses."""
    rng = np.random.default_rng(seed)
    houses = [scenery.house(rng, style) for style in range(7)]
    trees = [scenery.tree(rng, leaves) for leaves in LEAVES]
    bushes = [scenery.bush(rng, blossom) for blossom in scenery.BLOSSOMS]
    lamp, bench = scenery.lamp(rng), scenery.bench(rng)
    backdrop = [_sky(rng)]
    backdrop += [stand(houses[i % 7], i * scenery.HOUSE_WIDTH, 44) for i in range(-9, 10)]
    props = [stand(lamp, x, 10.3) for x in (-9.5, -2.2, 5.1, 12.4)]
    for i, (x, z) in enumerate(TREES):
        props.append(stand(trees[i % 3], x, z))
        backdrop.append(shadow(x + 0.4, z, 2.3, 1.8))
    for i, x in enumerate(np.arange(-14, 18, 2.9)):
        z = (14.5, 22, 12.5, 19)[i % 4] + rng.uniform(-0.5, 0.5)
        props.append(stand(bushes[i % 3], x, z))
        backdrop.append(shadow(x + 0.1, z, 1.6, 0.7))
    for x in -4.2, 2.6, 9.4:
        props.append(stand(bench, x, 10.6))
        backdrop.append(shadow(x, 10.6, 1.15, 0.4))
    return World(scenery.ground(rng, paved=(4.6, 9.8)), tuple(backdrop), tuple(props))


@lru_cache(maxsize=2)
def street(seed: int) -> World:
    """A paved street that runs ahead between houses, trees and lamps."""
    rng = np.random.default_rng(seed)
    houses = [scenery.house(rng, style) for style in range(7)]
    tree, lamp = scenery.tree(rng, LEAVES[0]), scenery.lamp(rng)
    backdrop = [_sky(rng), *(stand(houses[i], i * scenery.HOUSE_WIDTH, 63) for i in (-1, 0, 1))]
    for i in range(10, 0, -1):
        for side in -1, 1:
            wall = plane((7 * side, 0, i * scenery.HOUSE_WIDTH), right=(0, 0, -side))
            backdrop.append(Prop(houses[(i + 2 * side) % 7], wall))
    props = []
    for i, z in enumerate(range(10, 50, 8)):
        side = (-1) ** i
        props += [stand(tree, 4.6 * side, z), stand(lamp, -3.2 * side, z + 1)]
        backdrop.append(shadow(4.6 * side, z, 2, 1.8))
    return World(scenery.ground(rng, paved=(0, 24)), tuple(backdrop), tuple(props))


@lru_cache(maxsize=2)
def pedestrian_street(seed: int) -> World:
    """The street, with a pillar, benches and bushes within a depth camera's range."""
    rng, plain = np.random.default_rng(seed), street(seed)
    bench, bush = scenery.bench(rng), scenery.bush(rng, scenery.BLOSSOMS[2])
    places = (bench, -1.9, 10.5), (bench, 2.6, 12.5), (bush, -4.4, 9), (bush, 4.5, 9.4)
    props = [stand(scenery.masonry(rng, 0.7, 3.4), -1.65, 5.3), *(stand(*each) for each in places)]
    shadows = [shadow(x, z, 1.3, 0.5) for _, x, z in places] + [shadow(-1.65, 5.3, 0.6, 0.3)]
    return World(plain.ground, (*plain.backdrop, *shadows), (*plain.props, *props))


def stand(sprite: Sprite, x: float, z: float, elevation: float = 0.0) -> Prop:
    return Prop(sprite, plane((x, elevation, z)))


def _sky(rng: np.random.Generator) -> Prop:
    # It starts below the horizon, so that no gap shows between it and the ground.
    return Prop(scenery.sky(rng), plane((0, -2, SKY_DEPTH), (SKY_HEIGHT, 0, 0), (0, SKY_HEIGHT, 0)))
