"""One tracked frame, as the writers of a run take it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from contour_tracker_ros.io.sources import SourceFrame
from contour_tracker_ros.prompt import Prompt
from contour_tracker_ros.result import Debug, Result


@dataclass(frozen=True, eq=False)
class Step:
    source: SourceFrame
    image: np.ndarray  # the source's image in 8-bit BGR
    result: Result
    remembered: Mapping[int, Sequence[np.ndarray]]  # may be empty where it is not written
    # The bootstrapper's labels, at the image's size.
    regions: np.ndarray | None = None
    shapes: np.ndarray | None = None
    movers: np.ndarray | None = None  # all that may move, if that is more than the labels
    ignored: np.ndarray | None = None
    fixed_frame: str = "odom"  # the name of the frame that the poses are given in
    debug: Debug | None = None  # only if it is to be drawn and recorded
    prompts: Sequence[Prompt] = ()  # that the frame was given
    seed: np.ndarray | None = None


def seeded_ids(seed: np.ndarray | None, result: Result) -> dict[int, int]:
    """The track that each value of a frame's seed went to."""
    values = [] if seed is None else np.unique(seed[seed != 0]).tolist()
    ids = result.prompted[len(result.prompted) - len(values) :]
    return {value: id for value, id in zip(values, ids, strict=True) if id}
