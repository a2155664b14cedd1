"""Load what a tracker found: a run's folder, a bag from the nodes, or any folder of masks."""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from contour_tracker_ros.evaluation.series import (
    MaskFrame,
    Truth,
    convention_of,
    folder_masks,
    topic_masks,
)
from contour_tracker_ros.io.bags.reader import Bag, stamp_ns
from contour_tracker_ros.io.files.folders import bag_files
from contour_tracker_ros.io.masks.conventions import Convention, Meanings
from contour_tracker_ros.io.masks.reading import read_mask
from contour_tracker_ros.io.messages.decoding import decode_image
from contour_tracker_ros.io.run import results
from contour_tracker_ros.io.run.records import FORMAT_VERSION, Record, label_boxes, read_status
from contour_tracker_ros.io.sources import DEFAULT_FPS
from contour_tracker_ros.io.stamps import Timeline

Overlays = Iterator[tuple[MaskFrame, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Run:
    path: Path
    frames: list[MaskFrame]
    has_names: bool  # a bag's frames have only stamps, since live nodes skip some
    details: dict[str, Any] = field(default_factory=dict)  # run.json
    warnings: list[str] = field(default_factory=list)
    # For each of the frames, what its line of tracks.jsonl says, as far as that is known. It has
    # at least `time`, and `tracks` with their `id`, `state` and `box`.
    records: Callable[[], Iterator[Record]] = lambda: iter(())
    overlays: Callable[[Collection[MaskFrame]], Overlays] = lambda wanted: iter(())
    # For a track's id, files with what it remembered, by the index of the frame.
    memories: Callable[[int], dict[int, Path]] = lambda track_id: {}
    video: Path | None = None


@dataclass(frozen=True, eq=False)
class RunTruth(Truth):
    """Another run in the place of true masks."""

    run: Run


def load_run_truth(folder: Path) -> RunTruth:
    """Its values are ids, so none is guessed to be void or background. Raises ValueError."""
    run = _from_run_folder(folder)
    origin = f"the {'hindsight ' if run.details.get('hindsight') else ''}run {folder}"
    return RunTruth(origin, run.frames, Convention(), run.warnings, run)


def load_run(
    path: Path,
    topic: str | None = None,
    exclude: Collection[str] = (),
    said: Meanings | None = None,
) -> Run:
    """`topic` chooses a bag's masks; those in `exclude` are never guessed. Raises ValueError."""
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    if is_bag(path, topic):
        return _from_bag(Bag(path), topic, exclude)
    if not path.is_dir():
        raise ValueError(f"{path} is neither a folder of results nor a bag")
    if topic:
        raise ValueError(f"{path} is not a bag, so it has no topic {topic}")
    return _from_run_folder(path) if (path / results.RUN).exists() else _from_masks(path, said)


def is_bag(results_path: Path, topic: str | None) -> bool:
    """A run may have been written into the folder that holds its bag."""
    return bool((topic or not (results_path / results.RUN).exists()) and bag_files(results_path))


def read_memory(file: Path) -> list[np.ndarray]:
    """The shapes in one of a run's memory files, in priority order."""
    strip = read_mask(file) > 0
    return np.hsplit(strip, strip.shape[1] // strip.shape[0])


def _from_run_folder(folder: Path) -> Run:
    details, video = _read_details(folder / results.RUN), folder / results.OVERLAY

    def read(name: str) -> np.ndarray:
        return read_mask(folder / results.MASKS / f"{name}.png")

    frames = {
        index: MaskFrame(line["name"], line["stamp_ns"], partial(read, line["name"]))
        for index, line in enumerate(_read_lines(folder / results.TRACKS))
        if (folder / results.MASKS / f"{line['name']}.png").exists()
    }
    if not frames:
        raise ValueError(f"{folder} has no masks")

    def records() -> Iterator[Record]:
        for index, line in enumerate(_read_lines(folder / results.TRACKS)):
            if index in frames:
                # Runs without `time` have a video of a constant rate.
                yield {"time": index / details.get("fps", DEFAULT_FPS)} | line

    def overlays(wanted: Collection[MaskFrame]) -> Overlays:
        waiting = {index: frame for index, frame in frames.items() if frame in wanted}
        try:
            from contour_tracker_ros.io.files.video import VideoReader

            pictures = VideoReader(video).pick(waiting)
        except (ImportError, ValueError):  # removed, or never closed; the report can do without
            return iter(())
        return ((waiting[index], image) for index, image in pictures)

    def memories(track_id: int) -> dict[int, Path]:
        files = (folder / results.MEMORY).glob(f"[0-9]*_{track_id}.png")
        return dict(sorted((int(file.stem.partition("_")[0]), file) for file in files))

    warnings = list(details.get("warnings", []))
    if not details.get("complete"):
        warnings.append(f"the run in {folder} is incomplete: {details.get('stopped')}")
    run = Run(folder, list(frames.values()), True, details, warnings, records, overlays, memories)
    return replace(run, video=video) if video.exists() else run


def _read_lines(file: Path) -> Iterator[Record]:
    with file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                record = json.loads(line)
                is_whole = {"name", "stamp_ns"} <= set(record) and all(
                    {"id", "state", "box"} <= set(track) for track in record["tracks"]
                )
            except (ValueError, LookupError, TypeError):
                is_whole = False
            if not is_whole:
                raise ValueError(f"{file}: line {number} is damaged")
            yield record


def _read_details(file: Path) -> dict[str, Any]:
    try:
        details = json.loads(file.read_bytes())
        version = details["format_version"]
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError(f"{file} is damaged, or not from contour-tracker") from error
    if version != FORMAT_VERSION:
        raise ValueError(f"{file} has format {version}; only {FORMAT_VERSION} is known")
    return details


def _from_bag(bag: Bag, wanted: str | None, exclude: Collection[str]) -> Run:
    excluded = {name.strip("/") for name in exclude}
    likely = [
        name
        for name in bag.image_topics()
        if name.rpartition("/")[2] == "masks" and name.strip("/") not in excluded
    ]
    topic = bag.choose_topic(wanted, likely, "`masks`", "--topic")
    namespace = topic[: topic.rfind("/") + 1]
    frames = topic_masks(bag, topic)

    def with_frames(name: str) -> Iterator[tuple[MaskFrame, Any]]:
        """A sibling topic's messages, each with the mask of the same stamp."""
        waiting: dict[int | None, deque[MaskFrame]] = defaultdict(deque)
        for frame in frames:
            waiting[frame.stamp_ns].append(frame)
        for record in bag.records([namespace + name]):
            message = record.message()
            if queue := waiting[stamp_ns(message)]:
                yield queue.popleft(), message

    def overlays(wanted: Collection[MaskFrame]) -> Overlays:
        name = "overlay" if namespace + "overlay" in bag.topics else "overlay/compressed"
        return ((frame, decode_image(each)) for frame, each in with_frames(name) if frame in wanted)

    def records() -> Iterator[Record]:
        told = {
            frame: [read_status({v.key: v.value for v in each.values}) for each in message.status]
            for frame, message in with_frames("shape_memory")
        }
        return _timed(frames, told)

    return Run(bag.path, frames, False, {"topic": topic}, bag.warnings, records, overlays)


def _from_masks(folder: Path, said: Meanings | None) -> Run:
    """Another method's masks, to set beside this one's."""
    inner = folder / results.MASKS
    files, warnings = folder_masks(inner if inner.is_dir() else folder)
    convention = convention_of(str(folder), files, said)

    def labels(file: MaskFrame) -> np.ndarray:
        return convention.ids(file.read())

    frames = [MaskFrame(file.name, None, partial(labels, file)) for file in files]
    return Run(folder, frames, True, warnings=warnings, records=partial(_timed, frames, {}))


def _timed(frames: list[MaskFrame], told: Mapping[MaskFrame, list[Record]]) -> Iterator[Record]:
    """Records for masks that have no lines. Tracks that were not `told` are read from the mask."""
    timeline = Timeline(DEFAULT_FPS)
    for frame in frames:
        time = timeline.advance(frame.stamp_ns or 0)
        yield {"time": time, "tracks": told.get(frame) or _visible_tracks(frame)}


def _visible_tracks(frame: MaskFrame) -> list[Record]:
    return [
        {"id": track_id, "state": "tracking", "box": box}
        for track_id, box in label_boxes(frame.read()).items()
    ]
