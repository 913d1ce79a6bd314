import numpy as np
import pytest

from eegcodec.model.networks import Network
from eidformat.graphs import check_graph

pytest.importorskip("onnx")

from eegcodec.training.graphs import softmax, trace

RNG = np.random.default_rng(0)
MIXING, WEIGHTS = RNG.normal(size=(3, 4)), RNG.normal(size=(9, 5))


def everything(trials, extra):
    sources = MIXING @ (trials - trials.mean(axis=2, keepdims=True))
    scatter = (sources[:, :, 1::2] @ sources[:, :, :-1:2].mT).reshape(-1, 9)
    peaks = np.take(np.abs(trials).max(axis=2) - trials.min(axis=2), [3, 0], axis=1)
    logs = np.log(np.sqrt(np.maximum(extra, 0.5) ** 2).sum(axis=1, keepdims=True))
    return np.concatenate([softmax(np.tanh(scatter / 9) @ WEIGHTS), (1 - peaks).clip(-2, 0), -logs], axis=1)


def test_a_traced_graph_is_allowed_in_a_model_and_computes_what_its_function_does():
    graph = trace(everything, {"trials": (4, 10), "extra": (2,)})
    check_graph(graph)
    inputs = {"trials": RNG.normal(size=(7, 4, 10)).astype("f4"), "extra": RNG.normal(size=(7, 2)).astype("f4")}
    np.testing.assert_allclose(Network(graph, "test")(inputs, 7, 8), everything(**inputs), atol=1e-4)


def test_what_a_graph_cannot_hold_is_refused():
    with pytest.raises(TypeError, match="cannot hold sin"):
        trace(np.sin, {"trials": (4,)})
