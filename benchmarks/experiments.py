"""Repeat the papers' experiments, and measure what each part of the tracker is worth.

    python benchmarks/experiments.py CLIPS --jobs 2

It needs scikit-image. `footage.py` describes CLIPS, and `variants.py` what is exchanged. The runs
use the first frames of each labelled clip, with the camera alone and no seed. J is the mean over a
clip's frames, then over the clips. A change's standard error is taken over the clips too, and a
change of under twice that may well be chance.
"""

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from skimage.segmentation import morphological_chan_vese

from contour_tracker_ros.bootstrap import extraction
from contour_tracker_ros.evaluation.scoring.metrics import dice, jaccard
from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.models import shape_memory
from contour_tracker_ros.proposals import Proposals
from footage import (
    SCORED,
    Clip,
    add_clip_arguments,
    covering_id,
    find_clips,
    map_jobs,
    positive,
    print_table,
)
from variants import CUES, DEFAULT, DESIGNS, MEMORIES, Comparison
from wall import recovery_score

FRAMES = 40
CHAN_VESE_ITERATIONS = 10
USEFULNESS_FRAMES = 5, 10, 20, 40  # counted from 1
WALL_SEEDS = 0, 1, 2
MEMORY_PIXELS = 28_000  # of the window on which a true mask is normalised

Figures = dict[tuple[str, str], np.ndarray]  # one clip's means, by table and row


def extractions(frame: Frame, proposals: Proposals, mask: np.ndarray) -> Iterator[tuple[str, list]]:
    """Dice, sensitivity and milliseconds of each method, from the hull that is on the object."""
    truth = cv2.resize(mask.astype(np.float32), frame.grey.shape[::-1]) > 0.5
    if not (region := covering_id(proposals.regions, truth)):
        return
    hull = proposals.regions == region
    for name in "The hull itself", "SB-FB", "MB-FB", "Chan-Vese":
        began = time.process_time()
        shape = extracted(name, frame, hull)
        spent = time.process_time() - began
        yield name, [dice(shape, truth), (shape & truth).sum() / truth.sum(), spent * 1e3]


def extracted(method: str, frame: Frame, hull: np.ndarray) -> np.ndarray:
    if method == "Chan-Vese":
        x, y, width, height = cv2.boundingRect(hull.view(np.uint8))
        margin, shape = extraction.WIDENING + extraction.BAND, np.zeros_like(hull)
        rows = slice(max(y - margin, 0), y + height + margin)
        crop = rows, slice(max(x - margin, 0), x + width + margin)
        shape[crop] = morphological_chan_vese(frame.grey[crop], CHAN_VESE_ITERATIONS, hull[crop])
        return shape
    if method.endswith("-FB"):
        shape = extraction.extract(frame.small, hull, method.lower().replace("-", "_"))
        return np.zeros_like(hull) if shape is None else shape
    return hull


def true_shapes(masks: list[np.ndarray]) -> np.ndarray:
    grid = Window(0.0, 0.0, 1.0, *masks[0].shape[::-1])
    outlines = [Silhouette.of_mask(mask, grid, MEMORY_PIXELS) for mask in masks if mask.any()]
    return np.array([shape_memory.normalised(each).round() for each in outlines])


def usefulness(remembered: list[np.ndarray], truths: np.ndarray) -> float:
    """Chiverton's (34): the remembered shapes' mean best Dice with any true shape of the clip."""
    shapes = np.array(remembered, np.float32)
    return float(np.mean([shape_memory.dice(truths, shape[None]).max() for shape in shapes]))


def measure(clip: Clip, frames: int) -> Figures:
    footage, comparison = clip.load(frames), Comparison(DESIGNS | CUES | MEMORIES)
    truths, series = true_shapes(footage.masks), defaultdict(list)
    for index, (frame, proposals, results) in enumerate(comparison.run(footage)):
        mask = footage.masks[index]
        if index in range(len(footage.masks))[SCORED]:
            for name, result in results.items():
                series["J", name].append(jaccard(result.labels > 0, mask))
        for name, row in extractions(frame, proposals, mask):
            series["extraction", name].append(row)
        if index + 1 in USEFULNESS_FRAMES:
            own = covering_id(results[DEFAULT].labels, mask)
            if remembered := comparison.trackers[DEFAULT].remembered_shapes().get(own):
                series["usefulness", str(index + 1)].append(usefulness(remembered, truths))
    return {key: np.mean(values, axis=0) for key, values in series.items()}


def behind_the_wall(name: str) -> float:
    return float(np.mean([recovery_score(MEMORIES[name], seed) for seed in WALL_SEEDS]))


def by_row(by_clip: list[Figures], table: str) -> dict[str, np.ndarray]:
    """The figures of each row of a table, from the clips that have any."""
    keys = dict.fromkeys(key for each in by_clip for key in each if key[0] == table)
    return {key[1]: np.array([each[key] for each in by_clip if key in each]) for key in keys}


def print_figures(by_clip: list[Figures], wall: dict[str, float]) -> None:
    means = {name: each.mean(axis=0) for name, each in by_row(by_clip, "extraction").items()}
    rows = [[name, f"{a:.3f}", f"{b:.3f}", f"{ms:.1f}"] for name, (a, b, ms) in means.items()]
    print_table(["Shape extraction", "Dice", "Sensitivity", "ms"], rows)

    overlaps, rows = by_row(by_clip, "J"), []
    for name in DEFAULT, *DESIGNS, *CUES:
        changes = overlaps[name] - overlaps[DEFAULT]
        error = f"{changes.std(ddof=1) / len(changes) ** 0.5:.3f}" if len(changes) > 1 else ""
        rows.append([name, f"{overlaps[name].mean():.3f}", f"{changes.mean():+.3f}", error])
    print_table(["Tracker", "J", "Change", "Standard error"], rows)

    rows = [[name, f"{overlaps[name].mean():.3f}", f"{wall[name]:.3f}"] for name in MEMORIES]
    print_table(["Shapes from", "J on the clips", "Whole shape behind the wall"], rows)

    useful = sorted(by_row(by_clip, "usefulness").items(), key=lambda item: int(item[0]))
    rows = [[number, f"{values.mean():.3f}", str(len(values))] for number, values in useful]
    print_table(["Frame", "Usefulness", "Clips"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_clip_arguments(parser)
    parser.add_argument("--frames", type=positive, default=FRAMES, help="used of each clip")
    parser.add_argument("--jobs", type=positive, default=1, help="clips to work on at a time")
    arguments = parser.parse_args()
    clips = [clip for clip in find_clips(arguments.clips, arguments.only) if clip.labelled]
    if not clips or arguments.frames < 3:
        raise ValueError("the experiments need labelled clips, and three frames of each")

    by_clip = map_jobs(partial(measure, frames=arguments.frames), clips, arguments.jobs)
    wall = map_jobs(behind_the_wall, list(MEMORIES), arguments.jobs)
    print_figures(by_clip, dict(zip(MEMORIES, wall, strict=True)))


if __name__ == "__main__":
    try:
        main()
    except ValueError as error:
        sys.exit(str(error))
