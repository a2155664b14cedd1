"""Keep the forward pass on disk, run its tracker on backwards, and give the smoothed frames."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from contour_tracker_ros.clock import REWIND
from contour_tracker_ros.frame import Frame
from contour_tracker_ros.hindsight.identity import BACKWARD, FORWARD, Identities
from contour_tracker_ros.hindsight.smoothing import Estimate, final_id, smoothed
from contour_tracker_ros.hindsight.spool import Spool
from contour_tracker_ros.io.run.step import Step, seeded_ids
from contour_tracker_ros.io.sources import SourceFrame
from contour_tracker_ros.pipeline import Pipeline
from contour_tracker_ros.prompt import Prompt
from contour_tracker_ros.result import Result

JPEG_QUALITY = 95


class Session(Protocol):
    """What has tracked the forward pass."""

    tracker: Pipeline

    def prepare(self, item: SourceFrame, stamp: float) -> Frame: ...

    def track(self, frame: Frame, seed: np.ndarray | None, prompts: Sequence[Prompt]) -> Result: ...

    def accept(self, name: str, first: Result, second: Result) -> None: ...


class _Stored(NamedTuple):
    step: Step  # with the image as JPEG
    estimate: Estimate


class Passes:
    """Call `recorded`, `backward` and `smoothed` in turn, and use each up."""

    def __init__(self, folder: Path, session: Session) -> None:
        self._session, self._identities = session, Identities()
        self._forward: Spool[_Stored] = Spool(folder)
        self._backward: Spool[Estimate] = Spool(folder)

    def close(self) -> None:
        self._forward.close()
        self._backward.close()

    def recorded(self, steps: Iterable[Step]) -> Iterator[Step]:
        prompted: dict[int, float] = {}
        for step in steps:
            jpeg = cv2.imencode(".jpg", step.image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
            estimate = _estimate(step.result, step.source.time, prompted)
            self._forward.append(_Stored(_with_image(step, jpeg), estimate))
            yield step

    def backward(self) -> Iterator[None]:
        """The tracker turns round at the last frame, so it knows each object from the start."""
        prompted: dict[int, float] = {}
        end = self._load(len(self._forward) - 1).step
        last, later, result = end.source, end.source, end.result
        for index in reversed(range(len(self._forward))):
            step, _ = self._load(index)
            item = step.source
            if index < len(self._forward) - 1:
                if 0 < later.stamp < item.stamp - REWIND:
                    self._session.tracker.reset()
                frame = self._session.prepare(item, last.stamp + last.time - item.time)
                result = self._session.track(frame, step.seed, self._prompts(step, result.labels))
                self._session.accept(item.name, step.result, result)
            self._backward.append(_estimate(result, item.time, prompted))
            self._identities.add(item.time, later.time - item.time, (step.result, result))
            for direction, each in (FORWARD, step.result), (BACKWARD, result):
                self._identities.add_seeds(direction, seeded_ids(step.seed, each))
            later = item
            yield

    def smoothed(self) -> Iterator[Step]:
        objects = self._identities.objects(self._session.tracker.settings)
        for index in range(len(self._forward)):
            step, forward = self._load(index)
            both = forward, self._backward[len(self._forward) - 1 - index]
            result = smoothed(step.image, step.source.time, both, objects)
            remembered = {final_id(objects, id): each for id, each in step.remembered.items()}
            remembered.pop(0, None)
            yield replace(step, result=result, remembered=remembered, movers=None)

    def _load(self, index: int) -> _Stored:
        step, estimate = self._forward[index]
        image = np.asarray(cv2.imdecode(step.image, cv2.IMREAD_COLOR))
        return _Stored(_with_image(step, image), estimate)

    def _prompts(self, step: Step, later: np.ndarray) -> list[Prompt]:
        """Going backwards, the track that a prompt names may have ended or have another id."""

        def renamed(id: int) -> int | None:
            under = later[step.result.labels == id] if later.shape == step.image.shape[:2] else []
            if np.any(under):
                return int(np.bincount(under)[1:].argmax()) + 1
            return id if id in self._session.tracker.ids else None

        return [replace(each, id=each.id and renamed(each.id)) for each in step.prompts]


def _estimate(result: Result, time: float, prompted: dict[int, float]) -> Estimate:
    """`prompted` has the time of each track's last prompt, and is brought up to date."""
    prompted |= dict.fromkeys(result.prompted, time)
    since = {
        each.id: abs(time - prompted[each.id]) for each in result.tracks if each.id in prompted
    }
    return Estimate(result, since)


def _with_image(step: Step, image: np.ndarray) -> Step:
    debug = step.debug and replace(step.debug, image=image)
    return replace(step, source=replace(step.source, image=image), image=image, debug=debug)
