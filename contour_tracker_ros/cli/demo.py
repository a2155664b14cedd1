"""`contour-tracker demo`."""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

from contour_tracker_ros import scenes
from contour_tracker_ros.cli.eval import present
from contour_tracker_ros.cli.process import load_kernels
from contour_tracker_ros.cli.tracking import summary_line, track_source
from contour_tracker_ros.evaluation.clip_report import report_clip
from contour_tracker_ros.evaluation.runs import load_run
from contour_tracker_ros.evaluation.series import load_truth
from contour_tracker_ros.io.parameters import load_settings
from contour_tracker_ros.io.results import OVERLAY, RUN_FILES, check_run_folder, write_png
from contour_tracker_ros.io.sources import Source, SourceFrame, index_name

SCENE = "demo"
TRUTH = "truth"
FEWEST_FRAMES = 3  # the first and the last are not scored


def run(arguments: argparse.Namespace) -> None:
    settings = load_settings(arguments.params, arguments.set)
    if arguments.frames is not None and arguments.frames < FEWEST_FRAMES:
        raise ValueError(f"--frames must be {FEWEST_FRAMES} or more")
    out = arguments.out or _default_folder(arguments.overwrite)
    check_run_folder(out, arguments.overwrite, names=(*RUN_FILES, TRUTH))
    load_kernels(settings)
    details = track_source(_Scene(arguments.frames, out / TRUTH), out, settings)
    print(summary_line(details))
    present(out, SCENE, [report_clip(SCENE, load_run(out), load_truth(out / TRUTH))])
    print(f"The video is {out / OVERLAY}")


def _default_folder(overwrite: bool) -> Path:
    names = itertools.chain([SCENE], (f"{SCENE}-{number}" for number in itertools.count(2)))
    return next(path for name in names if not (path := Path("out", name)).exists() or overwrite)


class _Scene(Source):
    """The rendered scene. It saves each true mask once that frame's results are written."""

    def __init__(self, frames: int | None, truth: Path) -> None:
        super().__init__(None, frames or scenes.catalogue.SCENES[SCENE](0).frames, scenes.FPS)
        self._truth = truth

    def __iter__(self) -> Iterator[SourceFrame]:
        for index, shot in enumerate(scenes.render(SCENE, frames=self.count)):
            yield SourceFrame(shot.image, round(shot.stamp * 1e9), index_name(index))
            if index == 0:
                self._truth.mkdir(exist_ok=True)
                for stale in self._truth.glob("[0-9]" * 6 + ".png"):
                    stale.unlink()
            write_png(self._truth / f"{index_name(index)}.png", shot.visible)
