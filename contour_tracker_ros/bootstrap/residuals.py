"""What a still point cannot explain of each feature's motion, averaged along its path."""

from dataclasses import dataclass

import numpy as np

from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.scene_motion.two_view import TwoView
from contour_tracker_ros.vision import flow
from contour_tracker_ros.vision.statistics import quantile

BASELINE = 0.4  # s over which a feature's steps are averaged
SLOPE = 0.25  # share of the plane's parallax that real ground may lack, where it falls away
NOW = 0.7  # share of the last step's violation that counts by itself; a limb's averages to nothing
NEAREST = 0.3  # m; no still point is nearer than this
LEAST_OUTLIER = 0.1  # working pixels, beyond three times the noise
LENS_ERROR = 0.02  # share of a feature's step that an unknown lens or a rolling shutter explains


@dataclass(frozen=True, eq=False)
class Residuals:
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
        ones, now = np.ones(len(features.ids)), _excess(motion, view)
        sums = np.column_stack(
            [
                view.parallax,
                now,
                view.across,
                np.hypot(*features.steps.T),
                *_gains(motion, view) * seconds,
                seconds * ones,
                ones,
            ]
        )
        if self._sums is not None:
            sums += features.inherited(self._sums) * np.exp(-seconds / BASELINE)
        self._sums = sums
        rates = np.divide(sums[:, :7].T, sums[:, 7], order="C")
        x, y, excess, across, speed = rates[:5] * seconds
        off_plane, violation = np.hypot(x, y), np.hypot(excess, across)
        violation = np.maximum(violation, NOW * np.hypot(now, view.across))
        shrinkage = sums[:, 8] ** -0.5  # of the noise in a mean
        return Residuals(
            np.column_stack([x, y]),
            off_plane,
            np.abs(excess),
            violation,
            speed,
            rates[5],
            rates[6],
            off_plane > (3 * view.noise + LEAST_OUTLIER) * shrinkage,
            violation > (3 * view.line_noise + LEAST_OUTLIER) * shrinkage + LENS_ERROR * speed,
        )


def _excess(motion: SceneMotion, view: TwoView) -> np.ndarray:
    """A still point lies in front of the camera, not under the ground, and not on the lens."""
    travel, allowed = motion.travel, view.along
    if travel.forward:
        farthest = 0 if travel.ground is None else np.maximum(view.rays @ travel.ground, 0)
        allowed = np.maximum(allowed, (1 - SLOPE) * farthest * view.lever)
    if travel.distance is not None and "bad_pose" not in motion.problems:
        allowed = np.minimum(allowed, travel.distance / NEAREST * view.lever)
    return view.along - allowed


def _gains(motion: SceneMotion, view: TwoView) -> np.ndarray:
    assert motion.previous
    images, steps = (motion.previous.pyramid[0], motion.frame.pyramid[0]), motion.features.steps
    starts = motion.features.points - steps
    own, at_rest, on_plane = (
        flow.mismatches(*images, starts, each) for each in (steps, 0 * steps, steps - view.parallax)
    )
    # Sensor noise is in every match, and would make a grainy picture look like water.
    noise = quantile(own, 0.25)
    own, at_rest, on_plane = np.maximum(np.array([own, at_rest, on_plane]) - 0.8 * noise, noise / 2)
    return np.log([at_rest / own, on_plane / own])
