"""Runs the nodes as processes and talks to them over ROS, for the live benchmarks and tests."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from contour_tracker_ros import Camera, scenes
from contour_tracker_ros.geometry.transforms import inverse
from contour_tracker_ros.ros.outputs.messages import messages

LARGE_IMAGES_PROFILE = Path(__file__).parents[1] / "config" / "fastdds_large_images.xml"
# Fast DDS reads the first before Kilted, and the second from it on.
PROFILE_VARIABLES = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
ENTRY_POINT = "from contour_tracker_ros.ros.executables import {0}; raise SystemExit({0}())"
PATIENCE = 180.0  # s; enough to compile the kernels on a busy machine


def wait_until(condition: Callable[[], Any], what: str, timeout: float = PATIENCE) -> Any:
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(0.005)
    return value


@contextmanager
def private_ros(profile: Path | None = None) -> Iterator[None]:
    """ROS for this process and its children, kept to this machine and to a domain of their own."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 100)
    os.environ.pop("ROS_STATIC_PEERS", None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    if profile:
        os.environ.update(dict.fromkeys(PROFILE_VARIABLES, str(profile)))
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.try_shutdown()


class NodeProcess:
    """One of the package's nodes, with its output kept."""

    def __init__(
        self,
        name: str,
        namespace: str,
        ros_arguments: Sequence[str] = (),
        program: Sequence[str] = (),
        **popen: Any,
    ) -> None:
        self.name = name
        descriptor, path = tempfile.mkstemp(prefix=f"{name}-", suffix=".log")
        self._log = Path(path)
        program = program or [sys.executable, "-c", ENTRY_POINT.format(name)]
        command = [*program, "--ros-args", "-r", f"__ns:={namespace}", *ros_arguments]
        self.process = subprocess.Popen(command, stdout=descriptor, stderr=descriptor, **popen)
        os.close(descriptor)

    @property
    def log(self) -> str:
        return self._log.read_text()

    def await_log(self, text: str, times: int = 1) -> None:
        def ended_or_said() -> bool:
            return self.process.poll() is not None or self.log.count(text) >= times

        wait_until(ended_or_said, f"{self.name} to say {text!r}")
        if self.log.count(text) < times:
            raise RuntimeError(f"{self.name} ended without saying {text!r}:\n{self.log}")

    def stop(self, how: int = signal.SIGINT) -> int:
        """The exit code."""
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)

    def __enter__(self) -> "NodeProcess":
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        try:
            self.stop()
        finally:
            self.process.kill()
            if failure or "Traceback" in self.log:
                print(self.log, file=sys.stderr)
            self._log.unlink()


class Probe(Node):
    """A node that spins in the background for as long as its `with` block lasts."""

    def __init__(self, namespace: str) -> None:
        super().__init__("probe", namespace=namespace, start_parameter_services=False)
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._spin)

    def __enter__(self) -> "Probe":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        self._spinner.shutdown()
        self.destroy_node()

    def listen(self, topic: str, kind: type, keep: Callable[[Any], Any] = lambda m: m) -> list:
        """A list that grows by what `keep` makes of each message."""
        heard: list = []
        self.create_subscription(kind, topic, lambda message: heard.append(keep(message)), 400)
        return heard

    def advertise(self, topic: str, kind: type, reliable: bool = True, **qos: Any) -> Any:
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        profile = QoSProfile(**{"depth": 5, "reliability": policy} | qos)
        return self.create_publisher(kind, topic, profile)

    def await_readers(self, publisher: Any, count: int = 1) -> None:
        """Until that many subscribers have matched the publisher's reliability."""

        def matched() -> bool:
            readers = self.get_subscriptions_info_by_topic(publisher.topic_name)
            alike = [r.qos_profile.reliability for r in readers].count(
                publisher.qos_profile.reliability
            )
            return min(alike, publisher.get_subscription_count()) >= count

        wait_until(matched, f"{count} subscribers to {publisher.topic_name}")

    def call(self, service: str, kind: Any, **request: Any) -> Any:
        client = next((each for each in self.clients if each.srv_name == service), None)
        client = client or self.create_client(kind, service)
        wait_until(client.service_is_ready, service)
        future = client.call_async(kind.Request(**request))
        wait_until(future.done, f"an answer from {service}")
        return future.result()

    def _spin(self) -> None:
        while not self._closing.is_set():
            self._spinner.spin_once(0.05)


class Robot:
    """Publishes the demo scene as a robot with a RealSense does. Times are seconds of the scene."""

    IMAGE, DEPTH = "/camera/color/image_raw", "/camera/aligned_depth_to_color/image_raw"
    REMAPS = "-r", f"image:={IMAGE}", "-r", f"depth:={DEPTH}"
    FRAME = "camera_color_optical_frame"
    TF_RATE = 50.0
    EPOCH = 1_700_000_000  # s
    # The camera on the robot, and its optical frame on the camera.
    MOUNT = np.array([[1, 0, 0, 0.2], [0, 1, 0, 0], [0, 0, 1, 1.05], [0, 0, 0, 1]])
    OPTICS = np.array([[0, 0, 1, 0], [-1, 0, 0, 0.015], [0, -1, 0, 0], [0, 0, 0, 1]])

    def __init__(self, probe: Probe, reliable: bool = True, kind: type = Image) -> None:
        self.probe = probe
        self.publishers = {"/tf": probe.advertise("/tf", TFMessage, depth=100)}
        for topic in self.IMAGE, self.DEPTH:
            self.publishers[topic] = probe.advertise(topic, kind, reliable)
            self.publishers[self.info_topic(topic)] = probe.advertise(
                self.info_topic(topic), CameraInfo, reliable
            )
        self.statics = [
            self.latch(self.MOUNT, "base_link", "camera_link"),
            self.latch(self.OPTICS, "camera_link", self.FRAME),
        ]

    def latch(self, pose: np.ndarray, parent: str, child: str) -> TFMessage:
        """A static transform, from a publisher of its own."""
        message = TFMessage(transforms=[messages.transform(pose, Header(frame_id=child), parent)])
        latched = DurabilityPolicy.TRANSIENT_LOCAL
        self.probe.advertise("/tf_static", TFMessage, durability=latched).publish(message)
        return message

    def await_nodes(self, count: int = 1) -> None:
        for topic, publisher in self.publishers.items():
            if topic in (self.IMAGE, self.DEPTH):
                self.probe.await_readers(publisher, count)
            else:  # the nodes take these as best effort
                wait_until(lambda each=publisher: each.get_subscription_count() >= count, topic)

    def publish(self, batch: Iterable[tuple[str, Any]]) -> None:
        for topic, message in batch:
            self.publishers[topic].publish(message)

    @staticmethod
    def info_topic(topic: str) -> str:
        return topic.replace("image_raw", "camera_info")

    @classmethod
    def header(cls, when: float, frame_id: str = FRAME) -> Header:
        stamp = messages.time_of(cls.EPOCH * 10**9 + round(when * 1e9))
        return Header(stamp=stamp, frame_id=frame_id)

    @classmethod
    def odometry(cls, when: float, optical_pose: np.ndarray) -> tuple[str, TFMessage]:
        base = optical_pose @ inverse(cls.MOUNT @ cls.OPTICS)
        return "/tf", TFMessage(
            transforms=[messages.transform(base, cls.header(when, "base_link"), "odom")]
        )

    @classmethod
    def picture(cls, shot: scenes.Shot, when: float) -> list[tuple[str, Any]]:
        image = messages.image(np.ascontiguousarray(shot.image[..., ::-1]), cls.header(when))
        image.encoding = "rgb8"
        return cls._with_calibration(cls.IMAGE, image, shot)

    @classmethod
    def depth(cls, shot: scenes.Shot, when: float) -> list[tuple[str, Any]]:
        return cls._with_calibration(cls.DEPTH, messages.depth(shot.depth, cls.header(when)), shot)

    @classmethod
    def _with_calibration(
        cls, topic: str, image: Image, shot: scenes.Shot
    ) -> list[tuple[str, Any]]:
        info = messages.camera_info(Camera(shot.matrix), (image.width, image.height), image.header)
        return [(cls.info_topic(topic), info), (topic, image)]
