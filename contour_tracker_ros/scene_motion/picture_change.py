"""Where the picture differs from what still surfaces at the measured depths would show."""

import cv2
import numpy as np

from contour_tracker_ros.scene_motion.depth_change import DepthChange
from contour_tracker_ros.scene_motion.motion import SceneMotion

CHANGED = 8  # grey levels
_NEIGHBOURS = np.ones((3, 3), np.uint8)  # for errors of depth and of the camera's motion


def picture_change(motion: SceneMotion, depth: DepthChange) -> np.ndarray:
    """A mask at half the working resolution. It is full if the camera's motion is not known."""
    if motion.previous is None or depth.flow is None:
        return np.ones(depth.inverse.shape, bool)
    now, before = (
        cv2.blur(each.grey, (2, 2))[::2, ::2] for each in (motion.frame, motion.previous)
    )
    x, y = np.indices(now.shape, np.float32)[::-1] + depth.flow
    darkest, lightest = (
        cv2.remap(each, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        for each in (cv2.erode(before, _NEIGHBOURS), cv2.dilate(before, _NEIGHBOURS))
    )
    return np.maximum(cv2.subtract(darkest, now), cv2.subtract(now, lightest)) > CHANGED
