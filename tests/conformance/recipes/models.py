"""Model files."""

import io
import json
import zipfile

import numpy as np
import onnx

from conformance.manifest import MODEL_ERROR, VECTORS, sha256
from conformance.recipes import OCL_ONLY, SMALL, TABLES, Vector, flipped
from eidformat.coder import TOTAL, integer_weights
from small_model import small_model


def vectors():
    model = small_model()
    members = {name: model.file.read(name) for name in model.manifest.members}
    yield Vector(SMALL, _model(json.loads(model.manifest.pack()), members))

    with zipfile.ZipFile(VECTORS / SMALL) as archive:
        manifest = json.loads(archive.read("manifest.json")) | {"layers": {"ocl": []}, "captioner": None}
        members = {name: archive.read(name) for name in manifest["members"]}
    base = {name: data for name, data in members.items() if not name.startswith(("icl", "scl", "captions", "gallery"))}
    yield Vector(OCL_ONLY, _model(manifest, base))
    layers = {"ocl": [], "icl": [], "scl": ["ocl"]}
    yield Vector(TABLES, _model(manifest | {"layers": layers, "captioner": "probable"}, _extreme_priors()))

    prior = {name: members[name] for name in ("ocl/weights.npy", "ocl/low.npy", "ocl/gate.npy")}
    extended = _model(manifest | {"added_later": [1]}, prior | {"notes.txt": b"unread"})
    yield Vector("uncommon/model_with_unknown_key_and_member.eidm", extended, graphs=[])
    for name, data in _faulty(manifest, prior).items():
        yield Vector(f"faulty/model_{name}.eidm", data, error="model")
    for name, graph in _faulty_graphs(members["ocl/decoder.onnx"]):
        data = _model(manifest, prior | {"ocl/decoder.onnx": graph.SerializeToString()})
        yield Vector(f"faulty/model_graph_with_{name}.eidm", data, graphs=MODEL_ERROR)


def _extreme_priors():
    """Weights of 1, the widest alphabet, values at both limits, and a gate with ties and sums past 32 bits."""
    lopsided = np.ones((1, 2, 1024), np.int32)
    lopsided[0, 0, 0] = lopsided[0, 1, -1] = TOTAL - 1023
    big = 2**31 - 1
    arrays = {
        "ocl": (lopsided, [-32768, 32768 - 1024], [[0]]),
        "icl": ([[[1, TOTAL - 1]], [[TOTAL - 1, 1]]], [0], [[5, 5]]),
        "scl": (
            integer_weights(np.random.default_rng(2).random((3, 4, 5)) ** 4),
            [-2, 0, 7, -9],
            [[big, -big, big], [big, -big, big], [0, 0, 0]],
        ),
    }
    return {
        f"{layer}/{name}.npy": _npy(values)
        for layer, parts in arrays.items()
        for name, values in zip(("weights", "low", "gate"), parts, strict=True)
    }


def _faulty(manifest, prior):
    def with_member(name, data):
        return _model(manifest, prior | {f"ocl/{name}.npy": data})

    good, hashes = _model(manifest, prior), {name: sha256(data) for name, data in prior.items()}
    text = json.dumps(manifest | {"members": hashes}).encode()
    return {
        "cut": good[:-30],
        "with_flipped_bit": flipped(good, good.index(prior["ocl/weights.npy"]) + 130),
        "compressed": _zip({"manifest.json": text} | prior, zipfile.ZIP_DEFLATED),
        "with_257_members": _zip({"manifest.json": text} | prior | {f"{n:x}": b"" for n in range(253)}),
        "without_manifest": _zip(prior),
        "manifest_not_json": _zip({"manifest.json": text[:-1]} | prior),
        "manifest_in_utf16": _zip({"manifest.json": text.decode().encode("utf-16")} | prior),
        "member_unlike_its_hash": _zip({"manifest.json": text} | prior | {"ocl/low.npy": _npy([0, 0])}),
        "member_missing": _zip({"manifest.json": text, "ocl/low.npy": prior["ocl/low.npy"]}),
        "of_newer_version": _model(manifest | {"version": 2}, prior),  # now at fault for lacking a key
        "of_version_3": _model(manifest | {"version": 3, "image_model": None}, prior),
        "without_a_key": _model({key: value for key, value in manifest.items() if key != "tmin"}, prior),
        "with_4097_channels": _model(manifest | {"channels": 4097}, prior),
        "with_rate_of_0": _model(manifest | {"sfreq": 0}, prior),
        "with_repeated_label": _model(manifest | {"labels": ["a", "b", "a"]}, prior),
        "with_unknown_layer": _model(manifest | {"layers": {"ocl": [], "xcl": []}}, prior),
        "table_with_wrong_sum": with_member("weights", _npy([[[1, TOTAL], [1, TOTAL - 1]]])),
        "table_with_weight_of_0": with_member("weights", _npy([[[0, TOTAL], [1, TOTAL - 1]]])),
        "low_past_limit": with_member("low", _npy([0, 32768 - 6])),
        "gate_of_wrong_shape": with_member("gate", _npy([[0], [0]])),
        "array_of_wrong_type": with_member("low", _npy([0, 0], "<f4")),
        "array_with_wrong_header_length": with_member("low", flipped(prior["ocl/low.npy"], 8)),
        "array_with_bytes_left_over": with_member("low", prior["ocl/low.npy"] + bytes(4)),
    }


def _faulty_graphs(serialised):
    graph = onnx.load_from_string(serialised)
    graph.graph.node.append(onnx.helper.make_node("Sin", ["x"], ["unused"]))
    yield "unlisted_operator", graph
    graph = onnx.load_from_string(serialised)
    onnx.external_data_helper.set_external_data(graph.graph.initializer[0], "weights.bin")
    yield "external_data", graph
    graph = onnx.load_from_string(serialised)
    onnx.helper.set_model_props(graph, {"ort_config": "{}"})
    yield "metadata", graph


def _model(manifest, members):
    manifest = manifest | {"members": {name: sha256(data) for name, data in members.items()}}
    return _zip({"manifest.json": json.dumps(manifest).encode()} | members)


def _zip(members, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, compression)
    return buffer.getvalue()


def _npy(values, dtype="<i4"):
    buffer = io.BytesIO()
    np.save(buffer, np.array(values, dtype))
    return buffer.getvalue()
