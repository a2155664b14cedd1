"""CPU time and accuracy beside CSRT, CSRT with GrabCut, and morphological Chan-Vese.

    python benchmarks/speed.py CLIPS --only davis

Needs scikit-image, and an OpenCV with CSRT: Debian's or Ubuntu's python3-opencv, or
opencv-contrib-python-headless in place of opencv-python-headless. `footage.py` describes CLIPS.

All run on one thread, on the same decoded frames, and all but the automatic run get the first
mask. GrabCut and Chan-Vese work on a crop round the object, as this tracker does. CSRT's mask is
its box; "box J" compares bounding boxes, which is all that it aims at. The yardstick, for
comparing machines, is one medium-preset DIS optical flow on the same frames.
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np
from skimage.segmentation import morphological_chan_vese
from tqdm import tqdm

from contour_tracker_ros import ContourTracker
from contour_tracker_ros.evaluation.metrics import boundary_f, jaccard
from footage import (
    SCORED,
    STATIC,
    Footage,
    add_clip_arguments,
    covering_id,
    find_clips,
    prepare_process,
    print_table,
)
from stages import stopwatches

SETTLING_FRAMES = 10  # not timed, since the automatic run may have nothing to track yet
YARDSTICK_PAIRS = 5
CROP_MARGIN = 0.25  # of the box's longer side
GRABCUT_ITERATIONS = 1
CHAN_VESE_ITERATIONS = 10

Box = tuple[int, int, int, int]  # x, y, width, height


def contour_tracker(footage: Footage, seeded: bool) -> Iterator[np.ndarray]:
    tracker, seed = ContourTracker(), footage.masks[0].astype(np.uint16) if seeded else None
    labels = tracker.update(footage.images[0], 0.0, seed=seed).labels
    seeded_id = covering_id(labels, footage.masks[0])
    yield labels > 0
    for index, image in enumerate(footage.images[1:], 1):
        labels = tracker.update(image, index / footage.fps).labels
        yield (labels == seeded_id) & (labels > 0) if seeded else labels > 0


def csrt(footage: Footage) -> Iterator[np.ndarray]:
    tracker, first = cv2.TrackerCSRT_create(), footage.masks[0]
    tracker.init(footage.images[0], box_of(first))
    yield filled(box_of(first), first.shape)
    for image in footage.images[1:]:
        found, box = tracker.update(image)
        yield filled(box if found else (0, 0, 0, 0), first.shape)


def csrt_with_grabcut(footage: Footage) -> Iterator[np.ndarray]:
    cv2.setRNGSeed(0)
    for image, mask in zip(footage.images, csrt(footage), strict=True):
        crop = window(box_of(mask), CROP_MARGIN)
        if mask.any() and not mask.all():  # GrabCut needs samples of both sides
            classes = np.where(mask[crop], cv2.GC_PR_FGD, cv2.GC_BGD).astype(np.uint8)
            cv2.grabCut(
                image[crop], classes, None, None, None, GRABCUT_ITERATIONS, cv2.GC_INIT_WITH_MASK
            )
            mask[crop] = classes == cv2.GC_PR_FGD
        yield mask


def chan_vese(footage: Footage) -> Iterator[np.ndarray]:
    mask = footage.masks[0]
    yield mask
    for image in footage.images[1:]:
        mask = mask.copy()
        if mask.any():
            crop = window(box_of(mask), CROP_MARGIN)
            grey = cv2.cvtColor(image[crop], cv2.COLOR_BGR2GRAY)
            mask[crop] = morphological_chan_vese(grey, CHAN_VESE_ITERATIONS, mask[crop])
        yield mask


METHODS: dict[str, Callable[[Footage], Iterator[np.ndarray]]] = {
    "This tracker, automatic": partial(contour_tracker, seeded=False),
    "This tracker, seeded": partial(contour_tracker, seeded=True),
    "CSRT": csrt,
    "CSRT with GrabCut": csrt_with_grabcut,
    "Morphological Chan-Vese": chan_vese,
}


def box_of(mask: np.ndarray) -> Box:
    return cv2.boundingRect(mask.view(np.uint8))


def window(box: Box, margin: float = 0.0) -> tuple[slice, slice]:
    x, y, width, height = box
    pad = int(np.ceil(margin * max(width, height)))
    left, top, right, bottom = np.maximum([x - pad, y - pad, x + width + pad, y + height + pad], 0)
    return np.s_[top:bottom, left:right]


def filled(box: Box, shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape, bool)
    mask[window(box)] = True
    return mask


def timed(steps: Iterator[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """Each step's result, and its CPU seconds."""
    results, clock = [], [time.process_time()]
    for result in steps:
        results.append(result)
        clock.append(time.process_time())
    return results, np.diff(clock)


def yardstick(footage: Footage) -> float:
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    greys = [cv2.cvtColor(i, cv2.COLOR_BGR2GRAY) for i in footage.images[: YARDSTICK_PAIRS + 2]]
    _, seconds = timed(flow.calc(a, b, None) for a, b in zip(greys, greys[1:], strict=False))
    return float(seconds[1:].mean())  # the first call allocates


def accuracy(found: list[np.ndarray], truth: list[np.ndarray]) -> np.ndarray:
    """Mean J, F and J of the boxes."""
    scores = [
        (jaccard(*pair), boundary_f(*pair), jaccard(*(filled(box_of(m), m.shape) for m in pair)))
        for pair in zip(found[SCORED], truth[SCORED], strict=True)
    ]
    return np.mean(scores, axis=0)


def in_colour(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_clip_arguments(parser)
    parser.add_argument("--frames", type=int, help="use only so many frames of each clip")
    arguments = parser.parse_args()
    if not hasattr(cv2, "TrackerCSRT_create"):
        raise ValueError(f"OpenCV {cv2.__version__} as installed has no CSRT; see --help")
    clips = [clip for clip in find_clips(arguments.clips, arguments.only) if clip.group != STATIC]
    if not clips:
        raise ValueError("this benchmark needs labelled clips")

    prepare_process()
    seconds, scores, yardsticks = defaultdict(list), defaultdict(list), []
    by_stage, frames = Counter(), 0
    for clip in tqdm(clips, unit="clip", disable=None):
        whole, used = clip.load(), slice(arguments.frames)
        footage = Footage([in_colour(i) for i in whole.images[used]], whole.masks[used], whole.fps)
        if len(footage.images) <= SETTLING_FRAMES or not footage.masks[0].any():
            raise ValueError(
                f"{clip.name} needs over {SETTLING_FRAMES} frames, and an object in the first"
            )
        yardsticks.append(yardstick(footage))
        for name, method in METHODS.items():
            masks, costs = timed(method(footage))
            seconds[name].extend(costs[SETTLING_FRAMES:])
            scores[name].append(accuracy(masks, footage.masks))
        with stopwatches() as spent:
            frames += len(list(contour_tracker(footage, seeded=False)))
        by_stage.update(spent)

    unit, rows = np.mean(yardsticks), []
    for name, costs in seconds.items():
        mean, tail = np.mean(costs), np.percentile(costs, 99)
        times = f"{mean * 1e3:.1f}", f"{tail * 1e3:.1f}", f"{mean / unit:.2f}"
        rows.append([name, *times, *(f"{each:.3f}" for each in np.mean(scores[name], axis=0))])
    print(f"Clips: {len(clips)}. OpenCV {cv2.__version__}. Yardstick: {unit * 1e3:.1f} ms.\n")
    print_table(["Method", "Mean ms", "99th percentile", "Yardsticks", "J", "F", "Box J"], rows)
    rows = [[stage, f"{spent / frames * 1e3:.1f}"] for stage, spent in by_stage.items()]
    print_table(["Stage of the automatic run", "Mean ms"], rows)


if __name__ == "__main__":
    try:
        main()
    except ValueError as error:
        sys.exit(str(error))
