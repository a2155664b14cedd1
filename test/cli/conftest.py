import sys
from pathlib import Path

import pytest

from commands import write_clip
from contour_tracker_ros.cli.process import set_up_process

set_up_process()  # FFmpeg reads its log level once, which may be in an earlier test
sys.path.append(str(Path(__file__).parents[1] / "io"))  # for bag_writing


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clip"))
