"""How cost grows with image size and object count; memory over a long run; time to start.

    python benchmarks/scaling.py [--only sizes objects memory start]

Needs no extra packages and no footage, but Linux for the memory figures.

Costs are the CPU time of `update` on one thread, on a rendered crowd. Its walkers are seeded, so
that each row pays for all of them; "Tracks" and "J" show whether it did. Memory and start are
measured in fresh processes that run `footprint.py` on the demo scene.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from contour_tracker_ros import ContourTracker, scenes
from contour_tracker_ros.evaluation.metrics import jaccard
from footage import prepare_process, print_table

PARTS = "sizes", "objects", "memory", "start"
SIZES = (320, 240), (640, 480), (854, 480), (1280, 720), (1920, 1080), (3840, 2160)
USUAL_SIZE = 854, 480
COUNTS = 0, 1, 2, 3, 5, 10
SETTLING_FRAMES = 10  # not timed
MEMORY_REPORTS = 10
START_FRAMES = 30  # enough for a birth, so that a kernel that compiles late shows as a slow frame


def cost(count: int, size: tuple[int, int], frames: int) -> Iterator[tuple[float, ...]]:
    """A row for each frame: CPU milliseconds, tracks and J."""
    tracker = ContourTracker()
    for index, shot in enumerate(scenes.crowd(count, size, SETTLING_FRAMES + frames)):
        seed = shot.visible if count and not index else None
        began = time.process_time()
        result = tracker.update(shot.image, shot.stamp, seed=seed)
        spent = time.process_time() - began
        yield spent * 1e3, len(result.tracks), jaccard(result.labels > 0, shot.visible > 0)


def print_costs(cases: list[tuple[int, tuple[int, int]]], frames: int) -> None:
    # The cases take turns frame by frame, since a shared machine's speed drifts.
    turns = np.array(list(zip(*(cost(*case, frames) for case in cases), strict=True)))
    costs = dict(zip(cases, turns[SETTLING_FRAMES:].swapaxes(0, 1), strict=True))
    usual, rows = costs[1, USUAL_SIZE][:, 0].mean(), []
    for (count, (width, height)), by_frame in costs.items():
        mean, tracks, overlap = by_frame.mean(axis=0)
        times = f"{mean:.1f}", f"{by_frame[:, 0].max():.1f}", f"{mean / usual:.2f}"
        rows.append([f"{width}x{height}", str(count), *times, f"{tracks:.1f}", f"{overlap:.2f}"])
    print_table(["Size", "Objects", "Mean ms", "Slowest ms", "Relative", "Tracks", "J"], rows)


def footprint(folder: Path, frames: int, every: int, **environment: str) -> Iterator[dict]:
    """A fresh process's reports, each with the seconds from its launch."""
    script = Path(__file__).with_name("footprint.py")
    command = [sys.executable, str(script), str(folder), str(frames), str(every)]
    launched = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | environment) as process:
        for line in process.stdout or ():
            yield json.loads(line) | {"elapsed": time.perf_counter() - launched}
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)


def print_memory(folder: Path, frames: int) -> None:
    rows = [
        [str(each["frame"]), f"{each['resident']:.1f}", f"{each['peak']:.1f}", str(each["last_id"])]
        for each in footprint(folder, frames, max(frames // MEMORY_REPORTS, 1))
    ]
    print_table(["Frame", "Resident MB", "Peak MB", "Tracks begun"], rows)


def print_start(folder: Path) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as cache:
        for state in "cold", "warm":
            first, last = footprint(folder, START_FRAMES, START_FRAMES, NUMBA_CACHE_DIR=cache)
            times = f"{first['elapsed']:.2f}", f"{last['slowest'] * 1e3:.0f}"
            rows.append([state, *times, f"{last['peak']:.0f}", "yes" if first["notices"] else "no"])
    header = ["Cache", "First result, s", "Slowest frame, ms", "Peak MB", "Says it compiles"]
    print_table(header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--frames", type=int, default=50, help="timed for each size and count")
    parser.add_argument("--memory-frames", type=int, default=10_000)
    arguments = parser.parse_args()
    if min(arguments.frames, arguments.memory_frames) < 1:
        parser.error("the numbers of frames must be positive")

    prepare_process()
    if "sizes" in arguments.only:
        print_costs([(1, size) for size in SIZES], arguments.frames)
    if "objects" in arguments.only:
        print_costs([(count, USUAL_SIZE) for count in COUNTS], arguments.frames)
    if {"memory", "start"} & set(arguments.only):
        # Rendered beforehand, so that the renderer's time and memory do not count.
        with tempfile.TemporaryDirectory() as folder:
            for index, shot in enumerate(scenes.render("demo", USUAL_SIZE)):
                cv2.imwrite(f"{folder}/{index}.bmp", shot.image)
            if "memory" in arguments.only:
                print_memory(Path(folder), arguments.memory_frames)
            if "start" in arguments.only:
                print_start(Path(folder))


if __name__ == "__main__":
    main()
