"""What the tracker costs in time and memory, and how it compares with two simpler methods.

    python benchmarks/speed.py [CLIPS] [--only frame objects sizes prompts memory start baselines]

frame      `update` at 640x480 with depth and poses, in all and by stage: on the rendered demo
           scene with its three movers, and on the clip robot/crowd if CLIPS is given.
objects    The cost of 0 to 30 rendered walkers. They are seeded, so that each row pays for all of
           them, and the columns "Tracks" and "J" show whether it did.
sizes      The cost of one such walker at each image size.
prompts    The cost of the walkers when a detector gives each one's box in every frame.
memory     A fresh process that tracks the demo scene over and over. It needs Linux, as does start.
start      The time to such a process's first result, with and without compiled kernels.
baselines  Time and accuracy beside the methods of `baselines.py`, on the robot clips that have
           depth, poses and masks. It needs CLIPS, and an OpenCV with CSRT, such as Debian's or
           Ubuntu's python3-opencv or pip's opencv-contrib-python-headless.

Everything runs on one thread, on frames that are already decoded. Times are CPU times, except for
the stages and the start. `footage.py` describes CLIPS, and `robot_scores.py` the accuracy.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from baselines import METHODS
from contour_tracker_ros import Camera, ContourTracker, Prompt, Settings, scenes
from contour_tracker_ros.evaluation.scoring.metrics import jaccard
from footage import (
    ROBOT,
    SENSORS,
    Clip,
    Footage,
    find_clips,
    positive,
    prepare_process,
    print_table,
    walkers,
)
from robot_scores import COLUMNS, RobotScore, total_cells

PARTS = "frame", "objects", "sizes", "prompts", "memory", "start", "baselines"
ROBOT_SIZE = 640, 480
WIDE_SIZE = 854, 480  # at which ten walkers are in view
SIZES = (320, 240), ROBOT_SIZE, WIDE_SIZE, (1280, 720), (1920, 1080), (3840, 2160)
COUNTS = 0, 1, 2, 3, 5, 10, 30
SETTLING_FRAMES = 10  # of the walkers, which are not timed
WALKER_FRAMES = 50
FLOW_PERIOD = 10  # frames between two timings of the DIS flow
MEMORY_FRAMES = 10_000
MEMORY_REPORTS = 10
START_FRAMES = 30  # enough for a birth, so that a kernel that compiles late shows as a slow frame


def rendered(shots: Iterable[scenes.Shot]) -> Footage:
    shots = list(shots)
    readings = {
        "camera": [Camera(shots[0].matrix)] * len(shots),
        "depth": [shot.depth for shot in shots],
        "pose": [shot.pose for shot in shots],
    }
    return Footage([s.image for s in shots], [s.visible for s in shots], scenes.FPS, readings)


def time_cells(seconds: list[float]) -> list[str]:
    return [f"{np.mean(seconds) * 1e3:.1f}", f"{np.percentile(seconds, 99) * 1e3:.1f}"]


def print_frame(title: str, footage: Footage) -> None:
    """Every frame counts, with the births. OpenCV's DIS flow lets machines be compared."""
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    greys = [cv2.cvtColor(i, cv2.COLOR_BGR2GRAY) if i.ndim == 3 else i for i in footage.images]
    flow.calc(greys[0], greys[0], None)  # the first call allocates
    tracker, seconds, flows, counts = ContourTracker(), defaultdict(list), [], []
    for index, image in enumerate(footage.images):
        cpu, clock = time.process_time(), time.perf_counter()
        result = tracker.update(image, index / footage.fps, **footage.inputs(index, "all"))
        cpu, clock = time.process_time() - cpu, time.perf_counter() - clock
        stages = tracker.timings | {"preparing the frame": clock - sum(tracker.timings.values())}
        seconds["`update`, CPU time"].append(cpu)
        seconds["`update`, elapsed time"].append(clock)
        for stage, spent in stages.items():
            seconds[f"- {stage}"].append(spent)
        counts.append(len(result.tracks))
        if index % FLOW_PERIOD == 0:
            began = time.process_time()
            flow.calc(greys[max(index - 1, 0)], greys[index], None)
            flows.append(time.process_time() - began)
    (height, width), share = greys[0].shape, np.mean(seconds["`update`, CPU time"]) / np.mean(flows)
    print(
        f"{title}: {len(counts)} frames of {width}x{height}, with {np.mean(counts):.1f} tracks on "
        f"average and {max(counts)} at most. `update` takes {share:.0%} of the "
        f"{np.mean(flows) * 1e3:.1f} ms of a medium-preset DIS flow.\n"
    )
    rows = [[name, *time_cells(each)] for name, each in seconds.items()]
    print_table([title, "Mean ms", "99th percentile"], rows)


def cost(
    count: int, size: tuple[int, int], frames: int, sensors: str, boxes: bool
) -> Iterator[tuple]:
    """A row for each frame: CPU seconds, tracks and J."""
    tracker = ContourTracker(Settings(max_tracks=max(count, Settings().max_tracks)))
    frames += SETTLING_FRAMES
    shots = ((*pair, {}) for pair in walkers(count, size, frames))
    if SENSORS[sensors]:
        filmed = scenes.crowd(count, size, frames)
        shots = ((s.image, s.visible, rendered([s]).inputs(0, sensors)) for s in filmed)
    for index, (image, truth, inputs) in enumerate(shots):
        seed = truth if count and not index and not boxes else None
        masks = [truth == label for label in np.unique(truth)[1:]] if boxes else []
        prompts = [Prompt(cv2.boundingRect(each.view(np.uint8))) for each in masks]
        began = time.process_time()
        result = tracker.update(image, index / scenes.FPS, seed, prompts=prompts, **inputs)
        spent = time.process_time() - began
        yield spent, len(result.tracks), jaccard(result.labels > 0, truth > 0)


def print_costs(
    cases: list[tuple[int, tuple[int, int]]], frames: int, sensors: str, boxes: bool = False
) -> None:
    # The cases take turns frame by frame, since a shared machine's speed drifts.
    turns = np.array(
        list(zip(*(cost(*case, frames, sensors, boxes) for case in cases), strict=True))
    )
    costs = dict(zip(cases, turns[SETTLING_FRAMES:].swapaxes(0, 1), strict=True))
    usual, rows = costs[1, WIDE_SIZE][:, 0].mean(), []
    for (count, (width, height)), by_frame in costs.items():
        mean, tracks, overlap = by_frame.mean(axis=0)
        cells = *time_cells(by_frame[:, 0]), f"{mean / usual:.2f}", f"{tracks:.1f}"
        rows.append([sensors, f"{width}x{height}", str(count), *cells, f"{overlap:.2f}"])
    times = "Mean ms", "99th percentile", "Relative"
    print_table(["Sensors", "Size", "Objects", *times, "Tracks", "J"], rows)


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


def print_baselines(clips: list[Clip], frames: int | None) -> None:
    rows = []
    for clip in clips:
        footage, seconds = clip.load(frames), defaultdict(list)
        runs = {name: method(footage) for name, method in METHODS.items()}
        scores = {name: RobotScore(has_movers=True) for name in METHODS}
        for truth in footage.masks:
            for name, run in runs.items():  # in turns, like the cases of `print_costs`
                began = time.process_time()
                outlines = next(run)
                seconds[name].append(time.process_time() - began)
                scores[name].add(outlines, truth)
        rows += [[clip.name, n, *time_cells(seconds[n]), *total_cells([scores[n]])] for n in runs]
    print(f"With OpenCV {cv2.__version__}:\n")
    print_table(["Clip", "Method", "Mean ms", "99th percentile", *COLUMNS], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clips", type=Path, nargs="?", help="a folder with robot/CLIP")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART")
    parser.add_argument("--frames", type=positive, help="time only so many frames of each run")
    parser.add_argument("--memory-frames", type=positive, default=MEMORY_FRAMES)
    arguments = parser.parse_args()
    parts, frames = set(arguments.only), arguments.frames
    clips = find_clips(arguments.clips, [ROBOT]) if arguments.clips else []
    clips = [clip for clip in clips if clip.offers("all") and clip.has_movers]
    if "baselines" in parts and not (clips and hasattr(cv2, "TrackerCSRT_create")):
        lack = "an OpenCV with CSRT" if clips else "robot clips with depth, poses and masks"
        if parts == {"baselines"}:
            raise ValueError(f"the baselines need {lack}; see --help")
        print(f"The baselines are left out, since they need {lack}.", file=sys.stderr)
        parts.remove("baselines")

    prepare_process()
    if "frame" in parts:
        print_frame("Demo scene", rendered(scenes.render("demo", ROBOT_SIZE, frames)))
        for clip in (clip for clip in clips if clip.name == "crowd"):
            print_frame("Crowd clip", clip.load(frames))
    if "objects" in parts:
        for sensors, counts in ("camera", COUNTS), ("all", COUNTS[:-1]):  # one scene holds ten
            print_costs([(count, WIDE_SIZE) for count in counts], frames or WALKER_FRAMES, sensors)
    if "prompts" in parts:
        cases = [(count, WIDE_SIZE) for count in (1, 3, 10, 20)]
        print_costs(cases, frames or WALKER_FRAMES, "camera", boxes=True)
    if "sizes" in parts:
        print_costs([(1, size) for size in SIZES], frames or WALKER_FRAMES, "camera")
    if parts & {"memory", "start"}:
        # Rendered beforehand, so that the renderer's time and memory do not count.
        with tempfile.TemporaryDirectory() as folder:
            for index, shot in enumerate(scenes.render("demo", WIDE_SIZE)):
                cv2.imwrite(f"{folder}/{index}.bmp", shot.image)
            if "memory" in parts:
                print_memory(Path(folder), arguments.memory_frames)
            if "start" in parts:
                print_start(Path(folder))
    if "baselines" in parts:
        print_baselines(clips, frames)


if __name__ == "__main__":
    try:
        main()
    except ValueError as error:
        sys.exit(str(error))
