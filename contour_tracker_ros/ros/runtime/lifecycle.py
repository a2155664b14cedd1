"""ROS 2's managed states, for a node whose work has a thread of its own."""

import threading
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.lifecycle import LifecycleNodeMixin, LifecycleState, TransitionCallbackReturn

from contour_tracker_ros.ros.runtime.base_node import BaseNode


class ManagedNode(LifecycleNodeMixin, BaseNode):
    """Its topics and services exist in every state. The state says only whether it works."""

    def __init__(self, name: str, **options: Any) -> None:
        BaseNode.__init__(self, name, **options)
        LifecycleNodeMixin.__init__(self)
        self.state = "unconfigured"
        self.working = threading.Lock()  # held by the work from its look at `state` to its outputs
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(self._change_state, service.callback)

    def start_afresh(self) -> None:
        """Called before each activation."""

    def on_configure(self, _: LifecycleState) -> TransitionCallbackReturn:
        return self._enter("inactive")

    def on_activate(self, _: LifecycleState) -> TransitionCallbackReturn:
        return self._enter("active")

    def on_deactivate(self, _: LifecycleState) -> TransitionCallbackReturn:
        return self._enter("inactive")

    def on_cleanup(self, _: LifecycleState) -> TransitionCallbackReturn:
        return self._enter("unconfigured")

    def on_shutdown(self, _: LifecycleState) -> TransitionCallbackReturn:
        return self._enter("finalized")

    def on_error(self, _: LifecycleState) -> TransitionCallbackReturn:
        return self._enter("unconfigured")

    def _enter(self, state: str) -> TransitionCallbackReturn:
        if state == "active":
            try:
                self.start_afresh()
            except Exception:  # rclpy would catch it, and say nothing
                self.get_logger().error(f"could not activate\n{traceback.format_exc()}")
                return TransitionCallbackReturn.ERROR
        self.state = state
        with self.working:  # so that no output follows the answer to a deactivation
            return TransitionCallbackReturn.SUCCESS

    def _change_state(self, change: Callable[[Any, Any], Any], request: Any, response: Any) -> Any:
        before, name = self.state, request.transition.label or request.transition.id
        try:
            change(request, response)
        except RuntimeError:  # a transition that this state lacks would end the process
            response.success = False
        if response.success:
            self.get_logger().info(f"the node is now {self.state}")
        else:
            self.get_logger().error(f"the transition {name} failed from the state {before}")
        return response
