"""The bootstrapper and the tracker in one process."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from contour_tracker_ros.bootstrap.bootstrapper import Bootstrapper
from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.camera import Camera
from contour_tracker_ros.intake import Intake
from contour_tracker_ros.prompt import Prompt, Seed
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.result import Debug, FeatureReport, Result
from contour_tracker_ros.scene_motion.estimator import SceneMotionEstimator
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.settings import DESCRIPTIONS, Settings
from contour_tracker_ros.tracker import Tracker

ProposalSource = Callable[[Frame, SceneMotion], Proposals | None]


class ContourTracker:
    """Finds what moves on its own in a stream of images, and follows its outline."""

    def __init__(self, settings: Settings | None = None) -> None:
        settings = settings or Settings()
        self._intake, self._estimator = Intake(settings), SceneMotionEstimator()
        self._bootstrapper, self._tracker = Bootstrapper(settings), Tracker(settings)
        self.timings: dict[str, float] = {}  # seconds that each stage took in the last frame
        self._last: tuple[Frame, Proposals] | None = None

    @property
    def settings(self) -> Settings:
        """New settings apply from the next frame. Changing one that is not live is a ValueError."""
        return self._tracker.settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        for name, description in DESCRIPTIONS.items():
            if not description.live and getattr(settings, name) != getattr(self.settings, name):
                raise ValueError(f"{name} cannot change while tracking; make a new ContourTracker")
        self._intake.settings = self._bootstrapper.settings = self._tracker.settings = settings

    def update(
        self,
        image: np.ndarray,
        stamp: float,
        seed: np.ndarray | None = None,
        *,
        camera: Camera | None = None,
        depth: np.ndarray | None = None,
        pose: np.ndarray | None = None,
        prompts: Sequence[Prompt] | None = None,
        ignore: np.ndarray | None = None,
    ) -> Result:
        """Track one frame: grey or BGR, uint8 or uint16, with its time in seconds.

        `depth` is registered to the image, in metres or as uint16 millimetres. `pose` is 4x4, from
        the optical frame to a fixed one. Both need `camera`. Each prompt, and each non-zero value
        of the label image `seed`, starts a track or helps one. `ignore` masks pixels for this
        frame. Unusable input raises ValueError and leaves the tracks as they were.
        """
        seeds = [] if seed is None else [Seed.checked(seed, np.shape(image)[:2])]
        prompts = prompts or ()
        if not isinstance(prompts, Sequence) or not all(isinstance(p, Prompt) for p in prompts):
            raise ValueError("prompts must be a list of Prompt")
        frame = self._intake.prepare(image, stamp, camera, depth, pose, ignore)
        return self._track(frame, seeds, prompts, self._bootstrapper.update)

    def drop(self, id: int) -> None:
        """End a track for good. Raises ValueError if there is none with this id."""
        self._tracker.drop(id)

    def reset(self) -> None:
        """Forget every track. Their ids are not used again."""
        for part in self._intake, self._estimator, self._bootstrapper, self._tracker:
            part.reset()
        self._last = None

    def remembered_shapes(self) -> dict[int, list[np.ndarray]]:
        """Each track's shape memory as 64x64 masks, from the highest priority down."""
        return self._tracker.remembered_shapes()

    def points(self, seconds: float = 0.0) -> np.ndarray:
        """The surfaces of the last result's `located`: x, y, z in the optical frame, and id.

        They are followed by where they will be over the next `seconds`.
        """
        return self._tracker.points(seconds)

    def movers(self) -> np.ndarray:
        """A mask of all that may move in the last frame, also what has no confirmed track yet."""
        return self._tracker.suspects()

    def debug(self) -> Debug:
        """Why the last frame gave its result."""
        if self._last is None:
            raise ValueError("there has been no frame yet")
        frame, proposals = self._last
        return Debug(
            self._bootstrapper.features(),
            (*self._bootstrapper.candidates(), *self._tracker.candidates()),
            frame.ignored,
            frame.image,
            frame.enlarge(proposals.regions),
            frame.enlarge(proposals.shapes),
        )

    def _track(
        self, frame: Frame, seeds: Sequence[Seed], prompts: Sequence[Prompt], source: ProposalSource
    ) -> Result:
        with self._timed("scene_motion"):
            motion = self._estimator.update(frame, self._tracker.movers())
        frame = motion.frame  # with the depth that it may use
        with self._timed("bootstrapper"):
            proposals = source(frame, motion)
        self._last = (frame, proposals) if proposals else None
        with self._timed("tracker"):
            return self._tracker.update(frame, motion, proposals, seeds, prompts)

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.timings[stage] = time.perf_counter() - start


class Pipeline(ContourTracker):
    """`update` in its steps, for the nodes, where either stage may be disabled or elsewhere."""

    def __init__(self, settings: Settings, run: int) -> None:
        """`run` tells this bootstrapper's proposals from those of one that ran before."""
        super().__init__(settings)
        self._bootstrapper = Bootstrapper(settings, run)
        self.prepare = self._intake.prepare

    @property
    def proposals(self) -> Proposals | None:
        """What the tracker was given in the last frame."""
        return self._last[1] if self._last else None

    @property
    def ids(self) -> set[int]:
        """Of the last result's tracks."""
        return self._tracker.ids

    def configure(self, bootstrapper: Settings, tracker: Settings) -> None:
        self._bootstrapper.settings = bootstrapper
        self._intake.settings = self._tracker.settings = tracker

    def track(
        self,
        frame: Frame,
        seeds: Sequence[Seed],
        prompts: Sequence[Prompt],
        source: ProposalSource | None = None,
    ) -> Result:
        """Both stages, unless `source` takes the bootstrapper's place."""
        return self._track(frame, seeds, prompts, source or self._bootstrapper.update)

    def propose(self, frame: Frame) -> Proposals:
        """The bootstrapper alone. Its own regions are then the known movers."""
        motion = self._estimator.update(frame, self._bootstrapper.movers())
        return self._bootstrapper.update(motion.frame, motion)

    def features(self) -> FeatureReport:
        return self._bootstrapper.features()

    def reset_bootstrapper(self) -> None:
        self._bootstrapper.reset()
