"""`contour-tracker demo`."""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from contour_tracker_ros import Camera, scenes
from contour_tracker_ros.cli.eval import present
from contour_tracker_ros.cli.tracking import load_kernels, summary_line, track_source
from contour_tracker_ros.evaluation.report.clip import report_clip
from contour_tracker_ros.evaluation.runs import load_run
from contour_tracker_ros.evaluation.series import load_truth
from contour_tracker_ros.io.files.parameters import load_settings
from contour_tracker_ros.io.run.results import (
    TRUTH,
    check_run_folder,
    remove_files,
    run_details,
    write_whole,
)
from contour_tracker_ros.io.sources import Source, SourceFrame, index_name

SCENE = "demo"
FEWEST_FRAMES = 3  # the first and the last are not scored


def run(arguments: argparse.Namespace) -> None:
    settings = load_settings(arguments.params, arguments.set)
    if arguments.frames is not None and arguments.frames < FEWEST_FRAMES:
        raise ValueError(f"--frames must be {FEWEST_FRAMES} or more")
    out = arguments.out or _default_folder(arguments.overwrite)
    earlier = run_details(out)
    if (out / TRUTH).exists() and earlier.get("input", True):
        raise ValueError(f"{out / TRUTH} is not from an earlier run; choose another --out")
    check_run_folder(out, arguments.overwrite, [Path(settings.ignore_mask)])
    load_kernels(settings)
    scene = _Scene(arguments.frames)
    details = track_source(scene, out, settings)
    remove_files(out / TRUTH, [f"{index_name(k)}.png" for k in range(earlier.get("frames", 0))])
    scene.write_truth(out / TRUTH)
    print(summary_line(details))
    present(out, SCENE, [report_clip(SCENE, load_run(out), load_truth(out / TRUTH))])


def _default_folder(overwrite: bool) -> Path:
    names = itertools.chain([SCENE], (f"{SCENE}-{number}" for number in itertools.count(2)))
    return next(path for name in names if not (path := Path("out", name)).exists() or overwrite)


class _Scene(Source):
    """The rendered scene, with its calibration, depth and poses."""

    def __init__(self, frames: int | None) -> None:
        super().__init__(None, frames or scenes.catalogue.SCENES[SCENE](0).frames, scenes.FPS)
        self._masks: dict[str, bytes] = {}  # as PNG, until the run has replaced an earlier one

    def __iter__(self) -> Iterator[SourceFrame]:
        for index, shot in enumerate(scenes.render(SCENE, frames=self.count)):
            name, camera = index_name(index), Camera(shot.matrix)
            self._masks[name] = cv2.imencode(".png", shot.visible)[1].tobytes()
            depth = np.where(shot.depth > 0, shot.depth / np.float32(1000), np.float32("nan"))
            stamp_ns = round(shot.stamp * 1e9)
            yield SourceFrame(
                shot.image, stamp_ns, name, camera=camera, depth=depth, pose=shot.pose
            )

    def write_truth(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for name, mask in self._masks.items():
            write_whole(folder / f"{name}.png", mask)
