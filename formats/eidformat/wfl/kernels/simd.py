"""Compiler settings, and vectors of eight floats for Numba.

Numba vectorises short loops poorly without fastmath, which would make results depend on the CPU. Each operation here
is the IEEE one in every lane, so it gives the same bits whichever instructions carry it out.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Context, Signature
from numba.extending import models, overload, register_model

# Tunable
LANES = 8  # float32s in one AVX register

# Kernels allocate nothing, so they run without reference counts, which cost more than the arithmetic.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
_jit: Any = numba.njit
inlined = _jit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)
intrinsic: Any = numba.extending.intrinsic

_INT32 = ir.IntType(32)
type _Values = Sequence[ir.Value]
type _Intrinsic = tuple[Signature, Callable[..., ir.Value | None]]  # a call's types, and what emits its code


def kernel(function: Callable[..., object]) -> Any:
    try:
        return _jit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no folder for the cache can be written to, so each process compiles for itself
        return _jit(**_OPTIONS)(function)


def lanes(*shape: int, dtype: type = np.float32) -> np.ndarray:
    """Zeros whose last axis is padded to whole vectors."""
    return np.zeros((*shape[:-1], math.ceil(shape[-1] / LANES) * LANES), dtype)


class Vector(types.Type):
    def __init__(self, element: types.Type) -> None:
        self.element = element
        super().__init__(f"{element}x{LANES}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.element).get_value_type(), LANES))


def _address(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: _Values, vector: ir.Type
) -> ir.Value:
    if signature.args[0].layout != "C":
        raise TypeError("A flat index needs an array in row-major order.")
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


@intrinsic
def load(_: Context, array: types.Array, at: types.Integer) -> _Intrinsic:
    """Eight values of a contiguous array, from the flat index `at`."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: _Values) -> ir.Value:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, signature, arguments, vector), align=4)

    return Vector(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Context, array: types.Array, at: types.Integer, value: types.Type) -> _Intrinsic:
    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: _Values) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, arguments[2].type), align=4)

    return types.void(array, types.intp, Vector(array.dtype)), emit


@intrinsic
def get(_: Context, array: types.Array, at: types.Integer) -> _Intrinsic:
    """One value of a contiguous array by its flat index, without Numba's test for a negative one."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: _Values) -> ir.Value:
        return builder.load(_address(context, builder, signature, arguments, context.get_value_type(array.dtype)))

    return array.dtype(array, types.intp), emit


@intrinsic
def put(_: Context, array: types.Array, at: types.Integer, value: types.Type) -> _Intrinsic:
    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: _Values) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, arguments[2].type))

    return types.void(array, types.intp, array.dtype), emit


@intrinsic
def get_word(_: Context, array: types.Array, at: types.Integer) -> _Intrinsic:
    """Eight bytes of a uint8 array as one integer. Every platform that Numba runs on is little-endian."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: _Values) -> ir.Value:
        return builder.load(_address(context, builder, signature, arguments, ir.IntType(64)), align=1)

    return types.int64(array, types.intp), emit


@intrinsic
def put_word(_: Context, array: types.Array, at: types.Integer, value: types.Type) -> _Intrinsic:
    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: _Values) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, ir.IntType(64)), align=1)

    return types.void(array, types.intp, types.int64), emit


def _broadcast(builder: ir.IRBuilder, vector: ir.Type, value: ir.Value) -> ir.Value:
    first = builder.insert_element(vector(None), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, vector.count)(None))


@intrinsic
def splat(_: Context, value: types.Type) -> _Intrinsic:
    """A float in every lane."""

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: _Values) -> ir.Value:
        return _broadcast(builder, context.get_value_type(signature.return_type), arguments[0])

    return Vector(value)(value), emit


@intrinsic
def minimum(_: Context, a: Vector, b: Vector) -> _Intrinsic:
    """`a` where it is less than `b`, else `b`."""
    return a(a, a), lambda context, builder, signature, args: builder.select(builder.fcmp_ordered("<", *args), *args)


@intrinsic
def count_at_most(_: Context, array: types.Array, at: types.Integer, value: types.Type) -> _Intrinsic:
    """How many of 32 entries of a contiguous int32 array, from the flat index `at`, are at most `value`."""
    entries = ir.VectorType(_INT32, 32)

    def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: _Values) -> ir.Value:
        loaded = builder.load(_address(context, builder, signature, arguments, entries), align=4)
        mask = builder.icmp_signed("<=", loaded, _broadcast(builder, entries, arguments[2]))
        return builder.ctpop(builder.bitcast(mask, _INT32))

    return types.int32(array, types.intp, types.int32), emit


def _define(function: Callable[..., object], instruction: str) -> None:
    @intrinsic
    def apply(_: Context, a: Vector, b: Vector) -> _Intrinsic:
        return a(a, a), lambda context, builder, signature, args: getattr(builder, instruction)(*args)

    def select(a, b):  # type: ignore[no-untyped-def]  # Numba requires the same signature as the lambda's
        return (lambda a, b: apply(a, b)) if isinstance(a, Vector) and a == b else None

    overload(function, jit_options={"forceinline": True})(select)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
