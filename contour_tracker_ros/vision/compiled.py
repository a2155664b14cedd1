"""How every hot loop is compiled."""

import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Annotated, Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_PACKAGE = __name__.partition(".")[0]
_OPTIONS = {"fastmath": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_KERNELS: list[Any] = []

# A plain literal in a kernel is a float64, which halves the width of a vectorised loop.
f32: Callable[[Any], float] = np.float32  # type: ignore[assignment]
Byte = Annotated[int, np.uint8]  # for `pixelwise` to return
Short = Annotated[int, np.uint16]


def subroutine(function: Callable[..., Any]) -> Any:
    """A function that only kernels call. It makes no arrays, so it need not count references."""
    return numba.njit(no_cpython_wrapper=True, _nrt=False, forceinline=True, **_OPTIONS)(function)


def kernel(function: Callable[..., Any]) -> Any:
    """A compiled function for Python and for other kernels. It is cached if it can be.

    numba compiles again for each memory layout, which stalls a frame or fails. So the kernel works
    on a contiguous copy of any other array, and what it wrote there is copied back.
    """
    # numba's cache looks only at the kernel's own file, and not at what that imports.
    function.__qualname__ += f"_{_checksum(function.__module__):08x}"
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the install nor the home folder is writable
        compiled = numba.njit(**_OPTIONS)(function)

    # numba calls this when it has no code for the arguments' types, and then calls what it returns.
    # A check of the layouts before every call would take 2% of a frame.
    def compile_for(*arguments: Any) -> Any:
        given = arguments if function.__code__.co_argcount else sum(arguments, ())  # if *arguments
        if any(type(each) is np.ndarray and not each.flags.carray for each in given):
            return lambda *_: _on_copies(compiled, given)
        return type(compiled)._compile_for_args(compiled, *arguments)

    compiled._compile_for_args = compile_for
    _KERNELS.append(compiled)
    return compiled


def pixelwise(function: Callable[..., Any]) -> Any:
    """A kernel that applies a function of one pixel to planes of one shape, and to numbers.

    The first argument must be a plane. The result is a plane of float32, or of the other type that
    the function is declared to return.
    """
    declared = function.__annotations__["return"]
    names = {"_of_pixel": subroutine(function), "_DTYPE": np.dtype(_DTYPES[declared])}
    loop = FunctionType(_every_pixel.__code__, globals() | names)  # a closure could not be cached
    loop.__module__, loop.__doc__ = function.__module__, function.__doc__
    loop.__name__ = loop.__qualname__ = function.__name__
    return kernel(loop)


_DTYPES = {float: np.float32, bool: np.bool_, Byte: np.uint8, Short: np.uint16}
_of_pixel: Any = None
_DTYPE: Any = None


def _every_pixel(*arguments: Any) -> np.ndarray:
    plane = np.empty(arguments[0].shape, _DTYPE)
    values = plane.ravel()
    for k in range(len(values)):
        values[k] = _of_pixel(*_elements(arguments, k))
    return plane


@intrinsic
def _elements(typing: Any, arguments: Any, index: Any) -> Any:
    """The tuple with each array replaced by one of its elements, and each float as float32."""
    if any(isinstance(each, types.Array) and each.layout != "C" for each in arguments):
        return None
    given = [getattr(each, "dtype", each) for each in arguments]
    kinds = types.Tuple([types.float32 if each == types.float64 else each for each in given])

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        elements = []
        for k, value in enumerate(cgutils.unpack_tuple(builder, values[0])):
            if isinstance(arguments[k], types.Array):
                data = context.make_array(arguments[k])(context, builder, value).data
                value = context.unpack_value(builder, given[k], builder.gep(data, [values[1]]))
            elements.append(context.cast(builder, value, given[k], kinds[k]))
        return context.make_tuple(builder, kinds, elements)

    return kinds(arguments, index), generate


def release_linkable_code() -> None:
    """Free the LLVM module that numba keeps beside each kernel's code, which is 25 MB in all.

    It serves only to compile a kernel that calls this one, so those that are called keep theirs.
    """
    called = {name for each in _KERNELS for name in each.py_func.__code__.co_names}
    for compiled in _KERNELS:
        for result in compiled.overloads.values() if compiled.__name__ not in called else ():
            result.library._shared_module = None


def _on_copies(compiled: Any, arguments: tuple[Any, ...]) -> Any:
    plain = [a.copy() if type(a) is np.ndarray and not a.flags.carray else a for a in arguments]
    result = compiled(*plain)
    for given, used in zip(arguments, plain, strict=True):
        if used is not given and given.flags.writeable:
            given[...] = used
    return result


@cache
def _checksum(module: str) -> int:
    """Of a module's source, of the constants that it has, and of the code that it imports."""
    names = vars(sys.modules[module])
    constants = [each for each in names.values() if isinstance(each, int | float | np.number)]
    sources = {getattr(each, "__module__", "") for each in names.values() if callable(each)}
    imported = [_checksum(s) for s in sorted(sources - {module}) if s.startswith(_PACKAGE)]
    return zlib.crc32(Path(names["__file__"]).read_bytes() + repr((constants, imported)).encode())
