"""An 8x8 block of float32 that numba kernels hold in vector registers.

Matching and filtering small blocks is most of the tracker's work, and the compiler does not
vectorise loops as short as eight. With this type `total(a * b)` is a handful of instructions on
any processor. `+`, `-` and `*` take patches and numbers alike. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

SIDE = 8
AREA = SIDE * SIDE
_FAST = ("fast",)


class PatchType(types.Type):
    def __init__(self) -> None:
        super().__init__("Patch")


_PATCH = PatchType()
_VECTOR = ir.VectorType(ir.FloatType(), AREA)
_ROW = ir.VectorType(ir.FloatType(), SIDE)


@register_model(PatchType)
class _PatchModel(models.PrimitiveModel):
    def __init__(self, manager: Any, patch_type: Any) -> None:
        super().__init__(manager, patch_type, _VECTOR)


def _pick(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def _is_plane(image: Any) -> bool:
    return (image.dtype, image.ndim, image.layout) == (types.float32, 2, "C")


def _rows(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """Pointers to the rows of the block at (image, top, left)."""
    image = context.make_array(signature.args[0])(context, builder, values[0])
    top, left = (context.cast(builder, values[k], signature.args[k], types.intp) for k in (1, 2))
    corners = ([builder.add(top, top.type(row)), left] for row in range(SIDE))
    pointers = (
        cgutils.get_item_pointer(context, builder, signature.args[0], image, corner)
        for corner in corners
    )
    return [builder.bitcast(pointer, _ROW.as_pointer()) for pointer in pointers]


@intrinsic
def load(typing: Any, image: Any, top: Any, left: Any) -> Any:
    """image[top : top + 8, left : left + 8] of a contiguous float32 image."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = [builder.load(row, align=4) for row in _rows(context, builder, signature, values)]
        while len(parts) > 1:
            lanes = range(2 * parts[0].type.count)
            parts = [_pick(builder, parts[k], parts[k + 1], lanes) for k in range(0, len(parts), 2)]
        return parts[0]

    return (_PATCH(image, top, left), generate) if _is_plane(image) else None


@intrinsic
def store(typing: Any, image: Any, top: Any, left: Any, patch: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for k, row in enumerate(_rows(context, builder, signature, values)):
            lanes = range(k * SIDE, (k + 1) * SIDE)
            builder.store(_pick(builder, values[3], values[3], lanes), row, align=4)

    return (types.void(image, top, left, patch), generate) if _is_plane(image) else None


@intrinsic
def total(typing: Any, patch: Any) -> Any:
    """The sum of the 64 values."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        while (half := vector.type.count // 2) > 0:
            low, high = (_pick(builder, vector, vector, range(k, k + half)) for k in (0, half))
            vector = builder.fadd(low, high, flags=_FAST)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(patch), generate


def _elementwise(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    def spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if kind == _PATCH:
            return value
        number = context.cast(builder, value, kind, types.float32)
        vector = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
        return _pick(builder, vector, vector, [0] * AREA)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b = (spread(context, builder, signature.args[k], values[k]) for k in (0, 1))
        return instruction(builder, a, b)

    return intrinsic(lambda typing, a, b: (_PATCH(a, b), generate))


def _define(symbol: Any, name: str) -> None:
    apply = _elementwise(lambda builder, a, b: getattr(builder, name)(a, b, flags=_FAST))
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if _PATCH in (a, b) else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
larger = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
