"""Bags as real drivers and simulators record them."""

import json
from dataclasses import fields

import cv2
import numpy as np
import pytest

from contour_tracker_ros.cli import main
from contour_tracker_ros.cli.arguments import build_parser
from contour_tracker_ros.geometry.camera import Camera
from contour_tracker_ros.geometry.transforms import rigid
from contour_tracker_ros.io.node_options import Options
from contour_tracker_ros.io.sources import open_source
from robot_bags import ALIGNED, COLOUR, IMAGE, OPTICAL, Recording, rvl, shifted

MATRIX = np.array([[80.0, 0, 63.5], [0, 80, 47.5], [0, 0, 1]])
CAMERA = Camera(MATRIX)
PICTURE = np.zeros((96, 128, 3), np.uint8)
BODY = shifted(z=0.8)  # of the camera in odom
POSE = BODY @ OPTICAL


def turned(x=0.0, y=0.0, z=0.0):
    return rigid(np.array([x, y, z, 0, 0, 0]))


def room(pose=POSE, camera=CAMERA, shape=(96, 128)):
    """The depth of a room that is 12 m long, 5 m wide and 3 m high."""
    pixels = np.indices(shape)[::-1].reshape(2, -1).T
    rays = np.c_[camera.rays(pixels), np.ones(len(pixels))] @ pose[:3, :3].T + 1e-9
    walls = np.where(rays > 0, (6, 2.5, 3), (-6, -2.5, 0))
    return np.float32(((walls - pose[:3, 3]) / rays).min(axis=1).reshape(shape))


def counts(depth, scale=1000):
    return np.uint16(np.rint(depth * scale))


def robot(frame=COLOUR, mount=POSE, depth=None, topic=ALIGNED, frames=2):
    """It stands, and `mount` is the pose of the frame that its images name."""
    recording = Recording()
    for time in np.arange(frames) / 10:
        recording.image(IMAGE, time, PICTURE, frame, matrix=MATRIX)
        recording.transform("/tf", time, "odom", "base_link", shifted())
        if depth is not None:
            encoding = "16UC1" if depth.dtype == np.uint16 else "32FC1"
            recording.image(topic, time, depth, frame, encoding)
    recording.transform("/tf_static", 0, "base_link", frame, mount)
    return recording


def last_frame(recording, tmp_path, **options):
    source = open_source(recording.write(tmp_path / "bag"), **options)
    *_, frame = source
    assert not source.warnings
    return frame


def error_of(depth, pose=POSE, camera=CAMERA):
    """Relative, in all but the worst twentieth of the pixels."""
    expected = room(pose, camera.resized(*np.divide(depth.shape, (96, 128))[::-1]), depth.shape)
    return np.nanquantile(abs(depth / expected - 1), 0.95)


@pytest.mark.parametrize("frame", ["camera_link", "misnamed_optical_frame"])
@pytest.mark.parametrize(("pitch", "heading"), [(0, 0), (0.5, 2), (-0.2, -1)])
def test_the_floor_shows_that_images_name_a_body_frame(tmp_path, frame, pitch, heading):
    body = BODY @ turned(z=heading) @ turned(y=pitch)
    source = open_source(robot(frame, body, room(body @ OPTICAL)).write(tmp_path / "bag"))
    for each in source:
        assert each.pose == pytest.approx(body @ OPTICAL) and each.depth is not None
    assert not source.warnings


def test_so_does_an_optical_frame_at_the_same_place_and_a_lidar_is_projected_by_it(tmp_path):
    recording = robot("camera_link", BODY)
    recording.transform("/tf_static", 0, "camera_link", COLOUR, OPTICAL)
    recording.transform("/tf_static", 0, "base_link", "lidar", BODY)
    recording.lidar("/scan", 0.1, 5, "scan")
    frame = last_frame(recording, tmp_path, scan="/scan")
    assert frame.pose == pytest.approx(POSE) and np.nanmedian(frame.depth) == pytest.approx(5)


def test_axes_that_nothing_settles_give_no_pose_until_they_are_stated(tmp_path):
    recording = robot("camera_link", BODY)
    recording.transform("/tf_static", 0, "base_link", "lens", POSE)
    bag = recording.write(tmp_path / "bag")
    source = open_source(bag)
    assert [frame.pose for frame in source] == [None, None]
    assert "camera_link may be a body frame" in source.warnings[0]
    for options, pose in (
        ({"camera_axes": "body"}, POSE),
        ({"camera_axes": "optical"}, BODY),
        ({"optical_frame": "lens"}, POSE),
    ):
        assert next(iter(open_source(bag, **options))).pose == pytest.approx(pose)


@pytest.mark.parametrize(
    ("frame", "pose"),
    [
        ("rgb_camera_link", POSE),
        ("on_its_side", POSE @ turned(z=np.pi / 2)),
        ("upside_down", POSE @ turned(z=np.pi)),
        ("downwards", POSE @ turned(x=-np.pi / 2)),
        ("ceiling_optical_frame", BODY),
    ],
)
def test_an_optical_frame_stays_one_however_it_is_mounted(tmp_path, frame, pose):
    assert last_frame(robot(frame, pose, room(pose)), tmp_path).pose == pytest.approx(pose)


def test_visual_odometry_may_have_z_ahead(tmp_path):
    recording = Recording()
    for index in range(12):
        recording.image(IMAGE, index / 10, PICTURE, "camera", matrix=MATRIX)
        recording.image(ALIGNED, index / 10, room(), "camera", "32FC1")
        recording.transform("/tf", index / 10, "odom", "camera", shifted(z=index / 10))
    poses = [frame.pose for frame in open_source(recording.write(tmp_path / "bag"))]
    assert np.allclose(poses, [shifted(z=index / 10) for index in range(12)])


def test_depth_in_a_body_frame_of_its_own_looks_where_the_camera_does(tmp_path):
    recording, body = robot(), shifted(y=0.1) @ BODY
    recording.image("/depth/image", 0.1, room(body @ OPTICAL), "depth_link", "32FC1", MATRIX)
    recording.transform("/tf_static", 0, "base_link", "depth_link", body)
    assert error_of(last_frame(recording, tmp_path).depth) < 0.02


def test_r_turns_a_raw_stereo_camera_into_its_frame(tmp_path):
    recording, turn = robot(), turned(y=0.025)
    recording.change("/camera/color/camera_info", r=turn[:3, :3].ravel())
    assert last_frame(recording, tmp_path).pose == pytest.approx(POSE @ turn)


def test_a_calibration_of_half_the_size_is_refused_and_a_file_replaces_it(tmp_path):
    recording = robot(depth=room())
    recording.change("/camera/color/camera_info", k=(MATRIX / [[2], [2], [1]]).ravel())
    source = open_source(bag := recording.write(tmp_path / "bag"))
    assert "principal point (32, 24)" in source.sensors["calibration"]
    assert all(frame.depth is frame.pose is None for frame in source)
    assert next(iter(open_source(bag, cropped=True))).camera.focal_length == 40
    (tmp_path / "camera.yaml").write_text(f"camera_matrix: {MATRIX.ravel().tolist()}")
    frame = next(iter(open_source(bag, camera=tmp_path / "camera.yaml")))
    assert frame.camera == Camera(MATRIX) and np.array_equal(frame.depth, room())


@pytest.mark.parametrize("rectified", ["auto", "true"])
@pytest.mark.parametrize("is_depth_raw", [False, True])
def test_depth_in_the_same_frame_is_aligned_only_if_the_rays_agree(
    tmp_path, is_depth_raw, rectified
):
    lens, recording = np.array([0.6, 0, 0, 0, 0]), robot()
    wide = Camera(MATRIX, lens if rectified == "auto" else ())
    depth = room(camera=wide) if is_depth_raw else room()
    recording.image(ALIGNED, 0.1, depth, encoding="32FC1", matrix=MATRIX)
    recording.change("/camera/color/camera_info", d=lens)
    recording.change(ALIGNED.replace("image_raw", "camera_info"), d=lens * is_depth_raw)
    frame = last_frame(recording, tmp_path, rectified=rectified)
    assert error_of(frame.depth, camera=wide) < 0.03
    assert np.array_equal(frame.depth, depth) == (is_depth_raw or rectified == "true")


@pytest.mark.parametrize(
    ("encoding", "depth"),
    [("16UC1", counts(room())), ("mono16", counts(room())), ("32FC1", room())],
)
def test_depth_is_known_by_its_values_whatever_its_name(tmp_path, encoding, depth):
    recording = robot(depth=depth, topic="/oak/stereo/image_raw")
    recording.change("/oak/stereo/image_raw", encoding=encoding)
    recording.image("/oak/stereo/image_raw", -0.1, 0 * depth, encoding=encoding)
    recording.packed("/oak/stereo/image_raw/compressed", 0, "16UC1; jpeg compressed mono8", b"")
    assert error_of(last_frame(recording, tmp_path).depth) < 0.001


@pytest.mark.parametrize(
    "pixels",
    [
        29000 + counts(room(), 200),
        np.random.default_rng(0).integers(500, 4000, (96, 128), np.uint16),
        1000 * counts(room(), 1),
        counts(room(), 20),
    ],
    ids=["thermal", "speckled", "mask", "labels"],
)
def test_other_16_bit_images_are_not_taken_for_depth(tmp_path, pixels):
    bag = robot(depth=pixels, topic="/aux/image").write(tmp_path / "bag")
    assert "name one with --depth" in open_source(bag, IMAGE).sensors["depth"]


@pytest.mark.parametrize("codec", ["png", "rvl"])
def test_compressed_depth_is_taken_and_not_the_empty_topic_beside_it(tmp_path, codec):
    recording, depth = robot(), counts(room())
    body = rvl(depth) if codec == "rvl" else cv2.imencode(".png", depth)[1].tobytes()
    for name, text, data in (
        ("compressed", "16UC1; jpeg compressed mono8", b""),
        ("compressedDepth", f"16UC1; compressedDepth {codec}", bytes(12) + body),
    ):
        recording.packed(f"{ALIGNED}/{name}", 0.1, text, data)
    assert error_of(last_frame(recording, tmp_path).depth) < 0.001
    assert "depth_max" in open_source(tmp_path / "bag").sensors["depth"]
    with pytest.raises(ValueError, match="not depth, or is empty"):
        open_source(tmp_path / "bag", depth=f"{ALIGNED}/compressed")


@pytest.mark.parametrize(("depth", "scale"), [(counts(room(), 1e4), 1e4), (1000 * room(), 0.001)])
def test_depth_in_another_unit_is_scaled(tmp_path, depth, scale):
    assert error_of(last_frame(robot(depth=depth), tmp_path, depth_scale=scale).depth) < 0.001


@pytest.mark.parametrize("offset", [0.035, -0.045, 0.05])
def test_free_running_depth_goes_to_its_nearest_frame_and_turns_with_the_robot(tmp_path, offset):
    recording = Recording()
    recording.transform("/tf_static", 0, "base_link", COLOUR, POSE)
    for time in np.arange(-10, 50) / 100:
        recording.transform("/tf", time, "odom", "base_link", turned(z=2 * time))
    for time in np.arange(4) / 10:
        recording.image(IMAGE, time, PICTURE, matrix=MATRIX)
        depth = room(turned(z=2 * (time + offset)) @ POSE)
        recording.image(ALIGNED, time + offset, depth, encoding="32FC1")
    for frame in open_source(recording.write(tmp_path / "bag")):
        assert error_of(frame.depth, frame.pose) < 0.02
    assert error_of(depth, frame.pose) > 0.02
    strict = open_source(tmp_path / "bag", depth_tolerance=0.02)
    assert all(each.depth is None for each in strict)
    assert "--depth-tolerance" in strict.warnings[0]


def test_track_takes_the_nodes_parameters_unless_an_option_overrides_them(tmp_path, capfd):
    recording = robot("camera_link", BODY, counts(room(), 1e4))
    recording.transform("/tf_static", 0, "base_link", "lens", POSE)
    said = {"depth_scale": 10000, "optical_frame": "lens", "fixed_frame": "map"}
    (tmp_path / "robot.yaml").write_text(json.dumps({"/**": {"ros__parameters": said}}))
    words = "track", recording.write(tmp_path / "bag"), "--params", tmp_path / "robot.yaml"
    assert main([*map(str, words), "--out", str(tmp_path / "run"), "--fixed-frame", "odom"]) == 0
    assert "Pose: lens in odom" in capfd.readouterr().out
    options = json.loads((tmp_path / "run" / "run.json").read_text())["options"]
    assert (said | {"fixed_frame": "odom", "rectified": "auto"}).items() <= options.items()


def test_track_has_an_option_for_all_that_the_nodes_are_told_of_sensors():
    arguments = build_parser().parse_args(["track", "bag", "--out", "run"])
    assert all(getattr(arguments, each.name) is None for each in fields(Options))
