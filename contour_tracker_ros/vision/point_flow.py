"""Pyramidal Lucas-Kanade for single points, free or along a line."""

import numpy as np

from contour_tracker_ros.vision.compiled import f32, kernel, subroutine
from contour_tracker_ros.vision.lucas_kanade import (
    NOISE,
    align,
    centred,
    corner_of,
    gradients,
    sample,
    squared_error,
)
from contour_tracker_ros.vision.patch import AREA, SIDE, load, total
from contour_tracker_ros.vision.prefetch import AHEAD, prefetch_round
from contour_tracker_ros.vision.pyramid import BORDER, Pyramid, level_of
from contour_tracker_ros.vision.statistics import median

SURE_MATCH = 0.05  # share of a patch's contrast left unexplained, below which the search ends
FAIR_MATCH = 0.3  # the same for a match that lies where it was expected
AS_EXPECTED = 0.7  # pixels
SAME_PATCH = 4  # pixels within which points share their result on the coarse levels
STEP_SAMPLE = 50  # points
PINNED = 10.0  # pixels squared; the contrast that a gradient is worth
STRAIGHT = 0.08  # share of the gradients in the weaker direction that a pixel grid gives any line
LINE_LEVELS = 3
LOST = 1e3  # pixels of error, for a patch that matches nowhere
INDEPENDENT = 20.0  # of a patch's pixels, since neighbours share their errors


@kernel
def follow_points(
    source: Pyramid, target: Pyramid, points: np.ndarray, guesses: np.ndarray, others: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's step to the target, and the share of its patch's contrast left unexplained.

    The `guesses` at the steps are refined first. Where that leaves doubt, the search goes through
    the pyramid from the `others`. All are float32.
    """
    first, second = level_of(source, np.int64(0)), level_of(target, np.int64(0))
    steps, coarse, errors = guesses.copy(), others.copy(), np.empty(len(points), np.float32)
    doubtful, count = np.empty(len(points), np.uint64), 0
    for k in range(len(points)):
        coming = min(k + AHEAD, len(points) - 1)
        _prefetch_patches(first, second, 1.0, points[coming], guesses[coming])
        steps[k, 0], steps[k, 1], errors[k] = _match(first, second, points[k], guesses[k])
        doubtful[count] = k
        surprise = abs(steps[k, 0] - guesses[k, 0]) + abs(steps[k, 1] - guesses[k, 1])
        count += errors[k] >= (FAIR_MATCH if surprise < AS_EXPECTED else SURE_MATCH)
    for level in range(len(source.layout) - 1, 0, -1):
        images = level_of(source, level), level_of(target, level)
        _follow(*images, 0.5**level, points, doubtful[:count], guesses, coarse)
    for k in doubtful[:count]:
        if abs(coarse[k, 0] - steps[k, 0]) + abs(coarse[k, 1] - steps[k, 1]) > 0.5:
            u, v, error = _match(first, second, points[k], coarse[k])
            if error < errors[k]:
                steps[k, 0], steps[k, 1], errors[k] = u, v, error
    return steps, errors


@subroutine
def _prefetch_patches(
    source: np.ndarray, target: np.ndarray, zoom: float, point: np.ndarray, step: np.ndarray
) -> None:
    x, y = point[0] * zoom + BORDER, point[1] * zoom + BORDER
    prefetch_round(source, x, y, SIDE // 2 + 1)
    prefetch_round(target, x + step[0] * zoom, y + step[1] * zoom, SIDE // 2 + 1)


@subroutine
def _match(
    source: np.ndarray, target: np.ndarray, point: np.ndarray, start: np.ndarray
) -> tuple[float, float, float]:
    """The step and its error on the finest level."""
    left, top = corner_of(source, point[0], point[1])
    template, (dx, dy) = load(source, top, left), gradients(source, top, left)
    corner_x, corner_y = f32(left), f32(top)
    x, y = align(template, dx, dy, target, corner_x + start[0], corner_y + start[1], 6)
    contrast = centred(template)
    xx, xy, yy = total(dx * dx), total(dx * dy), total(dy * dy)
    weakest = (xx + yy) / 2 - np.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    # Along a line, a patch matches well anywhere; only its weaker direction pins it down.
    scale = min(total(contrast * contrast), PINNED * weakest) + NOISE
    error = squared_error(template, target, x, y) / scale + (weakest < STRAIGHT * (xx + yy))
    return x - corner_x, y - corner_y, error


@kernel
def _follow(
    source: np.ndarray,
    target: np.ndarray,
    zoom: float,
    points: np.ndarray,
    chosen: np.ndarray,
    guesses: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Refine the chosen `steps` on one coarse level."""
    height, width = source.shape
    solved_by = np.zeros((height // SAME_PATCH + 1, width // SAME_PATCH + 1), np.int32)
    for n, k in enumerate(chosen):
        coming = chosen[min(n + AHEAD, len(chosen) - 1)]
        _prefetch_patches(source, target, zoom, points[coming], steps[coming])
        left, top = corner_of(source, points[k, 0] * zoom, points[k, 1] * zoom)
        twin = solved_by[top // SAME_PATCH, left // SAME_PATCH] - 1
        if zoom < 0.25 and twin >= 0:
            steps[k, 0], steps[k, 1] = steps[twin, 0], steps[twin, 1]
            continue
        solved_by[top // SAME_PATCH, left // SAME_PATCH] = k + 1
        template, (dx, dy) = load(source, top, left), gradients(source, top, left)
        x, y = f32(left + steps[k, 0] * zoom), f32(top + steps[k, 1] * zoom)
        x, y = align(template, dx, dy, target, x, y, 4)
        # The guess competes at every level: coarse levels see the background of a small object.
        u, v = f32(left + guesses[k, 0] * zoom), f32(top + guesses[k, 1] * zoom)
        if abs(u - x) + abs(v - y) >= 1:
            u, v = align(template, dx, dy, target, u, v, 4)
            if squared_error(template, target, u, v) < squared_error(template, target, x, y):
                x, y = u, v
        steps[k, 0], steps[k, 1] = (x - left) / zoom, (y - top) / zoom


@kernel
def mismatches(
    source: Pyramid, target: Pyramid, points: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """The squared error of each point's patch after its step. Both are float32."""
    first, second = level_of(source, np.int64(0)), level_of(target, np.int64(0))
    errors = np.empty(len(points), np.float32)
    for k in range(len(points)):
        left, top = corner_of(first, points[k, 0], points[k, 1])
        x, y = f32(left) + steps[k, 0], f32(top) + steps[k, 1]
        errors[k] = squared_error(load(first, top, left), second, x, y) + AREA
    return errors


def common_step(
    source: Pyramid, target: Pyramid, points: np.ndarray, guesses: np.ndarray | None = None
) -> np.ndarray:
    """The median step, beyond any guesses, in the better half of a sample of the points."""
    sample = np.s_[:: len(points) // STEP_SAMPLE + 1]
    points = points[sample].astype(np.float32, order="C")
    guesses = np.zeros_like(points) if guesses is None else guesses[sample].copy()
    steps, errors = follow_points(source, target, points, guesses, guesses)
    better = (steps - guesses).T.compress(errors <= median(errors), axis=1)
    return np.array([median(axis) for axis in better])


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
    for level in reversed(range(min(len(source.layout), LINE_LEVELS))):
        images = level_of(source, level), level_of(target, level)
        _follow_line(*images, 0.5**level, lines, guessed, reaches, errors)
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
        left, top = corner_of(source, lines[k, 0] * zoom, lines[k, 1] * zoom)
        template = load(source, top, left)
        dx, dy = gradients(source, top, left)
        x, y = left + lines[k, 2] * zoom, top + lines[k, 3] * zoom
        u, v = lines[k, 4], lines[k, 5]
        slope = dx * u + dy * v
        strength, best = total(slope * slope) + 1, f32(1e30)
        for start in (reaches[k], guessed[k]):
            reach = start * zoom
            for _ in range(4):
                error = sample(target, x + u * reach, y + v * reach) - template
                step = total(error * slope) / strength
                reach -= step
                if abs(step) < 0.02:
                    break
            cost = squared_error(template, target, x + u * reach, y + v * reach)
            if cost < best:
                best, reaches[k] = cost, reach / zoom
        errors[k] = np.sqrt((abs(best) + AREA / 6) / (INDEPENDENT * strength))
        contrast = centred(template)
        errors[k] += LOST * (best > total(contrast * contrast) * 0.7 + NOISE)
