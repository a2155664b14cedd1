"""Repeat the papers' experiments, and measure what each part of the tracker is worth.

    python benchmarks/experiments.py CLIPS --jobs 2

Needs scikit-image. `footage.py` describes CLIPS, and `variants.py` what is exchanged.
No run gets a seed. J is the mean over a clip's frames, then over the clips.
"""

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import cv2
import numpy as np
from skimage.segmentation import morphological_chan_vese
from tqdm import tqdm

from contour_tracker_ros import ContourTracker, Settings
from contour_tracker_ros.bootstrap import extraction
from contour_tracker_ros.bootstrap.bootstrapper import Bootstrapper
from contour_tracker_ros.evaluation.metrics import dice, jaccard
from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.intake import Intake
from contour_tracker_ros.models import shape_memory
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.tracks.tracker import Tracker
from footage import (
    SCORED,
    STATIC,
    Clip,
    add_clip_arguments,
    covering_id,
    find_clips,
    prepare_process,
    print_table,
)
from variants import CUES, DESIGNS, MEMORIES, Variant
from wall import recovery_score

CHAN_VESE_ITERATIONS = 10
USEFULNESS_FRAMES = 5, 10, 20, 40
WALL_SEEDS = 0, 1, 2
MEMORY_PIXELS = 28_000  # of the window on which a true mask is normalised

Inputs = list[tuple[Frame, Proposals]]
Figures = dict[tuple[str, str], list[float]]  # by table and row


def bootstrapped(images: list[np.ndarray], fps: float) -> Inputs:
    """The variants differ only in the tracker, so they share the bootstrapper's work."""
    intake, bootstrapper = Intake(Settings()), Bootstrapper(Settings())
    frames = [intake.prepare(image, index / fps) for index, image in enumerate(images)]
    return [(frame, bootstrapper.update(frame)) for frame in frames]


def tracking_score(variant: Variant, inputs: Inputs, masks: list[np.ndarray]) -> float:
    with variant() as settings:
        tracker = Tracker(settings)
        found = [tracker.update(*each).labels > 0 for each in inputs]
    return float(np.mean(list(map(jaccard, found[SCORED], masks[SCORED]))))


def extractions(inputs: Inputs, masks: list[np.ndarray]) -> Iterator[tuple[str, list[float]]]:
    """Dice, sensitivity and milliseconds of each method, from the hull that is on the object."""
    for (frame, proposals), mask in zip(inputs, masks, strict=True):
        truth = cv2.resize(mask.astype(np.float32), frame.grey.shape[::-1]) > 0.5
        if not (region := covering_id(proposals.regions, truth)):
            continue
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


def usefulness(images: list[np.ndarray], masks: list[np.ndarray], fps: float) -> dict[int, float]:
    """Chiverton's (34): the remembered shapes' mean best Dice with any true shape of the clip."""
    grid = Window(0, 0, 1, *masks[0].shape[::-1])
    outlines = [Silhouette.of_mask(mask, grid, MEMORY_PIXELS) for mask in masks if mask.any()]
    truths = np.array([shape_memory.normalised(each).round() for each in outlines])
    tracker, found = ContourTracker(), {}
    for index, image in enumerate(images[: max(USEFULNESS_FRAMES) + 1]):
        own = covering_id(tracker.update(image, index / fps).labels, masks[index])
        if own and index in USEFULNESS_FRAMES:
            shapes = np.array(tracker.tracker.remembered_shapes()[own], np.float32)
            found[index] = float(np.mean([shape_memory.dice(truths, s).max() for s in shapes]))
    return found


def measure(clip: Clip) -> Figures:
    footage = clip.load()
    inputs = bootstrapped(footage.images, footage.fps)
    figures: Figures = {
        (table, name): [tracking_score(variant, inputs, footage.masks)]
        for table, variants in (("design", DESIGNS | CUES), ("memory", MEMORIES))
        for name, variant in variants.items()
    }
    by_method = defaultdict(list)
    for name, row in extractions(inputs, footage.masks):
        by_method[name].append(row)
    figures |= {("extraction", name): list(np.mean(rows, 0)) for name, rows in by_method.items()}
    by_frame = usefulness(footage.images, footage.masks, footage.fps)
    return figures | {("usefulness", str(index)): [value] for index, value in by_frame.items()}


def behind_the_wall(name: str) -> float:
    return float(np.mean([recovery_score(MEMORIES[name], seed) for seed in WALL_SEEDS]))


def print_figures(by_clip: list[Figures], wall: dict[str, float]) -> None:
    def means(table: str) -> dict[str, np.ndarray]:
        keys = dict.fromkeys(key for each in by_clip for key in each if key[0] == table)
        return {k[1]: np.mean([each[k] for each in by_clip if k in each], axis=0) for k in keys}

    rows = [
        [n, f"{a:.3f}", f"{b:.3f}", f"{ms:.1f}"] for n, (a, b, ms) in means("extraction").items()
    ]
    print_table(["Shape extraction", "Dice", "Sensitivity", "ms"], rows)
    designs = means("design")
    rows = [[n, f"{j:.3f}", f"{j - designs['Default'][0]:+.3f}"] for n, (j,) in designs.items()]
    print_table(["Tracker", "J", "Change"], rows)
    rows = [[name, f"{j:.3f}", f"{wall[name]:.3f}"] for name, (j,) in means("memory").items()]
    print_table(["Shapes from", "J on the clips", "Whole shape behind the wall"], rows)
    useful = sorted(means("usefulness").items(), key=lambda item: int(item[0]))
    print_table(["Frame", "Usefulness"], [[index, f"{value:.3f}"] for index, (value,) in useful])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_clip_arguments(parser)
    parser.add_argument("--jobs", type=int, default=1, help="clips to work on at a time")
    arguments = parser.parse_args()
    clips = [clip for clip in find_clips(arguments.clips, arguments.only) if clip.group != STATIC]
    if not clips:
        raise ValueError("the experiments need labelled clips")

    prepare_process()  # compile once, rather than in every worker
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn"), prepare_process) as pool:
        by_clip = list(tqdm(pool.map(measure, clips), total=len(clips), unit="clip", disable=None))
        wall = dict(zip(MEMORIES, pool.map(behind_the_wall, MEMORIES), strict=True))
    print_figures(by_clip, wall)


if __name__ == "__main__":
    try:
        main()
    except ValueError as error:
        sys.exit(str(error))
