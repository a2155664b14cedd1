"""A subscription that takes its type and quality of service from whoever publishes."""

from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy


def is_remapped(node: Node, topic: str) -> bool:
    return node.resolve_topic_name(topic) != node.resolve_topic_name(topic, only_expand=True)


def _type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


class MatchedSubscription:
    """Best effort loses large images, and reliable hears nothing from a best-effort camera.

    It listens even before a publisher shows, since bridges publish only what somebody wants.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        types: Sequence[type],
        callback: Callable[[Any], object],
        depth: int = 1,
        reliability: ReliabilityPolicy = ReliabilityPolicy.BEST_EFFORT,
    ) -> None:
        self._node, self._topic, self._callback, self._depth = node, topic, callback, depth
        self._types = {_type_name(each): each for each in types}
        self._publishers: dict[bytes, Any] = {}  # oldest first
        self._terms = types[0], reliability, DurabilityPolicy.VOLATILE
        self._subscription = self._subscribe()
        self.name: str = self._subscription.topic_name

    @property
    def has_publisher(self) -> bool:
        return bool(self._publishers)

    def match(self) -> None:
        """Subscribe anew if the publishers have changed. Call it often, from the executor."""
        present = {
            bytes(each.endpoint_gid): each
            for each in self._node.get_publishers_info_by_topic(self._topic)
            if each.topic_type in self._types
        }
        self._publishers = {gid: present[gid] for gid in self._publishers if gid in present}
        self._publishers.update(present)
        if present and (terms := self._common_terms()) != self._terms:
            self._terms = terms
            self._node.destroy_subscription(self._subscription)
            self._subscription = self._subscribe()
            kind, reliability, _ = terms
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
        return (
            self._types[kind],
            ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )

    def _subscribe(self) -> Any:
        kind, reliability, durability = self._terms
        qos = QoSProfile(depth=self._depth, reliability=reliability, durability=durability)
        return self._node.create_subscription(kind, self._topic, self._callback, qos)
