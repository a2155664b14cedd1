"""What the bootstrapper's node and the tracker's share: parameters, control and diagnostics."""

import threading
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header
from std_srvs.srv import SetBool, Trigger

from contour_tracker_ros.io.node_options import CameraOptions
from contour_tracker_ros.ros.inputs.subscription import (
    MatchedSubscription,
    NeverExecuted,
    Subscription,
)
from contour_tracker_ros.ros.outputs.messages import messages
from contour_tracker_ros.ros.runtime.health import Level
from contour_tracker_ros.ros.runtime.lifecycle import ManagedNode
from contour_tracker_ros.ros.runtime.parameters import Parameters, follow_changes
from contour_tracker_ros.settings import Settings

OUTPUT_DEPTH = 5  # frames that a slow subscriber may fall behind before it loses some


class CameraNode(ManagedNode):
    """A `FrameLoop` gives it its frames."""

    def __init__(self, name: str, kind: type[CameraOptions], **options: Any) -> None:
        super().__init__(name, **options)
        is_simulated = self.get_parameter("use_sim_time").value
        implied = [Parameter("simulated", value=True)] if is_simulated else []
        self.settings = Parameters(self, Settings, self.given + implied)
        self.options: Parameters[Any] = Parameters(self, kind, self.given)
        follow_changes(self, [self.settings, self.options], self._tell_peer)
        self.peer: CameraNode | None = None  # the other node, if it is in this process
        self.is_enabled = True
        self.reset_wanted = threading.Event()
        self.inputs: list[MatchedSubscription] = []  # which the loop matches to their publishers
        self.stale_after_reset: list[Subscription] = []
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", OUTPUT_DEPTH)
        self.create_service(Trigger, "~/reset", self._on_reset)
        self.create_service(SetBool, "~/enable", self._on_enable)
        if self.options.current.autostart:
            self.trigger_configure()
            self.trigger_activate()

    @property
    def is_running(self) -> bool:
        return self.state == "active" and self.is_enabled

    def create_subscription(self, *arguments: Any, **options: Any) -> Any:
        """The executor serves none, not even rclpy's own to `/clock`, which may run at 1 kHz."""
        return super().create_subscription(*arguments, callback_group=NeverExecuted(), **options)

    def further_diagnostics(self) -> dict[str, str]:
        return {}

    def diagnose(self, state: tuple[Level, str], camera: str, counts: dict[str, str]) -> None:
        """Publishes the faults since the last time, or else the state."""
        fault, values = self.health.report(time.monotonic())
        level, text = fault or state
        status = DiagnosticStatus(
            level=getattr(DiagnosticStatus, level),
            name=f"{self.get_fully_qualified_name()}: frames",
            message=text,
            hardware_id=camera,
            values=messages.key_values(values | counts | self.further_diagnostics()),
        )
        self._diagnostics.publish(DiagnosticArray(header=self._header(), status=[status]))

    def _header(self) -> Header:
        for each in list(self.subscriptions):
            if each.msg_type is Clock and (taken := each.handle.take_message(Clock, False)):
                each.callback(taken[0])
        return Header(stamp=self.get_clock().now().to_msg())

    def _tell_peer(self, changes: list[Parameter]) -> None:
        if peer := self.peer:
            values = vars(peer.settings.current) | vars(peer.options.current)
            if news := [p for p in changes if values.get(p.name, p.value) != p.value]:
                peer.set_parameters_atomically(news)

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.start_afresh()
        response.success, response.message = True, "the next frame starts afresh"
        return response

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        if request.data != self.is_enabled:
            self.start_afresh()  # what was known before a pause is stale after it
        self.is_enabled = request.data
        response.success, response.message = True, "enabled" if request.data else "disabled"
        return response

    def start_afresh(self) -> None:
        for each in self.stale_after_reset:
            each.discard()
        self.reset_wanted.set()
