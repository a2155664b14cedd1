"""How well a live run's agreement with a hindsight run foretells its true J.

    python benchmarks/agreement.py CLIPS [--only NAME ...] [--jobs N]

Each labelled clip is tracked with and without `--hindsight`. The agreement is the J that
`eval LIVE --truth HINDSIGHT` prints, which needs no labels.
"""

import argparse
import contextlib
import io
import tempfile
from pathlib import Path

import numpy as np

from accuracy import rank_correlation
from contour_tracker_ros import cli
from contour_tracker_ros.evaluation.runs import Run, load_run, load_run_truth
from contour_tracker_ros.evaluation.scoring.pairing import pair_frames
from contour_tracker_ros.evaluation.scoring.scores import score_clip
from contour_tracker_ros.evaluation.series import Truth, load_truth
from footage import Clip, add_clip_arguments, find_clips, map_jobs, positive, print_table


def measure(clip: Clip) -> tuple[float, float]:
    """The live run's J against the hindsight run, and against the labels."""
    with tempfile.TemporaryDirectory() as scratch:
        live, hindsight = Path(scratch, "live"), Path(scratch, "hindsight")
        _track(clip, live)
        _track(clip, hindsight, "--hindsight")
        run = load_run(live)
        return _j(run, load_run_truth(hindsight)), _j(run, load_truth(clip.folder / "masks"))


def _track(clip: Clip, out: Path, *options: str) -> None:
    if (rate := clip.folder / "fps").exists():
        options += "--fps", rate.read_text("utf-8-sig").strip()
    with contextlib.redirect_stdout(io.StringIO()):
        if cli.main(["track", str(clip.folder / "frames"), "--out", str(out), *options]):
            raise ValueError(f"{clip.name} could not be tracked")


def _j(run: Run, truth: Truth) -> float:
    return score_clip(pair_frames(run, truth)[0], truth.convention).summary.j_mean


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_clip_arguments(parser)
    parser.add_argument("--jobs", type=positive, default=1, metavar="N")
    arguments = parser.parse_args()
    try:
        clips = [clip for clip in find_clips(arguments.clips, arguments.only) if clip.labelled]
        if not clips:
            raise ValueError("none of these clips is labelled")
        scores = np.array(map_jobs(measure, clips, arguments.jobs))
    except ValueError as error:
        parser.error(str(error))
    rows = zip([*(clip.name for clip in clips), "(mean)"], [*scores, scores.mean(0)], strict=True)
    print_table(
        ["Clip", "Agreement", "True J"], [[name, f"{a:.3f}", f"{j:.3f}"] for name, (a, j) in rows]
    )
    print(f"Rank correlation over {len(clips)} clips: {rank_correlation(scores.tolist()):.2f}")


if __name__ == "__main__":
    main()
