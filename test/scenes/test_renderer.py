"""The masks are exact, the geometry is a true perspective, and every run is the same."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from contour_tracker_ros import scenes
from contour_tracker_ros.scenes.camera import CameraPath, plane
from contour_tracker_ros.scenes.figures import OUTFITS, Dog, Rover, Walker
from contour_tracker_ros.scenes.raster import project
from contour_tracker_ros.scenes.sketch import Sprite
from contour_tracker_ros.scenes.stage import Actor, Scene, World
from contour_tracker_ros.scenes.worlds import park, pedestrian_street, stand

SIZE = 200, 100
LEVEL = CameraPath(position=(0, 1, 0), pitch=0, focal=0.5, sway=0)  # a focal length of 100 pixels


def card(colour, bounds):
    return Sprite(np.full((400, 400, 4), (*colour, 255), np.uint8), bounds)


BLACK_WORLD = World(card((0, 0, 0), (0, 0, 1, 1)), (), ())


class Board:
    length = 1

    def pose(self, travelled, vigour):
        return [(card((255, 255, 255), (-0.5, 0, 0.5, 2)), np.eye(3))]


class Whitewashed:
    def __init__(self, figure):
        self.figure, self.length = figure, figure.length

    def pose(self, travelled, vigour):
        return [
            (Sprite(np.repeat(part.seen_at(np.full(2, 1e6))[0][..., 3:], 4, 2), part.bounds), joint)
            for part, joint in self.figure.pose(travelled, vigour)
        ]


def film(scene, time=0.0, size=SIZE):
    return scene.film(time, size, np.random.default_rng(0))


def rectangle(left, top, right, bottom):
    mask = np.zeros(SIZE[::-1], bool)
    mask[top:bottom, left:right] = True
    return mask


def test_masks_are_where_a_pinhole_puts_them_and_nearer_things_hide_farther_ones():
    near, far = Actor(Board(), 5, {0: 0}), Actor(Board(), 10, {0: 1})
    wall = stand(card((0, 0, 0), (-2, 0, 0, 1)), 0, 4)
    shot = film(Scene(replace(BLACK_WORLD, props=(wall,)), LEVEL, (near, far)))
    visible, whole = shot.visible, shot.whole
    assert np.array_equal(whole[0], rectangle(90, 30, 110, 70))
    assert np.array_equal(whole[1], rectangle(105, 40, 115, 60))
    assert np.array_equal(visible == 1, whole[0] & ~rectangle(50, 50, 100, 75))
    assert np.array_equal(visible == 2, rectangle(110, 40, 115, 60))


def test_parallax_falls_with_depth():
    actors = Actor(Board(), 5, {0: 0}), Actor(Board(), 10, {0: 0})
    scene = Scene(BLACK_WORLD, replace(LEVEL, velocity=(1, 0, 0)), actors)
    for before, after, shift in zip(
        film(scene, 0).whole, film(scene, 1).whole, (-20, -10), strict=True
    ):
        assert np.array_equal(np.roll(before, shift, axis=1), after)


@pytest.mark.parametrize("make", [lambda rng: Walker(OUTFITS[0], rng), Dog, Rover])
def test_a_mask_is_the_pixels_that_its_figure_covers_by_half(make):
    actor = Actor(Whitewashed(make(np.random.default_rng(0))), 4, {0: -1, 2: 1})
    scene = Scene(BLACK_WORLD, CameraPath(velocity=(0.3, 0, 0.2), pitch=12), (actor,))
    for time in 0.1, 0.6, 1.3:
        shot = film(scene, time, (480, 270))
        visible, coverage, noise = shot.visible, shot.image.mean(axis=2), 5
        assert np.count_nonzero(visible) > 2000
        assert coverage[visible == 1].min() > 127.5 - noise
        assert coverage[visible == 0].max() < 127.5 + noise


def test_the_ground_moves_as_a_plane_and_has_corners_to_follow():
    size, camera = (640, 360), CameraPath(velocity=(1, 0, 0.5), yaw_rate=5)
    times = 0, 1 / 30
    before, after = (
        cv2.cvtColor(film(Scene(park(0), camera), time, size).image, cv2.COLOR_BGR2GRAY)
        for time in times
    )
    corners = cv2.goodFeaturesToTrack(before[260:345, 20:620], 200, 0.05, 6) + np.float32((20, 260))
    followed = cv2.calcOpticalFlowPyrLK(before, after, corners, None)[0]
    first, second = (camera.projection(t, size) @ plane((0, 0, 0), up=(0, 0, 1)) for t in times)
    expected = cv2.perspectiveTransform(corners, second @ np.linalg.inv(first))
    assert len(corners) > 100
    assert np.median(np.linalg.norm(expected - corners, axis=2)) > 2
    assert np.median(np.linalg.norm(followed - expected, axis=2)) < 0.15


def test_a_place_is_the_centroid_of_the_visible_surface_in_the_odometry_frame():
    oncoming = Actor(Board(), 6, {0: 1, 2: 2}, approach=1)
    wall = stand(card((0, 0, 0), (-2, 0, 2, 1)), 1, 4.99)  # hides its lower half
    behind = Actor(Board(), -3, {0: 0})
    shot = film(Scene(replace(BLACK_WORLD, props=(wall,)), LEVEL, (oncoming, behind)), time=1)
    # The board is 5 m ahead and bulges by up to 0.12 m.
    assert shot.places[0] == pytest.approx([4.885, -1.465, 1.49], abs=0.01)
    assert shot.velocities[0] == pytest.approx([-1, -0.5, 0])
    assert np.isnan(shot.places[1]).all()


def test_depth_and_pose_put_the_ground_at_height_zero_and_the_movers_at_their_places():
    for shot in scenes.render("demo", (320, 240), fps=1):
        rows, columns = np.nonzero(shot.depth)
        rays = np.column_stack([columns, rows, np.ones(len(rows))]) @ np.linalg.inv(shot.matrix).T
        points = rays * shot.depth[rows, columns, None]
        points = points / 1000 @ shot.pose[:3, :3].T + shot.pose[:3, 3]
        assert np.linalg.det(shot.pose) == pytest.approx(1)
        assert np.abs(np.median(points[rows > 220, 2])) < 0.003
        seen = points[shot.visible[rows, columns] == 1]
        assert seen.mean(axis=0) == pytest.approx(shot.places[0], abs=0.06)


def test_depth_has_a_stereo_camera_s_noise_holes_and_range():
    walls = [stand(card((0, 0, 0), (0, 0, 9, 30)), x, z) for x, z in ((-9, 8), (0, 2))]
    camera = replace(LEVEL, position=(0, 10, 0), focal=1)
    depth = film(Scene(replace(BLACK_WORLD, props=tuple(walls)), camera), size=(400, 200)).depth
    for part, metres in (depth[:, :180], 8), (depth[:, 210:], 2):
        assert np.median(part) == pytest.approx(1000 * metres, rel=0.005)
        assert part[part > 0].std() == pytest.approx(2 * metres**2, rel=0.2)
        assert 0.005 < np.mean(part == 0) < 0.04
    assert not depth[:, 193:199].any()  # the nearer wall hides this from the right lens
    assert not film(Scene(BLACK_WORLD, LEVEL)).depth[:57].any()  # beyond 12 m


def test_any_rate_shows_the_same_action():
    slow, usual = (list(scenes.render("demo", (64, 36), fps=fps)) for fps in (2, 10))
    assert [shot.stamp for shot in slow] == [index / 2 for index in range(8)]
    assert np.array_equal([s.visible for s in slow], [s.visible for s in usual[::5]])
    assert np.allclose(scenes.poses([0.5, 3.5]), [slow[1].pose, slow[7].pose])


def test_only_what_is_in_front_of_the_camera_is_drawn():
    view, wall = LEVEL.projection(0, SIZE), card((255, 255, 255), (-5, 0, 5, 2))
    assert project(wall, view @ plane((0, 0, -3)), SIZE) is None
    alongside = project(wall, view @ plane((-1, 0, 0), right=(0, 0, 1)), SIZE)
    assert alongside.left == 0
    assert np.array_equal(np.flatnonzero(alongside.covered[50]), np.arange(80))


@pytest.mark.parametrize("name", ["demo", "thermal"])
def test_a_seed_gives_the_same_frames_whatever_was_rendered_before(name):
    park.cache_clear()
    pedestrian_street.cache_clear()
    first = list(scenes.render(name, SIZE, 3))
    other = list(scenes.render(name, SIZE, 3, seed=1))
    list(scenes.render("zoom", (333, 77), 2))
    for a, b, c in zip(first, scenes.render(name, SIZE, 3), other, strict=True):
        assert np.array_equal(a.image, b.image) and np.array_equal(a.visible, b.visible)
        assert not np.array_equal(a.image, c.image)


def test_sensor_noise_is_mild_and_new_in_each_frame():
    first, second = (shot.image[:20] for shot in scenes.render("still_camera", SIZE, 2))
    assert 1 < np.std(first.astype(float) - second) < 3


def test_a_long_run_plays_back_and_forth_while_time_goes_on():
    shots = list(scenes.render("close_up", (64, 36), frames=100))
    assert [shot.stamp for shot in shots] == [index / 30 for index in range(100)]
    for a, b in (44 - 9, 44 + 9), (5, 88 + 5):
        assert np.array_equal(shots[a].visible, shots[b].visible)
    assert shots[35].velocities[0, 1] == pytest.approx(-shots[53].velocities[0, 1]) != 0
    assert not np.array_equal(shots[5].visible, shots[35].visible)


def test_bad_arguments_are_refused_at_the_call():
    with pytest.raises(ValueError, match="no scene 'dmeo'; the scenes are demo, "):
        scenes.render("dmeo")
    with pytest.raises(ValueError, match="not 0x10"):
        scenes.render(size=(0, 10))
    with pytest.raises(ValueError, match="0 to 10 walkers, not 11"):
        scenes.crowd(11)
