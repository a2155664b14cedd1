"""Where the picture differs from what still surfaces at the measured depths would show."""

import cv2
import numpy as np

from contour_tracker_ros.scene_motion.depth_change import DepthChange
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.vision.shades import has_changed, shade_range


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
        for each in shade_range(before)
    )
    return has_changed(now, darkest, lightest)
