"""Sixteen float32 numbers that a kernel handles as one value.

A layer of sixteen units is too short for the compiler to vectorize well by itself. LLVM maps a
`Lanes` to whatever registers the processor has: one with AVX-512, two with AVX2, four with NEON.

These functions exist only inside kernels, and check no bounds. After editing them, delete
`__pycache__`: numba does not notice that the kernels which call them are stale.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_QUAD = ir.VectorType(ir.FloatType(), 4)
# Lets a product and a sum fuse into one instruction, but never reorders a sum.
_FUSE = ("contract",)
# Callers leave out the first parameter, so mypy must not hold them to the written signature.
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, lanes: models.PrimitiveModel(manager, lanes, _VECTOR))


def _is_matrix(array: Any) -> bool:
    return isinstance(array, types.Array) and (array.dtype, array.ndim, array.layout) == (
        types.float32,
        2,
        "C",
    )


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    matrix_type = signature.args[0]
    matrix = context.make_array(matrix_type)(context, builder, arguments[0])
    element = cgutils.get_item_pointer(context, builder, matrix_type, matrix, arguments[1:3])
    return builder.bitcast(element, _VECTOR.as_pointer())


def _order(lanes: Sequence[int]) -> Any:
    return ir.VectorType(ir.IntType(32), len(lanes))(list(lanes))


def _pick(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, _order(lanes))


def _join(builder: Any, parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    left, right = _join(builder, parts[: len(parts) // 2]), _join(builder, parts[len(parts) // 2 :])
    return builder.shuffle_vector(left, right, _order(range(2 * left.type.count)))


@_intrinsic
def load(_typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_lanes(matrix, types.intp, types.intp), emit) if _is_matrix(matrix) else None


@_intrinsic
def store(_typing: Any, matrix: Any, row: Any, column: Any, values: Any) -> Any:
    """`matrix[row, column : column + LANES] = values`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return (types.void(matrix, types.intp, types.intp, _lanes), emit) if _is_matrix(matrix) else None


@_intrinsic
def spread(_typing: Any, number: Any) -> Any:
    """One number in every lane."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[0], ir.IntType(32)(0))
        return _pick(builder, first, [0] * LANES)

    return _lanes(types.float32), emit


@_intrinsic
def total(_typing: Any, values: Any) -> Any:
    """The sum of the lanes, added by halves."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for distance in (8, 4, 2, 1):
            sums = builder.fadd(sums, _pick(builder, sums, [lane ^ distance for lane in range(LANES)]))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(_lanes), emit


@_intrinsic
def where_positive(_typing: Any, gate: Any, values: Any) -> Any:
    """`values` in the lanes where `gate` is positive, and zero in the rest."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        zero = _VECTOR(None)
        return builder.select(builder.fcmp_ordered(">", arguments[0], zero), arguments[1], zero)

    return _lanes(_lanes, _lanes), emit


@_intrinsic
def square_root(_typing: Any, values: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, shape, f"llvm.sqrt.v{LANES}f32"), arguments
        )

    return _lanes(_lanes), emit


@_intrinsic
def transpose_tile(_typing: Any, matrix: Any, rows: Any, column: Any, target: Any) -> Any:
    """`target[column : column + LANES] = matrix[list(rows), column : column + LANES].T`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, numbers, first, output = arguments
        starts = [
            builder.bitcast(_address(context, builder, signature, [source, row, first]), _QUAD.as_pointer())
            for row in cgutils.unpack_tuple(builder, numbers)
        ]
        zips = [
            _order([quad + half + lane for quad in range(0, LANES, 4) for lane in (0, LANES, 1, LANES + 1)])
            for half in (0, 2)
        ]
        # Four columns at a time, so that shuffles stay within four lanes and AVX2 has enough registers.
        for step in range(4):
            quads = [builder.load(builder.gep(start, [first.type(step)]), align=4) for start in starts]
            block = [_join(builder, quads[row::4]) for row in range(4)]
            for _ in range(2):  # two perfect shuffles swap a cell's row and column
                block = [builder.shuffle_vector(block[n], block[n + 2], by) for n in (0, 1) for by in zips]
            for offset, values in enumerate(block, 4 * step):
                place = [output, builder.add(first, first.type(offset)), first.type(0)]
                builder.store(values, _address(context, builder, signature, place), align=4)

    if not (_is_matrix(matrix) and matrix == target):
        return None
    return types.void(matrix, types.UniTuple(types.intp, LANES), types.intp, target), emit


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda left, right: _lanes if left == right == _lanes else None)
    lower_builtin(symbol, _lanes, _lanes)(
        lambda _context, builder, _signature, arguments: getattr(builder, instruction)(
            *arguments, flags=_FUSE
        )
    )


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
