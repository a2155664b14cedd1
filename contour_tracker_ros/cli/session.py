"""One tracker's way through a source, with its prompts and seeds."""

import itertools
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from contour_tracker_ros.cli.timings import Timings
from contour_tracker_ros.frame import Frame
from contour_tracker_ros.io.files.prompts import PromptFile
from contour_tracker_ros.io.masks.seeds import Seeds
from contour_tracker_ros.io.ranges import expecting_ranges
from contour_tracker_ros.io.run.step import Step, seeded_ids
from contour_tracker_ros.io.run.writer import MEMORY_INTERVAL
from contour_tracker_ros.io.sources import Source, SourceFrame
from contour_tracker_ros.pipeline import Pipeline
from contour_tracker_ros.prompt import Prompt, Seed
from contour_tracker_ros.result import Result
from contour_tracker_ros.settings import Settings


class Session:
    def __init__(
        self,
        source: Source,
        settings: Settings,
        seeds: Seeds,
        prompts: PromptFile | None,
        debug: bool,
        write_bag: bool,
    ) -> None:
        self._source, self._seeds, self._prompts = source, seeds, prompts
        self._debug, self._write_bag = debug, write_bag
        self._steps = 0
        is_simulated = settings.simulated or source.is_simulated
        self.tracker = Pipeline(replace(settings, simulated=is_simulated), run=0)
        self._timings = Timings()
        self._fps, self._frames, self._first_time = source.fps, 0, 0.0
        self._seeded: dict[int, int] = {}  # the track that each value of the seeds stands for
        self._refused: list[dict[str, Any]] = []

    def steps(self) -> Iterator[Step]:
        source = self._source
        for item in source:
            seed = self._seeds.take(item.name, item.image, source.skipped)
            self._count_frame(item.time)
            due = self._prompts.take(item.name, item.time, 1 / self._fps) if self._prompts else []
            lines, prompts = [line for line, _ in due], [prompt for _, prompt in due]
            start = time.perf_counter()
            try:
                frame = self.prepare(item, item.stamp)
            except ValueError as error:
                source.skipped[item.name] = str(error)
                self._refuse(item.name, lines, ["the prompt's frame is unusable"] * len(due))
                self._refuse(
                    item.name, [None] * (seed is not None), ["the seed's frame is unusable"]
                )
                continue
            result = self.track(frame, seed, prompts)
            result = expecting_ranges(result) if source.has_range_sensor else result
            self._timings.add({"total": time.perf_counter() - start, **self.tracker.timings})
            numbered = zip(itertools.chain(lines, itertools.repeat(None)), result.prompted)  # noqa: B905
            self._refuse(item.name, [line for line, to in numbered if not to], result.refusals)
            yield replace(self._step(item, result), prompts=prompts, seed=seed)
        if self._prompts:
            unused = self._prompts.unused_lines()
            self._refuse(None, unused, ["the prompt's frame is not in the run"] * len(unused))
        for file in self._seeds.unused:
            self._refuse(None, [None], [f"no frame of the run is named like the seed {file.name}"])

    def prepare(self, item: SourceFrame, stamp: float) -> Frame:
        """Raises ValueError if the frame is unusable."""
        sensors = item.camera, item.depth, item.pose
        return self.tracker.prepare(item.image, stamp, *sensors, interval=1 / self._source.fps)

    def track(self, frame: Frame, seed: np.ndarray | None, prompts: Sequence[Prompt]) -> Result:
        seeds = [] if seed is None else [Seed.checked(seed, frame.image.shape)]
        result = self.tracker.track(frame, [replace(s, ids=self._seeded) for s in seeds], prompts)
        self._seeded |= seeded_ids(seed, result)
        return result

    def accept(self, name: str, first: Result, second: Result) -> None:
        """Take back the refusals of a frame's prompts and seeds that a second pass has used."""
        if all(first.prompted):
            return
        is_used = (bool(b) for a, b in zip(first.prompted, second.prompted, strict=True) if not a)
        self._refused = [e for e in self._refused if e["name"] != name or not next(is_used)]

    def summary(self) -> dict[str, Any]:
        return {
            "fps": round(self._fps, 3),
            "timings_ms": self._timings.summary(),
            "skipped": [{"name": n, "cause": c} for n, c in self._source.skipped.items()],
            "refused": self._refused,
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
        remembered = self.tracker.remembered_shapes() if has_memory else {}
        step = Step(item, item.image, result, remembered, fixed_frame=self._source.fixed_frame)
        is_bgr8 = item.image.dtype == np.uint8 and item.image.shape[2:] == (3,)
        if is_bgr8 and not (self._debug or self._write_bag):
            return step
        debug = self.tracker.debug()
        return replace(
            step,
            image=debug.image,
            regions=debug.regions,
            shapes=debug.shapes,
            movers=self.tracker.movers() if self._write_bag else None,
            ignored=debug.ignored,
            debug=debug if self._debug else None,
        )

    def _refuse(self, name: str | None, lines: Sequence[int | None], causes: Sequence[str]) -> None:
        """A seed has no line in the file of prompts."""
        for line, cause in zip(lines, causes, strict=False):
            cause = re.sub(r"^prompt \d+", "the prompt", cause)  # its line says which
            self._refused.append({"name": name, "line": line, "cause": cause})
