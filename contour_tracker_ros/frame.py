"""One moment's image, depth and pose, in the forms that the algorithm needs."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from contour_tracker_ros.geometry import resampling
from contour_tracker_ros.geometry.camera import Camera, ray_planes
from contour_tracker_ros.geometry.transforms import inverse
from contour_tracker_ros.geometry.window import Window
from contour_tracker_ros.result import Problem
from contour_tracker_ros.vision.pyramid import Pyramid

INDEPENDENT = 1 / 30  # s
NEAR_SHARE = 0.03  # of the view; what is near fills more, and a depth sensor's errors fill less
MOST_ALIASING = 2.2  # bilinear sampling skips pixels beyond this reduction
GUESSED_FOCAL_LENGTH = 0.8  # of the image's longer side, where there is no calibration


@dataclass(frozen=True, eq=False)
class DepthReading:
    """What a range sensor gave for a frame, at the working resolution."""

    inverse: np.ndarray | None = None  # float32, 1/m; 0 where unknown; None with a `fault`
    too_near: np.ndarray | None = None  # where the sensor itself says so
    is_line: bool = False  # it covers too little of the image to outline anything
    gap: float = 0.0  # working pixels between its returns, which were filled
    fingerprint: int = 0
    fault: Problem | None = None


@dataclass(frozen=True, eq=False)
class Frame:
    """It owns its pixels. Features and depth have the working resolution, about 427x240."""

    image: np.ndarray  # 8-bit BGR at the input's resolution
    medium: np.ndarray  # the same, at most about twice the working resolution
    small: np.ndarray  # at the working resolution, times `gain`
    grey: np.ndarray  # the same in grey
    pyramid: Pyramid  # of `grey`
    gain: float  # evens out steps of exposure, and brightens a dim picture
    ignored: np.ndarray | None  # uint8 at the input's resolution; 1 where nothing is tracked
    camera: Camera | None  # of the input
    depth: DepthReading | None
    pose: np.ndarray | None  # as the caller gave it
    downward: tuple[int, int]  # the step in the image that leads towards the ground
    stamp: float  # as the caller gave it
    time: float  # seconds since the first frame; always rising, whatever the stamps do
    step: float  # seconds since the last frame that was no repeat; always positive
    fingerprint: int  # of the content, since stamps can repeat
    restart: bool  # the first frame, a rewind or a new size: earlier frames no longer apply
    repeated: bool  # a driver sent the last picture again, so it says nothing new
    problems: frozenset[Problem]

    # What `RangeSensor` made of `depth`, at the working resolution.
    inverse_depth: np.ndarray | None = None  # float32, 1/m; 0 where unknown
    is_depth_new: bool = False  # no earlier frame has had it
    depth_age: float = 0.0  # s for which that has been carried
    returns: np.ndarray | None = None  # the same of a single line, which gives only ranges
    depth_gap: float = 0.0  # as in the reading
    far_limit: float = 0.0  # one over the sensor's greatest range so far
    near_limit: float = np.inf  # one over the sensor's least range
    too_near: np.ndarray | None = None  # a mask of where these hold the sensor's least range

    @cached_property
    def size(self) -> tuple[int, int]:
        """Width and height of the input."""
        return self.image.shape[1], self.image.shape[0]

    @cached_property
    def scale(self) -> float:
        """Input pixels to a working pixel."""
        return self.image.shape[1] / self.grey.shape[1]

    @property
    def independence(self) -> float:
        """What it is worth as evidence. Frames in quick succession share their errors."""
        return min(self.step / INDEPENDENT, 1.0)

    @cached_property
    def grid(self) -> Window:
        """The working resolution's pixels."""
        return Window.of_image(self.grey, self.size)

    @cached_property
    def working_camera(self) -> Camera:
        """The calibration at the working resolution, or a guess at one."""
        height, width = self.grey.shape
        if self.camera:
            return self.camera.resized(width / self.size[0], height / self.size[1])
        return _guessed_camera(width, height)

    @cached_property
    def rays(self) -> np.ndarray:
        """Planes of x/z and y/z at the working resolution."""
        return ray_planes(self.working_camera, self.grey.shape)

    @cached_property
    def to_upright(self) -> np.ndarray:
        """Rows of the directions in the image that are rightward and downward in the world."""
        x, y = self.downward
        return np.array([(y, -x), (x, y)], float)

    def in_input(self, homography: np.ndarray) -> np.ndarray:
        """A homography of working pixels, for the input's."""
        x, y, scale, *_ = self.grid
        to_input = np.array([(scale, 0, x), (0, scale, y), (0, 0, 1)])
        return to_input @ homography @ inverse(to_input)

    def crop(self, window: Window) -> np.ndarray:
        """The window's planes of blue, green and red, times `gain`."""
        for image in (self.image, self.medium, self.small):
            source = Window.of_image(image, self.size)
            if window.scale <= MOST_ALIASING * source.scale:
                break
        return resampling.colours(image, source, window, 1.0 if image is self.small else self.gain)

    def ignored_on(self, window: Window) -> np.ndarray:
        if self.ignored is None:
            return np.zeros(window.shape, bool)
        return (
            resampling.nearest(self.ignored, Window.of_image(self.ignored, self.size), window) > 0
        )

    def enlarge(self, labels: np.ndarray) -> np.ndarray:
        """A label image of the working resolution, at the input's."""
        return resampling.resized(labels, *self.size)


@lru_cache(maxsize=4)
def _guessed_camera(width: int, height: int) -> Camera:
    focal = GUESSED_FOCAL_LENGTH * max(height, width)
    return Camera(np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]]))
