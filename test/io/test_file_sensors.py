import av
import cv2
import numpy as np
import pytest

from contour_tracker_ros.depth.reading import read_depth
from contour_tracker_ros.io.files.folders import input_files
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
STRAY = (
    "timestamp, frame, x, y, z, qx, qy, qz, qw, fx, lens\n"
    "1700000000.5, 0, 1.5, 0, 0, 0, 0, 0, 1, 9, \n1700000001, , 2.5, 0, 0, 0, 0, 0, 1, , \n"
)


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
        first, second = open_source(frames, fps=5, camera=camera, depth=str(depth), poses=poses)
        assert first.camera.matrix[0][0] == 9
        assert first.depth is None and second.depth[0, 0] == pytest.approx(2)
        assert (first.pose[0, 3], second.pose[0, 3]) == (1.5, 2.5)
    timed = open_source(frames, camera=camera, poses=text(poses, TUM))
    assert [frame.time for frame in timed] == [0, 0.5]


def test_metres_need_times_or_a_rate(tmp_path, camera):
    frames, poses = images(tmp_path / "frames", "01"), tmp_path / "poses.txt"
    depth = images(tmp_path / "depth", "01", 2000, np.uint16)
    counted, slow = (f"0 0 0 0 0 0 0 1\n{stamp} 0 0 1 0 0 0 1\n" for stamp in (1, 33.3))
    for content, sensor in [("", {"depth": str(depth)})] + [
        (each, {"poses": poses}) for each in (KITTI, counted, slow)
    ]:
        text(poses, content)
        with pytest.raises(ValueError, match="has no times.*--fps"):
            open_source(frames, camera=camera, **sensor)
        assert [f.stamp for f in open_source(frames, fps=10, camera=camera, **sensor)] == [0, 0.1]
    assert open_source(frames, camera=camera).fps == 30


def test_a_video_with_metres_takes_its_times_from_the_poses_or_itself(tmp_path, camera):
    camera = text(camera, "100 0 7.5\n0 100 7.5\n0 0 1\n")
    for name in "a.mp4", "a.h264":
        with av.open(str(tmp_path / name), "w") as container:
            stream = container.add_stream("libx264", rate=25, width=16, height=16)
            for _ in range(2):
                image = np.zeros((16, 16, 3), np.uint8)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
            container.mux(stream.encode())

    def stamps(name, poses, fps=None):
        poses = text(tmp_path / "poses", poses)
        return [f.stamp for f in open_source(tmp_path / name, fps=fps, camera=camera, poses=poses)]

    assert stamps("a.mp4", TUM) == stamps("a.h264", TUM) == [0, 0.5]
    assert stamps("a.mp4", KITTI) == stamps("a.mp4", TUM, fps=10) == [0, 0.04]
    assert stamps("a.h264", KITTI, fps=10) == [0, 0.1]
    with pytest.raises(ValueError, match="has no times.*--fps"):
        stamps("a.h264", KITTI)


def test_a_folder_of_matrices_gives_each_frame_its_pose(tmp_path, camera):
    frames, poses = images(tmp_path / "color", ["9", "10", "11"]), tmp_path / "pose"
    poses.mkdir()
    for name, x in ("9", 1.5), ("10", 2.5), ("11", -np.inf):
        np.savetxt(poses / f"{name}.txt", [[1, 0, 0, x], [0, 1, 0, 0], [0, 0, 1, x], [0, 0, 0, 1]])
    first, second, lost = open_source(frames, fps=30, camera=camera, poses=poses)
    assert (first.pose[0, 3], second.pose[0, 3], lost.pose) == (1.5, 2.5, None)
    assert [file.stem for file in input_files(poses)] == ["9", "10", "11"]
    text(poses / "10.txt", "1 0 0")
    with pytest.raises(ValueError, match="pose: 10.txt: it has 3 numbers"):
        Trajectory(poses)


@pytest.mark.parametrize(
    ("axes", "rotation"),
    [
        ("optical", "0 0 1 2 -1 0 0 0 0 -1 0 0.8"),
        ("body", "1 0 0 2 0 1 0 0 0 0 1 0.8"),
        ("opengl", "0 0 -1 2 -1 0 0 0 0 1 0 0.8"),
    ],
)
def test_poses_with_other_axes_are_reported_or_turned(tmp_path, camera, axes, rotation):
    frames, poses = images(tmp_path / "frames", "0"), text(tmp_path / "poses", rotation)
    warnings = open_source(frames, camera=camera, poses=poses).warnings
    assert ["--camera-axes" in each for each in warnings] == [True] * (axes != "optical")
    source = open_source(frames, camera=camera, poses=poses, camera_axes=axes)
    (frame,) = source
    assert frame.pose[:3].tolist() == [[0, 0, 1, 2], [-1, 0, 0, 0], [0, -1, 0, 0.8]]
    assert not source.warnings


@pytest.mark.parametrize(("step", "warnings"), [(3, 0), (50, 1)])
def test_poses_in_millimetres_are_reported(tmp_path, camera, step, warnings):
    poses = text(tmp_path / "poses", f"0 0 0 0 0 0 0 1\n0.1 0 0 {step} 0 0 0 1\n")
    source = open_source(images(tmp_path / "frames", "01"), camera=camera, poses=poses)
    assert source.warnings == ["the poses move at 500 m/s; their unit must be metres"] * warnings


@pytest.mark.parametrize("forward", [0, 1])
def test_visual_odometry_is_taken_as_optical(tmp_path, forward):
    lines = f"0 0 0 0 0 0 0 1\n1 0 0 {forward} 0 0 0 1\n"
    assert not Trajectory(text(tmp_path / "poses", lines)).looks_up


@pytest.mark.parametrize(
    ("size", "depth_size"), [((1296, 968), (640, 480)), ((1280, 720), (848, 480))]
)
def test_depth_may_have_a_slightly_different_shape(tmp_path, size, depth_size):
    camera = text(tmp_path / "camera", f"900 0 {size[0] / 2} 0 900 {size[1] / 2} 0 0 1")
    frames = images(tmp_path / "color", "0", shape=size[::-1])
    depth = images(tmp_path / "depth", "0", 2000, np.uint16, depth_size[::-1])
    (frame,) = open_source(frames, camera=camera, depth=str(depth))
    assert frame.depth.shape == depth_size[::-1]


def test_float_millimetres_are_reported_until_their_scale_is_given(tmp_path, camera):
    frames = images(tmp_path / "frames", "0")
    depth = str(images(tmp_path / "depth", "0", 2500, np.float32, suffix="tiff"))
    for scale, fault in (None, "bad_depth"), (1000, None):
        (frame,) = open_source(frames, camera=camera, depth=depth, depth_scale=scale)
        assert read_depth(frame.depth, frame.image).fault == fault
    assert frame.depth == pytest.approx(2.5)


def test_depth_pairs_within_the_tolerance(tmp_path, camera):
    frames = images(tmp_path / "rgb", ["47331234_812.613", "47331234_812.713"])
    names = ["47331234_812.615", "47331234_812.748"]
    depth = str(images(tmp_path / "depth", names, 2000, np.uint16))
    for options, paired in ({}, [True, True]), ({"depth_tolerance": 0.02}, [True, False]):
        source = open_source(frames, camera=camera, depth=depth, **options)
        assert [frame.depth is not None for frame in source] == paired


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
        ({"camera": text(tmp_path / "d", CAMERA.replace(": 8", ": 9"))}, "is for 9x6"),
        ({"camera": frames}, "frames is a folder; name the file"),
        ({"poses": frames}, "frames: it has no poses"),
        ({"fixed_frame": "odom"}, "not a bag"),
    ]:
        with pytest.raises(ValueError, match=cause):
            list(open_source(frames, **({"camera": camera, "fps": 5} | options)))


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
        STRAY,
        STRAY.replace(", ", "\t"),
        STRAY.replace("\n", ",\n"),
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
        (TUM.replace(" ", ",").replace("2.5", ""), "line 3: '' is not a number"),
        (TUM.replace("2.5", "2.5m"), "line 3: '2.5m' is not a number"),
        (TUM.replace("1.5 0", "1.5"), "line 2: it has 7 values"),
        (TUM.replace("0 1\n1", "0 2\n1"), "line 2: .*unit quaternion"),
        (TUM.partition("\n")[2] + KITTI, "line 3: .*unlike the lines before"),
        ("1 0 0 0 1 0 0 0 1 5 6 7", "line 1: .*not rigid"),
        ("", "no poses"),
        (TUM.encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_poses_name_the_line_and_the_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=f"poses.txt.*{cause}"):
        Trajectory(text(tmp_path / "poses.txt", content))
