import os
from glob import glob

from setuptools import find_packages, setup

NAME = "contour_tracker_ros"
NODES = "pipeline_node", "bootstrap_node", "tracker_node", "player_node"
SHARED = filter(os.path.isdir, ["launch", "launch/recipes", "config", "config/recipes"])

REQUIREMENTS = [
    "av>=14.2",
    "backports.zstd; python_version < '3.14'",
    "jinja2",
    "joblib>=1.4",
    "lz4",
    "mcap",
    "numba>=0.55",
    "numpy>=1.21",
    "opencv-python-headless>=4.5",
    "pillow",
    "pyyaml",
    "rosbags>=0.11.7,<0.12",
    "scipy>=1.8",
    "tqdm",
]

setup(
    name=NAME,
    version="0.2.0",
    description="Finds what moves on its own in front of a moving camera, and follows its outline",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={f"{NAME}.evaluation.report": ["templates/*"], f"{NAME}.ros": ["profiles/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *((f"share/{NAME}/{folder}", glob(f"{folder}/*.*")) for folder in SHARED),
    ],
    # Under colcon, package.xml names the dependencies. A robot has its distribution's OpenCV, and
    # pkg_resources would stop an executable that asks for pip's.
    install_requires=[] if "COLCON" in os.environ else REQUIREMENTS,
    extras_require={"cluster": ["distributed"], "test": ["pytest"]},
    entry_points={
        "console_scripts": [
            f"contour-tracker = {NAME}.cli:main",
            f"collision_time = {NAME}.ros.collision_time:main",
            *(f"{node} = {NAME}.ros.executables:{node}" for node in NODES),
        ]
    },
)
