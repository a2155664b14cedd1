"""`contour-tracker benchmark`."""

import argparse
import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from contour_tracker_ros.cli.eval import present
from contour_tracker_ros.cli.process import (
    deferred_interrupt,
    describe,
    load_kernels,
    set_up_process,
    tell,
)
from contour_tracker_ros.cli.track import track_source
from contour_tracker_ros.evaluation.clip_report import ClipReport, report_clip
from contour_tracker_ros.evaluation.datasets import Clip, find_clips
from contour_tracker_ros.evaluation.runs import load_run
from contour_tracker_ros.evaluation.series import load_truth
from contour_tracker_ros.intake import Intake
from contour_tracker_ros.io.folders import list_images, number_in
from contour_tracker_ros.io.masks import renumber
from contour_tracker_ros.io.parameters import load_settings
from contour_tracker_ros.io.results import EVALUATION_FILES, check_free, check_run_folder
from contour_tracker_ros.io.sources import open_source
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.warmup import warm_up

POLL_INTERVAL = 0.2  # s between looks for Ctrl-C


class _Job(NamedTuple):
    clip: Clip
    out: Path
    settings: Settings
    seeded: bool
    fps: float


def run(arguments: argparse.Namespace) -> None:
    settings = load_settings(arguments.params, arguments.set)
    Intake(settings)  # an unreadable ignore mask is one error, not one for each clip
    jobs = [
        _Job(clip, arguments.out / clip.name, settings, arguments.seeded, arguments.fps)
        for clip in find_clips(arguments.dataset, arguments.only)
    ]
    check_free(arguments.out, EVALUATION_FILES, arguments.overwrite)
    for job in jobs:
        check_run_folder(job.out, arguments.overwrite, [job.clip.frames, job.clip.masks])
    load_kernels(settings)  # so that the workers find them compiled
    arguments.out.mkdir(parents=True, exist_ok=True)

    reports = {job.clip.name: ClipReport(job.clip.name, "interrupted") for job in jobs}
    with deferred_interrupt() as checkpoint:
        try:
            finished = _in_processes(jobs, arguments.jobs, checkpoint)
            for report in tqdm(finished, total=len(jobs), unit=" clips", leave=False, disable=None):
                reports[report.name] = report
        finally:
            present(arguments.out, arguments.dataset.resolve().name, list(reports.values()))
    failed = [report for report in reports.values() if report.error]
    for report in failed:
        tell(f"{report.name}: {report.error}")
    if failed:
        raise ValueError(f"{len(failed)} of {len(jobs)} clips failed")


def _in_processes(
    jobs: list[_Job], most: int, checkpoint: Callable[[], None]
) -> Iterator[ClipReport]:
    """Each clip has a process of its own, since in a pool one crash would end them all."""
    context = multiprocessing.get_context("spawn")
    waiting = deque(jobs)
    running: dict[Any, tuple[_Job, Any]] = {}
    try:
        while waiting or running:
            checkpoint()
            while waiting and len(running) < most:
                job = waiting.popleft()
                receiver, sender = context.Pipe(duplex=False)
                process = context.Process(target=_work, args=(job, sender))
                _start_deaf_to_ctrl_c(process)
                sender.close()
                running[receiver] = job, process
            for ready in wait(list(running), POLL_INTERVAL):
                checkpoint()
                yield _collect(ready, *running.pop(ready))
    finally:
        for _, process in running.values():
            process.terminate()
        for receiver, (job, process) in running.items():
            _collect(receiver, job, process)


def _start_deaf_to_ctrl_c(process: Any) -> None:
    """The parent passes it on. A child inherits SIG_IGN, which so covers its imports too."""
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        process.start()
    finally:
        signal.signal(signal.SIGINT, handler)


def _collect(receiver: Any, job: _Job, process: Any) -> ClipReport:
    try:
        report = receiver.recv()
    except (EOFError, OSError):
        report = None
    receiver.close()
    process.join()
    return report or ClipReport(job.clip.name, f"its process ended with code {process.exitcode}")


def _work(job: _Job, sender: Connection) -> None:
    set_up_process()
    # Until there are files to close, the parent's SIGTERM ends this process without more ado.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        sender.send(_track_and_score(job))
    except (ValueError, OSError) as error:
        sender.send(ClipReport(job.clip.name, describe(error)))
    except KeyboardInterrupt:
        sender.send(ClipReport(job.clip.name, "interrupted"))


def _track_and_score(job: _Job) -> ClipReport:
    source, truth = open_source(job.clip.frames, fps=job.fps), load_truth(job.clip.masks)
    seed = None
    if job.seeded:
        first_frame, first_mask = list_images(job.clip.frames)[0][0], truth.frames[0]
        seed = renumber(truth.convention.labels(first_mask.read()))
        if number_in(first_mask.name) != number_in(first_frame.stem) or not seed.any():
            raise ValueError(f"the first frame, {first_frame.name}, has no object to seed from")
    warm_up(job.settings, tell)  # keeps the loading of the kernels out of the timings
    track_source(source, job.out, job.settings, seed, show_progress=False)
    return report_clip(job.clip.name, load_run(job.out), truth, job.seeded)
