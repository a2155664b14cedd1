"""ROS parameters that follow from the fields of `Settings` or of a node's options."""

import difflib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import Field, fields, replace
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from contour_tracker_ros.io.node_options import NODE_OPTION_NAMES, ROS_PARAMETERS, Options
from contour_tracker_ros.settings import DESCRIPTIONS, Settings

Values = TypeVar("Values", bound=Settings | Options)


class Parameters(Generic[Values]):
    """Declares one dataclass's fields, and refuses whatever the dataclass refuses."""

    def __init__(self, node: Node, kind: type[Values], given: list[Parameter]) -> None:
        """Raises ValueError if the command line or a parameter file gives a bad value."""
        self._names = {each.name for each in fields(kind)}
        self.current: Values = kind(**self._own(given))
        for each in fields(kind):
            value = getattr(self.current, each.name)
            node.declare_parameter(each.name, value, _describe(each), ignore_override=True)

    def changed(self, changes: list[Parameter]) -> Values:
        """Raises ValueError for a bad value."""
        return replace(self.current, **self._own(changes))

    def _own(self, parameters: list[Parameter]) -> dict[str, Any]:
        return {each.name: each.value for each in parameters if each.name in self._names}


def follow_changes(
    node: Node,
    groups: Sequence[Parameters],
    on_change: Callable[[list[Parameter]], None] = lambda _: None,
) -> None:
    """Keeps each group's `current` up to date. One bad value refuses all that came with it."""

    def apply(changes: list[Parameter]) -> SetParametersResult:
        try:
            values = [group.changed(changes) for group in groups]
        except ValueError as error:
            return SetParametersResult(successful=False, reason=str(error))
        for group, value in zip(groups, values, strict=True):
            group.current = value
        on_change(changes)
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(apply)


def take_given(node: Node) -> list[Parameter]:
    """Undeclares and returns what was declared only because it was given at the start.

    An unknown name gets a warning. It is no error, since a `/**` file may serve other nodes.
    """
    known, given = NODE_OPTION_NAMES | DESCRIPTIONS.keys(), node.get_parameters_by_prefix("")
    for name in given.keys() - ROS_PARAMETERS:
        node.undeclare_parameter(name)
    for name in sorted(given.keys() - known):
        hints = [f"; did you mean {close}?" for close in difflib.get_close_matches(name, known, 1)]
        node.get_logger().warning(f"ignoring the unknown parameter {name}{''.join(hints)}")
    return list(given.values())


def _describe(field: Field) -> ParameterDescriptor:
    description, kind = field.metadata["description"], type(field.default)
    descriptor = ParameterDescriptor(
        description=description.help + (f" [{description.unit}]" if description.unit else ""),
        additional_constraints=" or ".join(description.choices),
        read_only=not description.live,
        dynamic_typing=kind in (int, float),  # people write 10 for 10.0; the dataclass checks
    )
    if description.limits:
        low, high = map(kind, description.limits)
        if kind is int:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor


@contextmanager
def passing_node(name: str, arguments: list[str]) -> Iterator[Node]:
    """rclpy shows what is given under a name only to a node of that name."""
    node = Node(
        name,
        cli_args=arguments,
        enable_rosout=False,
        start_parameter_services=False,
        automatically_declare_parameters_from_overrides=True,
    )
    try:
        yield node
    finally:
        node.destroy_node()
