"""The parameter file, launch files, manifest and docs agree with the code. It needs no ROS."""

import ast
import re
import sys
from dataclasses import asdict, fields
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from contour_tracker_ros import Settings
from contour_tracker_ros.io.files.parameters import load_settings
from contour_tracker_ros.io.node_options import CameraOptions, PlayerOptions, TrackerOptions
from launch_files import SHARE, arguments, executables, started

ROOT = Path(__file__).parents[2]
LAUNCH_FILES = sorted((ROOT / "launch").rglob("*.xml"))
OPTIONS = {
    "pipeline_node": TrackerOptions,
    "bootstrap_node": CameraOptions,
    "tracker_node": TrackerOptions,
    "player_node": PlayerOptions,
}
ROSDEP_KEYS = {
    "cv2": "python3-opencv",
    "PIL": "python3-pil",
    "rosbags": "python3-rosbags-pip",
    "lz4": "python3-rosbags-pip",
    "mcap": "mcap-ros2-support",
    "llvmlite": "python3-numba",
    "markupsafe": "python3-jinja2",
    "backports": "python3-rosbags-pip",  # brings backports.zstd
    "compression": "python3-rosbags-pip",  # the same, in the standard library from Python 3.14
}
PROFILES = [f"contour_tracker_ros/ros/profiles/fastdds_{version}.xml" for version in (2, 3)]
OPTIONAL = {"av", "distributed", "joblib"}  # for videos and batches; the nodes run without them


def test_the_parameter_file_holds_exactly_the_defaults():
    file = ROOT / "config" / "params.yaml"
    shipped = yaml.safe_load(file.read_text())["/**"]["ros__parameters"]
    defaults = asdict(Settings()) | asdict(TrackerOptions())
    assert {k: (v, type(v)) for k, v in shipped.items()} == {
        k: (v, type(v)) for k, v in defaults.items()
    }
    assert load_settings(file) == Settings()


@pytest.mark.parametrize("file", LAUNCH_FILES, ids=lambda file: file.name)
def test_a_launch_file_names_only_what_exists(file):
    text, launch = file.read_text(), ElementTree.parse(file).getroot()
    assert [each.tag for each in launch] == ["group"]  # which keeps the arguments from a parent
    defined = {*arguments(launch), *(each.get("name") for each in launch.iter("let"))}
    used = set(re.findall(r"\$\(var (\w+)\)", text))
    assert used <= defined
    assert all(each.get("description") for each in arguments(launch).values())
    for path in re.findall(re.escape(SHARE) + r"([\w./]+)", text):
        assert (ROOT / path).is_file()
    for include in launch.iter("include"):
        if not include.get("file").startswith(SHARE):
            continue
        path = ROOT / include.get("file").removeprefix(SHARE)
        if path.suffix == ".py":
            used |= set(re.findall(r'"(\w+)"', path.read_text()))
        else:
            inner = set(arguments(ElementTree.parse(path).getroot()))
            assert set(arguments(include)) <= inner
            used |= inner - set(arguments(include))
    assert defined <= used
    for node in launch.findall("group/node[@pkg='contour_tracker_ros']"):
        for executable in executables(launch, node):
            known = {each.name for each in fields(OPTIONS[executable])} | {"use_sim_time"}
            assert {each.get("name") for each in node.findall("param[@name]")} <= known


@pytest.mark.parametrize(
    "namespace, prefix", [("front", "/front"), ("/robot/front", "/robot/front"), ("/", "")]
)
def test_a_replay_records_its_own_topics_and_no_others(namespace, prefix):
    [pattern] = re.findall(r'PATTERN = "(.*)"', (ROOT / "launch/record.launch.py").read_text())
    pattern = pattern.format(namespace)
    wanted = [f"{prefix}/{topic}" for topic in ("image", "masks", "contours", "detections_3d")]
    others = [f"{prefix}/shape_memory/image", f"/other{prefix}/image", f"{prefix}/overlay"]
    assert [topic for topic in wanted + others if re.search(pattern, topic)] == wanted


@pytest.mark.parametrize(
    "split, expected", [(None, ["pipeline_node"]), (True, ["bootstrap_node", "tracker_node"])]
)
def test_the_launch_file_starts_one_process_unless_it_is_split(split, expected):
    assert list(started(ROOT / "launch/tracker.launch.xml", split)) == expected


@pytest.mark.parametrize("split", [False, True])
def test_every_process_of_the_nodes_takes_respawn_and_autostart(split):
    for node in started(ROOT / "launch/tracker.launch.xml", split).values():
        assert node.get("respawn") == "$(var respawn)"
        parameters = [each.get("value", "file") for each in node.findall("param")]
        assert parameters.index("file") < parameters.index("$(var autostart)")  # the last counts


@pytest.mark.parametrize("name", ["replay", "demo"])
@pytest.mark.parametrize("split", [False, True])
def test_behind_the_player_the_nodes_take_metres_and_an_optical_frame(split, name):
    launch = ElementTree.parse(ROOT / f"launch/{name}.launch.xml")
    path = launch.find(".//include/arg[@name='overrides_file']").get("value").removeprefix(SHARE)
    overrides = yaml.safe_load((ROOT / path).read_text())["/**"]["ros__parameters"]
    assert overrides == {"optical_frame": "", "camera_axes": "optical", "depth_scale": 0}
    for node in started(ROOT / "launch/tracker.launch.xml", split).values():
        files = [each.get("from") for each in node.findall("param[@from]")]
        assert files == ["$(var params_file)", "$(var overrides_file)"]


@pytest.mark.parametrize("path", ["config/fastdds_large_images.xml", *PROFILES])
def test_the_fast_dds_profiles_leave_the_network_to_ros(path):
    """A network transport of its own would escape ROS_LOCALHOST_ONLY."""
    profile = ElementTree.parse(ROOT / path)
    assert [each.text for each in profile.findall(".//{*}transport_descriptor/{*}type")] == ["SHM"]
    assert profile.find(".//{*}useBuiltinTransports") is None


def test_the_profiles_for_both_versions_of_fast_dds_have_the_same_values():
    old, new = ("".join(ElementTree.parse(ROOT / p).getroot().itertext()).split() for p in PROFILES)
    assert old == new


def test_the_manifest_names_whatever_the_package_imports():
    imported = set()
    for file in (ROOT / "contour_tracker_ros").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    declared = {each.text for each in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    for name in imported - sys.stdlib_module_names - OPTIONAL - {"contour_tracker_ros"}:
        assert {name, f"python3-{name}", ROSDEP_KEYS.get(name)} & declared, name


def test_the_robots_page_lists_every_option_and_launch_argument():
    page = (ROOT / "docs" / "robots.md").read_text()
    for field in fields(TrackerOptions) + fields(PlayerOptions):
        default = field.default
        shown = '""' if default == "" else str(default).lower()
        assert f"| `{field.name}` | `{shown}` |" in page
    for file in (ROOT / "launch").glob("*.xml"):
        for name in arguments(ElementTree.parse(file).getroot()):
            assert f"`{name}`" in page
