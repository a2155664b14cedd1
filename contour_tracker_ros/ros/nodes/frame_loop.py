"""Takes the newest frame that is ready through the pipeline, for one node or for both."""

import gc
import secrets
import threading
import time
import traceback
from typing import Any

from sensor_msgs.msg import CompressedImage, Image

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.io.messages.decoding import decode_image
from contour_tracker_ros.pipeline import Pipeline
from contour_tracker_ros.ros.inputs.frame_queue import FrameQueue
from contour_tracker_ros.ros.inputs.sensors import LiveReadings, Sensors
from contour_tracker_ros.ros.inputs.subscription import MatchedSubscription, wait_for_any
from contour_tracker_ros.ros.inputs.timing import BACKLOG, Moment
from contour_tracker_ros.ros.nodes.bootstrap_node import BootstrapNode
from contour_tracker_ros.ros.nodes.camera_node import CameraNode
from contour_tracker_ros.ros.nodes.tracker_node import TrackerNode
from contour_tracker_ros.ros.runtime.health import Event, Level
from contour_tracker_ros.ros.runtime.process import POLL_PERIOD
from contour_tracker_ros.ros.runtime.tuning import release_freed_memory
from contour_tracker_ros.warmup import warm_up

CHECK_PERIOD = 0.25  # s between looks at who publishes the inputs, and at what is missing
DIAGNOSTICS_PERIOD = 1.0  # s
SILENCE = 3.0  # s without an image before the camera counts as silent


class FrameLoop:
    """The subscriptions belong to the tracker's node, if there is one."""

    def __init__(
        self, bootstrap: BootstrapNode | None = None, tracker: TrackerNode | None = None
    ) -> None:
        self._bootstrap, self._tracker = bootstrap, tracker
        self.nodes: list[CameraNode] = [each for each in (bootstrap, tracker) if each]
        self._host = self.nodes[-1]
        self.nodes[0].working = self._host.working  # one thread works for both
        self._pipeline = Pipeline(self._host.settings.current, secrets.randbits(32))
        self._sensors = Sensors(self._host, self._report_fault)
        self._queue: FrameQueue[Any] = FrameQueue()
        self._camera: MatchedSubscription | None = None  # once the kernels are loaded
        self._last_arrival = self._last_prepared = time.monotonic()
        self._host.every(DIAGNOSTICS_PERIOD, self._diagnose)

    def work(self, stopping: threading.Event) -> None:
        log = self._host.get_logger()
        warm_up(self._host.settings.current, lambda text: log.info(text))
        release_freed_memory()
        gc.freeze()  # or each full collection would spend several frames on numba's objects
        self._check()  # the other inputs go first, so that the first frame has them
        self._last_arrival = checked = time.monotonic()
        # The queue is there to count the frames that are skipped.
        camera = MatchedSubscription(self._host, "image", (Image, CompressedImage), BACKLOG)
        self._host.inputs.append(camera)
        self._camera = camera
        log.info(f"ready for images on {camera.name}")
        while not stopping.is_set():
            self._receive(camera)
            if frames := self._queue.take(self._sensors.awaited, time.monotonic()):
                for _ in frames[:-1]:
                    self._count("skipped")
                with self._host.working:
                    self._handle(*frames[-1])
            if time.monotonic() - checked >= CHECK_PERIOD:
                checked = time.monotonic()
                self._check()

    @property
    def _running(self) -> list[CameraNode]:
        return [node for node in self.nodes if node.is_running]

    @property
    def _is_silent(self) -> bool:
        return time.monotonic() - self._last_arrival > SILENCE

    def _receive(self, camera: MatchedSubscription) -> None:
        """Waits until something comes that a frame needs, or until one stops waiting."""
        sensors, now = self._sensors, time.monotonic()
        timeout = min(self._queue.ready_at(sensors.awaited) - now, POLL_PERIOD)
        wait_for_any([camera, *sensors.expected(now)], max(timeout, 0))
        for received in camera.take():
            self._last_arrival = time.monotonic()
            for node in self.nodes:
                node.health.count("received")
            try:
                image = received.message()
            except ValueError as error:
                self._refuse(error)
            else:
                self._queue.put(sensors.watch(image.header, received.times), image)
        sensors.receive()

    def _handle(self, moment: Moment, image: Any) -> None:
        if not (nodes := self._running):
            return
        self._reset_if_wanted(nodes)
        try:
            if prepared := self._prepare(moment, image):
                self._process(nodes, *prepared)
                latency = time.monotonic() - moment.times.arrival
                for node in nodes:
                    node.health.processed(latency, latency > self._host.options.current.max_latency)
        except Exception:  # a robot is better served by fresh tracks than by a dead node
            self._count("failed")
            self._report_fault("processing", f"starting afresh\n{traceback.format_exc()}", "ERROR")
            for node in self.nodes:
                node.reset_wanted.set()

    def _reset_if_wanted(self, running: list[CameraNode]) -> None:
        for node in self.nodes:
            if not node.reset_wanted.is_set():
                continue
            node.reset_wanted.clear()
            if node is self._bootstrap and self._tracker in running:
                self._pipeline.reset_bootstrapper()  # the tracks go on, and so does all they need
            else:
                self._pipeline.reset()
            if isinstance(node, TrackerNode):
                node.forget()

    def _prepare(self, moment: Moment, message: Any) -> tuple[Frame, LiveReadings] | None:
        try:
            image = decode_image(message)
            size = image.shape[1], image.shape[0]
            readings = self._sensors.read(message.header, moment, size)
            frame = self._pipeline.prepare(
                image,
                moment.stamp,
                camera=readings.camera,
                depth=readings.depth,
                pose=readings.pose,
                ignore=readings.ignore,
                interval=moment.times.arrival - self._last_prepared,
            )
        except ValueError as error:
            self._refuse(error)
            return None
        self._last_prepared = moment.times.arrival
        return frame, readings

    def _refuse(self, error: ValueError) -> None:
        self._count("bad")
        self._report_fault("skipped a bad frame", str(error))

    def _process(self, running: list[CameraNode], frame: Frame, readings: LiveReadings) -> None:
        pipeline, bootstrap, tracker = self._pipeline, self._bootstrap, self._tracker
        pipeline.configure(self.nodes[0].settings.current, self._host.settings.current)
        if tracker and tracker in running:
            tracker.process(pipeline, self._sensors, frame, readings)
            proposals = pipeline.proposals
        else:
            proposals = pipeline.propose(frame)
        if bootstrap and proposals:
            bootstrap.publish(pipeline, frame, proposals, readings.header)

    def _check(self) -> None:
        for each in self._host.inputs:
            each.match()
        if self._tracker and self._tracker.is_running and not self._is_silent:
            self._tracker.watchdog.report(self._sensors)

    def _count(self, event: Event) -> None:
        for node in self._running:
            node.health.count(event)

    def _report_fault(self, subject: str, cause: str, level: Level = "WARN") -> None:
        """A fault of the inputs is in each node's diagnostics, but once in the log."""
        if nodes := self._running:
            nodes[-1].report_fault(subject, cause, level)
            nodes[0].health.fault(level, subject, cause)

    def _diagnose(self) -> None:
        """In the executor, so that a status comes whatever the work is doing."""
        camera = self._camera
        if camera and self._is_silent:
            self._report_fault("no input", camera.explain_silence())
        if nodes := self._running:
            for subject, cause in nodes[-1].health.overload():
                self._report_fault(subject, cause)
        for node in self.nodes:
            node.diagnose(self._state(node), camera.name if camera else "", self._sensors.counts())

    def _state(self, node: CameraNode) -> tuple[Level, str]:
        if self._camera is None:
            return "WARN", "loading the kernels"
        if node.state != "active":
            return "WARN", node.state
        if not node.health.has_received:
            return "WARN", "waiting for the first image"
        return "OK", "running" if node.is_enabled else "disabled"
