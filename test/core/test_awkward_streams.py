"""Short streams that have one right answer each."""

import cv2
import numpy as np
import pytest

from contour_tracker_ros import ContourTracker, Settings
from contour_tracker_ros.evaluation.scoring.metrics import jaccard
from synthetic import all_ids, disc, ids, panned, rectangle, shifted, texture


def run(frames, settings=None, rate=30, seeded=False):
    tracker = ContourTracker(settings)
    return [
        tracker.update(image, k / rate, labels if seeded and not k else None)
        for k, (image, labels) in enumerate(frames)
    ]


def test_one_corner_in_the_dark_and_then_the_lights_come_on():
    room, frames = texture((120, 180))[..., 0], []
    for k in range(8):
        image = room[:, k : k + 160] * np.uint8(k >= 3)
        image[30:70, 30:70], image[50:53, 50:53] = 0, 250 - k
        frames.append((image, None))
    assert not all_ids(run(frames)[:4])


def test_a_look_alike_that_appears_far_away_is_another_object():
    places = [(10 + 3 * k, 10) if k < 12 else (370 - 3 * k, 190) for k in range(22)]
    frames = [panned(k, [place], (240, 400)) for k, place in enumerate(places)]
    results = run(frames)
    assert all_ids(results) == {1, 2}
    for k, track in (11, 1), (21, 2):
        assert jaccard(results[k].labels == track, frames[k][1] > 0) > 0.9


def test_a_driver_that_sends_each_frame_five_times_harms_no_track():
    frames = [panned(k // 5, [(40 + 5 * (k // 5), 40)]) for k in range(50)]
    results = run(frames)
    assert all_ids(results) == {1} and not any(each.problems for each in results)
    for result, (_, labels) in zip(results[25:], frames[25:], strict=True):
        assert jaccard(result.labels > 0, labels > 0) > 0.9
        assert result.tracks[0].velocity == pytest.approx((7 * 6, 0), abs=3)


def test_the_velocity_holds_through_uneven_gaps():
    tracker, ticks = ContourTracker(), np.cumsum(np.resize([1, 1, 1, 6, 1, 1, 8, 1, 3], 22))
    results = [tracker.update(panned(k, [(20 + 4 * k, 40)], (120, 300))[0], k / 30) for k in ticks]
    assert all_ids(results) == {1}
    for result in results[9:]:
        assert result.tracks[0].velocity == pytest.approx((6 * 30, 0), abs=9)


def test_with_births_off_the_chosen_object_returns_and_no_other_starts():
    frames = [panned(k, [(240 - 6 * abs(k - 22), 10), (20 + 2 * k, 75)]) for k in range(45)]
    for image, labels in frames:
        image[labels == 2] = image[labels == 2][:, ::-1]  # blue, where the chosen one is red
    frames = [(image, labels == 1) for image, labels in frames]
    results = run(frames, Settings(automatic_births=False), rate=15, seeded=True)
    assert all_ids(results) == {1} and not results[24].tracks
    assert jaccard(results[-1].labels == 1, frames[-1][1]) > 0.9


# A known limit, which the method page states: such a limb looks as if it went under something.
QUICK_FOLD = pytest.mark.xfail(strict=True, reason="the limb folds as fast as the body moves")


@pytest.mark.parametrize("swing", [6, pytest.param(14, marks=QUICK_FOLD)])
def test_a_figure_that_spreads_and_folds_its_limbs_in_plain_view_is_never_occluded(swing):
    shape, frames = (120, 200), []
    for k in range(30):
        x, reach = 45 + 3 * k, round(20 + swing * np.cos(k / 3))
        figure = disc(shape, (x, 60), 16) | rectangle(shape, x - reach, 52, 2 * reach, 14)
        figure |= rectangle(shape, x - 7, 60 - reach, 14, 2 * reach)
        image = panned(k, [])[0]
        image[figure] = shifted(texture(shape, 1, (-50, -30, 70)), 3 * k, 0)[figure]
        frames.append((image, figure))
    results = run(frames)
    assert {(t.id, t.state) for each in results for t in each.tracks} == {(1, "tracking")}
    assert jaccard(results[-1].labels > 0, frames[-1][1]) > 0.85


@pytest.mark.parametrize(
    ("paint", "rest"),
    [((255,) * 4, (255, 255, 255, 0)), ((0, 0, 0, 255), (0,) * 4), ((0, 0, 90, 128), (0,) * 4)],
    ids=["white under the transparency", "black strokes", "a faint brush"],
)
def test_an_ignore_mask_with_transparency_hides_only_what_was_painted(tmp_path, paint, rest):
    lower = rectangle((120, 200), 0, 60, 200, 60)
    cv2.imwrite(str(tmp_path / "layer.png"), np.where(lower[..., None], paint, rest).astype("u1"))
    frames = [panned(k, [(20 + 4 * k, 10), (90 + 4 * k, 75)]) for k in range(9)]
    results = run(frames, Settings(ignore_mask=str(tmp_path / "layer.png")))
    assert all_ids(results) == {1} and jaccard(results[-1].labels > 0, frames[-1][1] == 1) > 0.9


def test_an_ignore_mask_of_another_aspect_ratio_is_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "mask.png"), np.eye(120, dtype=np.uint8) * 255)
    with pytest.raises(ValueError, match="ignore_mask is 120x120.*aspect ratio.*200x120"):
        run([panned(0, [])], Settings(ignore_mask=str(tmp_path / "mask.png")))


def test_assigned_settings_apply_from_the_next_frame_or_are_refused():
    tracker, counts = ContourTracker(Settings(automatic_births=False)), []
    for k in range(18):
        if k in (6, 14):
            tracker.settings = Settings(max_tracks=2 if k == 6 else 1)
        image, _ = panned(k, [(20 + 4 * k, 10), (90 + 3 * k, 75)])
        counts.append(len(tracker.update(image, k / 30).tracks))
    assert counts[:6] == [0] * 6 and counts[13:] == [2, 1, 1, 1, 1]
    for name, value in ("memory_capacity", 3), ("colour_model", "mixture"), ("ignore_mask", "a"):
        with pytest.raises(ValueError, match=f"{name} cannot change"):
            tracker.settings = Settings(**{name: value})
    assert tracker.settings == Settings(max_tracks=1)


@pytest.mark.parametrize("gain", [1.6, 1 / 1.6, 0.25])
def test_a_step_of_exposure_changes_neither_outline_nor_id(gain):
    frames = [panned(k, [(30 + 3 * k, 40)]) for k in range(18)]
    frames = [
        (cv2.convertScaleAbs(image, alpha=0.7 * (gain if k >= 10 else 1)), labels)
        for k, (image, labels) in enumerate(frames)
    ]
    results = run(frames)
    assert all_ids(results) == {1}
    for result, (_, labels) in zip(results[9:], frames[9:], strict=True):
        assert jaccard(result.labels > 0, labels > 0) > 0.9


@pytest.mark.parametrize("others", [0, 3], ids=["alone", "in a crowd that takes turns"])
def test_a_track_whose_object_fades_into_the_scenery_is_given_up(others):
    frames = []
    for k in range(44):
        crowd = [(5 + 50 * n + k, 80) for n in range(others)]
        image, labels = panned(k, [(150 - 2 * k, 12), *crowd], side=28)
        without, faded = panned(k, crowd, side=28)[0], np.clip((k - 10) / 12, 0, 1)
        frames.append((cv2.addWeighted(image, 1 - faded, without, faded, 0), labels))
    results = run(frames, Settings(occlusion_timeout=0.3), seeded=True)
    assert ids(results[10]) == [*range(1, others + 2)] and ids(results[-1]) == ids(results[10])[1:]


def test_a_lone_clear_mover_is_published_in_the_third_frame():
    results = run([panned(k, [(30 + 4 * k, 40)]) for k in range(5)])
    assert [ids(each) for each in results] == [[], [], [1], [1], [1]]


def test_a_track_that_starts_beside_another_is_tentative_and_is_not_published():
    tracker, waiting = ContourTracker(), []
    for k in range(14):
        image, labels = panned(k, [(20 + 4 * k, 10), (20 + 4 * k, 76)])
        result = tracker.update(image, k / 30, seed=None if k else np.uint8(labels == 1))
        if any(each.reason == "tentative" for each in tracker.debug().candidates):
            waiting.append(k)
            assert not result.labels[labels == 2].any()
        assert ids(result) == ([1, 2] if waiting and k > waiting[-1] else [1])
    assert waiting and ids(result) == [1, 2]
