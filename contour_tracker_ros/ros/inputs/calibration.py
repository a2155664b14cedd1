"""A camera's CameraInfo topic."""

from sensor_msgs.msg import CameraInfo

from contour_tracker_ros.io.messages.calibration import Calibration, camera_info_topic, is_rectified
from contour_tracker_ros.ros.inputs import cdr
from contour_tracker_ros.ros.inputs.subscription import MatchedSubscription, is_remapped
from contour_tracker_ros.ros.nodes.camera_node import CameraNode

STAMP_END = cdr.HEADER + 8  # in the bytes of a message that begins with a header


class CalibrationInput:
    """The CameraInfo beside an image topic, unless its own name is remapped."""

    def __init__(self, node: CameraNode, name: str, image: str, rectified: str) -> None:
        image_topic = node.resolve_topic_name(image)
        self.is_remapped = is_remapped(node, name)
        self._rectified = is_rectified(image_topic, rectified)
        self._content = b""  # of the last message, less its stamp
        self._error = ""
        self._calibration: Calibration | None = None
        topic = name if self.is_remapped else camera_info_topic(image_topic)
        self.subscription = MatchedSubscription(node, topic, (CameraInfo,), is_repeated=True)
        node.inputs.append(self.subscription)

    @property
    def has_arrived(self) -> bool:
        return bool(self._content)

    def current(self) -> Calibration | None:
        """Raises ValueError if the camera says that it is not calibrated."""
        for received in self.subscription.take():
            if (content := received.data[STAMP_END:]) != self._content:
                self._content, self._error = content, ""
                try:
                    message = received.message()
                    self._calibration = Calibration.from_message(message, self._rectified)
                except ValueError as error:
                    self._error = str(error)
        if self._error:
            raise ValueError(self._error)
        return self._calibration
