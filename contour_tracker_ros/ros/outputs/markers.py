"""Outlines, ids, boxes and velocities as RViz markers in the camera's optical frame."""

from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from contour_tracker_ros.geometry.transforms import inverse
from contour_tracker_ros.io.run.drawing import track_colour
from contour_tracker_ros.io.sources import DEFAULT_FRAME_ID
from contour_tracker_ros.result import Result, Track
from contour_tracker_ros.ros.outputs.messages import messages
from contour_tracker_ros.ros.outputs.outline import segments
from contour_tracker_ros.ros.outputs.pinhole import Pinhole

LIFETIME = 2  # s; clears the view after the node has died
LINE_WIDTH = 0.005  # as a share of the depth, so that near and far objects look alike
TEXT_HEIGHT = 0.035  # likewise
RECOVERED_OPACITY = 0.6
BOX_OPACITY = 0.25
THINNEST_BOX = 0.05  # m; RViz warns of a scale of zero
ARROW_TIME = 1.0  # s; an arrow ends where its object will be after this long
ARROW_WIDTHS = 0.04, 0.1, 0.0  # m: the shaft, the head, and RViz's own length of the head


def markers(
    result: Result, header: Header, pinhole: Pinhole, nominal_depth: float, located: Sequence[Track]
) -> MarkerArray:
    """The tracks in `located` stand at their place, and the others at the nominal depth."""
    # RViz cannot place a marker that names no frame.
    header = Header(stamp=header.stamp, frame_id=header.frame_id or DEFAULT_FRAME_ID)
    # Ended tracks vanish by this. With a namespace, it would clear only that namespace.
    shown = [Marker(header=header, action=Marker.DELETEALL)]
    mount = pinhole.mount
    to_frame = mount if result.pose is None else mount @ inverse(result.pose)
    axes, origin = to_frame[:3, :3], to_frame[:3, 3]
    for track in [*result.tracks, *(each for each in located if not each.id)]:
        depth = nominal_depth
        if track in located:
            place = axes @ np.array(track.position) + origin
            shown += [_box(header, track, place, axes), _arrow(header, track, place, axes)]
            depth = float((place - mount[:3, 3]) @ mount[:3, 2])
        if track.id and depth > 0:  # a hidden object may be predicted behind the camera
            shown += _outlines(header, track, result.labels, pinhole, depth)
            shown.append(_tag(header, track, pinhole, depth))
    return MarkerArray(markers=shown)


def _outlines(
    header: Header, track: Track, labels: np.ndarray, pinhole: Pinhole, depth: float
) -> list[Marker]:
    seen, recovered = segments(track, labels)
    outlines = []
    for name, lines, opacity in ("seen", seen, 1.0), ("recovered", recovered, RECOVERED_OPACITY):
        if len(lines):
            marker = _marker(header, name, Marker.LINE_LIST, track, opacity)
            marker.scale.x = LINE_WIDTH * depth
            marker.points = _points(pinhole.lift(lines.reshape(-1, 2), depth))
            outlines.append(marker)
    return outlines


def _tag(header: Header, track: Track, pinhole: Pinhole, depth: float) -> Marker:
    marker = _marker(header, "id", Marker.TEXT_VIEW_FACING, track, 1.0)
    marker.text = f"#{track.id}"
    marker.scale.z = TEXT_HEIGHT * depth
    left, top, width, _ = track.box
    [marker.pose.position] = _points(pinhole.lift(np.array([[left + width / 2, top]]), depth))
    marker.pose.position.y -= marker.scale.z
    return marker


def _box(header: Header, track: Track, place: np.ndarray, axes: np.ndarray) -> Marker:
    marker = _marker(header, "box", Marker.CUBE, track, BOX_OPACITY)
    marker.pose.position, marker.pose.orientation = messages.point(place), messages.quaternion(axes)
    marker.scale = messages.vector(np.maximum(track.size or (0, 0, 0), THINNEST_BOX))
    return marker


def _arrow(header: Header, track: Track, place: np.ndarray, axes: np.ndarray) -> Marker:
    marker = _marker(header, "velocity", Marker.ARROW, track, 1.0)
    velocity = axes @ np.array(track.linear_velocity or (0, 0, 0))
    marker.points = [messages.point(place), messages.point(place + ARROW_TIME * velocity)]
    marker.scale = messages.vector(ARROW_WIDTHS)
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
    """Making the messages is most of the work, so segments share the ends at which they meet."""
    points: list[Point] = []
    last = None
    for row in coordinates.tolist():
        points.append(points[-1] if row == last else Point(x=row[0], y=row[1], z=row[2]))
        last = row
    return points
