"""`contour-tracker export`."""

import argparse
import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from contour_tracker_ros.cli.process import tell
from contour_tracker_ros.evaluation.export import labels, tables, yolo
from contour_tracker_ros.evaluation.history import gather_history
from contour_tracker_ros.evaluation.runs import Run, load_run
from contour_tracker_ros.io.files.folders import bag_files, list_images
from contour_tracker_ros.io.run.records import Record
from contour_tracker_ros.io.run.results import (
    check_free,
    check_spared,
    files_in,
    in_the_way,
    move_files,
    remove_files,
    write_png,
)
from contour_tracker_ros.io.sources import open_source

MANIFEST, IMAGES = "export.json", "images"
FILES = {
    "coco": ["annotations.json"],
    "mot": ["tracks.txt"],
    "masks": ["masks"],
    "csv": ["tracks.csv", "paths.csv"],
    "yolo": ["labels", "data.yaml"],
}


def run(arguments: argparse.Namespace) -> None:
    if arguments.polygons and arguments.format != "coco":
        raise ValueError("--polygons is only for --format coco")
    results = load_run(arguments.results, arguments.topic)
    out = arguments.out or _default_folder(arguments.results, arguments.format)
    if arguments.format == "yolo" and not arguments.images:
        # Its loader finds the labels through the images.
        origin = results.details.get("input")
        arguments.images = bool(origin and Path(origin).exists())
        if not arguments.images:
            tell(f"warning: the input is not at hand, so put its frames in {out / IMAGES} yourself")
    own = _earlier_export(out, results)
    for name in [MANIFEST, *FILES[arguments.format], *[IMAGES] * arguments.images]:
        if (out / name).exists() and not any(Path(each).parts[0] == name for each in own):
            raise ValueError(f"{out / name} is not from an earlier export; choose another --out")
    check_free(out, [MANIFEST], arguments.overwrite)
    check_spared(out, own, [results.path, Path(results.details.get("input") or results.path)])
    tracks = _chosen_tracks(results, arguments.tracks)
    for warning in results.warnings:
        tell(f"warning: {warning}")

    # An earlier export stays until this one is whole.
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=out) as scratch:
        _write(new := Path(scratch), results, tracks, arguments)
        in_the_way(new, out, own)
        remove_files(out, sorted(own - {MANIFEST}))
        move_files(new, out, sorted(files_in(new), key=lambda name: name != MANIFEST))
    count = f"{len(tracks)} track{'' if len(tracks) == 1 else 's'}"
    places = " and ".join(str(out / name) for name in FILES[arguments.format])
    print(f"The {'tables' if arguments.format == 'csv' else 'labels'} of {count} are in {places}")


def _earlier_export(folder: Path, results: Run) -> set[str]:
    """Only what it wrote: people put their own files beside the labels."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        parts = [*FILES[manifest["format"]], *[IMAGES] * manifest["images"]]
    except (OSError, ValueError, LookupError, TypeError):
        return set()
    if "files" in manifest:
        return {MANIFEST, *manifest["files"]} & set(files_in(folder))
    # Release 0.1 did not list its files, and named them after the frames.
    stems = {f.name for f in results.frames} | {f"{n:06d}" for n in labels.frame_numbers(results)}
    return {MANIFEST, *parts, *(f"{part}/{stem}.png" for part in parts for stem in stems)} & set(
        files_in(folder)
    )


def _default_folder(results: Path, format_name: str) -> Path:
    if (results / "run.json").exists():
        return results / f"export-{format_name}"
    path = Path(os.path.abspath(results))
    return path.with_name(f"{path.name if path.is_dir() else path.stem}-{format_name}")


def _chosen_tracks(results: Run, ids: list[int]) -> labels.Tracks:
    tracks = gather_history(results.records()).tracks
    if unknown := sorted(set(ids) - set(tracks)):
        known = f"its ids run from {min(tracks)} to {max(tracks)}" if tracks else "it has none"
        raise ValueError(f"{results.path} has no track {unknown[0]}; {known}")
    return {track_id: tracks[track_id] for track_id in sorted(ids or tracks)}


def _write(
    folder: Path, results: Run, tracks: labels.Tracks, arguments: argparse.Namespace
) -> None:
    main, *others = (folder / name for name in FILES[arguments.format])
    names = [frame.name for frame in results.frames]
    files = {name: f"{name}.png" for name in names}
    manifest: Record = {"results": str(results.path.resolve()), "format": arguments.format}
    manifest["images"] = arguments.images
    manifest["tracks"] = [
        {
            "id": track.id,
            "label": track.label,
            "first": names[track.present.first_position],
            "last": names[track.present.last_position],
        }
        for track in tracks.values()
    ]
    if arguments.format == "coco":
        known = files if arguments.images else files | _input_files(results)
        labels.write_coco(main, results, tracks, known, arguments.polygons)
    elif arguments.format == "mot":
        numbers = labels.frame_numbers(results)
        files = {name: f"{number:06d}.png" for name, number in zip(names, numbers, strict=True)}
        labels.write_mot(main, results, tracks)
    elif arguments.format == "csv":
        tables.write_tracks(main, results, tracks)
        tables.write_paths(others[0], results, tracks)
    elif arguments.format == "yolo":
        class_names, classes = labels.classes_of(tracks)
        yolo.write_labels(main, results, classes)
        yolo.write_description(others[0], class_names, IMAGES)
    else:
        labels.write_masks(main, results, tracks)
        for track in manifest["tracks"]:
            track["value"] = track["id"]
    if arguments.images:
        _write_images(folder / IMAGES, results, files)
    manifest["files"] = files_in(folder)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")


def _input_files(results: Run) -> dict[str, str]:
    """The name of each frame's own file, if the run was made from a folder that is still there."""
    origin = results.details.get("input")
    if not origin or not Path(origin).is_dir() or bag_files(Path(origin)):
        return {}
    return {file.stem: file.name for file in list_images(Path(origin))[0]}


def _write_images(folder: Path, results: Run, files: Mapping[str, str]) -> None:
    origin, waiting = results.details.get("input"), dict(files)
    if not origin:
        raise ValueError(f"--images needs the input, which {results.path} does not name")
    folder.mkdir()
    details = results.details
    unit = details.get("options", {}).get("name_unit")
    topic, fps = details.get("topic"), details.get("fps")
    for frame in open_source(origin, topic, fps, name_unit=unit, camera_info="none"):
        if frame.name in waiting:
            write_png(folder / waiting.pop(frame.name), frame.image)
        if not waiting:
            return
    raise ValueError(f"{origin} no longer has the frame {next(iter(waiting))}")
