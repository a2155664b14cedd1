"""What each command costs, on rendered scenes.

    python benchmarks/commands.py [--only start commands sizes objects lengths] [--frames N]

start     Whole processes that have next to no work, with the kernels cached, and a first `compile`.
commands  `track` with each input and option, `eval` and `export`, at 640x480 with three walkers.
sizes     `track`, `eval` and a COCO `export` from 320x240 to 3840x2160.
objects   The same with 0 to 30 walkers at 1280x720.
lengths   The same on a short and a long clip at 320x240.

The walkers are seeded and no other tracks start, so each row pays for all of them. All but `start`
run the commands in this process, so they leave out the imports and the loading of the kernels.
They include the report. "Tracking" is the CPU time inside the tracker.
"""

import argparse
import contextlib
import io
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2

from contour_tracker_ros import cli, scenes
from contour_tracker_ros.cli.session import Session
from contour_tracker_ros.io.files.video import VideoWriter
from contour_tracker_ros.io.run.records import label_boxes
from footage import positive, prepare_process, print_table, walkers

PARTS = "start", "commands", "sizes", "objects", "lengths"
SMALL, ROBOT, HD = (320, 240), (640, 480), (1280, 720)
SIZES = SMALL, ROBOT, HD, (1920, 1080), (3840, 2160)
COUNTS = 0, 1, 10, 30
WALKERS = 3
FRAMES = 60
LONG = 10  # times the frames
STARTS = 3  # of each process; the quickest counts
COLUMNS = "Frames", "Wall ms a frame", "CPU ms a frame", "Tracking", "CPU / tracking"

Size = tuple[int, int]


class Clip:
    """A scene on disk: JPEG files, a video, true masks, and a box for each walker in each frame."""

    def __init__(self, root: Path, count: int, size: Size, frames: int) -> None:
        folder = Path(tempfile.mkdtemp(dir=root))
        self.images, self.truth, self.out = folder / "frames", folder / "truth", folder / "out"
        self.video, self.boxes, self.frames = folder / "clip.mp4", folder / "boxes.csv", frames
        self._options = ["--set", "automatic_births=false", "--set", f"max_tracks={max(count, 1)}"]
        self._options += ["--seed", self.truth / "0.png"] if count else []
        self.images.mkdir()
        self.truth.mkdir()
        rows = ["frame,x,y,width,height"]
        with contextlib.closing(VideoWriter(self.video, size, scenes.FPS)) as video:
            for index, (image, labels) in enumerate(walkers(count, size, frames)):
                cv2.imwrite(str(self.images / f"{index}.jpg"), image)
                cv2.imwrite(str(self.truth / f"{index}.png"), labels)
                video.write(image, index / scenes.FPS)
                rows += [",".join(map(str, [index, *box])) for box in label_boxes(labels).values()]
        self.boxes.write_text("\n".join(rows))

    def track(self, *options: Any, source: Path | None = None, out: Path | None = None) -> list:
        target = "--out", out or self.out, "--overwrite"
        return ["track", source or self.images, *target, *self._options, *options]

    def eval(self, results: Path | None = None) -> list:
        return ["eval", results or self.out, "--truth", self.truth, "--overwrite"]

    def export(self, kind: str, *options: str) -> list:
        return ["export", self.out, "--format", kind, "--overwrite", *options]


def cost(command: list, frames: int) -> list[str]:
    """The cells under `COLUMNS`."""
    tracking = []

    def timed(method: Callable) -> Callable:
        def call(*arguments: Any) -> Any:
            began = time.thread_time()
            result = method(*arguments)
            tracking.append(time.thread_time() - began)
            return result

        return call

    with (
        patch.multiple(Session, prepare=timed(Session.prepare), track=timed(Session.track)),
        patch("contour_tracker_ros.cli.track.load_kernels"),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()) as errors,
    ):
        wall, cpu = time.perf_counter(), time.process_time()
        failed = cli.main(list(map(str, command)))
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    if failed:
        sys.exit(errors.getvalue())
    cells = [str(frames), *(f"{each / frames * 1e3:.1f}" for each in (wall, cpu, sum(tracking)))]
    return [*cells, f"{cpu / sum(tracking):.2f}"] if tracking else [*cells[:3], "", ""]


def print_start(clip: Clip) -> None:
    def seconds(command: list, **environment: str) -> tuple[float, float]:
        arguments = [sys.executable, "-m", "contour_tracker_ros", *map(str, command)]
        wall, cpu = time.perf_counter(), children_cpu()
        subprocess.run(arguments, env=os.environ | environment, capture_output=True, check=True)
        return time.perf_counter() - wall, children_cpu() - cpu

    commands = {
        "`--help`": ["--help"],
        f"`track`, {clip.frames} frames": clip.track(),
        f"`eval`, {clip.frames} frames": clip.eval(),
        f"`export`, {clip.frames} frames": clip.export("mot"),
        "`compile`, cached": ["compile"],
    }
    times = {name: min(seconds(each) for _ in range(STARTS)) for name, each in commands.items()}
    times["`compile`, first"] = seconds(["compile"], NUMBA_CACHE_DIR=str(clip.out / "kernels"))
    rows = [[name, f"{wall:.2f}", f"{cpu:.2f}"] for name, (wall, cpu) in times.items()]
    print_table(["Start", "Wall s", "CPU s"], rows)


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def every_command(clip: Clip) -> dict[str, list]:
    """In an order in which each finds its input."""
    with_bag = clip.out.with_name("with-bag")
    bag = with_bag / "bag"
    return {
        "`track --write-bag`": clip.track("--write-bag", out=with_bag),
        "`track --hindsight`": clip.track("--hindsight"),
        "`track --debug`": clip.track("--debug"),
        "`track --prompts`, a box for each walker": clip.track("--prompts", clip.boxes),
        "`track`, bag of JPEG": clip.track("--topic", "/image/compressed", source=bag),
        "`track`, H.264 video": clip.track(source=clip.video),
        "`track`, folder of JPEG": clip.track(),
        "`eval`": clip.eval(),
        "`eval`, bag": clip.eval(bag),
        "`export --format coco`": clip.export("coco"),
        "`export --format coco --polygons`": clip.export("coco", "--polygons"),
        "`export --format mot`": clip.export("mot"),
        "`export --format mot --images`": clip.export("mot", "--images"),
        "`export --format csv`": clip.export("csv"),
        "`export --format yolo`": clip.export("yolo"),
        "`export --format masks`": clip.export("masks"),
    }


def print_series(title: str, clips: Iterator[tuple[str, Clip]]) -> None:
    rows = []
    for name, clip in clips:
        cells = cost(clip.track(), clip.frames)
        tracks = json.loads((clip.out / "run.json").read_text())["tracks"]
        others = [cost(each, clip.frames)[2] for each in (clip.eval(), clip.export("coco"))]
        rows.append([name, str(tracks), *cells, *others])
    print_table([f"`track`, {title}", "Tracks", *COLUMNS, "`eval` CPU", "`export` CPU"], rows)


def print_parts(root: Path, parts: list[str], frames: int) -> None:
    tiny = Clip(root, 1, SMALL, 3)
    for command in every_command(tiny).values():  # so that no row pays for an import
        cost(command, tiny.frames)
    if "start" in parts:
        print_start(tiny)
    if "commands" in parts:
        commands = every_command(Clip(root, WALKERS, ROBOT, frames))
        rows = [[name, *cost(command, frames)] for name, command in commands.items()]
        print_table(["Command", *COLUMNS], rows)
    if "sizes" in parts:
        sized = ((f"{w}x{h}", Clip(root, WALKERS, (w, h), frames)) for w, h in SIZES)
        print_series("by size", sized)
    if "objects" in parts:
        print_series("by walkers", ((str(n), Clip(root, n, HD, frames)) for n in COUNTS))
    if "lengths" in parts:
        lengths = {"short": max(frames // LONG, 3), "long": frames * LONG}
        print_series("by length", ((k, Clip(root, WALKERS, SMALL, n)) for k, n in lengths.items()))


def main() -> None:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--frames", type=positive, default=FRAMES, help="of each clip")
    arguments = parser.parse_args()
    prepare_process()
    with tempfile.TemporaryDirectory() as root:
        print_parts(Path(root), arguments.only, arguments.frames)


if __name__ == "__main__":
    main()
