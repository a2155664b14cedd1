"""No picture, however poor, makes `update` fail, and one that shows nothing is reported."""

import cv2
import numpy as np
import pytest

from contour_tracker_ros import ContourTracker
from contour_tracker_ros.vision.compiled import kernel, pixelwise
from room import RATE, WALKER, film
from synthetic import texture

SHOTS = film((WALKER,), 2)


@kernel
def _double(values):
    flat = values.reshape(-1)  # compiles for contiguous arrays alone
    flat *= 2
    return flat.sum()


@pixelwise
def _sum(first: float, second: float) -> float:
    return first + second


def test_a_pixelwise_kernel_takes_any_layout():
    values = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert _sum(values.T, 1.0).tolist() == [[1, 4], [2, 5], [3, 6]]


def test_a_kernel_takes_any_layout_and_its_writes_arrive():
    values = np.arange(12.0).reshape(3, 4)
    assert _double(values[:, ::2]) == 60 and values[1].tolist() == [8, 5, 12, 7]
    assert _double(np.asfortranarray(np.ones((2, 3)))) == 12
    assert _double(np.broadcast_to(1.0, (2, 3))) == 12
    assert len(_double.signatures) == 1


def one_corner(image):
    dark = np.zeros_like(image)
    dark[20:23, 20:23] = 250
    return dark


HARMS = [
    lambda image: image,
    lambda image: image,
    np.zeros_like,
    one_corner,
    lambda image: cv2.multiply(image, (2.5,) * 4),
    lambda image: cv2.blur(image, (31, 5)),
    lambda image: image[::-1, ::-1],
    lambda image: image[:-7, :-3],
]


@pytest.mark.parametrize("seed", range(25))
def test_mixtures_of_black_saturated_blurred_cut_and_odd_frames(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(40, 130, 2)
    scene, tracker = texture((height, width + 30), seed), ContourTracker()
    for index, harm in enumerate(np.repeat(rng.integers(len(HARMS), size=7), 2)):
        image = HARMS[harm](scene[:, 2 * index : 2 * index + width])
        result = tracker.update(image, index / 30)
        assert result.labels.shape == image.shape[:2]
        assert set(np.unique(result.labels)) <= {0, *(track.id for track in result.tracks)}


@pytest.mark.parametrize("level", [0, 12, 255], ids=["black", "covered", "dazzled"])
def test_a_blind_camera_is_dark_and_never_frozen(level):
    tracker = ContourTracker()
    images = [SHOTS[0].image, *[np.full_like(SHOTS[0].image, level)] * 10, SHOTS[1].image]
    problems = [tracker.update(image, k / RATE).problems for k, image in enumerate(images)]
    assert problems == [set()] + [{"dark"}] * 10 + [set()]


def test_a_picture_that_stays_the_same_for_half_a_second_is_frozen():
    tracker, images = ContourTracker(), [SHOTS[0].image] * 11 + [SHOTS[1].image]
    problems = [tracker.update(image, k / RATE).problems for k, image in enumerate(images)]
    assert problems == [set()] * 8 + [{"frozen"}] * 3 + [set()]
