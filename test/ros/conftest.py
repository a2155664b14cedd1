"""Fixtures that need ROS import it late, since the laptop stack runs this folder too."""

import pytest

from contour_tracker_ros import Settings
from contour_tracker_ros.warmup import warm_up


@pytest.fixture(scope="session")
def ros(tmp_path_factory):
    from live_rig import LARGE_IMAGES_PROFILE, private_ros

    # The tests' camera has the shipped profile: with Fast DDS's own, a killed subscriber can
    # block its images for good. The segment is halved to fit a container's /dev/shm.
    profile = tmp_path_factory.mktemp("fastdds") / LARGE_IMAGES_PROFILE.name
    profile.write_text(LARGE_IMAGES_PROFILE.read_text().replace(str(64 << 20), str(32 << 20)))

    warm_up(Settings(), print)  # once here, and not in every node
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_LOG_DIR", str(tmp_path_factory.mktemp("ros-logs")))
        with private_ros(profile):
            yield


@pytest.fixture
def bench(ros):
    """A namespace with nothing in it yet."""
    from ros_bench import Bench

    with Bench() as bench:
        yield bench
