import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import eegcodec
from eegcodec.model.loaded import Model
from eegcodec.reports.inspection import model_faults
from eidformat.errors import ModelError
from eidformat.graphs import check_graph

onnx = pytest.importorskip("onnx")
helper = onnx.helper


def demo_with(changes=None, **fields):
    demo = eegcodec.load_model()
    members = {name: demo.file.read(name) for name in demo.manifest.members}
    return Model.build(replace(demo.manifest, **fields), members | (changes or {}))


def rezipped(change, compression=zipfile.ZIP_STORED):
    demo, buffer = eegcodec.load_model(), io.BytesIO()
    members = {name: demo.file.read(name) for name in demo.manifest.members} | {"manifest.json": demo.manifest.pack()}
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, data in (members | change).items():
            archive.writestr(name, data)
    return Model(buffer.getvalue(), "changed.eidm")


def graph(nodes, initializers=(), **parts):
    inputs = [helper.make_tensor_value_info("trials", onnx.TensorProto.FLOAT, None)]
    outputs = [helper.make_tensor_value_info("output", onnx.TensorProto.FLOAT, None)]
    body = helper.make_graph(nodes, "test", inputs, outputs, initializers, **parts)
    return helper.make_model(body, opset_imports=[helper.make_opsetid("", 20)], ir_version=10).SerializeToString()


def tensor(name, values):
    return onnx.numpy_helper.from_array(np.asarray(values), name)


def test_the_demo_model_is_whole_small_and_free_of_paths():
    demo = eegcodec.load_model()
    assert model_faults(demo) == []
    assert demo.file.size <= 6_000_000
    assert not any(b"site-packages" in demo.file.read(name) for name in demo.manifest.members)


def test_a_graph_cannot_read_a_file(tmp_path, monkeypatch, fresh):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret").write_bytes(b"1234")
    outside = tensor("weights", np.zeros(1, np.float32))
    onnx.external_data_helper.set_external_data(outside, "secret")
    outside.ClearField("raw_data")
    model = demo_with({"front.onnx": graph([helper.make_node("Identity", ["weights"], ["output"])], [outside])})
    with pytest.raises(ModelError, match="external data"):
        eegcodec.encode(fresh[0], model)


def test_a_graph_cannot_claim_unbounded_memory(fresh):
    nodes = [helper.make_node("Expand", ["one", "shape"], ["output"])]
    huge = graph(nodes, [tensor("one", np.ones(1, np.float32)), tensor("shape", [1, 1 << 31])])
    with pytest.raises(ModelError, match="memory"):
        eegcodec.encode(fresh[0], demo_with({"front.onnx": huge}))


@pytest.mark.parametrize(
    ("serialised", "cause"),
    [
        (graph([helper.make_node("Loop", ["trials"], ["output"])]), "Loop"),
        (graph([helper.make_node("Relu", ["trials"], ["output"], domain="com.example")]), "com.example"),
        (graph([], [onnx.TensorProto(name="a", dims=[1 << 40], data_type=1, raw_data=b"1234")]), "claims more"),
        (
            graph([], sparse_initializer=[helper.make_sparse_tensor(tensor("a", [1.0]), tensor("i", [0]), [9])]),
            "not allowed",
        ),
        (graph([]) + b"\x72\x00", "not allowed"),
        (b"\x3a\x7f", "not valid ONNX"),
    ],
    ids=["loop", "domain", "hollow tensor", "sparse tensor", "session options", "cut"],
)
def test_a_graph_that_could_loop_or_grow_is_refused_before_it_is_loaded(serialised, cause):
    with pytest.raises(ModelError, match=cause):
        check_graph(serialised)


def test_a_graph_that_returns_the_wrong_shape_is_an_error(fresh):
    model = demo_with({"screen.onnx": graph([helper.make_node("Relu", ["trials"], ["output"])])})
    with pytest.raises(ModelError, match="shape"):
        eegcodec.encode(fresh[0], model)


def test_a_pickled_array_is_never_loaded(fresh):
    buffer = io.BytesIO()
    np.save(buffer, np.array([{}], object))
    with pytest.raises(ModelError, match=r"ocl/low\.npy"):
        eegcodec.encode(fresh[0], demo_with({"ocl/low.npy": buffer.getvalue()}))


def test_damage_to_a_member_stops_only_the_levels_that_read_it(sample):
    model = rezipped({"scl/decoder.onnx": b"damaged"})
    assert eegcodec.decode(sample, "caption", model=model) == eegcodec.decode(sample, "caption")
    with pytest.raises(ModelError, match=r"scl/decoder\.onnx does not match"):
        eegcodec.decode(sample, "thumbnail", model=model)


def test_a_compressed_model_is_refused():
    with pytest.raises(ModelError, match="compressed"):
        rezipped({}, zipfile.ZIP_DEFLATED)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"version": 3}, "version 3"), ({"channels": 10**6}, "channels"), ({"layers": {"icl": []}}, "layers")],
)
def test_a_manifest_from_the_future_or_past_a_limit_is_refused_by_name(change, cause):
    manifest = json.loads(eegcodec.load_model().manifest.pack()) | change
    with pytest.raises(ModelError, match=cause):
        rezipped({"manifest.json": json.dumps(manifest)})


def test_a_model_does_not_choose_what_is_downloaded(fresh):
    model = demo_with(text_model="someone/anything")
    with pytest.raises(eegcodec.EidError, match="text_model="):
        eegcodec.decode(eegcodec.encode(fresh[0], model), model=model, labels=["kitten", "lorry"])
