"""Checks an untrusted ONNX graph before any runtime sees it: plain arithmetic, with all its data inside it.

This reads the protobuf wire format directly, because importing `onnx` would double the time of a cold decode.
"""

from collections.abc import Iterator
from math import prod

from eidformat.errors import FormatError, ModelError
from eidformat.varint import read_varint

MAX_NODES = 4096
OPERATORS = frozenset(
    {
        *("Abs", "Add", "Clip", "Div", "Exp", "Log", "Max", "Min", "Mul", "Neg", "Pow", "Reciprocal", "Sqrt", "Sub"),
        *("Elu", "Erf", "Gelu", "LeakyRelu", "LogSoftmax", "Relu", "Sigmoid", "Softmax", "Softplus", "Tanh"),
        *("AveragePool", "BatchNormalization", "Conv", "Gemm", "LayerNormalization", "MatMul", "MaxPool"),
        *("GlobalAveragePool", "ReduceL2", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum"),
        *("Cast", "Concat", "Constant", "Expand", "Flatten", "Gather", "Identity", "Reshape", "Shape", "Slice"),
        *("Split", "Squeeze", "Transpose", "Unsqueeze", "Where"),
    }
)

# The fields of onnx.proto that each message may have. Left out: functions, subgraphs, sparse and external tensors,
# and the model's metadata, from which ONNX Runtime can take its session options.
_MODEL = {1, 2, 3, 4, 5, 6, 7, 8}
_GRAPH = {1, 2, 5, 10, 11, 12, 13, 16}
_NODE = {1, 2, 3, 4, 5, 6, 7, 9}
_ATTRIBUTE = {1, 2, 3, 4, 5, 7, 8, 13, 20}
_TENSOR = {1, 2, 8, 9, 12, 16}
_ITEM_BYTES = {1: 4, 6: 4, 7: 8, 9: 1, 10: 2}  # float, int32, int64, bool, float16
_MAX_RANK = 8


def check_graph(serialised: bytes) -> None:
    """Raise ModelError unless the graph can neither read a file, nor loop, nor grow as it is loaded."""
    try:
        nodes = 0
        for graph in _messages(memoryview(serialised), _MODEL, 7):
            for number, value in _fields(graph, _GRAPH):
                if number == 1:
                    nodes += 1
                    _check_node(_message(value))
                elif number == 5:
                    _check_tensor(_message(value))
                if nodes > MAX_NODES:
                    raise ModelError(f"A graph in the model has more than {MAX_NODES:,} nodes.")
    except FormatError:
        raise ModelError("A graph in the model is not valid ONNX.") from None


def _check_node(node: memoryview) -> None:
    for number, value in _fields(node, _NODE):
        if number in (4, 7):
            name = bytes(_message(value)[:40]).decode(errors="replace")
            if name not in (OPERATORS if number == 4 else {""}):
                raise ModelError(f"A graph in the model uses the operator or domain {name!r}, which is not allowed.")
        elif number == 5:
            for tensor in _messages(_message(value), _ATTRIBUTE, 5):
                _check_tensor(tensor)


def _check_tensor(tensor: memoryview) -> None:
    dims, item_bytes, stored = [], 0, 0
    for number, value in _fields(tensor, _TENSOR):
        if number == 9:
            stored = len(_message(value))
        elif number in (1, 2) and not isinstance(value, int):
            raise FormatError
        elif number == 1:
            dims.append(int(value))
        elif number == 2:
            item_bytes = _ITEM_BYTES.get(int(value), 0)
    if not item_bytes or len(dims) > _MAX_RANK or prod(dims) * item_bytes != stored:
        raise ModelError("A tensor in the model has a type that is not allowed, or claims more data than it holds.")


def _message(value: int | memoryview) -> memoryview:
    if isinstance(value, int):
        raise FormatError
    return value


def _messages(message: memoryview, allowed: set[int], wanted: int) -> Iterator[memoryview]:
    return (_message(value) for number, value in _fields(message, allowed) if number == wanted)


def _fields(message: memoryview, allowed: set[int]) -> Iterator[tuple[int, int | memoryview]]:
    position = 0
    while position < len(message):
        key, position = read_varint(message, position)
        number, wire_type = key >> 3, key & 7
        if number not in allowed:
            raise ModelError("A graph in the model has external data, a subgraph or another part that is not allowed.")
        if wire_type in (0, 2):
            value, position = read_varint(message, position)
        elif wire_type == 5:
            value, position = 0, position + 4
        else:
            raise FormatError
        if wire_type == 2:
            yield number, message[position : position + value]
            position += value
        else:
            yield number, value
    if position != len(message):
        raise FormatError
