"""`contour-tracker track`, and the tracking loop that the other commands share."""

import argparse
import itertools
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from contour_tracker_ros.bootstrap.bootstrapper import Bootstrapper
from contour_tracker_ros.cli.process import deferred_interrupt, load_kernels, tell
from contour_tracker_ros.cli.timings import Timings
from contour_tracker_ros.intake import Intake
from contour_tracker_ros.io.masks import read_seed
from contour_tracker_ros.io.parameters import load_settings
from contour_tracker_ros.io.results import RUN, RunWriter, check_run_folder
from contour_tracker_ros.io.sources import Source, open_source
from contour_tracker_ros.io.step import Step
from contour_tracker_ros.prompt import Seed
from contour_tracker_ros.scene_motion.estimator import SceneMotionEstimator
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.tracks.tracker import Tracker


def run(arguments: argparse.Namespace) -> None:
    settings = load_settings(arguments.params, arguments.set)
    seed = read_seed(arguments.seed) if arguments.seed else None
    inputs = [path for path in (arguments.input, arguments.seed) if path]
    check_run_folder(arguments.out, arguments.overwrite, inputs)
    source = open_source(arguments.input, arguments.topic, arguments.fps)
    load_kernels(settings)
    early = list(source.warnings)
    _warn(early)  # while there is time to stop
    try:
        details = track_source(source, arguments.out, settings, seed, arguments.write_bag)
    finally:
        _warn([warning for warning in source.warnings if warning not in early])
    if source.skipped:
        name, cause = next(iter(source.skipped.items()))
        tell(f"warning: {len(source.skipped)} skipped (see {RUN}), such as frame {name}: {cause}")
    print(summary_line(details) + (f", from {source.topic}" if source.topic else ""))
    print(f"The results are in {arguments.out}")


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        tell(f"warning: {warning}")


def summary_line(details: dict[str, Any]) -> str:
    frames, tracks = (
        f"{details[noun]} {noun[:-1] if details[noun] == 1 else noun}"
        for noun in ("frames", "tracks")
    )
    return f"{tracks} in {frames}, {details['timings_ms']['total']['mean']} ms a frame"


def track_source(
    source: Source,
    folder: Path,
    settings: Settings,
    seed: np.ndarray | None = None,
    write_bag: bool = False,
    show_progress: bool = True,
) -> dict[str, Any]:
    """Track every frame into a checked folder, and return what its run.json says."""
    timings = Timings()
    ids: set[int] = set()
    steps = _steps(source, settings, seed, timings)
    # Earlier results stay until a frame has shown that the input and the seed are usable.
    first = next(steps, None)
    if first is None:
        causes = [f"frame {name}: {cause}" for name, cause in source.skipped.items()][:1]
        raise ValueError("; ".join([f"{source.path} has no usable frame", *causes]))
    height, width = first.image.shape[:2]
    details: dict[str, Any] = {
        "input": source.path and str(source.path.resolve()),
        "topic": source.topic,
        "size": (width, height),
        "fps": round(source.fps, 3),
        "seeded": seed is not None,
        "settings": asdict(settings),
    }
    hidden = None if show_progress else True  # None leaves the bar out of logs and pipes
    with (
        deferred_interrupt() as checkpoint,
        RunWriter(folder, details, (width, height), source.fps, write_bag) as writer,
        tqdm(total=source.count, unit=" frames", leave=False, disable=hidden) as progress,
    ):
        try:
            for step in itertools.chain([first], steps):
                checkpoint()
                writer.write(step)
                ids.update(track.id for track in step.result.tracks)
                progress.set_postfix(tracks=len(step.result.tracks), refresh=False)
                progress.update()
        finally:
            details["tracks"] = len(ids)
            details["timings_ms"] = timings.summary()
            details["skipped"] = [{"name": n, "cause": c} for n, c in source.skipped.items()]
            details["warnings"] = source.warnings
    return details | {"frames": writer.frames}


def _steps(
    source: Source, settings: Settings, seed: np.ndarray | None, timings: Timings
) -> Iterator[Step]:
    """What `ContourTracker.update` does, with the stages timed and their products kept."""
    intake, bootstrapper, tracker = Intake(settings), Bootstrapper(settings), Tracker(settings)
    estimator = SceneMotionEstimator()
    for item in source:
        if seed is not None and source.skipped:
            name, cause = next(iter(source.skipped.items()))
            raise ValueError(f"the seed is for the first frame, but {name} is unreadable: {cause}")
        seeds = [] if seed is None else [Seed.checked(seed, item.image.shape[:2])]
        with timings.measure("total"):
            try:
                frame = intake.prepare(item.image, item.stamp)
            except ValueError as error:
                source.skipped[item.name] = str(error)
                continue
            with timings.measure("bootstrapper"):
                motion = estimator.update(frame, tracker.movers())
                proposals = bootstrapper.update(frame, motion)
            with timings.measure("tracker"):
                result = tracker.update(frame, motion, proposals, seeds)
        seed = None
        regions, shapes = frame.enlarge(proposals.regions), frame.enlarge(proposals.shapes)
        yield Step(item, frame.image, result, tracker.remembered_shapes(), regions, shapes)
