"""The data from which the report's script draws the timeline and the plan view."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np

from contour_tracker_ros.evaluation.history import History
from contour_tracker_ros.io.run.drawing import track_colour

TIMELINE_STEPS = 4000  # shorter gaps than the run's length over this are closed: no screen has them
PAPER_SHADE = 0.8  # darkens the overlay's colours for a white page
VIDEO_TAIL = 2**20  # bytes; a video ends with its last pictures and the size of every one


def viewer_data(history: History) -> dict[str, Any]:
    """A path's points are time, x and y, in metres; the robot's also have its heading."""
    gap = (history.end - history.start) / TIMELINE_STEPS
    axes = plan_axes(np.array([pose for _, pose in history.poses])) if history.poses else None
    tracks = [
        {
            "id": track.id,
            "colour": css_colour(track.id),
            "present": _joined(track.present.spans, gap),
            "occluded": _joined(track.occluded.spans, gap),
            "path": [] if axes is None else [_rounded(t, *axes @ at) for t, at in track.path],
        }
        for track in history.tracks.values()
    ]
    robot = []
    for time, pose in history.poses:
        right_x, right_y = axes @ pose[:3, 0]
        robot.append(_rounded(time, *axes @ pose[:3, 3], np.arctan2(right_x, -right_y)))
    problems = [span for each in history.problems.values() for span in _joined(each.spans, gap)]
    limits = {"start": history.start, "end": history.end, "period": history.period}
    return limits | {"tracks": tracks, "robot": robot, "problems": problems}


def video_id(video: Path) -> tuple[int, int]:
    """A checksum as a width and a height.

    A page that is opened from a disk may not read other files, but it may ask a picture's size.
    """
    with video.open("rb") as file:
        file.seek(max(video.stat().st_size - VIDEO_TAIL, 0))
        width, height = divmod(zlib.crc32(file.read()) % 2**24, 2**12)
    return width + 1, height + 1


def id_picture(video: Path) -> str:
    width, height = video_id(video)
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"/>\n'


def plan_axes(poses: np.ndarray) -> np.ndarray:
    """The page's right and up in the fixed frame, as 2x3, so that the robot starts facing up.

    ROS's frames have z up, and the camera then looks level or down with its rows level. Other
    frames, such as a first camera's, say nothing of the floor; the camera's mean attitude does.
    """
    _, down, ahead = poses[:, :3, :3].mean(axis=0).T
    up = -down
    if np.abs(poses[:, 2, 0]).mean() < 0.3 and up[2] - ahead[2] > 0.5:
        up = np.array([0.0, 0.0, 1.0])
    forward = np.cross(up, poses[0, :3, 0])
    axes = np.array([np.cross(forward, up), forward])
    return axes / np.maximum(np.linalg.norm(axes, axis=1, keepdims=True), 1e-9)


def paper_colour(track_id: int) -> tuple[int, ...]:
    """Blue, green and red."""
    return tuple(round(PAPER_SHADE * level) for level in track_colour(track_id))


def css_colour(track_id: int) -> str:
    return "#" + bytes(paper_colour(track_id)[::-1]).hex()


def _joined(spans: list[list[float]], gap: float) -> list[list[float]]:
    joined: list[list[float]] = []
    for first, last in spans:
        if joined and first - joined[-1][1] < gap:
            first = joined.pop()[0]
        joined.append(_rounded(first, last))
    return joined


def _rounded(*values: float) -> list[float]:
    return [round(float(value), 3) for value in values]
