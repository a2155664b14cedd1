"""Optical flow by Lucas-Kanade on 8x8 patches, dense and for single points."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from contour_tracker_ros.vision.compiled import kernel, subroutine
from contour_tracker_ros.vision.patch import AREA, SIDE, larger, load, store, total
from contour_tracker_ros.vision.statistics import median

BORDER = 8  # pixels of padding round each level, so that patches may hang over the edge
CENTRE = (SIDE - 1) / 2
COARSEST_SIDE = 16
STRIDE = 4  # between the patches of the dense flow
STEP_SAMPLE = 50  # points
DAMPING = 64.0  # added to the structure tensor, so that plain patches stay where they are
SMOOTHNESS = 0.15  # relative cost of a pixel of disagreement with the neighbours
PINNED = 10.0  # pixels squared; the contrast that a gradient is worth
STRAIGHT = 0.08  # share of the gradients in the weaker direction that a pixel grid gives any line
NOISE = 2.0 * AREA  # a patch's squared error that noise alone explains
LINE_LEVELS = 3
LOST = 1e3  # pixels of error, for a patch that matches nowhere
INDEPENDENT = 20.0  # of a patch's pixels, since neighbours share their errors

Pyramid = list[np.ndarray]


def pyramid(grey: np.ndarray, levels: int) -> Pyramid:
    """Padded float32 copies, each half the size of the one before."""
    images: Pyramid = [grey.astype(np.float32)]
    for _ in range(levels - 1):
        images.append(cv2.pyrDown(images[-1]))
    return [
        cv2.copyMakeBorder(i, BORDER, BORDER, BORDER, BORDER, cv2.BORDER_REPLICATE) for i in images
    ]


def depth(shape: Sequence[int]) -> int:
    """How many levels an image of this shape supports."""
    return max(int(np.log2(min(shape[:2]) / COARSEST_SIDE)), 0) + 1


def dense_flow(source: Pyramid, target: Pyramid, guesses: np.ndarray) -> np.ndarray:
    """Where each pixel of the source lies in the target, as planes of x and y.

    Every patch tries its neighbours' motions and each of the `guesses`, (n, 2, 3) affine maps
    from source to target. So a small object keeps its motion, though coarse levels blur it away.
    """
    grid = np.zeros((0, 0, 2), np.float32)
    for level in reversed(range(len(source))):
        scaled = guesses.astype(np.float32)
        scaled[:, :, 2] /= 2**level
        grid = _search(source[level], target[level], grid, scaled)
    return _densify(source[0], target[0], grid)


@subroutine
def _sample(image: np.ndarray, x: Any, y: Any) -> Any:
    """The patch whose corner is at (x, y) of the padded image, or the nearest one inside it."""
    x = min(max(np.float32(x), np.float32(0)), np.float32(image.shape[1] - SIDE - 1))
    y = min(max(np.float32(y), np.float32(0)), np.float32(image.shape[0] - SIDE - 1))
    left, top = np.int32(x), np.int32(y)
    across, down = x - np.float32(left), y - np.float32(top)
    upper, lower = load(image, top, left), load(image, top + 1, left)
    upper = upper + (load(image, top, left + 1) - upper) * across
    lower = lower + (load(image, top + 1, left + 1) - lower) * across
    return upper + (lower - upper) * down


@subroutine
def _centred(patch: Any) -> Any:
    """Without its mean, so that a change of exposure is no mismatch."""
    return patch - total(patch) * np.float32(1 / AREA)


@subroutine
def _gradients(image: np.ndarray, top: int, left: int) -> tuple[Any, Any]:
    dx = load(image, top, left + 1) - load(image, top, left - 1)
    dy = load(image, top + 1, left) - load(image, top - 1, left)
    return _centred(dx) * 0.5, _centred(dy) * 0.5


@subroutine
def _mismatch(template: Any, target: np.ndarray, x: float, y: float) -> float:
    error = _sample(target, x, y) - template
    return total(error * error) - total(error) ** 2 * np.float32(1 / AREA)


@subroutine
def _align(
    template: Any, dx: Any, dy: Any, target: np.ndarray, x: float, y: float, steps: int
) -> tuple[float, float]:
    """Lucas-Kanade steps from (x, y), given the template's centred gradients."""
    xx, yy = total(dx * dx) + np.float32(DAMPING), total(dy * dy) + np.float32(DAMPING)
    xy = total(dx * dy)
    inverse = np.float32(1) / (xx * yy - xy * xy)
    for _ in range(steps):
        error = _sample(target, x, y) - template
        along_x, along_y = total(error * dx), total(error * dy)
        step_x = (yy * along_x - xy * along_y) * inverse
        step_y = (xx * along_y - xy * along_x) * inverse
        x, y = x - step_x, y - step_y
        if step_x * step_x + step_y * step_y < 1e-3:
            break
    return x, y


@kernel
def _search(
    source: np.ndarray, target: np.ndarray, coarser: np.ndarray, guesses: np.ndarray
) -> np.ndarray:
    """The motion of the patch centred near every STRIDE-th pixel of one level."""
    rows = (source.shape[0] - 2 * BORDER) // STRIDE + 1
    columns = (source.shape[1] - 2 * BORDER) // STRIDE + 1
    grid = np.empty((rows, columns, 2), np.float32)
    options = np.empty((3 + len(guesses), 2), np.float32)
    for row in range(rows):
        for column in range(columns):
            for axis in range(2):
                if coarser.size:
                    parent = min(row // 2, len(coarser) - 1), min(column // 2, coarser.shape[1] - 1)
                    grid[row, column, axis] = 2 * coarser[parent[0], parent[1], axis]
                else:
                    grid[row, column, axis] = _shift(guesses, 0, axis, column, row)
    for direction in (1, -1):
        for row in range(rows) if direction > 0 else range(rows - 1, -1, -1):
            for column in range(columns) if direction > 0 else range(columns - 1, -1, -1):
                above, below = max(row - 1, 0), min(row + 1, rows - 1)
                before, after = max(column - 1, 0), min(column + 1, columns - 1)
                count = len(options) if direction > 0 else 3
                for axis in range(2):
                    options[0, axis] = grid[row, column, axis]
                    options[1, axis] = grid[above if direction > 0 else below, column, axis]
                    options[2, axis] = grid[row, before if direction > 0 else after, axis]
                    for k in range(3, count):
                        options[k, axis] = _shift(guesses, k - 3, axis, column, row)
                top, left = row * STRIDE + BORDER - SIDE // 2, column * STRIDE + BORDER - SIDE // 2
                template = load(source, top, left)
                best, u, v = np.float32(1e30), options[0, 0], options[0, 1]
                for k in range(count + 1):
                    if k < count:
                        try_u, try_v = options[k, 0], options[k, 1]
                        if k and abs(try_u - u) + abs(try_v - v) < 0.3:
                            continue
                    else:
                        dx, dy = _gradients(source, top, left)
                        x, y = np.float32(left) + u, np.float32(top) + v
                        x, y = _align(template, dx, dy, target, x, y, 2)
                        try_u, try_v = x - np.float32(left), y - np.float32(top)
                    strain = np.float32(0)
                    for r, c in ((above, column), (below, column), (row, before), (row, after)):
                        apart = abs(grid[r, c, 0] - try_u) + abs(grid[r, c, 1] - try_v)
                        strain += min(apart, np.float32(3))
                    cost = _mismatch(template, target, left + try_u, top + try_v) + NOISE
                    cost *= 1 + SMOOTHNESS / 4 * strain
                    if cost < best:
                        best, u, v = np.float32(cost), try_u, try_v
                grid[row, column, 0], grid[row, column, 1] = u, v
    return grid


@subroutine
def _shift(guesses: np.ndarray, k: int, axis: int, column: int, row: int) -> float:
    x, y = column * STRIDE, row * STRIDE
    mapped = guesses[k, axis, 0] * x + guesses[k, axis, 1] * y + guesses[k, axis, 2]
    return mapped - (y if axis else x)


@kernel
def _densify(source: np.ndarray, target: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Each pixel averages the patches that cover it, by how well they predict that pixel."""
    weights, us, vs = np.zeros_like(source), np.zeros_like(source), np.zeros_like(source)
    for row in range(grid.shape[0]):
        for column in range(grid.shape[1]):
            top, left = row * STRIDE + BORDER - SIDE // 2, column * STRIDE + BORDER - SIDE // 2
            u, v = grid[row, column, 0], grid[row, column, 1]
            error = _sample(target, left + u, top + v) - load(source, top, left)
            weight = 1.0 / larger(error * error, 9.0)
            store(weights, top, left, load(weights, top, left) + weight)
            store(us, top, left, load(us, top, left) + weight * u)
            store(vs, top, left, load(vs, top, left) + weight * v)
    height, width = source.shape[0] - 2 * BORDER, source.shape[1] - 2 * BORDER
    places = np.empty((2, height, width), np.float32)
    for y in range(height):
        for x in range(width):
            share = np.float32(1) / weights[y + BORDER, x + BORDER]
            places[0, y, x] = np.float32(x) + us[y + BORDER, x + BORDER] * share
            places[1, y, x] = np.float32(y) + vs[y + BORDER, x + BORDER] * share
    return places


def follow_points(
    source: Pyramid,
    target: Pyramid,
    points: np.ndarray,
    guesses: np.ndarray,
    others: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Pyramidal Lucas-Kanade from a guess for each point, and from `others` as second guesses.

    Returns the points in the target, and the share of each patch's contrast left unexplained.
    """
    points, errors = points.astype(np.float32, order="C"), np.zeros(len(points), np.float32)
    guessed = (guesses - points).astype(np.float32, order="C")
    steps = ((guesses if others is None else others) - points).astype(np.float32, order="C")
    for level in reversed(range(len(source))):
        _follow(source[level], target[level], 0.5**level, points, guessed, steps, errors)
    return points + steps, errors


@kernel
def mismatches(
    source: np.ndarray, target: np.ndarray, points: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """The squared error of each point's patch after its step, between two levels of pyramids."""
    errors = np.empty(len(points), np.float32)
    for k in range(len(points)):
        left, top = _corner(source, points[k, 0], points[k, 1])
        x, y = np.float32(left + steps[k, 0]), np.float32(top + steps[k, 1])
        errors[k] = _mismatch(load(source, top, left), target, x, y) + AREA
    return errors


def common_step(source: Pyramid, target: Pyramid, points: np.ndarray) -> np.ndarray:
    """The median step of a sample of the points, among the half of it that matches best."""
    points = points[:: len(points) // STEP_SAMPLE + 1]
    found, errors = follow_points(source, target, points, points)
    return np.array([median(axis) for axis in (found - points)[errors <= median(errors)].T])


@kernel
def _follow(
    source: np.ndarray,
    target: np.ndarray,
    zoom: float,
    points: np.ndarray,
    guessed: np.ndarray,
    steps: np.ndarray,
    errors: np.ndarray,
) -> None:
    """Refine `steps` on one level."""
    height, width = source.shape
    solved_by = np.full((height // STRIDE + 1, width // STRIDE + 1), -1, np.int32)
    for k in range(len(points)):
        left, top = _corner(source, points[k, 0] * zoom, points[k, 1] * zoom)
        # On coarse levels, neighbours have nearly the same patch.
        twin = solved_by[top // STRIDE, left // STRIDE]
        if zoom < 0.25 and twin >= 0:
            steps[k, 0], steps[k, 1] = steps[twin, 0], steps[twin, 1]
            continue
        solved_by[top // STRIDE, left // STRIDE] = k
        template = load(source, top, left)
        dx, dy = _gradients(source, top, left)
        best, best_x, best_y = np.float32(1e30), np.float32(-1e9), np.float32(-1e9)
        # The guess competes at every level: coarse levels see the background of a small object.
        for starts in (steps, guessed):
            x, y = np.float32(left + starts[k, 0] * zoom), np.float32(top + starts[k, 1] * zoom)
            if abs(x - best_x) + abs(y - best_y) < 1:
                continue
            x, y = _align(template, dx, dy, target, x, y, 6 if zoom == 1 else 4)
            cost = _mismatch(template, target, x, y)
            if cost < best:
                best, best_x, best_y = cost, x, y
        steps[k, 0], steps[k, 1] = (best_x - left) / zoom, (best_y - top) / zoom
        if zoom < 1:
            continue
        contrast = _centred(template)
        xx, xy, yy = total(dx * dx), total(dx * dy), total(dy * dy)
        weakest = (xx + yy) / 2 - np.sqrt((xx - yy) ** 2 / 4 + xy * xy)
        # Along a line, a patch matches well anywhere; only its weaker direction pins it down.
        errors[k] = best / (min(total(contrast * contrast), PINNED * weakest) + NOISE)
        errors[k] += weakest < STRAIGHT * (xx + yy)


def follow_lines(
    source: Pyramid,
    target: Pyramid,
    points: np.ndarray,
    starts: np.ndarray,
    towards: np.ndarray,
    guesses: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Lucas-Kanade for points that must lie on the line from their start towards another point.

    Returns the points in the target, and the standard error of each along its line, in pixels.
    """
    directions = towards - starts
    directions /= np.hypot(*directions.T)[:, None] + 1e-9
    lines = np.column_stack([points, starts - points, directions]).astype(np.float32)
    guessed = ((guesses - starts) * directions).sum(axis=1).astype(np.float32)
    reaches, errors = np.zeros((2, len(points)), np.float32)
    for level in reversed(range(min(len(source), LINE_LEVELS))):
        _follow_line(source[level], target[level], 0.5**level, lines, guessed, reaches, errors)
    return starts + directions * reaches[:, None], errors


@kernel
def _follow_line(
    source: np.ndarray,
    target: np.ndarray,
    zoom: float,
    lines: np.ndarray,
    guessed: np.ndarray,
    reaches: np.ndarray,
    errors: np.ndarray,
) -> None:
    """Refine `reaches` on one level. A line is a point, the step to its start, and a direction."""
    for k in range(len(lines)):
        left, top = _corner(source, lines[k, 0] * zoom, lines[k, 1] * zoom)
        template = load(source, top, left)
        dx, dy = _gradients(source, top, left)
        x, y = left + lines[k, 2] * zoom, top + lines[k, 3] * zoom
        u, v = lines[k, 4], lines[k, 5]
        slope = dx * u + dy * v
        strength, best = total(slope * slope) + 1, np.float32(1e30)
        for start in (reaches[k], guessed[k]):
            reach = start * zoom
            for _ in range(4):
                error = _sample(target, x + u * reach, y + v * reach) - template
                step = total(error * slope) / strength
                reach -= step
                if abs(step) < 0.02:
                    break
            cost = _mismatch(template, target, x + u * reach, y + v * reach)
            if cost < best:
                best, reaches[k] = cost, reach / zoom
        errors[k] = np.sqrt((abs(best) + AREA / 6) / (INDEPENDENT * strength))
        contrast = _centred(template)
        errors[k] += LOST * (best > total(contrast * contrast) * 0.7 + NOISE)


@subroutine
def _corner(image: np.ndarray, x: float, y: float) -> tuple[int, int]:
    """Of the patch at the nearest whole pixel, which moves alike and needs no interpolation."""
    left = min(max(int(x + BORDER - CENTRE + 0.5), 1), image.shape[1] - SIDE - 1)
    return left, min(max(int(y + BORDER - CENTRE + 0.5), 1), image.shape[0] - SIDE - 1)
