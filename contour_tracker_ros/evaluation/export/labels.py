"""Write a run's tracks as labels for other tools. See docs/formats.md."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from contour_tracker_ros.evaluation.export.coco import encode_polygons, encode_rle
from contour_tracker_ros.evaluation.history import TrackHistory
from contour_tracker_ros.evaluation.runs import Run
from contour_tracker_ros.evaluation.scoring.metrics import occupied
from contour_tracker_ros.io.files.folders import natural_key
from contour_tracker_ros.io.masks.conventions import NEARLY_WHITE
from contour_tracker_ros.io.run.drawing import track_colour
from contour_tracker_ros.io.run.records import Record, label_boxes
from contour_tracker_ros.io.run.results import write_png

UNLABELLED = "mover"  # the category of a track that no prompt gave a class

Tracks = Mapping[int, TrackHistory]  # the ones to write, by id


def frame_numbers(run: Run) -> list[int]:
    """From 1. Unreadable frames keep their numbers, so that the later ones fit the truth's."""
    skipped = sorted(natural_key(each["name"]) for each in run.details.get("skipped", []))
    return [
        record.get("frame", position) + 1 + bisect_left(skipped, natural_key(frame.name))
        for position, (frame, record) in enumerate(zip(run.frames, run.records(), strict=True))
    ]


def classes_of(tracks: Tracks) -> tuple[list[str], dict[int, int]]:
    """The classes' names, and each track's index among them."""
    names = sorted({track.label or UNLABELLED for track in tracks.values()} or {UNLABELLED})
    return names, {track.id: names.index(track.label or UNLABELLED) for track in tracks.values()}


def write_coco(
    path: Path, run: Run, tracks: Tracks, file_names: Mapping[str, str], polygons: bool
) -> None:
    """`file_names` has the image's file for each frame's name."""
    names, classes = classes_of(tracks)
    images: list[Record] = []
    keyframe = {"keyframe": True} if polygons else {}  # CVAT joins only keyframes into a track

    def annotations() -> Iterator[Record]:
        for number, frame, record in zip(
            frame_numbers(run), run.frames, run.records(), strict=True
        ):
            labels = frame.read()
            size = {"height": labels.shape[0], "width": labels.shape[1]}
            images.append({"id": number, "file_name": file_names[frame.name], **size})
            scores = {track["id"]: track.get("confidence", 1.0) for track in record["tracks"]}
            for track_id, box in label_boxes(labels).items():
                if track_id in tracks:
                    mask = labels == track_id
                    yield {
                        "image_id": number,
                        "category_id": classes[track_id] + 1,
                        "track_id": track_id,
                        "attributes": {"track_id": track_id} | keyframe,  # where CVAT looks
                        "score": scores.get(track_id, 1.0),
                        "bbox": box,
                        "area": int(np.count_nonzero(mask)),
                        "iscrowd": 0,
                        "segmentation": (encode_polygons if polygons else encode_rle)(mask),
                    }

    with path.open("w", encoding="ascii") as file:
        file.write(
            '{"info": {"description": "Unchecked output of contour-tracker"}, "licenses": []'
        )
        _write_list(
            file, "categories", ({"id": i, "name": name} for i, name in enumerate(names, 1))
        )
        numbered = ({"id": number} | each for number, each in enumerate(annotations(), 1))
        _write_list(file, "annotations", numbered)
        _write_list(file, "images", images)
        file.write("}\n")


def write_mot(path: Path, run: Run, tracks: Tracks) -> None:
    """MOTChallenge counts frames and pixels from 1, and its boxes include hidden parts."""
    with path.open("w", encoding="ascii") as file:
        for number, record in zip(frame_numbers(run), run.records(), strict=True):
            for track in record["tracks"]:
                if track["id"] in tracks:
                    x, y, width, height = track["box"]
                    values = x + 1, y + 1, width, height, track.get("confidence", 1)
                    cells = ",".join(f"{value:.2f}" for value in values)
                    file.write(f"{number},{track['id']},{cells},-1,-1,-1\n")


def write_masks(folder: Path, run: Run, tracks: Tracks) -> None:
    """Label images in which a value is a track's id, so that they can come back as seeds.

    They have a palette, as in DAVIS, for a viewer to show. Ids that do not fit in one, or that a
    reader of 8 bits would take for void or noise, need 16-bit grey.
    """
    has_palette = max(tracks, default=0) < NEARLY_WHITE
    colours = [(0, 0, 0), *(track_colour(value)[::-1] for value in range(1, 256))]
    palette = np.ravel(colours).tolist()
    table = np.zeros(2**16, np.uint8 if has_palette else np.uint16)
    table[list(tracks)] = list(tracks)
    folder.mkdir()
    for frame in run.frames:
        labels, file = frame.read(), folder / f"{frame.name}.png"
        pixels = np.zeros(labels.shape, table.dtype)
        place = occupied(labels)
        pixels[place] = table[labels[place]]
        if has_palette:
            image = Image.fromarray(pixels)
            image.putpalette(palette)
            image.save(file, compress_level=1)
        else:
            write_png(file, pixels)


def _write_list(file: IO[str], key: str, items: Iterable[Record]) -> None:
    """Item by item, since a long run's masks would not fit in memory."""
    file.write(f',\n"{key}": [')
    for index, item in enumerate(items):
        file.write(("," if index else "") + "\n" + json.dumps(item))
    file.write("]")
