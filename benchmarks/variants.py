"""The tracker with one part removed or exchanged. Each variant is a context to track in."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from unittest.mock import patch

import numpy as np

from contour_tracker_ros import Result, Settings
from contour_tracker_ros.bootstrap.bootstrapper import Bootstrapper
from contour_tracker_ros.frame import Frame
from contour_tracker_ros.intake import Intake
from contour_tracker_ros.models import shape_memory
from contour_tracker_ros.models.shape_memory import ShapeMemory
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.scene_motion.estimator import SceneMotionEstimator
from contour_tracker_ros.segmentation import evidence, level_set, measurement
from contour_tracker_ros.tracker import Tracker
from contour_tracker_ros.tracks.association import Overlaps
from contour_tracker_ros.tracks.track import TrackedObject
from footage import Footage

Variant = Callable[[], AbstractContextManager[Settings]]
DEFAULT = "Default"
# These cues are silent for a lone, sizeable object that has neither a prompt nor depth.
SPECIAL = "rival", "taken", "contrast", "prompt", "surface"


class Comparison:
    """Tracks with all variants at once, so that the scene's motion and regions are found once.

    The scene's motion leaves out the default's tracks, so only the default runs exactly as it
    would alone.
    """

    def __init__(self, variants: dict[str, Variant]) -> None:
        self._variants, self.trackers = {DEFAULT: setting()} | variants, {}
        for name, variant in self._variants.items():
            with variant() as settings:
                self.trackers[name] = Tracker(settings)

    def run(self, footage: Footage) -> Iterator[tuple[Frame, Proposals, dict[str, Result]]]:
        intake, estimator = Intake(Settings()), SceneMotionEstimator()
        bootstrapper = Bootstrapper(Settings())
        for index, image in enumerate(footage.images):
            frame = intake.prepare(image, index / footage.fps)
            motion = estimator.update(frame, self.trackers[DEFAULT].movers())
            proposals, results = bootstrapper.update(frame, motion), {}
            for name, variant in self._variants.items():
                with variant():
                    results[name] = self.trackers[name].update(frame, motion, proposals)
            yield frame, proposals, results


def setting(**values: object) -> Variant:
    return lambda: nullcontext(Settings(**values))


@contextmanager
def thresholded() -> Iterator[Settings]:
    """The outline is where the evidence changes sign."""
    with patch.object(measurement, "evolve", lambda odds, *_: level_set.signed_distance(odds)):
        yield Settings()


@contextmanager
def without_hull() -> Iterator[Settings]:
    """Hulls still start tracks, but no longer guide them."""
    with patch.object(Overlaps, "own_region", lambda *_: None):
        yield Settings()


@contextmanager
def without_weight(name: str) -> Iterator[Settings]:
    """One term of the level set's energy is left out."""
    with patch.object(measurement, name, 0.0):
        yield Settings()


@contextmanager
def without_cue(cue: str) -> Iterator[Settings]:
    with patch.dict(evidence.WEIGHTS, {cue: (0.0, 0.0)}):
        yield Settings()


@contextmanager
def memory_alone(capacity: int = 20) -> Iterator[Settings]:
    """Hidden parts are recovered without Yilmaz's model."""
    with patch.object(TrackedObject, "_known_shapes", lambda self: self.memory.shapes):
        yield Settings(memory_capacity=capacity)


@contextmanager
def first_shape_alone() -> Iterator[Settings]:
    learn = ShapeMemory.learn

    def learn_once(memory: ShapeMemory, shape: np.ndarray) -> None:
        if not len(memory.shapes):
            learn(memory, shape)

    with patch.object(ShapeMemory, "learn", learn_once), memory_alone() as settings:
        yield settings


@contextmanager
def last_shape_alone() -> Iterator[Settings]:
    """A shape model that forgets at once holds the last whole outline."""
    with patch.object(shape_memory, "MODEL_RATE", 1.0):
        yield Settings(memory_capacity=0)


@contextmanager
def randomly_ordered() -> Iterator[Settings]:
    def order(memory: ShapeMemory) -> np.ndarray:
        return np.random.default_rng(memory._added).permutation(len(memory.shapes))

    with patch.object(ShapeMemory, "order", order), memory_alone() as settings:
        yield settings


DESIGNS: dict[str, Variant] = {
    "Thresholding in place of the level set": thresholded,
    "No hull in each frame's start": without_hull,
    "No shape prior": partial(without_weight, "SHAPE_WEIGHT"),
    "No hold on a resting outline": partial(without_weight, "REST_WEIGHT"),
    "Gaussian mixtures for colour": setting(colour_model="mixture"),
}
MEMORIES: dict[str, Variant] = {
    DEFAULT: setting(),  # a memory of 20 and Yilmaz's model
    "Memory of 20": memory_alone,
    "Memory of 1000, never full here": partial(memory_alone, 1000),
    "Memory of 20, randomly ordered": randomly_ordered,
    "One fixed shape": first_shape_alone,
    "No memory: Yilmaz's model": setting(memory_capacity=0),
    "No memory: the last shape": last_shape_alone,
}
CUES: dict[str, Variant] = {
    f"No `{cue}`": partial(without_cue, cue) for cue in evidence.WEIGHTS if cue not in SPECIAL
}
