"""Moving values between a stream and those lanes of a wide vector that are marked, by being negative.

Only AVX-512 has an instruction for each direction, so both go through a table of permutations.
"""

from collections.abc import Callable

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature

from eidformat.wfl.kernels.simd import LANES, WIDE, Intrinsic, Values, Vector, address_of, intrinsic, shuffle

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_HALF = ir.VectorType(_INT32, LANES)

type _Order = Callable[[int], list[int]]  # from a mask to the lane that each lane takes its value from


def _dealing(mask: int) -> list[int]:
    """For each lane, how many before it are marked."""
    return [(mask & (1 << lane) - 1).bit_count() for lane in range(LANES)]


def _collecting(mask: int) -> list[int]:
    """The marked lanes from the last to the first, then any."""
    return ([lane for lane in reversed(range(LANES)) if mask >> lane & 1] + LANES * [0])[:LANES]


@intrinsic
def count_lanes(_: Context, marks: Vector) -> Intrinsic:
    """How many lanes are marked."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        return builder.ctpop(_mask(builder, arguments[0]))

    return types.int64(marks), emit


@intrinsic
def deal(_: Context, stream: types.Array, at: types.Integer, marks: Vector) -> Intrinsic:
    """The int32s from a flat index on, one to each marked lane in turn. The other lanes get any of the next sixteen."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        (array, at, marked), halves = arguments, []
        for lanes in (range(LANES), range(LANES, WIDE)):
            mask = _mask(builder, shuffle(builder, marked, marked, lanes))
            values = builder.load(address_of(context, builder, signature, (array, at), _HALF), align=4)
            halves.append(_permuted(context, builder, values, _dealing, mask))
            at = builder.add(at, builder.ctpop(mask))
        return shuffle(builder, halves[0], halves[1], range(WIDE))

    return marks(stream, types.intp, marks), emit


@intrinsic
def collect(_: Context, stream: types.Array, at: types.Integer, values: Vector, marks: Vector) -> Intrinsic:
    """Store the marked lanes' values at a flat index, from the last to the first. Sixteen places may be overwritten."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> None:
        array, at, given, marked = arguments
        for lanes in (range(LANES, WIDE), range(LANES)):
            mask = _mask(builder, shuffle(builder, marked, marked, lanes))
            packed = _permuted(context, builder, shuffle(builder, given, given, lanes), _collecting, mask)
            builder.store(packed, address_of(context, builder, signature, (array, at), _HALF), align=4)
            at = builder.add(at, builder.ctpop(mask))

    return types.void(stream, types.intp, values, marks), emit


def _mask(builder: ir.IRBuilder, marks: ir.Value) -> ir.Value:
    """A bit for each lane."""
    marked = builder.icmp_signed("<", marks, marks.type(None))
    return builder.zext(builder.bitcast(marked, ir.IntType(marks.type.count)), _INT64)


def _permuted(context: BaseContext, builder: ir.IRBuilder, values: ir.Value, order: _Order, mask: ir.Value) -> ir.Value:
    rows = ir.ArrayType(_HALF, 1 << LANES)([_HALF(order(each)) for each in range(1 << LANES)])
    table = context.insert_unique_const(builder.module, f"eidformat.{order.__name__}", rows)
    picks, result = builder.load(builder.gep(table, [_INT32(0), mask]), align=4), _HALF(None)
    for lane in map(_INT32, range(LANES)):  # the compiler makes one instruction of these
        value = builder.extract_element(values, builder.extract_element(picks, lane))
        result = builder.insert_element(result, value, lane)
    return result
