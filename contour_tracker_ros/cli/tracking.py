"""The tracking loop that the commands share."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from contour_tracker_ros.cli.interrupts import deferred_interrupt, exit_on_interrupt
from contour_tracker_ros.cli.process import tell
from contour_tracker_ros.cli.session import Session
from contour_tracker_ros.io.files.prompts import PromptFile
from contour_tracker_ros.io.masks.seeds import Seeds
from contour_tracker_ros.io.run.results import replacing_run
from contour_tracker_ros.io.run.step import Step
from contour_tracker_ros.io.run.writer import RunWriter
from contour_tracker_ros.io.sources import Source
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.warmup import warm_up

BEFORE_HINDSIGHT = "it is still running or was stopped, so these results are without hindsight"


def load_kernels(settings: Settings) -> None:
    """Call this before anything is written, since Ctrl-C here ends the process on the spot."""
    with exit_on_interrupt():
        warm_up(settings, tell)


def track_source(
    source: Source,
    folder: Path,
    settings: Settings,
    seeds: Seeds | None = None,
    write_bag: bool = False,
    show_progress: bool = True,
    *,
    prompts: PromptFile | None = None,
    debug: bool = False,
    hindsight: bool = False,
    options: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Track every frame into a checked folder, and return what its run.json says.

    `options` are recorded there, so that a later command can tell whether it asks for the same.
    """
    session = Session(source, settings, seeds or Seeds(), prompts, debug, write_bag)
    steps = session.steps()
    # Nothing is written until a frame has shown that the input and the seed are usable.
    first = next(steps, None)
    if first is None:
        causes = [f"frame {name}: {cause}" for name, cause in source.skipped.items()][:1]
        raise ValueError("; ".join([f"{source.path} has no usable frame", *causes]))
    height, width = first.image.shape[:2]
    details: dict[str, Any] = {
        "input": source.path and str(source.path.resolve()),
        "topic": source.topic,
        "first_name": source.first_name,
        **source.origins,
        "size": (width, height),
        "fps": round(source.fps, 3),
        "seeded": seeds is not None,
        "debug": debug,
        "hindsight": False,
        "options": options or {},
        "settings": asdict(settings),
        "warnings": source.warnings,
    }
    write = partial(_write, session=session, fps=source.fps, write_bag=write_bag)
    with deferred_interrupt() as checkpoint, replacing_run(folder) as target:
        progress = partial(_progress, checkpoint, show_progress)
        forward = progress(itertools.chain([first], steps), "Tracking", source.count)
        if not hindsight:
            return write(forward, target, details)
        from contour_tracker_ros.hindsight.passes import Passes  # needs lz4

        # The first pass is written as a run, so that a stop loses none of it.
        target.mkdir(parents=True, exist_ok=True)
        with closing(Passes(target, session)) as passes:
            frames = write(passes.recorded(forward), target, details, BEFORE_HINDSIGHT)["frames"]
            for _ in progress(passes.backward(), "Tracking backwards", frames):
                pass
            with replacing_run(target) as final:
                steps = progress(passes.smoothed(), "Smoothing", frames)
                return write(steps, final, details | {"hindsight": True})


def _progress(
    checkpoint: Callable[[], None], show: bool, items: Iterable[Any], title: str, count: int | None
) -> Iterator[Any]:
    hidden = None if show else True  # None leaves the bar out of logs and pipes
    for item in tqdm(items, title, count, unit=" frames", leave=False, disable=hidden):
        checkpoint()
        yield item


def _write(
    steps: Iterable[Step],
    folder: Path,
    details: dict[str, Any],
    unfinished: str | None = None,
    *,
    session: Session,
    fps: float,
    write_bag: bool,
) -> dict[str, Any]:
    ids: set[int] = set()
    problems: Counter[str] = Counter()
    with RunWriter(folder, details, details["size"], fps, write_bag, unfinished) as writer:
        try:
            for step in steps:
                writer.write(step)
                ids.update(track.id for track in step.result.tracks)
                problems.update(sorted(step.result.problems))
        finally:
            details |= session.summary() | {"tracks": len(ids), "problems": dict(problems)}
    return details | {"frames": writer.frames}


def summary_line(details: dict[str, Any]) -> str:
    frames, tracks = (
        f"{details[noun]} {noun[:-1] if details[noun] == 1 else noun}"
        for noun in ("frames", "tracks")
    )
    return f"{tracks} in {frames}, {details['timings_ms']['total']['mean']} ms a frame"
