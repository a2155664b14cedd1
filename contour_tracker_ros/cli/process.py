"""What concerns the whole process: threads, signals and messages."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import cv2

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def set_up_process() -> None:
    cv2.setNumThreads(1)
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


@contextmanager
def deferred_interrupt() -> Iterator[Callable[[], None]]:
    """Hold back Ctrl-C and SIGTERM. The function that this gives raises them, at a safe point."""
    received: list[int] = []

    def checkpoint() -> None:
        if received:
            raise KeyboardInterrupt

    previous = [signal.signal(each, lambda n, _: received.append(n)) for each in _STOP_SIGNALS]
    try:
        yield checkpoint
    finally:
        for each, handler in zip(_STOP_SIGNALS, previous, strict=True):
            signal.signal(each, handler)
