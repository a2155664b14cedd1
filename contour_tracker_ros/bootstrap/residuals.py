"""What a still point cannot explain of each feature's motion, averaged along its path."""

from typing import NamedTuple

import numpy as np

from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.scene_motion.two_view import TwoView
from contour_tracker_ros.vision.compiled import kernel
from contour_tracker_ros.vision.point_flow import mismatches
from contour_tracker_ros.vision.statistics import quantile

BASELINE = 0.4  # s over which a feature's steps are averaged
SLOPE = 0.25  # share of the plane's parallax that real ground may lack, where it falls away
NOW = 0.7  # share of the last step's violation that counts by itself; a limb's averages to nothing
NEAREST = 0.3  # m; no still point is nearer than this
LEAST_OUTLIER = 0.1  # working pixels, beyond three times the noise
LENS_ERROR = 0.02  # share of a feature's step that an unknown lens or a rolling shutter explains


class Residuals(NamedTuple):
    """A row for each feature. Lengths are working pixels in a step as long as this frame's."""

    parallax: np.ndarray  # (n, 2): against the dominant motion
    off_plane: np.ndarray  # its length
    excess: np.ndarray  # along the epipolar line, beyond where any still point could be
    violation: np.ndarray  # the same together with the distance from that line
    speed: np.ndarray  # in the image
    gain_over_rest: np.ndarray  # log of how much better its patch matches than if it had stayed
    gain_over_plane: np.ndarray  # or than if it had followed the dominant motion
    leaves_plane: np.ndarray  # by more than noise
    violates: np.ndarray


class ResidualHistory:
    def __init__(self) -> None:
        self._sums: np.ndarray | None = None

    def clear(self) -> None:
        """Call this for a pair of frames that `update` does not get."""
        self._sums = None

    def update(self, motion: SceneMotion, view: TwoView) -> Residuals:
        features, seconds = motion.features, motion.frame.step
        last = self._sums
        self._sums = np.zeros((len(features.ids), 9)) if last is None else features.inherited(last)
        now = view.parallax, _excess(motion, view), view.across, features.speeds
        noises = view.noise, view.line_noise
        return _averaged(self._sums, *now, _gains(motion, view), seconds, *noises)


@kernel
def _averaged(
    sums: np.ndarray,
    parallax: np.ndarray,
    excess: np.ndarray,
    across: np.ndarray,
    speeds: np.ndarray,
    gains: np.ndarray,
    seconds: float,
    noise: float,
    line_noise: float,
) -> Residuals:
    """Add this step to each feature's fading sums. The last two are of its time and its steps."""
    count, kept = len(sums), np.exp(-seconds / BASELINE)
    rows, flags = np.empty((6, count)), np.empty((2, count), np.bool_)
    means = Residuals(
        np.empty((count, 2)),
        rows[0],
        rows[1],
        rows[2],
        rows[3],
        rows[4],
        rows[5],
        flags[0],
        flags[1],
    )
    for k in range(count):
        row = sums[k]
        step = (
            np.float64(parallax[k, 0]), np.float64(parallax[k, 1]), excess[k], across[k],
            np.float64(speeds[k]), gains[0, k] * seconds, gains[1, k] * seconds, seconds, 1.0,
        )  # fmt: skip
        for i in range(9):
            row[i] = row[i] * kept + step[i]
        share, shrinkage = seconds / row[7], 1 / np.sqrt(row[8])  # of the noise in a mean
        means.parallax[k, 0], means.parallax[k, 1] = row[0] * share, row[1] * share
        means.off_plane[k] = np.sqrt(row[0] ** 2 + row[1] ** 2) * share
        means.excess[k], means.speed[k] = abs(row[2]) * share, row[4] * share
        last = NOW * np.sqrt(excess[k] ** 2 + across[k] ** 2)
        means.violation[k] = max(np.sqrt(row[2] ** 2 + row[3] ** 2) * share, last)
        means.gain_over_rest[k], means.gain_over_plane[k] = row[5] / row[7], row[6] / row[7]
        means.leaves_plane[k] = means.off_plane[k] > (3 * noise + LEAST_OUTLIER) * shrinkage
        allowed = (3 * line_noise + LEAST_OUTLIER) * shrinkage + LENS_ERROR * means.speed[k]
        means.violates[k] = means.violation[k] > allowed
    return means


def _excess(motion: SceneMotion, view: TwoView) -> np.ndarray:
    """A still point lies in front of the camera, not under the ground, and not on the lens."""
    travel, allowed = motion.travel, view.along
    if travel.forward:
        farthest = 0 if travel.ground is None else np.maximum(view.nearness_of(travel.ground), 0)
        allowed = np.maximum(allowed, (1 - SLOPE) * farthest * view.parallax_gain)
    if travel.distance is not None and "bad_pose" not in motion.problems:
        allowed = np.minimum(allowed, travel.distance / NEAREST * view.parallax_gain)
    return view.along - allowed


def _gains(motion: SceneMotion, view: TwoView) -> np.ndarray:
    assert motion.previous
    images, steps = (motion.previous.pyramid, motion.frame.pyramid), motion.features.steps
    starts = motion.features.starts
    own, at_rest, on_plane = (
        mismatches(*images, starts, each) for each in (steps, 0 * steps, steps - view.parallax)
    )
    # Sensor noise is in every match, and would make a grainy picture look like water.
    noise = quantile(own, 0.25)
    own, at_rest, on_plane = np.maximum(np.array([own, at_rest, on_plane]) - 0.8 * noise, noise / 2)
    return np.log([at_rest / own, on_plane / own])
