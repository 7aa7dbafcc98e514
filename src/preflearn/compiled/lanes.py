"""Sixteen float32 numbers, or eight float64, as one value inside a kernel.

A vector of factors or clusters is too short for Numba's loop vectorizer, whose set-up and remainder
loops then cost more than the arithmetic. LLVM maps these values onto whatever registers the machine
has.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from preflearn.arrays import Array

LANES = 16
DOUBLE_LANES = 8
_BYTES = 4 * LANES
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)


def padded(n_rows: int, n_columns: int) -> Array:
    """Zeros, with columns added so that each row is whole vectors and starts a cache line."""
    width = -(-n_columns // LANES) * LANES
    raw = np.zeros(n_rows * width + LANES, dtype=np.float32)
    start = -raw.ctypes.data % _BYTES // 4
    return raw[start : start + n_rows * width].reshape(n_rows, width)


def padded_copy(matrix: Array) -> Array:
    """A matrix in the layout of `padded`."""
    copy = padded(*matrix.shape)
    copy[:, : matrix.shape[1]] = matrix
    return copy


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, number: Any) -> None:
        self.number = number
        super().__init__(f"preflearn.Lanes({number})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        doubles = ir.VectorType(ir.DoubleType(), DOUBLE_LANES)
        super().__init__(manager, kind, _VECTOR if kind.number == types.float32 else doubles)


_LANES = _Lanes(types.float32)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    start = builder.mul(arguments[1], builder.extract_value(matrix.shape, 1))
    first = builder.gep(matrix.data, [builder.add(start, arguments[2])])
    return builder.bitcast(
        first, context.get_value_type(_Lanes(signature.args[0].dtype)).as_pointer()
    )


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(order))(order))


def _load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column:column + LANES]` of a C-ordered matrix."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _Lanes(matrix.dtype)(matrix, types.intp, types.intp), emit


def _load_bytes(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """The same of an int8 matrix, as float32."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow = ir.VectorType(ir.IntType(8), LANES)
        address = builder.bitcast(
            _address(context, builder, signature, arguments), narrow.as_pointer()
        )
        return builder.sitofp(builder.load(address, align=1), _VECTOR)

    return _LANES(matrix, types.intp, types.intp), emit


def _store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return types.none(matrix, types.intp, types.intp, _Lanes(matrix.dtype)), emit


def _emit_repeat(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector = context.get_value_type(signature.return_type)
    first = builder.insert_element(vector(ir.Undefined), arguments[0], _INDEX(0))
    return _shuffled(builder, first, [0] * vector.count)


def _repeat(_: Any, value: Any) -> Any:
    """One number in every lane."""
    return _LANES(types.float32), _emit_repeat


def _repeat_double(_: Any, value: Any) -> Any:
    """The same, in float64."""
    return _Lanes(types.float64)(types.float64), _emit_repeat


def _arithmetic(instruction: str) -> Any:
    def typed(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda _context, builder, _, pair: getattr(builder, instruction)(*pair)

    typed.__name__ = typed.__qualname__ = instruction
    return intrinsic(typed)


def _multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c, lane by lane."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.v16f32")
        return builder.call(function, arguments)

    return _LANES(_LANES, _LANES, _LANES), emit


def _divide(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a / (b + c), lane by lane."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fdiv(arguments[0], builder.fadd(arguments[1], arguments[2]))

    return _LANES(_LANES, _LANES, _LANES), emit


def _total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while half := vector.type.count // 2:
            low = _shuffled(builder, vector, list(range(half)))
            vector = builder.fadd(low, _shuffled(builder, vector, list(range(half, 2 * half))))
        return builder.extract_element(vector, _INDEX(0))

    return value.number(value), emit


def _any_above(_: Any, value: Any, limit: Any) -> Any:
    """Whether some lane of `value` is greater than that of `limit`."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        above = builder.fcmp_ordered(">", *arguments)
        flags = builder.bitcast(above, ir.IntType(above.type.count))
        return builder.icmp_unsigned("!=", flags, flags.type(0))

    return types.boolean(value, value), emit


load = intrinsic(_load)
load_bytes = intrinsic(_load_bytes)
store = intrinsic(_store)
repeat = intrinsic(_repeat)
repeat_double = intrinsic(_repeat_double)
multiply_add = intrinsic(_multiply_add)
divide = intrinsic(_divide)
total = intrinsic(_total)
any_above = intrinsic(_any_above)
plus = _arithmetic("fadd")
minus = _arithmetic("fsub")
times = _arithmetic("fmul")
over = _arithmetic("fdiv")
