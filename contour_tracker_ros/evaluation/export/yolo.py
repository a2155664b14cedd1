"""A run as a data set for YOLO's instance segmentation."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import yaml

from contour_tracker_ros.evaluation.export.coco import encode_polygons
from contour_tracker_ros.evaluation.runs import Run
from contour_tracker_ros.io.run.records import label_boxes


def write_description(path: Path, names: list[str], images: str) -> None:
    """With no `path`, the loader looks beside this file, so the folder can be moved."""
    data = {"train": images, "val": images, "names": dict(enumerate(names))}
    path.write_text(yaml.safe_dump(data, sort_keys=False), "ascii")


def write_labels(folder: Path, run: Run, classes: Mapping[int, int]) -> None:
    """`classes` has the class of each track to write. An empty file marks a background image."""
    folder.mkdir()
    for frame in run.frames:
        labels, lines = frame.read(), []
        for track_id in label_boxes(labels):
            if track_id in classes:
                points = _one_ring(labels == track_id) / labels.shape[::-1]
                cells = " ".join(f"{value:.6f}" for value in points.ravel())
                lines.append(f"{classes[track_id]} {cells}\n")
        (folder / f"{frame.name}.txt").write_text("".join(lines), "ascii")


def _one_ring(mask: np.ndarray) -> np.ndarray:
    """A line of labels is one object, so its parts are joined by bridges of no width."""
    ring, *parts = (np.reshape(each, (-1, 2)) for each in encode_polygons(mask))
    for part in parts:
        distances = np.linalg.norm(ring[:, None] - part, axis=2)
        here, there = divmod(int(distances.argmin()), len(part))
        ring = np.vstack([ring[: here + 1], part[there:], part[: there + 1], ring[here:]])
    return ring
