"""Tracks as messages."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from contour_tracker_ros.io.messages.sensors import SensorMessages
from contour_tracker_ros.io.run.records import full_covariance, status_values
from contour_tracker_ros.result import Track

OBJECT_ROW = np.dtype(
    [
        *((name, np.float32) for name in ("x", "y", "z", "vx", "vy", "vz")),
        *((name, np.float32) for name in ("size_x", "size_y", "size_z", "confidence")),
        *((name, np.uint32) for name in ("id", "occluded")),
        *((name, np.float32) for name in ("existence", "range", "gap")),
    ]
)
_ZERO = 0.0, 0.0, 0.0


class TrackMessages(SensorMessages):
    def contours(self, tracks: Iterable[Track], header: Any) -> Iterator[Any]:
        point, polygon = self.type("geometry_msgs/Point32"), self.type("geometry_msgs/Polygon")
        for track in tracks:
            for ring in track.polygons:
                points = [point(x=x, y=y, z=0.0) for x, y in ring.astype(float).tolist()]
                instance = self.type("geometry_msgs/PolygonInstance")(
                    polygon=polygon(points=points), id=int(track.id)
                )
                yield self.type("geometry_msgs/PolygonInstanceStamped")(
                    header=header, polygon=instance
                )

    def key_values(self, values: dict[str, str]) -> list[Any]:
        pair = self.type("diagnostic_msgs/KeyValue")
        return [pair(key=key, value=value) for key, value in values.items()]

    def shape_memory(self, tracks: Iterable[Track], header: Any) -> Any:
        status = self.type("diagnostic_msgs/DiagnosticStatus")
        statuses = [
            status(
                level=status.OK,
                name=f"track {track.id}",
                message=track.state,
                hardware_id="",
                values=self.key_values(status_values(track)),
            )
            for track in tracks
        ]
        return self.type("diagnostic_msgs/DiagnosticArray")(header=header, status=statuses)

    def detections(self, tracks: Iterable[Track], header: Any) -> Any:
        found = [self._detection(track, header) for track in tracks]
        return self.type("vision_msgs/Detection2DArray")(header=header, detections=found)

    def detections_3d(self, tracks: Iterable[Track], header: Any) -> Any:
        found = [self._detection_3d(track, header) for track in tracks]
        return self.type("vision_msgs/Detection3DArray")(header=header, detections=found)

    def objects(self, tracks: Iterable[Track], header: Any) -> Any:
        return self.cloud(np.array([_object_row(track) for track in tracks], OBJECT_ROW), header)

    def motion(self, track: Track, header: Any) -> Any:
        """The child frame has the header frame's axes, so the twist holds in both."""
        twist = self.type("geometry_msgs/Twist")(
            linear=self.vector(track.linear_velocity), angular=self.vector(None)
        )
        return self.type("nav_msgs/Odometry")(
            header=header,
            child_frame_id=track_frame(track),
            pose=self._uncertain_pose(track.position, full_covariance(track.position_covariance)),
            twist=self.type("geometry_msgs/TwistWithCovariance")(
                twist=twist, covariance=full_covariance(track.velocity_covariance)
            ),
        )

    def target(self, track: Track, header: Any) -> Any:
        pose = self._pose(track.position)
        return self.type("geometry_msgs/PoseStamped")(header=header, pose=pose)

    def _detection(self, track: Track, header: Any) -> Any:
        left, top, width, height = map(float, track.box)
        centre = self.type("vision_msgs/Point2D")(x=left + width / 2, y=top + height / 2)
        box = self.type("vision_msgs/BoundingBox2D")(
            center=self.type("vision_msgs/Pose2D")(position=centre, theta=0.0),
            size_x=width,
            size_y=height,
        )
        results = self._results(track, self._uncertain_pose(None, np.zeros(36)))
        return self.type("vision_msgs/Detection2D")(
            header=header, results=results, bbox=box, id=str(track.id)
        )

    def _detection_3d(self, track: Track, header: Any) -> Any:
        pose = self._uncertain_pose(track.position, full_covariance(track.position_covariance))
        box = self.type("vision_msgs/BoundingBox3D")(center=pose.pose, size=self.vector(track.size))
        return self.type("vision_msgs/Detection3D")(
            header=header, results=self._results(track, pose), bbox=box, id=str(track.id)
        )

    def _results(self, track: Track, pose: Any) -> list[Any]:
        hypothesis = self.type("vision_msgs/ObjectHypothesis")(
            class_id=track.label, score=float(track.confidence)
        )
        return [self.type("vision_msgs/ObjectHypothesisWithPose")(hypothesis=hypothesis, pose=pose)]

    def _pose(self, position: Iterable[float] | None) -> Any:
        return self.type("geometry_msgs/Pose")(
            position=self.point(position), orientation=self.quaternion(None)
        )

    def _uncertain_pose(self, position: Iterable[float] | None, covariance: np.ndarray) -> Any:
        return self.type("geometry_msgs/PoseWithCovariance")(
            pose=self._pose(position), covariance=covariance
        )


def track_frame(track: Track) -> str:
    return f"track_{track.id}"


def _object_row(track: Track) -> tuple[float, ...]:
    distance = track.range or 0.0
    return (
        *(track.position or _ZERO),
        *(track.linear_velocity or _ZERO),
        *(track.size or _ZERO),
        track.confidence,
        track.id,
        track.state == "occluded",
        track.existence,
        distance,
        distance if track.gap is None else track.gap,
    )
