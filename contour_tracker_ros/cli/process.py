"""What concerns the whole process: threads, signals and messages."""

import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import cv2

from contour_tracker_ros.settings import Settings
from contour_tracker_ros.warmup import warm_up

FAILED, INTERRUPTED = 1, 130  # exit codes
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def set_up_process() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a path can hold any bytes
    set_up_opencv()


def set_up_opencv() -> None:
    cv2.setNumThreads(1)
    # Bad input gets one line of ours, not a page of the decoders'.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # OpenCV 4 has it at the top


def absolute_settings(settings: Settings) -> Settings:
    """For a worker, which may have another working folder."""
    mask = settings.ignore_mask
    return replace(settings, ignore_mask=mask and str(Path(mask).expanduser().resolve()))


def tell(text: str) -> None:
    print(f"contour-tracker: {text}", file=sys.stderr, flush=True)


def describe(error: Exception) -> str:
    """The cause, in one line."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, ModuleNotFoundError):
        return f"this needs the Python package {error.name}, which is not installed"
    is_expected = isinstance(error, ValueError | OSError)
    return " ".join((str(error) if is_expected else repr(error)).splitlines())


def load_kernels(settings: Settings) -> None:
    """Call this before anything is written, since Ctrl-C here ends the process on the spot."""

    def leave(*_: object) -> NoReturn:
        # The compiler's callbacks would swallow a KeyboardInterrupt.
        # Not through sys.stderr, whose buffer is locked if this has interrupted a message.
        os.write(2, b"contour-tracker: interrupted\n")
        os._exit(INTERRUPTED)

    with _handling_stops(leave):
        warm_up(settings, tell)


@contextmanager
def deferred_interrupt() -> Iterator[Callable[[], None]]:
    """Hold back Ctrl-C and SIGTERM. The function that this gives raises them, at a safe point."""
    received: list[int] = []

    def checkpoint() -> None:
        if received:
            raise KeyboardInterrupt

    with _handling_stops(lambda number, _: received.append(number)):
        yield checkpoint


@contextmanager
def _handling_stops(handler: Callable[[int, object], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # as in a Dask worker
        yield
        return
    previous = [signal.signal(each, handler) for each in _STOP_SIGNALS]
    try:
        yield
    finally:
        for each, earlier in zip(_STOP_SIGNALS, previous, strict=True):
            signal.signal(each, earlier)
