"""Compiler settings, and vectors of eight floats for Numba.

Numba vectorises short loops poorly without fastmath, which would make results depend on the CPU. Each operation here
is the IEEE one in every lane, so it gives the same bits whichever instructions carry it out.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic, models, overload, register_model

LANES = 8

# Kernels allocate nothing, so they run without reference counts, which cost more than the arithmetic.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
kernel: Callable[..., Any] = njit(cache=True, **_OPTIONS)
inlined: Callable[..., Any] = njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)

_INT32 = ir.IntType(32)


def padded(channels: int) -> int:
    return -(-channels // LANES) * LANES


def lanes(*shape: int, fill: float = 0, dtype: type = np.float32) -> np.ndarray:
    """A work array whose last axis is padded to whole vectors, and aligned so that none straddles a cache line."""
    shape = (*shape[:-1], padded(shape[-1]))
    size = math.prod(shape)
    room: np.ndarray = np.full(size + 16, fill, dtype)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + size].reshape(shape)


class _Vector(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"{element}x{LANES}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.element).get_value_type(), LANES))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """Eight values of a contiguous array, from the flat index `at`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, signature, arguments, vector), align=4)

    return _Vector(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, arguments[2].type), align=4)

    return types.void(array, types.intp, _Vector(array.dtype)), emit


def _broadcast(builder: Any, vector: Any, value: Any) -> Any:
    first = builder.insert_element(vector(None), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, vector.count)(None))


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A float in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _broadcast(builder, context.get_value_type(signature.return_type), arguments[0])

    return _Vector(value)(value), emit


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """`a` where it is less than `b`, else `b`."""
    return a(a, a), lambda context, builder, signature, args: builder.select(builder.fcmp_ordered("<", *args), *args)


@intrinsic
def count_at_most(_: Any, array: Any, at: Any, value: Any) -> Any:
    """How many of 32 entries of a contiguous int32 array, from the flat index `at`, are at most `value`."""
    entries = ir.VectorType(_INT32, 32)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loaded = builder.load(_address(context, builder, signature, arguments, entries), align=4)
        mask = builder.icmp_signed("<=", loaded, _broadcast(builder, entries, arguments[2]))
        return builder.ctpop(builder.bitcast(mask, _INT32))

    return types.int32(array, types.intp, types.int32), emit


def _define(function: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda context, builder, signature, args: getattr(builder, instruction)(*args)

    def select(a, b):  # type: ignore[no-untyped-def]  # Numba requires the same signature as the lambda's
        return (lambda a, b: apply(a, b)) if isinstance(a, _Vector) and a == b else None

    overload(function, jit_options={"forceinline": True})(select)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
