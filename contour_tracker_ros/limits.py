"""Limits on the input. They stand apart, so that reading a file need not load the kernels."""

from collections.abc import Sequence

MAX_SIDE = 8192  # pixels
PLAUSIBLE_DEPTH = 0.03, 150.0  # m; with nine tenths of an image beyond either, its unit is wrong
STRETCH = 0.01  # by which aspect ratios may differ, as those of 1296x968 and 640x480 do


def has_same_aspect(first: Sequence[int], second: Sequence[int]) -> bool:
    """Whether images of these widths and heights may show the same view."""
    one, other = first[0] * second[1], first[1] * second[0]
    return abs(one - other) <= max(*first, *second, STRETCH * one)  # a side may be rounded
