"""What concerns the whole process: threads, signals and messages."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

import cv2

from contour_tracker_ros.settings import Settings
from contour_tracker_ros.warmup import warm_up

FAILED, INTERRUPTED = 1, 130  # exit codes
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def set_up_process() -> None:
    cv2.setNumThreads(1)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Bad input gets one line of ours, not a page of the decoders'.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # OpenCV 4 has it at the top


def tell(text: str) -> None:
    print(f"contour-tracker: {text}", file=sys.stderr, flush=True)


def describe(error: Exception) -> str:
    """The cause, in one line."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(str(error).splitlines())


def load_kernels(settings: Settings) -> None:
    """Call this before anything is written, since Ctrl-C here ends the process on the spot."""

    def leave(*_: object) -> NoReturn:
        # The compiler's callbacks would swallow a KeyboardInterrupt.
        tell("interrupted")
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
    previous = [signal.signal(each, handler) for each in _STOP_SIGNALS]
    try:
        yield
    finally:
        for each, earlier in zip(_STOP_SIGNALS, previous, strict=True):
            signal.signal(each, earlier)
