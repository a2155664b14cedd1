"""Find a bag's calibration, range sensors and TF, and read them in step with its images."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from contour_tracker_ros.geometry.transform_buffer import (
    TransformError,
    frame_name,
)
from contour_tracker_ros.io.bags.reader import TF_TYPES, Bag, stamp_ns
from contour_tracker_ros.io.bags.streams import (
    Moment,
    Nearest,
    Transforms,
    check_connected,
    readable_messages,
)
from contour_tracker_ros.io.messages.calibration import (
    TRANSPORTS,
    Calibration,
    CameraView,
    align_depth,
    camera_info_topic,
    camera_pose,
    is_rectified,
)
from contour_tracker_ros.io.messages.decoding import decode_depth
from contour_tracker_ros.io.messages.lidar import lidar_depth, sweep_time
from contour_tracker_ros.io.ranges import OLDEST_SWEEP, RangeChoice, Rate, Span
from contour_tracker_ros.io.sensors import (
    DEFAULT_FIXED_FRAME,
    DEPTH_TOLERANCE_NS,
    OFF,
    Gaps,
    SensorOptions,
    StoredReadings,
)
from contour_tracker_ros.io.stamps import SECOND

CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
LIDAR_TYPES = {"cloud": "sensor_msgs/msg/PointCloud2", "scan": "sensor_msgs/msg/LaserScan"}
CLOCK = "rosgraph_msgs/msg/Clock"
DEPTH_ENCODINGS = ("16UC1", "mono16", "32FC1")
NOT_DEPTH = {"ir", "infra", "infrared", "amplitude", "confidence"}  # also in a depth camera's names


def is_depth(topic: str, encoding: str) -> bool:
    """Thermal cameras send 16-bit grey too, so there only the topic's name can tell."""
    if "compressedDepth" in encoding:
        return True
    words = set(re.split("[^a-z]+", topic.lower()))
    is_named = "depth" in topic.lower() and not words & NOT_DEPTH
    return is_named and encoding.startswith(DEPTH_ENCODINGS)


class BagSensors:
    """Raises ValueError if a sensor that was asked for cannot be used."""

    def __init__(self, bag: Bag, topic: str, options: SensorOptions) -> None:
        self.bag, self.topic, self.rectified = bag, topic, options.rectified
        self.frame = frame_name(bag.topics[topic].frame_id)
        self.tf_topics = _tf_topics(bag, topic)
        self.notes: dict[str, str] = {}
        self.camera_info = self._choose("calibration", options.camera_info)
        self.depth = self._choose("depth", options.depth)
        self.fixed_frame = self._choose("pose", options.fixed_frame)
        self.depth_info = self.depth and self._sibling(self.depth)
        self.lidars: dict[str, str] = {}  # the topics, by kind
        for kind, wanted in ("cloud", options.cloud), ("scan", options.scan):
            is_worth_a_note = wanted or (not self.depth and bag.topics_of(LIDAR_TYPES[kind]))
            if is_worth_a_note and (name := self._choose(kind, wanted)):
                self.lidars[kind] = name
        self.clock = next((n for n in bag.topics_of(CLOCK) if n.strip("/") == "clock"), None)
        if self.clock:
            self.notes["time"] = f"simulated, since the bag has {self.clock}"

    def _choose(self, sensor: str, wanted: str | None) -> str | None:
        choose: dict[str, Callable[[str | None], tuple[str, str]]]
        choose = {"calibration": self._calibration, "depth": self._depth, "pose": self._pose}
        choose |= {kind: partial(self._lidar, kind) for kind in LIDAR_TYPES}
        try:
            if wanted == OFF:
                raise ValueError("it is turned off")
            if sensor != "calibration" and not self.camera_info:
                raise ValueError("it needs a calibration")
            name, self.notes[sensor] = choose[sensor](wanted)
            return name
        except ValueError as error:
            if wanted not in (None, OFF):
                raise ValueError(f"the {sensor} in {self.bag.path} is unusable: {error}") from error
            self.notes[sensor] = f"none, since {error}"
            return None

    def _calibration(self, wanted: str | None) -> tuple[str, str]:
        known = self.bag.topics_of(CAMERA_INFO)
        name = _find(wanted or camera_info_topic(self.topic), known, "--camera-info")
        rectified, cause = is_rectified(self.topic, self.rectified), "its messages are damaged"
        for _, message in readable_messages(self.bag, [name]):
            try:
                Calibration.from_message(message, rectified)
                return name, f"{name}, for {'rectified' if rectified else 'raw'} images"
            except ValueError as error:
                cause = str(error)
        raise ValueError(f"on {name}, {cause}")

    def _depth(self, wanted: str | None) -> tuple[str, str]:
        name = _find(wanted, self.bag.image_topics(), "--depth") if wanted else self._likely_depth()
        if not self.bag.topics[name].encoding.startswith(DEPTH_ENCODINGS):
            raise ValueError(f"{name} is {self.bag.topics[name].encoding}, which is not depth")
        frame = frame_name(self.bag.topics[name].frame_id)
        if frame.isdecimal():  # RealSense Viewer keeps a format version there
            raise ValueError(f"{name} names no frame, and RealSense Viewer does not align depth")
        if frame == self.frame or not (frame and self.frame):
            return name, name
        try:
            if not self._sibling(name):
                raise ValueError(f"there is no {camera_info_topic(name)} of its own")
            check_connected(self.bag, self.tf_topics, self.frame, frame)
        except ValueError as error:
            raise ValueError(
                f"{name} is not aligned to the images, and cannot be registered: {error}; record "
                "the aligned topic, which on a RealSense is aligned_depth_to_color/image_raw"
            ) from error
        return name, f"{name}, registered from {frame}"

    def _likely_depth(self) -> str:
        """One in the images' frame, then the nearest by name, then a raw one."""

        def merit(name: str) -> tuple[bool, int, bool]:
            is_aligned = frame_name(self.bag.topics[name].frame_id) == self.frame
            return is_aligned, _kinship(name, self.topic), name.split("/")[-1] not in TRANSPORTS

        names = [n for n in self.bag.image_topics() if is_depth(n, self.bag.topics[n].encoding)]
        best = [name for name in names if merit(name) == max(map(merit, names))]
        if not best:
            raise ValueError("the bag has no depth topic")
        if len({camera_info_topic(name) for name in best}) > 1:
            raise ValueError(f"several topics fit; choose with --depth: {', '.join(best)}")
        if not (self.frame and self.bag.topics[best[0]].frame_id):
            raise ValueError(f"no frame id says that {best[0]} is aligned; if it is, use --depth")
        return max(best, key=lambda name: is_rectified(name) == is_rectified(self.topic))

    def _lidar(self, kind: str, wanted: str | None) -> tuple[str, str]:
        """It must be named, since a bag's clouds and scans may as well be maps or obstacles."""
        known = self.bag.topics_of(LIDAR_TYPES[kind])
        if not wanted:
            raise ValueError(f"it was not asked for; choose with --{kind}: {', '.join(known)}")
        name = _find(wanted, known, f"--{kind}")
        for _, message in readable_messages(self.bag, [name]):
            if (frame := frame_name(message.header.frame_id)) != self.frame:
                check_connected(self.bag, self.tf_topics, self.frame, frame)
            return name, f"{name}, projected from {frame}"
        raise ValueError(f"the messages on {name} are damaged")

    def _pose(self, wanted: str | None) -> tuple[str, str]:
        name = frame_name(wanted or DEFAULT_FIXED_FRAME)
        try:
            check_connected(self.bag, self.tf_topics, name, self.frame)
        except TransformError as error:
            raise ValueError(f"{error}; choose with --fixed-frame") from error
        return name, f"{self.frame} in {name}, from {' and '.join(self.tf_topics)}"

    def _sibling(self, topic: str) -> str | None:
        """Depth that lies beside the images shares their topic, which says nothing of it."""
        name = camera_info_topic(topic)
        is_own = name in self.bag.topics_of(CAMERA_INFO) and name != self.camera_info
        return name if is_own else None


class BagSensorReader:
    """One pass through the bag."""

    def __init__(self, sensors: BagSensors, gaps: Gaps) -> None:
        self._sensors, self._gaps = sensors, gaps
        self._info = Nearest(sensors.bag, sensors.camera_info)
        self._depth = Nearest(sensors.bag, sensors.depth)
        self._depth_info = Nearest(sensors.bag, sensors.depth_info)
        self._lidars = {
            kind: Nearest(sensors.bag, topic, lambda each: round(sweep_time(each) * SECOND))
            for kind, topic in sensors.lidars.items()
        }
        self._used: dict[str, Any] = {}  # each lidar's last message
        self._frames, self._choice = Rate(), RangeChoice()
        needs_tf = sensors.depth or sensors.lidars or sensors.fixed_frame
        self._transforms = Transforms(sensors.bag, sensors.tf_topics if needs_tf else [])

    def read(
        self, moment: Moment, frame_id: str, time: float, size: tuple[int, int]
    ) -> StoredReadings:
        sensors = self._sensors
        camera = pose = None
        if sensors.camera_info:
            with self._gaps.reading("calibration", time):
                rectified = is_rectified(sensors.topic, sensors.rectified)
                calibration = Calibration.from_message(self._info.to(moment), rectified)
                camera = calibration.camera_for(size)
        if camera is None:
            return StoredReadings()
        view, stamp = CameraView(frame_id, size, calibration), moment.stamp_ns / SECOND
        self._frames.add(stamp)
        depths: dict[str, np.ndarray | None] = {}
        for kind in ["depth"] * bool(sensors.depth) + [*sensors.lidars]:
            depths[kind] = None
            with self._gaps.reading(kind, time):
                read = self._read_depth if kind == "depth" else partial(self._read_lidar, kind)
                depths[kind] = read(moment, view)
        if sensors.fixed_frame:
            with self._gaps.reading("pose", time):
                buffer = self._transforms.until(sensors.fixed_frame, frame_id, moment)
                pose = camera_pose(view, buffer, sensors.fixed_frame, stamp)
        return StoredReadings(camera, self._choice.choose(time, depths.items()), pose, view.offset)

    def _read_lidar(self, kind: str, moment: Moment, image: CameraView) -> np.ndarray:
        message, stamp = self._lidars[kind].to(moment), moment.stamp_ns / SECOND
        offset, topic = sweep_time(message) - stamp, self._sensors.lidars[kind]
        if message is self._used.get(kind) or not Span.of_lidar(self._frames.period).holds(offset):
            raise ValueError(f"the nearest message on {topic} is {abs(offset):.3f} s away")
        self._used[kind] = message
        source, fixed = message.header.frame_id, self._sensors.fixed_frame or ""
        buffer = self._transforms.until(image.frame_id, source, moment)
        if fixed:
            self._transforms.until(fixed, source, moment, ahead=max(offset, 0) + OLDEST_SWEEP)
        return lidar_depth(message, image, buffer, fixed, stamp)

    def _read_depth(self, moment: Moment, image: CameraView) -> np.ndarray:
        message, topic = self._depth.to(moment), self._sensors.depth or ""
        if (offset := abs(stamp_ns(message) - moment.stamp_ns)) > DEPTH_TOLERANCE_NS:
            raise ValueError(f"the nearest message on {topic} is {offset / SECOND:.3f} s away")
        metres, calibration = decode_depth(message), None
        with suppress(ValueError):  # aligned depth does without
            calibration = Calibration.from_message(self._depth_info.to(moment), is_rectified(topic))
        view = CameraView(message.header.frame_id, (metres.shape[1], metres.shape[0]), calibration)
        buffer = self._transforms.until(image.frame_id, view.frame_id, moment)
        return align_depth(metres, view, image, buffer, moment.stamp_ns / SECOND)


def _find(wanted: str, known: list[str], option: str) -> str:
    for name in known:
        if name.strip("/") == wanted.strip("/"):
            return name
    choices = f"; choose with {option}: {', '.join(known)}" if known else ""
    raise ValueError(f"the bag has no {wanted}{choices}")


def _kinship(first: str, second: str) -> int:
    return len(os.path.commonprefix([first.strip("/").split("/"), second.strip("/").split("/")]))


def _tf_topics(bag: Bag, image_topic: str) -> list[str]:
    """In a fleet's bag, each robot has its own in its namespace."""
    names = [n for n in bag.topics_of(*TF_TYPES) if n.split("/")[-1] in ("tf", "tf_static")]
    path = f"/{image_topic.lstrip('/')}"
    own = [name for name in names if path.startswith(f"/{name.lstrip('/')}".rpartition("tf")[0])]
    return own or names
