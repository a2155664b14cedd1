"""How every hot loop is compiled."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numba
import numpy as np


def subroutine(function: Callable[..., Any]) -> Any:
    """A function that only kernels call. It compiles on first use, and is cached if it can be."""
    options = {"fastmath": True, "nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the home folder is writable
        return numba.njit(**options)(function)


def kernel(function: Callable[..., Any]) -> Any:
    """A compiled function that Python calls, with arrays of any memory layout.

    numba compiles again for each layout, which stalls a frame or fails. So the kernel works on a
    contiguous copy of any other array, and what it wrote there is copied back.
    """
    compiled = subroutine(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        plain = [a.copy() if type(a) is np.ndarray and not a.flags.carray else a for a in arguments]
        result = compiled(*plain)
        for given, used in zip(arguments, plain, strict=True):
            if used is not given and given.flags.writeable:
                given[...] = used
        return result

    call.compiled = compiled  # type: ignore[attr-defined]
    return call
