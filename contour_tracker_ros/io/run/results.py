"""Write a run's folder so that it is valid whenever the run stops. See docs/formats.md."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from types import TracebackType
from typing import Any

import cv2
import numpy as np

from contour_tracker_ros.io.run.drawing import draw_overlay
from contour_tracker_ros.io.run.records import FORMAT_VERSION, Record, result_record
from contour_tracker_ros.io.run.step import Step
from contour_tracker_ros.settings import Settings

RUN, TRACKS, OVERLAY = "run.json", "tracks.jsonl", "overlay.mp4"
OVERLAY_ID = "overlay.id.svg"  # tells a report in another folder which video this is
MASKS, MEMORY, BAG = "masks", "memory", "bag"
TRUTH = "truth"  # of the demo, which has no input
SCORES, FRAME_SCORES, REPORT = "scores.csv", "frames.csv", "report.html"
EVALUATION_FILES = (SCORES, FRAME_SCORES, REPORT)
UNFINISHED = "unfinished"  # holds a new run until it can replace the one beside it
RUN_FILES = (TRACKS, OVERLAY, OVERLAY_ID, MASKS, MEMORY, BAG, *EVALUATION_FILES, UNFINISHED, RUN)

MEMORY_INTERVAL = 10  # frames between pictures of the shape memory
UNDER_WAY = "it is still running, was killed, or ran out of disk space"
# For flat areas, this reads four times as fast as OpenCV's default. Older ones have no filter.
_FLAT_PNG = [cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_DEFAULT]
if hasattr(cv2, "IMWRITE_PNG_FILTER"):
    _FLAT_PNG += [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]


def check_free(folder: Path, names: Iterable[str], overwrite: bool) -> None:
    """Raises ValueError if writing these files would replace any unasked."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, not a folder")
    taken = [name for name in names if (folder / name).exists()]
    if taken and not overwrite:
        raise ValueError(f"{folder} already has {taken[0]}; use --overwrite or another --out")


def check_run_folder(
    folder: Path, overwrite: bool, inputs: Iterable[Path] = (), names: Sequence[str] = RUN_FILES
) -> None:
    """As `check_free`, but even when asked, only an earlier run's results are replaced."""
    for path in (folder / name for name in names):
        if path.exists() and not _is_from_run(path):
            raise ValueError(f"{path} is not from an earlier run; choose another --out")
        for needed in inputs:
            if needed.resolve().is_relative_to(path.resolve()):
                raise ValueError(f"the results would replace {needed}; choose another --out")
    check_free(folder, names, overwrite)


def finished_run(
    folder: Path, source: Path, settings: Settings, options: Mapping[str, Any]
) -> bool:
    """Whether the folder holds this very run, complete. Raises ValueError if it holds another."""
    details = _details(folder)
    if not details.get("complete"):
        return False
    asked = {"input": str(source.resolve()), **asdict(settings), **json.loads(json.dumps(options))}
    done = {"input": details.get("input"), **details["settings"], **details.get("options", {})}
    for name in asked | done:
        if asked.get(name) != done.get(name):
            raise ValueError(
                f"{folder} has a run with {name} {done.get(name)}, not {asked.get(name)}; "
                "use --overwrite or another --out"
            )
    return True


@contextmanager
def replacing_run(folder: Path) -> Iterator[Path]:
    """Where to write a run for a folder that has passed `check_run_folder`.

    An earlier run stays as it is until the block has ended well.
    """
    if not (folder / RUN).exists():
        yield folder
        return
    _remove(new := folder / UNFINISHED)
    yield new
    # Should this be cut short, the folder must not pass for a whole run.
    mixed = _details(new) | {"complete": False, "stopped": f"some files are still in {new}"}
    write_whole(folder / RUN, json.dumps(mixed))
    for name in RUN_FILES:
        if name not in (UNFINISHED, RUN):
            _remove(folder / name)
        if (new / name).exists():
            (new / name).replace(folder / name)
    new.rmdir()


def _details(folder: Path) -> dict[str, Any]:
    """Nothing unless the folder holds a run. Other programs write a run.json too."""
    with suppress(OSError, ValueError, TypeError):
        details = dict(json.loads((folder / RUN).read_bytes()))
        if {"format_version", "complete", "settings"} <= set(details):
            return details
    return {}


def _is_from_run(path: Path) -> bool:
    """Not every run writes every folder, and one that it did not write is the user's."""
    if not (details := _details(path.parent)):
        return False
    if path.name == UNFINISHED:
        return path.is_dir() and (bool(_details(path)) or not any(path.iterdir()))
    if path.name == BAG and "options" in details:  # which release 0.1 did not record
        return bool(details["options"].get("write_bag"))
    return path.name != TRUTH or not details.get("input")


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes | str) -> None:
    """Write a file entirely or not at all."""
    if isinstance(content, str):
        content = content.encode(errors="backslashreplace")
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_png(path: Path, image: np.ndarray, options: Sequence[int] = ()) -> None:
    write_whole(path, cv2.imencode(".png", image, options)[1].tobytes())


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

                self._bag = files.enter_context(BagWriter(folder / BAG, fps))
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
