"""The wheel and the colcon build, each made from a copy of the sources."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from launch_files import started

ROOT = Path(__file__).parents[2]
NAME = "contour_tracker_ros"
FOLDERS = NAME, "config", "launch", "resource"
FILES = "LICENSE", "package.xml", "pyproject.toml", "setup.cfg", "setup.py"


@pytest.fixture
def sources(tmp_path):
    copy = tmp_path / "src" / NAME
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in FILES:
        shutil.copy(ROOT / file, copy)
    return copy


def remapped(remap):
    return f"my_{remap.get('from').lstrip('/')}"


def test_the_wheel_holds_every_file_of_the_package(sources, tmp_path):
    pytest.importorskip("build.__main__")
    expected = {str(p.relative_to(sources)) for p in (sources / NAME).rglob("*") if p.is_file()}
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path]
    subprocess.run(command, cwd=sources, check=True)
    [wheel] = tmp_path.glob("*.whl")
    assert expected <= set(zipfile.ZipFile(wheel).namelist())
    assert f"-{ElementTree.parse(ROOT / 'package.xml').findtext('version')}-" in wheel.name


def test_colcon_builds_nodes_that_have_the_topics_of_launch_and_rviz(request, sources, tmp_path):
    pytest.importorskip("colcon_core")
    pytest.importorskip("rclpy")
    subprocess.run([sys.executable, "-m", "colcon", "build"], cwd=tmp_path, check=True)
    prefix = tmp_path / "install" / NAME
    for folder in "config", "launch":
        assert sorted(os.listdir(prefix / "share" / NAME / folder)) == sorted(
            os.listdir(ROOT / folder)
        )
    assert (prefix / "share/ament_index/resource_index/packages" / NAME).is_file()
    assert not any("opencv" in file.read_text() for file in prefix.rglob("requires.txt"))
    executables = prefix / "lib" / NAME
    for file in (ROOT / "launch").glob("*.xml"):
        for name in started(file) | started(file, split=True):
            assert os.access(executables / name, os.X_OK)

    request.getfixturevalue("ros")
    from ros_bench import Bench

    # The copy finds the kernels that are compiled already, which only saves time.
    [installed] = prefix.glob(f"lib/*/site-packages/{NAME}")
    for file in installed.rglob("*.py"):
        original = ROOT / NAME / file.relative_to(installed)
        shutil.copystat(original, file)
        for kernel in original.parent.glob(f"__pycache__/{file.stem}.*.nb?"):
            file.with_name("__pycache__").mkdir(exist_ok=True)
            shutil.copy(kernel, file.with_name("__pycache__"))

    view = yaml.safe_load((ROOT / "config/tracker.rviz").read_text())["Visualization Manager"]
    for split in False, True:
        launched = started(ROOT / "launch/tracker.launch.xml", split)
        with Bench() as bench:
            for name, node in launched.items():
                remaps = [f"{each.get('from')}:={remapped(each)}" for each in node.findall("remap")]
                bench.start(
                    name,
                    "--params-file",
                    str(prefix / "share" / NAME / "config/params.yaml"),
                    *(word for remap in remaps for word in ("-r", remap)),
                    program=[str(executables / name)],
                    environment={"PYTHONPATH": str(installed.parent)},
                )
            check_topics(bench, launched, view)


def check_topics(bench, launched, view):
    from live_rig import wait_until

    for name, node in launched.items():
        process = bench.nodes[name]
        process.await_log(f"ready for images on {bench.namespace}/my_image")
        assert "unknown parameter" not in process.log
        for each in node.findall("remap"):
            topic = remapped(each)
            wait_until(lambda topic=topic: bench.probe.count_subscribers(topic), topic, 30)

    for display in view["Displays"]:
        topic, kind = display["Topic"]["Value"], display["Class"].rpartition("/")[2]
        publishers = bench.probe.get_publishers_info_by_topic
        [found] = wait_until(lambda topic=topic, find=publishers: find(topic), topic, 30)
        assert found.topic_type.endswith(f"/msg/{kind}")
        assert found.qos_profile.reliability.name == display["Topic"]["Reliability Policy"].upper()
