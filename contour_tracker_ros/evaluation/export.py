"""Write a run's tracks as labels for other tools. See docs/formats.md."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from contour_tracker_ros.evaluation.history import TrackHistory
from contour_tracker_ros.evaluation.metrics import occupied
from contour_tracker_ros.evaluation.runs import Run
from contour_tracker_ros.io.coco import encode_polygons, encode_rle
from contour_tracker_ros.io.drawing import track_colour
from contour_tracker_ros.io.folders import natural_key
from contour_tracker_ros.io.records import Record, label_boxes

UNLABELLED = "mover"  # the category of a track that no prompt gave a class
MASK_VALUES = 255

Tracks = Mapping[int, TrackHistory]  # the ones to write, by id


def frame_numbers(run: Run) -> list[int]:
    """From 1. Unreadable frames keep their numbers, so that the later ones fit the truth's."""
    skipped = sorted(natural_key(each["name"]) for each in run.details.get("skipped", []))
    return [
        record.get("frame", position) + 1 + bisect_left(skipped, natural_key(frame.name))
        for position, (frame, record) in enumerate(zip(run.frames, run.records(), strict=True))
    ]


def write_coco(
    path: Path, run: Run, tracks: Tracks, file_names: Mapping[str, str], polygons: bool
) -> None:
    """`file_names` has the image's file for each frame's name."""
    names = sorted({track.label or UNLABELLED for track in tracks.values()} or {UNLABELLED})
    categories = {name: number for number, name in enumerate(names, 1)}
    images: list[Record] = []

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
                        "category_id": categories[tracks[track_id].label or UNLABELLED],
                        "track_id": track_id,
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
        _write_list(file, "categories", ({"id": i, "name": name} for name, i in categories.items()))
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


def write_masks(folder: Path, run: Run, values: Mapping[int, int]) -> None:
    """Palette images, as DAVIS has: a viewer shows colours, and a program reads the values."""
    colours = [(0, 0, 0), *(track_colour(value)[::-1] for value in range(1, MASK_VALUES + 1))]
    palette, table = np.ravel(colours).tolist(), np.zeros(2**16, np.uint8)
    table[list(values)] = list(values.values())
    folder.mkdir()
    for frame in run.frames:
        labels = frame.read()
        pixels = np.zeros(labels.shape, np.uint8)
        place = occupied(labels)
        pixels[place] = table[labels[place]]
        image = Image.fromarray(pixels)
        image.putpalette(palette)
        image.save(folder / f"{frame.name}.png", compress_level=1)


def mask_values(tracks: Tracks) -> dict[int, int]:
    """A value for each id: itself if it fits in 8 bits, or else the one longest out of use."""
    values = {track_id: track_id for track_id in tracks if track_id <= MASK_VALUES}
    last_use = dict.fromkeys(range(1, MASK_VALUES + 1), -1)
    last_use |= {value: tracks[value].present.last_position for value in values}
    for track in sorted(tracks.values(), key=lambda track: track.present.first_position):
        if track.id not in values:
            value = min(last_use, key=last_use.__getitem__)
            if last_use[value] >= track.present.first_position:
                raise ValueError(
                    f"8 bits leave no value for track {track.id}; choose fewer with --tracks"
                )
            values[track.id], last_use[value] = value, track.present.last_position
    return values


def _write_list(file: IO[str], key: str, items: Iterable[Record]) -> None:
    """Item by item, since a long run's masks would not fit in memory."""
    file.write(f',\n"{key}": [')
    for index, item in enumerate(items):
        file.write(("," if index else "") + "\n" + json.dumps(item))
    file.write("]")
