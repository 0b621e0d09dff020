"""Sixteen float32 numbers that a kernel holds in registers and treats as one.

The networks' rows are too short for the compiler's own vectorizer to pay. With these, a kernel
says which loop is the vector, and LLVM splits it to suit the processor. `+`, `-`, `*`, `/`, `min`
and `max` work lane by lane, and spread a plain number over all lanes.
"""

import math
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder as Builder, Value
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext as Context
from numba.core.datamodel import DataModelManager
from numba.core.types import Type
from numba.core.typing import Context as Typing, Signature
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from dmmkit import kernel

Lanes = Any  # A type of numba's, which has no values outside a kernel.
Values = Sequence[Value]
Intrinsic = tuple[Signature, Callable[..., Value | None]] | None

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INDEX = ir.IntType(32)
_FUSABLE = ("contract",)


def padded(size: int) -> int:
    """The least whole number of lanes' worth that holds `size` numbers."""
    return -(-size // WIDTH) * WIDTH


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """An array that starts on a cache line, so that no row of lanes straddles two."""
    spare = np.zeros(math.prod(shape) + WIDTH, np.float32)
    begin = -(spare.ctypes.data // spare.itemsize) % WIDTH
    return spare[begin : begin + math.prod(shape)].reshape(shape)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, kind: Type) -> None:
        super().__init__(manager, kind, _VECTOR)


def _shuffled(builder: Builder, value: Value, order: list[int]) -> Value:
    return builder.shuffle_vector(value, value, ir.Constant(ir.VectorType(_INDEX, WIDTH), order))


def _as_lanes(context: Context, builder: Builder, value: Value, kind: Type) -> Value:
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    return _shuffled(builder, builder.insert_element(_VECTOR(None), number, _INDEX(0)), [0] * WIDTH)


def _address(context: Context, builder: Builder, call: Signature, arguments: Values) -> Value:
    kind = call.args[0]
    matrix = context.make_array(kind)(context, builder, arguments[0])
    place = [context.cast(builder, arguments[i], call.args[i], types.intp) for i in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, kind, matrix, place)
    return builder.bitcast(pointer, _VECTOR.as_pointer())


def _is_matrix(kind: types.Array) -> bool:
    return kind.ndim == 2 and kind.layout == "C" and kind.dtype == types.float32


@intrinsic
def load(_: Typing, matrix: Type, row: Type, column: Type) -> Intrinsic:
    """`matrix[row, column : column + WIDTH]`."""

    def generate(context: Context, builder: Builder, call: Signature, arguments: Values) -> Value:
        address = _address(context, builder, call, arguments)
        return builder.load(address, align=4, typ=_VECTOR)

    return (_LANES(matrix, row, column), generate) if _is_matrix(matrix) else None


@intrinsic
def load_down(_: Typing, matrix: Type, row: Type, column: Type) -> Intrinsic:
    """`matrix[row : row + WIDTH, column]`, of a matrix that has `WIDTH` columns."""

    def generate(context: Context, builder: Builder, call: Signature, arguments: Values) -> Value:
        first = _address(context, builder, call, arguments)
        lanes, number = _VECTOR(None), ir.FloatType()
        for lane in range(WIDTH):
            place = builder.bitcast(builder.gep(first, [_INDEX(lane)]), number.as_pointer())
            lanes = builder.insert_element(lanes, builder.load(place, typ=number), _INDEX(lane))
        return lanes

    return (_LANES(matrix, row, column), generate) if _is_matrix(matrix) else None


@intrinsic
def pick_bytes(
    _: Typing, table: types.Array, rows: types.Array, begin: Type, column: Type
) -> Intrinsic:
    """The four columns of `table[rows[begin : begin + WIDTH], column : column + 4]`, from int8."""

    def generate(context: Context, builder: Builder, call: Signature, arguments: Values) -> Value:
        matrix = context.make_array(table)(context, builder, arguments[0])
        numbers = context.make_array(rows)(context, builder, arguments[1]).data
        numbers = builder.gep(numbers, [arguments[2]])
        words = ir.VectorType(_INDEX, WIDTH)(None)
        for lane in map(_INDEX, range(WIDTH)):
            place = [builder.load(builder.gep(numbers, [lane])), arguments[3]]
            pointer = cgutils.get_item_pointer(context, builder, table, matrix, place)
            word = builder.load(builder.bitcast(pointer, _INDEX.as_pointer()), align=1, typ=_INDEX)
            words = builder.insert_element(words, word, lane)
        columns = []
        for shift in (24, 16, 8, 0) if sys.byteorder == "little" else (0, 8, 16, 24):
            topmost = builder.shl(words, words.type([shift] * WIDTH))
            columns.append(builder.sitofp(builder.ashr(topmost, words.type([24] * WIDTH)), _VECTOR))
        return context.make_tuple(builder, call.return_type, columns)

    result = types.UniTuple(_LANES, 4)(table, rows, types.intp, types.intp)
    return (result, generate) if (table.dtype, rows.dtype) == (types.int8, types.intp) else None


@intrinsic
def store(_: Typing, matrix: Type, row: Type, column: Type, value: Type) -> Intrinsic:
    """`matrix[row, column : column + WIDTH] = value`."""

    def generate(context: Context, builder: Builder, call: Signature, arguments: Values) -> None:
        lanes = _as_lanes(context, builder, arguments[3], value)
        builder.store(lanes, _address(context, builder, call, arguments), align=4)

    return (types.void(matrix, row, column, value), generate) if _is_matrix(matrix) else None


@kernel(forceinline=True, _nrt=False)
def add_to(matrix: NDArray[np.float32], row: int, column: int, lanes: Lanes) -> None:
    store(matrix, row, column, load(matrix, row, column) + lanes)


@intrinsic
def spread(_: Typing, number: Type) -> Intrinsic:
    """One number in every lane."""

    def generate(context: Context, builder: Builder, call: Signature, arguments: Values) -> Value:
        return _as_lanes(context, builder, arguments[0], number)

    return _LANES(number), generate


@intrinsic
def total(_: Typing, lanes: Type) -> Intrinsic:
    """The sum of the lanes."""

    def generate(context: Context, builder: Builder, call: Signature, arguments: Values) -> Value:
        value = arguments[0]
        for bit in range(WIDTH.bit_length() - 1):
            partners = [lane ^ (1 << bit) for lane in range(WIDTH)]
            value = builder.fadd(value, _shuffled(builder, value, partners))
        return builder.extract_element(value, _INDEX(0))

    return types.float32(_LANES), generate


@intrinsic
def first_positive(_: Typing, lanes: Type, begin: Type) -> Intrinsic:
    """The first lane from `begin` on that is above zero, or `WIDTH` if there is none."""

    def generate(context: Context, builder: Builder, call: Signature, arguments: Values) -> Value:
        flags = builder.fcmp_ordered(">", arguments[0], _VECTOR(None))
        bits = builder.zext(builder.bitcast(flags, ir.IntType(WIDTH)), _INDEX)
        wanted = builder.shl(_INDEX(-1), context.cast(builder, arguments[1], begin, types.int32))
        bits = builder.or_(builder.and_(bits, wanted), _INDEX(1 << WIDTH))
        return builder.cttz(bits, cgutils.true_bit)

    return types.int32(_LANES, begin), generate


@intrinsic
def keep_loops_rolled(_: Typing) -> Intrinsic:
    """In the calling kernel, do not unroll loops: on a few turns, that costs more than it saves."""

    def generate(context: Context, builder: Builder, call: Signature, arguments: Values) -> None:
        builder.function.attributes.add("optsize")

    return types.void(), generate


def _define(function: object, instruction: Callable[..., Value]) -> None:
    @type_callable(function)
    def typing(_: Typing) -> Callable[[Type, Type], Type | None]:
        return lambda left, right: _LANES if _LANES in (left, right) else None

    def generate(context: Context, builder: Builder, call: Signature, arguments: Values) -> Value:
        pairs = zip(arguments, call.args, strict=True)
        return instruction(builder, *(_as_lanes(context, builder, *pair) for pair in pairs))

    for kinds in ((_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES)):
        lower_builtin(function, *kinds)(generate)


for _function, _instruction in {
    operator.add: lambda builder, a, b: builder.fadd(a, b, flags=_FUSABLE),
    operator.sub: lambda builder, a, b: builder.fsub(a, b, flags=_FUSABLE),
    operator.mul: lambda builder, a, b: builder.fmul(a, b, flags=_FUSABLE),
    operator.truediv: lambda builder, a, b: builder.fdiv(a, b),
    min: lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b),
    max: lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b),
}.items():
    _define(_function, _instruction)
