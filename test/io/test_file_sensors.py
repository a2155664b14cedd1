import cv2
import numpy as np
import pytest

from contour_tracker_ros.io.files.poses import Trajectory
from contour_tracker_ros.io.sources import open_source

CAMERA = """\
image_width: 8
image_height: 6
camera_matrix: {rows: 3, cols: 3, data: [10, 0, 3.5, 0, 10, 2.5, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0.1, 0, 0, 0, 0]}
projection_matrix: {rows: 3, cols: 4, data: [9, 0, 3.5, 0, 0, 9, 2.5, 0, 0, 0, 1, 0]}
"""
TUM = "# stamp tx ty tz qx qy qz qw\n1700000000.5 1.5 0 0 0 0 0 1\n1700000001.0 2.5 0 0 0 0 0 1\n"
KITTI = "1 0 0 1.5 0 1 0 0 0 0 1 0\n1 0 0 2.5e+00 0 1 0 0 0 0 1 0\n"


def images(folder, names, value=0, dtype=np.uint8, shape=(6, 8), suffix="png"):
    """Each has one more than the one before."""
    folder.mkdir()
    for index, name in enumerate(names):
        cv2.imwrite(str(folder / f"{name}.{suffix}"), np.full(shape, value + index, dtype))
    return folder


def text(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.fixture
def camera(tmp_path):
    return text(tmp_path / "camera.yaml", CAMERA)


def test_a_tum_sequence_pairs_by_stamp(tmp_path, camera):
    frames = images(tmp_path / "rgb", ["1700000000.60", "1700000000.70", "1700000001.10"])
    depth = images(tmp_path / "depth", ["1700000000.59", "1700000001.11"], 10000, np.uint16, (3, 4))
    poses = text(tmp_path / "groundtruth.txt", TUM)
    for scale in 5000, 0.0002:
        first, second, third = open_source(
            frames, camera=camera, depth=str(depth), depth_scale=scale, poses=poses
        )
        assert first.camera.matrix[0][0] == 10
        assert (first.depth[0, 0], third.depth[0, 0]) == pytest.approx((2, 2.0002), abs=1e-6)
        assert (first.pose[0, 3], second.pose[0, 3]) == pytest.approx((1.7, 1.9), abs=1e-5)
        assert second.depth is None and third.pose is None


def test_numbered_frames_pair_by_number_and_by_line(tmp_path, camera):
    frames = images(tmp_path / "image_rect", ["rgb_9", "rgb_10"])
    poses = text(tmp_path / "poses.txt", KITTI)
    for value, dtype, suffix in (2000, np.uint16, "png"), (2, np.float32, "tiff"):
        depth = images(tmp_path / suffix, ["depth_010"], value, dtype, suffix=suffix)
        first, second = open_source(frames, camera=camera, depth=str(depth), poses=poses)
        assert first.camera.matrix[0][0] == 9
        assert first.depth is None and second.depth[0, 0] == pytest.approx(2)
        assert (first.pose[0, 3], second.pose[0, 3]) == (1.5, 2.5)
    timed = open_source(frames, camera=camera, poses=text(poses, TUM))
    assert [frame.time for frame in timed] == [0, 0.5]


@pytest.mark.parametrize("value", [0, 65535])
def test_empty_depth_is_passed_on_for_the_tracker_to_judge(tmp_path, camera, value):
    depth = images(tmp_path / "depth", "0", value, np.uint16)
    (frame,) = open_source(images(tmp_path / "frames", "0"), camera=camera, depth=str(depth))
    assert np.isnan(frame.depth).all()


def test_files_that_do_not_fit_the_frames_are_refused(tmp_path, camera):
    frames = images(tmp_path / "frames", "012")
    for options, cause in [
        ({"camera": None, "poses": camera}, "need the camera's calibration"),
        ({"poses": text(tmp_path / "poses.txt", KITTI)}, "2 poses for 3 frames"),
        ({"depth": images(tmp_path / "a", "123", 1, np.uint16)}, "has 1 to 3, but the frames are"),
        ({"depth": images(tmp_path / "b", "012")}, "16-bit integers or 32-bit floats"),
        (
            {"depth": images(tmp_path / "c", "012", 1, np.uint16, (8, 8))},
            "8x8, so it is not aligned",
        ),
        ({"camera": text(tmp_path / "d", CAMERA.replace(": 8", ": 16"))}, "is for 16x6"),
        ({"fixed_frame": "odom"}, "not a bag"),
    ]:
        with pytest.raises(ValueError, match=cause):
            list(open_source(frames, **({"camera": camera} | options)))


@pytest.mark.parametrize(
    "content",
    [
        TUM.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        TUM.replace(" ", "\t"),
        TUM.replace("#", "# Format:").replace("qw", "qw (camera to world)"),
        TUM.replace("stamp tx ty tz", "stamp [s] tx ty tz [m]"),
        TUM.replace(" ", ",").replace("#,", "Run 3\n"),
        TUM.replace(" ", ", "),
        TUM.replace(" ", ";").replace(".", ","),
        TUM.replace("0.5 ", "0500000000 ").replace("1.0 ", "1000000000 "),
        "qw,qx,qy,qz,x,y,z,time,note\n1,0,0,0,1.5,0,0,1700000000.5,a\n1,0,0,0,2.5,0,0,1700000001,b",
        "".join(reversed(TUM.splitlines(keepends=True))),
    ],
)
def test_poses_as_people_save_them(tmp_path, content):
    pose = Trajectory(text(tmp_path / "poses", content)).at(1700000000.75)
    assert pose[:3, 3] == pytest.approx([2, 0, 0], abs=1e-5)


def test_a_line_of_lost_odometry_has_no_pose(tmp_path):
    trajectory = Trajectory(text(tmp_path / "poses", "-inf " * 12 + "\n" + KITTI))
    assert [pose is None for pose in trajectory.poses] == [True, False, False]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TUM.replace("1700000000.5", "#DIV/0!"), "line 2: '#DIV/0!' is not a number"),
        (TUM.replace("qx qy qz qw", "q_RS_w q_RS_x q_RS_y q_RS_z"), "line 1: .*order qx qy qz qw"),
        (TUM.replace("qx qy qz qw", "w x y z"), "line 1: .*order qx qy qz qw"),
        (TUM.replace("qx qy qz qw", "rot_w rot_x rot_y rot_z"), "line 1: .*order qx qy qz qw"),
        (TUM.replace("qx qy qz qw", "rot.w rot.x rot.y rot.z"), "line 1: .*order qx qy qz qw"),
        (TUM.replace("2.5", "2.5m"), "line 3: '2.5m' is not a number"),
        (TUM.replace("1.5 0", "1.5"), "line 2: it has 7 values"),
        (TUM.replace("0 1\n1", "0 2\n1"), "line 2: .*unit quaternion"),
        (TUM.partition("\n")[2] + KITTI, "line 3: .*unlike the lines before"),
        ("1 0 0 0 1 0 0 0 1 5 6 7", "line 1: .*row by row"),
        ("", "no poses"),
        (TUM.encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_poses_name_the_line_and_the_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=f"poses.txt.*{cause}"):
        Trajectory(text(tmp_path / "poses.txt", content))
