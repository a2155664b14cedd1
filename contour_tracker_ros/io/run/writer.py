"""Write a run's folder so that it is valid whenever the run stops. See docs/formats.md."""

import json
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from types import TracebackType
from typing import Any

import cv2
import numpy as np

from contour_tracker_ros.io.run.drawing import draw_overlay
from contour_tracker_ros.io.run.records import FORMAT_VERSION, Record, result_record
from contour_tracker_ros.io.run.results import (
    BAG,
    MASKS,
    MEMORY,
    OVERLAY,
    RUN,
    TRACKS,
    UNDER_WAY,
    write_png,
    write_whole,
)
from contour_tracker_ros.io.run.step import Step

MEMORY_INTERVAL = 10  # frames between pictures of the shape memory
# For flat areas, this reads four times as fast as OpenCV's default. Older ones have no filter.
_FLAT_PNG = [cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_DEFAULT]
if hasattr(cv2, "IMWRITE_PNG_FILTER"):
    _FLAT_PNG += [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]


class RunWriter:
    """Writes a run into a folder that has none.

    `details` goes into run.json at the start, marked incomplete, and again at the end.
    A thread encodes and stores one frame while the caller tracks the next. So a failed write is
    raised by the next `write`, or at the end.
    """

    def __init__(
        self,
        folder: Path,
        details: dict[str, Any],
        size: tuple[int, int],
        fps: float,
        bag: bool,
        unfinished: str | None = None,
    ) -> None:
        """`unfinished` says why the run will not be complete even with all its frames."""
        self.details, self._unfinished = details, unfinished
        self.frames = 0
        self._folder = folder
        self._first_time = 0.0
        self._video = self._bag = None
        self._storing: Future[None] | None = None
        folder.mkdir(parents=True, exist_ok=True)
        self._write_details(UNDER_WAY)
        (folder / MASKS).mkdir()
        (folder / MEMORY).mkdir()
        with ExitStack() as files:
            self._lines = files.enter_context((folder / TRACKS).open("wb", buffering=0))
            try:
                from contour_tracker_ros.io.files.video import VideoWriter
            except ImportError as error:
                details["warnings"].append(f"there is no {OVERLAY}, which needs {error}")
            else:
                self._video = VideoWriter(folder / OVERLAY, size, fps)
                files.callback(self._video.close)
            if bag:
                from contour_tracker_ros.io.run.bag_writer import BagWriter  # needs rosbags

                self._bag = files.enter_context(BagWriter(folder / BAG))
            self._thread = files.enter_context(ThreadPoolExecutor(1))
            self._files = files.pop_all()

    def __enter__(self) -> "RunWriter":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        try:
            self._wait()
        except Exception as failure:
            self._abandon(failure)
            raise
        if error is not None:
            self._abandon(error)
            return
        try:
            self._files.close()
        except OSError as failure:
            self._write_details(_cause(failure))
            raise
        self._write_details(self._unfinished)

    def write(self, step: Step) -> None:
        # These are mostly Python, which in the thread would only hold up the tracker.
        overlay = draw_overlay(step.image, step.result, step.debug)
        record = result_record(step.result, step.debug)
        self._wait()
        self._storing = self._thread.submit(self._store, step, overlay, self._line(step, record))

    def _wait(self) -> None:
        storing, self._storing = self._storing, None
        if storing:
            storing.result()

    def _abandon(self, error: BaseException) -> None:
        # On a full disk these fail too, and run.json then stays as it was at the start.
        with suppress(OSError):
            self._files.__exit__(type(error), error, error.__traceback__)
        with suppress(OSError):
            self._write_details(_cause(error))

    def _line(self, step: Step, record: Record) -> bytes:
        frame = {
            "frame": self.frames,
            "name": step.source.name,
            "stamp": step.source.stamp,
            "stamp_ns": step.source.stamp_ns,
            "time": step.source.time,
        }
        return json.dumps(frame | record, separators=(",", ":")).encode() + b"\n"

    def _store(self, step: Step, overlay: np.ndarray, line: bytes) -> None:
        if not self.frames:
            self._first_time = step.source.time
        write_png(self._folder / MASKS / f"{step.source.name}.png", step.result.labels, _FLAT_PNG)
        self._write_line(line)
        self.frames += 1
        if self._video:
            self._video.write(overlay, step.source.time - self._first_time)
        if self.frames % MEMORY_INTERVAL == 0:
            self._write_memory(step)
        if self._bag:
            self._bag.write(step, overlay)

    def _write_line(self, line: bytes) -> None:
        end = self._lines.tell()
        try:
            while line:
                line = line[self._lines.write(line) :]
        except OSError as error:
            self._lines.truncate(end)
            raise OSError(error.errno, error.strerror, self._lines.name) from error

    def _write_memory(self, step: Step) -> None:
        for track_id, shapes in step.remembered.items():
            if len(shapes):
                path = self._folder / MEMORY / f"{self.frames - 1:06d}_{track_id}.png"
                write_png(path, np.hstack(list(shapes)).astype(np.uint8) * 255)

    def _write_details(self, stopped: str | None) -> None:
        state = {
            "format_version": FORMAT_VERSION,
            "complete": stopped is None,
            "stopped": stopped,
            "frames": self.frames,
        }
        write_whole(self._folder / RUN, json.dumps(state | self.details, indent=2) + "\n")


def _cause(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return "interrupted" if isinstance(error, KeyboardInterrupt) else repr(error)
