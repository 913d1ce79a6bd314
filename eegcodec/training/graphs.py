"""From a NumPy function to the ONNX bytes that a model file holds, without torch.

`trace` calls the function on placeholders that record what is done to them. The code that computes a feature while a
model is fitted is therefore the code that the model's graph runs.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import numpy as np
import onnx
from numpy.lib.mixins import NDArrayOperatorsMixin
from onnx import helper, numpy_helper

OPSET = 20

_IR_VERSION = 10
_END = np.iinfo(np.int64).max
_UFUNCS: dict[np.ufunc, str] = {
    np.absolute: "Abs",
    np.add: "Add",
    np.divide: "Div",
    np.exp: "Exp",
    np.log: "Log",
    np.matmul: "MatMul",
    np.maximum: "Max",
    np.minimum: "Min",
    np.multiply: "Mul",
    np.negative: "Neg",
    np.power: "Pow",
    np.sqrt: "Sqrt",
    np.subtract: "Sub",
    np.tanh: "Tanh",
}


def trace(function: Callable[..., np.ndarray], inputs: Mapping[str, tuple[int, ...]]) -> bytes:
    """The graph of `function`, for any number of trials.

    `inputs` gives each argument's name in SPEC.md and its shape for one trial. The function may use arithmetic, `@`,
    the ufuncs above, slices, `np.concatenate`, `np.take`, `softmax`, `rounded`, and `Placeholder`'s methods.
    """
    recording = _Recording()
    arguments = [Placeholder(recording, name, np.ones((1, *shape), np.float32)) for name, shape in inputs.items()]
    with np.errstate(all="ignore"):  # the examples only carry shapes
        result = cast(Placeholder, function(*arguments))
    nodes, constants = recording.leading_to(result.name)
    graph = helper.make_graph(
        [*nodes, helper.make_node("Identity", [result.name], ["output"])],
        "graph",
        [_declared(name, shape) for name, shape in inputs.items()],
        [_declared("output", result.shape[1:])],
        constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=_IR_VERSION)
    return bytes(model.SerializeToString())


def softmax(scores: np.ndarray) -> np.ndarray:
    """Along the last axis, of an array or a placeholder."""
    if isinstance(scores, Placeholder):
        return scores.apply("Softmax", [scores], scores.example, axis=-1)
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def rounded(values: np.ndarray, limit: int) -> np.ndarray:
    """The nearest whole numbers within ± `limit`, of an array or a placeholder. A graph can only round by casting."""
    positive = values.clip(-limit, limit) + (limit + 0.5)
    if isinstance(positive, Placeholder):
        whole = positive.apply("Cast", [positive], positive.example, to=onnx.TensorProto.INT32)
        return positive.apply("Cast", [whole], positive.example, to=onnx.TensorProto.FLOAT) - limit
    return np.floor(positive) - limit


def _declared(name: str, shape: tuple[int, ...]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["trials", *shape])


class _Recording:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def name_of(self, value: object) -> str:
        """Anything but a placeholder or `_Integers` is stored as a float32 constant."""
        if isinstance(value, Placeholder):
            return value.name
        array = np.array(value, np.int64 if isinstance(value, _Integers) else np.float32, order="C")
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def leading_to(self, name: str) -> tuple[list[onnx.NodeProto], list[onnx.TensorProto]]:
        """The nodes and constants that a value depends on; the runtime would compute the others too."""
        needed = {name}
        for node in reversed(self.nodes):
            if node.output[0] in needed:
                needed.update(node.input)
        nodes = [node for node in self.nodes if node.output[0] in needed]
        return nodes, [constant for constant in self.constants if constant.name in needed]


class _Integers(list[int]):
    """Axes, indices or a shape, as an operator's input."""


class Placeholder(NDArrayOperatorsMixin):
    """Stands for a float32 array whose first axis is the trial. `shape` is that for one trial, so it starts with 1."""

    def __init__(self, recording: _Recording, name: str, example: np.ndarray) -> None:
        self._recording, self.name, self.example = recording, name, example
        self.shape, self.ndim = example.shape, example.ndim

    def apply(self, operator: str, inputs: Sequence[object], example: np.ndarray, **attributes: Any) -> np.ndarray:
        """Record any ONNX operator. `example` has the shape of its result for one trial."""
        names, name = [self._recording.name_of(value) for value in inputs], f"v{len(self._recording.nodes)}"
        self._recording.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return cast(np.ndarray, Placeholder(self._recording, name, example))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: object) -> np.ndarray:
        if method != "__call__" or options or ufunc not in _UFUNCS:
            raise TypeError(f"A graph cannot hold {ufunc.__name__}, or not in place.")
        return self.apply(_UFUNCS[ufunc], inputs, ufunc(*map(_example, inputs)))

    def __array_function__(
        self, function: Callable[..., Any], types: object, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> np.ndarray:
        if function is np.concatenate:
            return self.apply("Concat", args[0], np.concatenate(list(map(_example, args[0])), **kwargs), **kwargs)
        if function is np.take:
            example = np.take(self.example, args[1], **kwargs)
            return self.apply("Gather", [self, _Integers(args[1])], example, **kwargs)
        raise TypeError(f"A graph cannot hold {function.__name__}.")

    def __getitem__(self, parts: tuple[slice, ...]) -> np.ndarray:
        starts = _Integers(part.start or 0 for part in parts)
        stops = _Integers(_END if part.stop is None else part.stop for part in parts)
        steps = _Integers(part.step or 1 for part in parts)
        return self.apply("Slice", [self, starts, stops, _Integers(range(len(parts))), steps], self.example[parts])

    def reshape(self, *shape: int) -> np.ndarray:
        """Give −1 for the first axis."""
        return self.apply("Reshape", [self, _Integers(shape)], self.example.reshape(shape))

    def transpose(self, *axes: int) -> np.ndarray:
        return self.apply("Transpose", [self], self.example.transpose(axes), perm=axes)

    @property
    def mT(self) -> np.ndarray:
        return self.transpose(*range(self.ndim - 2), self.ndim - 1, self.ndim - 2)

    def clip(self, low: float, high: float) -> np.ndarray:
        return self.apply("Clip", [self, low, high], self.example)

    def sum(self, axis: int, keepdims: bool = False) -> np.ndarray:
        return self._reduce("ReduceSum", axis, keepdims)

    def mean(self, axis: int, keepdims: bool = False) -> np.ndarray:
        return self._reduce("ReduceMean", axis, keepdims)

    def max(self, axis: int, keepdims: bool = False) -> np.ndarray:
        return self._reduce("ReduceMax", axis, keepdims)

    def min(self, axis: int, keepdims: bool = False) -> np.ndarray:
        return self._reduce("ReduceMin", axis, keepdims)

    def _reduce(self, operator: str, axis: int, keepdims: bool) -> np.ndarray:
        example = self.example.max(axis=axis, keepdims=True) if keepdims else self.example.max(axis=axis)
        return self.apply(operator, [self, _Integers([axis])], example, keepdims=int(keepdims))


def _example(value: object) -> np.ndarray:
    return value.example if isinstance(value, Placeholder) else np.asarray(value, np.float32)
