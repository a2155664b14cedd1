"""The process that `speed.py` measures: it imports only what a user's program would.

    python benchmarks/footprint.py FOLDER FRAMES EVERY

Tracks a folder's images over and over, so that tracks keep ending and beginning. Prints a line of
JSON after the first frame and after each EVERY. Needs Linux, and no extra packages.
"""

import json
import sys
import time
from itertools import chain, islice, repeat
from pathlib import Path

import cv2

from contour_tracker_ros import ContourTracker, Settings
from contour_tracker_ros.io.sources import open_source
from contour_tracker_ros.warmup import warm_up


def megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text().split()
    return int(status[status.index(f"{field}:") + 1]) * 1024 / 1e6


def main(folder: str, frames: int, every: int) -> None:
    notices: list[str] = []
    cv2.setNumThreads(1)
    warm_up(Settings(), notices.append)
    source, tracker, slowest, last_id = open_source(folder), ContourTracker(), 0.0, 0
    for number, frame in enumerate(islice(chain.from_iterable(repeat(source)), frames), 1):
        began = time.perf_counter()
        result = tracker.update(frame.image, number / source.fps)
        slowest = max(slowest, time.perf_counter() - began)
        last_id = max([last_id, *(track.id for track in result.tracks)])
        if number == 1 or number % every == 0:
            report = {
                "frame": number,
                "resident": megabytes("VmRSS"),
                "peak": megabytes("VmHWM"),
                "slowest": slowest,
                "last_id": last_id,
                "notices": notices,
            }
            print(json.dumps(report), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
