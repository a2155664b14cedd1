from pathlib import Path

import numpy as np
import pytest

from contour_tracker_ros.evaluation.runs import Run
from contour_tracker_ros.evaluation.scoring.datasets import find_clips
from contour_tracker_ros.evaluation.scoring.pairing import Pair, pair_frames
from contour_tracker_ros.evaluation.scoring.scores import overall, score_clip
from contour_tracker_ros.evaluation.series import MaskFrame, Truth
from contour_tracker_ros.io.masks.conventions import Convention


def paired(results, truths, details=None, **options):
    """Text is a file's name, at 10 fps; a number is a bag's stamp in seconds."""

    def frames(items, stamped):
        return [
            MaskFrame(item, index * 10**8 if stamped else None, None)
            if isinstance(item, str)
            else MaskFrame(f"{item}s", round(item * 1e9), None)
            for index, item in enumerate(items)
        ]

    run = Run(Path("run"), frames(results, True), isinstance(results[0], str), details or {})
    pairs, _ = pair_frames(run, Truth("truth", frames(truths, False), Convention(), []), **options)
    return " ".join(":".join(frame.name if frame else "-" for frame in pair) for pair in pairs)


def test_names_pair_whatever_their_case_padding_or_prefix():
    assert (
        paired(["É1", "É2", "É10"], ["e\u030102", "é5", "é10"]) == "É1:- É2:e\u030102 -:é5 É10:é10"
    )
    assert paired(["cam2_7", "cam2_8"], ["8_mask"]) == "cam2_7:- cam2_8:8_mask"


def test_stamps_pair_with_a_topic_or_with_names_that_are_stamps():
    assert paired([1.0, 1.2], [1.0001, 1.1, 1.2, 1.3]) == "1.0s:1.0001s -:1.1s 1.2s:1.2s -:1.3s"
    assert paired([1.0, 1.2], ["1.200"]) == "1.0s:- 1.2s:1.200"
    assert paired(["a", "b"], ["100000000"]) == "a:- b:100000000"
    assert paired([0, 0], [0, 0, 0]) == "0s:0s 0s:0s -:0s"


def test_a_bag_that_skipped_frames_pairs_with_numbered_masks_by_time():
    assert paired([0, 0.2], ["0", "1", "2"], fps=10) == "0s:0 -:1 0.2s:2"
    assert paired([0, 0.2], ["60", "62"], fps=10, first_number=60) == "0s:60 0.2s:62"
    with pytest.raises(ValueError, match="begin at 60.*--first-number"):
        paired([0, 0.2], ["60", "62"], fps=10)


def test_counting_from_one_is_not_guessed():
    with pytest.raises(ValueError, match="--first-number 1"):
        paired(["000000", "000001"], ["1", "2"])
    assert paired(["000000", "000001"], ["1", "2"], first_number=1) == "000000:1 000001:2"


def test_sparse_masks_of_a_video_are_not_guessed_to_count_from_zero():
    frames, video = [f"{index:06d}" for index in range(5)], {"first_name": None}
    with pytest.raises(ValueError, match="begins at 1.*--first-number 1"):
        paired(frames, ["1", "3"], video)
    assert paired(frames[2:4], ["3"], video, first_number=1) == "000002:3 000003:-"
    assert paired(frames[:3], ["1"], {"first_name": "000000"}) == "000000:- 000001:1 000002:-"


def test_truth_outside_the_stretch_that_was_tracked_is_no_miss():
    details = {"first_name": "0", "options": {"start": 0.1, "end": 0.4}}
    assert paired(["1", "3"], list("01234"), details) == "1:1 -:2 3:3"


def test_nothing_in_common_is_an_error():
    with pytest.raises(ValueError, match="names 1 to 2, and truth has the names 7 to 8"):
        paired(["1", "2"], ["7", "8"])
    with pytest.raises(ValueError, match="no frame in common: run has the stamps 50.000"):
        paired([50, 51], ["0", "1"])


def scored(*rows, void=(), seeded=False):
    """Each row is a result and its truth, drawn as one line of digits."""

    def frame(text):
        return text and MaskFrame("f", None, lambda: np.array([[int(c) for c in text]], np.uint8))

    pairs = [Pair(frame(found), frame(truth)) for found, truth in rows]
    return score_clip(pairs, Convention(void=void), seeded).summary


def test_the_first_and_last_frame_are_left_out_and_a_missing_result_is_a_miss():
    wrong = "0011", "1100"
    summary = scored(wrong, ("7700", "1100"), ("7000", "1100"), (None, "0000"), wrong)
    assert (summary.frames, summary.missing, summary.false_alarms) == (3, 1, 0)
    assert summary.j_mean == pytest.approx((1 + 1 / 2 + 0) / 3)
    assert summary.dice == pytest.approx((1 + 2 / 3 + 0) / 3)
    assert summary.j_recall == pytest.approx(1 / 3)


def test_sparse_truth_loses_no_mask_and_counts_the_delay_in_frames():
    unlabelled = "00", None
    summary = scored(unlabelled, ("00", "10"), unlabelled, unlabelled, ("10", "10"), unlabelled)
    assert (summary.frames, summary.j_mean, summary.first_detection) == (2, 0.5, 3)


def test_void_pixels_count_for_nothing():
    summary = scored(*[("112000", "199900")] * 3, void=(9,))
    assert (summary.j_mean, summary.f_mean, summary.false_alarms) == (1, 1, 0)


def test_a_mask_that_is_all_void_is_not_scored():
    rows = [("10", "10"), ("00", "99"), ("01", "10"), ("10", "10")]
    assert scored(*rows, void=(9,))[:3] == (1, 0, 0)


def test_switches_delays_and_false_alarms():
    truth = "111022203"
    found = [
        "000000000",
        "444000000",
        "455066600",  # 4 is still on the first object, so it keeps it
        "000066600",
        "444766600",  # back with the same id; 7 is on nothing
        "666044400",  # both switch
        "666044400",
    ]
    summary = scored(*[(each, truth) for each in found])
    assert (summary.id_switches, summary.false_alarms, summary.undetected) == (2, 1, 1)
    assert summary.first_detection == (1 + 2) / 2


def test_a_seeded_score_counts_only_the_seeded_track():
    rows = [("3300", "1100"), ("3304", "1100"), ("4400", "1100"), ("0000", "1100")]
    assert scored(*rows, seeded=True).j_mean == (1 + 0) / 2
    assert scored(*rows).j_mean == pytest.approx((2 / 3 + 1) / 2)


def test_clips_weigh_the_same_and_counts_add_up():
    total = overall([scored(*[("10", "10")] * 12), scored(*[("01", "10")] * 3)])
    assert (total.frames, total.j_mean, total.false_alarms, total.first_detection) == (
        11,
        0.5,
        1,
        0,
    )


def test_what_cannot_be_scored():
    with pytest.raises(ValueError, match="the result is 3x1, but the true mask is 2x1"):
        scored(*[("100", "10")] * 3)
    with pytest.raises(ValueError, match="first and last"):
        scored(*[("10", "10")] * 2)


@pytest.mark.parametrize(
    ("frames", "masks", "prefix"),
    [
        ("JPEGImages/480p/{}", "Annotations/480p/{}", ""),
        ("JPEGImages/{}", "Annotations/{}", ""),
        ("{}/frames", "{}/masks", ""),
        ("set/{}/Frames", "set/{}/MASKS", "set/"),
    ],
)
def test_data_set_layouts(tmp_path, frames, masks, prefix):
    for name in "clip 10", "clip 2":
        for folder in frames, masks:
            (tmp_path / folder.format(name)).mkdir(parents=True)
    (tmp_path / "notes").mkdir()
    (tmp_path / "README").touch()
    assert find_clips(tmp_path) == [
        (prefix + name, tmp_path / frames.format(name), tmp_path / masks.format(name))
        for name in ("clip 2", "clip 10")
    ]
    assert [clip.name for clip in find_clips(tmp_path, ["clip 10"])] == [prefix + "clip 10"]
    with pytest.raises(ValueError, match="has no clip dog; it has .*clip 2"):
        find_clips(tmp_path, ["dog"])
    with pytest.raises(ValueError, match="has no clips"):
        find_clips(tmp_path / "notes")
