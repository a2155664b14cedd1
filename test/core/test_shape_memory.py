"""The shape memory, Yilmaz's shape model, and recovery of hidden parts from them."""

import cv2
import numpy as np
import pytest

from contour_tracker_ros.evaluation.scoring.metrics import jaccard
from contour_tracker_ros.models.shape_memory import ShapeMemory, ShapeModel, dice, normalised
from contour_tracker_ros.tracks.recovery import recover
from synthetic import disc, rectangle, silhouette

SHAPE = 128, 128


def bar(degrees, length=30, centre=(64, 64)):
    mask = np.zeros(SHAPE, np.uint8)
    return cv2.ellipse(mask, centre, (length, length // 3), degrees, 0, 360, 1, -1) > 0


def shape_of(mask):
    return normalised(silhouette(mask))


def blot(rng):
    noise = cv2.GaussianBlur(rng.normal(size=SHAPE), (0, 0), 5)
    return shape_of((noise > 0) & disc(SHAPE, (64, 64), 40))


def test_recall_aligns_position_size_and_a_small_turn():
    memory = ShapeMemory(20)
    for mask in bar(0), bar(90), disc(SHAPE, (64, 64), 20):
        memory.learn(shape_of(mask))
    asked = shape_of(bar(102, length=45, centre=(50, 70)))
    recalled = memory.recall(asked)
    assert recalled.match > 0.96 and dice(recalled.shape[None], asked[None]) > 0.96
    assert np.array_equal(memory.shapes[recalled.index], shape_of(bar(90)))


def test_a_twin_takes_no_place_and_the_idle_shape_goes_first():
    memory = ShapeMemory(2)
    for degrees in 0, 60, 0, 0, 120:
        memory.learn(shape_of(bar(degrees)))
    status = memory.status()
    assert (status.size, status.added, status.forgotten) == (2, 3, 1)
    assert [memory.recall(shape_of(bar(each))).match > 0.99 for each in (0, 60, 120)] == [1, 0, 1]


def test_a_capacity_of_zero_stores_nothing():
    memory = ShapeMemory(0)
    memory.learn(shape_of(bar(0)))
    assert memory.recall(shape_of(bar(0))) is None and memory.status().added == 0


def test_after_an_hour_at_15_hz_the_memory_is_finite_takes_new_shapes_and_forgets_bad_ones():
    rng, memory = np.random.default_rng(0), ShapeMemory(20)
    gait, blots = [shape_of(bar(d)) for d in (0, 40, 80)], [blot(rng) for _ in range(200)]
    for frame in range(15 * 3600):
        memory.learn(blots[frame // 50 % 200] if frame % 50 == 0 else gait[frame % 3])
    assert len(memory.shapes) == 20 and np.isfinite(memory.priorities).all()
    assert memory.status().forgotten > 1000
    assert all(dice(memory.shapes[memory.order()[:3]], each[None]).max() > 0.99 for each in gait)
    assert memory.recall(blots[20]).match < 0.9
    novelty = shape_of(bar(130) | bar(40))
    for _ in range(60):
        memory.learn(novelty)
    assert np.array_equal(memory.shapes[memory.order()[0]], novelty)


def test_the_gaussian_model_is_sure_only_where_the_shapes_agree():
    model = ShapeModel()
    for degrees in (0, 90) * 5:
        model.learn(shape_of(bar(degrees)))
    chances = model.shape()
    assert chances[32, 32] > 0.99 and chances[0, 0] < 0.01
    assert chances[32, 42] == pytest.approx(0.5, abs=0.25) and model.variance[32, 42] > 2


def test_the_hidden_part_comes_from_the_shape_that_fits_the_rest():
    tee = rectangle(SHAPE, 34, 30, 60, 16) | rectangle(SHAPE, 56, 30, 16, 70)
    whole, above_the_wall = silhouette(tee), rectangle(SHAPE, 0, 0, 128, 70)
    shapes = np.array([shape_of(each) for each in (bar(0), tee, tee[::-1])])
    found = recover(silhouette(tee & above_the_wall), whole, whole.centre, whole.size, shapes)
    assert jaccard(found.whole.on(whole.window) > 0, tee) > 0.9 and found.fit > 0.95
    assert found.hidden == pytest.approx(30 * 16 / tee.sum(), abs=0.06)
    assert recover(whole, whole, whole.centre, whole.size, shapes).hidden == 0
