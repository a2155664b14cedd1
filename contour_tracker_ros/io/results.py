"""Write a run's folder so that it is valid whenever the run stops. See docs/formats.md."""

import errno
import json
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import Any

import cv2
import numpy as np

from contour_tracker_ros.io.drawing import draw_overlay
from contour_tracker_ros.io.records import FORMAT_VERSION, result_record
from contour_tracker_ros.io.sources import name_for_opencv
from contour_tracker_ros.io.step import Step

RUN, TRACKS, OVERLAY = "run.json", "tracks.jsonl", "overlay.mp4"
MASKS, MEMORY, BAG = "masks", "memory", "bag"
SCORES, FRAME_SCORES, REPORT = "scores.csv", "frames.csv", "report.html"
EVALUATION_FILES = (SCORES, FRAME_SCORES, REPORT)
RUN_FILES = (TRACKS, OVERLAY, MASKS, MEMORY, BAG, *EVALUATION_FILES, RUN)

MEMORY_INTERVAL = 10  # frames between pictures of the shape memory
# A video and a database are valid only once closed, so a run stops while there is room for that.
RESERVE_BYTES = 16 * 2**20
RESERVE_BYTES_A_PIXEL = 12  # more than one frame takes in all the files together
BALLAST_BYTES = 4 * 2**20  # held until closing, in case another program takes the reserve
SMALLEST_VIDEO_SIDE, LARGEST_VIDEO_SIDE = 16, 8190  # px; the codec's limits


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
    name_for_opencv(folder)
    for path in (folder / name for name in names):
        if path.exists() and not _holds_a_run(folder):
            raise ValueError(f"{path} is not from an earlier run; choose another --out")
        for needed in inputs:
            if needed.resolve().is_relative_to(path.resolve()):
                raise ValueError(f"the results would replace {needed}; choose another --out")
    check_free(folder, names, overwrite)


def _holds_a_run(folder: Path) -> bool:
    """Other programs write a run.json too."""
    try:
        return {"format_version", "complete", "settings"} <= set(
            json.loads((folder / RUN).read_bytes())
        )
    except (OSError, ValueError, TypeError):
        return False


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


def write_png(path: Path, image: np.ndarray) -> None:
    write_whole(path, cv2.imencode(".png", image)[1].tobytes())


class RunWriter:
    """Replaces the run in a folder that has passed `check_run_folder`.

    `details` goes into run.json at the start, marked incomplete, and again at the end.
    """

    def __init__(
        self, folder: Path, details: dict[str, Any], size: tuple[int, int], fps: float, bag: bool
    ) -> None:
        self.details = details
        self.frames = 0
        self._folder = folder
        self._size = min(size[0], LARGEST_VIDEO_SIDE), min(size[1], LARGEST_VIDEO_SIDE)
        # The codec needs even sides.
        width, height = (max(side + side % 2, SMALLEST_VIDEO_SIDE) for side in self._size)
        self._video_size = width, height
        folder.mkdir(parents=True, exist_ok=True)
        self._check_room(size)
        self._write_details("it is still running, or was killed")
        for path in (folder / name for name in RUN_FILES if name != RUN):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)
        (folder / MASKS).mkdir()
        (folder / MEMORY).mkdir()
        with ExitStack() as files:
            self._lines = files.enter_context((folder / TRACKS).open("wb", buffering=0))
            self._video = _open_video(folder / OVERLAY, self._video_size, fps)
            files.callback(self._video.release)
            self._bag = None
            if bag:
                from contour_tracker_ros.io.bag_writer import BagWriter  # needs rosbags

                self._bag = files.enter_context(BagWriter(folder / BAG, fps))
            ballast = files.enter_context(tempfile.TemporaryFile(dir=folder))  # freed first
            ballast.write(bytes(BALLAST_BYTES))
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
            self._files.__exit__(kind, error, traceback)
            if error is None:
                _check_video(self._folder / OVERLAY, self.frames)
        except OSError as failure:
            error = error or failure
            raise
        finally:
            self._write_details(None if error is None else _cause(error))

    def write(self, step: Step) -> None:
        self._check_room(step.image.shape[1::-1])
        overlay = draw_overlay(step.image, step.result, step.debug)
        write_png(self._folder / MASKS / f"{step.source.name}.png", step.result.labels)
        self._write_line(step)
        self._write_picture(overlay)
        self.frames += 1
        if self.frames % MEMORY_INTERVAL == 0:
            self._write_memory(step)
        if self._bag:
            self._bag.write(step, overlay)

    def _check_room(self, size: tuple[int, ...]) -> None:
        needed = RESERVE_BYTES + RESERVE_BYTES_A_PIXEL * size[0] * size[1]
        if shutil.disk_usage(self._folder).free < needed:
            cause = f"the disk is full (under {needed // 2**20} MiB are free)"
            raise OSError(errno.ENOSPC, cause, str(self._folder))

    def _write_line(self, step: Step) -> None:
        record = {
            "frame": self.frames,
            "name": step.source.name,
            "stamp": step.source.stamp,
            "stamp_ns": step.source.stamp_ns,
            **result_record(step.result, step.debug),
        }
        line = json.dumps(record, separators=(",", ":")).encode() + b"\n"
        end = self._lines.tell()
        try:
            while line:
                line = line[self._lines.write(line) :]
        except OSError as error:
            self._lines.truncate(end)
            raise OSError(error.errno, error.strerror, self._lines.name) from error

    def _write_picture(self, overlay: np.ndarray) -> None:
        if overlay.shape[1::-1] != self._size:
            overlay = cv2.resize(overlay, self._size)
        right, below = np.subtract(self._video_size, self._size).tolist()
        self._video.write(cv2.copyMakeBorder(overlay, 0, below, 0, right, cv2.BORDER_REPLICATE))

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


def _open_video(path: Path, size: tuple[int, int], fps: float) -> cv2.VideoWriter:
    codec = cv2.VideoWriter.fourcc(*"mp4v")  # pip's OpenCV has no H.264 encoder
    rate = round(fps, 2) if fps < 100 else round(fps)  # the codec's time base has 16 bits
    video = cv2.VideoWriter(name_for_opencv(path), cv2.CAP_FFMPEG, codec, rate, size)
    if not video.isOpened():
        raise OSError(errno.EIO, f"OpenCV cannot write a {size[0]}x{size[1]} video", str(path))
    return video


def _check_video(path: Path, frames: int) -> None:
    """OpenCV does not tell when a write fails, as at a file system's limit on size."""
    video = cv2.VideoCapture(name_for_opencv(path), cv2.CAP_FFMPEG)
    written = video.get(cv2.CAP_PROP_FRAME_COUNT)
    video.release()
    if written != frames:
        raise OSError(errno.EIO, "the video could not be written in full", str(path))
