"""The commands and their options."""

import argparse
import math
from pathlib import Path
from typing import Any, NoReturn

from contour_tracker_ros.geometry.camera_frame import AXES_CHOICES
from contour_tracker_ros.io.masks.conventions import parse_values
from contour_tracker_ros.io.messages.calibration import RECTIFIED_CHOICES
from contour_tracker_ros.io.sources import DEFAULT_FPS, FPS_LIMITS
from contour_tracker_ros.io.stamps import NAME_UNITS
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

    _add_track_options(command("track", "Track videos, folders of images or bags."))

    score = command("eval", "Score a run or a bag from the nodes, and write a report.")
    score.add_argument("results", type=_path, metavar="RESULTS", help="a run, bag or mask folder")
    score.add_argument(
        "--truth",
        metavar="MASKS",
        help="a folder of masks, another run, a bag, or a topic in the results' or the input's bag",
    )
    score.add_argument("--truth-topic", metavar="TOPIC", help="if MASKS is a bag with several")
    score.add_argument("--topic", help="the results' masks topic, if their bag has several")
    score.add_argument("--seeded", action="store_true", help="score only the first mask's tracks")
    _add_mask_values(score, "the truth")
    _add_mask_values(score, "a folder of another method's masks", "--results-")
    _add_fps(score, "the rate at which numbered masks' frames were played", DEFAULT_FPS)
    score.add_argument(
        "--first-number", type=int, metavar="N", help="the number of the first frame's mask"
    )
    score.add_argument(
        "--out",
        type=_path,
        metavar="DIR",
        help="default: RESULTS, or for a bag NAME-eval beside it",
    )

    export = command("export", "Write a run's tracks as labels or tables for other tools.")
    export.add_argument("results", type=_path, metavar="RESULTS", help="a run, bag or mask folder")
    export.add_argument("--format", required=True, choices=("coco", "mot", "masks", "yolo", "csv"))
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
    _add_workers(benchmark)
    benchmark.add_argument("--seeded", action="store_true", help="start from each first mask")
    benchmark.add_argument("--only", nargs="+", default=[], metavar="NAME", help="these clips")
    _add_fps(benchmark, "the clips' frame rate")
    _add_mask_values(benchmark, "the truth")
    _add_settings(benchmark)

    text = "Compile and cache the kernels, so that no later start has to."
    commands.add_parser("compile", help=text, description=text)
    return parser


def _add_track_options(track: argparse.ArgumentParser) -> None:
    add = track.add_argument
    add("input", type=_path, nargs="+", metavar="INPUT", help="a video, image folder or bag")
    add("--out", type=_path, required=True, metavar="DIR", help="for the results")
    add("--start", type=_seconds, metavar="S", help="begin this long after the first frame")
    add("--end", type=_seconds, metavar="S", help="stop this long after the first frame")
    add("--hindsight", action="store_true", help="let each frame's result use the whole recording")
    add("--debug", action="store_true", help="draw features, rejected candidates and ignored areas")
    add("--write-bag", action="store_true", help="write the nodes' topics too")

    add = track.add_argument_group(
        "sensors (a bag's are used unasked; none in place of a topic or a frame turns one off)"
    ).add_argument
    add("--depth", metavar="TOPIC|DIR", help="the bag's depth topic, or a folder of aligned depth")
    add(
        "--rectified",
        choices=RECTIFIED_CHOICES,
        help="whether the images are; auto looks for `rect` in the topic's or the folder's name",
    )
    add("--camera", type=_path, metavar="YAML", help="a calibration; in a bag, for its CameraInfo")
    add(
        "--cropped",
        action=argparse.BooleanOptionalAction,
        help="the images are a crop, so the principal point may be far from their centre",
    )
    add("--camera-axes", choices=AXES_CHOICES, help="of the camera's frame in TF or in --poses")
    add("--depth-scale", type=_scale, metavar="N", help="depth values in a metre (16 bits: 1000)")
    add(
        "--depth-tolerance",
        type=_seconds,
        metavar="S",
        help="how far a depth image's stamp may be from its frame's (half a frame)",
    )

    add = track.add_argument_group("bags").add_argument
    add("--topic", help="the image topic, if there are several")
    add("--camera-info", metavar="TOPIC", help="default: the sibling of the image topic")
    add("--cloud", metavar="TOPIC", help="ranges from a 3-D lidar or a stereo matcher, if named")
    add("--scan", metavar="TOPIC", help="ranges from a 2-D lidar, if named")
    add("--fixed-frame", metavar="FRAME", help="the TF frame that places are given in (odom)")
    add(
        "--optical-frame", metavar="FRAME", help="the camera's TF frame, if its images name another"
    )

    files = track.add_argument_group("folders and videos")
    _add_fps(files, "the rate of frames that have no times; depth and poses need it")
    add = files.add_argument
    add("--name-unit", choices=NAME_UNITS, help="of the stamps in the images' names")
    add("--poses", type=_path, metavar="PATH", help="TUM or KITTI lines, or a folder of matrices")

    choosing = track.add_argument_group("choosing objects")
    add = choosing.add_argument
    add("--prompts", type=_path, metavar="CSV", help="boxes and clicks for any frames")
    add(
        "--seed",
        type=_path,
        metavar="MASK|DIR",
        help="objects in the first frame, or in any frames",
    )
    _add_mask_values(choosing, "the seed")

    _add_workers(track.add_argument_group("several inputs (each gets a folder in --out)"))
    _add_settings(track)


def _add_fps(parser: Any, text: str, default: float | None = None) -> None:
    parser.add_argument("--fps", type=_rate, default=default, help=f"{text} ({DEFAULT_FPS:g})")


def _add_workers(parser: Any) -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--jobs", type=_count, metavar="N", help="processes on this machine (1)")
    either.add_argument("--scheduler", metavar="ADDRESS", help="a Dask cluster to work on instead")


def _add_mask_values(parser: Any, masks: str, prefix: str = "--") -> None:
    for name, meaning in ("background", "background"), ("void", "unlabelled, or none"):
        text = f"the levels or #rrggbb colours in {masks} that are {meaning}"
        parser.add_argument(prefix + name, type=_mask_values, metavar="V,V", help=text)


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


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds, such as 12.5")
    return float(text)


def _scale(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive number, such as 5000")


def _mask_values(text: str) -> tuple[int, ...]:
    try:
        return parse_values(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
