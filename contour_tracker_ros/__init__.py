"""Find what moves on its own in front of a moving camera, and follow its outline.

Each public name is imported when it is first used. A program in this package can then install
its signal handlers before the slow imports, and load numba only if it tracks.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from contour_tracker_ros.geometry.camera import Camera as Camera
    from contour_tracker_ros.io.run.drawing import draw_overlay as draw_overlay
    from contour_tracker_ros.io.run.records import result_record as result_record
    from contour_tracker_ros.pipeline import ContourTracker as ContourTracker
    from contour_tracker_ros.prompt import Prompt as Prompt
    from contour_tracker_ros.result import MemoryStatus as MemoryStatus
    from contour_tracker_ros.result import Result as Result
    from contour_tracker_ros.result import Track as Track
    from contour_tracker_ros.settings import Settings as Settings

_MODULES = {
    "Camera": "geometry.camera",
    "ContourTracker": "pipeline",
    "MemoryStatus": "result",
    "Prompt": "prompt",
    "Result": "result",
    "Settings": "settings",
    "Track": "result",
    "draw_overlay": "io.run.drawing",
    "result_record": "io.run.records",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
