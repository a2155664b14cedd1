"""Write small bags of every kind for the tests."""

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)
KINDS = ("sqlite3", "mcap", "ros1")


def image_message(store, image, stamp_ns, codec=None, encoding=None):
    types = store.types
    stamp = types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
    header = types["std_msgs/msg/Header"](*([0] if store is ROS1 else []), stamp, "optical")
    encoding = encoding or f"{'bgr' if image.ndim == 3 else 'mono'}{8 * image.itemsize}"
    if codec:
        data = cv2.imencode(f".{codec}", image)[1].ravel()
        return types["sensor_msgs/msg/CompressedImage"](header, f"{encoding}; {codec}", data)
    data = np.frombuffer(image.tobytes(), np.uint8)
    return types["sensor_msgs/msg/Image"](
        header, *image.shape[:2], encoding, 0, image[0].nbytes, data
    )


def write_bag(path, topics, kind="sqlite3", codec=None, compression=None, encodings=None):
    """`topics` maps a name to (stamp in ns, image) pairs; bytes are written as they are."""
    if kind == "ros1":
        path, store, serialise = path.with_name(path.name + ".bag"), ROS1, ROS1.serialize_ros1
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
            writer.chunk_threshold = 10_000
    else:
        store, serialise = ROS2, ROS2.serialize_cdr
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[kind.upper()])
        if compression:
            mode = rosbag2.CompressionMode[compression]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    kind_of_image = f"sensor_msgs/msg/{'Compressed' if codec else ''}Image"
    with writer:
        for topic, frames in topics.items():
            connection = writer.add_connection(topic, kind_of_image, typestore=store)
            for index, (stamp_ns, image) in enumerate(frames):
                if not isinstance(image, bytes):
                    encoding = (encodings or {}).get(topic)
                    message = image_message(store, image, stamp_ns, codec, encoding)
                    image = serialise(message, kind_of_image)
                # The time of recording is not the header's stamp.
                writer.write(connection, 10**12 + index * 40_000_000, image)
    return path
