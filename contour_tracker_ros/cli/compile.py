"""`contour-tracker compile`."""

import argparse
import os

from contour_tracker_ros.cli.tracking import load_kernels
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.warmup import cache_folder


def run(_: argparse.Namespace) -> None:
    folder, wanted = cache_folder(), os.environ.get("NUMBA_CACHE_DIR")
    # numba passes over a folder that it cannot write to without a word.
    if wanted and not (folder and folder.is_relative_to(os.path.abspath(wanted))):
        raise ValueError(f"the kernels cannot be stored: NUMBA_CACHE_DIR={wanted} is not writable")
    if folder is None:
        raise ValueError(
            "the kernels cannot be stored, since neither the install nor the home folder is "
            "writable; set NUMBA_CACHE_DIR to a folder that is"
        )
    try:
        load_kernels(Settings())
    except OSError as error:
        raise ValueError(f"the kernels cannot be stored in {folder}: {error.strerror}") from error
    print(f"The kernels are compiled, and cached under {folder}")
