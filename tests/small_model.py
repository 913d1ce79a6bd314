"""A model of a few kilobytes with random weights and all three layers, for conformance vectors and fuzzing."""

import json

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from eegcodec.data.pictures import picture_bytes
from eegcodec.model.loaded import Model
from eidformat.coder import integer_weights
from eidformat.manifest import Manifest

SHAPE = (2, 8)


def small_model():
    rng = np.random.default_rng(0)

    def graph(inputs, outputs, shape=None, bias=0.0, gain=0.5):
        """Flatten and join the inputs, and apply one dense layer; with `shape`, repeat the result to fill it."""
        size = sum(int(np.prod(own)) for own in inputs.values())
        constants = {"w": rng.normal(0, gain, (size, outputs)).astype("f4"), "b": np.full(outputs, bias, "f4")}
        nodes = [helper.make_node("Flatten", [name], [f"flat_{name}"]) for name in inputs]
        nodes.append(helper.make_node("Concat", [f"flat_{name}" for name in inputs], ["x"], axis=1))
        nodes.append(helper.make_node("Gemm", ["x", "w", "b"], ["y" if shape else "output"]))
        if shape:
            constants |= {"axes": np.array([1, 2]), "shape": np.array([1, *shape])}
            nodes.append(helper.make_node("Unsqueeze", ["y", "axes"], ["z"]))
            nodes.append(helper.make_node("Expand", ["z", "shape"], ["output"]))
        body = helper.make_graph(
            nodes,
            "small",
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", *own]) for name, own in inputs.items()],
            [helper.make_tensor_value_info("output", TensorProto.FLOAT, None)],
            [numpy_helper.from_array(values, name) for name, values in constants.items()],
        )
        return helper.make_model(body, opset_imports=[helper.make_opsetid("", 20)], ir_version=10).SerializeToString()

    pictures = [picture_bytes(np.full((4, 4, 3), grey, np.uint8)) for grey in (40, 200)]
    ends = np.cumsum([0, *map(len, pictures)])
    members = {
        "screen.onnx": graph({"trials": SHAPE}, 6, bias=-4.0, gain=0.4),
        "front.onnx": graph({"trials": SHAPE}, 4),
        "ocl/decoder.onnx": graph({"latent": (2,)}, 3),
        "icl/decoder.onnx": graph({"latent": (3,), "ocl": (3,)}, 4),
        "scl/decoder.onnx": graph({"latent": (2,), "ocl": (3,), "icl": (4,)}, 3, (32, 32, 3), bias=0.5, gain=0.05),
        "labels/anchors": np.eye(3),
        "labels/projection": np.zeros((3, 1)),
        "captions/texts.json": json.dumps(["a circle", "a square", "a big triangle", "un carré"]).encode(),
        "captions/anchors": np.eye(4),
        "gallery/names.json": json.dumps(["dark.png", "light.png"]).encode(),
        "gallery/pictures.bin": b"".join(pictures),
        "gallery/index": np.array([[0, 0, ends[0], ends[1]], [1, 1, ends[1], ends[2]]], np.int32),
        "gallery/miniatures": np.repeat(np.array([[40], [200]], np.uint8), 192, axis=1),
        "fingerprints": np.zeros(1, np.uint64),
    }
    for layer, size, contexts, needed in (("ocl", 2, 1, 0), ("icl", 3, 2, 2), ("scl", 2, 3, 5)):
        members[f"{layer}/encoder.onnx"] = graph({"features": (4,)}, size)
        members[f"{layer}/weights"] = integer_weights(rng.random((contexts, size, 7)) ** 3)
        members[f"{layer}/low"] = np.full(size, -3, np.int32)
        members[f"{layer}/gate"] = rng.integers(-2, 3, (needed + 1, contexts)).astype(np.int32)
    layers = {"ocl": [], "icl": ["ocl"], "scl": ["ocl", "icl"]}
    manifest = Manifest("random", *SHAPE, ["circle", "square", "triangle"], layers, "none", captioner="probable")
    return Model.build(manifest, members)


def small_trials(count):
    return np.random.default_rng(1).normal(size=(count, *SHAPE)).astype(np.float32)
