"""Builds tf2_msgs and vision_msgs into the environment that runs this script.

Neither has a wheel, so the Makefile uses this for the robot stack. A robot has its
distribution's packages instead. It needs g++, make, Python's headers and the Makefile's
GENERATOR_WHEELS. Only the messages that the nodes use are built, with upstream's fields.
"""

import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

HEADER = "std_msgs/Header header"
HYPOTHESES = "ObjectHypothesisWithPose[] results"
PACKAGES = {
    "tf2_msgs": {"TFMessage": ["geometry_msgs/TransformStamped[] transforms"]},
    "vision_msgs": {
        "Point2D": ["float64 x", "float64 y"],
        "Pose2D": ["Point2D position", "float64 theta"],
        "BoundingBox2D": ["Pose2D center", "float64 size_x", "float64 size_y"],
        "BoundingBox3D": ["geometry_msgs/Pose center", "geometry_msgs/Vector3 size"],
        "ObjectHypothesis": ["string class_id", "float64 score"],
        "ObjectHypothesisWithPose": [
            "ObjectHypothesis hypothesis",
            "geometry_msgs/PoseWithCovariance pose",
        ],
        "Detection2D": [HEADER, HYPOTHESES, "BoundingBox2D bbox", "string id"],
        "Detection3D": [HEADER, HYPOTHESES, "BoundingBox3D bbox", "string id"],
        "Detection2DArray": [HEADER, "Detection2D[] detections"],
        "Detection3DArray": [HEADER, "Detection3D[] detections"],
    },
}
MANIFEST = """\
<package format="3">
  <name>{name}</name>
  <version>0.0.0</version>
  <description>The part of {name} that contour_tracker_ros uses</description>
  <maintainer email="maintainers@example.invalid">contour_tracker_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
"""
PROJECT = """\
cmake_minimum_required(VERSION 3.12)
project({name})
foreach(dependency ament_cmake geometry_msgs rosidl_default_generators)
  find_package(${{dependency}} REQUIRED)
endforeach()
file(GLOB messages RELATIVE ${{PROJECT_SOURCE_DIR}} msg/*.msg)
rosidl_generate_interfaces({name} ${{messages}} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
"""
FOREIGN_HEADERS = re.compile(r'/opt/python/[^;"]*include[^;"]*')


def point_at_local_headers(prefix: Path) -> None:
    """The wheels' CMake files name Python's headers on the machine that built them."""
    for file in (prefix / "share").rglob("*.cmake"):
        text, count = FOREIGN_HEADERS.subn(sysconfig.get_path("include"), file.read_text())
        if count:
            file.write_text(text)


def build(name: str, source: Path, prefix: Path) -> None:
    (source / "msg").mkdir(parents=True)
    for message, fields in PACKAGES[name].items():
        (source / "msg" / f"{message}.msg").write_text("\n".join(fields) + "\n")
    (source / "package.xml").write_text(MANIFEST.format(name=name))
    (source / "CMakeLists.txt").write_text(PROJECT.format(name=name))
    options = {
        "BUILD_TESTING": "OFF",
        "CMAKE_INSTALL_PREFIX": prefix,
        "CMAKE_INSTALL_RPATH": prefix / "lib",
        "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
        "CMAKE_PREFIX_PATH": prefix,
        "Python3_EXECUTABLE": sys.executable,
    }
    environment = os.environ | {
        "AMENT_PREFIX_PATH": str(prefix),
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }
    configure = ["-B", "build", *(f"-D{key}={value}" for key, value in options.items())]
    for arguments in configure, ["--build", "build", "--parallel", "2", "--target", "install"]:
        step = subprocess.run(
            ["cmake", *arguments], cwd=source, env=environment, capture_output=True, text=True
        )
        if step.returncode:
            sys.exit(f"{step.stdout}{step.stderr}{name} could not be built")


def main() -> None:
    if sys.prefix == sys.base_prefix:
        sys.exit("run this with the Python of a virtual environment, which it installs into")
    prefix = Path(sys.prefix)
    point_at_local_headers(prefix)
    with tempfile.TemporaryDirectory() as folder:
        for name in PACKAGES:
            print(f"generating {name}", flush=True)
            build(name, Path(folder) / name, prefix)


if __name__ == "__main__":
    main()
