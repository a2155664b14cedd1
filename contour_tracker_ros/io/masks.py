"""Read masks as people make them: binary, 0/255, blurred, palette, coloured or 16-bit."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from contour_tracker_ros.io.decoding import FILE_FORMATS, decode_file

HALF = 127  # of 8 bits; in a blurred mask, what is brighter is object
DARK, NEARLY_WHITE = 32, 250  # darker levels are meant as numbers, and not as shades of grey
MOST_COLOURS = 255
MOST_SHADING = 0.25  # share of the pixels; a mask, however blurred, is shaded only at its edges
_PATCH = np.ones((2, 2), np.uint8)  # a level that fills this is an object, not a blurred edge


@dataclass(frozen=True)
class Convention:
    """What the values in a set of masks mean."""

    blurred: bool = False
    void: int | None = None  # the value of pixels that nobody labelled

    @classmethod
    def of(cls, masks: Iterable[np.ndarray]) -> "Convention":
        """Judged over all the masks, since any one may lack some of the values."""
        void, has_greys, has_flat_grey = None, False, False
        for mask in masks:
            values = np.unique(mask[mask > 0])
            white = 255 if mask.dtype == np.uint8 else 65535
            if len(values) and values[0] < DARK and values[-1] == white:
                void = white  # as in DAVIS and PASCAL VOC, which number their objects from 1
            if white == 255 and len(values):
                if len(values) > 1 and values[-2] >= NEARLY_WHITE:
                    return cls(blurred=True)  # no one numbers objects so; this is noise
                has_greys |= values[0] < values[-1] == white
                if not has_flat_grey and values[0] < white:
                    flat = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, _PATCH)[1:, 1:] == 0
                    levels = mask[1:, 1:][flat]
                    has_flat_grey = bool(((levels > 0) & (levels < white)).any())
        return cls(blurred=True) if has_greys and not has_flat_grey else cls(void=void)

    def labels(self, mask: np.ndarray) -> np.ndarray:
        """0 for the background and the void, and a value for each object."""
        if self.blurred:
            return (mask > HALF).astype(np.uint8)
        return mask if self.void is None else mask * (mask != self.void)

    def __str__(self) -> str:
        if self.blurred:
            return f"one object with blurred edges, above {HALF}"
        return "a value for each object" + ("" if self.void is None else f"; {self.void} is void")


def read_mask(path: Path) -> np.ndarray:
    """One channel of whole numbers: the file's values, palette indices or packed colours."""
    try:
        return _values(path)
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror or error}") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def read_seed(path: Path) -> np.ndarray:
    """A mask file as a label image for the tracker."""
    mask = read_mask(path)
    labels = Convention.of([mask]).labels(mask)
    if not labels.any():
        raise ValueError(f"the seed {path} is empty; objects must be brighter than the background")
    return renumber(labels)


def renumber(labels: np.ndarray) -> np.ndarray:
    """The same objects, in the same order, as 1, 2, 3 and so on."""
    return np.searchsorted(np.union1d(labels, [0]), labels).astype(np.uint16)


def _values(path: Path) -> np.ndarray:
    pixels = decode_file(path.read_bytes(), cv2.IMREAD_UNCHANGED)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise ValueError(f"a mask must be 8-bit or 16-bit, not {pixels.dtype}")
    with PIL.Image.open(path, formats=FILE_FORMATS) as picture:
        if picture.mode == "P" and _numbers_objects(picture.getpalette() or []):
            return np.asarray(picture)
        is_jpeg = picture.format == "JPEG"
    if pixels.ndim == 3:
        pixels = _one_channel(pixels, is_jpeg)
    if _shading(pixels) > MOST_SHADING:
        raise ValueError("it is shaded all over, so it is a picture and not a mask")
    return (pixels > HALF).astype(np.uint8) * np.uint8(255) if is_jpeg else pixels


def _shading(pixels: np.ndarray) -> float:
    """The share of pixels that differ from their neighbour, and not as noise in black or white."""
    is_middle = (pixels >= DARK) & ((pixels <= 255 - DARK) | (pixels > 255))
    return np.count_nonzero(is_middle[:, 1:] & (pixels[:, 1:] != pixels[:, :-1])) / pixels.size


def _numbers_objects(palette: list[int]) -> bool:
    """PNG optimisers also make palettes, of grey masks and in any order; those do not."""
    colours = np.reshape(palette, (-1, 3))
    return not colours[0].any() and bool((colours != colours[:, :1]).any())


def _one_channel(pixels: np.ndarray, is_jpeg: bool) -> np.ndarray:
    if pixels.shape[2] == 4 and not pixels[..., 3].all():  # painted on a transparent layer
        return pixels[..., 3]
    colours = pixels[..., :3]
    if is_jpeg or (colours == colours[..., :1]).all():
        return colours.max(axis=2)
    packed = colours.astype(np.int64) @ (1, 2**16, 2**32)
    if len(np.unique(packed)) > MOST_COLOURS:
        raise ValueError(f"it has over {MOST_COLOURS} colours, so it is a picture and not a mask")
    return packed
