"""`contour-tracker track`."""

import argparse
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from contour_tracker_ros.cli.process import absolute_settings, tell
from contour_tracker_ros.cli.tracking import load_kernels, summary_line, track_source
from contour_tracker_ros.io.files.folders import bag_files
from contour_tracker_ros.io.files.parameters import load_sensor_options, load_settings
from contour_tracker_ros.io.files.prompts import PromptFile
from contour_tracker_ros.io.masks.conventions import Meanings
from contour_tracker_ros.io.masks.seeds import Seeds
from contour_tracker_ros.io.node_options import Options
from contour_tracker_ros.io.run.results import REPORT, RUN, check_run_folder, checksum, finished_run
from contour_tracker_ros.io.sensors import OFF, PROBLEMS, SensorOptions
from contour_tracker_ros.io.sources import open_source
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.warmup import warm_up

SOURCE_OPTIONS = ("topic", "fps", "name_unit", "start", "end")
MOST_REFUSALS = 5  # that are printed; a detector's boxes can be refused by the thousand


@dataclass(frozen=True)
class Job:
    input: Path
    out: Path
    settings: Settings
    source_options: dict[str, Any]  # for `open_source`
    seed: Path | None
    seed_values: Meanings
    prompts: Path | None
    write_bag: bool
    debug: bool
    hindsight: bool

    def on(self, path: Path, out: Path, parameters: Options) -> "Job":
        """For that input, with a parameter file's values where the command line gives none."""
        given = {name: value for name, value in self.source_options.items() if value is not None}
        is_bag = path.exists() and bool(bag_files(path))
        filed = parameters.for_input(is_bag, given.get("depth", OFF) != OFF)
        options = self.source_options | {"rectified": parameters.rectified} | filed | given
        return replace(self, input=path, out=out, source_options=options)

    @cached_property
    def options(self) -> dict[str, Any]:
        """All that the results depend on besides the settings. Files count by their content."""
        given = self.source_options | {"seed": self.seed, "prompts": self.prompts}
        given |= {"background": self.seed_values.background, "void": self.seed_values.void}
        mask = Path(self.settings.ignore_mask)  # the tracker names one that is missing
        given |= {"ignore_mask_file": mask if mask.is_file() else None}
        given |= {
            "write_bag": self.write_bag,
            "debug": self.debug,
            "hindsight": self.hindsight or None,
        }
        depth = Path(given["depth"] or "")
        given |= {
            "input_checksum": self.input,
            "depth_files": depth if depth.name and depth.is_dir() else None,
        }
        return {
            name: checksum(value) if isinstance(value, Path) else value
            for name, value in given.items()
            if value is not None
        }

    def needed_paths(self) -> list[Path]:
        given = self.input, self.seed, self.prompts, *self.source_options.values()
        given += (Path(self.settings.ignore_mask),)
        depth = self.source_options["depth"]
        return [path for path in (*given, depth and Path(depth)) if isinstance(path, Path)]


def run(arguments: argparse.Namespace) -> None:
    names = (*SOURCE_OPTIONS, *(each.name for each in fields(SensorOptions)))
    job = Job(
        arguments.input[0],
        arguments.out,
        load_settings(arguments.params, arguments.set),
        {name: getattr(arguments, name) for name in names},
        arguments.seed,
        Meanings(arguments.background, arguments.void),
        arguments.prompts,
        arguments.write_bag,
        arguments.debug,
        arguments.hindsight,
    )
    parameters = load_sensor_options(arguments.params)
    if len(arguments.input) > 1 or arguments.jobs or arguments.scheduler:
        _track_many(job, parameters, arguments)
        return
    job = job.on(job.input, job.out, parameters)
    check_run_folder(job.out, arguments.overwrite, job.needed_paths())
    details = _track(job, load_kernels, show=True)
    print(summary_line(details) + (f", from {details['topic']}" if details["topic"] else ""))
    print(f"The results are in {job.out}")
    print(f"The report is {_write_report(job.out)}")


def _track(job: Job, prepare: Callable[[Settings], None], show: bool) -> dict[str, Any]:
    seed = Seeds.read(job.seed, job.seed_values) if job.seed else None
    prompts = PromptFile(job.prompts) if job.prompts else None
    source = open_source(job.input, **job.source_options)
    prepare(job.settings)
    early = list(source.warnings)
    if show:  # while there is time to stop
        for sensor, note in source.sensors.items():
            print(f"{sensor.capitalize()}: {note}", flush=True)
        _warn(early)
    try:
        details = track_source(
            source,
            job.out,
            job.settings,
            seed,
            job.write_bag,
            show,
            prompts=prompts,
            debug=job.debug,
            hindsight=job.hindsight,
            options=job.options,
        )
    finally:
        if show:
            _warn([warning for warning in source.warnings if warning not in early])
    if show:
        _warn(_losses(details))
    return details


def _write_report(folder: Path) -> Path:
    from contour_tracker_ros.evaluation.report.page import write_run_report  # needs rosbags

    return write_run_report(folder)


def _losses(details: dict[str, Any]) -> list[str]:
    """Of sight, frames, prompts and seeds."""
    told = [
        f"in {count} of {details['frames']} frames, {PROBLEMS[name]}"
        for name, count in details["problems"].items()
        if name in PROBLEMS
    ]
    if skipped := details["skipped"]:
        name, cause = skipped[0]["name"], skipped[0]["cause"]
        told.append(f"{len(skipped)} skipped (see {RUN}), such as frame {name}: {cause}")
    for each in details["refused"][:MOST_REFUSALS]:
        place = f" (line {each['line']})" if each["line"] else ""
        told.append(f"not used{place}: {each['cause']}")
    if details["refused"][MOST_REFUSALS:]:
        told.append(f"{len(details['refused']) - MOST_REFUSALS} more were not used (see {RUN})")
    return told


def _warn(warnings: Sequence[str], prefix: str = "") -> None:
    for warning in warnings:
        tell(f"{prefix}warning: {warning}")


def _track_many(model: Job, parameters: Options, arguments: argparse.Namespace) -> None:
    from contour_tracker_ros.cli.batch import run_tasks  # needs joblib

    inputs = _named(arguments.input)
    has_depth_folder = model.source_options["depth"] not in (None, OFF) and not all(
        bag_files(path) for path in inputs.values() if path.exists()
    )
    own_files = model.seed or model.prompts or model.source_options["poses"] or has_depth_folder
    if len(inputs) > 1 and own_files:
        raise ValueError("--seed, --prompts, --poses and a folder of depth are for a single input")
    # A cluster's workers have working folders of their own.
    model = replace(
        model,
        settings=absolute_settings(model.settings),
        source_options={name: _absolute(each) for name, each in model.source_options.items()},
        seed=_absolute(model.seed),
        prompts=_absolute(model.prompts),
    )
    if has_depth_folder:
        model.source_options["depth"] = str(Path(arguments.depth).expanduser().resolve())
    if not arguments.scheduler:
        load_kernels(model.settings)  # so that the workers find them compiled
    out, failed = model.out.resolve(), 0
    tasks = {
        name: partial(_work, model.on(path, out / name, parameters), arguments.overwrite)
        for name, path in inputs.items()
    }
    for name, value, error in run_tasks(tasks, arguments.jobs or 1, arguments.scheduler):
        if error:
            failed += 1
            tell(f"{name}: {error}")
        else:
            line, warnings = value
            _warn(warnings, f"{name}: ")
            print(f"{name}: {line}; the report is {model.out / name / REPORT}", flush=True)
    if failed:
        raise ValueError(f"{failed} of {len(tasks)} inputs failed")


def _work(job: Job, overwrite: bool) -> tuple[str, list[str]]:
    """A line of summary, and the warnings."""
    if not overwrite and finished_run(job.out, job.input, job.settings, job.options):
        if not (job.out / REPORT).exists():
            _write_report(job.out)
        return "already complete", []
    check_run_folder(job.out, True, job.needed_paths())
    details = _track(job, partial(warm_up, announce=tell), show=False)
    _write_report(job.out)
    return summary_line(details), details["warnings"] + _losses(details)


def _named(inputs: Sequence[Path]) -> dict[str, Path]:
    """By the folders of their results: the file's name, under as many parents as set it apart."""
    paths = dict.fromkeys(
        Path(os.path.abspath(path.parent if path.name == "metadata.yaml" else path))
        for path in inputs
    )
    for depth in range(max(len(path.parts) for path in paths)):
        named = {_last_parts(path, depth): path for path in paths}
        if len(named) == len(paths):
            return named
    raise ValueError("the root folder cannot be an input")


def _last_parts(path: Path, count: int) -> str:
    if count == 0:
        return path.name if path.is_dir() else path.stem
    return "/".join(path.parts[1:][-count:])


def _absolute(value: Any) -> Any:
    return value.resolve() if isinstance(value, Path) else value
