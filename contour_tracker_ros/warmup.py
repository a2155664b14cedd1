"""Compile or load every kernel, so that no real frame has to wait for it."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numba.core import event

from contour_tracker_ros.geometry.camera import Camera
from contour_tracker_ros.geometry.transforms import rigid
from contour_tracker_ros.pipeline import ContourTracker
from contour_tracker_ros.prompt import Prompt
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.vision.compiled import kernel, release_linkable_code
from contour_tracker_ros.vision.rvl import decode_rvl

FRAMES = 21


def warm_up(settings: Settings, announce: Callable[[str], None]) -> None:
    """Track a few small frames. `announce` is told if the kernels are not cached yet.

    Any number of processes load the cache at once, but only one at a time compiles into it. The
    others wait, and then load what it has stored.
    """
    with suppress(_NotCached), _cache_lock(announce, shared=True), _on_compile(_refuse):
        _play(settings)
        return
    notice = "Compiling the kernels for this machine; this takes about a minute."
    with _cache_lock(announce, shared=False), _on_compile(lambda: announce(notice)):
        _play(settings)


def cache_folder() -> Path | None:
    """The folder under which numba caches the kernels, or None if it can write to none."""
    own = kernel(lambda: None).stats.cache_path  # each folder of sources has a subfolder
    return Path(own).parent.absolute() if own else None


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
    """Two blocks and a pillar on a floor, with each kind of input that has kernels of its own."""
    noise = np.random.default_rng(0).integers(0, 256, (2, 120, 160, 3), np.uint8)
    ground, block = (cv2.GaussianBlur(each, (0, 0), 1) for each in noise)
    block[..., 2] = 255
    camera = Camera([[130, 0, 80], [0, 130, 60], [0, 0, 1]])
    rows, columns = np.indices((120, 160), np.float32)
    floor = 130 / np.maximum(rows - 60, 20)  # m
    tracker = ContourTracker(
        replace(settings, automatic_births=True, max_tracks=10, ignore_mask="")
    )
    for k in range(FRAMES):
        zoom = 1 / (1 + 0.03 * k / floor)
        places = 80 + (columns - 80) * zoom, 60 + (rows - 60) * zoom
        image, depth = cv2.remap(ground, *places, cv2.INTER_LINEAR), floor.copy()
        seed = np.zeros((120, 160), np.uint8)
        for label, left, top in (1, 20 + 5 * k, 20), (2, 10 + 3 * k, 64):
            place = np.s_[top : top + 36, left : left + 36]
            image[place], depth[place], seed[place] = block[:36, :36], 2.0, label
        image[:60, 90:120], depth[:60, 90:120] = ground[:60, :30], 1.0
        earlier = (k - 2) / 15
        tracker.update(
            image,
            k / 15,
            seed * (seed == 2) if k == 5 else None,
            camera=camera,
            depth=_measured(depth, k),
            pose=rigid(np.array([0, 0, 0, 0, 0, 0.03 * k])),
            prompts=[Prompt((5, 100, 15, 15))] * (k == 0)
            + [Prompt(point=(140, 90), stamp=earlier)] * (k == 4),
            ignore=rows > 116 if k == 1 else None,
        )
        tracker.points(1.0)
        tracker.movers()
        release_linkable_code()  # as it goes, so that the next kernels reuse the memory
    tracker.debug()
    decode_rvl(b"\0\0\0\x10", 1, 1)  # a single hole


def _measured(depth: np.ndarray, k: int) -> np.ndarray | None:
    """None at first, then dense, missing, partly too near, as many lines and as one."""
    if k < 7 or k == 15:
        return None
    rows = np.arange(len(depth))[:, None]
    if k == 17:
        return np.where(rows < 40, np.float32(-np.inf), depth)
    depth = depth * (True if k < 18 else rows % 6 == 0 if k == 18 else rows == 80)
    return depth if k % 2 else (1000 * depth).astype(np.uint16)
