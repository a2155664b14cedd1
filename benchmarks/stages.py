"""Where the tracker's time goes."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from contour_tracker_ros.tracking import sighting
from contour_tracker_ros.tracking.target import Target

from contour_tracker_ros.bootstrap.bootstrapper import Bootstrapper
from contour_tracker_ros.intake import Intake
from contour_tracker_ros.scene_motion.features import Features
from contour_tracker_ros.segmentation import cues
from contour_tracker_ros.tracks.tracker import Tracker

STAGES = {
    "Preparing the frame": (Intake, "prepare"),
    "Bootstrapper": (Bootstrapper, "update"),
    "- features": (Features, "follow"),
    "- background and clusters": (Bootstrapper, "_clusters"),
    "- shape extraction": (Bootstrapper, "_admitted_shape"),
    "Tracker": (Tracker, "update"),
    "- dense flow and its models": (sighting, "measure_motion"),
    "- appearance cues": (cues, "by_appearance"),
    "- motion cues": (cues, "by_motion"),
    "- level set and recall": (sighting, "outline"),
    "- learning": (Target, "learn"),
    "- masks and polygons": (Tracker, "_result"),
}


@contextmanager
def stopwatches() -> Iterator[dict[str, float]]:
    """The CPU seconds that each stage takes within the context."""
    seconds: dict[str, float] = dict.fromkeys(STAGES, 0.0)

    def timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any, **options: Any) -> Any:
            began = time.process_time()
            result = function(*arguments, **options)
            seconds[stage] += time.process_time() - began
            return result

        return run

    with ExitStack() as stack:
        for stage, (owner, name) in STAGES.items():
            stack.enter_context(patch.object(owner, name, timed(stage, getattr(owner, name))))
        yield seconds
