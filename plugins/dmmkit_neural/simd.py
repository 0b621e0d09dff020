"""A SIMD vector type for numba kernels: sixteen float32 numbers that are computed on together.

The rows of our networks are too short for the compiler's own vectorizer to pay. With this type a
kernel states which loop is the vector, and LLVM splits it to suit the processor's registers.
`+`, `-`, `*`, `/`, `min` and `max` work element by element, and broadcast a plain number.

A function marked `@intrinsic` can be called only from a kernel, and without its first parameter.
Numba runs it at compile time, on the types of the arguments. It returns a signature and a function
that emits the LLVM instructions, or None if the types are wrong. Nothing here checks bounds.
"""

import math
import operator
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

Matrix = NDArray[np.float32]
Vector = Any  # A type of numba's, which has no values outside a kernel.
Values = Sequence[Value]
Intrinsic = tuple[Signature, Callable[..., Value | None]] | None

WIDTH = 16  # Sixteen float32 fill one cache line, and one AVX-512 register.
_LLVM_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INDEX = ir.IntType(32)
_FUSABLE = ("contract",)  # This LLVM flag allows fused multiply-add instructions.

# These mark a kernel that only kernels call, and that allocates nothing. Without wrappers for
# Python and without reference counting (`_nrt`), it compiles sooner and runs faster.
subroutine = kernel(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True)
inlined = kernel(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=True)


def padded(size: int) -> int:
    """Round a size up to a multiple of `WIDTH`."""
    return (size + WIDTH - 1) // WIDTH * WIDTH


def aligned_zeros(*shape: int) -> Matrix:
    """Return zeros that start on a cache line, so that no vector straddles two lines."""
    spare = np.zeros(math.prod(shape) + WIDTH, np.float32)
    begin = -(spare.ctypes.data // spare.itemsize) % WIDTH
    return spare[begin : begin + math.prod(shape)].reshape(shape)


class _VectorType(types.Type):
    """Numba looks up how a value is stored by the class of its type."""


_VECTOR = _VectorType("Vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, kind: Type) -> None:
        super().__init__(manager, kind, _LLVM_VECTOR)


def _shuffled(builder: Builder, value: Value, order: list[int]) -> Value:
    return builder.shuffle_vector(value, value, ir.Constant(ir.VectorType(_INDEX, WIDTH), order))


def _as_vector(context: Context, builder: Builder, value: Value, kind: Type) -> Value:
    """Emit code that broadcasts a value to a vector, unless it is one already."""
    if kind == _VECTOR:
        return value
    number = context.cast(builder, value, kind, types.float32)
    in_first_element = builder.insert_element(_LLVM_VECTOR(None), number, _INDEX(0))
    return _shuffled(builder, in_first_element, [0] * WIDTH)


def _address(context: Context, builder: Builder, call: Signature, arguments: Values) -> Value:
    """Emit a pointer to the vector that the arguments `matrix, row, column` name."""
    kind = call.args[0]
    matrix = context.make_array(kind)(context, builder, arguments[0])
    place = [context.cast(builder, arguments[i], call.args[i], types.intp) for i in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, kind, matrix, place)
    return builder.bitcast(pointer, _LLVM_VECTOR.as_pointer())


def _is_matrix(kind: types.Array) -> bool:
    return kind.ndim == 2 and kind.layout == "C" and kind.dtype == types.float32


@intrinsic
def load(_: Typing, matrix: Type, row: Type, column: Type) -> Intrinsic:
    """Read `matrix[row, column : column + WIDTH]`."""

    def generate(context: Context, builder: Builder, call: Signature, arguments: Values) -> Value:
        address = _address(context, builder, call, arguments)
        return builder.load(address, align=4, typ=_LLVM_VECTOR)

    return (_VECTOR(matrix, row, column), generate) if _is_matrix(matrix) else None


@intrinsic
def store(_: Typing, matrix: Type, row: Type, column: Type, value: Type) -> Intrinsic:
    """Set `matrix[row, column : column + WIDTH] = value`."""

    def generate(context: Context, builder: Builder, call: Signature, arguments: Values) -> None:
        vector = _as_vector(context, builder, arguments[3], value)
        builder.store(vector, _address(context, builder, call, arguments), align=4)

    return (types.void(matrix, row, column, value), generate) if _is_matrix(matrix) else None


@inlined
def add_to(matrix: Matrix, row: int, column: int, vector: Vector) -> None:
    store(matrix, row, column, load(matrix, row, column) + vector)


@intrinsic
def broadcast(_: Typing, number: Type) -> Intrinsic:
    """Make a vector that holds one number in every element."""

    def generate(context: Context, builder: Builder, call: Signature, arguments: Values) -> Value:
        return _as_vector(context, builder, arguments[0], number)

    return _VECTOR(number), generate


@intrinsic
def total(_: Typing, vector: Type) -> Intrinsic:
    """Sum a vector's elements. In round k, each adds the one whose index differs in bit k."""

    def generate(context: Context, builder: Builder, call: Signature, arguments: Values) -> Value:
        value = arguments[0]
        for bit in range(WIDTH.bit_length() - 1):
            partners = [element ^ (1 << bit) for element in range(WIDTH)]
            value = builder.fadd(value, _shuffled(builder, value, partners))
        return builder.extract_element(value, _INDEX(0))

    return types.float32(_VECTOR), generate


@inlined
def dot(left: Matrix, row: int, right: Matrix, other: int) -> float:
    """Compute `left[row] @ right[other]`. The rows' length must be a multiple of `WIDTH`."""
    sums = broadcast(0)
    for column in range(0, left.shape[1], WIDTH):
        sums = sums + load(left, row, column) * load(right, other, column)
    return total(sums)


@inlined
def add_scaled(target: Matrix, row: int, factor: float, source: Matrix, other: int) -> None:
    """Add `factor * source[other]` to `target[row]`, whose length is a multiple of `WIDTH`."""
    for column in range(0, target.shape[1], WIDTH):
        add_to(target, row, column, factor * load(source, other, column))


@intrinsic
def keep_loops_rolled(_: Typing) -> Intrinsic:
    """Stop LLVM from unrolling the calling kernel's loops, which are too short to gain by it."""

    def generate(context: Context, builder: Builder, call: Signature, arguments: Values) -> None:
        builder.function.attributes.add("optsize")

    return types.void(), generate


def _define_operator(function: object, instruction: Callable[..., Value]) -> None:
    """Teach numba a binary operator on two vectors, or on a vector and a number."""

    @type_callable(function)
    def typing(_: Typing) -> Callable[[Type, Type], Type | None]:
        return lambda left, right: _VECTOR if _VECTOR in (left, right) else None

    def generate(context: Context, builder: Builder, call: Signature, arguments: Values) -> Value:
        pairs = zip(arguments, call.args, strict=True)
        return instruction(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    for kinds in ((_VECTOR, _VECTOR), (_VECTOR, types.Number), (types.Number, _VECTOR)):
        lower_builtin(function, *kinds)(generate)


for _function, _instruction in {
    operator.add: lambda builder, a, b: builder.fadd(a, b, flags=_FUSABLE),
    operator.sub: lambda builder, a, b: builder.fsub(a, b, flags=_FUSABLE),
    operator.mul: lambda builder, a, b: builder.fmul(a, b, flags=_FUSABLE),
    operator.truediv: lambda builder, a, b: builder.fdiv(a, b),
    min: lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b),
    max: lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b),
}.items():
    _define_operator(_function, _instruction)
