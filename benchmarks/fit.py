"""Fit the weights of segmentation/evidence.py in the closed loop, and report on held-out clips.

    python benchmarks/fit.py CLIPS --held-out boat bus --steps 400

Each step tracks a few clips twice, with all weights nudged in opposite random directions, and moves
towards the better run (SPSA). So a cue is judged by what it does to later frames too. The script
prints the weights and changes no file. `footage.py` describes CLIPS.
"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
from tqdm import trange

from contour_tracker_ros import Settings
from contour_tracker_ros.bootstrap.bootstrapper import Bootstrapper
from contour_tracker_ros.evaluation.scoring.metrics import jaccard
from contour_tracker_ros.intake import Intake
from contour_tracker_ros.prompt import Seed
from contour_tracker_ros.scene_motion.estimator import SceneMotionEstimator
from contour_tracker_ros.segmentation import evidence
from contour_tracker_ros.tracker import Tracker
from footage import Clip, add_clip_arguments, find_clips, prepare_process, print_table
from robot_scores import UNSCORED

FIXED = "contrast", "surface", "rival", "taken"  # cues that are silent on these clips
SCALARS = "PRIOR", "MOTION_BAR", "NEWBORN_BAR"
NUDGE = 0.07, 0.12  # added to each weight, and its share
RATE = 4.0  # nudges of step for each unit of J between the two runs
MOST_DIFFERENCE = 0.03  # of J; more is a birth that failed by chance, and no slope
SEEDED_SHARE = 0.3

Weights = dict[tuple[str, int], float]


@dataclass(frozen=True)
class Recording:
    """What the tracker is given for a clip. The weights hardly change it."""

    inputs: list[tuple]
    masks: list  # a robot clip has None for frames that are not scored
    robot: bool

    def score(self, seeded: bool) -> float:
        tracker, overlaps, seeded = Tracker(Settings()), [], seeded and not self.robot
        for index, (inputs, truth) in enumerate(zip(self.inputs, self.masks, strict=True)):
            seeds = [Seed(truth)] if seeded and not index else []
            labels = tracker.update(*inputs, seeds).labels
            if index and truth is not None and (truth.any() or not self.robot):
                found, scored = labels == 1 if seeded else labels > 0, truth != UNSCORED
                overlaps.append(jaccard(found & scored, (truth > 0) & scored))
        return float(np.mean(overlaps))


def record(clip: Clip, frames: int) -> Recording:
    """A robot clip is taken whole, and with its images alone."""
    footage, settings, inputs = clip.load(frames if clip.labelled else None), Settings(), []
    intake, estimator = Intake(settings), SceneMotionEstimator()
    bootstrapper, tracker = Bootstrapper(settings), Tracker(settings)
    for index, image in enumerate(footage.images):
        frame = intake.prepare(image, index / footage.fps)
        motion = estimator.update(frame, tracker.movers())
        inputs.append((frame, motion, bootstrapper.update(frame, motion)))
        tracker.update(*inputs[-1])
    return Recording(inputs, footage.masks, not clip.labelled)


def shipped() -> Weights:
    """A weight of zero stays zero."""
    cues = {(cue, k): w[k] for cue, w in evidence.WEIGHTS.items() for k in (0, 1) if w[k]}
    scalars = {(name, 0): getattr(evidence, name) for name in SCALARS}
    return {key: value for key, value in cues.items() if key[0] not in FIXED} | scalars


@contextmanager
def using(weights: Weights) -> Iterator[None]:
    cues = {
        cue: tuple(weights.get((cue, k), pair[k]) for k in (0, 1))
        for cue, pair in evidence.WEIGHTS.items()
    }
    with patch.multiple(evidence, WEIGHTS=cues, **{name: weights[name, 0] for name in SCALARS}):
        yield


def fit(recordings: list[Recording], steps: int) -> Weights:
    """The mean of the second half of the path, since single steps are noisy."""
    start, random, path = shipped(), np.random.default_rng(0), []
    values = np.array(list(start.values()))
    nudges = NUDGE[0] + NUDGE[1] * values
    for step in trange(steps, disable=None):
        recording, seeded = recordings[step % len(recordings)], random.random() < SEEDED_SHARE
        nudge, scores = nudges * random.choice([-1, 1], len(values)), []
        for trial in values + nudge, values - nudge:
            with using(dict(zip(start, trial.clip(0).tolist(), strict=True))):
                scores.append(recording.score(seeded))
        difference = np.clip(scores[0] - scores[1], -MOST_DIFFERENCE, MOST_DIFFERENCE)
        values = (values + RATE * difference * nudge).clip(0)
        path.append(values)
    return dict(zip(start, np.mean(path[steps // 2 :], axis=0).round(2).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_clip_arguments(parser)
    parser.add_argument("--held-out", nargs="+", required=True, metavar="NAME")
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--frames", type=int, default=60, help="of each labelled clip")
    arguments = parser.parse_args()
    held = [clip for clip in find_clips(arguments.clips, arguments.held_out) if clip.labelled]
    found = find_clips(arguments.clips, arguments.only)
    rest = [clip for clip in found if (clip.labelled or clip.has_movers) and clip not in held]
    if not (rest and held) or arguments.steps < 1:
        raise ValueError("the fit needs a step, and labelled clips both to fit on and to hold out")

    prepare_process()
    groups = [[record(clip, arguments.frames) for clip in clips] for clips in (rest, held)]
    before, after, rows = shipped(), fit(groups[0], arguments.steps), []
    sides = {key: "" if key[0] in SCALARS else ("against", "for")[key[1]] for key in before}
    table = [[key[0], sides[key], str(before[key]), str(after[key])] for key in before]
    print_table(["Weight", "Side", "Shipped", "Fitted"], table)
    for name, weights in ("Shipped", before), ("Fitted", after):
        with using(weights):
            means = [
                np.mean([r.score(s) for r in group]) for group in groups for s in (False, True)
            ]
        rows.append([name, *(f"{mean:.3f}" for mean in means)])
    print_table(["J", "Fitted on", "Seeded", "Held out", "Seeded"], rows)


if __name__ == "__main__":
    try:
        main()
    except ValueError as error:
        sys.exit(str(error))
