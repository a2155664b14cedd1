"""Runs the demo scene through both nodes, as real processes.

    .venv-robot/bin/python benchmarks/live.py stream --rate 30   # delivery, latency and memory
    .venv-robot/bin/python benchmarks/live.py soak --minutes 30  # with depth and TF dropping out
    .venv-robot/bin/python benchmarks/live.py start              # from the start to the first mask
    .venv-robot/bin/python benchmarks/live.py demo --out DIR     # demo.launch.xml, without RViz

The scene has three movers, and is published as a robot with a RealSense would: rgb8 and 16UC1 at
640x480, their calibrations, and /tf at 50 Hz. Latency runs from publishing an image to hearing its
mask. This script shares the machine's cores with the nodes, as a camera's driver would.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
import numpy as np
import psutil
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Image, PointCloud2
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from contour_tracker_ros import scenes
from contour_tracker_ros.io.decoding import decode_image
from contour_tracker_ros.ros.messages import seconds
from footage import prepare_process, print_table
from live_rig import (
    LARGE_IMAGES_PROFILE,
    PROFILE_VARIABLES,
    NodeProcess,
    Probe,
    Robot,
    private_ros,
    wait_until,
)

NAMESPACE = "/contour_tracker"
NODES = "bootstrap_node", "tracker_node"
SIZE = 640, 480
DRAIN = 1.0  # s for the last messages to arrive
OUTAGE = 3.0  # s
STRETCHES = 10  # rows of a soak
WARM_STARTS = 3
DEMO_SPEED = 0.5  # of real time, which leaves a small machine room for the overlay
COLUMNS = "delivered", "median ms", "95% ms", "worst ms", "tracks", "with a range"
COLUMNS += tuple(f"{name} {unit}" for name in NODES for unit in ("CPU", "MB"))
SOAK_OUTPUTS = {
    **dict.fromkeys(["regions", "shapes", "overlay", "shape_memory/image", "static_mask"], Image),
    **dict.fromkeys(["features", "points"], PointCloud2),
    "markers": MarkerArray,
    "motions": Odometry,
    "shape_memory": DiagnosticArray,
}


class Drive:
    """Plays the scene forwards and backwards in real time, and notes what comes back."""

    def __init__(self, robot: Robot, nodes: list[NodeProcess], options: argparse.Namespace) -> None:
        self.robot, self._options = robot, options
        self._processes = [psutil.Process(node.process.pid) for node in nodes]
        self._film = [(robot.depth(s, 0), robot.picture(s, 0)) for s in scenes.render(size=SIZE)]
        listen = robot.probe.listen
        self._masks = listen("masks", Image, lambda m: (seconds(m.header.stamp), time.monotonic()))
        self._counts = [
            listen(topic, kind, lambda message: len(message.detections))
            for topic, kind in (
                ("detections", Detection2DArray),
                ("detections_3d", Detection3DArray),
            )
        ]
        self.began = 0.0  # the machine's time at the scene's time 0

    def play(
        self, start: float, end: float, is_out: Callable[[str, float], bool] = lambda *_: False
    ) -> list[str]:
        """The figures for that stretch of the scene's time."""
        ticks = np.arange(start * Robot.TF_RATE, end * Robot.TF_RATE + 1).round() / Robot.TF_RATE
        events = list(zip(ticks.tolist(), scenes.poses(ticks.tolist()), strict=True))
        rate, sensors = self._options.rate, self._options.sensors
        events += [(k / rate, None) for k in range(round(start * rate), round(end * rate))]
        for heard in self._masks, *self._counts:
            heard.clear()
        sent, used = {}, [sum(each.cpu_times()[:2]) for each in self._processes]
        self.began = time.monotonic() - start
        for when, pose in sorted(events, key=lambda event: event[0]):
            time.sleep(max(self.began + when - time.monotonic(), 0))
            if pose is None:
                depth, picture = self._frame(when)
                sent[seconds(picture[1][1].header.stamp)] = time.monotonic()
                self.robot.publish(picture if sensors == "all" else picture[1:])
                if sensors == "all" and not is_out("depth", when):
                    self.robot.publish(depth)
            elif sensors == "all" and not is_out("pose", when):
                self.robot.publish([self.robot.odometry(when, pose)])
        loads = [sum(p.cpu_times()[:2]) - u for p, u in zip(self._processes, used, strict=True)]
        time.sleep(DRAIN)
        latencies = [heard - sent[stamp] for stamp, heard in self._masks if stamp in sent]
        cells = [f"{len(latencies) / len(sent):.1%}"]
        cells += [f"{1000 * s:.0f}" for s in np.percentile(latencies or [np.nan], [50, 95, 100])]
        cells += [f"{sum(counts) / max(len(latencies), 1):.1f}" for counts in self._counts]
        for process, load in zip(self._processes, loads, strict=True):
            cells += [f"{load / (end - start):.0%}", f"{process.memory_info().rss / 1e6:.0f}"]
        return cells

    def _frame(self, when: float) -> tuple[list, list]:
        last = len(self._film) - 1
        frame = self._film[last - abs(round(when * scenes.FPS) % (2 * last) - last)]
        for _, message in (*frame[0], *frame[1]):
            message.header = self.robot.header(when)
        return frame


@contextmanager
def running_nodes(options: argparse.Namespace, *arguments: str) -> Iterator[list[NodeProcess]]:
    hidden = () if options.profile == "all" else PROFILE_VARIABLES
    env = {name: value for name, value in os.environ.items() if name not in hidden}
    with ExitStack() as stack:
        yield [stack.enter_context(NodeProcess(n, NAMESPACE, arguments, env=env)) for n in NODES]


@contextmanager
def driving(options: argparse.Namespace) -> Iterator[Drive]:
    prepare_process()
    with Probe(NAMESPACE) as probe, running_nodes(options, *Robot.REMAPS) as nodes:
        drive = Drive(Robot(probe, not options.best_effort), nodes, options)
        drive.robot.await_nodes()
        time.sleep(DRAIN)  # for the other side of each match
        yield drive


def stream(options: argparse.Namespace) -> None:
    with driving(options) as drive:
        cells = drive.play(0, options.seconds)
    print_table(["stream", *COLUMNS], [[f"{options.rate} Hz, {options.sensors}", *cells]])


def soak(options: argparse.Namespace) -> None:
    """In each stretch, depth drops out after a quarter of it, and TF after three quarters."""
    length, rows = 60 * options.minutes / STRETCHES, []
    onsets = {"depth": length / 4, "pose": 3 * length / 4}

    def is_out(source: str, when: float) -> bool:
        return 0 <= when % length - onsets[source] < min(OUTAGE, length / 4)

    with driving(options) as drive:
        probe = drive.robot.probe
        for topic, kind in SOAK_OUTPUTS.items():
            probe.create_subscription(kind, topic, lambda _: None, 1, raw=True)
        reports = probe.listen(
            "/diagnostics", DiagnosticArray, lambda m: (time.monotonic(), m.status[0].message)
        )
        for stretch in range(STRETCHES):
            reports.clear()
            cells = drive.play(stretch * length, (stretch + 1) * length, is_out)
            for source, onset in onsets.items():
                lost = drive.began + stretch * length + onset
                named = [at - lost for at, text in reports if f"no {source}" in text and at > lost]
                cells.append(f"{named[0]:.1f}" if named else "never")
            rows.append([f"{(stretch + 1) * length / 60:.3g}", *cells])
            print(*rows[-1], file=sys.stderr)
    print_table(["minute", *COLUMNS, "s to name lost depth", "s to name lost TF"], rows)


def start(options: argparse.Namespace) -> None:
    """The first start is cold, with an empty cache of kernels."""
    picture, rows = Robot.picture(next(scenes.render(size=SIZE)), 0), []
    with Probe(NAMESPACE) as probe, tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        robot = Robot(probe)
        probe.create_timer(1 / scenes.FPS, lambda: robot.publish(picture))
        heard = [probe.listen(t, Image, lambda _: time.monotonic()) for t in ("regions", "masks")]
        for kind in ["cold"] + ["warm"] * WARM_STARTS:
            time.sleep(DRAIN)
            for times in heard:
                times.clear()
            began = time.monotonic()
            with running_nodes(options, *Robot.REMAPS):
                wait_until(lambda: all(heard), "the first results", 600)
            rows.append([kind, *(f"{times[0] - began:.1f}" for times in heard)])
    print_table(["start", "s to first regions", "s to first mask"], rows)


def demo(options: argparse.Namespace) -> None:
    path, video = options.out / "overlay.mp4", cv2.VideoWriter()
    if path.exists():
        sys.exit(f"{path} exists already")
    options.out.mkdir(parents=True, exist_ok=True)

    def save(overlay: Image) -> None:
        if not video.isOpened():
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            video.open(str(path), codec, scenes.FPS, (overlay.width, overlay.height))
        video.write(decode_image(overlay))

    prepare_process()
    clip = json.dumps(options.input, ensure_ascii=False)  # quoted, since ROS reads it as YAML
    playing = [
        "-p",
        f"input:={clip}",
        "-p",
        f"speed:={DEMO_SPEED}",
        "-p",
        "wait_for_subscribers:=2",
    ]
    print("starting player_node, bootstrap_node and tracker_node", flush=True)
    with Probe(NAMESPACE) as probe, running_nodes(options) as nodes:
        probe.listen("overlay", Image, save)
        frames = probe.listen(
            "detections", Detection2DArray, lambda m: [d.id for d in m.detections]
        )
        motions = probe.listen("motions", Odometry)
        for node in nodes:
            node.await_log("ready for images")
        with NodeProcess("player_node", NAMESPACE, playing) as player:
            if player.process.wait():
                sys.exit("the player failed")
            print(player.log.splitlines()[-1])
        time.sleep(DRAIN)
    video.release()
    if not frames:
        sys.exit("the tracker published nothing")
    print(f"the tracker published {len(frames)} results")
    latest = {motion.child_frame_id: motion for motion in motions}
    for track in dict.fromkeys(track for tracks in frames for track in tracks):
        line = f"  track {track}: in {sum(track in tracks for tracks in frames)} of them"
        if motion := latest.get(f"track_{track}"):
            at, v = motion.pose.pose.position, motion.twist.twist.linear
            line += f", last at ({at.x:.1f}, {at.y:.1f}) m in {motion.header.frame_id}"
            line += f" and moving at ({v.x:.1f}, {v.y:.1f}) m/s"
        print(line)
    print(f"the overlay is in {path}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    parsers = {run: commands.add_parser(run.__name__) for run in (stream, soak, start, demo)}
    for run, each in parsers.items():
        each.set_defaults(run=run, sensors="all")
        each.add_argument(
            "--profile",
            choices=("camera", "all", "none"),
            default="all" if run is demo else "camera",
            help="the processes that use the Fast DDS profile in config/",
        )
    for each in parsers[stream], parsers[soak]:
        each.add_argument("--rate", type=int, choices=(10, 15, 30), default=30, help="in Hz")
        each.add_argument("--best-effort", action="store_true", help="the camera's reliability")
    parsers[stream].add_argument("--seconds", type=float, default=60.0)
    parsers[stream].add_argument("--sensors", choices=("all", "camera"), default="all")
    parsers[soak].add_argument("--minutes", type=float, default=30.0)
    parsers[demo].add_argument("--out", type=Path, required=True, help="a folder for overlay.mp4")
    parsers[demo].add_argument("--input", default="", help="a video, folder or bag to play instead")
    options = parser.parse_args()
    with private_ros(None if options.profile == "none" else LARGE_IMAGES_PROFILE):
        options.run(options)


if __name__ == "__main__":
    main()
