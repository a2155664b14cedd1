"""Dense optical flow, by a search over overlapping patches."""

import numpy as np

from contour_tracker_ros.vision.compiled import f32, kernel, subroutine
from contour_tracker_ros.vision.lucas_kanade import NOISE, align, gradients, sample, squared_error
from contour_tracker_ros.vision.patch import SIDE, larger, load, store
from contour_tracker_ros.vision.pyramid import BORDER, level_of, pyramid

FINE, COARSE = 4, 6  # strides between the patches
SMOOTHNESS = 0.15  # relative cost of a pixel of disagreement with the neighbours
MOST_STRAIN = 3.0  # pixels; a neighbour that differs by more is on another object
SAME_STEP = 0.3  # pixels; a start this near the best one is not worth trying
_FIRST = BORDER - SIDE // 2  # the corner of the first patch


@kernel
def dense_flow(
    source: np.ndarray, target: np.ndarray, levels: int, guesses: np.ndarray, stride: int
) -> np.ndarray:
    """Where each pixel of one grey image lies in another, as planes of x and y.

    Every patch tries its neighbours' motions and each of the `guesses`, (n, 2, 3) affine maps
    from source to target. So a small object keeps its motion, though coarse levels blur it away.
    """
    sources, targets = pyramid(source, levels), pyramid(target, levels)
    grid = np.zeros((0, 0, 2), np.float32)
    for level in range(levels - 1, -1, -1):
        first, second = level_of(sources, level), level_of(targets, level)
        grid = _search(first, second, grid, guesses, 0.5**level, stride)
    return _densify(first, second, grid, stride)


@kernel
def _search(
    source: np.ndarray,
    target: np.ndarray,
    coarser: np.ndarray,
    guesses: np.ndarray,
    zoom: float,
    stride: int,
) -> np.ndarray:
    """The motion of the patch centred near every `stride`-th pixel of one level."""
    overhang = stride - SIDE // 2  # so that the last patch reaches the edge
    rows = (source.shape[0] - 2 * BORDER + overhang) // stride + 1
    columns = (source.shape[1] - 2 * BORDER + overhang) // stride + 1
    grid, errors = np.empty((rows, columns, 2), np.float32), np.empty((rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            if coarser.size:
                parent = min(row // 2, len(coarser) - 1), min(column // 2, coarser.shape[1] - 1)
                u, v = coarser[parent[0], parent[1], 0], coarser[parent[0], parent[1], 1]
                grid[row, column, 0], grid[row, column, 1] = u + u, v + v
            else:
                grid[row, column, 0], grid[row, column, 1] = _step(
                    guesses[0], zoom, column * stride, row * stride
                )
    for direction in (1, -1):
        for row in range(rows) if direction > 0 else range(rows - 1, -1, -1):
            for column in range(columns) if direction > 0 else range(columns - 1, -1, -1):
                _improve(
                    source, target, grid, errors, guesses, zoom, stride, row, column, direction
                )
    return grid


@subroutine
def _improve(
    source: np.ndarray,
    target: np.ndarray,
    grid: np.ndarray,
    errors: np.ndarray,
    guesses: np.ndarray,
    zoom: float,
    stride: int,
    row: int,
    column: int,
    direction: int,
) -> None:
    """Try the motions of the patches just done, and at first the guesses. Refine the best."""
    above, below = np.uint64(max(row - 1, 0)), np.uint64(min(row + 1, len(grid) - 1))
    before, after = np.uint64(max(column - 1, 0)), np.uint64(min(column + 1, grid.shape[1] - 1))
    y, x, forward = np.uint64(row), np.uint64(column), direction > 0
    done_y, done_x = (above, before) if forward else (below, after)
    us = grid[above, x, 0], grid[below, x, 0], grid[y, before, 0], grid[y, after, 0]
    vs = grid[above, x, 1], grid[below, x, 1], grid[y, before, 1], grid[y, after, 1]
    top, left = row * stride + _FIRST, column * stride + _FIRST
    template, corner_x, corner_y = load(source, top, left), f32(left), f32(top)
    u, v, error, refine = grid[y, x, 0], grid[y, x, 1], errors[y, x], forward
    if forward:
        error = squared_error(template, target, corner_x + u, corner_y + v)
    best, starts = _cost(error, u, v, us, vs), 2 + len(guesses) * forward
    for k in range(starts + 1):
        if k < starts:
            if k < 2:
                near_y, near_x = (done_y, x) if k == 0 else (y, done_x)
                try_u, try_v = grid[near_y, near_x, 0], grid[near_y, near_x, 1]
            else:
                try_u, try_v = _step(guesses[k - 2], zoom, column * stride, row * stride)
            if abs(try_u - u) + abs(try_v - v) < f32(SAME_STEP):
                continue
        elif refine:
            dx, dy = gradients(source, top, left)
            try_u, try_v = align(template, dx, dy, target, corner_x + u, corner_y + v, 3)
            try_u, try_v = try_u - corner_x, try_v - corner_y
        else:
            break
        tried = squared_error(template, target, corner_x + try_u, corner_y + try_v)
        cost = _cost(tried, try_u, try_v, us, vs)
        if cost < best:
            best, u, v, error, refine = cost, try_u, try_v, tried, True
    grid[y, x, 0], grid[y, x, 1], errors[y, x] = u, v, error


@subroutine
def _cost(error: float, u: float, v: float, us: tuple, vs: tuple) -> float:
    strain = f32(0)
    for k in range(4):
        strain += min(abs(us[k] - u) + abs(vs[k] - v), f32(MOST_STRAIN))
    return (error + f32(NOISE)) * (f32(1) + f32(SMOOTHNESS / 4) * strain)


@subroutine
def _step(guess: np.ndarray, zoom: float, x: int, y: int) -> tuple[float, float]:
    u = guess[0, 0] * x + guess[0, 1] * y + guess[0, 2] * zoom - x
    return f32(u), f32(guess[1, 0] * x + guess[1, 1] * y + guess[1, 2] * zoom - y)


@kernel
def _densify(source: np.ndarray, target: np.ndarray, grid: np.ndarray, stride: int) -> np.ndarray:
    """Each pixel averages the patches that cover it, by how well they predict that pixel."""
    sums = np.zeros((3, source.shape[0], source.shape[1]), np.float32)
    weights, us, vs = sums[0], sums[1], sums[2]
    for row in range(grid.shape[0]):
        for parity in range(2):  # or each patch would wait for the stores of the one it overlaps
            for column in range(parity, grid.shape[1], 2):
                top, left = row * stride + _FIRST, column * stride + _FIRST
                u, v = grid[row, column, 0], grid[row, column, 1]
                error = sample(target, f32(left) + u, f32(top) + v)
                error = error - load(source, top, left)
                weight = 1.0 / larger(error * error, 9.0)
                store(weights, top, left, load(weights, top, left) + weight)
                store(us, top, left, load(us, top, left) + weight * u)
                store(vs, top, left, load(vs, top, left) + weight * v)
    height, width = source.shape[0] - 2 * BORDER, source.shape[1] - 2 * BORDER
    places = np.empty((2, height, width), np.float32)
    for y in range(height):
        xs, ys, weight = places[0, y], places[1, y], weights[y + BORDER, BORDER:]
        across, down = us[y + BORDER, BORDER:], vs[y + BORDER, BORDER:]
        for x in range(width):
            share = f32(1) / weight[x]
            xs[x] = f32(np.int32(x)) + across[x] * share
            ys[x] = f32(y) + down[x] * share
    return places
