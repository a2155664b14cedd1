"""Subscriptions that the working thread takes from, when it has a use for their messages.

rclpy's executor builds its wait set anew, in Python, at least once for each message. At a camera's
rates that costs more than all else that a node does beside tracking, so it gets none of these.
"""

import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from contour_tracker_ros.ros.inputs.timing import Times
from contour_tracker_ros.ros.inputs.views import deserialise


class NeverExecuted(ReentrantCallbackGroup):
    """Keeps its members out of the executor's wait set."""

    def can_execute(self, entity: Any) -> bool:
        return False


class Received(NamedTuple):
    data: bytes  # serialised
    kind: type
    times: Times

    def message(self) -> Any:
        """Raises ValueError if the data is damaged."""
        return deserialise(self.data, self.kind)


class Subscription:
    """The middleware's queue holds the messages until they are taken."""

    def __init__(self, node: Node, topic: str, kind: type, qos: QoSProfile) -> None:
        self._node, self._topic, self._depth = node, topic, qos.depth
        self._lock = threading.Lock()  # a service may discard while the working thread takes
        self._held: deque[Received] = deque(maxlen=qos.depth)
        self._emptied, self._was_heard = time.monotonic(), False
        self._subscribe(kind, qos)
        self.name: str = self._subscription.topic_name

    def take(self) -> Iterator[Received]:
        """What has arrived, oldest first. It ends even if messages come faster than they go."""
        for _ in range(len(self._held) + self._depth):
            with self._lock:
                received = self._held.popleft() if self._held else self._fetch()
            if received is None:
                return
            yield received

    def messages(self) -> Iterator[Any]:
        """Like the middleware, it leaves out what cannot be deserialised."""
        for received in self.take():
            with suppress(ValueError):
                yield received.message()

    def discard(self) -> None:
        deque(self.take(), maxlen=0)

    def _subscribe(self, kind: type, qos: QoSProfile) -> None:
        self._subscription = self._node.create_subscription(
            kind, self._topic, lambda _: None, qos, raw=True
        )

    def _fetch(self) -> Received | None:
        kind, now = self._subscription.msg_type, time.monotonic()
        taken = self._subscription.handle.take_message(kind, True)
        if taken is None:
            self._emptied = now
            return None
        self._was_heard = True
        # Not every middleware gives these times, and the system's clock may have been set.
        data, info = taken
        offset = time.monotonic() - time.time()
        arrival = offset + info["received_timestamp"] / 1e9
        arrival = arrival if self._emptied - 1 < arrival < now else now
        sent = offset + info["source_timestamp"] / 1e9 if info["source_timestamp"] else arrival
        return Received(data, kind, Times(sent, arrival))


def wait_for_any(subscriptions: Sequence[Subscription], timeout: float) -> None:
    """Until one has a message. rclpy's `wait_for_message` does the same, but subscribes anew."""
    if any(each._held for each in subscriptions):
        return
    context = subscriptions[0]._node.context
    wait_set = rclpy_implementation.WaitSet(len(subscriptions), 0, 0, 0, 0, 0, context.handle)
    for each in subscriptions:
        wait_set.add_subscription(each._subscription.handle)
    wait_set.wait(max(round(timeout * 1e9), 0))


def is_remapped(node: Node, topic: str) -> bool:
    return node.resolve_topic_name(topic) != node.resolve_topic_name(topic, only_expand=True)


def _type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


class MatchedSubscription(Subscription):
    """Takes its type and quality of service from whoever publishes.

    Best effort loses large images, and reliable hears nothing from a best-effort camera. It listens
    even before a publisher shows, since bridges publish only what somebody wants.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        types: Sequence[type],
        depth: int = 1,
        reliability: ReliabilityPolicy = ReliabilityPolicy.BEST_EFFORT,
        is_repeated: bool = False,
    ) -> None:
        """`is_repeated` is for a small message that the next one replaces. That is taken reliably
        only if it is latched, since a lost one would hold up those that follow it.
        """
        super().__init__(node, topic, types[0], QoSProfile(depth=depth, reliability=reliability))
        self._types = {_type_name(each): each for each in types}
        self._publishers: dict[bytes, Any] = {}  # oldest first
        self._is_repeated = is_repeated
        self._count = 0  # of the publishers, of any type
        self._terms = types[0], reliability, DurabilityPolicy.VOLATILE

    @property
    def has_publisher(self) -> bool:
        return bool(self._publishers)

    def match(self) -> None:
        """Subscribe anew if the publishers have changed. Call it often, in the working thread."""
        count, was_heard, self._was_heard = (
            self._node.count_publishers(self.name),
            self._was_heard,
            False,
        )
        if count == self._count and (was_heard or not count):  # which saves a slow question
            return
        self._count = count
        with self._lock:  # the queue is lost with its subscription, and may be with its publisher
            self._held.extend(islice(iter(self._fetch, None), self._depth))
        present = {
            bytes(each.endpoint_gid): each
            for each in self._node.get_publishers_info_by_topic(self._topic)
            if each.topic_type in self._types
        }
        self._publishers = {gid: present[gid] for gid in self._publishers if gid in present}
        self._publishers.update(present)
        if present and (terms := self._common_terms()) != self._terms:
            kind, reliability, durability = self._terms = terms
            qos = QoSProfile(depth=self._depth, reliability=reliability, durability=durability)
            with self._lock:
                self._node.destroy_subscription(self._subscription)
                self._subscribe(kind, qos)
            self._node.get_logger().info(
                f"listening to {self.name}: {kind.__name__}, {reliability.name.lower()}"
            )

    def explain_silence(self) -> str:
        """Which topic is silent, and what exists instead."""
        if self._publishers:
            return f"{self.name} has a publisher, but is silent"
        others = self.alternatives()
        what = "images" if "sensor_msgs/msg/Image" in self._types else "messages"
        return f"nothing publishes {what} on {self.name}; " + (
            f"there are {what} on {', '.join(others)}" if others else "nor on any other topic"
        )

    def alternatives(self) -> list[str]:
        """The other topics that it could be remapped to."""
        return sorted(
            name
            for name, types in self._node.get_topic_names_and_types()
            if name != self.name
            and self._types.keys() & set(types)
            and self._is_published_by_another_program(name)
        )

    def _is_published_by_another_program(self, topic: str) -> bool:
        publishers = self._node.get_publishers_info_by_topic(topic)
        own = {self._node.get_name(), "bootstrap_node", "tracker_node"}
        return any(each.node_name not in own for each in publishers)

    def _common_terms(self) -> tuple[type, ReliabilityPolicy, DurabilityPolicy]:
        # A killed publisher stays listed for a while, so the newest one decides the type.
        publishers = list(self._publishers.values())
        kind = publishers[-1].topic_type
        offers = [each.qos_profile for each in publishers if each.topic_type == kind]
        reliable = all(each.reliability == ReliabilityPolicy.RELIABLE for each in offers)
        latched = all(each.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in offers)
        reliable &= latched or not self._is_repeated
        return (
            self._types[kind],
            ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
