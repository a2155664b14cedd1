"""Lucas-Kanade on one 8x8 patch of a pyramid's level."""

from typing import Any

import numpy as np

from contour_tracker_ros.vision.compiled import f32, subroutine
from contour_tracker_ros.vision.patch import AREA, SIDE, load, total
from contour_tracker_ros.vision.pyramid import BORDER

CENTRE = (SIDE - 1) / 2
DAMPING = 64.0  # added to the structure tensor, so that plain patches stay where they are
CONVERGED = 0.032  # pixels
NOISE = 2.0 * AREA  # a patch's squared error that noise alone explains


@subroutine
def sample(image: np.ndarray, x: Any, y: Any) -> Any:
    """The patch whose corner is at (x, y) of the padded image, or the nearest one inside it."""
    x = min(max(f32(x), f32(0)), f32(image.shape[1] - SIDE - 1))
    y = min(max(f32(y), f32(0)), f32(image.shape[0] - SIDE - 1))
    left, top = np.int32(x), np.int32(y)
    across, down = x - f32(left), y - f32(top)
    upper, lower = load(image, top, left), load(image, top + 1, left)
    upper = upper + (load(image, top, left + 1) - upper) * across
    lower = lower + (load(image, top + 1, left + 1) - lower) * across
    return upper + (lower - upper) * down


@subroutine
def centred(patch: Any) -> Any:
    """Without its mean, so that a change of exposure is no mismatch."""
    return patch - total(patch) * f32(1 / AREA)


@subroutine
def gradients(image: np.ndarray, top: int, left: int) -> tuple[Any, Any]:
    dx = load(image, top, left + 1) - load(image, top, left - 1)
    dy = load(image, top + 1, left) - load(image, top - 1, left)
    return centred(dx) * 0.5, centred(dy) * 0.5


@subroutine
def squared_error(template: Any, target: np.ndarray, x: float, y: float) -> float:
    error = sample(target, x, y) - template
    return total(error * error) - total(error) ** 2 * f32(1 / AREA)


@subroutine
def align(
    template: Any, dx: Any, dy: Any, target: np.ndarray, x: float, y: float, steps: int
) -> tuple[float, float]:
    """Lucas-Kanade steps from (x, y), given the template's centred gradients."""
    xx, yy = total(dx * dx) + f32(DAMPING), total(dy * dy) + f32(DAMPING)
    xy = total(dx * dy)
    inverse = f32(1) / (xx * yy - xy * xy)
    for _ in range(steps):
        error = sample(target, x, y) - template
        along_x, along_y = total(error * dx), total(error * dy)
        step_x = (yy * along_x - xy * along_y) * inverse
        step_y = (xx * along_y - xy * along_x) * inverse
        x, y = x - step_x, y - step_y
        if step_x * step_x + step_y * step_y < f32(CONVERGED**2):
            break
    return x, y


@subroutine
def corner_of(image: np.ndarray, x: float, y: float) -> tuple[int, int]:
    """Of the patch at the nearest whole pixel, which moves alike and needs no interpolation."""
    left = min(max(int(x + BORDER - CENTRE + 0.5), 1), image.shape[1] - SIDE - 1)
    return left, min(max(int(y + BORDER - CENTRE + 0.5), 1), image.shape[0] - SIDE - 1)
