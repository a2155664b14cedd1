"""The named scenes. Each function takes the seed of the textures."""

from collections.abc import Callable
from dataclasses import replace

from numpy.random import default_rng

from contour_tracker_ros.scenes.camera import CameraPath
from contour_tracker_ros.scenes.figures import OUTFITS, Dog, OncomingWalker, Rover, Walker
from contour_tracker_ros.scenes.scenery import masonry
from contour_tracker_ros.scenes.stage import Actor, Prop, Scene, World
from contour_tracker_ros.scenes.thermal import ThermalScene
from contour_tracker_ros.scenes.worlds import park, pedestrian_street, stand, street

LARGEST_CROWD = 10
STROLLING = CameraPath(position=(-0.6, 1.9, 0), velocity=(0.4, 0, 0.2))


def demo(seed: int) -> Scene:
    """A robot drives up a street for four seconds, and meets three movers.

    The first comes head-on. The second crosses from the left and vanishes behind a pillar for a
    moment. The third, a delivery robot, crosses from the right and passes behind the first.
    """
    camera = CameraPath((0, 1.05, 0), (0, 0, 0.6), yaw=-1.5, yaw_rate=1, pitch=2, focal=0.75)
    actors = (
        Actor(OncomingWalker(OUTFITS[1], default_rng(seed)), 8.6, {0: 1.0}, approach=0.9),
        Actor(_walker(0, seed), 6.2, {0: -3.7, 4: -0.3}),
        Actor(Rover(default_rng(seed)), 7.6, {0: 3.7, 4: 0.5}),
    )
    return Scene(pedestrian_street(seed), camera, actors, frames=120)


def empty_sideways(seed: int) -> Scene:
    """Nothing moves but the camera, sideways, past things from 4 to 44 m away."""
    world = _with(park(seed), _masonry(seed, 0.5, 1.5, x=0.9, z=4.4))
    return Scene(world, CameraPath(position=(-1, 1.9, 0), velocity=(1.2, 0, 0)))


def empty_forward(seed: int) -> Scene:
    """Nothing moves but the camera, which drives down a street."""
    return Scene(street(seed), CameraPath(position=(0, 1.5, 0), velocity=(0, 0, 4), pitch=1))


def empty_rotation(seed: int) -> Scene:
    """Nothing moves, and the camera only turns."""
    return Scene(park(seed), CameraPath(yaw=-12, yaw_rate=12, sway=0.8))


def parallax(seed: int) -> Scene:
    """One walker, from a camera that moves sideways and forward."""
    camera = CameraPath(position=(-0.8, 1.9, 0), velocity=(0.8, 0, 0.4))
    world = _with(park(seed), _masonry(seed, 0.4, 1.2, x=2.3, z=5))
    return Scene(world, camera, (Actor(_walker(0, seed), 7, {0: -2.2, 2: 0.6}),))


def still_camera(seed: int) -> Scene:
    """One walker, from a camera on a tripod."""
    return Scene(park(seed), CameraPath(sway=0), (Actor(_walker(1, seed), 7, {0: -1.4, 2: 1.2}),))


def occlusion(seed: int) -> Scene:
    """A walker vanishes wholly behind a post and comes out on its other side."""
    world = _with(park(seed), _masonry(seed, 1.3, 3.2, x=0.2, z=5.6))
    return Scene(world, STROLLING, (Actor(_walker(0, seed), 7, {0: -2.5, 4: 3.1}),), frames=120)


def crossing(seed: int) -> Scene:
    """Two walkers meet, and the first passes in front of the second."""
    actors = (
        Actor(_walker(0, seed), 6.5, {0: -2.2, 3: 1.8}),
        Actor(_walker(1, seed), 7.5, {0: 1.9, 3: -1.9}),
    )
    return Scene(park(seed), STROLLING, actors, frames=90)


def leave_and_return(seed: int) -> Scene:
    """A walker leaves the view to the right, turns round out of sight and comes back."""
    camera = CameraPath(velocity=(0.05, 0, 0.15))
    actor = Actor(_walker(0, seed), 6.5, {0: 1.7, 2: 4.7, 4: 1.7})
    return Scene(park(seed), camera, (actor,), frames=120)


def replacement(seed: int) -> Scene:
    """A walker vanishes behind a post, and a different one comes out in step."""
    scene, swap = occlusion(seed), 1.9
    first = replace(scene.actors[0], present=(0, swap))
    second = replace(first, figure=_walker(1, seed), present=(swap, 4))
    return replace(scene, actors=(first, second))


def zoom(seed: int) -> Scene:
    """The lens zooms in until a walker is twice as tall."""
    camera = CameraPath(
        position=(0, 1.5, 0), yaw=-4, yaw_rate=3.5, focal=0.7, zoom_rate=2 ** (1 / 2.5)
    )
    actor = Actor(_walker(2, seed), 8, {0: -1.6, 2.5: 1.5})
    return Scene(park(seed), camera, (actor,), frames=75)


def five_objects(seed: int) -> Scene:
    """Three walkers, a dog and a robot, which never touch."""
    camera = CameraPath(position=(-0.3, 3.2, -0.5), velocity=(0.3, 0, 0.15), pitch=16)
    actors = (
        Actor(_walker(0, seed), 8.6, {0: -4.6, 2: -2.2}),
        Actor(_walker(1, seed), 9.2, {0: -2.4, 2: 0.3}),
        Actor(_walker(2, seed), 8.8, {0: 4.2, 2: 2.0}),
        Actor(Dog(default_rng(seed)), 5.5, {0: -2.8, 2: -0.6}),
        Actor(Rover(default_rng(seed)), 5.2, {0: 0.3, 2: 2.4}),
    )
    return Scene(park(seed), camera, actors)


def stop_and_go(seed: int) -> Scene:
    """A walker stands still from frame 40 to frame 80."""
    actor = Actor(_walker(3, seed), 7, {0: -2, 4 / 3: -0.2, 8 / 3: -0.2, 4: 1.6})
    return Scene(park(seed), STROLLING, (actor,), frames=120)


def close_up(seed: int) -> Scene:
    """A robot so near that it fills half the view."""
    camera = CameraPath(position=(0, 0.52, 5.5), velocity=(0.3, 0, 0), yaw_rate=3, pitch=1)
    actor = Actor(Rover(default_rng(seed)), 7, {0: -0.17, 1.5: 0.73})
    return Scene(park(seed), camera, (actor,), frames=45)


def low_wall(seed: int) -> Scene:
    """After two gait cycles in full view, a walker's legs pass behind a wall."""
    world = _with(park(seed), _masonry(seed, 4, 0.95, x=2.6, z=6.7))
    camera = replace(STROLLING, velocity=(0.6, 0, 0.1))
    return Scene(world, camera, (Actor(_walker(0, seed), 7, {0: -2.9, 4: 3.1}),), frames=120)


def thermal(seed: int) -> Scene:
    """A warm target of 10 to 15 pixels, in 16-bit grey."""
    return ThermalScene(park(seed), CameraPath(yaw_rate=2.5, pitch=-4))


def crowd(count: int, seed: int) -> Scene:
    """Walkers of one size that never touch: five on the ground and five on a bridge."""
    if not 0 <= count <= LARGEST_CROWD:
        raise ValueError(f"a crowd has from 0 to {LARGEST_CROWD} walkers, not {count}")
    depth, deck, thickness = 7.4, 2.15, 0.2
    bridge = stand(masonry(default_rng(seed), 16, thickness), 0, depth, deck - thickness)
    places = [(x, elevation) for x in (0, -2.6, 2.6, -1.3, 1.3) for elevation in (0, deck)]
    actors = tuple(
        # Without a backpack, all have the same outline.
        Actor(_walker(1 + i % 3, seed), depth - 0.01, {0: x - 1.3, 2: x + 1.3}, elevation)
        for i, (x, elevation) in enumerate(places[:count])
    )
    camera = CameraPath(position=(-0.5, 2, 0), velocity=(0.5, 0, 0.05), pitch=0)
    return Scene(_with(park(seed), bridge), camera, actors)


SCENES: dict[str, Callable[[int], Scene]] = {
    scene.__name__: scene
    for scene in (
        demo, empty_sideways, empty_forward, empty_rotation, parallax, still_camera, occlusion,
        crossing, leave_and_return, replacement, zoom, five_objects, stop_and_go, close_up,
        low_wall, thermal,
    )
}  # fmt: skip


def _walker(outfit: int, seed: int) -> Walker:
    return Walker(OUTFITS[outfit], default_rng(seed))


def _masonry(seed: int, width: float, height: float, x: float, z: float) -> Prop:
    return stand(masonry(default_rng(seed), width, height), x, z)


def _with(world: World, prop: Prop) -> World:
    return replace(world, props=(*world.props, prop))
