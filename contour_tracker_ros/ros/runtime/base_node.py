"""What every node of this package has: its given parameters, its faults and steady timers."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node, PublisherEventCallbacks, SubscriptionEventCallbacks

from contour_tracker_ros.ros.runtime.health import Health, Level
from contour_tracker_ros.ros.runtime.parameters import take_given

LOG_PERIOD = 5.0  # s between warnings about the same subject


class BaseNode(Node):
    def __init__(self, name: str, **options: Any) -> None:
        # This is rclpy's one public way to show what was given, also under a misspelt name.
        super().__init__(name, automatically_declare_parameters_from_overrides=True, **options)
        self.given = take_given(self)
        self.health = Health(time.monotonic())
        self._last_warnings: dict[str, float] = {}

    # rclpy's default handlers only warn of a QoS that does not match, which these nodes see to
    # themselves. With them, the executor spends nearly twice as long on every message.
    def create_publisher(self, *arguments: Any, **options: Any) -> Any:
        events = PublisherEventCallbacks(use_default_callbacks=False)
        return super().create_publisher(*arguments, event_callbacks=events, **options)

    def create_subscription(self, *arguments: Any, **options: Any) -> Any:
        events = SubscriptionEventCallbacks(use_default_callbacks=False)
        return super().create_subscription(*arguments, event_callbacks=events, **options)

    def report_fault(self, subject: str, cause: str, level: Level = "WARN") -> None:
        """Report in the diagnostics, and in the log at a rate throttled for each subject."""
        self.health.fault(level, subject, cause)
        now = time.monotonic()
        if now - self._last_warnings.get(subject, -LOG_PERIOD) >= LOG_PERIOD:
            self._last_warnings[subject] = now
            self.get_logger().warning(f"{subject}: {cause}")

    def every(self, period: float, callback: Callable[[], None]) -> None:
        """A timer that also runs under `use_sim_time` with no `/clock`."""
        self.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))
