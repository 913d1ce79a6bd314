"""Runs a model's ONNX graphs, with a cap on their memory and a check on what they return."""

from collections.abc import Mapping
from functools import cache

import numpy as np
import onnxruntime as ort

from eidformat.errors import ModelError

MAX_WORKING_BYTES = 1 << 30

_LARGE_GRAPH = 1 << 22  # bytes; below this, waking other threads costs more than they save
_FATAL_ONLY = 4


class Network:
    """One checked graph with named inputs and a single float32 output, whose first axis is the trial."""

    def __init__(self, graph: bytes, name: str) -> None:
        _cap_memory()
        self._name = name
        options = ort.SessionOptions()
        options.log_severity_level = _FATAL_ONLY
        options.intra_op_num_threads = 0 if len(graph) > _LARGE_GRAPH else 1
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL  # folding runs outside the cap
        options.add_session_config_entry("session.load_model_format", "ONNX")
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.use_env_allocators", "1")
        # Weights are no larger than the file, so they stay outside the cap.
        options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
        options.add_session_config_entry("session.disable_prepacking", str(int(len(graph) > _LARGE_GRAPH)))
        try:
            self._session = ort.InferenceSession(graph, options, ["CPUExecutionProvider"], enable_fallback=False)
            self.inputs = [item.name for item in self._session.get_inputs()]
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"The model's {name} graph cannot be loaded: {error!s:.300}") from None

    def __call__(self, tensors: Mapping[str, np.ndarray], *shape: int | None) -> np.ndarray:
        """Run on those of `tensors` that the graph names. The result must have `shape`; None is any length."""
        try:
            (result,) = self._session.run(None, {name: tensors[name] for name in self.inputs})
        except Exception as error:
            raise ModelError(f"The model's {self._name} graph failed: {error!s:.300}") from None
        if not (
            isinstance(result, np.ndarray)
            and (result.dtype, result.ndim) == (np.float32, len(shape))
            and all(wanted in (None, size) for size, wanted in zip(result.shape, shape, strict=True))
        ):
            raise ModelError(f"The model's {self._name} graph did not return float32 values of shape {shape}.")
        return result


@cache
def _cap_memory() -> None:
    place = ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT)
    ort.create_and_register_allocator(place, ort.OrtArenaCfg({"max_mem": MAX_WORKING_BYTES}))
