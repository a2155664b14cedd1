"""Starting, dying, restarting and stopping."""

import shutil
import signal
import sys

import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import Image

from contour_tracker_ros.io.messages.decoding import decode_labels
from live_rig import ENTRY_POINT, PATIENCE, wait_until
from ros_bench import HEIGHT, ROOT, WIDTH, Bench, overlap, raw, shot, values


def test_either_node_may_start_first_stall_die_and_come_back(bench):
    for topic in "regions", "shapes":
        bench.listen(topic, Image)
    tracker = bench.start("tracker_node")
    bench.plug_in()
    assert not bench.labels().any()
    bootstrapper = bench.start("bootstrap_node")
    bench.probe.await_readers(bench.camera, 2)
    track = bench.until_found()
    assert any(decode_labels(regions).any() for regions in bench.heard["regions"])
    shapes = bench.show(topic="shapes")
    assert (shapes.encoding, shapes.width, shapes.height) == ("mono16", WIDTH, HEIGHT)

    def still_follows():
        return all(overlap(bench.labels() == track, bench.truth()) > 0.5 for _ in range(10))

    bootstrapper.process.send_signal(signal.SIGSTOP)
    try:
        assert still_follows()
    finally:
        bootstrapper.process.send_signal(signal.SIGCONT)
    assert still_follows()

    bootstrapper.stop(signal.SIGKILL)
    assert still_follows()
    bench.until(lambda _: "no proposals" in tracker.log)

    bootstrapper = bench.start("bootstrap_node")
    bootstrapper.await_log("Image, reliable")
    assert bench.until_found() == track
    bench.diagnosis(lambda s: int(values(s)["frames_since_proposals"]) < 50, meanwhile=bench.show)

    tracker.stop(signal.SIGKILL)
    tracker = bench.start("tracker_node")
    tracker.await_log("Image, reliable")
    assert bench.until_found()

    bench.reset("bootstrap_node")
    assert not decode_labels(bench.show(topic="regions")).any()
    bench.publish()
    assert (tracker.stop(signal.SIGTERM), bootstrapper.stop(signal.SIGINT)) == (0, 0)


def test_two_cameras_run_in_two_namespaces_and_one_waits_for_its_manager(bench):
    with Bench() as other:
        bench.start("tracker_node")
        other.start("tracker_node", autostart="false")
        for each in bench, other:
            each.plug_in()
        status = bench.diagnosis(lambda status: "kernels" not in status.message)
        assert status.level == DiagnosticStatus.WARN  # there has been no image
        assert other.state("tracker_node") == "unconfigured"
        assert all(other.change("tracker_node", label=each) for each in ("configure", "activate"))
        other.show()
        track = bench.seed_box()
        assert not other.labels().any()
        other.reset()
        assert bench.labels().max() == track
        assert other.change("tracker_node", label="shutdown")
        assert other.state("tracker_node") == "finalized"
        assert other.nodes["tracker_node"].stop(signal.SIGINT) == 0


@pytest.mark.parametrize(
    "name, parameters, cause",
    [
        ("tracker_node", {"max_tracks": 0}, "max_tracks must be from 1 to 100, not 0"),
        ("bootstrap_node", {"ignore_mask": "/absent.png"}, "/absent.png is not a readable image"),
        ("bootstrap_node", {"max_tracks": "[1"}, "max_tracks"),
        ("pipeline_node", {"sensitivity": 2}, "sensitivity must be from 0 to 1"),
        ("player_node", {"input": "/absent.mp4"}, "/absent.mp4 does not exist"),
    ],
)
def test_a_bad_start_names_its_cause(bench, name, parameters, cause):
    node = bench.start(name, **parameters)
    assert node.process.wait(PATIENCE) == 1
    assert cause in node.log


# Sends itself a signal during the first import of numpy, and swallows errors as imports may.
INTERRUPTED_IMPORT = """
import os, sys

class Interrupter:
    def find_spec(self, name, *_):
        if name == "numpy":
            try:
                os.kill(os.getpid(), {number})
                sum(range(1000))
            except BaseException:
                pass
            os._exit(3)

sys.meta_path.insert(0, Interrupter())
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda each: each.name)
@pytest.mark.parametrize("name", ["pipeline_node", "bootstrap_node", "tracker_node", "player_node"])
def test_a_signal_during_the_imports_is_a_clean_exit(bench, name, number):
    script = INTERRUPTED_IMPORT.format(number=int(number)) + ENTRY_POINT.format(name)
    node = bench.start(name, program=[sys.executable, "-c", script])
    assert (node.process.wait(PATIENCE), node.log) == (0, "")


def test_a_signal_while_compiling_is_a_clean_exit(bench, tmp_path):
    node = bench.start("pipeline_node", environment={"NUMBA_CACHE_DIR": str(tmp_path)})
    node.await_log("ompiling")
    assert bench.set(max_tracks=3).successful  # it answers meanwhile
    node.process.send_signal(signal.SIGINT)
    assert node.stop(signal.SIGINT) == 0


def test_a_read_only_install_with_no_home_compiles_before_its_first_frame(bench, tmp_path):
    package = tmp_path / "contour_tracker_ros"
    shutil.copytree(ROOT / package.name, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()  # a file in the way stops even root
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "ROS_LOG_DIR"], "/dev/null/home")
    node = bench.start(
        "tracker_node", environment=nowhere | {"PYTHONPATH": str(tmp_path), "TMPDIR": str(tmp_path)}
    )
    bench.camera = bench.probe.advertise("image", Image)
    wait_until(lambda: node.process.poll() is not None or "ready" in node.log, "kernels", 600)
    assert node.log.index("ompiling") < node.log.index("ready for images")
    bench.probe.await_readers(bench.camera)
    assert bench.labels(raw(shot(0)[0])).shape == (HEIGHT, WIDTH)
    assert bench.seed_box()
