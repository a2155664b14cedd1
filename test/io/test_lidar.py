"""Clouds and scans, projected into a camera with a right angle of view."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from contour_tracker_ros.geometry.transform_buffer import TransformBuffer
from contour_tracker_ros.io.messages.calibration import Calibration, CameraView
from contour_tracker_ros.io.messages.lidar import lidar_depth
from contour_tracker_ros.io.ranges import RangeChoice

SIZE, FOCAL = (201, 151), 100.0
CALIBRATION = Calibration((FOCAL, 0, 100, 0, FOCAL, 75, 0, 0, 1), (), "plumb_bob", SIZE)
VIEW = CameraView("camera", SIZE, CALIBRATION)
OPTICAL, UNTURNED = (-0.5, 0.5, -0.5, 0.5), (0, 0, 0, 1)
XYZ = np.dtype([(name, "<f4") for name in "xyz"])
DATATYPES = {"u1": 2, "i2": 3, "f4": 7, "f8": 8}


def header(frame="lidar"):
    return SimpleNamespace(frame_id=frame, stamp=SimpleNamespace(sec=10, nanosec=0))


def cloud(points, kind=XYZ, padding=0, frame="lidar"):
    """From (n, 3) or (rows, columns, 3) points."""
    points = np.array(points, float, ndmin=3)
    table = np.zeros(points.shape[:2], kind)
    table["x"], table["y"], table["z"] = np.moveaxis(points, 2, 0)
    rows = np.pad(table.view(np.uint8), ((0, 0), (0, padding)))
    fields = [
        SimpleNamespace(name=name, offset=offset, datatype=DATATYPES[each.str[1:]])
        for name, (each, offset) in kind.fields.items()
    ]
    return SimpleNamespace(
        header=header(frame),
        height=len(table),
        width=table.shape[1],
        fields=fields,
        is_bigendian=kind["x"].byteorder == ">",
        point_step=kind.itemsize,
        row_step=rows.shape[1],
        data=rows.tobytes(),
    )


def scan(ranges, first, step, time_increment=0.0):
    fields = {"angle_min": first, "angle_increment": step, "time_increment": time_increment}
    return SimpleNamespace(header=header(), ranges=ranges, range_min=0.5, range_max=20, **fields)


def robot(lidar=(0, 0, 0), camera=OPTICAL):
    transforms = TransformBuffer()
    transforms.add("base", "camera", (0, 0, 0), camera)
    transforms.add("base", "lidar", lidar, UNTURNED)
    return transforms


def returns(message, transforms=None, view=VIEW, stamp=10.0):
    """The depth at each x, y that has one."""
    depth = lidar_depth(message, view, transforms or robot(), "odom", stamp)
    assert depth.shape == SIZE[::-1] and depth.dtype == np.float32
    return {(x, y): round(float(depth[y, x]), 3) for y, x in np.argwhere(depth > 0).tolist()}


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize(
    "kind",
    [
        XYZ,
        np.dtype([("ring", "u1"), ("z", ">f8"), ("y", ">f8"), ("x", ">f8")]),
        np.dtype([("x", "<f4"), ("y", "<f4"), ("intensity", "<f4"), ("z", "<f4"), ("t", "<i2")]),
    ],
)
def test_a_cloud_of_any_layout_lands_on_its_pixels(kind, padding):
    points = [
        [(2, -1, 0.5), (np.nan, 0, 0), (0, 0, 0), (4, -2, 1.5)],  # the last is behind the first
        [(5, 1, -0.5), (-5, 1, 0), (1, 3, 0), (np.inf, 0, 0)],
    ]
    found = returns(cloud(points, kind, padding), robot(lidar=(0, 0, 0.5)))
    assert found == {(150, 25): 2.0, (80, 75): 5.0}


def test_an_empty_cloud_or_scan_is_empty_depth():
    assert returns(cloud(np.zeros((0, 3)))) == returns(scan([], 0, 0, 0.1), robot((1, 0, 0))) == {}


def test_what_cannot_be_read_or_placed_is_refused_with_the_cause():
    good = vars(cloud([(1, 0, 0)]))
    for change, cause in [
        ({"data": bytes(11)}, "truncated"),
        ({"fields": good["fields"][:2]}, "needs the fields x, y and z"),
        ({"point_step": 8}, "z lies outside"),
        ({"header": header("elsewhere")}, "no frame 'elsewhere'"),
    ]:
        with pytest.raises(ValueError, match=cause):
            returns(SimpleNamespace(**good | change))


def test_a_point_that_distortion_folds_back_stays_out_of_the_image():
    view = VIEW._replace(calibration=replace(CALIBRATION, distortion=(-0.05, 0, 0, 0, 0)))
    assert 0 < view.calibration.camera_for(SIZE).project([4.2, 0, 1])[0, 0] < SIZE[0]
    assert returns(cloud([(1, -4.2, 0), (3, 0, 0)]), view=view) == {(100, 75): 3.0}


def test_a_scan_s_special_values_follow_rep_117():
    ranges = [np.inf, np.nan, 0.0, 0.4, 25.0, 20.0, 3.0, -np.inf]
    found = returns(scan(ranges, -0.6, 0.1))
    assert found == {(100, 75): 3.0, (90, 75): round(0.5 * np.cos(0.1), 3)}


def test_each_ray_of_a_scan_follows_the_robot_s_motion_up_to_the_image():
    transforms = robot()
    for stamp in 10, 11:
        transforms.add("odom", "base", (stamp - 10, 0, 0), UNTURNED, stamp)
    angles, ahead = np.array([-0.2, 0, 0.2]), np.array([5, 4.95, 4.9])  # of a wall at x = 5
    found = returns(scan(ahead / np.cos(angles), -0.2, 0.2, 0.05), transforms, stamp=10.08)
    assert list(found.values()) == [4.92] * 3


def test_a_stereo_matcher_s_cloud_gives_depth_without_holes():
    size = 640, 480
    calibration = Calibration((500, 0, 319.5, 0, 500, 239.5, 0, 0, 1), (), "plumb_bob", size)
    y, x = np.indices(size[::-1])
    z = np.where((x // 4) % 2, 2.0, 6.0)
    points = np.dstack([(x - 319.5) / 500 * z, (y - 239.5) / 500 * z, z])
    view = CameraView("camera", size, calibration)
    depth = lidar_depth(cloud(points, frame="camera"), view, TransformBuffer(), "odom", 10)
    assert np.array_equal(depth, z[::2, ::2])


def sweep(lidar, elevations):
    """The returns from a board at x = 2 m, 0.6 m wide and 2 m high, and a wall at 8 m."""
    up, left = np.radians(np.meshgrid(elevations, np.arange(-40, 40, 0.2), indexing="ij"))
    rays = np.dstack([np.ones_like(left), np.tan(left), np.tan(up) / np.cos(left)])
    at_board = lidar + rays * (2 - lidar[0])
    hits = (np.abs(at_board[..., 1:]) < (0.3, 1)).all(axis=2)
    return rays * (np.where(hits, 2, 8) - lidar[0])[..., None]


@pytest.mark.parametrize("roll", [0, 90])
@pytest.mark.parametrize("lidar", [(0, 0.5, 0), (-0.3, -0.4, 0.3), (0.2, 0.3, -0.6)])
@pytest.mark.parametrize("kind", ["cloud", "scan"])
def test_the_wall_does_not_land_on_the_board_that_hides_it(kind, lidar, roll):
    points = sweep(np.array(lidar), np.arange(-45, 46, 3) if kind == "cloud" else [0])
    ranges = np.linalg.norm(points[0], axis=1)
    message = cloud(points) if kind == "cloud" else scan(ranges, *np.radians([-40, 0.2]))
    camera = (Rotation.from_euler("x", roll, degrees=True) * Rotation.from_quat(OPTICAL)).as_quat()
    found = returns(message, robot(lidar, camera))

    offsets = np.abs(np.array(list(found)) - (100, 75))[:, :: -1 if roll else 1]
    depths = np.array(list(found.values()))
    # Its edge is known only as far as the next return.
    assert set(depths[(offsets < (14, 44)).all(axis=1)]) == {2.0}
    assert {17, 18, 19} & set(offsets[depths == 8, 0])  # the wall beside it is kept


def test_no_part_of_a_floor_hides_another():
    points = sweep(np.zeros(3), np.arange(-30, -3, 2))
    points *= -1.5 / points[..., 2:]
    lower = returns(cloud(points), robot(lidar=(0, 0, 0.5)))
    assert lower == returns(cloud(points + (0, 0, 0.5)))


@pytest.mark.parametrize("factor", [0, 1000, 0.001], ids=["empty", "millimetres", "kilometres"])
def test_a_lidar_stands_in_for_depth_that_is_of_no_use(factor):
    depth, choice = np.full((8, 8), 2, np.float32), RangeChoice()
    assert choice.choose(0, [("depth", depth * factor), ("scan", depth)]) is depth
    assert choice.in_use == "scan"
    choice.choose(0.1, [("depth", depth), ("scan", depth)])
    assert choice.in_use == "depth"
