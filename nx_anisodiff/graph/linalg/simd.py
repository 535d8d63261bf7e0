"""Short vectors for numba kernels, so that one instruction serves all the classes of a node.

numba does not vectorise a sparse product by itself. These intrinsics keep a row of a block in an
LLVM vector, which is compiled to whatever SIMD instructions the processor has.

A kernel learns the vector's length and precision from the *type* of its `lanes` argument, a tuple
of zeros. numba then compiles and caches one version of the kernel for each shape in use.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model
from numpy.typing import NDArray

Array = NDArray[Any]
Csr = tuple[Array, Array, Array]  # indptr, indices, data
Lanes = tuple[Any, ...]

#: To `prefetch` a block's rows so many entries ahead pays only if it has more bytes than the cache.
LOOKAHEAD, CACHE = 48, 12_000_000

# Its declared type keeps the first parameter, which numba itself supplies.
intrinsic: Callable[[Any], Any] = extending.intrinsic


class Vector(types.Type):
    """The numba type of `count` floats held in registers."""

    def __init__(self, lanes: Any) -> None:
        self.dtype, self.count = lanes.dtype, lanes.count
        self.element = ir.FloatType() if self.dtype == types.float32 else ir.DoubleType()
        self.llvm = _llvm_type(self.element, self.count)
        super().__init__(name=f"Vector({self.dtype} x {self.count})")


def _llvm_type(element: Any, count: int) -> Any:
    """One lane is a plain number, so that LLVM can vectorise a loop over the rows instead."""
    return element if count == 1 else ir.VectorType(element, count)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _address(context: Any, builder: Any, kinds: Any, values: Any, count: int) -> Any:
    """Point at ``block[row, column]`` of a C-contiguous block, as a vector."""
    block = context.make_array(kinds[0])(context, builder, values[0])
    row, column = (context.cast(builder, values[i], kinds[i], types.intp) for i in (1, 2))
    offset = builder.add(builder.mul(row, builder.extract_value(block.shape, 1)), column)
    stored = _llvm_type(context.get_data_type(kinds[0].dtype), count)
    return builder.bitcast(builder.gep(block.data, [offset]), stored.as_pointer()), stored


def _convert(builder: Any, value: Any, wanted: Any) -> Any:
    if value.type == wanted:
        return value
    narrower = getattr(wanted, "element", wanted) == ir.FloatType()
    return (builder.fptrunc if narrower else builder.fpext)(value, wanted)


@intrinsic
def load(_: Any, block: Any, row: Any, column: Any, lanes: Any) -> Any:
    """Read ``block[row, column : column + len(lanes)]`` in the precision of `lanes`."""
    vector = Vector(lanes)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, stored = _address(context, builder, signature.args, args, vector.count)
        return _convert(builder, builder.load(address, align=4, typ=stored), vector.llvm)

    return vector(block, row, column, lanes), generate


@intrinsic
def store(_: Any, block: Any, row: Any, column: Any, vector: Any) -> Any:
    """Write `vector` to ``block[row, column:]``."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, stored = _address(context, builder, signature.args, args, vector.count)
        builder.store(_convert(builder, args[3], stored), address, align=4)

    return types.void(block, row, column, vector), generate


@intrinsic
def prefetch(_: Any, block: Any, row: Any, column: Any) -> Any:
    """Ask the processor to start loading ``block[row, column]``."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, _ = _address(context, builder, signature.args, args, 1)
        address = builder.bitcast(address, ir.IntType(8).as_pointer())
        flags = [ir.Constant(ir.IntType(32), flag) for flag in (0, 3, 1)]  # read, keep, data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(flag.type for flag in flags)])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", fnty=kind), [address, *flags]
        )

    return types.void(block, row, column), generate


@intrinsic
def splat(_: Any, number: Any, lanes: Any) -> Any:
    """Repeat `number` in every lane."""
    vector = Vector(lanes)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = context.cast(builder, args[0], number, vector.dtype)
        if vector.count == 1:
            return value
        empty = ir.Constant(vector.llvm, None)
        first = builder.insert_element(empty, value, ir.Constant(ir.IntType(32), 0))
        everywhere = ir.Constant(ir.VectorType(ir.IntType(32), vector.count), None)
        return builder.shuffle_vector(first, empty, everywhere)

    return vector(number, lanes), generate


def _lanewise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """Make an operation on two vectors from the LLVM instructions that `emit` writes."""

    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        return left(left, right), lambda context, builder, signature, args: emit(builder, *args)

    return operation


def _magnitude(builder: Any, a: Any) -> Any:
    negated = builder.fneg(a)
    return builder.select(builder.fcmp_ordered(">", a, negated), a, negated)


def _larger_magnitude(builder: Any, peak: Any, a: Any) -> Any:
    size = _magnitude(builder, a)
    return builder.select(builder.fcmp_ordered(">", peak, size), peak, size)


def _zero_below(builder: Any, a: Any, floor: Any) -> Any:
    small = builder.fcmp_ordered("<", _magnitude(builder, a), floor)
    return builder.select(small, ir.Constant(a.type, None), a)


larger_magnitude = _lanewise(_larger_magnitude)
zero_below = _lanewise(_zero_below)
# An addition that LLVM may regroup, as it must to vectorise a sum over the rows.
regrouped_sum = _lanewise(lambda b, x, y: b.fadd(x, y, flags=["contract", "reassoc"]))


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    """Add up the lanes, whose number is a power of two, by halves."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, count, index = args[0], vector.count, ir.IntType(32)
        while count > 1:
            count //= 2
            others = [lane ^ count for lane in range(vector.count)]
            mask = ir.Constant(ir.VectorType(index, vector.count), others)
            value = builder.fadd(value, builder.shuffle_vector(value, value, mask))
        return value if vector.count == 1 else builder.extract_element(value, index(0))

    return vector.dtype(vector), generate


def _define_operator(symbol: Any, instruction: str) -> None:
    # "contract" lets LLVM fuse a multiplication into the addition that follows it.
    operation = _lanewise(lambda b, x, y: getattr(b, instruction)(x, y, flags=["contract"]))

    @overload(symbol)
    def _(left: Any, right: Any) -> Any:
        if isinstance(left, Vector) and left == right:

            def apply(left: Any, right: Any) -> Any:
                return operation(left, right)

            return apply
        return None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
