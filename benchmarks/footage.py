"""What the benchmarks share: clips on disk, and a tracker that is ready to be measured.

A folder of clips holds any of these. A clip's file `fps`, if it has one, gives its rate.

    labelled/GROUP/CLIP   frames/ and masks/, with one mask for each frame
    static/CLIP           frames/, in which only the camera moves
    robot/CLIP            frames/, and any of depth/, masks/, matrix.txt and poses.txt

In a robot clip, depth images and masks are PNG files with the names of their frames. Depth is in
millimetres. `matrix.txt` is the 3x3 camera matrix, and each line of `poses.txt` is a frame's 3x4
pose, from the optical frame to a fixed one. Only some frames need a mask. In it, 0 is scenery, 255
is not scored, and each other value is one mover. A clip without `masks/` has no movers.
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from contour_tracker_ros import Camera, ContourTracker, Result, Settings, scenes
from contour_tracker_ros.io.sources import DEFAULT_FPS, open_source
from contour_tracker_ros.scenes.catalogue import LARGEST_CROWD
from contour_tracker_ros.warmup import warm_up

STATIC, ROBOT = "static", "robot"  # the groups that are not under labelled/
SCORED = slice(1, -1)  # DAVIS's protocol leaves out a clip's first and last frame
SENSORS = {  # what each set of sensors gives to `update`, beside the image
    "camera": (),
    "odometry": ("camera", "pose"),
    "scan": ("camera", "depth", "pose"),
    "cloud": ("camera", "depth", "pose"),
    "depth": ("camera", "depth"),
    "all": ("camera", "depth", "pose"),
}
# A lidar is simulated by every second pixel in a few rows of the depth, at shares of its height.
LIDAR_ROWS = {"scan": np.array([0.6]), "cloud": (np.arange(16) + 0.5) / 16}
FILES = {"camera": "matrix.txt", "depth": "depth", "pose": "poses.txt"}


@dataclass(frozen=True, eq=False)
class Footage:
    images: list[np.ndarray]
    masks: list  # boolean if labelled, empty if static; a robot clip has label images and None
    fps: float
    readings: dict[str, list] = field(default_factory=dict)  # by `update`'s keyword, then by frame

    def inputs(self, index: int, sensors: str) -> dict[str, Any]:
        """The keyword arguments of `update` for one frame."""
        inputs = {name: self.readings[name][index] for name in SENSORS[sensors]}
        if sensors in LIDAR_ROWS and (depth := inputs["depth"]) is not None:
            returns = np.s_[(LIDAR_ROWS[sensors] * len(depth)).astype(int), ::2]
            inputs["depth"] = np.zeros_like(depth)
            inputs["depth"][returns] = depth[returns]
        return inputs

    def track(self, sensors: str = "camera", seed: np.ndarray | None = None) -> Iterator[Result]:
        """Run a new tracker on its defaults. The seed belongs to the first frame."""
        tracker = ContourTracker()
        for index, image in enumerate(self.images):
            inputs = self.inputs(index, sensors)
            yield tracker.update(image, index / self.fps, None if index else seed, **inputs)


@dataclass(frozen=True)
class Clip:
    folder: Path
    group: str

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def labelled(self) -> bool:
        """Whether every frame has a mask of the object."""
        return self.group not in (STATIC, ROBOT)

    @property
    def has_movers(self) -> bool:
        return (self.folder / "masks").exists()

    def offers(self, sensors: str) -> bool:
        return all((self.folder / FILES[name]).exists() for name in SENSORS[sensors])

    def load(self, frames: int | None = None) -> Footage:
        """The whole clip, or its first frames."""
        named, rate = _read_folder(self.folder / "frames", frames), self.folder / "fps"
        images, masks = list(named.values()), []
        fps = float(rate.read_text("utf-8-sig")) if rate.exists() else DEFAULT_FPS
        if self.group == ROBOT:
            masks = self._images_of("masks", list(named))
            if not self.has_movers:
                masks = [np.zeros(image.shape[:2], np.uint8) for image in images]
            return Footage(images, masks, fps, self._readings(list(named)))
        if self.labelled:
            drawn = _read_folder(self.folder / "masks", frames).values()
            masks = [np.atleast_3d(mask).max(axis=2) for mask in drawn]
            if [mask.shape for mask in masks] != [image.shape[:2] for image in images]:
                raise ValueError(f"{self.folder} needs one mask for each frame, of the same size")
        return Footage(images, [mask > mask.max() / 2 for mask in masks], fps)

    def _readings(self, names: list[str]) -> dict[str, list]:
        matrix, depth, poses = (self.folder / name for name in FILES.values())
        readings: dict[str, list] = {}
        if matrix.exists():
            readings["camera"] = [Camera(np.loadtxt(matrix))] * len(names)
        if depth.exists():
            readings["depth"] = self._images_of(depth.name, names)
        if poses.exists():
            rows = np.loadtxt(poses, ndmin=2)[: len(names)]
            if rows.shape != (len(names), 12):
                raise ValueError(f"{poses} needs a line of 12 numbers for each frame")
            readings["pose"] = [np.vstack([row.reshape(3, 4), [0, 0, 0, 1]]) for row in rows]
        return readings

    def _images_of(self, kind: str, names: list[str]) -> list[np.ndarray | None]:
        paths = (self.folder / kind / Path(name).with_suffix(".png") for name in names)
        return [_read_image(path) if path.exists() else None for path in paths]


def add_clip_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("clips", type=Path, help="a folder laid out as footage.py describes")
    parser.add_argument(
        "--only", nargs="+", default=[], metavar="NAME", help="these clips or groups alone"
    )


def positive(text: str) -> int:
    """The type of an argument that counts frames or jobs."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def find_clips(root: Path, only: list[str]) -> list[Clip]:
    """The clips with one of these names or groups, or all of them if none is given."""
    patterns = "labelled/*/*/frames", f"{STATIC}/*/frames", f"{ROBOT}/*/frames"
    folders = [frames.parent for pattern in patterns for frames in sorted(root.glob(pattern))]
    clips = [Clip(folder, folder.parent.name) for folder in folders]
    if not clips:
        raise ValueError(f"{root} has none of {', '.join(patterns)}")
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


def map_jobs(function: Callable[[Any], Any], items: Sequence[Any], jobs: int) -> list[Any]:
    """The function's result for each item, from so many prepared processes."""
    prepare_process()  # compile once, rather than in every worker
    with ProcessPoolExecutor(jobs, get_context("spawn"), prepare_process) as pool:
        results = (pool.map if jobs > 1 else map)(function, items)
        return list(tqdm(results, total=len(items), disable=None))


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """In Markdown, with the columns aligned."""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in header, ["-" * width for width in widths], *rows:
        print("|", " | ".join(map(str.ljust, row, widths)), "|")
    print(flush=True)


def _read_folder(folder: Path, frames: int | None) -> dict[str, np.ndarray]:
    source = open_source(folder)
    images = {frame.name: frame.image for frame in islice(source, frames)}
    if source.skipped:
        raise ValueError(f"{folder} has unreadable images: {', '.join(source.skipped)}")
    return images


def _read_image(path: Path) -> np.ndarray:
    if (image := cv2.imread(str(path), cv2.IMREAD_UNCHANGED)) is None:
        raise ValueError(f"{path} is not a readable image")
    return image


def walkers(
    count: int, size: tuple[int, int], frames: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Images and labels. More walkers than one scene holds are four scenes side by side."""
    if count <= LARGEST_CROWD:
        yield from ((shot.image, shot.visible) for shot in scenes.crowd(count, size, frames))
        return
    quarters = [walkers((count + k) // 4, (size[0] // 2, size[1] // 2), frames) for k in range(4)]
    for shots in zip(*quarters, strict=True):
        labels = [(each > 0) * (each + LARGEST_CROWD * k) for k, (_, each) in enumerate(shots)]
        yield tiled([image for image, _ in shots]), tiled(labels)


def tiled(quarters: list[np.ndarray]) -> np.ndarray:
    return np.vstack([np.hstack(quarters[:2]), np.hstack(quarters[2:])])
