"""Small images and shapes with exact answers."""

import cv2
import numpy as np

from contour_tracker_ros import Settings
from contour_tracker_ros.geometry.distance import signed_distance
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.intake import Intake


def texture(shape, seed=0, tint=(0, 0, 0)):
    noise = np.random.default_rng(seed).normal(size=shape).astype(np.float32)
    smooth = cv2.GaussianBlur(noise, (0, 0), 1.5)
    return (128 + 30 * smooth[..., None] / smooth.std() + tint).clip(0, 255).astype(np.uint8)


def shifted(image, x, y):
    matrix = np.array([[1.0, 0, x], [0, 1, y]])
    return cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def disc(shape, centre, radius):
    rows, columns = np.indices(shape)
    return np.hypot(columns - centre[0], rows - centre[1]) <= radius


def rectangle(shape, left, top, width, height):
    mask = np.zeros(shape, bool)
    mask[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)] = True
    return mask


def silhouette(mask):
    grid = Window(0.0, 0.0, 1.0, *mask.shape[::-1])
    return Silhouette(grid, signed_distance(mask.astype(np.float32) - 0.5))


def frames_of(images):
    intake = Intake(Settings())
    return [intake.prepare(image, index / 30) for index, image in enumerate(images)]


def sliding_discs(count, starts=((60, 90),), step=(3, 0), pan=-1, shape=(180, 240)):
    """Images and label images of tinted, textured discs that cross a panning background."""
    ground, tints = texture(shape), [(-50, -30, 70), (70, -30, -50), (-40, 60, -40)]
    for k in range(count):
        image, labels = shifted(ground, pan * k, 0), np.zeros(shape, np.uint8)
        for number, start in enumerate(starts, 1):
            move = np.multiply(step, k)
            inside = disc(shape, start + move, 24)
            image[inside] = shifted(texture(shape, number, tints[number - 1]), *move)[inside]
            labels[inside] = number
        yield image, labels


def panned(k, places, shape=(120, 200), side=36):
    """Frame k of a camera that pans by 2 pixels, and the labels of equal squares at these x, y."""
    image, labels = _GROUND[: shape[0], 2 * k : 2 * k + shape[1]].copy(), np.zeros(shape, np.uint8)
    for number, (x, y) in enumerate(places, 1):
        inside = rectangle(shape, x, y, side, side)
        image[inside] = shifted(_SKIN, x, y)[: shape[0], : shape[1]][inside]
        labels[inside] = number
    return image, labels


def ids(result):
    return [track.id for track in result.tracks]


def all_ids(results):
    return {track.id for result in results for track in result.tracks}


_GROUND, _SKIN = texture((240, 600), 7), texture((240, 420), 8, (-50, -30, 70))
