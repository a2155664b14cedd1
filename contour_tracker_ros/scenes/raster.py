"""Draw sprites in perspective. A `view` is the homography from a sprite's metres to pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from contour_tracker_ros.scenes.sketch import Sprite

NEAREST_DEPTH = 0.2  # m
GROUND_BANDS = 24  # strips of the image, each with a texture reduced for its own distance


@dataclass(frozen=True, eq=False)
class Patch:
    """A rectangle of the image, in a sprite's pixel format."""

    pixels: np.ndarray
    left: int
    top: int

    @property
    def window(self) -> tuple[slice, slice]:
        height, width = self.pixels.shape[:2]
        return np.s_[self.top : self.top + height, self.left : self.left + width]

    @property
    def covered(self) -> np.ndarray:
        """The pixels that it covers by half or more."""
        return self.pixels[..., 3] > 127

    def paint_on(self, canvas: np.ndarray) -> None:
        behind = canvas[self.window]
        clear = cv2.bitwise_not(cv2.extractChannel(self.pixels, 3))
        showing = cv2.multiply(behind, cv2.merge([clear] * 4), scale=1 / 255)
        behind[:] = cv2.add(showing, self.pixels)


def project(sprite: Sprite, view: np.ndarray, size: tuple[int, int]) -> Patch | None:
    """The sprite as the camera sees it, or None if it is out of sight."""
    corners = _in_front(sprite.corners @ view.T)
    if not len(corners):
        return None
    points = corners[:, :2] / corners[:, 2:]
    left, top = np.maximum(points.min(axis=0) - 1, 0).astype(int).tolist()
    right, bottom = np.minimum(points.max(axis=0) + 3, size).astype(int).tolist()
    if right <= left or bottom <= top:
        return None
    pixels, to_metres = sprite.seen_at(_density(view, corners.mean(axis=0)))
    warp = _shift(-left, -top) @ view @ to_metres
    return Patch(cv2.warpPerspective(pixels, warp, (right - left, bottom - top)), left, top)


def flatten(patches: list[Patch]) -> Patch:
    """Several patches as one, the last on top."""
    left, top = min(each.left for each in patches), min(each.top for each in patches)
    bottom, right = (max(each.window[axis].stop for each in patches) for axis in (0, 1))
    pixels = np.zeros((bottom - top, right - left, 4), np.uint8)
    for each in patches:
        Patch(each.pixels, each.left - left, each.top - top).paint_on(pixels)
    return Patch(pixels, left, top)


def draw_ground(tile: Sprite, view: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A new canvas, with the tile repeated up to the horizon."""
    width, height = size
    canvas = np.zeros((height, width, 4), np.uint8)
    from_pixels, rows = np.linalg.inv(view), height // GROUND_BANDS + 1
    for top in range(0, height, rows):
        band = canvas[top : top + rows]
        # The last row of the inverse gives one over the depth, which is negative in the sky.
        if max(from_pixels[2] @ (x, top + rows, 1) for x in (0, width)) > 0:
            middle = np.array([width / 2, top + rows / 2, 1])
            depth = 1 / max(from_pixels[2] @ middle, 1e-3)
            pixels, to_metres = tile.seen_at(_density(view, middle * depth))
            warp = _shift(0, -top) @ view @ to_metres
            band[:] = cv2.warpPerspective(
                pixels, warp, (width, len(band)), borderMode=cv2.BORDER_WRAP
            )
    return canvas


def plane_inverse_depth(view: np.ndarray, window: tuple[slice, slice]) -> np.ndarray:
    """One over the depth of a sprite's plane, at each pixel of a window; 0 above its horizon."""
    rows, columns = (np.arange(side.start, side.stop, dtype=np.float32) for side in window)
    along, down, offset = np.linalg.inv(view)[2].tolist()
    return np.maximum(np.add.outer(down * rows + offset, along * columns), 0)


def _in_front(corners: np.ndarray) -> np.ndarray:
    """The part of a polygon of homogeneous pixels that lies in front of the camera."""
    gaps = corners[:, 2] - NEAREST_DEPTH
    if gaps.min() > 0:
        return corners
    kept = list(corners[gaps > 0])
    for i in range(len(corners)):
        if (gaps[i] > 0) != (gaps[i - 1] > 0):
            share = gaps[i] / (gaps[i] - gaps[i - 1])
            kept.append(corners[i] + share * (corners[i - 1] - corners[i]))
    return np.array(kept)


def _density(view: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Pixels a metre along a sprite's two axes, at a homogeneous pixel."""
    jacobian = (view[:2, :2] - np.outer(point[:2] / point[2], view[2, :2])) / point[2]
    return np.hypot(*jacobian)


def _shift(x: float, y: float) -> np.ndarray:
    return np.array([(1, 0, x), (0, 1, y), (0, 0, 1)], float)
