"""`make ros-demo` and the figures need these scripts, which mypy does not check."""

import importlib
from pathlib import Path

import pytest

pytest.importorskip("rclpy")
SCRIPTS = sorted(path.stem for path in (Path(__file__).parents[2] / "benchmarks").glob("*.py"))


@pytest.mark.parametrize("name", [each for each in SCRIPTS if each != "experiments"])  # skimage
def test_a_benchmark_imports_and_says_what_it_is_for(name):
    assert importlib.import_module(name).__doc__
