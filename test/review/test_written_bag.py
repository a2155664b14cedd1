import importlib
import resource
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader

from contour_tracker_ros import Camera
from contour_tracker_ros.evaluation.runs import load_run
from contour_tracker_ros.io.messages.decoding import decode_image, decode_labels
from contour_tracker_ros.io.messages.tracks import OBJECT_ROW
from contour_tracker_ros.io.run.bag_writer import BagWriter
from contour_tracker_ros.io.run.step import Step
from contour_tracker_ros.io.sources import SourceFrame, open_source
from made_runs import GREY, box_result, box_track, driving_pose, metric

MATRIX = np.array([(100, 0, 80), (0, 100, 60), (0, 0, 1)], float)
CAMERA = Camera(MATRIX, (0.1, 0, 0, 0), "equidistant")
DEPTH = np.full(GREY.shape[:2], 3, np.float32)
PERSON = box_track(5, (70, 40, 20, 40), label="person", **metric((5, 0, 1), (-1, 0.5, 0), 3))
TRACKS = [PERSON, box_track(6, (5, 5, 10, 10))]  # the second is beyond the sensor's reach
RESULT = box_result(TRACKS, frame="fixed", pose=driving_pose(2), has_range_sensor=True)
FIRST_NS = 1_700_000_000_123_456_789


def step(index, result=RESULT, image=GREY, **sensors):
    source = SourceFrame(image, FIRST_NS + index * 10**8, str(index), "optical", **sensors)
    return Step(source, image, result, {}, result.labels, result.labels, fixed_frame="map")


def write(path, steps):
    with BagWriter(path) as bag:
        for each in steps:
            bag.write(each, 255 - each.image)
    return path


def read(path):
    """By the definitions in the bag itself, as a viewer does."""
    heard = {}
    with AnyReader([path]) as reader:
        for connection, _, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            heard.setdefault(connection.topic, []).append(message)
    return heard


def xyz(vector):
    return vector.x, vector.y, vector.z


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    steps = [step(index, camera=CAMERA, depth=DEPTH) for index in range(3)]
    return write(tmp_path_factory.mktemp("written") / "bag", steps)


def test_it_is_an_indexed_and_compressed_mcap_of_version_8(bag):
    metadata = yaml.safe_load((bag / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert (metadata["version"], metadata["storage_identifier"]) == (8, "mcap")
    assert metadata["custom_data"] == {"complete": "true", "format_version": "1"}
    with (bag / "bag.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        assert {chunk.compression for chunk in reader.get_summary().chunk_indexes} == {"zstd"}
        times = [message.log_time for _, _, message in reader.iter_messages("/masks")]
    assert times == [FIRST_NS + index * 10**8 for index in range(3)]


def test_the_images_and_outlines_are_the_result_s(bag):
    heard = {topic: messages[0] for topic, messages in read(bag).items()}
    for topic in "/masks", "/regions", "/shapes":
        assert np.array_equal(decode_labels(heard[topic]), RESULT.labels)
    assert decode_image(heard["/image/compressed"]).mean() == pytest.approx(100, abs=1)
    assert decode_image(heard["/overlay/compressed"]).mean() == pytest.approx(155, abs=1)
    assert decode_image(heard["/static_mask"])[60, [55, 65, 80]].tolist() == [255, 0, 0]
    contour = heard["/contours"].polygon
    assert contour.id == 5 and xyz(contour.polygon.points[2]) == (89, 79, 0)
    detection, other = heard["/detections"].detections
    assert (detection.id, other.id, detection.results[0].hypothesis.class_id) == (
        "5",
        "6",
        "person",
    )
    assert (detection.bbox.center.position.x, detection.bbox.size_y) == (80, 40)


def test_the_metric_topics_are_in_the_fixed_frame(bag):
    heard = read(bag)
    motion, (detection,) = heard["/motions"][0], heard["/detections_3d"][0].detections
    assert (motion.header.frame_id, motion.child_frame_id) == ("map", "track_5")
    assert xyz(motion.pose.pose.position) == xyz(detection.bbox.center.position) == (5, 0, 1)
    assert xyz(motion.twist.twist.linear) == (-1, 0.5, 0)
    assert motion.twist.covariance[::7].tolist() == [0.04, 0.05, 0.06, 1e6, 1e6, 1e6]
    assert xyz(detection.bbox.size) == PERSON.size
    _, mover = heard["/tf"][0].transforms
    assert (mover.child_frame_id, xyz(mover.transform.translation)) == ("track_5", (5, 0, 1))


def test_objects_has_a_row_for_each_track_with_a_range(bag):
    cloud = read(bag)["/objects"][0]
    assert [field.name for field in cloud.fields] == list(OBJECT_ROW.names)
    [row] = cloud.data.view(OBJECT_ROW)
    assert (cloud.header.frame_id, row["id"], row["range"]) == ("map", 5, 3)
    assert row.tolist()[:6] == (5, 0, 1, -1, 0.5, 0)


def test_a_stereo_pair_s_second_camera_keeps_its_baseline(tmp_path):
    offset, results = np.array([0.1, 0, 0]), (RESULT, box_result([PERSON]))
    steps = [step(k, each, camera=CAMERA, offset=offset) for k, each in enumerate(results)]
    heard = read(bag := write(tmp_path / "bag", steps))
    assert [each.pose.pose.position.x for each in heard["/motions"]] == [5, 5.1]
    frame = next(iter(open_source(bag, "/image/compressed", fixed_frame="map")))
    assert frame.offset == pytest.approx(offset) and frame.pose == pytest.approx(RESULT.pose)


def test_the_static_mask_covers_what_has_no_track_yet(tmp_path):
    each = replace(step(0), movers=np.ones(GREY.shape[:2], bool))
    assert not read(write(tmp_path / "bag", [each]))["/static_mask"][0].data.any()


def test_its_own_calibration_and_poses_read_back(bag):
    frame = next(iter(open_source(bag, "/image/compressed", fixed_frame="map")))
    assert np.array_equal(frame.camera.matrix, MATRIX) and frame.camera.model == "equidistant"
    assert frame.pose == pytest.approx(RESULT.pose)


def test_a_blind_tracker_does_not_write_that_the_way_is_clear(tmp_path):
    clear = box_result([], has_range_sensor=True)
    dark = replace(clear, problems=frozenset({"dark"}))
    steps = [step(0, each, camera=CAMERA, depth=DEPTH) for each in (clear, dark)]
    heard = read(write(tmp_path / "bag", steps))
    assert len(heard["/detections"]) == 2 and "/tf" not in heard
    (message,) = heard["/detections_3d"]
    assert not message.detections and message.header.frame_id == "optical"


@pytest.mark.parametrize(
    "result, listed, moving",
    [
        (box_result([]), None, 0),  # odometry alone
        (box_result([PERSON]), ["5"], 1),
        (box_result(TRACKS), None, 1),
        (replace(RESULT, problems=frozenset({"no_range"})), None, 1),
        (replace(RESULT, problems=frozenset({"bad_depth"})), None, 0),
        (replace(RESULT, untracked=(replace(PERSON, id=0),)), ["5", "0"], 2),
    ],
)
def test_a_list_is_written_only_if_it_is_complete(tmp_path, result, listed, moving):
    heard = read(write(tmp_path / "bag", [step(0, result)]))
    lists = [[each.id for each in m.detections] for m in heard.get("/detections_3d", [])]
    assert lists == ([listed] if listed else [])
    assert [each.width for each in heard.get("/objects", [])] == [len(each) for each in lists]
    assert len(heard.get("/motions", [])) == moving


def test_it_opens_as_a_run(bag):
    run = load_run(bag)
    track = list(run.records())[2]["tracks"][0]
    assert (track["label"], track["range"], track["position"]) == ("person", 3, [5, 0, 1])
    assert [frame for frame, _ in run.overlays(run.frames[1:])] == run.frames[1:]


def test_ros_itself_reads_every_topic(bag):
    serialization = pytest.importorskip("rclpy.serialization")
    heard = {}
    with (bag / "bag.mcap").open("rb") as file:
        for schema, channel, message in make_reader(file).iter_messages():
            package, _, name = schema.name.split("/")
            kind = getattr(importlib.import_module(f"{package}.msg"), name)
            heard[channel.topic] = serialization.deserialize_message(message.data, kind)
    assert np.array_equal(decode_labels(heard["/masks"]), RESULT.labels)
    assert [each.id for each in heard["/detections"].detections] == ["5", "6"]
    assert xyz(heard["/detections_3d"].detections[0].bbox.size) == PERSON.size
    assert heard["/tf"].transforms[0].child_frame_id == "optical"


def test_a_failed_write_names_the_bag_and_keeps_the_earlier_frames(tmp_path):
    noise = np.empty_like(GREY)
    steps = (step(index, image=cv2.randu(noise, 0, 256)) for index in range(100))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large.*bag"):
            write(tmp_path / "bag", steps)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    run = load_run(tmp_path / "bag")
    assert len(run.frames) >= 5 and run.warnings
    assert np.array_equal(run.frames[-1].read(), RESULT.labels)
