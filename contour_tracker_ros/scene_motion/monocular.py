"""The scene's motion and its ground from one camera, in metres where odometry gives the scale."""

from dataclasses import dataclass

import numpy as np

from contour_tracker_ros.frame import Frame
from contour_tracker_ros.geometry.transforms import twist_of
from contour_tracker_ros.scene_motion import ground
from contour_tracker_ros.scene_motion.egomotion import Egomotion
from contour_tracker_ros.scene_motion.two_view import TwoView
from contour_tracker_ros.vision.statistics import median, quantile

FORWARD = 0.7  # cosine between the optical axis and the line of travel
LEAST_RELIEF = 2.5  # times the noise: the parallax that shows that the camera travels
SCALE_ERROR = 1.5  # ratio by which odometry's distance may differ from the ground's


@dataclass(frozen=True, eq=False)
class Travel:
    """What the images say of the camera's step, beyond its rotation."""

    forward: bool = False  # it plainly drives ahead or back, so parallax cannot be a rotation
    ground: np.ndarray | None = None  # its nearness is this times (x/z, y/z, 1)
    distance: float | None = None  # m
    transform: np.ndarray | None = None  # 4x4 in metres, from this optical frame to the last one


class Monocular:
    def __init__(self) -> None:
        self._metric = ground.MetricGround()
        self._plane: np.ndarray | None = None  # of the last step
        self._speed: float | None = None  # m/s
        self._seen: np.ndarray | None = None  # this frame's ground in metres

    @property
    def ground(self) -> np.ndarray | None:
        """Its inverse depth in 1/m is this times (x/z, y/z, 1)."""
        return self._metric.plane

    @property
    def ground_scatter(self) -> float:
        return self._metric.scatter

    def measure(
        self,
        previous: Frame,
        frame: Frame,
        view: TwoView,
        movers: np.ndarray,
        prior: np.ndarray | None,
        bridging: bool,
    ) -> Travel:
        """`prior` is odometry's transform. While `bridging`, the last speed may stand in for it."""
        motion, known = view.egomotion, self._metric.plane
        given = None if prior is None else float(np.linalg.norm(prior[:3, 3]))
        driven = given if given and given > ground.STANDING * frame.step else 0.0
        along_axis, plane = bool(abs(motion.direction[2]) > FORWARD), None
        if along_axis or driven:
            guess = _guess(frame, view) if self._plane is None else self._plane
            plane = ground.find_ground(previous, frame, motion, movers, guess)
        structure = quantile(view.along, 0.6) - max(quantile(view.along, 0.1), 0)
        travels = plane is not None or structure > LEAST_RELIEF * view.line_noise

        # Once the camera's height is known, the ground measures distance too, and checks odometry.
        distance = given
        if known is not None and plane is not None:
            by_ground = float(np.linalg.norm(plane) / np.linalg.norm(known))
            agree = given and given / SCALE_ERROR < by_ground < given * SCALE_ERROR
            distance = given if agree else by_ground
        elif known is not None and driven and not travels:
            slips = ground.stands(previous, frame, motion, movers, known * driven)
            distance = 0.0 if slips else given
        if distance is None and bridging and self._speed is not None:
            distance = self._speed * frame.step
        self._plane, self._speed = plane, None if distance is None else distance / frame.step
        self._seen = plane / driven if plane is not None and driven and distance == given else None

        transform = None if distance is None or not frame.camera else motion.transform(distance)
        if transform is not None and prior is not None and distance and not travels:
            transform[:3, 3] = prior[:3, 3]  # without parallax, the images know no direction
        return Travel(bool(travels and along_axis), plane, distance, transform)

    def remember(self, frame: Frame, transform: np.ndarray | None, pose: np.ndarray | None) -> None:
        """Carry the metric ground into this frame, and add what it showed."""
        if transform is None:
            self._metric = ground.MetricGround()
        else:
            self._metric.update(frame.step, transform, pose, self._seen)
        self._seen = None


def egomotion_of(transform: np.ndarray) -> Egomotion:
    turn, shift = twist_of(transform).reshape(2, 3)
    direction = shift + (0, 0, 1e-9)
    return Egomotion(turn, direction / np.linalg.norm(direction))


def _guess(frame: Frame, view: TwoView) -> np.ndarray:
    """A level plane through the lower features."""
    down = ground.downwards(frame, view.egomotion)
    dips = view.nearness_of(down)
    low = (dips > 2 * ground.LEAST_DIP) & (view.along > view.noise)
    return down * (median(view.along[low] / view.parallax_gain[low] / dips[low]) + 1e-6)
