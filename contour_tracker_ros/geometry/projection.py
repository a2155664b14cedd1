"""The kernels of `Camera`, which also says what `lens` holds."""

import numpy as np

from contour_tracker_ros.vision.compiled import f32, kernel, subroutine

NEWTON_STEPS = 8
CONVERGED = 1e-9
WIDEST_ANGLE = 1.5  # radians from the optical axis; a ray has no x/z at a right angle
NEAREST = 1e-3  # z below which a point is behind the camera, and projects far outside the image


@subroutine
def _distorted(x: float, y: float, lens: tuple) -> tuple[float, float]:
    r2 = x * x + y * y
    if lens[13] == 2:
        angle = np.arctan(np.sqrt(r2))
        a2 = angle * angle
        gain = 1 + a2 * (lens[5] + a2 * (lens[6] + a2 * (lens[7] + a2 * lens[8])))
        gain *= (angle + 1e-12) / (np.sqrt(r2) + 1e-12)
        return x * gain, y * gain
    gain = 1 + r2 * (lens[5] + r2 * (lens[6] + r2 * lens[9]))
    gain /= 1 + r2 * (lens[10] + r2 * (lens[11] + r2 * lens[12]))
    return (
        x * gain + 2 * lens[7] * x * y + lens[8] * (r2 + 2 * x * x),
        y * gain + 2 * lens[8] * x * y + lens[7] * (r2 + 2 * y * y),
    )


@kernel
def project(points: np.ndarray, lens: tuple) -> np.ndarray:
    pixels = np.empty((len(points), 2))
    for k in range(len(points)):
        z = max(points[k, 2], NEAREST)
        x, y = _distorted(points[k, 0] / z, points[k, 1] / z, lens)
        pixels[k, 0], pixels[k, 1] = lens[0] * x + lens[1] * y + lens[2], lens[3] * y + lens[4]
    return pixels


@kernel
def reproject(
    rays: np.ndarray, inverse: np.ndarray, transform: np.ndarray, lens: tuple
) -> np.ndarray:
    moved, t = np.empty((3, len(inverse)), np.float32), transform.astype(np.float32)
    xs, ys, nears = moved[0], moved[1], moved[2]
    for k in range(len(inverse)):
        a, b, near = rays[0, k], rays[1, k], inverse[k]
        z = max(t[2, 0] * a + t[2, 1] * b + t[2, 2] + t[2, 3] * near, f32(NEAREST))
        xs[k] = (t[0, 0] * a + t[0, 1] * b + t[0, 2] + t[0, 3] * near) / z
        ys[k] = (t[1, 0] * a + t[1, 1] * b + t[1, 2] + t[1, 3] * near) / z
        nears[k] = near / z
    for k in range(len(inverse) if lens[13] else 0):  # apart, so that the other loops vectorise
        xs[k], ys[k] = _distorted(np.float64(xs[k]), np.float64(ys[k]), lens)
    fx, skew, cx = f32(lens[0]), f32(lens[1]), f32(lens[2])
    fy, cy = f32(lens[3]), f32(lens[4])
    for k in range(len(inverse)):
        xs[k], ys[k] = fx * xs[k] + skew * ys[k] + cx, fy * ys[k] + cy
    return moved


@kernel
def rays(pixels: np.ndarray, lens: tuple) -> np.ndarray:
    """Newton's method on the distortion, which has no closed inverse."""
    found, small, widest = np.empty_like(pixels), 1e-6, np.tan(WIDEST_ANGLE)
    for k in range(len(pixels)):
        v = (pixels[k, 1] - lens[4]) / lens[3]
        u = (pixels[k, 0] - lens[2] - lens[1] * v) / lens[0]
        x, y = u, v
        for _ in range(NEWTON_STEPS if lens[13] else 0):
            a, b = _distorted(x, y, lens)
            if abs(u - a) + abs(v - b) < CONVERGED:
                break
            ax, bx = _distorted(x + small, y, lens)
            ay, by = _distorted(x, y + small, lens)
            ax, bx, ay, by = ax - a, bx - b, ay - a, by - b
            determinant = (ax * by - ay * bx) / small
            if determinant < 1e-6 * small:  # beyond the calibrated field, the model folds back
                break
            x += (by * (u - a) - ay * (v - b)) / determinant
            y += (ax * (v - b) - bx * (u - a)) / determinant
            shrink = min(widest / (np.sqrt(x * x + y * y) + small), 1.0)
            x, y = x * shrink, y * shrink
        found[k, 0], found[k, 1] = x, y
    return found
