import tracemalloc

import numpy as np
import pytest

from bag_writing import KINDS
from contour_tracker_ros.io.sources import open_source
from robot_bags import ALIGNED, COLOUR, DEPTH, IMAGE, OPTICAL, UNALIGNED, Recording, shifted

MATRIX = np.array([[40.0, 0, 31.5], [0, 40, 23.5], [0, 0, 1]])
PICTURE = np.zeros((48, 64, 3), np.uint8)


def millimetres(value):
    return np.full((48, 64), value, np.uint16)


def drive(recording=None, frames=10, depth=range(10**6), tf_until=np.inf, speed=1.0):
    """At 10 Hz. The robot is `speed` x time along x, and the depth is 1 m plus 1 mm a frame."""
    recording = recording or Recording()
    for index in range(frames):
        recording.image(IMAGE, index / 10, PICTURE, encoding="rgb8", matrix=MATRIX)
        if index in depth:
            pixels = millimetres(1000 + index)
            recording.image(ALIGNED, index / 10 + 0.004, pixels, encoding="16UC1", delay=0.25)
    for time in np.arange(-0.007, min(frames / 10, tf_until), 0.02):
        recording.transform("/tf", time, "odom", "base_link", shifted(speed * time), delay=0.15)
    # Latched messages come whenever the recorder finds their publishers.
    recording.transform("/tf_static", -60, "base_link", "camera_link", shifted(z=1), delay=60)
    recording.transform("/tf_static", -60, "camera_link", COLOUR, shifted(y=2), delay=60.8)
    return recording


def depths(source):
    return [None if f.depth is None else round(1000 * float(f.depth[0, 0])) for f in source]


@pytest.mark.parametrize("interleaved", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_each_image_gets_its_own_calibration_depth_and_pose(tmp_path, kind, interleaved):
    source = open_source(drive(Recording(kind)).write(tmp_path / "bag", interleaved))
    assert depths(source) == list(range(1000, 1010))
    for index, frame in enumerate(source):
        assert np.array_equal(frame.camera.matrix, MATRIX)
        np.testing.assert_allclose(frame.pose, shifted(index / 10, 2, 1), atol=1e-5)
    assert source.origins == {
        "camera_info": "/camera/color/camera_info",
        "depth": ALIGNED,
        "fixed_frame": "odom",
    }
    assert not source.warnings


def test_sensors_are_chosen_or_turned_off(tmp_path):
    bag = drive().write(tmp_path / "bag")
    frame = next(iter(open_source(bag, depth="none", fixed_frame="camera_link")))
    assert frame.depth is None and np.array_equal(frame.pose, shifted(y=2))
    frame = next(iter(open_source(bag, camera_info="none")))
    assert frame.camera is frame.depth is frame.pose is None
    for options, cause in [
        ({"depth": "/depth"}, f"no /depth; choose with --depth: {ALIGNED}"),
        ({"depth": IMAGE}, "rgb8, which is not depth"),
        ({"camera_info": "/info"}, "no /info; choose with --camera-info"),
        ({"fixed_frame": "map"}, "no frame 'map'"),
        ({"camera_info": "none", "depth": ALIGNED}, "needs a calibration"),
        ({"poses": bag}, "is a bag"),
    ]:
        with pytest.raises(ValueError, match=cause):
            open_source(bag, **options)


def test_no_frame_gets_an_old_depth_or_pose_and_only_a_long_gap_is_told(tmp_path):
    halved = open_source(drive(depth=range(0, 10, 2)).write(tmp_path / "halved"))
    assert depths(halved)[:4] == [1000, None, 1002, None] and not halved.warnings
    dead = open_source(drive(frames=30, depth=range(5), tf_until=0.95).write(tmp_path / "dead"))
    assert depths(dead) == [*range(1000, 1005), *[None] * 25]
    assert [frame.pose is not None for frame in dead] == [True] * 10 + [False] * 20
    depth, pose = dead.warnings
    assert "gap in the depth from 0.5 s" in depth and "gap in the pose from 1.0 s" in pose


def test_empty_depth_is_passed_on_for_the_tracker_to_judge(tmp_path):
    recording = drive(frames=1, depth=())
    recording.image(ALIGNED, 0, millimetres(0), encoding="16UC1")
    (frame,) = open_source(recording.write(tmp_path / "bag"))
    assert np.isnan(frame.depth).all()


def with_lidar(recording, kind, times):
    """It stands at the camera, and sees a wall at z = 5 m in odom, which the robot drives at."""
    for time in np.arange(-0.2, 2, 0.02):
        recording.transform("/tf", time, "odom", COLOUR, shifted(z=time))
    recording.transform("/tf_static", 0, COLOUR, "lidar", np.linalg.inv(OPTICAL))
    for time in times:
        recording.lidar(f"/{kind}", time, 5 - time, kind)
    return recording


def camera_alone(frames=20):
    recording = Recording()
    for index in range(frames):
        recording.image(IMAGE, index / 20, PICTURE, matrix=MATRIX)
    return recording


@pytest.mark.parametrize("kind", ["cloud", "scan"])
def test_each_sweep_goes_to_its_nearest_frame_and_follows_the_robot_s_motion(tmp_path, kind):
    bag = with_lidar(camera_alone(), kind, [0.01, 0.18, 0.33, 0.61]).write(tmp_path / "bag")
    source = open_source(bag, **{kind: kind})
    walls = {k: np.nanmedian(f.depth) for k, f in enumerate(source) if f.depth is not None}
    assert walls == pytest.approx({k: 5 - k / 20 for k in (0, 4, 7, 12)}, abs=1e-3)
    assert source.origins[kind] == f"/{kind}" and source.has_range_sensor
    assert not source.warnings

    unasked = open_source(bag)
    assert f"choose with --{kind}: /{kind}" in unasked.sensors[kind]
    assert not unasked.has_range_sensor
    with pytest.raises(ValueError, match=f"/{kind} has the type .*, which goes with --{kind}"):
        open_source(bag, depth=f"/{kind}")
    with pytest.raises(ValueError, match=f"the bag has no /other; choose with --{kind}"):
        open_source(bag, **{kind: "/other"})


def test_a_lidar_that_tf_does_not_place_is_refused(tmp_path):
    recording = drive()
    recording.lidar("/scan", 0, 5, "scan")
    with pytest.raises(ValueError, match="no frame 'lidar'"):
        open_source(recording.write(tmp_path / "bag"), scan="/scan")


@pytest.mark.parametrize("fault", ["silent", "empty", "stuck"])
def test_a_lidar_gives_the_ranges_only_while_depth_fails(tmp_path, fault):
    recording = with_lidar(camera_alone(30), "scan", np.arange(30) / 20)
    for index in range(0, 30, 2):
        value = (
            {"silent": None, "empty": 0, "stuck": 1004}[fault] if 4 < index < 24 else 1000 + index
        )
        if value is not None:
            recording.image(ALIGNED, index / 20, millimetres(value), encoding="16UC1")
    source = open_source(recording.write(tmp_path / "bag"), scan="/scan")
    is_scan = [f.depth is not None and bool((f.depth > 3).any()) for f in source]
    assert not any(is_scan[:10]) and all(is_scan[11:24]) and not any(is_scan[24:])


def test_stamps_that_start_anew_take_the_new_depth_and_poses(tmp_path):
    recording = drive(frames=30, depth=range(20))
    recording.clock_offset = 3.5
    source = open_source(drive(recording, 30, speed=2).write(tmp_path / "bag"))
    assert depths(source) == [*range(1000, 1020), *[None] * 10, *range(1000, 1030)]
    expected = np.concatenate([np.arange(30) / 10, np.arange(30) / 5])
    assert [frame.pose[0, 3] for frame in source] == pytest.approx(expected, abs=1e-5)


def with_unaligned_depth(recording, calibrated=True, linked=True, frame=DEPTH):
    """A post at 2 m before a wall at 5 m, seen from 0.5 m to the right of the colour camera."""
    pixels = millimetres(5000)
    pixels[:, 20:28] = 2000
    recording.image(UNALIGNED, 0, pixels, frame, "16UC1", MATRIX if calibrated else None)
    if linked:
        recording.transform("/tf_static", 0, COLOUR, DEPTH, shifted(x=0.5))
    return recording


def test_depth_from_another_frame_is_registered_unless_there_is_an_aligned_one(tmp_path):
    source = open_source(with_unaligned_depth(drive(frames=1, depth=())).write(tmp_path / "a"))
    (frame,) = source
    row = frame.depth[len(frame.depth) // 2]
    columns = (np.flatnonzero(row < 3) + 0.5) * 64 / len(row) - 0.5
    assert columns.mean() == pytest.approx(23.5 + 40 * 0.5 / 2, abs=1)
    assert "registered" in source.sensors["depth"]
    both = with_unaligned_depth(drive(frames=1)).write(tmp_path / "b")
    assert open_source(both).origins["depth"] == ALIGNED


def test_what_is_too_near_stays_so_through_registration(tmp_path):
    recording, metres = drive(frames=1, depth=()), np.full((48, 64), 5, np.float32)
    metres[:, 20:40] = -np.inf
    recording.image(UNALIGNED, 0, metres, DEPTH, "32FC1", MATRIX)
    recording.transform("/tf_static", 0, COLOUR, DEPTH, shifted(x=0.015))
    (frame,) = open_source(recording.write(tmp_path / "bag"))
    assert np.isneginf(frame.depth).mean() == pytest.approx(20 / 64, abs=0.03)


@pytest.mark.parametrize(
    ("flaw", "cause"),
    [
        ({"calibrated": False}, "no /camera/depth/camera_info.*aligned_depth_to_color"),
        ({"linked": False}, f"no frame '{DEPTH}'.*aligned_depth_to_color"),
        ({"frame": "1"}, "RealSense Viewer"),
    ],
)
def test_depth_that_cannot_be_registered_is_refused(tmp_path, flaw, cause):
    bag = with_unaligned_depth(drive(frames=1, depth=()), **flaw).write(tmp_path / "bag")
    source = open_source(bag)
    assert depths(source) == [None] and source.sensors["depth"].startswith("none, since")
    with pytest.raises(ValueError, match=cause):
        open_source(bag, depth=UNALIGNED)


def test_depth_is_not_registered_with_the_images_calibration(tmp_path):
    recording = drive(frames=1, depth=())
    recording.image("/camera/color/depth", 0, millimetres(2000), DEPTH, "16UC1")
    recording.transform("/tf_static", 0, COLOUR, DEPTH, shifted(x=0.5))
    source = open_source(recording.write(tmp_path / "bag"))
    assert depths(source) == [None] and "camera_info of its own" in source.sensors["depth"]


def test_a_confidence_map_is_no_depth_and_a_calibration_must_fit(tmp_path):
    recording = drive(frames=1, depth=())
    recording.image("/camera/depth/confidence", 0, np.ones((48, 64), np.float32), encoding="32FC1")
    recording.image("/camera/color/small", 0, PICTURE[::2, ::2])
    source = open_source(recording.write(tmp_path / "bag"), "/camera/color/small")
    (frame,) = source
    assert frame.camera is None and source.origins["depth"] is None
    assert "the calibration is for 64x48, but the image is 32x24" in source.warnings[0]


def test_a_stretch_has_its_own_names_times_and_sensors(tmp_path):
    bag = drive().write(tmp_path / "bag")
    source = open_source(bag, start=0.5, end=0.7)
    assert [(frame.name, frame.time) for frame in source] == [("000005", 0.5), ("000006", 0.6)]
    assert depths(source) == [1005, 1006]
    with pytest.raises(ValueError, match="ends at 0.90 s, before --start"):
        list(open_source(bag, start=5))


@pytest.mark.parametrize("kind", ["mcap", "sqlite3"])
def test_a_bag_ten_times_as_long_takes_no_more_memory(tmp_path, kind):
    def peak(frames):
        recording, matrix = Recording(kind), MATRIX * [[4], [4], [1]]
        for index in range(frames):
            recording.image(IMAGE, index / 2, np.zeros((192, 256, 3), np.uint8), matrix=matrix)
            recording.image(ALIGNED, index / 2, np.ones((192, 256), np.uint16), encoding="16UC1")
            recording.transform("/tf", index / 2, "odom", COLOUR, shifted())
        bag = recording.write(tmp_path / str(frames))
        tracemalloc.start()
        assert sum(f.depth is not None and f.pose is not None for f in open_source(bag)) == frames
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    peak(2)  # loads the message types
    assert peak(300) - peak(30) < 200_000  # less than one frame
