"""The proposals of a bootstrapper in another process."""

from rclpy.qos import QoSProfile
from std_msgs.msg import UInt8MultiArray

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.proposals import Proposals
from contour_tracker_ros.ros.inputs.inbox import WAITING, Inbox
from contour_tracker_ros.ros.inputs.subscription import Subscription
from contour_tracker_ros.ros.nodes.camera_node import CameraNode
from contour_tracker_ros.scene_motion.motion import SceneMotion


class ProposalInput:
    def __init__(self, node: CameraNode) -> None:
        self._node, self._inbox = node, Inbox()
        self._topic = Subscription(node, "proposals", UInt8MultiArray, QoSProfile(depth=WAITING))
        node.stale_after_reset.append(self._topic)
        self.has_arrived = False  # whether any came for the last `take`, of use or not

    def take(self, frame: Frame, _: SceneMotion) -> Proposals | None:
        """It is called after the scene's motion is known, so the bootstrapper has had most time."""
        if frame.restart:
            self._inbox = Inbox()
        self.has_arrived = False
        for received in self._topic.take():
            try:
                self._inbox.put(Proposals.decode(bytes(received.message().data)))
                self.has_arrived = True
            except ValueError as error:
                self._node.report_fault("skipped proposals", str(error))
        # The tracker does nothing with a repeated picture, so they are kept for the next one.
        return None if frame.repeated else self._inbox.take(frame.fingerprint)
