"""A short rendered clip on disk, and a way to read what the commands wrote."""

import csv
import json
import signal
import subprocess
import sys
from functools import cache
from pathlib import Path

import cv2

from contour_tracker_ros import scenes
from contour_tracker_ros.cli import main

FRAMES = 12
ROOT = Path(__file__).parents[2]


@cache
def shots():
    return list(scenes.crowd(1, (240, 136), FRAMES))


def write_clip(folder, count=FRAMES):
    for inner in "frames", "masks":
        (folder / inner).mkdir(parents=True)
    for index in range(count):
        shot = shots()[index % FRAMES]
        cv2.imwrite(str(folder / "frames" / f"{index}.png"), shot.image)
        cv2.imwrite(str(folder / "masks" / f"{index}.png"), shot.visible * 255)
    return folder


def run(*arguments):
    return main([str(argument) for argument in arguments])


def track_seeded(clip, out, *options, source=None):
    seed = clip / "masks" / "0.png"
    assert run("track", source or clip / "frames", "--out", out, "--seed", seed, *options) == 0
    return out


def start(*arguments, **options):
    return start_python("-m", "contour_tracker_ros", *arguments, **options)


def start_python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    return subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True, **options)


def details(out):
    return json.loads((out / "run.json").read_text())


def lines(out):
    return [json.loads(line) for line in (out / "tracks.jsonl").read_text().splitlines()]


def masks(out):
    files = (out / "masks" / f"{line['name']}.png" for line in lines(out))
    return [cv2.imread(str(file), cv2.IMREAD_UNCHANGED) for file in files]


def scores(out):
    with (out / "scores.csv").open(encoding="utf-8", newline="") as file:
        return {row["clip"]: row for row in csv.DictReader(file)}


def assert_refused(capfd, cause, *arguments):
    """One line that names the cause, and a non-zero exit."""
    capfd.readouterr()
    try:
        code = run(*arguments)
    except SystemExit as stop:
        code = stop.code
    message = capfd.readouterr().err
    assert code and message.count("\n") == 1 and cause in message, message
