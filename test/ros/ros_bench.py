"""A camera and a listener for the nodes under test. It waits for answers, never for a set time."""

import array
import itertools
import os
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter, parameter_value_to_python
from sensor_msgs.msg import CompressedImage, Image, PointField
from std_msgs.msg import Header
from std_srvs.srv import SetBool, Trigger

from contour_tracker_ros.io.messages.decoding import decode_labels
from contour_tracker_ros.ros.outputs.messages import messages
from live_rig import PROFILE_VARIABLES, NodeProcess, Probe, wait_until

ROOT = Path(__file__).parents[2]
NODES = "bootstrap_node", "tracker_node"
WIDTH, HEIGHT, SIDE = 200, 120, 36
STEP_NS = 33_333_333
RESEND = 2.0  # s; a frame that is sent while the two ends still discover each other gets lost
ATTEMPTS = 30
_numbers = itertools.count()


def _texture(seed, width, height, low, high):
    cells = np.random.default_rng(seed).uniform(low, high, (height // 4, width // 4, 3))
    return cv2.resize(cells, (width, height), interpolation=cv2.INTER_CUBIC).astype(np.uint8)


_WALL = _texture(1, WIDTH, HEIGHT, (60, 60, 20), (200, 180, 70))
_BOX = _texture(2, SIDE, SIDE, (20, 20, 160), (70, 130, 230))


def shot(index):
    """A red box that slides to and fro before a blue wall, and its mask: easy for any tracker."""
    left = 20 + 2 * (60 - abs(index % 120 - 60))
    image, mask = _WALL.copy(), np.zeros((HEIGHT, WIDTH), np.uint8)
    image[40 : 40 + SIDE, left : left + SIDE] = _BOX
    mask[40 : 40 + SIDE, left : left + SIDE] = 1
    return image, mask


def raw(pixels, encoding="bgr8", padding=0, big_endian=False):
    rows = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.pad(rows.reshape(len(rows), -1).view(np.uint8), ((0, 0), (0, padding)))
    message = Image(
        width=pixels.shape[1],
        height=pixels.shape[0],
        encoding=encoding,
        step=rows.shape[1],
        is_bigendian=int(big_endian),
    )
    message.data = array.array("B", rows.tobytes())
    return message


def compressed(pixels, suffix=".png"):
    message = CompressedImage(format="whatever")
    message.data = array.array("B", cv2.imencode(suffix, pixels)[1].tobytes())
    return message


def values(status):
    return {each.key: each.value for each in status.values}


def header_of(message):
    return (message.markers[0] if hasattr(message, "markers") else message).header


def xyz(vector):
    return vector.x, vector.y, vector.z


def coordinates(marker):
    return np.array([xyz(point) for point in marker.points])


def cloud_points(cloud):
    """Reads a cloud as any subscriber must: by nothing but what the message states."""
    order, kinds = (
        ">" if cloud.is_bigendian else "<",
        {PointField.FLOAT32: "f4", PointField.UINT32: "u4"},
    )
    layout = {
        "names": [field.name for field in cloud.fields],
        "formats": [order + kinds[field.datatype] for field in cloud.fields],
        "offsets": [field.offset for field in cloud.fields],
        "itemsize": cloud.point_step,
    }
    assert {field.count for field in cloud.fields} == {1}
    assert cloud.row_step == cloud.width * cloud.point_step
    assert len(cloud.data) == cloud.height * cloud.row_step
    return np.frombuffer(bytes(cloud.data), np.dtype(layout))


def overlap(a, b):
    return np.count_nonzero((a > 0) & (b > 0)) / np.count_nonzero((a > 0) | (b > 0))


class Bench(ExitStack):
    """Each frame gets a frame id of its own, by which its outputs are found whatever its stamp."""

    def __init__(self):
        super().__init__()
        self.namespace = f"/bench_{os.getpid()}_{next(_numbers)}"
        self.probe = self.enter_context(Probe(self.namespace))
        self.nodes = {}
        self.camera = None
        self.index = 0
        self.header = None  # of the last frame sent
        self.heard = {}
        self.listen("masks", Image)
        self.listen("/diagnostics", DiagnosticArray)

    def start(self, name, *ros_arguments, environment=(), program=(), **parameters):
        settings = [word for key in parameters for word in ("-p", f"{key}:={parameters[key]}")]
        path = os.pathsep.join([str(ROOT), *os.environ.get("PYTHONPATH", "").split(os.pathsep)])
        checked = {"ROS_PYTHON_CHECK_FIELDS": "1", "PYTHONPATH": path}
        inherited = {k: v for k, v in os.environ.items() if k not in PROFILE_VARIABLES}
        node = NodeProcess(
            name,
            self.namespace,
            [*ros_arguments, *settings],
            program,
            env=inherited | checked | dict(environment),
            cwd="/",
        )
        self.nodes[name] = self.enter_context(node)
        self.callback(self._check_exit, node)
        return node

    def _check_exit(self, node):
        if node.process.poll() is None:
            assert node.stop() == 0
        assert "Traceback" not in node.log
        assert "XMLPARSER" not in node.log

    def listen(self, topic, kind):
        if topic not in self.heard:
            self.heard[topic] = self.probe.listen(topic, kind)
        return self.heard[topic]

    def plug_in(self, kind=Image, reliable=True, readers=1):
        """Replaces the camera."""
        if self.camera:
            self.probe.destroy_publisher(self.camera)
            wait_until(lambda: not self.probe.count_publishers("image"), "the camera to go")
        self.camera = self.probe.advertise("image", kind, reliable)
        self.probe.await_readers(self.camera, readers)

    def next_header(self, stamp_ns=None):
        stamp_ns = 1000 * 10**9 + self.index * STEP_NS if stamp_ns is None else stamp_ns
        return Header(stamp=messages.time_of(stamp_ns), frame_id=f"frame_{self.index}")

    def publish(self, message=None, stamp_ns=None):
        """The next frame, without waiting."""
        message = message or raw(shot(self.index)[0])
        self.header = message.header = self.next_header(stamp_ns)
        self.index += 1
        self.camera.publish(message)
        return message

    def show(self, message=None, stamp_ns=None, topic="masks"):
        """The next frame. Returns what a topic says of it."""
        return self.answer(self.publish(message, stamp_ns), topic)

    def answer(self, message, topic):
        """What a topic says of the last frame, which is sent again if it got lost."""
        for _ in range(ATTEMPTS):
            with suppress(TimeoutError):
                return wait_until(lambda: self.about(topic), topic, RESEND)[-1]
            self.camera.publish(message)
        logs = "\n".join(node.log for node in self.nodes.values())
        raise TimeoutError(f"nothing on {topic} about {self.header.frame_id}\n{logs}")

    def about(self, topic):
        """The messages that carry the last frame's header."""
        return [message for message in self.heard[topic][:] if header_of(message) == self.header]

    def labels(self, message=None, stamp_ns=None):
        return decode_labels(self.show(message, stamp_ns))

    def truth(self):
        return shot(self.index - 1)[1]

    def until(self, condition, frames=300):
        """Shows frames until the condition holds of their labels, and returns those."""
        for _ in range(frames):
            if condition(labels := self.labels()):
                return labels
        raise AssertionError(f"it did not happen within {frames} frames")

    def until_found(self):
        """Shows frames in step with both nodes until the box has a track, and returns its id."""
        self.listen("regions", Image)
        for _ in range(300):
            self.show(topic="regions")
            labels = self.labels()
            if overlap(labels, self.truth()) > 0.5:
                return int(np.bincount(labels[labels > 0]).argmax())
        raise AssertionError("the box was never found")

    def send(self, topic, message):
        """Publishes on one of the tracker's other inputs.

        The first message may go out before the tracker's side has matched, so it is waited for.
        Waiting for each would take a heartbeat of 3 s a time.
        """
        name = f"{self.namespace}/{topic}"
        publisher = next((each for each in self.probe.publishers if each.topic_name == name), None)
        if publisher:
            publisher.publish(message)
            return
        publisher = self.probe.advertise(topic, type(message))
        self.probe.await_readers(publisher)
        publisher.publish(message)
        publisher.wait_for_all_acked()

    def seed_box(self):
        """Starts a track on the box, and returns its id."""
        for _ in range(ATTEMPTS):
            self.show()
            seed = raw(self.truth(), "mono8")
            seed.header = self.header
            self.send("seed", seed)
            for _ in range(3):
                if (labels := self.labels()).any():
                    return int(labels.max())
        raise AssertionError("the seed started no track")

    def reset(self, node="tracker_node"):
        assert self.probe.call(f"{node}/reset", Trigger).success

    def enable(self, node, enabled):
        assert self.probe.call(f"{node}/enable", SetBool, data=enabled).success

    def change(self, node, **transition):
        """Whether a lifecycle transition, given by its label or id, succeeded."""
        wanted = Transition(**transition)
        return self.probe.call(f"{node}/change_state", ChangeState, transition=wanted).success

    def state(self, node):
        return self.probe.call(f"{node}/get_state", GetState).current_state.label

    def set(self, node="tracker_node", **parameters):
        changes = [Parameter(key, value=parameters[key]).to_parameter_msg() for key in parameters]
        [result] = self.probe.call(
            f"{node}/set_parameters", SetParameters, parameters=changes
        ).results
        return result

    def get(self, name, node="tracker_node"):
        [value] = self.probe.call(f"{node}/get_parameters", GetParameters, names=[name]).values
        return parameter_value_to_python(value)

    def await_report(self):
        """A status holds every fault since the last. After this one, none is an earlier test's."""
        self.diagnosis()

    def diagnosis(self, condition=lambda status: True, node="tracker_node", meanwhile=None):
        """The node's first status from now on that meets the condition."""
        heard, name = self.heard["/diagnostics"], f"{self.namespace}/{node}: frames"
        heard.clear()

        def found():
            if meanwhile:
                meanwhile()
                time.sleep(0.05)
            statuses = [status for message in heard[:] for status in message.status]
            return [status for status in statuses if status.name == name and condition(status)]

        return wait_until(found, f"a diagnosis of {node}", 60)[0]
