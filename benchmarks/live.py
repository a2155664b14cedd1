"""Runs rendered scenes through the nodes, as real processes.

    .venv-robot/bin/python benchmarks/live.py cost               # a row for each kind of stream
    .venv-robot/bin/python benchmarks/live.py cost --only plain split --rate 15
    .venv-robot/bin/python benchmarks/live.py soak --minutes 30  # with depth and TF dropping out
    .venv-robot/bin/python benchmarks/live.py start              # from the start to the first mask
    .venv-robot/bin/python benchmarks/live.py demo --out DIR     # demo.launch.xml, without RViz

The plain stream has three movers, and is published as a robot with a RealSense would: rgb8 and
16UC1 at 640x480, their calibrations, and /tf at 50 Hz. It goes to pipeline_node, with subscribers
to masks, detections, detections_3d, motions and points. live_cases.py has what the others change.

CPU time is that of all the nodes' threads, for each mask that is delivered. It is also given as a
multiple of OpenCV's medium DIS flow at 640x480, whatever the stream's size, so that machines can be
compared. With `cost --yolo MODEL.onnx`, which needs onnxruntime, it is a multiple of that model's
forward pass instead. Latency runs from publishing an image to hearing its mask. This script shares
the machine's cores with the nodes, as a camera's driver would.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import psutil
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage, Image
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray

from contour_tracker_ros import scenes
from contour_tracker_ros.io.messages.decoding import decode_image, seconds
from contour_tracker_ros.ros.inputs import cdr
from contour_tracker_ros.ros.inputs.views import deserialise
from contour_tracker_ros.ros.outputs.messages import messages
from footage import prepare_process, print_table
from live_cases import ALL_OUTPUTS, CASES, DEPTH_FRAME, FEW_OUTPUTS, SIZE, Case, Film
from live_rig import (
    LARGE_IMAGES_PROFILE,
    PROFILE_VARIABLES,
    NodeProcess,
    Probe,
    Robot,
    private_ros,
    wait_until,
)
from yardsticks import flow_time, network_time

NAMESPACE = "/contour_tracker"
JOINT_RATE = 200.0  # Hz
SETTLING = 1.0  # s of a stream that are not timed
DRAIN = 1.0  # s for the last messages to arrive
OUTAGE = 3.0  # s
STRETCHES = 10  # rows of a soak
WARM_STARTS = 3
DEMO_SPEED = 0.5  # of real time, which leaves a small machine room for the overlay
COLUMNS = "CPU ms", "yardsticks", "delivered", "median ms", "95% ms", "worst ms", "MB"
COLUMNS += "tracks", "with a range"


def yardstick(options: argparse.Namespace) -> float:
    return network_time(options.yolo) if options.yolo else flow_time()


class Drive:
    """Plays a case in real time, and notes what comes back."""

    def __init__(
        self, probe: Probe, nodes: list[NodeProcess], case: Case, options: argparse.Namespace
    ) -> None:
        self.robot = Robot(
            probe, not options.best_effort, CompressedImage if case.compressed else Image
        )
        self._case, self._options, self._film = case, options, Film(case)
        self._processes = [psutil.Process(node.process.pid) for node in nodes]
        self.robot.latch(np.eye(4), Robot.FRAME, DEPTH_FRAME)
        self._masks: list[tuple[float, float]] = []  # each one's stamp, and when it came
        self._counts: list[list[int]] = [[], []]
        # Nothing is deserialised in full, since that would take the cores from the nodes.
        subscribe = partial(probe.create_subscription, qos_profile=100, raw=True)
        subscribe(Image, "masks", self._note_mask)
        subscribe(Detection2DArray, "detections", lambda m: self._counts[0].append(_length(m)))
        subscribe(Detection3DArray, "detections_3d", lambda m: self._counts[1].append(_length(m)))
        for topic, kind in (ALL_OUTPUTS if case.all_outputs else FEW_OUTPUTS).items():
            subscribe(kind, topic, lambda _: None)
        self.robot.await_nodes(len(nodes))
        self.robot.publishers["prompts"] = probe.advertise("prompts", Detection2DArray)
        joints = [Robot.header(0, f"joint_{k}") for k in range(case.joints)]
        links = [messages.transform(np.eye(4), each, "base_link") for each in joints]
        self._joints = serialize_message(TFMessage(transforms=links))
        self.began = 0.0  # the machine's time at the scene's time 0

    def play(
        self, start: float, end: float, is_out: Callable[[str, float], bool] = lambda *_: False
    ) -> list[str]:
        """The figures for that stretch of the scene's time."""
        yardsticks = [yardstick(self._options)]
        for heard in self._masks, *self._counts:
            heard.clear()
        used, sent = self._cpu_time(), self._send(start, end, is_out)
        time.sleep(DRAIN)
        latencies = [heard - sent[stamp] for stamp, heard in self._masks if stamp in sent]
        count = max(len(latencies), 1)
        cpu = (self._cpu_time() - used) / count
        yardsticks.append(yardstick(self._options))
        cells = [f"{1000 * cpu:.1f}", f"{cpu / np.mean(yardsticks):.2f}"]
        cells.append(f"{len(latencies) / len(sent):.1%}")
        cells += [f"{1000 * s:.0f}" for s in np.percentile(latencies or [np.nan], [50, 95, 100])]
        cells.append(f"{sum(each.memory_info().rss for each in self._processes) / 1e6:.0f}")
        return cells + [f"{sum(counts) / count:.1f}" for counts in self._counts]

    def _send(
        self, start: float, end: float, is_out: Callable[[str, float], bool]
    ) -> dict[float, float]:
        """When each image was published, by its stamp."""

        def ticks(source: str, rate: float, beyond: int = 0) -> list[tuple[float, str]]:
            return [
                (k / rate, source) for k in range(round(start * rate), round(end * rate) + beyond)
            ]

        has_sensors, sent = self._options.sensors == "all", {}
        events = ticks("pose", Robot.TF_RATE, 1) if has_sensors else []
        events += ticks("joints", JOINT_RATE) if self._case.joints else []
        events += ticks("frame", self._options.rate)
        self.began = time.monotonic() - start
        for when, source in sorted(events, key=lambda event: event[0]):
            time.sleep(max(self.began + when - time.monotonic(), 0))
            if source == "frame":
                frame = self._film.frame(when)
                self.robot.publish(frame.boxes)
                sent[seconds(Robot.header(when).stamp)] = time.monotonic()
                self.robot.publish(frame.picture if has_sensors else frame.picture[1:])
                if has_sensors and not is_out("depth", when):
                    self.robot.publish(frame.depth)
            elif source == "joints":
                first, now = (serialize_message(Robot.header(t).stamp)[4:12] for t in (0, when))
                self.robot.publish([("/tf", self._joints.replace(first, now))])
            elif not is_out("pose", when):
                self.robot.publish([self.robot.odometry(when, self._film.pose(when))])
        return sent

    def _cpu_time(self) -> float:
        return sum(sum(each.cpu_times()[:2]) for each in self._processes)

    def _note_mask(self, data: bytes) -> None:
        self._masks.append((seconds(deserialise(data, Image).header.stamp), time.monotonic()))


def _length(data: bytes) -> int:
    """Of the list that follows the header in a serialised message."""
    reader = cdr.Reader(data)
    reader.skip(8)  # the stamp
    reader.text()
    return reader.number("I")


@contextmanager
def running_nodes(
    case: Case, options: argparse.Namespace, *arguments: str
) -> Iterator[list[NodeProcess]]:
    hidden = () if options.profile == "all" or case.has_large_outputs else PROFILE_VARIABLES
    env = {name: value for name, value in os.environ.items() if name not in hidden}
    with ExitStack() as stack:
        processes = (NodeProcess(n, NAMESPACE, arguments, env=env) for n in case.executables)
        yield [stack.enter_context(each) for each in processes]


@contextmanager
def driving(case: Case, options: argparse.Namespace) -> Iterator[Drive]:
    with Probe(NAMESPACE) as probe, running_nodes(case, options, *Robot.REMAPS) as nodes:
        drive = Drive(probe, nodes, case, options)
        time.sleep(DRAIN)  # for the other side of each match
        yield drive


def cost(options: argparse.Namespace) -> None:
    prepare_process()
    rows = []
    for name in options.only:
        with driving(CASES[name], options) as drive:
            drive.play(0, SETTLING)
            rows.append([name, *drive.play(SETTLING, SETTLING + options.seconds)])
        print(*rows[-1], file=sys.stderr)
    print_table([f"{options.rate} Hz", *COLUMNS], rows)
    name = options.yolo.name if options.yolo else "a DIS flow"
    print(f"The yardstick is {name}, which takes {1000 * yardstick(options):.1f} ms.")


def soak(options: argparse.Namespace) -> None:
    """In each stretch, depth drops out after a quarter of it, and TF after three quarters."""
    length, rows = 60 * options.minutes / STRETCHES, []
    onsets = {"depth": length / 4, "pose": 3 * length / 4}

    def is_out(source: str, when: float) -> bool:
        return 0 <= when % length - onsets[source] < min(OUTAGE, length / 4)

    prepare_process()
    with driving(Case(options.split, all_outputs=True), options) as drive:
        reports = drive.robot.probe.listen(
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
            with running_nodes(Case(options.split), options, *Robot.REMAPS):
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
    case = Case(options.split)
    clip = json.dumps(options.input, ensure_ascii=False)  # quoted, since ROS reads it as YAML
    playing = [
        "-p",
        f"input:={clip}",
        "-p",
        f"speed:={DEMO_SPEED}",
        "-p",
        f"wait_for_subscribers:={len(case.executables)}",
    ]
    print(f"starting {', '.join(case.executables)} and player_node", flush=True)
    with Probe(NAMESPACE) as probe, running_nodes(case, options) as nodes:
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
    parsers = {run: commands.add_parser(run.__name__) for run in (cost, soak, start, demo)}
    for run, each in parsers.items():
        each.set_defaults(run=run, sensors="all", yolo=None)
        each.add_argument(
            "--profile",
            choices=("camera", "all", "none"),
            default="all" if run is demo else "camera",
            help="who uses the Fast DDS profile in config/; nodes with large outputs do so too",
        )
    for each in parsers[cost], parsers[soak]:
        each.add_argument("--rate", type=int, choices=(10, 15, 30), default=30, help="in Hz")
        each.add_argument("--best-effort", action="store_true", help="the camera's reliability")
    for each in parsers[soak], parsers[start], parsers[demo]:
        each.add_argument("--split", action="store_true", help="two processes in place of one")
    parsers[cost].add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parsers[cost].add_argument("--seconds", type=float, default=10.0, help="of each stream")
    parsers[cost].add_argument("--sensors", choices=("all", "camera"), default="all")
    parsers[cost].add_argument("--yolo", type=Path, help="an ONNX model to take as the yardstick")
    parsers[soak].add_argument("--minutes", type=float, default=30.0)
    parsers[demo].add_argument("--out", type=Path, required=True, help="a folder for overlay.mp4")
    parsers[demo].add_argument("--input", default="", help="a video, folder or bag to play instead")
    options = parser.parse_args()
    with private_ros(None if options.profile == "none" else LARGE_IMAGES_PROFILE):
        options.run(options)


if __name__ == "__main__":
    main()
