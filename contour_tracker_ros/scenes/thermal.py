"""A 16-bit thermal camera that follows a small, warm, flying target."""

import cv2
import numpy as np

from contour_tracker_ros.scenes.stage import Scene

COLDEST = 7400  # like a real sensor's, the image uses only a few hundred of its levels
BACKGROUND_GAIN = 1.2
TARGET_WARMTH = 170  # levels above what is behind it
TARGET_RADII = 2.35, 1.7  # pixels, at any image size
NOISE = 2.5  # levels
OPTICAL_BLUR = 1.0  # pixels


class ThermalScene(Scene):
    """The scene's world in 16-bit grey, with the target as its only actor."""

    def film(
        self, time: float, size: tuple[int, int], rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        colour, _, _ = super().film(time, size, rng)
        # The less blue a thing is, the warmer: that makes the sky cold and the trees warm.
        warmth = cv2.GaussianBlur(255 - colour[..., 0].astype(np.float32), (0, 0), OPTICAL_BLUR)
        width, height = size
        x, y = width * (0.3 + 0.1 * time), height * (0.22 + 0.04 * np.sin(2 * time))
        rows, columns = np.ogrid[:height, :width]
        radius = np.hypot((columns - x) / TARGET_RADII[0], (rows - y) / TARGET_RADII[1])
        coverage = np.clip(0.5 + 2 * (1 - radius), 0, 1)
        image = COLDEST + BACKGROUND_GAIN * warmth + TARGET_WARMTH * coverage
        image += NOISE * rng.standard_normal(image.shape, np.float32)
        target = coverage >= 0.5
        return np.rint(image).astype(np.uint16), target.astype(np.uint8), [target]
