"""Load what a tracker found: a run's folder, a bag from the nodes, or any folder of masks."""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from contour_tracker_ros.evaluation.series import MaskFrame, folder_masks, topic_masks
from contour_tracker_ros.io import results
from contour_tracker_ros.io.bags import Bag, stamp_ns
from contour_tracker_ros.io.decoding import decode_image
from contour_tracker_ros.io.folders import bag_files
from contour_tracker_ros.io.masks import Convention, read_mask, renumber
from contour_tracker_ros.io.sources import open_source


class Sighting(NamedTuple):
    """A track in one frame."""

    id: int
    state: str = "tracking"
    confidence: float = np.nan


@dataclass(frozen=True, eq=False)
class Run:
    path: Path
    sightings: dict[MaskFrame, list[Sighting]]  # for every frame, in order
    has_names: bool  # a bag's frames have only stamps, since live nodes skip some
    details: dict[str, Any] = field(default_factory=dict)  # run.json
    warnings: list[str] = field(default_factory=list)
    # For each track, files with what it remembered at some of the frames.
    memories: dict[int, dict[MaskFrame, Path]] = field(default_factory=dict)
    overlays: Callable[[], Iterator[tuple[MaskFrame, np.ndarray]]] = lambda: iter(())

    @property
    def frames(self) -> list[MaskFrame]:
        return list(self.sightings)


def load_run(path: Path, topic: str | None = None, exclude: Collection[str] = ()) -> Run:
    """`topic` chooses a bag's masks; those in `exclude` are never guessed. Raises ValueError."""
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    if bag_files(path):
        return _from_bag(Bag(path), topic, exclude)
    if not path.is_dir():
        raise ValueError(f"{path} is neither a folder of results nor a bag")
    if topic:
        raise ValueError(f"{path} is not a bag, so it has no topic {topic}")
    return _from_run_folder(path) if (path / results.RUN).exists() else _from_masks(path)


def read_memory(file: Path) -> list[np.ndarray]:
    """The shapes in one of a run's memory files, in priority order."""
    strip = read_mask(file) > 0
    return np.hsplit(strip, strip.shape[1] // strip.shape[0])


def _from_run_folder(folder: Path) -> Run:
    details = _read_details(folder / results.RUN)
    frames: dict[int, MaskFrame] = {}
    sightings = {}
    with (folder / results.TRACKS).open("rb") as lines:
        for index, line in enumerate(lines):
            try:
                record = json.loads(line)
                file = folder / results.MASKS / f"{record['name']}.png"
                frame = MaskFrame(record["name"], record["stamp_ns"], partial(read_mask, file))
                seen = [_sighting(track) for track in record["tracks"]]
            except (ValueError, LookupError, TypeError) as error:
                raise ValueError(f"{lines.name}: line {index + 1} is damaged") from error
            if file.exists():
                frames[index], sightings[frame] = frame, seen
    if not frames:
        raise ValueError(f"{folder} has no masks")
    memories: dict[int, dict[MaskFrame, Path]] = defaultdict(dict)
    for file in (folder / results.MEMORY).glob("[0-9]*_[0-9]*.png"):
        frame_text, _, track_text = file.stem.partition("_")
        if track_text.isdecimal() and int(frame_text) in frames:
            memories[int(track_text)][frames[int(frame_text)]] = file

    def overlays() -> Iterator[tuple[MaskFrame, np.ndarray]]:
        try:
            video = open_source(folder / results.OVERLAY)
        except ValueError:  # removed, or never closed; the report can do without
            return
        for index, picture in enumerate(video):
            if index in frames:
                yield frames[index], picture.image

    warnings = list(details.get("warnings", []))
    if not details.get("complete"):
        warnings.append(f"the run in {folder} is incomplete: {details.get('stopped')}")
    return Run(folder, sightings, True, details, warnings, dict(memories), overlays)


def _read_details(file: Path) -> dict[str, Any]:
    try:
        details = json.loads(file.read_bytes())
        version = details["format_version"]
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError(f"{file} is damaged, or not from contour-tracker") from error
    if version != results.FORMAT_VERSION:
        raise ValueError(f"{file} has format {version}; only {results.FORMAT_VERSION} is known")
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

    def overlays() -> Iterator[tuple[MaskFrame, np.ndarray]]:
        return ((frame, decode_image(message)) for frame, message in with_frames("overlay"))

    told = {
        frame: [_sighting({v.key: v.value for v in status.values}) for status in message.status]
        for frame, message in with_frames("shape_memory")
    }
    sightings = {frame: told.get(frame) or _visible(frame) for frame in frames}
    return Run(bag.path, sightings, False, {"topic": topic}, bag.warnings, overlays=overlays)


def _from_masks(folder: Path) -> Run:
    """Another method's masks, to set beside this one's."""
    inner = folder / results.MASKS
    files, warnings = folder_masks(inner if inner.is_dir() else folder)
    convention = Convention.of(file.read() for file in files)

    def labels(file: MaskFrame) -> np.ndarray:
        found = convention.labels(file.read())
        return found if found.dtype.kind == "u" else renumber(found)  # colours are too large

    frames = [MaskFrame(file.name, None, partial(labels, file)) for file in files]
    return Run(folder, {frame: _visible(frame) for frame in frames}, True, warnings=warnings)


def _sighting(values: dict[str, Any]) -> Sighting:
    return Sighting(int(values["id"]), values["state"], float(values["confidence"]))


def _visible(frame: MaskFrame) -> list[Sighting]:
    labels = frame.read()
    return [Sighting(track_id) for track_id in np.unique(labels[labels > 0]).tolist()]
