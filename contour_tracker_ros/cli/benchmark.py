"""`contour-tracker benchmark`."""

import argparse
from functools import partial
from pathlib import Path
from typing import NamedTuple

from contour_tracker_ros.cli.batch import run_tasks
from contour_tracker_ros.cli.eval import present
from contour_tracker_ros.cli.process import absolute_settings, tell
from contour_tracker_ros.cli.tracking import load_kernels, track_source
from contour_tracker_ros.evaluation.report.clip import ClipReport, report_clip
from contour_tracker_ros.evaluation.runs import load_run
from contour_tracker_ros.evaluation.scoring.datasets import Clip, find_clips
from contour_tracker_ros.evaluation.series import load_truth
from contour_tracker_ros.io.files.folders import number_in
from contour_tracker_ros.io.files.parameters import load_settings
from contour_tracker_ros.io.masks.conventions import Meanings
from contour_tracker_ros.io.masks.reading import renumber
from contour_tracker_ros.io.masks.seeds import Seeds
from contour_tracker_ros.io.run.results import (
    EVALUATION_FILES,
    RUN,
    check_free,
    check_run_folder,
    checksum,
    finished_run,
)
from contour_tracker_ros.io.sources import open_source
from contour_tracker_ros.pipeline import ContourTracker
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.warmup import warm_up


class _Job(NamedTuple):
    clip: Clip
    out: Path
    settings: Settings
    seeded: bool
    fps: float | None
    mask_values: Meanings
    overwrite: bool


def run(arguments: argparse.Namespace) -> None:
    settings = absolute_settings(load_settings(arguments.params, arguments.set))
    ContourTracker(settings)  # an unreadable ignore mask is one error, not one for each clip
    out, values = arguments.out.resolve(), Meanings(arguments.background, arguments.void)
    common = settings, arguments.seeded, arguments.fps, values, arguments.overwrite
    jobs = [
        _Job(clip, out / clip.name, *common)
        for clip in find_clips(arguments.dataset.resolve(), arguments.only)
    ]
    is_rerun = any(out.rglob(RUN)) and not (out / RUN).exists()
    check_free(arguments.out, EVALUATION_FILES, arguments.overwrite or is_rerun)
    for job in jobs:
        check_run_folder(
            job.out, True, [job.clip.frames, job.clip.masks, Path(settings.ignore_mask)]
        )
        if job.clip.frames.is_dir():
            _is_finished(job)  # refuses other settings now, while the earlier table is intact
    if not arguments.scheduler:
        load_kernels(settings)  # so that the workers find them compiled

    reports = {job.clip.name: ClipReport(job.clip.name, "interrupted") for job in jobs}
    tasks = {job.clip.name: partial(_track_and_score, job) for job in jobs}
    title = arguments.dataset.resolve().name
    try:
        for name, report, error in run_tasks(tasks, arguments.jobs or 1, arguments.scheduler):
            reports[name] = report or ClipReport(name, error)
    except KeyboardInterrupt:
        present(arguments.out, title, list(reports.values()))
        raise
    present(arguments.out, title, list(reports.values()))
    failed = [report for report in reports.values() if report.error]
    for report in failed:
        tell(f"{report.name}: {report.error}")
    if failed:
        raise ValueError(f"{len(failed)} of {len(jobs)} clips failed")


def _options(job: _Job) -> dict[str, object]:
    options = {"input_checksum": checksum(job.clip.frames), "fps": job.fps, "seeded": job.seeded}
    if job.seeded:
        return options | {"background": job.mask_values.background, "void": job.mask_values.void}
    return dict(options)


def _is_finished(job: _Job) -> bool:
    return not job.overwrite and finished_run(job.out, job.clip.frames, job.settings, _options(job))


def _track_and_score(job: _Job) -> ClipReport:
    source = open_source(job.clip.frames, fps=job.fps)
    truth = load_truth(job.clip.masks, said=job.mask_values)
    if not _is_finished(job):
        seed = None
        if job.seeded:
            first_frame, first_mask = source.first_name or "", truth.frames[0]
            seed = renumber(truth.convention.labels(first_mask.read()))
            if number_in(first_mask.name) != number_in(first_frame) or not seed.any():
                raise ValueError(f"the first frame, {first_frame}, has no object to seed from")
        warm_up(job.settings, tell)  # keeps the loading of the kernels out of the timings
        track_source(
            source,
            job.out,
            job.settings,
            None if seed is None else Seeds(seed),
            show_progress=False,
            options=_options(job),
        )
    return report_clip(job.clip.name, load_run(job.out), truth, job.seeded)
