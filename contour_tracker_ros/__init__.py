"""Find what moves on its own in front of a moving camera, and follow its outline."""

from contour_tracker_ros.geometry.camera import Camera
from contour_tracker_ros.io.drawing import draw_overlay
from contour_tracker_ros.io.records import result_record
from contour_tracker_ros.pipeline import ContourTracker
from contour_tracker_ros.prompt import Prompt
from contour_tracker_ros.result import MemoryStatus, Result, Track
from contour_tracker_ros.settings import Settings

__all__ = [
    "Camera",
    "ContourTracker",
    "MemoryStatus",
    "Prompt",
    "Result",
    "Settings",
    "Track",
    "draw_overlay",
    "result_record",
]
