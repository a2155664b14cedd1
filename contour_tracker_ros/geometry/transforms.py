"""Rigid transforms of space, as 4x4 matrices."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from contour_tracker_ros.geometry.camera import numbers

ROUNDING = 5e-3  # by which a rotation that was written with three digits is not orthonormal


def mapped(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ matrix[:-1, :-1].T + matrix[:-1, -1]


def inverse(matrix: np.ndarray) -> np.ndarray:
    """Not numpy's: with an older OpenBLAS, that leaves a thread spinning on every other core."""
    return cv2.invert(matrix)[1]


def rigid(twist: np.ndarray) -> np.ndarray:
    """The transform with this rotation vector, followed by this translation."""
    transform = np.eye(4)
    transform[:3, :3], transform[:3, 3] = cv2.Rodrigues(twist[:3])[0], twist[3:]
    return transform


def twist_of(transform: np.ndarray) -> np.ndarray:
    """The reverse of `rigid`."""
    return np.concatenate([cv2.Rodrigues(transform[:3, :3].copy())[0][:, 0], transform[:3, 3]])


def quaternion_of(rotation: np.ndarray) -> list[float]:
    """x, y, z and w. scipy's Rotation would cost a node 10 MB."""
    turn = cv2.Rodrigues(rotation[:3, :3].copy())[0][:, 0]
    half = np.linalg.norm(turn) / 2
    return [*(turn / 2 * np.sinc(half / np.pi)).tolist(), float(np.cos(half))]


def checked_pose(pose: ArrayLike) -> np.ndarray:
    """A copy without rounding errors. Raises ValueError unless it is a rigid transform."""
    matrix = numbers(pose, "the pose")
    if matrix.shape != (4, 4):
        raise ValueError(f"the pose must be 4x4, but its shape is {matrix.shape}")
    rotation = matrix[:3, :3].copy()
    scales, left, right = cv2.SVDecomp(rotation)
    (most,), _, (least,) = scales.tolist()
    *zeros, one = matrix[3].tolist()
    error = max(most - 1, 1 - least, abs(one - 1), *map(abs, zeros))
    if error > ROUNDING or cv2.determinant(rotation) < 0:
        raise ValueError(
            "the pose is not rigid: it must be a rotation and a translation over a last row of "
            f"0, 0, 0, 1, not {matrix.round(4).tolist()}"
        )
    matrix[:3, :3], matrix[3] = left @ right, (0, 0, 0, 1)
    return matrix
