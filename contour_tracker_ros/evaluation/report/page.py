"""Present clips' reports: as a table for the terminal, as spreadsheets and as one HTML page."""

import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from contour_tracker_ros.evaluation.report.clip import ClipReport, report_clip
from contour_tracker_ros.evaluation.report.viewer import (
    css_colour,
    id_picture,
    video_id,
    viewer_data,
)
from contour_tracker_ros.evaluation.runs import load_run
from contour_tracker_ros.evaluation.scoring.scores import FrameScore, Summary, overall
from contour_tracker_ros.evaluation.spreadsheet import write_rows
from contour_tracker_ros.io.run.results import FRAME_SCORES, OVERLAY_ID, REPORT, SCORES, write_whole
from contour_tracker_ros.settings import DESCRIPTIONS, Settings

HEADINGS = {
    "frames": "frames",
    "missing": "missing",
    "dice": "Dice",
    "j_mean": "J",
    "j_recall": "J recall",
    "j_decay": "J decay",
    "f_mean": "F",
    "f_recall": "F recall",
    "f_decay": "F decay",
    "id_switches": "switches",
    "first_detection": "delay",
    "false_alarms": "false alarms",
}
PROBLEMS = {
    "dark": "The picture was dark or the lens was covered",
    "frozen": "The picture was frozen",
    "no_egomotion": "Nothing showed how the camera moved, so no mover could be found",
    "no_depth": "Depth was missing",
    "bad_depth": "Depth was stuck, had an impossible scale or contradicted the pictures",
    "too_near": "Something was nearer than the range sensor can measure",
    "no_range": "A mover in view had no range",
    "unconfirmed": "Something near moved and had no track yet",
    "no_pose": "The pose was missing",
    "bad_pose": "The pose disagreed with the pictures",
    "too_many": "A mover had no track, because max_tracks was reached",
}
REASONS = {
    "needs more frames": "It moves unlike the scene, but not yet for long enough",
    "too few features": "It is too small, plain or blurred for more than three corners to follow",
    "could be scenery": "Its motion could be parallax. A higher sensitivity may accept it",
    "could be an overhang": "It seems to float above the ground. A higher sensitivity accepts that",
    "fixed in the image": "It stays at the same pixels, like a bonnet, a logo or dirt on the lens",
    "too little scenery": "Too few features are left to show how the static scene moves",
    "tentative": "A track has started, and is not reported until it has been seen to move again",
    "waiting its turn": "Only one track starts in each frame",
    "no outline found": "It moves, but neither colour nor depth sets an object apart",
    "max_tracks reached": "The setting max_tracks allows no more tracks",
    "births are off": "The setting automatic_births is false",
}
SENSORS = {
    "camera_info": "Calibration",
    "depth": "Depth",
    "cloud": "Cloud",
    "scan": "Scan",
    "poses": "Poses",
    "fixed_frame": "Fixed frame",
}


def format_table(reports: Sequence[ClipReport]) -> str:
    rows = [["clip", *HEADINGS.values()]]
    rows += [[name, *_cells(summary)] for name, summary in _summaries(reports)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in rows
    )


def write_report(folder: Path, title: str, reports: Sequence[ClipReport]) -> None:
    """Write report.html, and the two spreadsheets if there are scores or failures to list."""
    folder.mkdir(parents=True, exist_ok=True)
    if any(report.score or report.error for report in reports):
        rows: list[Sequence[Any]] = [(name, *row, "") for name, row in _summaries(reports)]
        blank = [None] * len(Summary._fields)
        rows += [(report.name, *blank, report.error) for report in reports if report.error]
        write_whole(folder / SCORES, _csv(["clip", *Summary._fields, "error"], rows))
        rows = [(c.name, *frame) for c in reports if c.score for frame in c.score.frames]
        write_whole(folder / FRAME_SCORES, _csv(["clip", *FrameScore._fields], rows))
    else:  # an earlier evaluation's would no longer match the page
        (folder / SCORES).unlink(missing_ok=True)
        (folder / FRAME_SCORES).unlink(missing_ok=True)
    for report in reports:
        if report.video and _is_beside(report.video, folder):
            write_whole(folder / OVERLAY_ID, id_picture(report.video))
    write_whole(folder / REPORT, _page(folder, title, reports))


def write_run_report(folder: Path) -> Path:
    """Write the report of a run that has no truth into its folder."""
    name = folder.resolve().name
    write_report(folder, name, [report_clip(name, load_run(folder), None)])
    return folder / REPORT


def _is_beside(video: Path, folder: Path) -> bool:
    """Only a report in its run's own folder is replaced together with the video."""
    return video.parent.resolve() == folder.resolve()


def _summaries(reports: Sequence[ClipReport]) -> list[tuple[str, Summary]]:
    rows = [(report.name, report.score.summary) for report in reports if report.score]
    if rows and len(reports) > 1:
        name = "all" if len(rows) == len(reports) else f"{len(rows)} of {len(reports)}"
        rows.append((f"({name})", overall([summary for _, summary in rows])))
    return rows


def _cells(summary: Summary) -> list[str]:
    delay = "never" if summary.undetected else "-"
    if summary.first_detection is not None:
        delay = f"{round(summary.first_detection, 1):g}"
        delay += f" ({summary.undetected} never)" if summary.undetected else ""
    values = summary._asdict() | {"first_detection": delay}
    return [f"{v:.3f}" if isinstance(v, float) else str(v) for v in map(values.get, HEADINGS)]


def _csv(header: list[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    write_rows(text, header, rows)
    return text.getvalue()


def _page(folder: Path, title: str, reports: Sequence[ClipReport]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html").render(
        title=title,
        reports=reports,
        headings=HEADINGS.values(),
        rows=[(name, _cells(summary)) for name, summary in _summaries(reports)],
        problems=PROBLEMS,
        reasons=REASONS,
        sensors=SENSORS,
        id_file=lambda video: None if _is_beside(video, folder) else video.with_name(OVERLAY_ID),
        video_id=video_id,
        viewer_data=viewer_data,
        css_colour=css_colour,
        link=lambda file: quote(os.fsencode(os.path.relpath(file.resolve(), folder.resolve()))),
        defaults=vars(Settings()),
        descriptions=DESCRIPTIONS,
    )
