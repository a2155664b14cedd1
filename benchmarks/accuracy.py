"""Accuracy and false alarms on real footage, with the default settings.

    python benchmarks/accuracy.py CLIPS --jobs 2 [--held-out NAME ...] [--robustness]

It needs no extra packages. `footage.py` describes CLIPS.

Labelled clips get the overlap J and the boundary measure F of DAVIS: the mean over a clip's
frames, then over the clips. An automatic run is scored on all that it outlines. A seeded run gets
the first mask, and is scored on that track alone. In a static clip, a frame with a track is a false
alarm. A robot clip is run with each set of sensors that it has, and `robot_scores.py` scores it.

Without depth, one early or late birth changes a robot clip's score by more than a sensor does. So
the table that compares the sensors is a mean over `--starts` runs, which each begin a frame later,
and as many on a mirrored copy.

`--robustness` adds automatic runs on altered copies of the labelled and static clips. It also
gives Spearman's rank correlation of a track's confidence with its J. That track is the seeded one,
or the one that covers most of the truth. A clip in which either series is constant counts as 0.
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import cv2
import numpy as np
from scipy.stats import spearmanr

from contour_tracker_ros import Camera
from contour_tracker_ros.evaluation.scoring.metrics import boundary_f, jaccard
from footage import (
    ROBOT,
    SCORED,
    SENSORS,
    STATIC,
    Clip,
    Footage,
    add_clip_arguments,
    covering_id,
    find_clips,
    map_jobs,
    positive,
    print_table,
)
from robot_scores import COLUMNS, RobotScore, outlines_of, total_cells


def mirrored(footage: Footage) -> Footage:
    def flip(image: np.ndarray | None) -> np.ndarray | None:
        return None if image is None else image[:, ::-1].copy()

    mirror = np.diag([-1.0, 1, 1, 1])
    pixels = np.array([[-1, 0, footage.images[0].shape[1] - 1], [0, 1, 0], [0, 0, 1]])
    alter = {
        "camera": lambda camera: Camera(pixels @ camera.matrix @ mirror[:3, :3]),
        "depth": flip,
        "pose": lambda pose: mirror @ pose @ mirror,
    }
    readings = {name: list(map(alter[name], each)) for name, each in footage.readings.items()}
    images, masks = (list(map(flip, each)) for each in (footage.images, footage.masks))
    return Footage(images, masks, footage.fps, readings)


def starting_at(footage: Footage, start: int) -> Footage:
    readings = {name: each[start:] for name, each in footage.readings.items()}
    return Footage(footage.images[start:], footage.masks[start:], footage.fps, readings)


def backwards(footage: Footage) -> Footage:
    return Footage(footage.images[::-1], footage.masks[::-1], footage.fps)


def grey(footage: Footage) -> Footage:
    images = [cv2.cvtColor(i, cv2.COLOR_BGR2GRAY) if i.ndim == 3 else i for i in footage.images]
    return Footage(images, footage.masks, footage.fps)


def half_size(footage: Footage) -> Footage:
    def halve(image: np.ndarray) -> np.ndarray:
        return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

    masks = [halve(mask.astype(np.float32)) >= 0.5 for mask in footage.masks]
    return Footage([halve(image) for image in footage.images], masks, footage.fps)


def every_second_frame(footage: Footage) -> Footage:
    return Footage(footage.images[::2], footage.masks[::2], footage.fps / 2)


COPIES: dict[str, Callable[[Footage], Footage]] = {
    "original": lambda footage: footage,
    "mirrored": mirrored,
    "reversed": backwards,
    "grey": grey,
    "half-size": half_size,
    "every-second-frame": every_second_frame,
}


@dataclass(frozen=True)
class Run:
    clip: Clip
    copy: str = "original"
    seeded: bool = False
    sensors: str = "camera"
    start: int = 0  # the first frame


@dataclass(frozen=True)
class Score:
    value: float  # mean J; for a static clip, the share of frames with a false alarm
    boundary: float = 0.0  # mean F
    pairs: list[tuple[float, float]] = field(default_factory=list)  # confidence and J, by frame


Scores = dict[Run, Score | RobotScore]
Rows = dict[str, list[Clip]]  # the clips that each row of a table sums up, by its title


def plan(clips: list[Clip], sensors: list[str], copies: list[str]) -> list[Run]:
    runs = [Run(clip, copy) for clip in clips if clip.group != ROBOT for copy in copies]
    runs += [Run(clip, seeded=True) for clip in clips if clip.labelled]
    robots = [clip for clip in clips if clip.group == ROBOT]
    return runs + [Run(clip, sensors=s) for s in sensors for clip in robots if clip.offers(s)]


def repeats(run: Run, starts: int) -> list[Run]:
    copies = "original", "mirrored"
    return [replace(run, copy=copy, start=start) for copy in copies for start in range(starts)]


def measure(run: Run, frames: int | None = None) -> Score | RobotScore:
    footage = COPIES[run.copy](starting_at(run.clip.load(frames), run.start))
    if run.clip.group == STATIC:
        return Score(float(np.mean([bool(result.tracks) for result in footage.track()])))
    if run.clip.labelled:
        return score_labelled(footage, run.seeded)
    score = RobotScore(run.clip.has_movers)
    for result, truth in zip(footage.track(run.sensors), footage.masks, strict=True):
        score.add(outlines_of(result), truth)
    return score


def score_labelled(footage: Footage, seeded: bool) -> Score:
    if not footage.masks[SCORED]:
        raise ValueError("a labelled clip needs three frames, as its first and last are not scored")
    results = list(footage.track(seed=footage.masks[0].astype(np.uint16) if seeded else None))
    seeded_id, scores, pairs = covering_id(results[0].labels, footage.masks[0]), [], []
    for result, truth in zip(results[SCORED], footage.masks[SCORED], strict=True):
        wanted = seeded_id if seeded else covering_id(result.labels, truth)
        own = (result.labels == wanted) & (result.labels > 0)
        found = own if seeded else result.labels > 0
        scores.append((jaccard(found, truth), boundary_f(found, truth)))
        pairs += [(t.confidence, jaccard(own, truth)) for t in result.tracks if t.id == wanted]
    overlap, boundary = np.mean(scores, axis=0)
    return Score(overlap, boundary, pairs)


def rank_correlation(pairs: list[tuple[float, float]]) -> float:
    if not pairs or not np.ptp(pairs, axis=0).all():
        return 0.0
    return float(spearmanr(*zip(*pairs, strict=True))[0])


def rows_of(clips: list[Clip], held_out: list[Clip]) -> Rows:
    """A row for each clip, then for each group and for all. Held-out clips are summed up apart."""
    parts = {"": [clip for clip in clips if clip not in held_out]}
    parts[", held out"] = [clip for clip in clips if clip in held_out]
    rows = {clip.name + suffix: [clip] for suffix, part in parts.items() for clip in part}
    for suffix, part in parts.items():
        groups = dict.fromkeys(clip.group for clip in part)
        rows |= {f"Total of {g}{suffix}": [c for c in part if c.group == g] for g in groups}
        if len(groups) > 1:
            rows[f"Total{suffix}"] = part
    return rows


def print_labelled(scores: Scores, rows: Rows) -> None:
    table = []
    for title, clips in rows.items():
        modes = ([scores[Run(clip, seeded=seeded)] for clip in clips] for seeded in (False, True))
        means = (np.mean([(s.value, s.boundary) for s in mode], axis=0) for mode in modes)
        table.append([title, *(f"{mean:.3f}" for pair in means for mean in pair)])
    print_table(["Labelled clips", "Automatic J", "F", "Seeded J", "F"], table)


def print_copies(scores: Scores, rows: Rows, copies: list[str], heading: str, form: str) -> None:
    table = []
    for title, clips in rows.items():
        means = (np.mean([scores[Run(clip, copy)].value for clip in clips]) for copy in copies)
        table.append([title, *(format(mean, form) for mean in means)])
    print_table([heading, *copies], table)


def print_confidence(scores: Scores, labelled: list[Clip]) -> None:
    table = []
    for title, seeded in ("automatic", False), ("seeded", True):
        by_clip = [scores[Run(clip, seeded=seeded)].pairs for clip in labelled]
        pooled = [pair for pairs in by_clip for pair in pairs]
        median = np.median([rank_correlation(pairs) for pairs in by_clip])
        table.append([title, f"{rank_correlation(pooled):.2f}", f"{median:.2f}", str(len(pooled))])
    print_table(["Confidence against J", "Pooled", "Median clip", "Frames"], table)


def print_robot(scores: Scores, rows: Rows, sensors: str) -> None:
    table = [
        [title, *total_cells([scores[Run(clip, sensors=sensors)] for clip in clips])]
        for title, clips in rows.items()
    ]
    print_table([f"Robot clips, sensors: {sensors}", *COLUMNS], table)


def print_sensors(scores: Scores, clips: list[Clip], sensors: list[str], starts: int) -> None:
    """Every row has the same clips, so that the sensors can be compared."""
    table = []
    for each in sensors:
        runs = [run for clip in clips for run in repeats(Run(clip, sensors=each), starts)]
        table.append([each, *total_cells([scores[run] for run in runs], len(runs) // len(clips))])
    print_table([", ".join(clip.name for clip in clips), *COLUMNS], table)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_clip_arguments(parser)
    parser.add_argument(
        "--held-out",
        nargs="+",
        metavar="NAME",
        help="clips or groups that nothing was fitted on; they get totals of their own",
    )
    parser.add_argument("--sensors", nargs="+", choices=SENSORS, default=list(SENSORS))
    parser.add_argument("--robustness", action="store_true", help="add copies and confidence")
    parser.add_argument("--starts", type=positive, default=4, help="for comparing the sensors")
    parser.add_argument("--frames", type=positive, help="use only so many frames of each clip")
    parser.add_argument("--jobs", type=positive, default=1, help="clips to track at a time")
    arguments = parser.parse_args()
    clips = find_clips(arguments.clips, arguments.only)
    held_out = find_clips(arguments.clips, arguments.held_out) if arguments.held_out else []
    copies = list(COPIES) if arguments.robustness else ["original"]
    if not (runs := plan(clips, arguments.sensors, copies)):
        raise ValueError("none of these clips has those sensors")
    common = [clip for clip in clips if clip.group == ROBOT and clip.offers("all")]
    repeated = [
        each for run in runs if run.clip in common for each in repeats(run, arguments.starts)
    ]
    runs = list(dict.fromkeys(runs + repeated))

    measured = map_jobs(partial(measure, frames=arguments.frames), runs, arguments.jobs)
    scores = dict(zip(runs, measured, strict=True))
    if labelled := [clip for clip in clips if clip.labelled]:
        print_labelled(scores, rows_of(labelled, held_out))
        if arguments.robustness:
            print_copies(scores, rows_of(labelled, held_out), copies, "Automatic J", ".3f")
            print_confidence(scores, labelled)
    if static := [clip for clip in clips if clip.group == STATIC]:
        print_copies(scores, rows_of(static, held_out), copies, "False alarms", ".1%")
    for sensors in arguments.sensors:
        if robots := [clip for clip in clips if clip.group == ROBOT and clip.offers(sensors)]:
            print_robot(scores, rows_of(robots, held_out), sensors)
    if common:
        print_sensors(scores, common, arguments.sensors, arguments.starts)


if __name__ == "__main__":
    try:
        main()
    except ValueError as error:
        sys.exit(str(error))
