"""What goes into the nodes' messages, and what is read from them. No node runs."""

from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("rclpy")

from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, ObjectHypothesis, ObjectHypothesisWithPose
from visualization_msgs.msg import Marker

from contour_tracker_ros import Camera, MemoryStatus, Prompt, Result, Track
from contour_tracker_ros.io.messages.calibration import Calibration
from contour_tracker_ros.io.run.drawing import track_colour
from contour_tracker_ros.metric.points import OBJECT_POINT
from contour_tracker_ros.ros.inputs.prompts import box_prompt
from contour_tracker_ros.ros.outputs.markers import markers
from contour_tracker_ros.ros.outputs.messages import messages
from contour_tracker_ros.ros.outputs.pinhole import Pinhole
from ros_bench import cloud_points, coordinates, xyz

LABELS = np.zeros((60, 80), np.uint16)
LABELS[10:41, 10:31] = 5
WHOLE = np.float32([[10, 10], [60, 10], [60, 40], [10, 40]])
MEMORY = MemoryStatus(0, 20, 0, 0, 0)
TRACK = Track(5, "occluded", 0.5, (WHOLE,), (10, 10, 50, 30), (35, 25), (0, 0), MEMORY)
RANGED = replace(
    TRACK,
    label="person",
    position=(4, 1, 0.5),
    linear_velocity=(0, 0.7, 0),
    size=(0, 0.5, 1.7),
    position_covariance=np.diag([1.0, 2, 3]),
    velocity_covariance=np.full((3, 3), 4.0),
)
# A camera at x = 1 that looks along x.
POSE = np.array([[0.0, 0, 1, 1], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
UNIT = Pinhole(Camera(np.eye(3)))


def test_markers_keep_rviz_s_rules_and_set_recovered_parts_apart():
    clear, *drawn = markers(Result(LABELS, (TRACK,)), Header(), UNIT, 1.0, []).markers
    assert (clear.action, clear.ns) == (Marker.DELETEALL, "")  # a namespace would limit it
    assert [(m.ns, m.id) for m in drawn] == [("seen", 5), ("recovered", 5), ("id", 5)]
    for marker in drawn:
        colour = [round(255 * level) for level in (marker.color.b, marker.color.g, marker.color.r)]
        assert colour == list(track_colour(5))
        assert marker.header.frame_id == "camera"
        assert marker.lifetime.sec > 0
        assert marker.pose.orientation.w == 1
    seen, recovered, tag = drawn
    assert coordinates(seen)[:, 0].max() < 35
    assert coordinates(recovered)[:, 0].min() > 29
    assert recovered.color.a < seen.color.a
    assert tag.text == "#5"


def test_a_range_gives_a_box_and_an_arrow_in_the_camera_s_frame():
    result = Result(LABELS, (RANGED,), "fixed", POSE)
    drawn = {m.ns: m for m in markers(result, Header(), UNIT, 1.0, [RANGED]).markers}
    assert coordinates(drawn["seen"])[:, 2] == pytest.approx(3)
    assert coordinates(drawn["velocity"]) == pytest.approx(
        np.array([[-1, -0.5, 3], [-1.7, -0.5, 3]])
    )
    box, turn = drawn["box"], drawn["box"].pose.orientation
    assert xyz(box.pose.position) == pytest.approx((-1, -0.5, 3))
    assert xyz(box.scale) == (0.05, 0.5, 1.7)
    assert np.divide(xyz(turn), turn.w) == pytest.approx((1, -1, 1))


def test_typed_messages_hold_the_track():
    header = Header(frame_id="odom")
    [flat] = messages.detections([RANGED], header).detections
    assert (flat.id, flat.bbox.center.position.x, flat.bbox.center.position.y) == ("5", 35, 25)
    assert box_prompt(flat, None) == Prompt(box=RANGED.box, label="person", score=0.5)
    [solid] = messages.detections_3d([RANGED], header).detections
    assert (xyz(solid.bbox.center.position), xyz(solid.bbox.size)) == (RANGED.position, RANGED.size)
    assert solid.results[0].hypothesis == ObjectHypothesis(class_id="person", score=0.5)
    motion = messages.motion(RANGED, header)
    assert (motion.child_frame_id, xyz(motion.twist.twist.linear)) == ("track_5", (0, 0.7, 0))
    assert motion.pose.covariance.reshape(6, 6).diagonal().tolist() == [1, 2, 3, 1e6, 1e6, 1e6]
    assert motion.twist.covariance[:6].tolist() == [4, 4, 4, 0, 0, 0]


def test_a_turned_detection_becomes_its_upright_box_with_its_likeliest_class():
    classes = (
        ObjectHypothesis(class_id="cat", score=0.2),
        ObjectHypothesis(class_id="dog", score=0.7),
    )
    detection = Detection2D(results=[ObjectHypothesisWithPose(hypothesis=each) for each in classes])
    detection.header.stamp.sec = 7
    detection.bbox.size_x, detection.bbox.size_y, detection.bbox.center.theta = (
        40.0,
        10.0,
        np.pi / 2,
    )
    prompt = box_prompt(detection, None)
    assert (prompt.box, prompt.label, prompt.stamp) == (pytest.approx((-5, -20, 10, 40)), "dog", 7)
    assert (prompt.score, box_prompt(Detection2D(), None).score) == (0.7, 0.5)


@pytest.mark.parametrize("points", [[], [(1.5, -2, 3, 7), (0, 0.25, 9, 65535)]])
def test_a_cloud_arrives_with_the_layout_that_it_states(points):
    sent = messages.cloud(np.array(points, OBJECT_POINT), Header())
    cloud = deserialize_message(serialize_message(sent), PointCloud2)
    assert [(f.name, f.offset, f.datatype) for f in cloud.fields] == [
        *((name, 4 * index, PointField.FLOAT32) for index, name in enumerate("xyz")),
        ("id", 12, PointField.UINT32),
    ]
    assert cloud_points(cloud).tolist() == points


@pytest.mark.parametrize(
    "lens", [((), "plumb_bob"), ((0.1, 0, 0, 0.01, 0), "plumb_bob"), ((), "equidistant")]
)
def test_the_player_s_calibration_gives_its_camera_back(lens):
    camera = Camera([[500, 0, 320], [0, 490, 240], [0, 0, 1]], *lens)
    info = messages.camera_info(camera, (640, 480), Header())
    assert Calibration.from_message(info, False).camera_for((640, 480)) == camera
