"""What the values in a set of masks mean: background, void, or an object each.

A value is a grey level, a palette index or a colour. Where the masks can be read in two ways, the
user decides.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np

HALF = 127  # of 8 bits; in a blurred mask, what is brighter is object
DARK, NEARLY_WHITE = 32, 250  # darker levels are meant as numbers, and not as shades of grey
COLOUR = 2**48  # marks a value as a colour, with 16 bits for each of red, green and blue
CDNET_SHADOW, CDNET_VOID = 50, (85, 170)  # outside the region of interest, and unknown
MOTS_VOID = 10000
_PATCH = np.ones((2, 2), np.uint8)  # a level that fills this is an object, not a blurred edge


@dataclass(frozen=True)
class Meanings:
    """What the user has said of the values. None is nothing said."""

    background: tuple[int, ...] | None = None
    void: tuple[int, ...] | None = None
    prefix: str = "--"  # of the two options, for the messages


@dataclass(frozen=True)
class Convention:
    blurred: bool = False
    void: tuple[int, ...] = ()  # values of the pixels that nobody labelled
    background: tuple[int, ...] = (0,)
    values: tuple[int, ...] = field(default=(), compare=False)  # all that occur, in order

    @classmethod
    def of(cls, masks: Iterable[np.ndarray], said: Meanings | None = None) -> "Convention":
        """Judged over all the masks, since any one may lack some of the values.

        Raises ValueError, with the options that decide, if they can be read in two ways.
        """
        said = said or Meanings()
        survey = _Survey((*(said.background or ()), *(said.void or ())))
        for mask in masks:
            survey.add(mask)
        is_blurred = survey.is_noisy or (survey.has_greys and not survey.has_flat_grey)
        void = said.void or ()
        if said.void is None and survey.void and not is_blurred:
            void = tuple({survey.void} - set(said.background or ()))
        background = said.background or (0,)
        if said.background and survey.values & {0} and survey.usual_background(void) == 0:
            background = tuple(sorted({0, *background}))
        convention = cls(is_blurred, void, background, tuple(sorted(survey.values)))
        _refuse_doubt(convention, survey, said)
        return convention

    def labels(self, mask: np.ndarray) -> np.ndarray:
        """0 for the background and the void, and a value for each object."""
        if self.blurred:
            is_object = mask <= HALF if min(self.background) > HALF else mask > HALF
            return (is_object & ~self.is_void(mask)).astype(np.uint8)
        if 0 not in self.background:  # black is an object, and takes the value that is free
            objects = np.where(mask == 0, np.int64(self.background[0]), mask)
        else:
            objects = mask
        others = {*self.background, *self.void}
        return objects if others == {0} else objects * ~is_any(mask, others)

    def ids(self, mask: np.ndarray) -> np.ndarray:
        """As `labels`, but in 16 bits: colours are numbered, alike in all the masks."""
        labels = self.labels(mask)
        if self.values and self.values[-1] >= COLOUR:
            labels = np.searchsorted(np.union1d(self.values, [0]), labels)
        return labels.astype(np.uint16)

    def is_void(self, mask: np.ndarray) -> np.ndarray:
        return is_any(mask, self.void)

    def __str__(self) -> str:
        parts = ["one object with blurred edges" if self.blurred else "a value for each object"]
        if self.background != (0,):
            parts.append(f"{_spell(self.background)} is background")
        if self.void:
            parts.append(f"{_spell(self.void)} is void")
        return "; ".join(parts)


def is_any(mask: np.ndarray, values: Iterable[int]) -> np.ndarray:
    """As `np.isin`, which on an image takes many times as long for a few values."""
    found = np.zeros(mask.shape, bool)
    for value in values:
        found |= mask == value
    return found


def colour_values(bgr: np.ndarray) -> np.ndarray:
    """A grey pixel keeps its level, so that it means the same in a mask with no other colour."""
    is_grey = (bgr == bgr[..., :1]).all(axis=-1)
    return np.where(is_grey, bgr[..., 0], COLOUR + bgr.astype(np.int64) @ (1, 2**16, 2**32))


def parse_values(text: str) -> tuple[int, ...]:
    """`none`, or numbers and colours such as `85,170,#e0e0c0`. Raises ValueError."""
    values = []
    for each in [] if text == "none" else map(str.strip, text.split(",")):
        if re.fullmatch("#[0-9a-fA-F]{6}", each):
            values.append(int(colour_values(np.array(list(bytes.fromhex(each[1:]))[::-1]))))
        elif each.isdecimal() and int(each) < 2**16:
            values.append(int(each))
        else:
            raise ValueError(f"{each!r} is not a number up to 65535, nor a colour like '#440154'")
    return tuple(values)


class _Survey:
    def __init__(self, decided: tuple[int, ...]) -> None:
        self._decided = decided
        self.values: set[int] = set()
        self.at_border: Counter[int] = Counter()
        self.neighbours: dict[int, set[int]] = defaultdict(set)
        self.void: int | None = None
        self.is_noisy = self.has_greys = self.has_flat_grey = False

    def add(self, mask: np.ndarray) -> None:
        touching = _touching(mask)
        present = np.union1d(touching, mask[0, :1])  # a value fills the mask, or touches another
        self.values.update(present.tolist())
        border = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
        self.at_border.update(border.tolist())
        white = 255 if mask.dtype == np.uint8 else 65535
        values = np.setdiff1d(present, [0, *(set(self._decided) - {white})])
        if len(values) and values[0] < DARK and values[-1] == white:
            self.void = white  # as in DAVIS and PASCAL VOC, which number their objects from 1
        if white == 255 and len(values):
            # No one numbers objects so near to white; this is noise.
            self.is_noisy |= bool(len(values) > 1 and values[-2] >= NEARLY_WHITE)
            self.has_greys |= bool(values[0] < values[-1] == white)
            if not self.has_flat_grey and values[0] < white:
                flat = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, _PATCH)[1:, 1:] == 0
                self.has_flat_grey = bool(np.isin(mask[1:, 1:][flat], values[values < white]).any())
        if not self.is_noisy:
            for one, other in set(zip(*touching.tolist(), strict=True)):
                self.neighbours[one].add(other)
                self.neighbours[other].add(one)

    def usual_background(self, void: tuple[int, ...]) -> int:
        """The value that has most of the masks' borders."""
        return next((value for value, _ in self.at_border.most_common() if value not in void), 0)


def _touching(mask: np.ndarray) -> np.ndarray:
    """The values of each two neighbouring pixels that differ, as 2 x n."""
    flat, width = mask.ravel(), mask.shape[1]
    down, across = (np.flatnonzero(flat[step:] != flat[:-step]) for step in (width, 1))
    across = across[across % width < width - 1]  # a row's end does not touch the next row
    return flat[np.hstack([[down, down + width], [across, across + 1]])]


def _refuse_doubt(convention: Convention, survey: _Survey, said: Meanings) -> None:
    void, background = f"{said.prefix}void", f"{said.prefix}background"
    objects = survey.values - {*convention.void, *convention.background}
    greys = objects & {CDNET_SHADOW, *CDNET_VOID}
    if greys and said.void != () and survey.values <= {0, CDNET_SHADOW, *CDNET_VOID, 255}:
        raise ValueError(
            f"the levels {_spell(greys)} may be objects, or CDnet's shadow and unscored pixels; "
            f"for CDnet give {background} 0,50 {void} 85,170, and for objects {void} none"
        )
    if MOTS_VOID in objects and said.void is None:
        raise ValueError(
            f"the value {MOTS_VOID} may be an object, or the region that MOTS ignores; "
            f"give {void} {MOTS_VOID}, or {void} none"
        )
    usual = survey.usual_background(convention.void)
    if said.background is None and usual > (HALF if convention.blurred else 0):
        raise ValueError(
            f"the background seems to be {_spell([usual])}, and not black; "
            f"give {background} '{_spell([usual])}', or {background} 0 if that is an object"
        )
    # Where objects are numbered from 1, a void would be white, so this is one object on another.
    rims = {min(survey.neighbours[each]) for each in objects if len(survey.neighbours[each]) == 1}
    rims = {rim for rim in rims & objects if rim >= DARK}
    if rims and said.void is None and not convention.blurred:
        raise ValueError(
            f"{_spell(rims)} surrounds an object, so it may be an unlabelled border or another "
            f"object; give {void} '{_spell(rims)}', or {void} none"
        )


def _spell(values: Iterable[int]) -> str:
    """As `parse_values` reads them."""
    return ",".join(
        "#" + "".join(f"{value >> shift & 0xFFFF:02x}" for shift in (32, 16, 0))
        if value >= COLOUR
        else str(value)
        for value in sorted(values)
    )
