"""Label images for a run's frames: one file for the first frame, or a folder for any."""

from pathlib import Path

import numpy as np

from contour_tracker_ros.io.files.folders import NameKey, list_images, natural_key
from contour_tracker_ros.io.masks.conventions import Convention, Meanings
from contour_tracker_ros.io.masks.reading import read_mask, read_seed


class Seeds:
    """Hands each out once. A value means the same object in all of them."""

    def __init__(self, first: np.ndarray | None = None) -> None:
        self._first = first
        self._files: dict[NameKey, Path] = {}
        self._convention = Convention()

    @classmethod
    def read(cls, path: Path, said: Meanings) -> "Seeds":
        if not path.is_dir():
            return cls(read_seed(path, said))
        seeds, files = cls(), list_images(path)[0]
        seeds._files = {natural_key(each.stem): each for each in files}
        try:
            seeds._convention = Convention.of(map(read_mask, files), said)
        except ValueError as error:
            raise ValueError(f"in the seeds of {path}, {error}") from error
        return seeds

    @property
    def unused(self) -> list[Path]:
        return list(self._files.values())

    def take(self, name: str, image: np.ndarray, skipped: dict[str, str]) -> np.ndarray | None:
        """A seed that does not fit ends the run, where a bad frame is only skipped."""
        labels, self._first = self._first, None
        if labels is not None and skipped:
            first, cause = next(iter(skipped.items()))
            raise ValueError(f"the seed is for the first frame, but {first} is unreadable: {cause}")
        if file := self._files.pop(natural_key(name), None):
            labels = self._convention.ids(read_mask(file))
        if labels is not None and labels.shape != image.shape[:2]:
            ours, theirs = (f"{each.shape[1]}x{each.shape[0]}" for each in (labels, image))
            frame = f"frame {name}" if file else "the first frame"
            raise ValueError(f"the seed's size is {ours}, but {frame}'s is {theirs}")
        return labels
