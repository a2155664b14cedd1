"""Find a bag's calibration, range sensors and TF, and read them in step with its images."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from contour_tracker_ros.geometry.camera_frame import CameraFrame
from contour_tracker_ros.geometry.registration import in_metres, is_like_depth
from contour_tracker_ros.geometry.transform_buffer import TransformError, frame_name
from contour_tracker_ros.io.bags.reader import IMAGE_TYPES, TF_TYPES, Bag
from contour_tracker_ros.io.bags.streams import Moment, Nearest, Transforms
from contour_tracker_ros.io.files.calibration import read_calibration
from contour_tracker_ros.io.messages.calibration import (
    Calibration,
    CameraView,
    align_depth,
    base_topic,
    camera_info_topic,
    is_rectified,
)
from contour_tracker_ros.io.messages.decoding import decode_depth
from contour_tracker_ros.io.messages.lidar import lidar_depth, sweep_time
from contour_tracker_ros.io.ranges import OLDEST_SWEEP, RangeChoice, Rate, Span
from contour_tracker_ros.io.sensors import (
    DEFAULT_FIXED_FRAME,
    OFF,
    Gaps,
    SensorOptions,
    StoredReadings,
)
from contour_tracker_ros.io.stamps import SECOND

TYPES = {  # by the option that names such a topic
    "depth": IMAGE_TYPES,
    "camera-info": ("sensor_msgs/msg/CameraInfo",),
    "cloud": ("sensor_msgs/msg/PointCloud2",),
    "scan": ("sensor_msgs/msg/LaserScan",),
}
CLOCK = "rosgraph_msgs/msg/Clock"
NOT_DEPTH = "(?<![a-z])(ir|infra|infrared|amplitude|confidence|disparity|thermal)(?![a-z])"
SAMPLES = 8  # messages that a topic is judged by, since a sensor may start with blank ones


def choose_camera(bag: Bag, wanted: str | None) -> str:
    """The wanted image topic, or else the only one that is neither depth nor a transport of it."""
    names, depths = bag.image_topics(), [] if wanted else _depth_topics(bag)
    cameras = [n for n in names if base_topic(n) not in map(base_topic, depths)]
    cameras = [n for n in cameras if not bag.topics[n].encoding.startswith("32F")]
    if names and not (wanted or cameras):
        listed = ", ".join(names)
        raise ValueError(f"{bag.path} has only depth ({listed}), and no colour or grey images")
    return bag.choose_topic(wanted, cameras, "colour or grey", "--topic")


def _depth_topics(bag: Bag) -> list[str]:
    """Thermal and infrared cameras send 16-bit grey too, so a name or the values must tell."""
    encodings = {name: bag.topics[name].encoding for name in bag.image_topics()}
    grey = {n: e for n, e in encodings.items() if e.startswith(("16UC1", "32FC1", "mono16"))}
    frames = {bag.topics[name].frame_id for name in encodings.keys() - grey}  # of the cameras

    def is_depth(name: str) -> bool:
        if "compressedDepth" in grey[name] or re.search(NOT_DEPTH, name.lower()):
            return "compressedDepth" in grey[name]
        may_be = bag.topics[name].frame_id in frames or (frames and "mono16" not in grey[name])
        return "depth" in name.lower() or any(
            map(is_like_depth, _samples(bag, name) if may_be else ())
        )

    return list(filter(is_depth, grey))


def _samples(bag: Bag, topic: str) -> Iterator[np.ndarray]:
    """Those of the first messages that decode as depth."""
    for _, message in islice(bag.messages(topic), SAMPLES):
        with suppress(ValueError):
            yield decode_depth(message)


class BagSensors:
    """Raises ValueError if a sensor that was asked for cannot be used."""

    def __init__(self, bag: Bag, topic: str, options: SensorOptions) -> None:
        self.bag, self.topic, self.options = bag, topic, options
        self.rectified = is_rectified(topic, options.rectified)
        self.frame = frame_name(options.optical_frame or bag.topics[topic].frame_id)
        self.tf_topics = _tf_topics(bag, topic)
        self.notes: dict[str, str] = {}
        self.saved: Calibration | None = None  # from a file, in place of a topic
        self.camera_info = self._choose("calibration", options.camera or options.camera_info)
        self.depth = self._choose("depth", options.depth)
        self.fixed_frame = self._choose("pose", options.fixed_frame)
        self.depth_info = self.depth and self._sibling(self.depth)
        self.ranges = {"depth": self.depth} if self.depth else {}  # the topics, by kind
        for kind, wanted in ("cloud", options.cloud), ("scan", options.scan):
            is_worth_a_note = wanted or (not self.depth and bag.topics_of(*TYPES[kind]))
            if is_worth_a_note and (name := self._choose(kind, wanted)):
                self.ranges[kind] = name
        self.clock = next((n for n in bag.topics_of(CLOCK) if n.strip("/") == "clock"), None)
        if self.clock:
            self.notes["time"] = f"simulated, since the bag has {self.clock}"

    def calibration_in(self, message: Any, rectified: bool) -> Calibration:
        return Calibration.from_message(message, rectified, bool(self.options.cropped))

    def frame_of(self, named: str) -> str:
        """A message that names the images' frame is in their optical one."""
        is_theirs = frame_name(named) == frame_name(self.bag.topics[self.topic].frame_id)
        return self.frame if is_theirs else frame_name(named)

    def _choose(self, sensor: str, wanted: Any) -> str | None:
        choose = {"calibration": self._calibration, "depth": self._depth, "pose": self._pose}
        try:
            if wanted == OFF:
                raise ValueError("it is turned off")
            if sensor != "calibration" and not self.camera_info:
                raise ValueError("it needs a calibration")
            name, self.notes[sensor] = choose.get(sensor, partial(self._lidar, sensor))(wanted)
            return name
        except ValueError as error:
            if wanted not in (None, OFF):
                raise ValueError(f"the {sensor} in {self.bag.path} is unusable: {error}") from error
            self.notes[sensor] = f"none, since {error}"
            return None

    def _calibration(self, wanted: str | None) -> tuple[str, str]:
        kind, options = "rectified" if self.rectified else "raw", self.options
        if options.camera:
            self.saved = read_calibration(options.camera, self.rectified, bool(options.cropped))
            return str(options.camera.resolve()), f"{options.camera}, for {kind} images"
        name = self._find(wanted or camera_info_topic(self.topic), "camera-info")
        cause = "its messages are damaged"
        for _, message in self.bag.messages(name):
            try:
                calibration = self.calibration_in(message, self.rectified)
                calibration.camera_for(calibration.size)
                return name, f"{name}, for {kind} images"
            except ValueError as error:
                cause = str(error)
        raise ValueError(f"on {name}, {cause}")

    def _depth(self, wanted: str | None) -> tuple[str, str]:
        name = self._find(wanted, "depth") if wanted else self._likely_depth()
        encoding, frame = (
            self.bag.topics[name].encoding,
            self.frame_of(self.bag.topics[name].frame_id),
        )
        if next(_samples(self.bag, name), None) is None:
            raise ValueError(f"{name} is {encoding}, which is not depth, or is empty or damaged")
        if frame.isdecimal():  # RealSense Viewer keeps a format version there
            raise ValueError(f"{name} names no frame, and RealSense Viewer does not align depth")
        note = name + ", which ends at its publisher's depth_max" * ("compressedDepth" in encoding)
        if frame == self.frame or not (frame and self.frame):
            return name, note
        try:
            if not self._sibling(name):
                raise ValueError(f"there is no {camera_info_topic(name)} of its own")
            self._check_connected(self.frame, frame)
        except ValueError as error:
            raise ValueError(
                f"{name} is not aligned to the images, and cannot be registered: {error}; record "
                "the aligned topic, which on a RealSense is aligned_depth_to_color/image_raw"
            ) from error
        return name, f"{note}, registered from {frame}"

    def _likely_depth(self) -> str:
        """One that decodes, then one in the images' frame, the nearest by name, and a raw one."""

        def merit(name: str) -> tuple[bool, bool, int, bool]:
            decodes = next(_samples(self.bag, name), None) is not None
            is_aligned = self.frame_of(self.bag.topics[name].frame_id) == self.frame
            return decodes, is_aligned, _kinship(name, self.topic), name == base_topic(name)

        merits = {name: merit(name) for name in _depth_topics(self.bag) if name != self.topic}
        best = [name for name in merits if merits[name] == max(merits.values())]
        if not best:
            raise ValueError("no topic has the name or the values of depth; name one with --depth")
        if len({camera_info_topic(name) for name in best}) > 1:
            raise ValueError(f"several topics fit; choose with --depth: {', '.join(best)}")
        if not (self.frame and self.bag.topics[best[0]].frame_id):
            raise ValueError(f"no frame id says that {best[0]} is aligned; if it is, use --depth")
        return max(best, key=lambda name: is_rectified(name) == is_rectified(self.topic))

    def _lidar(self, kind: str, wanted: str | None) -> tuple[str, str]:
        """It must be named, since a bag's clouds and scans may as well be maps or obstacles."""
        if not wanted:
            known = ", ".join(self.bag.topics_of(*TYPES[kind]))
            raise ValueError(f"it was not asked for; choose with --{kind}: {known}")
        name = self._find(wanted, kind)
        for _, message in self.bag.messages(name):
            if (frame := frame_name(message.header.frame_id)) != self.frame:
                self._check_connected(self.frame, frame)
            return name, f"{name}, projected from {frame}"
        raise ValueError(f"the messages on {name} are damaged")

    def _pose(self, wanted: str | None) -> tuple[str, str]:
        name = frame_name(wanted or DEFAULT_FIXED_FRAME)
        try:
            self._check_connected(name, self.frame)
        except TransformError as error:
            raise ValueError(f"{error}; choose with --fixed-frame or --optical-frame") from error
        return name, f"{self.frame} in {name}, from {' and '.join(self.tf_topics)}"

    def _find(self, wanted: str, option: str) -> str:
        name = next((n for n in self.bag.topics if n.strip("/") == wanted.strip("/")), "")
        topic, known = self.bag.topics.get(name), self.bag.topics_of(*TYPES[option])
        if name in known:
            return name
        problem = f"{name} has no messages" if topic else f"the bag has no {wanted}"
        if topic and topic.count:
            right = [f", which goes with --{each}" for each in TYPES if topic.type in TYPES[each]]
            problem = f"{name} has the type {topic.type}{''.join(right)}"
        raise ValueError(problem + f"; choose with --{option}: {', '.join(known)}" * bool(known))

    def _check_connected(self, target: str, source: str) -> None:
        if not self.tf_topics:
            raise ValueError("the bag has no TF on tf or tf_static")
        Transforms(self.bag, self.tf_topics).check_connected(target, source)

    def _sibling(self, topic: str) -> str | None:
        """Depth that lies beside the images shares their topic, which says nothing of it."""
        name = camera_info_topic(topic)
        is_shared = name == (camera_info_topic(self.topic) if self.saved else self.camera_info)
        return name if name in self.bag.topics_of(*TYPES["camera-info"]) and not is_shared else None


class BagSensorReader:
    """One pass through the bag."""

    def __init__(self, sensors: BagSensors, gaps: Gaps) -> None:
        self._sensors, self._options, self._gaps = sensors, sensors.options, gaps
        self._info = Nearest(sensors.bag, sensors.camera_info)
        self._depth_info = Nearest(sensors.bag, sensors.depth_info)
        self._ranges = {kind: Nearest(sensors.bag, name) for kind, name in sensors.ranges.items()}
        self._used: dict[str, Any] = {}  # each lidar's last message
        period = sensors.bag.duration / sensors.bag.topics[sensors.topic].count
        self._frames, self._choice = Rate(period), RangeChoice()
        self._fixed = sensors.fixed_frame or ""
        self._tf = Transforms(sensors.bag, sensors.tf_topics if self._ranges or self._fixed else [])
        self._frame = CameraFrame(sensors.topic, self._options.camera_axes or "auto")

    def read(self, moment: Moment, name: str, time: float, size: tuple[int, int]) -> StoredReadings:
        """`name` is the image's frame id."""
        sensors, camera, pose = self._sensors, None, None
        if sensors.camera_info:
            with self._gaps.reading("calibration", time):
                calibration = sensors.saved or sensors.calibration_in(
                    self._info.to(moment), sensors.rectified
                )
                camera = calibration.camera_for(size)
        if camera is None:
            return StoredReadings()
        frame, stamp = sensors.frame_of(name), moment.stamp_ns / SECOND
        transforms = self._tf.until(self._fixed or frame, frame, moment)
        mount = self._frame.mount(frame, calibration.pose_in_pair(frame), transforms)
        view, depths = CameraView(frame, size, calibration, mount), dict.fromkeys(self._ranges)
        self._frames.add(stamp)
        for kind in depths:
            with self._gaps.reading(kind, time):
                depths[kind] = self._read_ranges(kind, moment, view)
        depth = self._choice.choose(time, depths.items())
        if self._fixed:
            with self._gaps.reading("pose", time):
                found = view.pose(transforms, self._fixed, stamp)
                ranges, depth = depth, None  # they are of no use while the axes are in doubt
                if not self._frame.confirm(frame, transforms, found, camera, size, ranges):
                    return self.read(moment, name, time, size)
                depth, pose = ranges, found
        return StoredReadings(camera, depth, pose, mount[:3, 3])

    def _read_ranges(self, kind: str, moment: Moment, image: CameraView) -> np.ndarray:
        sensors, options, message = self._sensors, self._options, self._ranges[kind].to(moment)
        topic, frame = sensors.ranges[kind], sensors.frame_of(message.header.frame_id)
        then, now, period = sweep_time(message), moment.stamp_ns / SECOND, self._frames.period
        is_lidar, advice = kind != "depth", ", which is over --depth-tolerance" * (kind == "depth")
        span = Span.of_lidar(period) if is_lidar else Span.of_depth(options.depth_tolerance, period)
        if message is self._used.get(kind) or not span.holds(round(then - now, 6)):
            raise ValueError(
                f"the nearest message on {topic} is {abs(then - now):.3f} s away{advice}"
            )
        ahead = max(then - now, 0) + OLDEST_SWEEP * is_lidar
        transforms = self._tf.until(self._fixed or image.frame_id, frame, moment, ahead)
        if is_lidar:
            self._used[kind] = message
            return lidar_depth(message, image, transforms, self._fixed, now)
        depth, calibration = decode_depth(message, options.depth_scale), None
        with suppress(ValueError):  # aligned depth does without
            is_told = options.rectified == "true" and frame == image.frame_id
            calibration = sensors.calibration_in(
                self._depth_info.to(moment), is_told or is_rectified(topic)
            )
        view = CameraView(frame, (depth.shape[1], depth.shape[0]), calibration)
        return in_metres(align_depth(depth, view, image, transforms, then, now, self._fixed))


def _kinship(first: str, second: str) -> int:
    return len(os.path.commonprefix([first.strip("/").split("/"), second.strip("/").split("/")]))


def _tf_topics(bag: Bag, image_topic: str) -> list[str]:
    """In a fleet's bag, each robot has its own in its namespace."""
    names = [n for n in bag.topics_of(*TF_TYPES) if n.split("/")[-1] in ("tf", "tf_static")]
    path = f"/{image_topic.lstrip('/')}"
    own = [name for name in names if path.startswith(f"/{name.lstrip('/')}".rpartition("tf")[0])]
    return own or names
