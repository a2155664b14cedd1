"""Read masks as people make them: binary, 0/255, blurred, palette, coloured or 16-bit."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image

from contour_tracker_ros.io.files.text import naming
from contour_tracker_ros.io.masks.conventions import DARK, HALF, Convention, Meanings, colour_values
from contour_tracker_ros.io.messages.decoding import (
    FILE_FORMATS,
    decode_file,
    decode_image,
    decode_labels,
)

MOST_COLOURS = 255
MOST_SHADING = 0.25  # share of the pixels; a mask, however blurred, is shaded only at its edges


def read_mask(path: Path) -> np.ndarray:
    """One channel of whole numbers: the file's values, palette indices or colours."""
    with naming(path):
        return _values(path)


def decode_mask(message: Any) -> np.ndarray:
    """The same from an image message, whose objects may be numbered or coloured."""
    try:
        return decode_labels(message)
    except ValueError:
        is_jpeg = bytes(message.data[:3]) == b"\xff\xd8\xff" and hasattr(message, "format")
        if is_jpeg or (pixels := decode_image(message)).ndim != 3:
            raise
        return _one_channel(pixels, is_jpeg=False)


def read_seed(path: Path, said: Meanings | None = None) -> np.ndarray:
    """A mask file as a label image for the tracker."""
    mask = read_mask(path)
    try:
        labels = Convention.of([mask], said).labels(mask)
    except ValueError as error:
        raise ValueError(f"in the seed {path}, {error}") from error
    if not labels.any():
        raise ValueError(f"the seed {path} is empty; objects must be brighter than the background")
    return renumber(labels)


def renumber(labels: np.ndarray) -> np.ndarray:
    """The same objects, in the same order, as 1, 2, 3 and so on."""
    return np.searchsorted(np.union1d(labels[labels != 0], [0]), labels).astype(np.uint16)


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
    if _is_shaded(pixels):
        raise ValueError("it is shaded all over, so it is a picture and not a mask")
    return (pixels > HALF).astype(np.uint8) * np.uint8(255) if is_jpeg else pixels


def _is_shaded(pixels: np.ndarray) -> bool:
    """Whether many pixels differ from their neighbour, and not as noise in black or white."""
    differs, most = pixels[:, 1:] != pixels[:, :-1], MOST_SHADING * pixels.size
    if np.count_nonzero(differs) <= most:
        return False
    is_middle = (pixels >= DARK) & ((pixels <= 255 - DARK) | (pixels > 255))
    return bool(np.count_nonzero(is_middle[:, 1:] & differs) > most)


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
    packed = colour_values(colours)
    if len(np.unique(packed)) > MOST_COLOURS:
        raise ValueError(f"it has over {MOST_COLOURS} colours, so it is a picture and not a mask")
    return packed
