"""The signed distance to a level set's contour."""

import numpy as np

from contour_tracker_ros.vision.compiled import f32, kernel, pixelwise
from contour_tracker_ros.vision.planes import cropped, padded

FAR = 40.0  # pixels; distances are capped here


@kernel
def signed_distance(phi: np.ndarray) -> np.ndarray:
    """The chamfer distance to the zero level of `phi`, which stays where it is."""
    levels = padded(phi, np.int64(1))
    (height, width), flat = levels.shape, levels.ravel()
    distance = np.empty_like(levels)
    out, middle, south = distance.ravel()[width:], flat[width:], flat[2 * width :]
    west, east = flat[width - 1 :], flat[width + 1 :]
    for k in range(len(south)):
        side = f32(1) if middle[k] > 0 else f32(-1)
        here, across = side * middle[k], min(side * west[k], side * east[k])
        along, least = min(side * flat[k], side * south[k]), f32(1e-3)
        slope = np.sqrt((here - across) * (here - across) + (here - along) * (here - along))
        crossing = min(across, along) <= 0 if middle[k] > 0 else min(across, along) < 0
        out[k] = max(here / slope, least) if crossing else f32(FAR)
    for y in range(height):
        distance[y, 0] = distance[y, width - 1] = FAR

    # The steps of a shortest path can come in any order, so the rows' own are taken last.
    one, diagonal = f32(1), f32(2**0.5)
    for direction in (1, -1):
        for y in range(2, height - 1) if direction > 0 else range(height - 3, 0, -1):
            row, done = distance[y, 1:], distance[y - direction]
            for x in range(width - 2):
                row[x] = min(row[x], min(done[x + 1] + one, min(done[x], done[x + 2]) + diagonal))
    for y in range(1, height - 1, 2):  # four running minima at once, which do not wait on another
        upper, lower = distance[y], distance[min(y + 1, height - 2)]
        a = b = c = d = f32(FAR)
        for x in range(1, width - 1):
            back = np.uint64(width - 1 - x)
            a = upper[x] = min(a + one, upper[x])
            b = upper[back] = min(b + one, upper[back])
            c = lower[x] = min(c + one, lower[x])
            d = lower[back] = min(d + one, lower[back])
    return _signed(phi, cropped(distance, np.int64(1), phi.shape))


@pixelwise
def _signed(phi: float, distance: float) -> float:
    return distance if phi > 0 else -distance
