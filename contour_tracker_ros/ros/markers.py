"""Contours and ids as RViz markers in the camera's optical frame."""

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from contour_tracker_ros.io.drawing import track_colour
from contour_tracker_ros.io.sources import DEFAULT_FRAME_ID
from contour_tracker_ros.result import Result, Track
from contour_tracker_ros.ros.outline import segments
from contour_tracker_ros.ros.pinhole import Pinhole

LIFETIME = 2  # s; clears the view after the node has died
LINE_WIDTH = 0.005  # as a share of the depth, so that near and far objects look alike
TEXT_HEIGHT = 0.035  # likewise
RECOVERED_OPACITY = 0.6


def markers(
    result: Result, header: Header, pinhole: Pinhole, depths: dict[int, float]
) -> MarkerArray:
    """Each track stands at its depth. The array first clears all, so that ended tracks vanish."""
    # RViz cannot place a marker that names no frame.
    header = Header(stamp=header.stamp, frame_id=header.frame_id or DEFAULT_FRAME_ID)
    shown = [Marker(header=header, ns="clear", action=Marker.DELETEALL)]
    for track in result.tracks:
        depth = depths[track.id]
        seen, recovered = segments(track, result.labels)
        for name, lines, opacity in (
            ("seen", seen, 1.0),
            ("recovered", recovered, RECOVERED_OPACITY),
        ):
            if len(lines):
                marker = _marker(header, name, Marker.LINE_LIST, track, opacity)
                marker.scale.x = LINE_WIDTH * depth
                marker.points = _points(pinhole.lift(lines.reshape(-1, 2), depth))
                shown.append(marker)
        shown.append(_tag(header, track, pinhole, depth))
    return MarkerArray(markers=shown)


def _tag(header: Header, track: Track, pinhole: Pinhole, depth: float) -> Marker:
    marker = _marker(header, "id", Marker.TEXT_VIEW_FACING, track, 1.0)
    marker.text = f"#{track.id}"
    marker.scale.z = TEXT_HEIGHT * depth
    left, top, width, _ = track.box
    [marker.pose.position] = _points(pinhole.lift(np.array([[left + width / 2, top]]), depth))
    marker.pose.position.y -= marker.scale.z
    return marker


def _marker(header: Header, name: str, kind: int, track: Track, opacity: float) -> Marker:
    blue, green, red = (level / 255 for level in track_colour(track.id))
    return Marker(
        header=header,
        ns=name,
        id=int(track.id),
        type=kind,
        color=ColorRGBA(r=red, g=green, b=blue, a=opacity),
        lifetime=Duration(sec=LIFETIME),
    )


def _points(coordinates: np.ndarray) -> list[Point]:
    return [Point(x=x, y=y, z=z) for x, y, z in coordinates.tolist()]
