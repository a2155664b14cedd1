"""Association, merging, identity and occlusion, on tracks that are put in place."""

from dataclasses import fields, replace
from types import SimpleNamespace

import numpy as np
import pytest

from contour_tracker_ros import Camera, Settings
from contour_tracker_ros.intake import Intake
from contour_tracker_ros.models.metric import Location
from contour_tracker_ros.models.shape_memory import normalised
from contour_tracker_ros.scene_motion.estimator import SceneMotionEstimator
from contour_tracker_ros.segmentation.measurement import Measurement
from contour_tracker_ros.tracks import association
from contour_tracker_ros.tracks.identity import reachable, recognise
from contour_tracker_ros.tracks.life import Event, Observation, State
from contour_tracker_ros.tracks.manager import TrackManager
from contour_tracker_ros.tracks.occlusion import AmodalShape
from contour_tracker_ros.tracks.regions import Region
from contour_tracker_ros.tracks.track import TrackedObject
from synthetic import rectangle, silhouette, texture

SHAPE, PIXELS, SETTINGS = (120, 400), 18_000, Settings()
CAMERA = Camera([[100, 0, 199.5], [0, 100, 59.5], [0, 0, 1]])
STILL_CAMERA = np.indices(SHAPE, np.float32)[::-1].copy()  # where each pixel's scenery was
RED, BLUE = (-70, -50, 90), (90, -50, -70)


def block(x, y=50, width=20, height=20):
    return silhouette(rectangle(SHAPE, x, y, width, height))


def scene_with(shape=None, tint=RED, depth=None):
    """A first frame that shows a tinted shape, and has depth if the shape's is given."""
    image, sensors = texture(SHAPE), {}
    if shape:
        image[shape.mask] = texture(SHAPE, 1, tint)[shape.mask]
    if depth:
        sensors = {"camera": CAMERA, "depth": np.where(shape.mask, depth, 20.0)}
    return SceneMotionEstimator().update(Intake(SETTINGS).prepare(image, 0, **sensors))


def track_on(shape, id=0, velocity=(0, 0), **looks):
    """With an id it is proven, and old enough to have settled."""
    track = TrackedObject(SETTINGS, scene_with(shape, **looks), shape, PIXELS)
    track.visible, track.amodal = shape, AmodalShape(shape)  # not resampled, so areas are exact
    track.motion.update(np.divide(velocity, 10), np.divide(velocity, 10), 0.1)
    if id:
        track.life.observe(Observation(supported=True), 0.5, SETTINGS)
        track.memory.learn(normalised(shape))
        track.assign_id(id)
    return track


def lost(track, seconds):
    track.life.handle(Event.GONE)
    track.life.wait(seconds, SETTINGS)
    return track


def manager_of(*tracks):
    manager = TrackManager()
    for track in tracks:
        manager.add(track)
    return manager


def merged(*tracks):
    manager = manager_of(*tracks)
    manager.merge(SCENE)
    return manager.followed


SCENE = scene_with()


@pytest.mark.parametrize(("x", "agrees"), [(100, True), (114, True), (115, False), (130, False)])
def test_a_region_supports_a_track_with_which_it_shares_over_a_quarter(x, agrees):
    track, region = track_on(block(100)), Region(1, block(x), None)
    assert (association.support(track, track.visible, [region]) is region) == agrees


@pytest.mark.parametrize(("x", "claimed"), [(100, True), (107, True), (108, False), (130, False)])
def test_a_track_claims_a_region_of_which_it_covers_over_three_fifths(x, claimed):
    assert association.claimed([track_on(block(100))], Region(1, block(x), None), 0) == claimed


def test_a_region_at_another_depth_is_another_object():
    track = track_on(block(100), depth=3.0)
    for depth, same in (3.1, True), (None, True), (2.0, False), (4.0, False):
        region = Region(1, block(100), depth)
        assert bool(association.support(track, track.visible, [region])) == same
        assert association.claimed([track], region, 0) == same


def test_tracks_claim_a_region_together_but_only_a_sole_owner_is_guided_by_it():
    tracks = [track_on(block(x)) for x in (100, 130, 300)]
    both, own = Region(1, block(100, width=60), None), Region(2, block(305), None)
    assert association.guides(tracks, [both, own]) == [None, None, own.shape]
    assert association.claimed(tracks, both, 0) and not association.claimed(tracks[:1], both, 0)


def test_a_track_that_has_been_hidden_for_a_while_claims_no_region():
    track, region = track_on(block(100), id=1), Region(1, block(100), None)
    for claims in True, False:
        track.life.observe(Observation(visible=False, occluded=True), 0.15, SETTINGS)
        assert association.claimed([track], region, 0) == claims


def test_boxes_are_matched_for_the_best_total_and_not_greedily():
    def boxes(*lefts):
        return [(x, 0, x + 10, 10) for x in lefts]

    assert association.match_boxes(boxes(1, -3, 50), boxes(0, 5)) == {0: 1, 1: 0}
    assert association.match_boxes(boxes(7), boxes(0)) == {}
    assert association.match_boxes([], boxes(0)) == association.match_boxes(boxes(0), []) == {}


@pytest.mark.parametrize(
    ("shape", "velocity", "joined"),
    [
        (block(120), (50, 10), True),
        (block(120), (-60, 0), False),
        (block(126), (60, 0), False),
        (block(120, width=8, height=8), (-60, 0), True),
    ],
    ids=["touching and alike", "passing", "apart", "a limb"],
)
def test_fragments_merge_into_the_track_that_has_an_id(shape, velocity, joined):
    fragment, known = track_on(shape, velocity=velocity), track_on(block(100), 7, (60, 0))
    assert merged(fragment, known) == ([known] if joined else [fragment, known])
    assert known.visible.area == pytest.approx(400 + shape.area * joined, rel=0.1)


def test_tracks_that_were_seen_apart_never_merge():
    first, second = track_on(block(100), 1, (60, 0)), track_on(block(160), 2, (60, 0))
    manager = manager_of(first, second)
    manager.merge(SCENE)
    second.absorb(SCENE, track_on(block(120, width=40), velocity=(60, 0)), PIXELS)
    manager.merge(SCENE)
    assert manager.followed == [first, second]
    assert merged(first, second) == [first]  # by a manager that never saw them apart


@pytest.mark.parametrize(("depth", "count"), [(3.1, 1), (3.6, 2)])
def test_tracks_that_touch_in_the_image_merge_only_at_one_depth(depth, count):
    first = track_on(block(100), 1, (60, 0), depth=3.0)
    assert len(merged(first, track_on(block(120), 2, (60, 0), depth=depth))) == count


@pytest.mark.parametrize(("speed", "apart"), [(1, True), (15, False)])
def test_the_ends_of_a_fast_vehicle_may_lie_further_apart_than_two_walkers(speed, apart):
    ends = [track_on(block(x), depth=depth) for x, depth in ((100, 3.0), (120, 3.8))]
    for end in ends:
        metric = end.ranging.filter
        step = np.array([0, 0, speed / 10])
        found = Location(metric.position + step, 1e-4 * np.eye(3), metric.points + step)
        metric.predict(np.eye(4), 0.1)
        metric.update(found)
    assert association.apart_in_depth(*ends) == apart


def test_a_prompted_track_absorbs_others_and_is_never_absorbed():
    older, prompted, another = (track_on(block(x), x, (60, 0)) for x in (80, 100, 120))
    for track in prompted, another:
        track.life.handle(Event.PROMPTED)
    assert merged(older, prompted, another) == [prompted, another]


@pytest.mark.parametrize(
    ("speed", "seconds", "reach"), [(0, 0.1, 36), (0, 1, 90), (100, 1, 190), (100, 2, 350)]
)
def test_an_id_returns_only_to_what_could_have_got_there(speed, seconds, reach):
    """It is 20 pixels wide: a slack of 30, and 60 a second more than its speed."""
    known = lost(track_on(block(10), 1, (speed, 0)), seconds)
    assert recognise(track_on(block(10 + reach - 2)), [known]) is known
    assert recognise(track_on(block(10 + reach + 2)), [known]) is None


def test_with_depth_the_reach_and_the_size_are_in_metres():
    known = lost(track_on(block(190), 1, depth=3.0), 1.0)  # 0.6 m wide, and may go 2.2 m
    assert reachable(known, track_on(block(194, 54, 12, 12), depth=5.0))
    assert not reachable(known, track_on(block(195, 55, 10, 10), depth=6.0))
    assert not reachable(known, track_on(block(180, 40, 40, 40), depth=3.0))


def test_an_id_does_not_go_to_other_colours_another_shape_or_from_a_track_in_view():
    known, blue = lost(track_on(block(100), 1), 1), lost(track_on(block(100), 2, tint=BLUE), 1)
    assert recognise(track_on(block(110), tint=BLUE), [known]) is None
    assert recognise(track_on(block(110), tint=BLUE), [known, blue]) is blue
    assert recognise(track_on(block(110, 25, 6, 70)), [known]) is None
    assert recognise(track_on(block(110, width=6)), [known]) is known  # a part has any shape
    assert recognise(track_on(block(125)), [track_on(block(100), 1)]) is None


def test_a_confirmed_track_gets_its_old_id_or_the_next_free_one():
    known = lost(track_on(block(100), 1), 0.5)
    back, stranger, tentative = (track_on(block(x)) for x in (130, 300, 350))
    manager = manager_of(known, back, stranger, tentative)
    for track in back, stranger:
        track.life.handle(Event.SUPPORTED)
    manager.identify(SETTINGS, SCENE)
    assert manager.published == [known, stranger] and (stranger.id, tentative.id) == (2, 0)
    assert known.whole.centre == pytest.approx((139.5, 59.5), abs=0.5)


def test_over_the_limit_prompted_tracks_stay_and_then_the_visible_and_confident():
    tracks = hidden, weak, strong, prompted = [track_on(block(50 * k), k) for k in (1, 2, 3, 4)]
    hidden.life.observe(Observation(visible=False, occluded=True), 0.1, SETTINGS)
    prompted.life.handle(Event.PROMPTED)
    weak.confidence, prompted.confidence = 0.5, 0.1
    manager = manager_of(*tracks)
    for limit in 3, 2, 1:
        manager.prune(Settings(max_tracks=limit))
        assert manager.published == tracks[-limit:] and manager.lost == tracks[:-limit]
    assert strong.life.state is State.LOST


def seen_as(amodal, visible, shift=(0, 0), zoom=1.0):
    """Update the whole shape with what a frame shows of it, without depth."""
    visible = visible or block(0, width=0)
    measurement = SimpleNamespace(
        visible=visible,
        expected=amodal.whole.moved(np.array(shift)).on(visible.window),
        was_object=amodal.whole.on(visible.window) > 0 if not amodal.occluded else visible.mask,
        foreign=np.zeros(SHAPE, bool),
        depth=None,
        motion=SimpleNamespace(past=visible.window, still=STILL_CAMERA),
    )
    shapes = normalised(block(0, 40, 40, 40))[None]
    amodal.update(measurement, np.array(shift, float), zoom, lambda: shapes, 1 / 30)
    return amodal


def test_a_square_that_passes_behind_a_wall_keeps_its_whole_shape():
    amodal, wall, states = (
        AmodalShape(block(100, 40, 40, 40)),
        rectangle(SHAPE, 140, 0, 50, 120),
        {},
    )
    for x in range(104, 200, 4):
        square = block(x, 40, 40, 40)
        seen_as(amodal, silhouette(square.mask & ~wall), shift=(4, 0))
        states[x] = amodal.occluded
        if amodal.occluded:
            assert amodal.centre == pytest.approx(square.centre, abs=3)
            assert square.overlap(amodal.whole) > 0.85 * max(square.area, amodal.whole.area)
    assert all(states[x] for x in range(112, 184, 4)) and not (states[104] or states[192])


def test_a_wholly_hidden_shape_moves_on_in_one_piece():
    amodal = AmodalShape(block(100, 40, 40, 40))
    for _ in range(5):
        seen_as(amodal, None, shift=(3, -1))
    assert amodal.occluded and amodal.whole.box == (114.5, 34.5, 154.5, 74.5)


def test_shrinking_with_distance_and_a_change_of_pose_are_no_occlusion():
    receding = AmodalShape(block(100, 40, 40, 40))
    for side in range(38, 18, -2):
        square = block(120 - side // 2, 60 - side // 2, side, side)
        assert not seen_as(receding, square, zoom=side / (side + 2)).occluded
        assert receding.size == pytest.approx(side)
    crouching = AmodalShape(block(100, 40, 40, 40))  # where it was, the background shows
    for height in range(36, 16, -4):
        assert not seen_as(crouching, block(100, 80 - height, 40, height)).occluded


@pytest.mark.parametrize(("x", "kept"), [(100, 0), (0, 100)], ids=["in view", "leaving"])
def test_a_remnant_of_a_larger_outline_counts_as_hidden(x, kept):
    track, remnant = track_on(block(x, 40, 40, 40), id=1), block(x, 70, 10, 10)
    track.amodal.size = 20  # as after the outline has shrunk for a while
    measurement = Measurement(**dict.fromkeys(f.name for f in fields(Measurement)))
    assert track.screened(SCENE.frame, replace(measurement, visible=remnant)).visible.area == kept


def test_a_seeded_spot_takes_in_nothing_that_is_born_on_it():
    mask = rectangle(SCENE.frame.image.shape[:2], 108, 108, 4, 3)
    spot = track_on(silhouette(mask))
    spot.take_seed(SCENE, silhouette(mask), 10_000, mask)
    area = spot.visible.area
    spot.absorb(SCENE, track_on(block(100)), 10_000)
    assert spot.spot and spot.visible.area == area
