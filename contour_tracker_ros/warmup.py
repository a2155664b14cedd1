"""Compile or load every kernel, so that no real frame has to wait for it."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from numba.core import event

from contour_tracker_ros.pipeline import ContourTracker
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
    tracker = ContourTracker(replace(settings, automatic_births=True, ignore_mask=""))
    with event.install_listener("numba:compile", _FirstCompilation(announce)):
        for k in range(5):
            image = ground.copy()
            image[40:80, 40 + 4 * k : 80 + 4 * k] = block[:40, :40]
            tracker.update(image, k / 30)
