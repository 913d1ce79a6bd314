"""Scores a new model on its held-out trials, from the bytes that it writes for them."""

from typing import Any

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from eegcodec.data.folds import above_chance, balanced_accuracy, class_weights
from eegcodec.data.predictions import Predictions
from eegcodec.model.loaded import Model
from eegcodec.semantic.labels import LabelReader
from eegcodec.semantic.latents import Latents, pack, run_encoder, synthesise, unpack
from eegcodec.training.forward.route import FEW_LABELS
from eidformat.container import MAX_CHUNK_TRIALS, Header, Kind, pack_slice

_BATCH = 64
_FALSE_ALARMS = 0.01  # of `above_chance`


def held_out_scores(
    model: Model, inputs: dict[str, np.ndarray], labels: np.ndarray, candidates: int = 1
) -> tuple[dict[str, Any], Predictions]:
    """`inputs` are what the encoders take for trials that they were not fitted to; `labels`, the true rows.

    A model that those trials picked among `candidates` has to be further above chance to count as above it.
    """
    kinds = tuple(model.needs)
    parts: dict[Kind, list[tuple[int, bytes]]] = {kind: [] for kind in kinds}
    reader, probabilities = LabelReader(model), []
    for start in range(0, len(labels), MAX_CHUNK_TRIALS):
        count = min(MAX_CHUNK_TRIALS, len(labels) - start)
        values = {kind: _latents(model, kind, inputs, range(start, start + count, _BATCH)) for kind in kinds}
        latents = Latents(np.zeros(count, int), values, dict.fromkeys(kinds, np.ones(count, bool)))
        for kind in kinds:
            parts[kind].append((count, pack(model, latents, kind)))
        decoded = unpack(model, count, {Kind.OCL: parts[Kind.OCL][-1][1]})
        probabilities.append(reader.probabilities(synthesise(model, decoded)[Kind.OCL]))
    posterior = np.concatenate(probabilities)
    header = Header(kinds, model.id)
    sizes = {kind: sum(map(len, pack_slice(header, kind, parts[kind]))) for kind in kinds}
    sizes[Kind.OCL] += len(header.packed)
    accuracy, chance = balanced_accuracy(labels, posterior.argmax(axis=1) == labels), 1 / posterior.shape[1]
    discount = ndtri(_FALSE_ALARMS) / ndtri(_FALSE_ALARMS / candidates)  # Bonferroni's correction
    beats_chance = above_chance(labels, chance + discount * (accuracy - chance), chance)
    scores = {
        "trials": len(labels),
        "balanced_accuracy": round(accuracy, 4),
        "confidence": round(float(class_weights(labels) @ posterior.max(axis=1)), 4),
        "chance": round(chance, 4),
        "above_chance": beats_chance
        or (posterior.shape[1] > FEW_LABELS and _ranks_well(posterior, labels, candidates)),
        "bits": {kind.name.lower(): round(8 * size / len(labels), 1) for kind, size in sizes.items()},
    }
    answers = posterior.argmax(axis=1)
    return scores, Predictions(labels, answers, reader.confidences(posterior)[np.arange(len(labels)), answers])


def _ranks_well(posterior: np.ndarray, labels: np.ndarray, candidates: int) -> bool:
    """Among very many labels a useful model is seldom exactly right, but the true one ranks above most others."""
    tested, places = np.unique(labels, return_inverse=True)
    ranks = rankdata(posterior[:, tested], axis=1)[np.arange(len(labels)), places]
    leads = np.bincount(places, ranks) / np.bincount(places) - (len(tested) + 1) / 2  # repetitions are not independent
    return bool(leads.mean() * np.sqrt(len(leads) - 1) > -ndtri(_FALSE_ALARMS / candidates) * leads.std())


def _latents(model: Model, kind: Kind, inputs: dict[str, np.ndarray], starts: range) -> np.ndarray:
    batches = ({name: values[start : start + _BATCH] for name, values in inputs.items()} for start in starts)
    latents = [run_encoder(model, kind, batch, len(next(iter(batch.values())))) for batch in batches]
    return model.prior(kind).quantise(np.concatenate(latents))
