"""The recipes name only what the package has, and the example node's answers are right."""

import math
import re
import sys
from dataclasses import fields
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

from contour_tracker_ros.geometry.transforms import quaternion_of
from contour_tracker_ros.io.node_options import TrackerOptions
from launch_files import arguments

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/recipes.md").read_text()
FILES = sorted(ROOT.glob("launch/recipes/*.xml")) + sorted(ROOT.glob("config/recipes/*.yaml"))


def launch(name):
    [file] = (ROOT / "launch").rglob(f"{name}.launch.xml")  # as `ros2 launch` looks for it
    return ElementTree.parse(file).getroot()


def parameters(name):
    section = yaml.safe_load((ROOT / f"config/recipes/{name}.yaml").read_text())
    while "ros__parameters" not in section:
        [section] = section.values()
    return section["ros__parameters"]


def monitor_source():
    return parameters("collision_monitor")["movers"]


def costmap_source():
    return parameters("costmap")["obstacle_layer"]["movers"]


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_the_page_explains_each_file(file):
    assert file.name in PAGE
    if file.suffix == ".yaml":
        assert parameters(file.stem)
    else:
        for name in arguments(ElementTree.parse(file).getroot()):
            assert re.search(f"`{name}(`|:=)", PAGE), name


def test_the_pages_commands_name_only_files_and_arguments_that_exist():
    commands = re.findall(r"launch contour_tracker_ros (\w+)\S+(.*)", PAGE.replace("\\\n", ""))
    assert commands
    for name, rest in commands:
        assert set(re.findall(r"(\w+):=", rest)) <= set(arguments(launch(name)))
    for path in re.findall(r"(?:\.\.|contour_tracker_ros\))/([\w./]+)", PAGE):
        assert (ROOT / path).is_file()
    for name in re.findall(r"ros2 param set \S+ (\w+)", PAGE):
        assert name in {each.name for each in fields(TrackerOptions)}


def test_a_silent_tracker_stops_the_robot_and_leaves_no_marks():
    assert monitor_source()["source_timeout"] > 0
    assert costmap_source()["observation_persistence"] > 0
    laser = parameters("costmap")["obstacle_layer"]["scan"]
    assert costmap_source()["obstacle_max_range"] < laser["raytrace_max_range"]


def test_following_has_its_own_server_and_drives_through_the_collision_monitor():
    recipe = launch("following")
    server = recipe.find("group/node[@pkg='opennav_following']")
    assert server.find("remap[@from='cmd_vel']").get("to") == "$(var cmd_vel)"
    assert arguments(recipe)["cmd_vel"].get("default") == "/cmd_vel_nav"
    assert re.findall(r"send_goal (\S+)", PAGE) == [f"/{server.get('namespace')}/follow_object"]


def test_gazebos_recipe_publishes_the_optical_frame_that_it_uses():
    words = launch("gazebo").find("group/node[@pkg='tf2_ros']").get("args")
    given = dict(re.findall(r"--(\S+) (\S+)", words))
    assert parameters("gazebo") == {"optical_frame": given["child-frame-id"]}
    right, down, forward = (0, -1, 0), (0, 0, -1), (1, 0, 0)
    optical = quaternion_of(np.column_stack([right, down, forward]).astype(float))
    assert abs(np.dot(optical, [float(given[f"q{axis}"]) for axis in "xyzw"])) == pytest.approx(1)


def test_the_tracker_has_the_topics_that_the_recipes_name(request):
    pytest.importorskip("rclpy")
    from live_rig import wait_until

    bench = request.getfixturevalue("bench")
    node = bench.start("pipeline_node", "--params-file", str(ROOT / "config/recipes/gazebo.yaml"))
    node.await_log("ready for images")
    assert "unknown parameter" not in node.log

    def type_of(topic):
        name = topic.replace("/contour_tracker", bench.namespace)
        types = wait_until(lambda: dict(bench.probe.get_topic_names_and_types()).get(name), name)
        return types[0].rpartition("/")[2]

    assert type_of(monitor_source()["topic"]) == "PointCloud2"
    assert type_of(costmap_source()["topic"]) == costmap_source()["data_type"]
    assert type_of(arguments(launch("mapping"))["static_depth"].get("default")) == "Image"
    assert type_of(parameters("yolox")["publish_boundingbox_topic_name"]) == "Detection2DArray"
    named = set(re.findall(r"(?<![\w.])/contour_tracker/(\w+)", PAGE))
    for topic in named - {"tracker_node", "overlay_mouse_left"}:  # the latter is rqt's
        assert type_of(f"/contour_tracker/{topic}")


@pytest.fixture
def example():
    pytest.importorskip("rclpy")
    from contour_tracker_ros.ros import collision_time

    return collision_time


# The robot is at (10, 20) and faces along y. It and each mover are discs of 0.25 m radius.
@pytest.mark.parametrize(
    "movers, speed, lag, expected",
    [
        pytest.param([], 1, 0, math.inf, id="nobody"),
        pytest.param([(10, 24.5, 0, -1)], 0, 0, 4, id="walks at a standing robot"),
        pytest.param([(10, 24.5, 0, -1)], 1, 0, 2, id="head on"),
        pytest.param([(10, 24.5, 0, -1)], 0, 0.25, 3.75, id="seen a while ago"),
        pytest.param([(10, 24.5, 0, 0)], 2, 0, 2, id="stands in the way"),
        pytest.param([(10, 24.5, 0, 0)], 0, 0, math.inf, id="both stand"),
        pytest.param([(10, 22, 0, 1)], 1, 0, math.inf, id="keeps ahead"),
        pytest.param([(10, 22, 0, 2)], 1, 0, math.inf, id="leaves"),
        pytest.param([(11, 24, 0, -1)], 1, 0, math.inf, id="passes by"),
        pytest.param([(13, 24, -0.75, 0)], 1, 0, 3.6, id="crosses"),
        pytest.param([(10, 22.5, 0, 0), (10, 24.5, 0, -3)], 1, 0, 1, id="the further one first"),
        pytest.param([(10, 20.4, 0, 1)], 0, 0, 0, id="touches"),
        pytest.param([(10, 24, math.nan, 0)], 0, 0, 0, id="unknown velocity"),
    ],
)
def test_the_time_to_collision(example, movers, speed, lag, expected):
    layout = [(name, "f4") for name in ("x", "y", "vx", "vy", "size_x", "size_y")]
    robot = example.Odometry()
    pose = robot.pose.pose
    pose.position.x, pose.position.y = 10.0, 20.0
    pose.orientation.z = pose.orientation.w = math.sqrt(0.5)
    robot.twist.twist.linear.x = float(speed)
    points = np.array([(*each, 0.5, 0.3) for each in movers], layout)
    assert example.time_to_collision(points, robot, 0.25, lag) == pytest.approx(expected)


def test_the_example_never_takes_silence_or_another_frame_for_clear(example, request):
    from live_rig import wait_until

    bench = request.getfixturevalue("bench")
    answers = bench.probe.listen("collision_time", example.Float32)
    program = [sys.executable, "-c", f"from {example.__name__} import main; main()"]
    node = bench.start("collision_time", program=program)
    wait_until(lambda: answers, "an answer")
    node.await_log("no recent objects")
    assert {each.data for each in answers} == {0.0}

    local = example.CollisionTime()
    request.addfinalizer(local.destroy_node)
    local.unknown = str
    local.age = lambda header: 100.0 - header.stamp.sec
    for seen, driven, frame, reason in [
        (99, 100, "odom", "no recent objects"),
        (101, 100, "odom", "no recent objects"),  # on another clock
        (100, 99, "odom", "no recent odometry"),
        (100, 100, "camera", "the objects are in camera, not in odom"),
    ]:
        local.objects.header.stamp.sec, local.objects.header.frame_id = seen, frame
        local.odometry.header.stamp.sec, local.odometry.header.frame_id = driven, "odom"
        assert local.answer() == reason
