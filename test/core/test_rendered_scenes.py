"""Accuracy, silence and identity on rendered scenes with real parallax."""

from collections import Counter
from dataclasses import dataclass

import cv2
import numpy as np
import pytest

from contour_tracker_ros import Camera, ContourTracker, Settings, scenes
from contour_tracker_ros.evaluation.scoring.metrics import jaccard
from footage import covering_id
from synthetic import all_ids
from variants import last_shape_alone, memory_alone
from wall import recovery_score, whole_mask

SETTLED = 10  # frames


@dataclass
class Story:
    shots: list
    results: list

    def frames(self, actor, least, most=1.0):
        """The settled frames in which this share of an actor shows."""
        for shot, result in list(zip(self.shots, self.results, strict=True))[SETTLED:]:
            whole, seen = shot.whole[actor - 1], shot.visible == actor
            if whole.any() and least <= seen.sum() / whole.sum() <= most:
                yield result, seen, whole

    def holders(self, actor):
        """How often each id outlines the mostly visible actor; 0 counts the misses."""
        found = Counter()
        for result, seen, _ in self.frames(actor, 0.7):
            track = covering_id(result.labels, seen)
            found[track if jaccard(result.labels == track, seen) >= 0.5 else 0] += 1
        return found

    def only_id(self, actor, held=0.85):
        holders = self.holders(actor)
        assert holders.pop(0, 0) <= (1 - held) * self.holders(actor).total()
        (track,) = holders
        return track

    def ids(self, *actors, held=0.85):
        """Each actor's only id. No other track was ever published."""
        found = [self.only_id(actor, held) for actor in actors]
        assert all_ids(self.results) == set(found)
        return set(found)

    def mean_j(self):
        pairs = zip(self.shots[SETTLED:], self.results[SETTLED:], strict=True)
        return np.mean([jaccard(result.labels > 0, shot.visible > 0) for shot, result in pairs])

    def share_occluded(self):
        return np.mean([any(t.state == "occluded" for t in each.tracks) for each in self.results])


def play(name, settings=None, seeded=False):
    tracker, shots = ContourTracker(settings), list(scenes.render(name))
    seeds = [shots[0].visible if seeded else None] + [None] * (len(shots) - 1)
    pairs = zip(shots, seeds, strict=True)
    return Story(shots, [tracker.update(shot.image, shot.stamp, seed) for shot, seed in pairs])


@pytest.mark.parametrize("name", ["parallax", "still_camera"])
def test_a_walker_is_found_soon_and_outlined(name):
    story = play(name)
    assert story.results[5].tracks and story.ids(1, held=1) and story.mean_j() > 0.8


@pytest.mark.parametrize("name", ["empty_sideways", "empty_forward", "empty_rotation"])
def test_a_moving_camera_alone_starts_nothing(name):
    assert not any(result.tracks or result.labels.any() for result in play(name).results)


def test_faults_of_the_camera_start_nothing():
    rng = np.random.default_rng(0)
    images = [shot.image for shot in scenes.render("empty_sideways", frames=60)]
    faults = [
        lambda k: cv2.convertScaleAbs(images[k], alpha=1.6),  # exposure
        lambda k: cv2.multiply(images[k], (1.4, 1, 0.7, 0)),  # white balance
        lambda k: cv2.blur(images[k], (21, 3)),
        lambda k: images[k // 3 * 3],  # repeated frames
        lambda k: rng.normal(8, 3, images[k].shape).clip(0).astype(np.uint8),  # a covered lens
        lambda k: rng.normal(180, 2, images[k].shape).astype(np.uint8),  # a plain wall
    ]
    tracker = ContourTracker()
    for k in range(60):
        image = faults[k // 10](k) if k % 10 >= 4 else images[k]
        assert not tracker.update(image, k / 30).tracks, k


def test_an_object_that_fills_half_the_view_is_no_background():
    story = play("close_up")
    assert len(all_ids(story.results[20:])) == 1  # its parts may be found before the whole
    assert jaccard(story.results[-1].labels > 0, story.shots[-1].visible > 0) > 0.9


def test_five_objects_get_five_ids():
    story = play("five_objects")
    assert len(story.ids(1, 2, 3, 4, 5)) == 5
    assert len(story.results[-1].tracks) == 5


def test_scenery_that_a_movers_hull_swells_over_gets_no_id():
    shots = list(scenes.render("five_objects"))
    for seed in range(6):  # the least noise changes which features stray into a hull
        tracker, random = ContourTracker(), np.random.default_rng(seed)
        images = (s.image ^ random.integers(0, 2, s.image.shape, np.uint8) for s in shots)
        pairs = zip(images, shots, strict=True)
        results = [tracker.update(image, shot.stamp) for image, shot in pairs]
        assert all_ids(results) == {1, 2, 3, 4, 5}, seed


def test_walkers_in_single_file_stay_whole_before_what_is_beyond_the_depth_s_range():
    tracker = ContourTracker()
    for shot in scenes.crowd(8, frames=40):
        sensors = {"camera": Camera(shot.matrix), "depth": shot.depth, "pose": shot.pose}
        seed = None if shot.stamp else shot.visible
        result = tracker.update(shot.image, shot.stamp, seed, **sensors)
        assert jaccard(result.labels > 0, shot.visible > 0) > 0.75


def test_a_walker_keeps_id_and_shape_behind_a_pillar():
    story = play("occlusion")
    (track,) = story.ids(1)
    for result, _, _ in story.frames(1, 0, 0):
        assert [(each.id, each.state) for each in result.tracks] == [(track, "occluded")]
        assert not result.labels.any()
    recovered = [jaccard(whole_mask(r, track), whole) for r, _, whole in story.frames(1, 0.2, 0.7)]
    assert np.mean(recovered) > 0.5


def test_a_hidden_track_ends_after_its_time_and_its_id_comes_back():
    story = play("occlusion", Settings(occlusion_timeout=0.2))
    assert not story.results[65].tracks and story.ids(1)
    forgetful = play("occlusion", Settings(occlusion_timeout=0.2, return_timeout=0))
    assert set(forgetful.holders(1)) - {0} == all_ids(forgetful.results) == {1, 2}


def test_walkers_who_cross_keep_their_ids():
    story = play("crossing")
    assert len(story.ids(1, 2)) == 2


def test_a_walker_who_leaves_and_returns_keeps_the_id():
    story = play("leave_and_return")
    assert story.ids(1) and not story.results[65].tracks


def test_another_object_does_not_inherit_the_id():
    story = play("replacement")
    assert len(story.ids(1, 2)) == 2


def test_zoom_is_no_occlusion():
    story = play("zoom", seeded=True)
    assert story.ids(1, held=1) and story.share_occluded() < 0.1


def test_a_walker_who_stops_stays_tracked():
    story = play("stop_and_go")
    assert story.ids(1, held=1) and story.mean_j() > 0.8


def test_a_seeded_thermal_point_is_held():
    story = play("thermal", seeded=True)
    assert 10 <= np.count_nonzero(story.shots[0].visible) <= 15
    assert story.ids(1) == {1}


def test_the_memory_recovers_hidden_legs_better_than_the_last_shape():
    assert recovery_score(memory_alone, 0) >= recovery_score(last_shape_alone, 0) + 0.05
