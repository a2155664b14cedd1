"""What concerns the whole process: threads and messages."""

import io
import sys
from dataclasses import replace
from pathlib import Path

import cv2

from contour_tracker_ros.settings import Settings


def set_up_process() -> None:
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
