"""A camera's CameraInfo topic."""

from sensor_msgs.msg import CameraInfo

from contour_tracker_ros.io.messages.calibration import Calibration, camera_info_topic
from contour_tracker_ros.ros.inputs import cdr
from contour_tracker_ros.ros.inputs.subscription import MatchedSubscription, Received, is_remapped
from contour_tracker_ros.ros.nodes.camera_node import CameraNode

STAMP_END = cdr.HEADER + 8  # in the bytes of a message that begins with a header


class CalibrationInput:
    """The CameraInfo beside an image topic, unless its own name is remapped."""

    def __init__(self, node: CameraNode, name: str, image: str) -> None:
        self.image_topic = node.resolve_topic_name(image)
        self.is_remapped = is_remapped(node, name)
        self._rectified, self._cropped = False, node.options.current.cropped
        self._last: Received | None = None
        self._content = b""  # of the message that was read, less its stamp
        self._error = ""
        self._calibration: Calibration | None = None
        topic = name if self.is_remapped else camera_info_topic(self.image_topic)
        self.subscription = MatchedSubscription(node, topic, (CameraInfo,), is_repeated=True)
        node.inputs.append(self.subscription)

    @property
    def has_arrived(self) -> bool:
        return bool(self._content)

    def current(self, rectified: bool) -> Calibration | None:
        """Raises ValueError if the camera says that it is not calibrated."""
        *_, self._last = self._last, *self.subscription.take()
        content = self._last.data[STAMP_END:] if self._last else b""
        if self._last and (content != self._content or rectified != self._rectified):
            self._content, self._rectified, self._error = content, rectified, ""
            try:
                message = self._last.message()
                self._calibration = Calibration.from_message(message, rectified, self._cropped)
            except ValueError as error:
                self._error = str(error)
        if self._error:
            raise ValueError(self._error)
        return self._calibration
