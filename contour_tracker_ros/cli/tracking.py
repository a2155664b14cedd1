"""The tracking loop that the commands share."""

import itertools
import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from contour_tracker_ros.cli.interrupts import deferred_interrupt, exit_on_interrupt
from contour_tracker_ros.cli.process import tell
from contour_tracker_ros.cli.timings import Timings
from contour_tracker_ros.io.prompts import PromptFile
from contour_tracker_ros.io.ranges import expecting_ranges
from contour_tracker_ros.io.results import MEMORY_INTERVAL, RunWriter, replacing_run
from contour_tracker_ros.io.sources import Source, SourceFrame
from contour_tracker_ros.io.step import Step
from contour_tracker_ros.pipeline import ContourTracker
from contour_tracker_ros.result import Result
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.warmup import warm_up


def load_kernels(settings: Settings) -> None:
    """Call this before anything is written, since Ctrl-C here ends the process on the spot."""
    with exit_on_interrupt():
        warm_up(settings, tell)


def track_source(
    source: Source,
    folder: Path,
    settings: Settings,
    seed: np.ndarray | None = None,
    write_bag: bool = False,
    show_progress: bool = True,
    *,
    prompts: PromptFile | None = None,
    debug: bool = False,
    options: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Track every frame into a checked folder, and return what its run.json says.

    `options` are recorded there, so that a later command can tell whether it asks for the same.
    """
    session = _Session(source, settings, prompts, debug, write_bag)
    steps = session.steps(seed)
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
        "seeded": seed is not None,
        "debug": debug,
        "options": options or {},
        "settings": asdict(settings),
        "warnings": source.warnings,
    }
    hidden = None if show_progress else True  # None leaves the bar out of logs and pipes
    with (
        deferred_interrupt() as checkpoint,
        replacing_run(folder) as target,
        RunWriter(target, details, (width, height), source.fps, write_bag) as writer,
        tqdm(total=source.count, unit=" frames", leave=False, disable=hidden) as progress,
    ):
        try:
            for step in itertools.chain([first], steps):
                checkpoint()
                writer.write(step)
                progress.set_postfix(tracks=len(step.result.tracks), refresh=False)
                progress.update()
        finally:
            details |= session.summary()
    return details | {"frames": writer.frames}


def summary_line(details: dict[str, Any]) -> str:
    frames, tracks = (
        f"{details[noun]} {noun[:-1] if details[noun] == 1 else noun}"
        for noun in ("frames", "tracks")
    )
    return f"{tracks} in {frames}, {details['timings_ms']['total']['mean']} ms a frame"


class _Session:
    def __init__(
        self,
        source: Source,
        settings: Settings,
        prompts: PromptFile | None,
        debug: bool,
        write_bag: bool,
    ) -> None:
        self._source, self._prompts = source, prompts
        self._debug, self._write_bag = debug, write_bag
        self._steps = 0
        is_simulated = settings.simulated or source.is_simulated
        self._tracker = ContourTracker(replace(settings, simulated=is_simulated))
        self._timings = Timings()
        self._fps, self._frames, self._first_time = source.fps, 0, 0.0
        self._ids: set[int] = set()
        self._problems: Counter[str] = Counter()
        self._refused: list[dict[str, Any]] = []

    def steps(self, seed: np.ndarray | None) -> Iterator[Step]:
        source, tracker = self._source, self._tracker
        for item in source:
            if seed is not None:
                _check_seed(seed, item.image, source.skipped)
            self._count_frame(item.time)
            due = self._prompts.take(item.name, item.time, 1 / self._fps) if self._prompts else []
            start = time.perf_counter()
            try:
                result = tracker.update(
                    item.image,
                    item.stamp,
                    seed,
                    camera=item.camera,
                    depth=item.depth,
                    pose=item.pose,
                    prompts=[prompt for _, prompt in due],
                )
            except ValueError as error:
                source.skipped[item.name] = str(error)
                self._refuse(
                    item.name,
                    [line for line, _ in due],
                    ["the prompt's frame is unusable"] * len(due),
                )
                continue
            result = expecting_ranges(result) if source.has_range_sensor else result
            self._timings.add({"total": time.perf_counter() - start, **tracker.timings})
            self._ids.update(track.id for track in result.tracks)
            self._problems.update(sorted(result.problems))
            lines = itertools.chain((line for line, _ in due), itertools.repeat(None))
            refused = [line for line, to in zip(lines, result.prompted, strict=False) if not to]
            self._refuse(item.name, refused, list(result.refusals))
            seed = None
            yield self._step(item, result)
        if self._prompts:
            unused = self._prompts.unused_lines()
            self._refuse(None, unused, ["the prompt's frame is not in the run"] * len(unused))

    def summary(self) -> dict[str, Any]:
        return {
            "fps": round(self._fps, 3),
            "tracks": len(self._ids),
            "timings_ms": self._timings.summary(),
            "skipped": [{"name": n, "cause": c} for n, c in self._source.skipped.items()],
            "refused": self._refused,
            "problems": dict(self._problems),
        }

    def _count_frame(self, time: float) -> None:
        """A bag's rate is only an estimate until its stamps are read."""
        if not self._frames:
            self._first_time = time
        elif not self._source.skipped:
            self._fps = self._frames / (time - self._first_time)
        self._frames += 1

    def _step(self, item: SourceFrame, result: Result) -> Step:
        """It asks the tracker only for what will be written."""
        self._steps += 1
        has_memory = self._write_bag or self._steps % MEMORY_INTERVAL == 0
        remembered = self._tracker.remembered_shapes() if has_memory else {}
        step = Step(item, item.image, result, remembered, fixed_frame=self._source.fixed_frame)
        is_bgr8 = item.image.dtype == np.uint8 and item.image.shape[2:] == (3,)
        if is_bgr8 and not (self._debug or self._write_bag):
            return step
        debug = self._tracker.debug()
        return replace(
            step,
            image=debug.image,
            regions=debug.regions,
            shapes=debug.shapes,
            movers=self._tracker.movers() if self._write_bag else None,
            ignored=debug.ignored,
            debug=debug if self._debug else None,
        )

    def _refuse(self, name: str | None, lines: Sequence[int | None], causes: list[str]) -> None:
        """A seed has no line in the file of prompts."""
        for line, cause in zip(lines, causes, strict=False):
            cause = re.sub(r"^prompt \d+", "the prompt", cause)  # its line says which
            self._refused.append({"name": name, "line": line, "cause": cause})


def _check_seed(seed: np.ndarray, image: np.ndarray, skipped: dict[str, str]) -> None:
    """A seed that does not fit ends the run, where a bad frame is only skipped."""
    for name, cause in skipped.items():
        raise ValueError(f"the seed is for the first frame, but {name} is unreadable: {cause}")
    if seed.shape != image.shape[:2]:
        ours, theirs = (f"{each.shape[1]}x{each.shape[0]}" for each in (seed, image))
        raise ValueError(f"the seed's size is {ours}, but the first frame's is {theirs}")
