"""Compile or load every kernel, so that no real frame has to wait for it."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import cv2
import numba
import numpy as np
from numba.core import event

from contour_tracker_ros.geometry.camera import Camera
from contour_tracker_ros.geometry.transforms import rigid
from contour_tracker_ros.pipeline import ContourTracker
from contour_tracker_ros.prompt import Prompt
from contour_tracker_ros.settings import Settings


def warm_up(settings: Settings, announce: Callable[[str], None]) -> None:
    """Track a few small frames. `announce` is told if the kernels are not cached yet.

    Any number of processes load the cache at once, but only one at a time compiles into it. The
    others wait, and then load what it has stored.
    """
    with suppress(_NotCached), _cache_lock(announce, shared=True), _on_compile(_refuse):
        _play(settings)
        return
    notice = "Compiling the kernels for this machine; this takes under a minute."
    with _cache_lock(announce, shared=False), _on_compile(lambda: announce(notice)):
        _play(settings)


def cache_folder() -> Path | None:
    """The folder under which numba caches the kernels, or None if it can write to none."""
    try:
        probe = numba.njit(cache=True)(cache_folder)  # any function will do; it is never compiled
    except RuntimeError:
        return None
    return Path(probe.stats.cache_path).parent.absolute()  # each folder of sources has a subfolder


class _NotCached(Exception):
    pass


def _refuse() -> None:
    raise _NotCached


class _FirstCompilation(event.Listener):
    def __init__(self, action: Callable[[], None]) -> None:
        self._action = action
        self._thread: int | None = threading.get_ident()  # numba's listeners hear every thread

    def on_start(self, _: event.Event) -> None:
        if self._thread == threading.get_ident():
            self._thread = None
            self._action()

    def on_end(self, _: event.Event) -> None:
        pass


def _on_compile(action: Callable[[], None]) -> AbstractContextManager[object]:
    return event.install_listener("numba:compile", _FirstCompilation(action))


@contextmanager
def _cache_lock(announce: Callable[[str], None], shared: bool) -> Iterator[None]:
    """The lock is on the folder itself, so it needs no file and ends with its process."""
    with ExitStack() as stack:
        if folder := cache_folder():  # with no cache, waiting would gain nothing
            with suppress(ImportError, OSError):  # Windows and some network drives have no flock
                import fcntl

                mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
                descriptor = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                try:
                    fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
                except BlockingIOError:
                    announce("Waiting for the kernels, which another process is preparing.")
                    fcntl.flock(descriptor, mode)
        yield


def _play(settings: Settings) -> None:
    noise = np.random.default_rng(0).integers(0, 256, (2, 120, 160, 3), np.uint8)
    ground, block = (cv2.GaussianBlur(each, (0, 0), 1) for each in noise)
    block[..., 2] = 255
    camera = Camera([[130, 0, 80], [0, 130, 60], [0, 0, 1]])
    tracker = ContourTracker(replace(settings, automatic_births=True, ignore_mask=""))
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
