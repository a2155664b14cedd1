"""What the bootstrapper's node and the tracker's share: the camera, control and diagnostics."""

import gc
import threading
import time
import traceback
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from std_srvs.srv import SetBool, Trigger

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.intake import Intake
from contour_tracker_ros.io.decoding import decode_image
from contour_tracker_ros.io.node_options import CameraOptions
from contour_tracker_ros.ros.health import Level
from contour_tracker_ros.ros.mailbox import Mailbox
from contour_tracker_ros.ros.messages import key_values, seconds
from contour_tracker_ros.ros.parameters import Parameters
from contour_tracker_ros.ros.process import POLL_PERIOD, WorkingNode
from contour_tracker_ros.ros.sensors import Readings, Sensors
from contour_tracker_ros.ros.subscription import MatchedSubscription
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.warmup import warm_up

MATCH_PERIOD = 0.25  # s between looks at who publishes the inputs
DIAGNOSTICS_PERIOD = 1.0  # s
SILENCE = 3.0  # s without a message before an input counts as silent
OUTPUT_DEPTH = 5  # frames that a slow subscriber may fall behind before it loses some


class CameraNode(WorkingNode):
    """Gives the newest frame to `process`. That and `forget` run in the working thread only."""

    def __init__(self, name: str, options: type[CameraOptions]) -> None:
        super().__init__(name)
        self.settings = Parameters(self, Settings, self.given)
        self.options: Parameters[Any] = Parameters(self, options, self.given)
        self.sensors = Sensors(self, self.options)
        self.inputs = list(self.sensors.inputs)
        self._intake = Intake(self.settings.current)
        self._mailboxes: list[Mailbox] = []
        self._newest = self.mailbox(1)
        self._camera: MatchedSubscription | None = None
        self._warm, self._reset_wanted = threading.Event(), threading.Event()
        self._enabled = True
        self._last_arrival = time.monotonic()
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", OUTPUT_DEPTH)
        self.create_service(Trigger, "~/reset", self._on_reset)
        self.create_service(SetBool, "~/enable", self._on_enable)
        self.every(MATCH_PERIOD, self._match_inputs)
        self.every(DIAGNOSTICS_PERIOD, self._diagnose)

    @property
    def is_receiving(self) -> bool:
        return self._enabled and time.monotonic() - self._last_arrival <= SILENCE

    def process(self, frame: Frame, readings: Readings) -> None:
        raise NotImplementedError

    def forget(self) -> None:
        raise NotImplementedError

    def further_diagnostics(self) -> dict[str, str]:
        return {}

    def mailbox(self, capacity: int) -> Mailbox:
        """A queue from the executor to the working thread, which a reset empties."""
        self._mailboxes.append(Mailbox(capacity))
        return self._mailboxes[-1]

    def work(self) -> None:
        warm_up(self.settings.current, lambda text: self.get_logger().info(text))
        gc.freeze()  # or each full collection would spend several frames on numba's objects
        self._warm.set()
        while not self.stopping.is_set():
            arrivals = self._newest.take(POLL_PERIOD)
            if self._reset_wanted.is_set():
                self._reset_wanted.clear()
                self._intake.reset()
                self.forget()
            for message, arrival in arrivals:
                try:
                    self._handle(message, arrival)
                except Exception:  # a robot is better served by fresh tracks than by a dead node
                    self.health.count("failed")
                    self.complain(
                        "processing", f"starting afresh\n{traceback.format_exc()}", "ERROR"
                    )
                    self._reset_wanted.set()

    def _handle(self, message: Any, arrival: float) -> None:
        try:
            image = decode_image(message)
            readings = self.sensors.read(message.header, (image.shape[1], image.shape[0]), arrival)
            frame = self._intake.prepare(
                image,
                seconds(message.header.stamp),
                camera=readings.camera,
                depth=readings.depth,
                pose=readings.pose,
                ignore=readings.ignore,
            )
        except ValueError as error:
            self.health.count("bad")
            self.complain("skipped a bad frame", str(error))
            return
        self.process(frame, readings)
        self.health.processed(time.monotonic() - arrival)

    def _on_image(self, message: Any) -> None:
        self._last_arrival = time.monotonic()
        self.health.count("received")
        if self._enabled and self._newest.put((message, self._last_arrival)):
            self.health.count("skipped")

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._request_reset()
        response.success, response.message = True, "the next frame starts afresh"
        return response

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        if request.data != self._enabled:
            self._request_reset()  # what was known before a pause is stale after it
        self._enabled = request.data
        response.success, response.message = True, "enabled" if request.data else "disabled"
        return response

    def _request_reset(self) -> None:
        for each in self._mailboxes:
            each.take()
        self._reset_wanted.set()

    def _match_inputs(self) -> None:
        if self._camera is None and self._warm.is_set():
            self._camera = MatchedSubscription(
                self, "image", (Image, CompressedImage), self._on_image
            )
            self.inputs.append(self._camera)
            self._last_arrival = time.monotonic()
            self.get_logger().info(f"ready for images on {self._camera.name}")
        for each in self.inputs:
            each.match()

    def _diagnose(self) -> None:
        now = time.monotonic()
        state: tuple[Level, str] = "OK", "running" if self._enabled else "disabled"
        if self._camera is None:
            state = "WARN", "loading the kernels"
        elif self._enabled and not self.is_receiving:
            self.complain("no input", self._camera.explain_silence())
        fault, values = self.health.report(now)
        level, text = fault or state
        status = DiagnosticStatus(
            level=getattr(DiagnosticStatus, level),
            name=f"{self.get_fully_qualified_name()}: frames",
            message=text,
            hardware_id=self._camera.name if self._camera else "",
            values=key_values(values | self.sensors.counts() | self.further_diagnostics()),
        )
        header = Header(stamp=self.get_clock().now().to_msg())
        self._diagnostics.publish(DiagnosticArray(header=header, status=[status]))
