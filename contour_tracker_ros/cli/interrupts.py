"""Ctrl-C and SIGTERM. This is imported before anything slow, so it uses only built-in modules."""

import _thread
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NoReturn

INTERRUPTED = 130  # exit code
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
RETRY_DELAY = 0.01  # s; long enough for a finaliser to return


def exit_on_interrupt() -> AbstractContextManager[None]:
    """End the process on the spot, so use this only where there is nothing to clean up.

    It is for imports and compilation, which swallow a KeyboardInterrupt or turn it into an error.
    """

    def leave(*_: object) -> NoReturn:
        # Not through sys.stderr, whose buffer is locked if this has interrupted a message.
        os.write(2, b"contour-tracker: interrupted\n")
        os._exit(INTERRUPTED)

    return _handling(leave)


@contextmanager
def raise_on_interrupt() -> Iterator[None]:
    """The block ends with KeyboardInterrupt, whatever the interrupted code makes of it."""
    received: list[int] = []

    def interrupt(number: int, _: object) -> NoReturn:
        received.append(number)
        raise KeyboardInterrupt

    def retry(unraisable: Any) -> None:
        """Python cannot raise from a finaliser; it would print a traceback and carry on."""
        if unraisable.exc_type is KeyboardInterrupt:
            threading.Timer(RETRY_DELAY, _thread.interrupt_main).start()
        else:
            earlier_hook(unraisable)

    earlier_hook, sys.unraisablehook = sys.unraisablehook, retry
    try:
        with _handling(interrupt):
            yield
    finally:
        sys.unraisablehook = earlier_hook
        if received:
            raise KeyboardInterrupt


@contextmanager
def deferred_interrupt() -> Iterator[Callable[[], None]]:
    """Raise KeyboardInterrupt only in the function that this gives, or after the block."""
    received: list[int] = []

    def checkpoint() -> None:
        if received:
            raise KeyboardInterrupt

    # A worker has Ctrl-C blocked at all other times.
    with _handling(lambda number, _: received.append(number)), ctrl_c_blocked(False):
        yield checkpoint
    checkpoint()


@contextmanager
def ctrl_c_blocked(blocked: bool) -> Iterator[None]:
    """For this thread, and for good in the processes that it starts meanwhile."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    how = signal.SIG_BLOCK if blocked else signal.SIG_UNBLOCK
    earlier = signal.pthread_sigmask(how, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


@contextmanager
def _handling(handler: Callable[[int, object], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # as in a Dask worker
        yield
        return
    previous = [signal.signal(each, handler) for each in STOP_SIGNALS]
    try:
        yield
    finally:
        for each, earlier in zip(STOP_SIGNALS, previous, strict=True):
            signal.signal(each, earlier)
