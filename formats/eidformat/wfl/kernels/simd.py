"""Compiler settings, and vectors of eight or sixteen numbers for Numba.

Numba vectorises short loops poorly without fastmath, which would make results depend on the CPU. Each operation here
is the IEEE one in every lane, so it gives the same bits whichever instructions carry it out.
"""

import ctypes
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from itertools import batched
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Context, Signature
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

# Tunable
LANES = 8  # float32s in one AVX register
WIDE = 16  # and in one of AVX-512; other processors take such a vector in parts

# Kernels allocate nothing, so they run without reference counts, which cost more than the arithmetic.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
_jit: Any = numba.njit
inlined = _jit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)
intrinsic: Any = numba.extending.intrinsic

_INT32 = ir.IntType(32)
type Values = Sequence[ir.Value]
type Intrinsic = tuple[Signature, Callable[..., ir.Value | None]]  # a call's types, and what emits its code


def kernel(function: Callable[..., object]) -> Any:
    try:
        return _jit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no folder for the cache can be written to, so each process compiles for itself
        return _jit(**_OPTIONS)(function)


def lanes(*shape: int, dtype: type = np.float32) -> np.ndarray:
    """Zeros whose last axis is padded to whole vectors."""
    return np.zeros((*shape[:-1], math.ceil(shape[-1] / LANES) * LANES), dtype)


def aligned(count: int, dtype: type) -> np.ndarray:
    """Room for values of four bytes, in which no vector straddles two cache lines."""
    room: np.ndarray = np.empty(count + WIDE, dtype)
    first = -ctypes.addressof(ctypes.c_char.from_buffer(room)) // 4 % WIDE
    return room[first : first + count]


class Vector(types.Type):
    def __init__(self, element: types.Type, count: int = LANES) -> None:
        self.element, self.count = element, count
        super().__init__(f"{element}x{count}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.element).get_value_type(), vector.count))


def address_of(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values, vector: ir.Type
) -> ir.Value:
    if signature.args[0].layout != "C":
        raise TypeError("A flat index needs an array in row-major order.")
    array, at = context.make_array(signature.args[0])(context, builder, arguments[0]), arguments[1]
    if numba.config.BOUNDSCHECK:  # type: ignore[attr-defined]
        count = context.get_abi_sizeof(vector) * 8 // signature.args[0].dtype.bitwidth
        for index in (at, builder.add(at, at.type(count - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [at]), vector.as_pointer())


@intrinsic
def load(_: Context, array: types.Array, at: types.Integer) -> Intrinsic:
    """Eight values of a contiguous array, from the flat index `at`."""
    return Vector(array.dtype)(array, types.intp), _emit_load


@intrinsic
def load_wide(_: Context, array: types.Array, at: types.Integer) -> Intrinsic:
    return Vector(array.dtype, WIDE)(array, types.intp), _emit_load


def _emit_load(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
    vector = context.get_value_type(signature.return_type)
    return builder.load(address_of(context, builder, signature, arguments, vector), align=4)


@intrinsic
def store(_: Context, array: types.Array, at: types.Integer, value: Vector) -> Intrinsic:
    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> None:
        builder.store(arguments[2], address_of(context, builder, signature, arguments, arguments[2].type), align=4)

    return types.void(array, types.intp, Vector(array.dtype, value.count)), emit


@intrinsic
def get(_: Context, array: types.Array, at: types.Integer) -> Intrinsic:
    """One value of a contiguous array by its flat index, without Numba's test for a negative one."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        return builder.load(address_of(context, builder, signature, arguments, context.get_value_type(array.dtype)))

    return array.dtype(array, types.intp), emit


@intrinsic
def put(_: Context, array: types.Array, at: types.Integer, value: types.Type) -> Intrinsic:
    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> None:
        builder.store(arguments[2], address_of(context, builder, signature, arguments, arguments[2].type))

    return types.void(array, types.intp, array.dtype), emit


@intrinsic
def get_word(_: Context, array: types.Array, at: types.Integer) -> Intrinsic:
    """Eight bytes of a uint8 array as one integer. Every platform that Numba runs on is little-endian."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        return builder.load(address_of(context, builder, signature, arguments, ir.IntType(64)), align=1)

    return types.int64(array, types.intp), emit


@intrinsic
def put_word(_: Context, array: types.Array, at: types.Integer, value: types.Type) -> Intrinsic:
    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> None:
        builder.store(arguments[2], address_of(context, builder, signature, arguments, ir.IntType(64)), align=1)

    return types.void(array, types.intp, types.int64), emit


def _broadcast(builder: ir.IRBuilder, vector: ir.Type, value: ir.Value) -> ir.Value:
    first = builder.insert_element(vector(None), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, vector.count)(None))


@intrinsic
def splat(_: Context, value: types.Type) -> Intrinsic:
    """A number in every lane."""
    return Vector(value)(value), _emit_splat


@intrinsic
def floats(_: Context, value: types.Type) -> Intrinsic:
    """A number as a float32 in every lane of a wide vector."""
    return Vector(types.float32, WIDE)(types.float32), _emit_splat


@intrinsic
def wholes(_: Context, value: types.Integer) -> Intrinsic:
    """A number as an int32 in every lane of a wide vector."""
    return Vector(types.int32, WIDE)(types.int32), _emit_splat


def _emit_splat(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
    return _broadcast(builder, context.get_value_type(signature.return_type), arguments[0])


def _pick(comparison: str, vector: Vector) -> Intrinsic:
    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        compare = builder.fcmp_ordered if isinstance(vector.element, types.Float) else builder.icmp_signed
        return builder.select(compare(comparison, *arguments), *arguments)

    return vector(vector, vector), emit


@intrinsic
def minimum(_: Context, a: Vector, b: Vector) -> Intrinsic:
    """`a` where it is less than `b`, else `b`."""
    return _pick("<", a)


@intrinsic
def count_at_most(_: Context, array: types.Array, at: types.Integer, value: types.Type) -> Intrinsic:
    """How many of 32 entries of a contiguous int32 array, from the flat index `at`, are at most `value`."""
    entries = ir.VectorType(_INT32, 32)

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        loaded = builder.load(address_of(context, builder, signature, arguments, entries), align=4)
        mask = builder.icmp_signed("<=", loaded, _broadcast(builder, entries, arguments[2]))
        return builder.ctpop(builder.bitcast(mask, _INT32))

    return types.int32(array, types.intp, types.int32), emit


@intrinsic
def maximum(_: Context, a: Vector, b: Vector) -> Intrinsic:
    """`a` where it is greater than `b`, else `b`."""
    return _pick(">", a)


@intrinsic
def to_float(_: Context, vector: Vector) -> Intrinsic:
    """The nearest float32s."""
    result = ir.VectorType(ir.FloatType(), vector.count)
    return Vector(types.float32, vector.count)(vector), lambda _, builder, __, args: builder.sitofp(args[0], result)


@intrinsic
def to_bits(_: Context, vector: Vector) -> Intrinsic:
    """The bit patterns of float32s."""
    result = ir.VectorType(_INT32, vector.count)
    return Vector(types.int32, vector.count)(vector), lambda _, builder, __, args: builder.bitcast(args[0], result)


@intrinsic
def to_whole(_: Context, vector: Vector) -> Intrinsic:
    """The nearest int32s, with ties to even, of float32s that are within their range."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        name = f"llvm.lrint.v{vector.count}i32.v{vector.count}f32"
        return _call(builder, name, arguments[0], ir.VectorType(_INT32, vector.count))

    return Vector(types.int32, vector.count)(vector), emit


@intrinsic
def nearest(_: Context, array: types.Array, real: types.Float) -> Intrinsic:
    """A float64 within the range of an array's type, rounded to that type with ties to even."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        value = arguments[1]
        if array.dtype in types.integer_domain:
            value = _call(builder, "llvm.rint.f64", value, value.type)
        return context.cast(builder, value, types.float64, array.dtype)

    return array.dtype(array, types.float64), emit


@intrinsic
def lane_sum(_: Context, vector: Vector) -> Intrinsic:
    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        sums = arguments[0]
        while (count := sums.type.count) > 1:
            low, high = range(count // 2), range(count // 2, count)
            sums = builder.fadd(shuffle(builder, sums, sums, low), shuffle(builder, sums, sums, high))
        return builder.extract_element(sums, _INT32(0))

    return vector.element(vector), emit


@intrinsic
def transpose(_: Context, source: types.Array, rows: types.Type, target: types.Array, places: types.Type) -> Intrinsic:
    """Copy eight rows of eight int32s as columns. `rows` and `places` are each a flat index and a stride."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> None:
        def addresses(side: int) -> Iterator[ir.Value]:
            first, stride = cgutils.unpack_tuple(builder, arguments[side + 1])
            for row in range(LANES):
                at = builder.add(first, builder.mul(stride, stride.type(row)))
                array = types.void(signature.args[side])
                yield address_of(context, builder, array, (arguments[side], at), ir.VectorType(_INT32, LANES))

        vectors, half = [builder.load(address, align=4) for address in addresses(0)], LANES // 2
        zipped = [lane + side for lane in range(LANES) for side in (0, LANES)]
        for _ in range(3):  # three perfect shuffles of 8 × 8 values transpose them
            pairs = zip(vectors[:half], vectors[half:], strict=True)
            vectors = [shuffle(builder, *pair, part) for pair in pairs for part in batched(zipped, LANES, strict=True)]
        for vector, address in zip(vectors, addresses(2), strict=True):
            builder.store(vector, address, align=4)

    place = types.UniTuple(types.intp, 2)
    return types.void(source, place, target, place), emit


@intrinsic
def gather(_: Context, array: types.Array, places: Vector) -> Intrinsic:
    """The int32s of a contiguous array at a vector of flat indices."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        found = arguments[1].type(None)
        for lane in map(_INT32, range(places.count)):
            at = builder.zext(builder.extract_element(arguments[1], lane), ir.IntType(64))
            address = address_of(context, builder, signature, (arguments[0], at), _INT32)
            found = builder.insert_element(found, builder.load(address), lane)
        return found

    return places(array, places), emit


@intrinsic
def bit_length(_: Context, value: types.Integer) -> Intrinsic:
    """As `int.bit_length`, of a number that is not negative."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        return builder.sub(arguments[0].type(64), builder.ctlz(arguments[0], cgutils.false_bit))

    return types.int64(types.int64), emit


def shuffle(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, picks: Sequence[int]) -> ir.Value:
    return builder.shuffle_vector(a, b, ir.VectorType(_INT32, len(picks))(list(picks)))


def _call(builder: ir.IRBuilder, name: str, argument: ir.Value, result: ir.Type) -> ir.Value:
    kind = ir.FunctionType(result, [argument.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [argument])


def _define(function: Callable[..., object], on_floats: str | None, on_integers: str | None) -> None:
    """Give two vectors of one type an operator. Integers wrap around. Unlike an overload, this compiles nothing."""

    class Typing(AbstractTemplate):
        def generic(self, arguments: Sequence[types.Type], _: object) -> Signature | None:
            alike = len(arguments) == 2 and isinstance(arguments[0], Vector) and arguments[0] == arguments[1]
            return arguments[0](*arguments) if alike else None

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        instruction = on_floats if isinstance(signature.return_type.element, types.Float) else on_integers
        return getattr(builder, str(instruction))(*arguments)

    infer_global(function)(Typing)
    lower_builtin(function, Vector, Vector)(emit)


_define(operator.add, "fadd", "add")
_define(operator.sub, "fsub", "sub")
_define(operator.mul, "fmul", "mul")
_define(operator.truediv, "fdiv", None)
_define(operator.lshift, None, "shl")
_define(operator.rshift, None, "ashr")
_define(operator.and_, None, "and_")
_define(operator.or_, None, "or_")
_define(operator.xor, None, "xor")
