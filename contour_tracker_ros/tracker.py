"""Follow every object from one frame to the next (Chiverton's Algorithm 2, for many objects)."""

from collections.abc import Sequence

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.frame_history import FrameHistory
from contour_tracker_ros.geometry.resampling import resized
from contour_tracker_ros.metric.points import OBJECT_POINT, object_points
from contour_tracker_ros.prompt import Prompt, Seed
from contour_tracker_ros.prompts.completion import complete_clicked
from contour_tracker_ros.prompts.prompting import Prompting
from contour_tracker_ros.proposals import FIRST_SURFACE, FIRST_WEAK, Proposals
from contour_tracker_ros.result import BLINDING, Candidate, Problem, Result, Track
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.segmentation.measurement import compete, measure
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.tracks import report
from contour_tracker_ros.tracks.association import Overlaps
from contour_tracker_ros.tracks.manager import TrackManager
from contour_tracker_ros.tracks.obstacles import Obstacles
from contour_tracker_ros.tracks.regions import Region, regions_of


class Tracker:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._manager = TrackManager()
        self.reset()

    def reset(self) -> None:
        self._manager.clear()
        self._history, self._obstacles = FrameHistory(), Obstacles()
        self._frame: Frame | None = None
        self._shown: tuple[Frame, Result, dict[Track, np.ndarray]] | None = None

    def update(
        self,
        frame: Frame,
        motion: SceneMotion,
        proposals: Proposals | None = None,
        seeds: Sequence[Seed] = (),
        prompts: Sequence[Prompt] = (),
    ) -> Result:
        """Track one frame. Proposals, seeds and prompts may be of earlier frames."""
        if frame.restart:
            self.reset()
        manager, settings, self._frame = self._manager, self.settings, frame
        self._history.add(frame)
        regions = self._regions(frame, proposals) if motion.previous else []
        if motion.previous:
            self._follow(motion, regions, proposals)
            regions = [each for each in regions if each.id < FIRST_WEAK]
            complete_clicked(settings, motion, manager)
            manager.start(settings, motion, regions)
            manager.merge(settings, motion)
            manager.identify(settings, motion, regions)
        prompting = Prompting(settings, motion, manager, self._history)
        prompting.apply(prompts, seeds)
        manager.prune(settings)
        for track in manager.followed if not frame.repeated else ():
            track.learn(frame)
        return self._result(motion, prompting, regions if settings.automatic_births else [])

    @property
    def ids(self) -> set[int]:
        return {each.id for each in self._manager.published}

    def drop(self, id: int) -> None:
        """End a track for good. Raises ValueError if there is none with this id."""
        if not (track := self._manager.find(id)):
            raise ValueError(f"there is no track {id}")
        self._manager.remove(track)

    def movers(self) -> np.ndarray | None:
        """A mask of the last frame's tracks, at the working resolution."""
        if self._frame is None:
            return None
        mask = np.zeros(self._frame.grey.shape, bool)
        for track in self._manager.followed:
            track.visible.paint(mask, self._frame.grid)
        return mask

    def points(self, seconds: float) -> np.ndarray:
        return object_points(*self._shown, seconds) if self._shown else np.zeros(0, OBJECT_POINT)

    def suspects(self) -> np.ndarray:
        """The last labels, with the tentative tracks and the obstacles that have no track."""
        if self._shown is None:
            raise ValueError("there has been no frame yet")
        frame, result, untracked = self._shown
        mask = result.labels > 0
        tentative = [each for each in self._manager.followed if not each.id]
        if tentative or untracked:
            rest = np.any([np.zeros(frame.grey.shape, bool), *untracked.values()], axis=0)
            for track in tentative:
                track.visible.paint(rest, frame.grid)
            mask |= resized(rest, *frame.size)
        return mask

    def candidates(self) -> list[Candidate]:
        """The last frame's regions that have no confirmed track."""
        waiting = [(each.visible, "tentative") for each in self._manager.followed if not each.id]
        boxes = [(shape.box, reason) for shape, reason in waiting + self._manager.rejected]
        return [Candidate((x, y, right - x, low - y), why) for (x, y, right, low), why in boxes]

    def remembered_shapes(self) -> dict[int, list[np.ndarray]]:
        """Each track's shape memory as masks, from the highest priority down."""
        memories = {each.id: each.memory for each in self._manager.published}
        return {key: list(each.shapes[each.order()] > 0.5) for key, each in memories.items()}

    def _regions(self, frame: Frame, proposals: Proposals | None) -> list[Region]:
        """The bootstrapper's regions in this frame, the largest first."""
        labels = self._history.regions(proposals) if proposals else None
        return [] if labels is None else regions_of(labels, frame, 2 * self.settings.max_tracks + 1)

    def _follow(
        self, motion: SceneMotion, regions: list[Region], proposals: Proposals | None
    ) -> None:
        """Predict, associate, measure and update every track."""
        manager, pixels, tracks = self._manager, self._manager.pixels, self._manager.followed
        for track in manager.lost:
            track.wait(motion, self.settings)
        predictions = {each: each.predict(motion) for each in tracks}
        expected = Overlaps(regions, {each: each.claimed for each in tracks})
        measured = {}
        for track in tracks:
            others = [predictions[each] for each in tracks if each is not track]
            region = expected.own_region(track)
            guide = region.shape if region else None
            measurement = measure(motion, predictions[track], others, guide, pixels)
            measured[track] = track.screened(motion.frame, measurement)
        measured = dict(zip(tracks, compete(list(measured.values())), strict=True))
        overlaps = Overlaps(regions, {track: each.visible for track, each in measured.items()})
        hulls = sum(each.id < FIRST_SURFACE for each in regions)  # only those have a shape
        cut_out = regions_of(proposals.shapes, motion.frame, hulls) if proposals and hulls else []
        for track, measurement in measured.items():
            track.update(motion, measurement, overlaps.support(track), self.settings)
            region = overlaps.own_region(track)
            for shape in (each.shape for each in cut_out if region and each.id == region.id):
                track.remember(shape)

    def _result(self, motion: SceneMotion, prompting: Prompting, regions: list[Region]) -> Result:
        frame, tracks = motion.frame, self._manager.published
        # This frame's seeds show as given.
        labels = report.paint(frame, sorted(tracks, key=lambda each: each in prompting.seeded))
        described = tuple(report.describe(each, frame, labels, motion.pose) for each in tracks)
        untracked = self._obstacles.update(motion, labels, regions, tracks)
        found: dict[Problem, bool] = {
            "too_many": self._manager.is_crowded,
            "too_near": frame.too_near is not None,
            "unconfirmed": any(each.label == "unconfirmed" for each in untracked),
            "no_range": motion.has_range_sensor
            and not motion.problems & BLINDING
            and any(each.ranging.is_lacking for each in tracks if each.visible.area),
        }
        result = Result(
            labels,
            described,
            frame="optical" if motion.pose is None else "fixed",
            pose=None if motion.pose is None else motion.pose.copy(),
            prompted=tuple(prompting.ids),
            refusals=tuple(prompting.refusals),
            problems=motion.problems | {name for name, is_so in found.items() if is_so},
            untracked=tuple(untracked),
            has_range_sensor=motion.has_range_sensor,
        )
        self._shown = frame, result, untracked
        return result
