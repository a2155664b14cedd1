import shutil
import sys
from pathlib import Path

import pytest

from commands import track_seeded, write_clip
from contour_tracker_ros.cli.process import set_up_process

set_up_process()  # FFmpeg reads its log level once, which may be in an earlier test
sys.path.append(str(Path(__file__).parents[1] / "io"))  # for bag_writing


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clip"))


@pytest.fixture(scope="session")
def tracked(clip, tmp_path_factory):
    return track_seeded(clip, tmp_path_factory.mktemp("tracked"), "--write-bag")


@pytest.fixture
def out(tracked, tmp_path):
    """A copy of the run that a test may change."""
    return shutil.copytree(tracked, tmp_path / "out")
