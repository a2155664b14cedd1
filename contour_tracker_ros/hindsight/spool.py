"""A list on disk, so that memory does not grow with the recording."""

import pickle
import tempfile
from array import array
from pathlib import Path
from typing import Generic, TypeVar

import lz4.frame

Item = TypeVar("Item")


class Spool(Generic[Item]):
    """Its file has no name, so nothing is left behind however the process ends."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._ends = array("Q", [0])

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, index: int) -> Item:
        self._file.seek(self._ends[index])
        data = self._file.read(self._ends[index + 1] - self._ends[index])
        item: Item = pickle.loads(lz4.frame.decompress(data))
        return item

    def append(self, item: Item) -> None:
        self._file.seek(self._ends[-1])
        self._file.write(lz4.frame.compress(pickle.dumps(item, pickle.HIGHEST_PROTOCOL)))
        self._ends.append(self._file.tell())

    def close(self) -> None:
        self._file.close()
