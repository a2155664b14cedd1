"""Ask for memory before it is read.

A processor foresees long runs of reads, but not the rows of a crop or the pixels round a point.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from contour_tracker_ros.vision.compiled import subroutine

CACHE_LINE = 64  # bytes
AHEAD = 3  # rows or points, whose work takes about as long as the memory does


@subroutine
def prefetch(row: np.ndarray) -> None:
    """Start to load a contiguous array into the cache, without waiting for it."""
    for offset in range(0, row.size * row.itemsize, CACHE_LINE):
        _prefetch(row, offset)


@subroutine
def prefetch_round(plane: np.ndarray, x: float, y: float, reach: int) -> None:
    """The same for a square, up to a cache line wide, which may safely lie off the plane."""
    down, across = plane.strides
    middle = int(y) * down + int(x) * across
    for row in range(-reach, reach + 1):
        _prefetch(plane, middle + row * down - reach * across)
        _prefetch(plane, middle + row * down + reach * across)


@intrinsic
def _prefetch(typing: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        byte = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [values[1]])
        flags = [cgutils.int32_t(each) for each in (0, 3, 1)]  # to read, to keep, of data
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in (byte, *flags)])
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte.type], kind)
        builder.call(function, [byte, *flags])

    return types.void(array, offset), generate
