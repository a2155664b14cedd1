"""What a colour camera and an active stereo camera make of an exact rendering."""

from functools import lru_cache

import cv2
import numpy as np

IMAGE_NOISE = 1.5  # grey levels
NOISE_SHIFTS = 64  # each frame's noise is one pattern, moved by up to this many pixels each way

# A stereo camera's error is constant in inverse depth: this is 8 mm at 2 m and 13 cm at 8 m.
INVERSE_DEPTH_NOISE = 0.002  # 1/m
DEPTH_GRAIN = (
    1 / 320
)  # share of the width over which its errors agree, as those of a block matcher do
DEPTH_RANGE = 0.3, 12.0  # m
DROPOUT_DEVIATIONS = 2.3  # a larger error becomes a hole, which makes 2% of the pixels
BASELINE = 0.05  # m


def noisy_image(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    noise = _shifted(_image_noise(*image.shape[:2]), rng)
    return cv2.addWeighted(image, 1, noise, 1, -128)


def measured_depth(inverse_depth: np.ndarray, focal: float, rng: np.random.Generator) -> np.ndarray:
    """Millimetres in 16 bits, with 0 in holes, out of range and where one lens cannot see."""
    noise = _shifted(_depth_noise(*inverse_depth.shape), rng)
    measured = inverse_depth + INVERSE_DEPTH_NOISE * noise
    nearest, farthest = DEPTH_RANGE
    valid = (measured > 1 / farthest) & (measured < 1 / nearest)
    valid &= np.abs(noise) < DROPOUT_DEVIATIONS
    # The right lens misses a pixel if something further right lands to the left of it there.
    columns = np.arange(inverse_depth.shape[1], dtype=np.float32)
    in_right_view = columns - np.float32(focal * BASELINE) * inverse_depth
    valid &= in_right_view <= np.minimum.accumulate(in_right_view[:, ::-1], axis=1)[:, ::-1]
    return np.rint(1000 * valid / np.maximum(measured, 1 / farthest)).astype(np.uint16)


def _shifted(pattern: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    top, left = rng.integers(NOISE_SHIFTS, size=2)
    return pattern[top : top - NOISE_SHIFTS, left : left - NOISE_SHIFTS]


@lru_cache(maxsize=2)
def _image_noise(height: int, width: int) -> np.ndarray:
    shape = height + NOISE_SHIFTS, width + NOISE_SHIFTS, 3
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    return np.rint(128 + IMAGE_NOISE * noise).astype(np.uint8)


@lru_cache(maxsize=2)
def _depth_noise(height: int, width: int) -> np.ndarray:
    shape = height + NOISE_SHIFTS, width + NOISE_SHIFTS
    white = np.random.default_rng(1).standard_normal(shape, np.float32)
    noise = cv2.GaussianBlur(white, (0, 0), DEPTH_GRAIN * width)
    return noise / noise.std()
