"""`train --from`: an earlier model's opinion becomes one more view, which cross-validation weighs against new ones."""

from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import compose, helper

from eegcodec.data.dataset import Dataset, Trials
from eegcodec.data.fingerprints import among, fingerprints
from eegcodec.model.loaded import Model
from eegcodec.semantic.latents import analyse, synthesise
from eegcodec.semantic.matching import check_scale, match
from eidformat.container import Kind
from eidformat.errors import InputError

EARLIER = "earlier model"


@dataclass(frozen=True)
class Earlier:
    """An earlier model's OCL embedding of each new trial, and the anchors of the new labels in its space."""

    model: Model
    embeddings: np.ndarray
    anchors: np.ndarray

    @classmethod
    def of(cls, model: Model, trials: Trials, labels: list[str]) -> Earlier:
        latents = analyse(model, match(trials, model).batches(), [Kind.OCL], rounded=False)
        known = model.manifest.labels
        anchors = model.file.array("labels/anchors", np.float32, len(known), None)
        return cls(model, synthesise(model, latents)[Kind.OCL], anchors[[known.index(label) for label in labels]])

    def feeding(self, front: bytes) -> bytes:
        """Join the earlier model's graphs to a front end that takes their embedding as `earlier`."""
        stages = ["ocl/encoder", "ocl/decoder"]
        if "front.onnx" in self.model.manifest.members:
            stages.insert(0, "front")
        joined = onnx.load_from_string(front)
        nodes, feed = [], "trials"
        for number, stage in enumerate(stages):
            graph = compose.add_prefix(onnx.load_from_string(self.model.file.graph(stage)), f"earlier{number}/").graph
            nodes += [helper.make_node("Identity", [feed], [graph.input[0].name]), *graph.node]
            joined.graph.initializer.extend(graph.initializer)
            feed = graph.output[0].name
        nodes += [helper.make_node("Identity", [feed], ["earlier"]), *joined.graph.node]
        parts = (joined.graph.input[:1], joined.graph.output, joined.graph.initializer)
        joined.graph.CopyFrom(helper.make_graph(nodes, "front", *parts))
        return bytes(joined.SerializeToString())


def as_input_of(model: Model, dataset: Dataset) -> Dataset:
    """The dataset in an earlier model's channels, rate, window and unit. It must be new, with the same labels."""
    manifest, name = model.manifest, dataset.trials.name
    if different := sorted(set(dataset.labels) ^ set(manifest.labels)):
        side = "has no trial of" if different[0] in manifest.labels else "has the new label"
        raise InputError(
            f"Adapting needs trials of exactly the labels of model {model.id}, but {name} {side} {different[0]!r}.\n"
            "Train afresh, on the old and the new data together."
        )
    if dataset.preprocessing and not manifest.preprocessing:
        raise InputError(
            f"Model {model.id} was trained on trials that were already cut, so it cannot be adapted to recordings.\n"
            "Give trials cut like its training data, or train afresh."
        )
    matched = match(dataset.trials, model)
    check_scale(dataset.trials, matched, model)
    data = np.concatenate(list(matched.batches()))
    if seen := among(fingerprints(data), model.fingerprints).sum():
        raise InputError(f"Model {model.id} was trained on {seen:,} of the trials of {name}. Give only new ones.")
    names = tuple(manifest.channel_names) if manifest.channel_names else None
    trials = Trials(data, manifest.sfreq, manifest.tmin, manifest.unit, names, name=name)
    return replace(dataset, trials=trials, preprocessing=manifest.preprocessing)
