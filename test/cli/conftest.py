import sys
from pathlib import Path

import pytest

from commands import write_clip

sys.path.append(str(Path(__file__).parents[1] / "io"))  # for bag_writing


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clip"))
