"""Use the caller's poses without trusting them: they may be late, drift, jump or be wrong.

Tracks live in the optical frame and move with the measured transform. The pose only expresses
them in the fixed frame, so a jump moves every position and changes no speed.
"""

import math

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.transforms import inverse, rigid, twist_of
from contour_tracker_ros.result import Problem

LONGEST_GAP = 1.0  # s without poses that are bridged
JUMP = np.array([0.15, 0.05])  # rad and m by which a step may differ from the last one
JUMP_WITH_TIME = np.array([10.0, 10.0])  # more of each, for the square of the step's seconds
COMPARISON_TIME = 0.5  # s over which odometry is compared with the images
WRONG_SHARE = 0.5  # of the rate of turn, or of the speed
WRONG_RATE = np.array([0.1, 0.2])  # rad/s and m/s more


class Odometry:
    def __init__(self) -> None:
        self.pose: np.ndarray | None = None
        self.problems: frozenset[Problem] = frozenset()
        self._given: np.ndarray | None = None  # the last pose from the caller
        self._gap = 0.0  # s since then
        self._rate: np.ndarray | None = None  # the last step's twist, a second
        self._given_rate = np.zeros(6)  # the same by the poses, right or wrong
        self._rates = np.zeros((2, 6))  # recent means: by odometry, and by the images
        self._wrong_for = 0.0

    def step(self, frame: Frame) -> np.ndarray | None:
        """Odometry's transform from this optical frame to the last one, unless it is a jump."""
        if frame.pose is None or self._given is None or self._gap:
            return None
        step = inverse(self._given) @ frame.pose
        rate, self._given_rate = self._given_rate, twist_of(step) / frame.step
        if self._rate is None:
            return step
        # Two like jumps in a row are a change of speed. A wrong pose gives two opposite ones.
        most = JUMP + JUMP_WITH_TIME * frame.step**2
        changes = (_lengths((self._given_rate - each) * frame.step) for each in (self._rate, rate))
        return step if any((each <= most).all() for each in changes) else None

    def update(
        self, frame: Frame, prior: np.ndarray | None, measured: np.ndarray | None
    ) -> np.ndarray | None:
        """The best transform to the last optical frame: measured, odometry's, or the last again.

        `prior` is what `step` gave for this frame.
        """
        transform = prior if measured is None else measured
        self._gap = self._gap + frame.step if frame.pose is None else 0.0
        available = self._given is not None and self._gap <= LONGEST_GAP + 1e-6
        if transform is None and available and self._rate is not None:
            transform = rigid(self._rate * frame.step)
        self._rate = None if transform is None else twist_of(transform) / frame.step
        if prior is not None and measured is not None:
            self._compare(frame.step)
        if frame.pose is not None:
            self.pose = self._given = frame.pose
        elif not available:
            self.pose, self._wrong_for = None, 0.0
        elif transform is not None and self.pose is not None:
            self.pose = self.pose @ transform
        found: dict[Problem, bool] = {
            "no_pose": self._given is not None and self.pose is None,
            "bad_pose": self._wrong_for > COMPARISON_TIME,
        }
        self.problems = frozenset(problem for problem, present in found.items() if present)
        return transform

    def _compare(self, seconds: float) -> None:
        rates = np.array([self._given_rate, self._rate])
        self._rates += (rates - self._rates) * (1 - np.exp(-seconds / COMPARISON_TIME))
        allowed = WRONG_SHARE * np.maximum(*map(_lengths, self._rates)) + WRONG_RATE
        wrong = (_lengths(self._rates[0] - self._rates[1]) > allowed).any()
        self._wrong_for = self._wrong_for + seconds if wrong else 0.0


def _lengths(twist: np.ndarray) -> np.ndarray:
    """Of its rotation and of its translation."""
    return np.array([math.hypot(*half) for half in twist.reshape(2, 3).tolist()])
