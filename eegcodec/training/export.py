"""From a torch module to the ONNX bytes that a model file holds."""

import logging
from collections.abc import Mapping
from typing import Any

import onnx
import torch

from eegcodec.support.notes import quiet_libraries

_OPSET = 20


def export(module: torch.nn.Module, inputs: Mapping[str, tuple[int | None, ...]]) -> bytes:
    """Export for any number of trials. `inputs` gives each argument's name in SPEC.md and its shape for one trial.

    None in a shape is any length.
    """
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    examples = tuple(torch.zeros(2, *(size or 3 for size in shape)) for shape in inputs.values())
    shapes = torch.export.ShapesCollection()
    for example, shape in zip(examples, inputs.values(), strict=True):
        shapes[example] = {axis: torch.export.Dim.DYNAMIC for axis, size in enumerate((None, *shape)) if size is None}
    with quiet_libraries():  # torch's notes on its own internals
        program = torch.onnx.export(
            module.cpu().eval(),
            examples,
            input_names=list(inputs),
            output_names=["output"],
            dynamic_shapes=shapes.dynamic_shapes(module, examples),
            opset_version=_OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter's metadata holds stack traces, with the paths of this machine.
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    onnx.helper.strip_doc_string(model)
    return bytes(model.SerializeToString())
