"""The commands and their options."""

import argparse
from pathlib import Path
from typing import NoReturn

from contour_tracker_ros.io.sources import DEFAULT_FPS, FPS_LIMITS
from contour_tracker_ros.settings import DESCRIPTIONS, Settings

BAD_USAGE = 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_USAGE, f"{self.prog}: error: {message} (see --help)\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="contour-tracker",
        description="Outline and follow what moves on its own in front of a moving camera.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str) -> argparse.ArgumentParser:
        layout = argparse.RawDescriptionHelpFormatter
        each = commands.add_parser(name, help=text, description=text, formatter_class=layout)
        each.add_argument("--overwrite", action="store_true", help="replace earlier results")
        return each

    demo = command("demo", "Render a scene, track it and score the result.")
    demo.add_argument("--out", type=_path, metavar="DIR", help="default: a new folder in out/")
    demo.add_argument("--frames", type=_count, metavar="N", help="default: the whole scene")
    _add_settings(demo)

    track = command("track", "Track a video, a folder of images or a bag.")
    track.add_argument("input", type=_path, metavar="INPUT", help="a video, image folder or bag")
    track.add_argument("--out", type=_path, required=True, metavar="DIR", help="for the results")
    track.add_argument("--topic", help="the bag's image topic, if it has several")
    _add_fps(track, "the frame rate of a folder of images")
    track.add_argument("--seed", type=_path, metavar="MASK", help="objects in the first frame")
    track.add_argument("--write-bag", action="store_true", help="write the nodes' topics too")
    _add_settings(track)

    score = command("eval", "Score a run or a bag from the nodes, and write a report.")
    score.add_argument("results", type=_path, metavar="RESULTS", help="a run, bag or mask folder")
    score.add_argument(
        "--truth",
        metavar="MASKS",
        help="a folder of masks, a bag, or a topic in the results' or the input's bag",
    )
    score.add_argument("--truth-topic", metavar="TOPIC", help="if MASKS is a bag with several")
    score.add_argument("--topic", help="the results' masks topic, if their bag has several")
    score.add_argument("--seeded", action="store_true", help="score only the first mask's tracks")
    _add_fps(score, "the rate at which numbered masks' frames were played to the nodes")
    score.add_argument(
        "--first-number", type=int, metavar="N", help="the number of the first frame's mask"
    )
    score.add_argument(
        "--out",
        type=_path,
        metavar="DIR",
        help="default: RESULTS, or for a bag NAME-eval beside it",
    )

    export = command("export", "Write a run's tracks as labels for other tools.")
    export.add_argument("results", type=_path, metavar="RESULTS", help="a run, bag or mask folder")
    export.add_argument("--format", required=True, choices=("coco", "mot", "masks"))
    export.add_argument("--out", type=_path, metavar="DIR", help="default: RESULTS/export-FORMAT")
    export.add_argument(
        "--tracks", type=_count, nargs="+", default=[], metavar="ID", help="only these tracks"
    )
    export.add_argument("--polygons", action="store_true", help="COCO polygons instead of RLE")
    export.add_argument("--images", action="store_true", help="write the input's frames too")
    export.add_argument("--topic", help="the results' masks topic, if their bag has several")

    benchmark = command("benchmark", "Track and score every clip of a data set.")
    benchmark.add_argument(
        "dataset", type=_path, metavar="DATASET", help="in DAVIS's layout, or NAME/{frames,masks}"
    )
    benchmark.add_argument(
        "--out", type=_path, required=True, metavar="DIR", help="for the results"
    )
    benchmark.add_argument("--jobs", type=_count, default=1, metavar="N", help="clips at a time")
    benchmark.add_argument("--seeded", action="store_true", help="start from each first mask")
    benchmark.add_argument("--only", nargs="+", default=[], metavar="NAME", help="these clips")
    _add_fps(benchmark, "the clips' frame rate")
    _add_settings(benchmark)
    return parser


def _add_fps(parser: argparse.ArgumentParser, text: str) -> None:
    parser.add_argument("--fps", type=_rate, default=DEFAULT_FPS, help=f"{text} (%(default)g)")


def _add_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--params", type=_path, metavar="YAML", help="a ROS parameter file")
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="one setting; repeatable"
    )
    lines = ["settings, with their defaults:"]
    for name, default in vars(Settings()).items():
        description = DESCRIPTIONS[name]
        value = str(default).lower() if isinstance(default, bool) else default
        remark = description.unit or ", ".join(description.choices)
        lines.append(f"  {name}={value}" + (f"  ({remark})" if remark else ""))
        lines.append(f"      {description.help}")
    parser.epilog = "\n".join(lines)


def _path(text: str) -> Path:
    if not text:  # an unset shell variable would otherwise mean the current folder
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text).expanduser()


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def _rate(text: str) -> float:
    low, high = FPS_LIMITS
    if not (text.replace(".", "", 1).isdecimal() and low <= float(text) <= high):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from {low} to {high:g}")
    return float(text)
