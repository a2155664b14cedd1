"""A run's files, and how a new run takes their place without touching the user's own."""

import json
import os
import shutil
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from contour_tracker_ros.io.files.folders import input_files
from contour_tracker_ros.settings import Settings

RUN, TRACKS, OVERLAY = "run.json", "tracks.jsonl", "overlay.mp4"
OVERLAY_ID = "overlay.id.svg"  # tells a report in another folder which video this is
MASKS, MEMORY, BAG = "masks", "memory", "bag"
TRUTH = "truth"  # of the demo, which has no input
SCORES, FRAME_SCORES, REPORT = "scores.csv", "frames.csv", "report.html"
EVALUATION_FILES = (SCORES, FRAME_SCORES, REPORT)
UNFINISHED = "unfinished"  # holds a new run until it can replace the one beside it
RUN_FILES = (TRACKS, OVERLAY, OVERLAY_ID, MASKS, MEMORY, BAG, *EVALUATION_FILES, UNFINISHED, RUN)
BAG_FILES = f"{BAG}/metadata.yaml", f"{BAG}/{BAG}.mcap", f"{BAG}/{BAG}.db3"
MOST_READ = 2**28  # bytes of an input that are read to tell whether it has changed
UNDER_WAY = "it is still running, was killed, or ran out of disk space"


def check_free(folder: Path, names: Iterable[str], overwrite: bool) -> None:
    """Raises ValueError if writing these files would replace any unasked."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, not a folder")
    taken = [name for name in names if (folder / name).exists()]
    if taken and not overwrite:
        raise ValueError(f"{folder} already has {taken[0]}; use --overwrite or another --out")


def check_run_folder(folder: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """As `check_free`, but even when asked, only an earlier run's results are replaced."""
    own = _own_files(folder)
    for name in BAG_FILES if own else RUN_FILES:
        if (folder / name).exists() and name not in own:
            raise ValueError(f"{folder / name} is not from an earlier run; choose another --out")
    if any((folder / UNFINISHED).glob("[!.]*")) and not run_details(folder / UNFINISHED):
        raise ValueError(f"{folder / UNFINISHED} is not from an earlier run; choose another --out")
    check_spared(folder, own, inputs)
    check_free(folder, RUN_FILES, overwrite)


def check_spared(folder: Path, replaced: Collection[str], inputs: Iterable[Path]) -> None:
    """Raises ValueError if an input is among the replaced files, or holds some of them."""
    for needed in (each for each in inputs if folder.resolve() in each.resolve().parents):
        inner = needed.resolve().relative_to(folder.resolve())
        if inner.parts[0] == UNFINISHED or any(Path(n).is_relative_to(inner) for n in replaced):
            raise ValueError(f"the results would replace {needed}; choose another --out")


def checksum(path: Path) -> str:
    """Of a file, a bag or a folder's images. Large ones count by their sizes and times."""
    files, value = {each: each.stat() for each in input_files(path) if each.exists()}, 0
    is_large = sum(each.st_size for each in files.values()) > MOST_READ
    for file, status in sorted(files.items()):
        content = (
            f"{status.st_size} {status.st_mtime_ns}".encode() if is_large else file.read_bytes()
        )
        value = zlib.crc32(content, zlib.crc32(os.fsencode(file.name) * path.is_dir(), value))
    return f"crc32 {value:08x}"


def finished_run(
    folder: Path, source: Path, settings: Settings, options: Mapping[str, Any]
) -> bool:
    """Whether the folder holds this very run, complete. Raises ValueError if it holds another."""
    details = run_details(folder)
    if not details.get("complete"):
        return False
    asked = {"input": str(source.resolve()), **asdict(settings), **json.loads(json.dumps(options))}
    done = {"input": details.get("input"), **details["settings"], **details.get("options", {})}
    for name in asked | done:
        if asked.get(name) != done.get(name):
            raise ValueError(
                f"{folder} has a run with {name} {done.get(name)}, not {asked.get(name)}; "
                "use --overwrite or another --out"
            )
    return True


@contextmanager
def replacing_run(folder: Path) -> Iterator[Path]:
    """Where to write a run for a folder that has passed `check_run_folder`.

    An earlier run stays as it is until the block has ended well.
    """
    if not (folder / RUN).exists():
        yield folder
        return
    _discard(new := folder / UNFINISHED)
    yield new
    old, own = run_details(folder), _own_files(folder)
    # A killed run may have written one more mask than it has lines.
    own |= set(in_the_way(new, folder, own, spare=old["stopped"] == UNDER_WAY))
    # Whenever this is cut short, run.json and tracks.jsonl still tell which files are the run's.
    mixed = {"complete": False, "stopped": f"it was being replaced by the run in {new}"}
    write_whole(folder / RUN, json.dumps(old | mixed))
    remove_files(folder, [*own - {TRACKS, RUN}, TRACKS])
    write_whole(folder / RUN, json.dumps(run_details(new) | mixed))
    move_files(new, folder, [TRACKS, *set(files_in(new)) - {TRACKS, RUN}])
    write_whole(folder / RUN, (new / RUN).read_bytes())
    _discard(new)


def in_the_way(new: Path, folder: Path, own: Collection[str], spare: int = 0) -> list[str]:
    """The files that `new` would replace beyond those `own`. More than `spare` are an error."""
    names = [name for name in files_in(new) if name not in own and (folder / name).exists()]
    if len(names) > spare:
        raise ValueError(f"{folder / names[0]} is not from the earlier results; move it away")
    return names


def files_in(folder: Path) -> list[str]:
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def remove_files(folder: Path, names: Sequence[str]) -> None:
    """And the subfolders that this leaves empty."""
    for name in names:
        (folder / name).unlink(missing_ok=True)
    for inner in {Path(name).parent for name in names} - {Path()}:
        with suppress(OSError):
            (folder / inner).rmdir()


def move_files(new: Path, folder: Path, names: Iterable[str]) -> None:
    for inner in filter(Path.is_dir, new.iterdir()):
        (folder / inner.name).mkdir(exist_ok=True)
    for name in names:
        (new / name).replace(folder / name)


def run_details(folder: Path) -> dict[str, Any]:
    """Nothing unless the folder holds a run. Other programs write a run.json too."""
    with suppress(OSError, ValueError, TypeError):
        details = dict(json.loads((folder / RUN).read_bytes()))
        if {"format_version", "complete", "settings"} <= set(details):
            return details
    return {}


def _own_files(folder: Path) -> set[str]:
    """What the folder's run may have written. People keep other files beside them."""
    if not (details := run_details(folder)):
        return set()
    own = {RUN, TRACKS, OVERLAY, OVERLAY_ID, *EVALUATION_FILES}
    with suppress(OSError, ValueError, LookupError), (folder / TRACKS).open("rb") as lines:
        own.update(f"{MASKS}/{json.loads(line)['name']}.png" for line in lines)
    own.update(f"{MEMORY}/{p.name}" for p in (folder / MEMORY).glob("[0-9]" * 6 + "*_[0-9]*.png"))
    has_bag = details["options"].get("write_bag") if "options" in details else True
    return own | set(BAG_FILES if has_bag else ())


def _discard(new: Path) -> None:
    """Its run.json goes last, since that marks the folder as a run's."""
    for inner in filter(Path.is_dir, new.glob("*")):
        shutil.rmtree(inner)
    if new.exists():
        remove_files(new, sorted(files_in(new), key=lambda name: name == RUN))
        new.rmdir()


def write_whole(path: Path, content: bytes | str) -> None:
    """Write a file entirely or not at all."""
    if isinstance(content, str):
        content = content.encode(errors="backslashreplace")
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_png(path: Path, image: np.ndarray, options: Sequence[int] = ()) -> None:
    write_whole(path, cv2.imencode(".png", image, options)[1].tobytes())
