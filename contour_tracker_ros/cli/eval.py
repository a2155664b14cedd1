"""`contour-tracker eval`."""

import argparse
import os
from pathlib import Path

from contour_tracker_ros.cli.process import tell
from contour_tracker_ros.evaluation.report.clip import ClipReport, report_clip
from contour_tracker_ros.evaluation.report.page import format_table, write_report
from contour_tracker_ros.evaluation.runs import Run, RunTruth, is_bag, load_run, load_run_truth
from contour_tracker_ros.evaluation.scoring.differences import find_differences, format_differences
from contour_tracker_ros.evaluation.series import Truth, load_truth
from contour_tracker_ros.io.files.folders import bag_files
from contour_tracker_ros.io.masks.conventions import Meanings
from contour_tracker_ros.io.run.results import (
    EVALUATION_FILES,
    FRAME_SCORES,
    REPORT,
    RUN,
    SCORES,
    check_free,
)


def run(arguments: argparse.Namespace) -> None:
    path = Path(os.path.abspath(arguments.results))
    from_bag = is_bag(path, arguments.topic)
    name = path.name if path.is_dir() else path.stem
    out = arguments.out or (path.with_name(f"{name}-eval") if from_bag else arguments.results)
    if path.is_dir() or from_bag:
        # A run's report is `track`'s own until there are scores.
        is_run = out.resolve() == path.resolve() and (out / RUN).exists()
        check_free(out, (SCORES, FRAME_SCORES) if is_run else EVALUATION_FILES, arguments.overwrite)
    truth_topics = [topic for topic in (arguments.truth, arguments.truth_topic) if topic]
    said = Meanings(arguments.results_background, arguments.results_void, "--results-")
    results = load_run(arguments.results, arguments.topic, truth_topics, said)
    said = Meanings(arguments.background, arguments.void)
    truth = _find_truth(results, arguments.truth, arguments.truth_topic, said)
    report = report_clip(
        name, results, truth, arguments.seeded, arguments.fps, arguments.first_number
    )
    if isinstance(truth, RunTruth) and report.score:
        report.differences = find_differences(results, truth, report.score.tracks)
        ours, theirs = (each.details.get("input") for each in (results, truth.run))
        if ours and theirs and ours != theirs:
            report.warnings.append(f"the two runs have different inputs: {ours} and {theirs}")
    if truth:
        print(f"Truth: {report.facts['Truth']}, paired {report.facts['Paired']}")
    present(out, name, [report])


def present(out: Path, title: str, reports: list[ClipReport]) -> None:
    """Write the report, then print the warnings and the scores."""
    write_report(out, title, reports)
    for report in reports:
        for warning in report.warnings:
            tell(f"warning: {warning}")
    if any(report.score for report in reports):
        print(format_table(reports))
    for report in reports:
        if report.differences:
            print(format_differences(report.differences))
    print(f"The report is {out / REPORT}")


def _find_truth(results: Run, masks: str | None, topic: str | None, said: Meanings) -> Truth | None:
    """`masks` is a path or, failing that, a topic in the results' bag or in the run's input."""
    if masks == "":
        raise ValueError("--truth is empty")
    if masks and Path(masks).expanduser().exists():
        path = Path(masks).expanduser()
        if topic or not (path / RUN).exists():
            return load_truth(path, topic, said)
        if said != Meanings():
            raise ValueError(f"{path} is a run, so --background and --void do not apply to it")
        return load_run_truth(path)
    if not (masks or topic):
        return None
    bag = Path(results.details.get("input") or results.path)
    if not bag_files(bag) or (masks and topic):
        raise ValueError(f"{masks} does not exist" if masks else "--truth-topic needs --truth BAG")
    try:
        return load_truth(bag, masks or topic, said)
    except ValueError as error:
        if str(error).startswith("in "):  # the topic was found
            raise
        raise ValueError(f"{masks} is not a path, and {error}" if masks else error) from error
