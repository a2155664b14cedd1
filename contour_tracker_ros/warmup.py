"""Compile or load every kernel, so that no real frame has to wait for it."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from numba.core import event

from contour_tracker_ros.geometry.camera import Camera
from contour_tracker_ros.geometry.transforms import rigid
from contour_tracker_ros.pipeline import ContourTracker
from contour_tracker_ros.prompt import Prompt
from contour_tracker_ros.settings import Settings


class _FirstCompilation(event.Listener):
    def __init__(self, announce: Callable[[str], None]) -> None:
        self._announce: Callable[[str], None] | None = announce

    def on_start(self, _: event.Event) -> None:
        if self._announce:
            self._announce("Compiling the kernels for this machine; this takes under a minute.")
            self._announce = None

    def on_end(self, _: event.Event) -> None:
        pass


def warm_up(settings: Settings, announce: Callable[[str], None]) -> None:
    """Track a few small frames. `announce` is told if the kernels are not cached yet."""
    noise = np.random.default_rng(0).integers(0, 256, (2, 120, 160, 3), np.uint8)
    ground, block = (cv2.GaussianBlur(each, (0, 0), 1) for each in noise)
    block[..., 2] = 255
    camera = Camera([[130, 0, 80], [0, 130, 60], [0, 0, 1]])
    tracker = ContourTracker(replace(settings, automatic_births=True, ignore_mask=""))
    with event.install_listener("numba:compile", _FirstCompilation(announce)):
        for k in range(8):
            image, depth = np.roll(ground, -k, axis=1), np.full(ground.shape[:2], 4.0)
            place = np.s_[40:80, 40 + 4 * k : 80 + 4 * k]
            image[place], depth[place] = block[:40, :40], 2.0
            pose = rigid(np.array([0, 0, 0, 0.03 * k, 0, 0]))
            tracker.update(
                image,
                k / 15,
                camera=camera,
                depth=depth if k > 4 else None,
                pose=pose,
                prompts=[Prompt(point=(20, 20), stamp=(k - 1) / 15)] * (k == 4),
            )
