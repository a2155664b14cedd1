"""One frame's messages for a written bag: the nodes' topics, and the camera's for a viewer.

They are built with rosbags, so that writing needs no ROS. `markers` is left out, because
Marker's layout differs between distributions.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import cv2
import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from contour_tracker_ros.geometry.camera import Camera
from contour_tracker_ros.geometry.transforms import quaternion_of
from contour_tracker_ros.io.drawing import draw_memory
from contour_tracker_ros.io.records import full_covariance, status_values
from contour_tracker_ros.io.static_mask import static_mask
from contour_tracker_ros.io.step import Step
from contour_tracker_ros.result import Track, Vector

JPEG_QUALITY = 80
_NO_ROTATION = 0.0, 0.0, 0.0, 1.0
# rosbags knows only the core packages. These are the fields of vision_msgs 4.
_VISION_MSGS = {
    "Point2D": "float64 x; float64 y",
    "Pose2D": "Point2D position; float64 theta",
    "BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
    "BoundingBox3D": "geometry_msgs/Pose center; geometry_msgs/Vector3 size",
    "ObjectHypothesis": "string class_id; float64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; "
    "geometry_msgs/PoseWithCovariance pose",
    "Detection2D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; "
    "BoundingBox2D bbox; string id",
    "Detection3D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; "
    "BoundingBox3D bbox; string id",
    "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
    "Detection3DArray": "std_msgs/Header header; Detection3D[] detections",
}

Messages = Iterator[tuple[str, Any]]  # each with its topic


@cache
def message_types() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, fields in _VISION_MSGS.items():
        store.register(get_types_from_msg(fields.replace("; ", "\n"), f"vision_msgs/msg/{name}"))
    return store


def step_messages(step: Step, overlay: np.ndarray) -> Messages:
    stamp = _new("builtin_interfaces/Time", *divmod(step.source.stamp_ns, 10**9))
    header = _new("std_msgs/Header", stamp, step.source.frame_id)
    yield from _metric_messages(step, header)
    if step.source.camera:
        yield "/camera_info", _camera_info(header, step.source.camera, step.image)
    yield "/image/compressed", _jpeg(header, step.image)
    yield "/overlay/compressed", _jpeg(header, overlay)
    labels, tracks = step.result.labels, step.result.tracks
    for topic, pixels in (
        ("/regions", step.regions),
        ("/shapes", step.shapes),
        ("/masks", labels),
        ("/static_mask", static_mask(labels, step.ignored)),
        ("/shape_memory/image", draw_memory(step.remembered)),
    ):
        if pixels is not None:
            yield topic, _image(header, pixels)
    for track in tracks:
        for polygon in track.polygons:
            yield "/contours", _contour(header, polygon, track.id)
    statuses = [_status(track) for track in tracks]
    yield "/shape_memory", _new("diagnostic_msgs/DiagnosticArray", header, statuses)
    detections = [_detection(header, track) for track in tracks]
    yield "/detections", _new("vision_msgs/Detection2DArray", header, detections)


def _metric_messages(step: Step, image_header: Any) -> Messages:
    result, header, located = step.result, image_header, step.result.located
    if result.pose is not None:
        header = _new("std_msgs/Header", header.stamp, step.fixed_frame)
        rotation = quaternion_of(result.pose)
        camera = _transform(header, image_header.frame_id, result.pose[:3, 3], rotation)
        # Every viewer can draw a frame, while Rerun draws neither detections nor odometry.
        movers = [_transform(header, _frame(each), each.position, _NO_ROTATION) for each in located]
        yield "/tf", _new("tf2_msgs/TFMessage", [camera, *movers])
    for track in located:
        yield "/motions", _motion(header, track)
    if result.is_complete:
        detections = [_detection_3d(header, track) for track in located]
        yield "/detections_3d", _new("vision_msgs/Detection3DArray", header, detections)


def _new(kind: str, *fields: Any) -> Any:
    return message_types().types[kind.replace("/", "/msg/")](*fields)


def _image(header: Any, pixels: np.ndarray) -> Any:
    encoding = "bgr8" if pixels.ndim == 3 else f"mono{8 * pixels.itemsize}"
    rows = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<"))
    rows = rows.reshape(len(pixels), -1).view(np.uint8)
    layout = *pixels.shape[:2], encoding, 0, rows.shape[1]
    return _new("sensor_msgs/Image", header, *layout, rows.ravel())


def _jpeg(header: Any, image: np.ndarray) -> Any:
    data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].ravel()
    return _new("sensor_msgs/CompressedImage", header, "bgr8; jpeg compressed bgr8", data)


def _camera_info(header: Any, camera: Camera, image: np.ndarray) -> Any:
    matrix = np.asarray(camera.matrix, float)
    distortion = np.array(camera.distortion if len(camera.distortion) else np.zeros(5), float)
    matrices = matrix.ravel(), np.eye(3).ravel(), (matrix @ np.eye(3, 4)).ravel()
    whole_image = 0, 0, _new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    lens = camera.model, distortion, *matrices
    return _new("sensor_msgs/CameraInfo", header, *image.shape[:2], *lens, *whole_image)


def _transform(header: Any, child: str, position: Any, quaternion: Any) -> Any:
    translation = _new("geometry_msgs/Vector3", *position)
    rotation = _new("geometry_msgs/Quaternion", *quaternion)
    transform = _new("geometry_msgs/Transform", translation, rotation)
    return _new("geometry_msgs/TransformStamped", header, child, transform)


def _frame(track: Track) -> str:
    return f"track_{track.id}"


def _contour(header: Any, polygon: np.ndarray, track_id: int) -> Any:
    points = [_new("geometry_msgs/Point32", x, y, 0.0) for x, y in polygon.tolist()]
    instance = _new(
        "geometry_msgs/PolygonInstance", _new("geometry_msgs/Polygon", points), track_id
    )
    return _new("geometry_msgs/PolygonInstanceStamped", header, instance)


def _status(track: Track) -> Any:
    values = [_new("diagnostic_msgs/KeyValue", *pair) for pair in status_values(track).items()]
    return _new("diagnostic_msgs/DiagnosticStatus", 0, f"track {track.id}", track.state, "", values)


def _detection(header: Any, track: Track) -> Any:
    x, y, width, height = track.box
    point = _new("vision_msgs/Point2D", x + width / 2, y + height / 2)
    box = _new("vision_msgs/BoundingBox2D", _new("vision_msgs/Pose2D", point, 0.0), width, height)
    results = _results(track, _pose((0.0, 0.0, 0.0), np.zeros(36)))
    return _new("vision_msgs/Detection2D", header, results, box, str(track.id))


def _detection_3d(header: Any, track: Track) -> Any:
    pose = _pose(track.position, full_covariance(track.position_covariance))
    box = _new("vision_msgs/BoundingBox3D", pose.pose, _vector(track.size))
    return _new("vision_msgs/Detection3D", header, _results(track, pose), box, str(track.id))


def _motion(header: Any, track: Track) -> Any:
    twist = _new("geometry_msgs/Twist", _vector(track.linear_velocity), _vector(None))
    covariance = full_covariance(track.velocity_covariance)
    twist = _new("geometry_msgs/TwistWithCovariance", twist, covariance)
    pose = _pose(track.position, full_covariance(track.position_covariance))
    return _new("nav_msgs/Odometry", header, _frame(track), pose, twist)


def _vector(values: Vector | None) -> Any:
    return _new("geometry_msgs/Vector3", *(values or (0.0, 0.0, 0.0)))


def _results(track: Track, pose: Any) -> list[Any]:
    hypothesis = _new("vision_msgs/ObjectHypothesis", track.label, track.confidence)
    return [_new("vision_msgs/ObjectHypothesisWithPose", hypothesis, pose)]


def _pose(position: Any, covariance: np.ndarray) -> Any:
    orientation = _new("geometry_msgs/Quaternion", *_NO_ROTATION)
    pose = _new("geometry_msgs/Pose", _new("geometry_msgs/Point", *position), orientation)
    return _new("geometry_msgs/PoseWithCovariance", pose, covariance)
