"""Short vectors for numba kernels, so that one instruction serves all the classes of a node.

numba does not vectorise a sparse product by itself. These intrinsics keep a row of a block in an
LLVM vector, which is compiled to whatever SIMD instructions the processor has.

A kernel learns the vector's length and precision from the *type* of its `lanes` argument, a tuple
of zeros. numba then compiles and caches one version of the kernel for each shape in use.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import extending, types
from numba.core.base import BaseContext
from numba.core.cgutils import get_item_pointer, int32_t, voidptr_t
from numba.core.types import Type
from numba.core.typing import Signature
from numba.extending import models, overload, register_model

Array = np.ndarray
Lanes = tuple[np.floating, ...]
Values = Sequence[Value]
#: An intrinsic is given its arguments' types. It returns its signature, and what writes its code.
Code = tuple[Signature, Callable[..., Value]]

# Its declared type keeps the first parameter, which numba itself supplies.
intrinsic: Callable[[Callable[..., Code]], Any] = extending.intrinsic


class Vector(Type):
    """The numba type of floats held in registers: as many as `lanes` has, and as precise."""

    def __init__(self, lanes: "types.UniTuple | Vector") -> None:
        self.dtype: Type = lanes.dtype
        self.count: int = lanes.count
        self.llvm = self.holding(self.dtype)
        super().__init__(name=f"Vector({self.dtype} x {self.count})")

    def holding(self, dtype: Type) -> ir.Type:
        """One lane is a plain number, so that LLVM can vectorise a loop over the rows instead."""
        element = ir.FloatType() if dtype == types.float32 else ir.DoubleType()
        return element if self.count == 1 else ir.VectorType(element, self.count)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: object, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _address(context: BaseContext, builder: IRBuilder, signature: Signature, args: Values) -> Value:
    """Point at ``block[row, column]``, given as the first three arguments."""
    kinds = signature.args
    block = context.make_array(kinds[0])(context, builder, args[0])
    place = [context.cast(builder, args[i], kinds[i], types.intp) for i in (1, 2)]
    return get_item_pointer(context, builder, kinds[0], block, place)


def _convert(builder: IRBuilder, value: Value, wanted: ir.Type) -> Value:
    """To the other precision. llvmlite passes over a value that has the `wanted` type already."""
    narrower = getattr(wanted, "element", wanted) == ir.FloatType()
    return (builder.fptrunc if narrower else builder.fpext)(value, wanted)


def _shuffled(builder: IRBuilder, value: Value, lanes: list[int]) -> Value:
    return builder.shuffle_vector(value, value, ir.VectorType(int32_t, len(lanes))(lanes))


@intrinsic
def load(_: object, block: types.Array, row: Type, column: Type, lanes: types.UniTuple) -> Code:
    """Read ``block[row, column : column + len(lanes)]`` in the precision of `lanes`."""
    vector = Vector(lanes)
    stored = vector.holding(block.dtype)

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> Value:
        address = builder.bitcast(_address(context, builder, sig, args), stored.as_pointer())
        return _convert(builder, builder.load(address, align=4, typ=stored), vector.llvm)

    return vector(block, row, column, lanes), generate


@intrinsic
def store(_: object, block: types.Array, row: Type, column: Type, vector: Vector) -> Code:
    """Write `vector` to ``block[row, column:]``."""
    stored = vector.holding(block.dtype)

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> None:
        address = builder.bitcast(_address(context, builder, sig, args), stored.as_pointer())
        builder.store(_convert(builder, args[3], stored), address, align=4)

    return types.void(block, row, column, vector), generate


@intrinsic
def prefetch(_: object, block: types.Array, row: Type, column: Type) -> Code:
    """Ask the processor to start loading ``block[row, column]``."""

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> None:
        address = builder.bitcast(_address(context, builder, sig, args), voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [voidptr_t, int32_t, int32_t, int32_t])
        flags = map(int32_t, (0, 3, 1))  # read, keep, data
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", fnty=kind), [address, *flags]
        )

    return types.void(block, row, column), generate


@intrinsic
def splat(_: object, number: Type, lanes: types.UniTuple | Vector) -> Code:
    """Repeat `number` in every lane. A vector stays as it is."""
    vector = Vector(lanes)

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> Value:
        if number == vector:
            return args[0]
        value = context.cast(builder, args[0], number, vector.dtype)
        if vector.count == 1:
            return value
        first = builder.insert_element(vector.llvm(None), value, int32_t(0))
        return _shuffled(builder, first, [0] * vector.count)

    return vector(number, lanes), generate


@intrinsic
def lane_sum(_: object, vector: Vector) -> Code:
    """Add up the lanes, whose number is a power of two, by halves."""

    def generate(context: BaseContext, builder: IRBuilder, sig: Signature, args: Values) -> Value:
        value, half = args[0], vector.count
        while half := half // 2:
            others = [lane ^ half for lane in range(vector.count)]
            value = builder.fadd(value, _shuffled(builder, value, others))
        return value if vector.count == 1 else builder.extract_element(value, int32_t(0))

    return vector.dtype(vector), generate


def _lanewise(emit: Callable[..., Value], **options: list[str]) -> Any:
    """Make an operation on two vectors from the LLVM instructions that `emit` writes."""

    @intrinsic
    def operation(_: object, left: Vector, right: Vector) -> Code:
        return left(left, right), lambda context, builder, _, args: emit(builder, *args, **options)

    return operation


def _larger(builder: IRBuilder, a: Value, b: Value) -> Value:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_lanewise
def larger_magnitude(builder: IRBuilder, peak: Value, a: Value) -> Value:
    return _larger(builder, peak, _larger(builder, a, builder.fneg(a)))


@_lanewise
def zero_below(builder: IRBuilder, a: Value, floor: Value) -> Value:
    small = builder.fcmp_ordered("<", _larger(builder, a, builder.fneg(a)), floor)
    return builder.select(small, a.type(None), a)


# An addition that LLVM may regroup, as it must to vectorise a sum over the rows.
regrouped_sum = _lanewise(IRBuilder.fadd, flags=["contract", "reassoc"])


def _define_operator(symbol: Callable[..., object], instruction: Callable[..., Value]) -> None:
    """For a vector on the right, and a vector or a number on the left."""
    # "contract" lets LLVM fuse a multiplication into the addition that follows it.
    operation = _lanewise(instruction, flags=["contract"])

    @overload(symbol, strict=False)
    def _(left: Type, right: Type) -> object:
        if isinstance(right, Vector):
            return lambda left, right: operation(splat(left, right), right)
        return None


_define_operator(operator.add, IRBuilder.fadd)
_define_operator(operator.sub, IRBuilder.fsub)
_define_operator(operator.mul, IRBuilder.fmul)
