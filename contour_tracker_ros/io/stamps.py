"""The times of frames: from the names of their files, and as seconds from an input's start."""

import os
import re
from bisect import bisect_left
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

SECOND = 10**9  # all stamps here are nanoseconds
UNITS = {"s": SECOND, "ms": 10**6, "us": 10**3, "ns": 1}
NAME_UNITS = (*UNITS, "none")
EPOCH = 9 * 10**8 * SECOND, 5 * 10**9 * SECOND  # the years 1998 to 2128
FRAME_INTERVALS = 5 * 10**6, 5 * SECOND  # from 200 down to 0.2 Hz, so that only one unit fits
LARGEST_STRIDE = 15  # numbers further apart may as well be milliseconds
REWIND = SECOND // 2  # a stamp further back than this is a restarted recording, not jitter
LONGEST_GAP = 3600 * SECOND  # a longer one is a clock that was set

_UNIX_TIME = re.compile(r"(?<![\d.])(?:(\d{9,10})[._-](\d{1,9})|(\d{9,20})(?:\.(\d+))?)(?!\d)")
_ONLY_NUMBER = re.compile(r"\D*(\d+)(?:\.(\d+))?\D*")
_DATE = re.compile(r"(19|20)\d\d[01]\d[0-3]\d[0-2]\d[0-5]\d[0-5]\d(\d{3}|\d{6})?")


class Timeline:
    """Seconds from the first frame. They rise even where stamps repeat, go back or jump."""

    def __init__(self, fps: float) -> None:
        self._period = round(SECOND / fps)
        self._origin: int | None = None
        self._time = 0

    def advance(self, stamp_ns: int) -> float:
        if self._origin is None:
            self._origin = stamp_ns
            return 0.0
        step = stamp_ns - self._origin - self._time
        self._time += step if 0 < step <= LONGEST_GAP else self._period
        if not -REWIND <= step <= LONGEST_GAP:
            self._origin = stamp_ns - self._time
        return self._time / SECOND


def nearest(stamps: Sequence[int], stamp: int, tolerance: float) -> int | None:
    """The nearest of these rising stamps, if it is within the tolerance."""
    after = bisect_left(stamps, stamp)
    neighbours = stamps[max(after - 1, 0) : after + 1]
    found = min(neighbours, key=lambda each: abs(each - stamp), default=None)
    return found if found is not None and abs(found - stamp) <= tolerance else None


def unix_unit(number: int | float) -> int | None:
    """The nanoseconds in the unit that makes this number a recent Unix time, if one does."""
    return next((unit for unit in UNITS.values() if EPOCH[0] <= number * unit < EPOCH[1]), None)


def stamps_in(
    names: Sequence[str], unit: str | None = None, fps: float | None = None
) -> list[int] | None:
    """Each name's stamp, or None if the names are not stamps. `unit` is one of NAME_UNITS.

    Raises ValueError if the names can be read in two ways, and neither `unit` nor `fps` decides.
    """
    numbers = None if unit == "none" else _numbers(names)
    if numbers is None:
        if unit in UNITS:
            raise ValueError(f"names like {names[0]} hold no stamp, which --name-unit asks for")
        return None
    if all(fraction for _, fraction, _ in numbers):
        return _with_fractions(names, numbers, unit)
    values = [Decimal(f"{whole}.{fraction}") for whole, fraction, _ in numbers]
    scale = UNITS[unit] if unit else _unit_of(values, any(fraction for _, fraction, _ in numbers))
    if not (scale or fps) and _median_step(values) > LARGEST_STRIDE:
        raise ValueError(
            f"names like {names[0]} and {names[1]} may be frame numbers or stamps; give the "
            "frames' rate with --fps, or the stamps' unit with --name-unit, such as ms"
        )
    return None if scale is None else [int(value * scale) for value in values]


# The digits before and after a separator, and whether it is a point.
_Number = tuple[str, str, bool]


def _numbers(names: Sequence[str]) -> list[_Number] | None:
    """A Unix time anywhere in each name, or else its only number. All must differ."""
    # Seconds may follow a recording's id, as in 47331234_812.613.
    shared = os.path.commonprefix(list(names)).rstrip("0123456789.")
    names = [name.removeprefix(shared) if "." in name[len(shared) :] else name for name in names]
    for find in _unix_time, _only_number:
        numbers = [number for name in names if (number := find(name))]
        if len(set(numbers)) == len(names):
            return numbers
    return None


def _unix_time(name: str) -> _Number | None:
    for match in reversed(list(_UNIX_TIME.finditer(name))):
        whole, fraction = match[1] or match[3], match[2] or match[4] or ""
        if unix_unit(int(whole)):
            return whole, fraction, "." in match[0]
    return None


def _only_number(name: str) -> _Number | None:
    match = _ONLY_NUMBER.fullmatch(name)
    return (match[1], match[2] or "", True) if match and not _DATE.fullmatch(match[1]) else None


def _unit_of(values: list[Decimal], has_fractions: bool) -> int | None:
    """Numbers such as 1, 1.5 and 2 are seconds. Whole ones are in the unit that gives a rate."""
    (least, most), step = FRAME_INTERVALS, _median_step(values)
    fitting = (unit for unit in (UNITS["us"], UNITS["ns"]) if least <= step * unit < most)
    return unix_unit(int(min(values))) or (SECOND if has_fractions else next(fitting, None))


def _with_fractions(
    names: Sequence[str], numbers: list[_Number], unit: str | None
) -> list[int] | None:
    """`12.5` is a decimal number, unless a program printed seconds and nanoseconds unpadded."""
    scale = unix_unit(int(numbers[0][0])) or SECOND
    fractions = [fraction for _, fraction, _ in numbers]
    width, is_point = max(map(len, fractions)), numbers[0][2]
    is_padded = min(map(len, fractions)) == width
    tick = SECOND // 10**width  # ns, if the fraction is a count
    decimals = [int(Decimal(f"{w}.{f}") * UNITS.get(unit or "", scale)) for w, f, _ in numbers]
    counts = [int(whole) * SECOND + int(fraction) * tick for whole, fraction, _ in numbers]
    if unit:
        return counts if scale == SECOND and UNITS[unit] == tick else decimals
    # Only a count ends with a zero, and only a decimal fraction begins with one.
    begins, ends = (any(f[end] == "0" and f != "0" for f in fractions) for end in (0, -1))
    if width not in (3, 6, 9) and not is_point:  # a recording's start, then the frame's number
        return None
    if is_padded or begins or width not in (3, 6, 9) or scale != SECOND:
        stamps = decimals
    elif ends or not is_point:
        stamps = counts
    else:  # misread stamps are uneven, where a camera's are steady
        spreads = [np.std(np.diff(sorted(each))) for each in (decimals, counts)]
        if 4 * min(spreads) >= max(spreads):
            unit = {3: "ms", 6: "us", 9: "ns"}[width]
            raise ValueError(
                f"in names like {min(names, key=len)}, zeros may be missing before or after the "
                f"last digits; give --name-unit s for decimal seconds, or {unit} for a count"
            )
        stamps = decimals if spreads[0] < spreads[1] else counts
    return stamps if len(stamps) == 1 or _median_step(stamps) > UNITS["ms"] else None


def _median_step(values: Sequence[int] | Sequence[Decimal]) -> float:
    return float(np.median(np.diff(np.sort(np.array(values, object))))) if values[1:] else 0.0
