"""What a robot gains from predicted places, and from masking movers for its odometry.

    python benchmarks/navigation.py CLIPS

It uses the robot clips that have movers, depth and poses. `footage.py` describes CLIPS.

Prediction: the median distance from a visible track's predicted place to the one that is measured
later, beside that from its present place. Odometry: the root mean square error in position of a
plain RGB-D odometry, against the clip's poses. The tracker that masks for it is given no poses.
"""

import argparse
import sys
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from contour_tracker_ros import ContourTracker, Result
from contour_tracker_ros.geometry.resampling import resized
from contour_tracker_ros.geometry.transforms import inverse, rigid
from contour_tracker_ros.io.messages.static_mask import static_mask
from footage import ROBOT, Footage, add_clip_arguments, find_clips, prepare_process, print_table

HORIZONS = 0.25, 0.5, 1.0, 1.5, 2.0  # s
CORNERS = 500
FEWEST_POINTS = 10


def prediction_errors(results: Iterable[Result], fps: float, seconds: float) -> np.ndarray:
    """Rows of the errors in metres with the velocity, and without it."""
    seen = [
        {each.id: each for each in result.tracks if each.position and each.state == "tracking"}
        for result in results
    ]
    frames, rows = max(round(seconds * fps), 1), []
    for now, later in zip(seen, seen[frames:], strict=False):
        for id in now.keys() & later.keys():
            way = np.subtract(later[id].position, now[id].position)
            rows.append([way - np.multiply(now[id].linear_velocity, frames / fps), way])
    return np.linalg.norm(np.reshape(rows, (-1, 2, 3)), axis=2)


def full_depths(footage: Footage) -> Iterator[np.ndarray]:
    size = footage.images[0].shape[1::-1]
    return (resized(each, *size) for each in footage.readings["depth"])


def static_depths(footage: Footage) -> Iterator[np.ndarray]:
    tracker = ContourTracker()
    for index, depth in enumerate(full_depths(footage)):
        tracker.update(footage.images[index], index / footage.fps, **footage.inputs(index, "depth"))
        yield depth * (static_mask(tracker.movers(), None) > 0)


def odometry_error(footage: Footage, depths: Iterable[np.ndarray]) -> float:
    """Corners with depth are followed into the next frame, and PnP with RANSAC gives the step."""
    greys = [cv2.cvtColor(each, cv2.COLOR_BGR2GRAY) for each in footage.images]
    camera, truth = footage.readings["camera"][0], footage.readings["pose"]
    pose, errors = truth[0], []
    for before, after, depth, true in zip(greys, greys[1:], depths, truth[1:], strict=False):
        corners = cv2.goodFeaturesToTrack(before, CORNERS, 0.01, 8, mask=(depth > 0).view(np.uint8))
        if corners is not None and len(corners) >= FEWEST_POINTS:
            ends, is_found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, None)
            starts, ends = corners[is_found > 0], ends[is_found > 0]
            metres = depth[starts[:, 1].astype(int), starts[:, 0].astype(int)] / 1000
            points = np.column_stack([camera.rays(starts), np.ones(len(starts))]) * metres[:, None]
            is_solved, turn, shift, _ = cv2.solvePnPRansac(
                points, ends, np.asarray(camera.matrix), None, reprojectionError=2
            )
            pose = pose @ inverse(rigid(np.append(turn, shift))) if is_solved else pose
        errors.append(np.sum((pose[:3, 3] - true[:3, 3]) ** 2))
    return float(np.sqrt(np.mean(errors)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_clip_arguments(parser)
    arguments = parser.parse_args()
    prepare_process()
    predictions, odometries = [], []
    for clip in find_clips(arguments.clips, arguments.only):
        if clip.group != ROBOT or not (clip.has_movers and clip.offers("all")):
            continue
        footage = clip.load()
        results = list(footage.track("all"))
        errors = (prediction_errors(results, footage.fps, each) for each in HORIZONS)
        cells = ["{:.2f} / {:.2f}".format(*np.median(e, axis=0)) if len(e) else "" for e in errors]
        predictions.append([clip.name, *cells])
        depths = full_depths(footage), static_depths(footage)
        odometries.append([clip.name, *(f"{odometry_error(footage, d):.2f}" for d in depths)])
    print_table(["Predicted / staying, m", *(f"{each:g} s" for each in HORIZONS)], predictions)
    print_table(["Odometry's error, m", "All depth", "Static depth"], odometries)


if __name__ == "__main__":
    try:
        main()
    except ValueError as error:
        sys.exit(str(error))
