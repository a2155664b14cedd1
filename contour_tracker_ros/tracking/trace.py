"""What each pixel of a window has been doing lately, carried along by the flow."""

from dataclasses import dataclass, replace

import numpy as np

from contour_tracker_ros.tracking.motion import Motion, fetch
from contour_tracker_ros.tracking.window import Silhouette, Window

HABIT_RATE = 0.2  # a frame
DRIFT_RATE = 0.2


@dataclass(frozen=True, eq=False)
class Trace:
    window: Window
    habit: np.ndarray  # how steadily the evidence was for the object, -1..1
    drift: np.ndarray  # its mean motion against the background, as planes of x and y
    frames: int = 0

    @classmethod
    def of_shape(cls, shape: Silhouette, trust: float) -> "Trace":
        drift = np.zeros((2, *shape.window.shape), np.float32)
        return cls(shape.window, shape.phi.clip(-1, 1) * np.float32(trust), drift)

    def carried(self, before: Window, now: Window, motion: Motion) -> "Trace":
        """On the new frame's window, with that frame's motion taken in."""
        zoom = before.scale / self.window.scale
        corner = np.array([before.x - self.window.x, before.y - self.window.y], np.float32)
        places = (
            motion.free * np.float32(zoom) + (corner / np.float32(self.window.scale))[:, None, None]
        )
        drift = np.stack([fetch(plane, places, 0) for plane in self.drift]) / np.float32(zoom)
        rate = max(DRIFT_RATE, 1 / (self.frames + 1))
        drift += ((motion.free - motion.still) * motion.known - drift) * rate
        return Trace(now, fetch(self.habit, places, -1), drift, self.frames + 1)

    def reinforced(self, odds: np.ndarray) -> "Trace":
        return replace(self, habit=self.habit + (np.tanh(odds / 2) - self.habit) * HABIT_RATE)
