"""Write the bags that a robot with a depth camera records."""

import itertools

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import get_types_from_msg
from scipy.spatial.transform import Rotation

from bag_writing import ROS1, ROS2, image_message

TF = "tf2_msgs/msg/TFMessage"
ROS1.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
START = 1_700_000_000 * 10**9
COLOUR, DEPTH = "camera_color_optical_frame", "camera_depth_optical_frame"
IMAGE, ALIGNED = "/camera/color/image_raw", "/camera/aligned_depth_to_color/image_raw"
UNALIGNED = "/camera/depth/image_rect_raw"
# The optical frame in a body frame, which has x ahead and z up.
OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])


def shifted(x=0.0, y=0.0, z=0.0):
    pose = np.eye(4)
    pose[:3, 3] = x, y, z
    return pose


def rvl(pixels):
    """The body of a compressedDepth message, after its twelve bytes of header."""
    numbers, last = [], 0
    runs = [list(run) for _, run in itertools.groupby(pixels.ravel().tolist(), bool)]
    runs = [[]] * bool(runs[0][0]) + runs
    for holes, values in itertools.zip_longest(runs[::2], runs[1::2], fillvalue=[]):
        numbers += len(holes), len(values)
        for value in values:
            numbers.append(2 * (value - last) if value >= last else 2 * (last - value) - 1)
            last = value
    nibbles = []
    for number in numbers:
        while number > 7:
            nibbles.append(number % 8 + 8)
            number //= 8
        nibbles.append(number)
    words = np.reshape(nibbles + [0] * (-len(nibbles) % 8), (-1, 8)) @ 16 ** np.arange(8)[::-1]
    return np.r_[pixels.shape[::-1], words].astype("<u4").tobytes()


class Recording:
    """Times are seconds from START. `delay` is how long after its stamp a message is recorded."""

    def __init__(self, kind="mcap"):
        self.kind, self.store = kind, ROS1 if kind == "ros1" else ROS2
        self.messages = []
        self.clock_offset = 0.0  # of the recorder, for stamps that start anew

    def image(self, topic, time, pixels, frame=COLOUR, encoding=None, matrix=None, delay=0.0):
        """With a matrix, its camera_info too."""
        message = image_message(self.store, pixels, START + round(time * 1e9), encoding=encoding)
        message.header.frame_id = frame
        self._add(topic, time + delay, message)
        if matrix is not None:
            projection = np.hstack([matrix, np.zeros((3, 1))])
            arrays = [
                np.ravel(each).astype(float) for each in ([0] * 5, matrix, np.eye(3), projection)
            ]
            roi = self._new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
            fields = message.header, *pixels.shape[:2], "plumb_bob", *arrays, 0, 0, roi
            info = self._new("sensor_msgs/CameraInfo", *fields)
            self._add(f"{topic.rpartition('/')[0]}/camera_info", time + delay, info)

    def packed(self, topic, time, text, data, frame=COLOUR):
        fields = self._header(time, frame), text, np.frombuffer(data, np.uint8)
        self._add(topic, time, self._new("sensor_msgs/CompressedImage", *fields))

    def change(self, topic, **fields):
        for message in (each for _, name, each in self.messages if name == topic):
            vars(message).update(fields)

    def transform(self, topic, time, parent, child, pose, delay=0.0):
        header = self._header(time, parent)
        translation = self._new("geometry_msgs/Vector3", *pose[:3, 3])
        quaternion = Rotation.from_matrix(np.array(pose[:3, :3])).as_quat()
        rotation = self._new("geometry_msgs/Quaternion", *quaternion)
        transform = self._new("geometry_msgs/Transform", translation, rotation)
        stamped = self._new("geometry_msgs/TransformStamped", header, child, transform)
        self._add(topic, time + delay, self.store.types[TF]([stamped]))

    def lidar(self, topic, time, distance, kind):
        """A `cloud` or a `scan` of a wall straight ahead."""
        header, angles = self._header(time, "lidar"), np.linspace(-0.5, 0.5, 101)
        if kind == "scan":
            ranges = np.float32(distance / np.cos(angles))
            fields = header, -0.5, 0.5, 0.01, 0.0, 0.1, 0.1, 30.0, ranges, ranges[:0]
            self._add(topic, time, self._new("sensor_msgs/LaserScan", *fields))
            return
        points = np.float32([(distance, distance * np.tan(each), 0) for each in angles])
        xyz = [self._new("sensor_msgs/PointField", n, 4 * k, 7, 1) for k, n in enumerate("xyz")]
        fields = header, 1, 101, xyz, False, 12, 1212, points.view(np.uint8).ravel(), True
        self._add(topic, time, self._new("sensor_msgs/PointCloud2", *fields))

    def clock(self, time):
        self._add("/clock", time, self._new("rosgraph_msgs/Clock", self._header(time, "").stamp))

    def write(self, path, interleaved=True):
        if self.kind == "ros1":
            path = path.with_suffix(".bag")
            writer, serialise = rosbag1.Writer(path), self.store.serialize_ros1
        else:
            plugin = rosbag2.StoragePlugin[self.kind.upper()]
            writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
            serialise = self.store.serialize_cdr
        connections = {}
        with writer:
            for time, topic, message in sorted(self.messages, key=lambda m: m[not interleaved]):
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=self.store)
                writer.write(connections[topic], time, serialise(message, kind))
        return path

    def _header(self, time, frame):
        header = image_message(self.store, np.zeros((1, 1)), START + round(time * 1e9)).header
        header.frame_id = frame
        return header

    def _add(self, topic, time, message):
        self.messages.append((START + round((time + self.clock_offset) * 1e9), topic, message))

    def _new(self, kind, *fields):
        return self.store.types[kind.replace("/", "/msg/")](*fields)
