"""Plays labelled clips through both nodes: delivery, latency, and J beside the J in one process.

    .venv-robot/bin/python benchmarks/live_clips.py CLIPS --only davis --rate 15

A frame whose mask never came scores 0. Frames keep their clip's stamps at any rate.
"""

import argparse
import sys

import numpy as np

from contour_tracker_ros import ContourTracker
from contour_tracker_ros.evaluation.metrics import jaccard
from contour_tracker_ros.io.decoding import decode_labels
from footage import (
    SCORED,
    STATIC,
    Footage,
    add_clip_arguments,
    find_clips,
    prepare_process,
    print_table,
)
from live_camera import Delivery, LiveCamera, add_transport_arguments, as_messages, live_camera


def in_process_j(footage: Footage) -> float:
    tracker = ContourTracker()
    scores = [
        jaccard(tracker.update(image, index / footage.fps).labels > 0, truth)
        for index, (image, truth) in enumerate(zip(footage.images, footage.masks, strict=True))
    ]
    return float(np.mean(scores[SCORED]))


def live_j(camera: LiveCamera, footage: Footage, rate: float) -> tuple[Delivery, float]:
    camera.reset()
    frames = [(frame, i / footage.fps) for i, frame in enumerate(as_messages(footage.images))]
    delivery = camera.play(frames, rate, keep_masks=True)
    scores = [
        jaccard(decode_labels(delivery.masks[index]) > 0, truth) if index in delivery.masks else 0
        for index, truth in enumerate(footage.masks)
    ]
    return delivery, float(np.mean(scores[SCORED]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_clip_arguments(parser)
    parser.add_argument("--rate", type=float, default=15.0, help="frames a second (default 15)")
    add_transport_arguments(parser)
    arguments = parser.parse_args()
    clips = [clip for clip in find_clips(arguments.clips, arguments.only) if clip.group != STATIC]
    prepare_process()
    rows, scores, latencies, sent = [], [], [], 0
    with live_camera(arguments) as camera:
        for clip in clips:
            print(clip.name, file=sys.stderr)
            footage = clip.load()
            delivery, live = live_j(camera, footage, arguments.rate)
            scores.append((live, in_process_j(footage)))
            rows.append([clip.name, *delivery.cells(), *(f"{j:.3f}" for j in scores[-1])])
            latencies += delivery.latencies.values()
            sent += delivery.sent
    overall = Delivery(sent, dict(enumerate(latencies)), {})
    rows.append(["all", *overall.cells(), *(f"{j:.3f}" for j in np.mean(scores, axis=0))])
    print_table([f"at {arguments.rate:g} Hz", *Delivery.COLUMNS, "live J", "in-process J"], rows)


if __name__ == "__main__":
    try:
        main()
    except ValueError as error:
        sys.exit(str(error))
