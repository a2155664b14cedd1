"""A 16-bit thermal camera that follows a small, warm, flying target."""

from dataclasses import replace

import cv2
import numpy as np

from contour_tracker_ros.scenes.stage import Scene, Shot

COLDEST = 7400  # like a real sensor's, the image uses only a few hundred of its levels
BACKGROUND_GAIN = 1.2
TARGET_WARMTH = 170  # levels above what is behind it
TARGET_RADII = 2.35, 1.7  # pixels, at any image size
TARGET_DEPTH = 40.0  # m
NOISE = 2.5  # levels
OPTICAL_BLUR = 1.0  # pixels


class ThermalScene(Scene):
    """The scene's world in 16-bit grey, with the target as its only actor."""

    def film(self, time: float, size: tuple[int, int], rng: np.random.Generator) -> Shot:
        shot = super().film(time, size, rng)
        # The less blue a thing is, the warmer: that makes the sky cold and the trees warm.
        warmth = cv2.GaussianBlur(255 - shot.image[..., 0].astype(np.float32), (0, 0), OPTICAL_BLUR)
        width, height = size
        x, y = width * (0.3 + 0.1 * time), height * (0.22 + 0.04 * np.sin(2 * time))
        rows, columns = np.ogrid[:height, :width]
        radius = np.hypot((columns - x) / TARGET_RADII[0], (rows - y) / TARGET_RADII[1])
        coverage = np.clip(0.5 + 2 * (1 - radius), 0, 1)
        image = COLDEST + BACKGROUND_GAIN * warmth + TARGET_WARMTH * coverage
        image += NOISE * rng.standard_normal(image.shape, np.float32)
        target = coverage >= 0.5
        return replace(
            shot,
            image=np.rint(image).astype(np.uint16),
            visible=target.astype(np.uint8),
            whole=[target],
            inverse_depth=np.where(target, 1 / TARGET_DEPTH, shot.inverse_depth),
            velocities=np.full((1, 3), np.nan),  # its path is laid out in the image
        )
