import numpy as np
import pytest

from contour_tracker_ros.evaluation.scoring.metrics import (
    boundary_f,
    decay,
    dice,
    jaccard,
    recall,
    similarity_matrix,
)


def box(left, top, width, height):
    mask = np.zeros((150, 200), bool)  # a diagonal of 250, so boundaries match within 2 px
    mask[top : top + height, left : left + width] = True
    return mask


EMPTY = box(0, 0, 0, 0)


def test_overlaps():
    assert jaccard(box(0, 0, 20, 10), box(10, 0, 20, 10)) == pytest.approx(1 / 3)
    assert dice(box(0, 0, 20, 10), box(10, 0, 20, 10)) == pytest.approx(1 / 2)


@pytest.mark.parametrize("measure", [jaccard, dice, boundary_f])
def test_empty_masks_agree_only_with_each_other(measure):
    thing = box(5, 5, 9, 9)
    assert [measure(EMPTY, EMPTY), measure(EMPTY, thing), measure(thing, EMPTY)] == [1, 0, 0]


def test_the_tolerance_is_a_disc_that_ends_at_the_images_edge():
    # A pixel's boundary is 2x2. Moved by 2 and 2, only the nearest corners are within 2 px.
    assert boundary_f(box(9, 9, 1, 1), box(11, 11, 1, 1)) == pytest.approx(1 / 4)
    assert boundary_f(box(199, 9, 1, 1), box(0, 10, 1, 1)) == 0


def test_boundaries_match_within_the_tolerance_and_the_images_edge_is_none():
    assert boundary_f(box(0, 0, 50, 150), box(0, 0, 52, 150)) == 1
    assert boundary_f(box(0, 0, 50, 150), box(0, 0, 53, 150)) == 0
    # One of two equal boundaries is found: precision 1, recall a half.
    both = box(10, 10, 20, 20) | box(100, 100, 20, 20)
    assert boundary_f(box(10, 10, 20, 20), both) == pytest.approx(2 / 3)


def test_recall_and_decay():
    assert recall([0.4, 0.5, 0.6, 0.9]) == 0.5
    assert decay([9, 8, 7, 6, 5, 4, 3, 2, 1]) == 8 - 2
    assert decay([7, 6, 5, 4, 3, 2, 1]) == 6 - 1.5
    assert decay([0.3]) == 0


def test_similarity_matrix():
    matrix = similarity_matrix([box(0, 0, 20, 10), box(10, 0, 20, 10), EMPTY])
    assert matrix.tolist() == [[1, 0.5, 0], [0.5, 1, 0], [0, 0, 1]]
