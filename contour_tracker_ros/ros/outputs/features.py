"""What goes into the `features` cloud. Imports no ROS."""

import numpy as np

from contour_tracker_ros.result import FeatureReport

_XYZ = [(name, np.float32) for name in "xyz"]
FEATURE_POINT = np.dtype(
    [*_XYZ, ("id", np.uint32), ("vx", np.float32), ("vy", np.float32), ("moving", np.uint32)]
)


def feature_points(features: FeatureReport) -> np.ndarray:
    """x and y are the input's pixels, and z is 0."""
    points = np.zeros(len(features.ids), FEATURE_POINT)
    points["x"], points["y"] = features.positions.T
    points["vx"], points["vy"] = features.velocities.T
    points["id"], points["moving"] = features.ids, features.moving
    return points
