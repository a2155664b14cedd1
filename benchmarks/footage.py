"""What the benchmarks share: clips on disk, and a tracker that is ready to be measured.

A clip folder holds `labelled/GROUP/CLIP/{frames,masks}` and `static/CLIP/frames`, in which only
the camera moves. A clip's file `fps`, if it has one, gives its rate.
"""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from contour_tracker_ros import Settings
from contour_tracker_ros.io.sources import DEFAULT_FPS, open_source
from contour_tracker_ros.warmup import warm_up

STATIC = "static"  # the group of the clips that have no masks
SCORED = slice(1, -1)  # DAVIS's protocol leaves out a clip's first and last frame


@dataclass(frozen=True, eq=False)
class Footage:
    images: list[np.ndarray]
    masks: list[np.ndarray]  # boolean; none in a static clip
    fps: float


@dataclass(frozen=True)
class Clip:
    folder: Path
    group: str

    @property
    def name(self) -> str:
        return self.folder.name

    def load(self) -> Footage:
        images, masks = _read(self.folder / "frames"), []
        if self.group != STATIC:
            masks = [np.atleast_3d(mask).max(axis=2) for mask in _read(self.folder / "masks")]
            if [mask.shape for mask in masks] != [image.shape[:2] for image in images]:
                raise ValueError(f"{self.folder} needs one mask for each frame, of the same size")
        rate = self.folder / "fps"
        fps = float(rate.read_text("utf-8-sig")) if rate.exists() else DEFAULT_FPS
        return Footage(images, [mask > mask.max() / 2 for mask in masks], fps)


def add_clip_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "clips", type=Path, help="holds labelled/GROUP/CLIP/{frames,masks} and static/CLIP/frames"
    )
    parser.add_argument(
        "--only", nargs="+", default=[], metavar="NAME", help="these clips or groups alone"
    )


def find_clips(root: Path, only: list[str]) -> list[Clip]:
    folders = [*sorted(root.glob("labelled/*/*/frames")), *sorted(root.glob("static/*/frames"))]
    clips = [Clip(frames.parent, frames.parent.parent.name) for frames in folders]
    if not clips:
        raise ValueError(f"{root} has no labelled/GROUP/CLIP/frames and no static/CLIP/frames")
    known = {name for clip in clips for name in (clip.name, clip.group)}
    if unknown := [name for name in only if name not in known]:
        raise ValueError(f"there is no {unknown[0]}; choose from {', '.join(sorted(known))}")
    return [clip for clip in clips if not only or clip.name in only or clip.group in only]


def covering_id(labels: np.ndarray, truth: np.ndarray) -> int:
    """The track that covers most of the truth, or 0."""
    return int(np.bincount(labels[truth & (labels > 0)], minlength=1).argmax())


def prepare_process() -> None:
    """One thread and compiled kernels, as in the nodes."""
    cv2.setNumThreads(1)
    warm_up(Settings(), lambda text: print(text, file=sys.stderr))


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """In Markdown, with the columns aligned."""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in header, ["-" * width for width in widths], *rows:
        print("|", " | ".join(map(str.ljust, row, widths)), "|")
    print(flush=True)


def _read(folder: Path) -> list[np.ndarray]:
    source = open_source(folder)
    images = [frame.image for frame in source]
    if source.skipped:
        raise ValueError(f"{folder} has unreadable images: {', '.join(source.skipped)}")
    return images
