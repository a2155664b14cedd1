"""What the setting `sensitivity` trades, from the images alone.

    python benchmarks/sensitivity.py CLIPS --jobs 2

It needs no extra packages. `footage.py` describes CLIPS. Clips with movers give the overlap J of
all that is outlined, over the frames that show one. Clips without give the share of frames that
have a track. Both are means by clip.
"""

import argparse

import numpy as np

from contour_tracker_ros import ContourTracker, Settings
from contour_tracker_ros.evaluation.scoring.metrics import jaccard
from footage import ROBOT, Clip, add_clip_arguments, find_clips, map_jobs, positive, print_table
from robot_scores import UNSCORED


def measure(job: tuple[Clip, float, int | None]) -> float:
    """J, or the share of frames with a false alarm."""
    clip, sensitivity, frames = job
    footage, tracker, figures = (
        clip.load(frames),
        ContourTracker(Settings(sensitivity=sensitivity)),
        [],
    )
    for index, image in enumerate(footage.images):
        result = tracker.update(image, index / footage.fps)
        if not clip.has_movers:
            figures.append(float(bool(result.tracks)))
        elif (truth := footage.masks[index]) is not None:
            scored = truth != UNSCORED
            if (movers := (truth > 0) & scored).any():
                figures.append(jaccard((result.labels > 0) & scored, movers))
    return float(np.mean(figures or [np.nan]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_clip_arguments(parser)
    parser.add_argument("--values", type=float, nargs="+", default=[0, 0.25, 0.5, 0.75, 1])
    parser.add_argument("--frames", type=positive, help="only the first so many of each clip")
    parser.add_argument("--jobs", type=positive, default=1)
    arguments = parser.parse_args()
    clips = find_clips(arguments.clips, arguments.only)
    columns = {
        "J, labelled clips": [each.labelled for each in clips],
        "J, robot clips": [each.group == ROBOT and each.has_movers for each in clips],
        "Frames with a false track": [not each.has_movers for each in clips],
    }
    rows = []
    for value in arguments.values:
        jobs = [(clip, value, arguments.frames) for clip in clips]
        figures = np.array(map_jobs(measure, jobs, arguments.jobs))
        cells = [
            f"{np.nanmean(figures[each]):.3f}" if any(each) else "" for each in columns.values()
        ]
        rows.append([f"{value:g}", *cells])
    print_table(["`sensitivity`", *columns], rows)


if __name__ == "__main__":
    main()
