"""Prepare the caller's images for the bootstrapper and the tracker."""

import os
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from contour_tracker_ros.clock import Clock
from contour_tracker_ros.settings import Settings
from contour_tracker_ros.vision import flow

WORKING_PIXELS = 427 * 240  # the bootstrapper's image area; larger inputs are reduced to it
MAX_SIDE = 8192
RANGE_TAIL = 0.001  # share of a 16-bit image's pixels, at each end, that may be dead or hot
RANGE_MARGIN = 0.35  # headroom, since a small warm target lies in the tail
RANGE_TIME = 2.0  # s that the 16-bit range takes to follow the scene, so that it does not flicker
NARROWEST_RANGE = 64  # levels; stretching fewer would turn sensor noise into texture


@dataclass(frozen=True, eq=False)
class Frame:
    """One image in the forms that the algorithm needs. It owns its pixels."""

    image: np.ndarray  # 8-bit BGR at the input's resolution
    medium: np.ndarray  # the same, at most about twice the working resolution
    small: np.ndarray  # the same at the working resolution
    grey: np.ndarray  # at the working resolution
    ignored: np.ndarray | None  # uint8 at the input's resolution; 1 where nothing is tracked
    stamp: float  # as the caller gave it
    step: float  # seconds since the last frame, always positive
    fingerprint: int  # of the content, since stamps can repeat
    restart: bool  # the first frame, a rewind or a new size: earlier frames no longer apply

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of the input."""
        return self.image.shape[1], self.image.shape[0]

    @property
    def scale(self) -> float:
        """Input pixels to a working pixel."""
        return self.image.shape[1] / self.grey.shape[1]

    @cached_property
    def pyramid(self) -> flow.Pyramid:
        return flow.pyramid(self.grey, flow.depth(self.grey.shape) + 1)

    def enlarge(self, labels: np.ndarray) -> np.ndarray:
        """A label image of the working resolution, at the input's."""
        return cv2.resize(labels, self.size, interpolation=cv2.INTER_NEAREST_EXACT)


class Intake:
    """Holds what preparing a frame must remember: the clock, the size and the 16-bit range."""

    def __init__(self, settings: Settings) -> None:
        self._ignore_mask = _read_ignore_mask(settings.ignore_mask)
        self._ignored: np.ndarray | None = None
        self.reset()

    def reset(self) -> None:
        self._clock = Clock()
        self._shape: tuple[int, ...] | None = None
        self._range: np.ndarray | None = None

    def prepare(self, image: np.ndarray, stamp: float) -> Frame:
        """Raises ValueError, and changes nothing, if the image or the stamp is unusable."""
        _check(image)
        height, width = image.shape[:2]
        step, rewound = self._clock.advance(stamp)
        restart = rewound or self._shape != (height, width)
        if restart:
            self._shape, self._range = (height, width), None
            if self._ignore_mask is not None:
                self._ignored = cv2.resize(
                    self._ignore_mask, (width, height), interpolation=cv2.INTER_NEAREST_EXACT
                )
        sample = np.ascontiguousarray(image[:: height // 64 + 1, :: width // 64 + 1])
        if image.dtype == np.uint16:
            image = self._stretch(image, sample, step)
        is_colour = image.ndim == 3 and image.shape[2] == 3
        image = image.copy() if is_colour else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        medium, small = _reduce(image)
        grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
        fingerprint = zlib.crc32(sample.tobytes())
        return Frame(image, medium, small, grey, self._ignored, stamp, step, fingerprint, restart)

    def _stretch(self, image: np.ndarray, sample: np.ndarray, step: float) -> np.ndarray:
        low, high = np.quantile(sample, [RANGE_TAIL, 1 - RANGE_TAIL])
        margin = max(RANGE_MARGIN * (high - low), (NARROWEST_RANGE - (high - low)) / 2)
        wanted = np.array([low - margin, high + margin])
        if self._range is None or wanted.mean() != np.clip(wanted.mean(), *self._range):
            self._range = wanted  # the scene has left the old range altogether
        self._range += (wanted - self._range) * min(step / RANGE_TIME, 1.0)
        gain = 255 / np.ptp(self._range)
        return cv2.addWeighted(image, gain, image, 0, -gain * self._range[0], dtype=cv2.CV_8U)


def _check(image: np.ndarray) -> None:
    if not isinstance(image, np.ndarray) or image.dtype not in (np.uint8, np.uint16):
        found = image.dtype if isinstance(image, np.ndarray) else type(image).__name__
        raise ValueError(f"the image must be an array of uint8 or uint16, not {found}")
    if image.ndim not in (2, 3) or image.shape[2:] not in ((), (1,), (3,)) or not image.size:
        raise ValueError(f"the image must be grey or BGR, but its shape is {image.shape}")
    if image.shape[:2] == (1, 1):  # older OpenCVs cannot resample one
        raise ValueError("the image is a single pixel")
    if max(image.shape) > MAX_SIDE:
        raise ValueError(
            f"the image is {image.shape[1]}x{image.shape[0]}; the limit is {MAX_SIDE} a side"
        )


def _reduce(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    height, width = image.shape[:2]
    scale = (height * width / WORKING_PIXELS) ** 0.5
    if scale <= 1:
        return image, image
    size = max(round(width / scale), 1), max(round(height / scale), 1)
    # Bilinear sampling averages all pixels up to a factor of two, and costs far less than areas.
    if scale > 2.5:
        image = cv2.resize(image, (2 * size[0], 2 * size[1]))
    return image, cv2.resize(image, size)


def _read_ignore_mask(path: str) -> np.ndarray | None:
    if not path:
        return None
    file = Path(path).expanduser()
    readable = file.is_file() and os.access(file, os.R_OK) and file.stat().st_size
    mask = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR) if readable else None
    if mask is None:
        raise ValueError(f"ignore_mask: {path} is not a readable image file")
    brightness = mask.max(axis=2)
    return (brightness > brightness.max() / 8).astype(np.uint8)  # above a JPEG's ringing
