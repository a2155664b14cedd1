"""Seeds and regions that arrive after their frame are carried forward."""

from dataclasses import replace

import numpy as np
import pytest

from contour_tracker_ros import Settings
from contour_tracker_ros.evaluation.scoring.metrics import jaccard
from contour_tracker_ros.frame_history import FrameHistory
from contour_tracker_ros.prompt import Seed
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.scene_motion.estimator import SceneMotionEstimator
from contour_tracker_ros.tracker import Tracker
from synthetic import frames_of, sliding_discs

IMAGES, TRUTHS = zip(*sliding_discs(12), strict=True)
FRAMES = frames_of(IMAGES)


def history_of(frames):
    history = FrameHistory()
    for frame in frames:
        history.add(frame)
    return history


def proposals_of(index):
    frame, regions = FRAMES[index], TRUTHS[index].astype(np.uint16)
    return Proposals(0, frame.fingerprint, frame.stamp, regions, regions)


@pytest.mark.parametrize("index", [11, 10, 2])
def test_a_late_seed_and_late_regions_land_on_their_object(index):
    history = history_of(FRAMES)
    seed = Seed(TRUTHS[index], FRAMES[index].stamp)
    for found in history.seed(seed), history.regions(replace(proposals_of(index), stamp=0.0)):
        truth = TRUTHS[-1] > 0
        assert found[truth].mean() > 0.9
        # Background that the object uncovered on its way may trail behind, but no more.
        assert np.count_nonzero(found[~truth]) <= 0.1 * (11 - index) * truth.sum()


def test_a_late_seed_ends_as_the_exact_outline():
    tracker = Tracker(Settings(automatic_births=False))
    estimator = SceneMotionEstimator()
    for index, frame in enumerate(FRAMES):
        result = tracker.update(
            frame, estimator.update(frame), seeds=[Seed(TRUTHS[1], FRAMES[1].stamp)] * (index == 7)
        )
    assert len(result.tracks) == 1 and jaccard(result.labels == 1, TRUTHS[-1] > 0) > 0.9


def test_regions_of_a_frame_that_was_never_seen_are_dropped():
    assert history_of(FRAMES[1::2]).regions(proposals_of(8)) is None


def test_a_seed_from_before_the_history_is_dropped():
    history = history_of(replace(FRAMES[0], stamp=10 + k / 30, time=k / 30) for k in range(70))
    assert history.seed(Seed(TRUTHS[0], 10.1)) is None
