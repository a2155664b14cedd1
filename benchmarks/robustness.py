"""Accuracy and false alarms on altered copies of the clips, and how honest the confidence is.

    python benchmarks/robustness.py CLIPS --jobs 2

Needs no extra packages. `footage.py` describes CLIPS.

J is DAVIS's, with no seed: the mean over a clip's frames, then over a group's clips. A false alarm
is a frame of a static clip with a label or a track.

Confidence is compared, by Spearman's rank correlation, with the J of its own track's mask on the
original clips. That track is the seeded one, or with no seed the one that covers most of the
truth. Frames without it are left out, and a clip in which either series is constant counts as 0.
"""

import argparse
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context

import cv2
import numpy as np
from scipy.stats import spearmanr
from tqdm import tqdm

from contour_tracker_ros import ContourTracker
from contour_tracker_ros.evaluation.metrics import jaccard
from footage import (
    SCORED,
    STATIC,
    Clip,
    Footage,
    add_clip_arguments,
    covering_id,
    find_clips,
    prepare_process,
    print_table,
)


def mirrored(footage: Footage) -> Footage:
    images = [cv2.flip(image, 1) for image in footage.images]
    return Footage(images, [mask[:, ::-1] for mask in footage.masks], footage.fps)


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
    copy: str
    seeded: bool = False


@dataclass(frozen=True)
class Outcome:
    score: float  # mean J; for a static clip, the share of frames with a false alarm
    pairs: list[tuple[float, float]]  # the confidence and J of the object's track, by frame


def measure(run: Run) -> Outcome:
    footage, tracker = COPIES[run.copy](run.clip.load()), ContourTracker()
    seed = footage.masks[0].astype(np.uint16) if run.seeded else None
    results = [
        tracker.update(image, index / footage.fps, seed=None if index else seed)
        for index, image in enumerate(footage.images)
    ]
    if run.clip.group == STATIC:
        return Outcome(float(np.mean([bool(r.tracks) or r.labels.any() for r in results])), [])
    seeded_id = covering_id(results[0].labels, footage.masks[0])
    scores, pairs = [], []
    for result, truth in zip(results[SCORED], footage.masks[SCORED], strict=True):
        wanted = seeded_id if run.seeded else covering_id(result.labels, truth)
        own = (result.labels == wanted) & (result.labels > 0)
        scores.append(jaccard(own if run.seeded else result.labels > 0, truth))
        pairs += [(t.confidence, jaccard(own, truth)) for t in result.tracks if t.id == wanted]
    return Outcome(float(np.mean(scores)), pairs)


def rank_correlation(pairs: list[tuple[float, float]]) -> float:
    if not pairs or not np.ptp(pairs, axis=0).all():
        return 0.0
    return float(spearmanr(*zip(*pairs, strict=True))[0])


def print_scores(outcomes: dict[Run, Outcome], clips: list[Clip], copies: list[str]) -> None:
    def row(title: str, members: list[Clip]) -> list[str]:
        means = [np.mean([outcomes[Run(clip, copy)].score for clip in members]) for copy in copies]
        if members[0].group == STATIC:
            return [f"{title}: false alarms", *(f"{mean:.1%}" for mean in means)]
        altered = (f"{mean:.3f} ({mean - means[0]:+.3f})" for mean in means[1:])
        return [f"{title}: J", f"{means[0]:.3f}", *altered]

    groups = {clip.group: [c for c in clips if c.group == clip.group] for clip in clips}
    if labelled := [clip for clip in clips if clip.group != STATIC]:
        groups["all labelled"] = labelled
    print_table(["Clip", *copies], [row(clip.name, [clip]) for clip in clips])
    print_table(["Group", *copies], [row(*group) for group in groups.items()])


def print_confidence(outcomes: dict[Run, Outcome], labelled: list[Clip]) -> None:
    rows = []
    for title, seeded in ("automatic", False), ("seeded", True):
        by_clip = [outcomes[Run(clip, "original", seeded)].pairs for clip in labelled]
        pooled = [pair for pairs in by_clip for pair in pairs]
        median = np.median([rank_correlation(pairs) for pairs in by_clip])
        rows.append([title, f"{rank_correlation(pooled):.2f}", f"{median:.2f}", str(len(pooled))])
    print_table(["Confidence against J", "Pooled", "Median clip", "Frames"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_clip_arguments(parser)
    parser.add_argument("--jobs", type=int, default=1, help="clips to track at a time")
    parser.add_argument(
        "--copies", nargs="+", choices=COPIES, default=COPIES, help="the originals always run"
    )
    arguments = parser.parse_args()
    clips = find_clips(arguments.clips, arguments.only)
    labelled = [clip for clip in clips if clip.group != STATIC]
    copies = list(dict.fromkeys(["original", *arguments.copies]))
    runs = [Run(clip, copy) for clip in clips for copy in copies]
    runs += [Run(clip, "original", seeded=True) for clip in labelled]

    prepare_process()  # compile once, rather than in every worker
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn"), prepare_process) as pool:
        finished = tqdm(pool.map(measure, runs), total=len(runs), unit="run", disable=None)
        outcomes = dict(zip(runs, finished, strict=True))
    print_scores(outcomes, clips, copies)
    if labelled:
        print_confidence(outcomes, labelled)


if __name__ == "__main__":
    try:
        main()
    except ValueError as error:
        sys.exit(str(error))
