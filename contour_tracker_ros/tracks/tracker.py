"""Follow every object from one frame to the next (Chiverton's Algorithm 2, for many objects)."""

from collections.abc import Sequence

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.prompt import Prompt, Seed
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.result import Candidate, Result
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.segmentation.measurement import compete, measure
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.tracks import association, report
from contour_tracker_ros.tracks.history import History
from contour_tracker_ros.tracks.late_depth import LateDepth
from contour_tracker_ros.tracks.manager import TrackManager
from contour_tracker_ros.tracks.prompting import Prompting
from contour_tracker_ros.tracks.regions import Region, regions_of


class Tracker:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._manager = TrackManager()
        self.reset()

    def reset(self) -> None:
        self._manager.clear()
        self._history, self._late_depth = History(), LateDepth()
        self._frame: Frame | None = None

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
        if motion.previous:
            regions = self._regions(frame, proposals)
            self._follow(motion, regions, proposals)
            manager.complete_clicked(settings, motion)
            manager.start(settings, motion, regions)
            manager.merge(motion)
            manager.identify(settings, motion)
        prompting = Prompting(settings, motion, manager, self._history)
        prompting.apply(prompts, seeds)
        manager.prune(settings)
        for track in manager.followed if not frame.repeated else ():
            track.learn(frame)
        self._late_depth.add(motion, manager.followed)
        return self._result(motion, prompting)

    def update_ranges(self, depth: np.ndarray, stamp: float) -> None:
        """Use a depth image that came after the frame with this stamp had been tracked."""
        self._late_depth.use(depth, stamp)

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
        return [] if labels is None else regions_of(labels, frame, 2 * self.settings.max_tracks)

    def _follow(
        self, motion: SceneMotion, regions: list[Region], proposals: Proposals | None
    ) -> None:
        """Predict, associate, measure and update every track."""
        manager, pixels, tracks = self._manager, self._manager.pixels, self._manager.followed
        manager.rejected.clear()
        for track in manager.lost:
            track.wait(motion, self.settings)
        predictions = {each: each.predict(motion) for each in tracks}
        guides = dict(zip(tracks, association.guides(tracks, regions), strict=True))
        measured = {}
        for track in tracks:
            others = [predictions[each] for each in tracks if each is not track]
            measurement = measure(motion, predictions[track], others, guides[track], pixels)
            measured[track] = track.screened(motion.frame, measurement)
        cut_out = (
            regions_of(proposals.shapes, motion.frame, len(regions))
            if proposals and regions
            else []
        )
        shapes = {each.id: each for each in cut_out}
        for track, measurement in zip(measured, compete(list(measured.values())), strict=True):
            region = association.support(track, measurement.visible, regions)
            track.update(motion, measurement, region is not None, self.settings)
            if region and region.id in shapes:
                track.remember(shapes[region.id].shape)

    def _result(self, motion: SceneMotion, prompting: Prompting) -> Result:
        frame, tracks = motion.frame, self._manager.published
        # This frame's seeds show as given.
        labels = report.paint(frame, sorted(tracks, key=lambda each: each in prompting.seeded))
        return Result(
            labels,
            tuple(report.describe(each, frame, labels, motion.pose) for each in tracks),
            frame="optical" if motion.pose is None else "fixed",
            pose=None if motion.pose is None else motion.pose.copy(),
            prompted=tuple(prompting.ids),
            refusals=tuple(prompting.refusals),
            problems=self._late_depth.problems(motion),
        )
