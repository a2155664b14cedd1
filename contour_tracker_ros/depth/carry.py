"""Bring the last depth into a frame that has none of its own."""

from dataclasses import replace

import cv2
import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.affine import Affine
from contour_tracker_ros.geometry.transforms import inverse
from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.limits import PLAUSIBLE_DEPTH
from contour_tracker_ros.vision import flow, pyramid


def carried(
    frame: Frame, previous: Frame, homography: np.ndarray, transform: np.ndarray | None
) -> Frame:
    """Each pixel takes the depth of the place that it came from, as the dense flow finds it.

    `homography` and `transform` lead to the previous frame, in working pixels and in metres.
    """
    assert previous.inverse_depth is not None
    (height, width), depth = frame.grey.shape, previous.inverse_depth
    now, before = (_halved(each.grey) for each in (frame, previous))
    grid = Window.of_image(now, frame.size)
    scene = Affine.tangent(frame.in_input(homography), np.array(frame.size) / 2)
    halves = flow.dense_flow(
        now, before, pyramid.depth(now.shape), scene.model(grid, grid)[None], flow.FINE
    )
    x, y = (
        cv2.resize((plane + np.float32(0.5)) * np.float32(whole / half), (width, height)) - 0.5
        for plane, whole, half in zip(halves, (width, height), now.shape[::-1], strict=True)
    )
    if transform is not None:
        depth = frame.working_camera.reproject(frame.rays, depth, inverse(transform))[2]
        depth[depth > 1 / PLAUSIBLE_DEPTH[0]] = 0  # the camera has passed it
    # What enters from a blind margin goes on at the depth of its part that was measured.
    left, right = _field(depth)
    moved, inner = np.zeros_like(depth), np.s_[:, left:right]
    moved[inner] = cv2.remap(
        depth[inner], x[inner] - left, y[inner], cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
    )
    too_near = previous.too_near
    if too_near is not None:
        too_near = cv2.remap(too_near.view(np.uint8), x, y, cv2.INTER_NEAREST).view(bool)
    return replace(
        frame,
        inverse_depth=moved,
        too_near=too_near,
        far_limit=previous.far_limit,
        near_limit=previous.near_limit,
        depth_gap=previous.depth_gap,
        depth_age=previous.depth_age + frame.step,
    )


def _field(inverse: np.ndarray) -> tuple[int, int]:
    """The columns from the first to the last that is about as well measured as most."""
    counts = np.count_nonzero(inverse[::4], axis=0)
    columns = np.flatnonzero(counts >= np.median(counts) / 2)
    return int(columns[0]), int(columns[-1]) + 1


def _halved(grey: np.ndarray) -> np.ndarray:
    size = [max(side // 2, 1) for side in grey.shape[::-1]]
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA).astype(np.float32)
