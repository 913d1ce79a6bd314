"""From the OCL's embedding to a probability for each label, the model's own or the receiver's."""

from collections.abc import Sequence

import numpy as np

from eegcodec.embeddings.text import DEFAULT_TEXT_MODEL, embed, unit_rows
from eegcodec.model.loaded import Model
from eegcodec.semantic.latents import run_finite
from eegcodec.support.errors import option
from eidformat.errors import InputError, ModelError

_SAME_TEXT_MODEL = 0.99  # the least cosine between two embeddings of one text


class LabelReader:
    def __init__(self, model: Model, labels: Sequence[str] | None = None, text_model: str | None = None) -> None:
        known = model.manifest.labels
        self.names = known
        self.anchors = model.file.array("labels/anchors", np.float32, len(known), None)
        self._shares = _shares(model)
        self._rows = np.arange(len(known))  # each label's place among the model's own, or −1
        # An embedding of this size ends with a correction to the score of each of the model's own labels.
        self._corrected_size = self.anchors.shape[1] + len(known) if model.manifest.version > 1 else None
        if labels is None:
            return
        self.names = list(dict.fromkeys(labels))
        if isinstance(labels, str) or len(self.names) < 2:
            raise InputError(f"A label list needs at least two different labels; got {labels!r}.")
        place = {name.casefold(): row for row, name in enumerate(known)} | {name: row for row, name in enumerate(known)}
        rows = np.array([place.get(name, place.get(name.casefold(), -1)) for name in self.names])
        self.anchors, self._rows = self.anchors[rows], rows
        if self._shares is not None:
            self._shares = np.where(rows < 0, self._shares.mean(), self._shares[rows])
        if new := [name for name, row in zip(self.names, rows, strict=True) if row < 0]:
            self.anchors[rows < 0] = _anchor(model, new, text_model, self.anchors.shape[1])

    def probabilities(self, embeddings: np.ndarray) -> np.ndarray:
        """Trials × labels, with every label equally likely beforehand."""
        if embeddings.shape[1] != self._corrected_size:
            return softmax(similarity(embeddings, self.anchors))
        embeddings, corrections = np.hsplit(embeddings, [self.anchors.shape[1]])
        return softmax(similarity(embeddings, self.anchors) + corrections[:, self._rows] * (self._rows >= 0))

    def confidences(self, probabilities: np.ndarray) -> np.ndarray:
        """How often each label is right, given how common it was in training.

        The answer is still the best of `probabilities`, or a rare label would never be given.
        """
        if self._shares is None:
            return probabilities
        weighted = probabilities * self._shares
        return np.asarray(weighted / weighted.sum(axis=1, keepdims=True))


def similarity(embeddings: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    if embeddings.shape[1] != anchors.shape[1]:
        raise ModelError(
            f"The model's embeddings have {embeddings.shape[1]} values but its anchors {anchors.shape[1]}."
        )
    return embeddings @ anchors.T


def softmax(scores: np.ndarray) -> np.ndarray:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def _shares(model: Model) -> np.ndarray | None:
    if "labels/shares.npy" not in model.manifest.members:
        return None
    shares = model.file.array("labels/shares", np.float32, len(model.manifest.labels))
    if not ((shares > 0) & (shares <= 1)).all():
        raise ModelError(f"Model {model.id} gives a label a share that is not above 0 and at most 1.")
    return shares.astype(np.float64)


def _anchor(model: Model, labels: list[str], text_model: str | None, size: int) -> np.ndarray:
    """Place labels that the model never saw in its space."""
    if text_model is None and model.manifest.text_model != DEFAULT_TEXT_MODEL:
        # A model file must not choose what is downloaded or which folder is read.
        raise InputError(
            f"{labels[0]!r} is new to model {model.id}, so it must be embedded with {model.manifest.text_model}.\n"
            f"Name that text model, or its folder, with {option('text_model')}."
        )
    prompts = [model.manifest.label_prompt.replace("{}", label) for label in (model.manifest.labels[0], *labels)]
    vectors = embed(prompts, text_model or DEFAULT_TEXT_MODEL)
    if "labels/probe.npy" in model.manifest.members:
        probe = model.file.array("labels/probe", np.float32, None)
        if probe.shape != vectors[0].shape or probe @ vectors[0] < _SAME_TEXT_MODEL:
            raise InputError(
                f"{text_model or DEFAULT_TEXT_MODEL} is not the text model that model {model.id} was trained with, "
                f"{model.manifest.text_model}.\nName that one, or its folder, with {option('text_model')}."
            )
    if "labels/placer.onnx" in model.manifest.members:
        return run_finite(model, "labels/placer", {"text": vectors[1:]}, len(labels), size)
    return unit_rows(similarity(vectors[1:], model.file.array("labels/projection", np.float32, size, None)))
