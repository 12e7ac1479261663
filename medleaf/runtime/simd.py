"""A SIMD vector of floats for compiled loops. LLVM maps it to the registers that the processor has.

Numba's own matrix product needs SciPy, and its automatic vectoriser does not keep a tile of sums in registers.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model


def _target_features() -> str:
    """What Numba compiles for. It keeps a cache for each set of features."""
    with suppress(RuntimeError):  # LLVM cannot tell on every system.
        chosen = config.CPU_FEATURES  # type: ignore[attr-defined]
        return str(binding.get_host_cpu_features().flatten() if chosen is None else chosen)
    return ""


LANES = 32 if "+avx512f" in _target_features() else 16
"""Two registers. With one, a matrix product has too few independent sums, and runs at half the speed."""
CACHE_LINE = 64
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_FUSED = ("contract",)  # A product and a sum may become one instruction.


class _VectorType(types.Type):
    """Supports `+`, `-`, `*`, `/` and `max`, with another vector or with a number on the right."""


_VECTOR = _VectorType("vector")
_intrinsic: Callable[[Any], Any] = intrinsic


register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _VECTOR:
        return value
    first = builder.insert_element(_FLOATS(None), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _pointer(context: Any, builder: Any, kind: Any, matrix: Any, row: Any, column: Any) -> Any:
    first = cgutils.get_item_pointer(
        context, builder, kind, context.make_array(kind)(context, builder, matrix), [row, column]
    )
    return builder.bitcast(first, ir.VectorType(context.get_data_type(kind.dtype), LANES).as_pointer())


@_intrinsic
def broadcast(_: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _as_vector(context, builder, values[0], number)

    return _VECTOR(number), generate


@_intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]`, from a C-contiguous matrix of float32 or of signed integers."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        loaded = builder.load(_pointer(context, builder, matrix, *values), align=1)
        return loaded if matrix.dtype == types.float32 else builder.sitofp(loaded, _FLOATS)

    return _VECTOR(matrix, types.intp, types.intp), generate


@_intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[3], _pointer(context, builder, matrix, *values[:3]), align=1)

    return types.void(matrix, types.intp, types.intp, _VECTOR), generate


@_intrinsic
def prefetch(_: Any, array: Any, row: Any) -> Any:
    """Start to bring a row of a C-contiguous matrix, or an element of a flat array, into the cache."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        parts, word, byte = context.make_array(array)(context, builder, values[0]), ir.IntType(32), ir.IntType(8)
        size = builder.extract_value(parts.strides, 0)
        first = builder.gep(builder.bitcast(parts.data, byte.as_pointer()), [builder.mul(values[1], size)])
        signature = ir.FunctionType(ir.VoidType(), [first.type, word, word, word])
        fetch = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        with cgutils.for_range_slice(builder, size.type(0), size, size.type(CACHE_LINE)) as (offset, _):
            builder.call(fetch, [builder.gep(first, [offset]), word(0), word(3), word(1)])  # Data, to read and keep.

    return types.void(array, types.intp), generate


@_intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of a vector's lanes."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        signature = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _FLOATS])
        reduce = cgutils.get_or_insert_function(builder.module, signature, f"llvm.vector.reduce.fadd.v{LANES}f32")
        return builder.call(reduce, [ir.FloatType()(0), values[0]], fastmath=("reassoc", "nsz"))

    return types.float32(_VECTOR), generate


def _define(function: Any, instruction: Callable[[Any, Any, Any], Any]) -> None:
    @_intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return instruction(builder, values[0], _as_vector(context, builder, values[1], right))

        return _VECTOR(_VECTOR, right), generate

    overload(function)(lambda left, right: (lambda left, right: apply(left, right)) if left == _VECTOR else None)


_define(operator.add, lambda builder, left, right: builder.fadd(left, right, flags=_FUSED))
_define(operator.sub, lambda builder, left, right: builder.fsub(left, right, flags=_FUSED))
_define(operator.mul, lambda builder, left, right: builder.fmul(left, right, flags=_FUSED))
_define(operator.truediv, lambda builder, left, right: builder.fdiv(left, right))
_define(max, lambda builder, left, right: builder.select(builder.fcmp_ordered(">", left, right), left, right))
