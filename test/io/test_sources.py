import cv2
import numpy as np
import pytest

from bag_writing import write_bag
from contour_tracker_ros.io.sources import open_source


def flat(level, shape=(16, 24, 3)):
    return np.full(shape, level, np.uint8)


def save(path, image):
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1].tobytes())


def test_a_folder_as_people_have_it(tmp_path):
    folder = tmp_path / "été 2 #1"
    folder.mkdir()
    names = ["Café 1.PNG", "café 2.jpeg", "café 03.bmp", "café 10.JPG", "café 11.tiff"]
    for level, name in enumerate(names):
        save(folder / name, flat(40 * level))
    save(folder / "preview.png", flat(255))
    for stray in "notes.txt", "Thumbs.db", ".DS_Store", "._café 2.jpeg":
        (folder / stray).write_text("stray")
    (folder / "old.png").mkdir()
    source = open_source(folder, fps=10)
    frames = list(source)
    assert [frame.name for frame in frames] == [name.rpartition(".")[0] for name in names]
    assert [frame.image[0, 0, 0] for frame in frames] == [0, 40, 80, 120, 160]
    assert [frame.stamp for frame in frames] == [0, 0.1, 0.2, 0.3, 0.4]
    assert len(source.warnings) == 1 and "preview.png is left out" in source.warnings[0]


def test_names_that_are_stamps_give_the_order_and_the_times(tmp_path):
    names = ["1700000000.950000000", "1700000001.50000000", "1700000001.100000000"]
    source = open_source(folder_of(tmp_path, *names), fps=30)
    assert [(frame.name, frame.time) for frame in source] == list(
        zip(names, [0, 0.1, 0.15], strict=True)
    )
    assert next(iter(source)).stamp_ns == 1700000000_950000000
    assert source.fps == pytest.approx(2 / 0.15)


def test_numbers_that_may_be_milliseconds_need_an_option(tmp_path):
    with pytest.raises(ValueError, match="--name-unit"):
        open_source(folder_of(tmp_path, "0", "40", "80"))
    assert [frame.stamp for frame in open_source(tmp_path, fps=2)] == [0, 0.5, 1]
    assert [frame.stamp for frame in open_source(tmp_path, name_unit="ms")] == [0, 0.04, 0.08]


def folder_of(path, *names):
    for name in names:
        save(path / f"{name}.png", flat(0))
    return path


def test_two_cameras_in_a_folder_are_refused(tmp_path):
    with pytest.raises(ValueError, match="mixes series like left1.png and right1.png"):
        open_source(folder_of(tmp_path, "left1", "left2", "right1", "right2"))


def test_numbered_strays_are_left_out(tmp_path):
    source = open_source(folder_of(tmp_path, *"1234567", "3 - Copy", "4 (1)", "Screenshot 2"))
    assert [frame.name for frame in source] == list("1234567")
    (warning,) = source.warnings
    assert "3 - Copy.png and 2 more are left out" in warning


def test_names_that_are_all_different_are_all_read(tmp_path):
    source = open_source(folder_of(tmp_path, "1_af", "2_c", "3_e9b"))
    assert source.count == 3 and "mixes names" in source.warnings[0]


def test_frames_beside_their_bag_are_not_taken_for_it(tmp_path):
    bag = write_bag(folder_of(tmp_path, "1", "2") / "drive", {"/camera": [(5, flat(0))]}, "ros1")
    with pytest.raises(ValueError, match="both images and drive.bag"):
        open_source(tmp_path)
    assert [frame.stamp_ns for frame in open_source(bag)] == [5]


def test_a_broken_file_is_skipped_and_keeps_its_time(tmp_path):
    for index in range(3):
        save(tmp_path / f"{index}.png", np.full((4, 4), 1000, np.uint16))
    (tmp_path / "1.png").write_bytes(b"")
    source = open_source(tmp_path, fps=1)
    assert [(frame.stamp, frame.image[0, 0]) for frame in source] == [(0, 1000), (2, 1000)]
    assert list(source.skipped) == ["1"]


def test_unusable_inputs_name_the_cause(tmp_path):
    (tmp_path / "clip" / "frames").mkdir(parents=True)
    save(tmp_path / "1.png", flat(0))
    save(tmp_path / "01.jpg", flat(0))
    (tmp_path / "notes.txt").write_text("some words\n" * 2000)
    (tmp_path / "empty.mp4").touch()
    for path, options, cause in [
        ("nowhere", {}, "does not exist"),
        ("clip", {}, r"no images.*inside it \(frames\)"),
        (".", {}, "name the same frame"),
        ("1.png", {}, "single image"),
        ("notes.txt", {}, "nor a video"),
        ("empty.mp4", {}, "nor a video"),
        ("clip", {"topic": "/image"}, "not a bag"),
        ("clip", {"fps": 0}, "fps must be"),
        ("clip", {"fps": float("nan")}, "fps must be"),
    ]:
        with pytest.raises(ValueError, match=cause):
            open_source(tmp_path / path, **options)
