"""Scores a gallery by how likely each picture makes all that has arrived of a trial."""

import numpy as np

from eegcodec.data.contrasts import CONTRASTS, contrasts_of
from eegcodec.data.pictures import from_each
from eegcodec.model.loaded import Model
from eegcodec.semantic.gallery import Gallery
from eegcodec.semantic.labels import similarity
from eegcodec.semantic.latents import Latents, run_finite, with_needed
from eegcodec.support.errors import option
from eidformat.container import Kind
from eidformat.errors import InputError

_SAME_IMAGE_MODEL = 0.99  # the least cosine between two embeddings of one picture


class Search:
    def __init__(self, model: Model, gallery: Gallery, image_model: str | None) -> None:
        self._model = model
        if gallery.paths:
            embeddings = _embedded(model, gallery, image_model)
            contrasts = np.array(from_each(gallery.paths, contrasts_of, progress=True))
        else:
            embeddings = model.file.array("gallery/embeddings", np.float32, len(gallery.names), None)
            contrasts = model.file.array("gallery/contrasts", np.float32, len(gallery.names), CONTRASTS)
        miniatures = gallery.miniatures.astype(np.float32)
        self._pictures = {"embedding": embeddings, "miniature": miniatures, "contrasts": contrasts}
        self._count = len(embeddings)
        self._anchors: dict[Kind, np.ndarray] = {}

    def scores(self, latents: Latents) -> np.ndarray:
        """Trials × pictures: log probabilities, up to a constant for each trial, from its highest layer."""
        scores, unscored = np.zeros((len(latents), self._count), np.float32), np.ones(len(latents), bool)
        for kind in sorted(latents.values, reverse=True):
            if (rows := unscored & latents.present[kind]).any():
                inputs = {"latents": with_needed(self._model, latents, kind)[rows]}
                query = run_finite(self._model, f"{kind.name.lower()}/query", inputs, int(rows.sum()), None)
                scores[rows] = similarity(query, self._placed(kind))
                unscored &= ~rows
        return scores

    def _placed(self, kind: Kind) -> np.ndarray:
        if kind not in self._anchors:
            graph = f"{kind.name.lower()}/placer"
            self._anchors[kind] = run_finite(self._model, graph, self._pictures, self._count, None)
        return self._anchors[kind]


def _embedded(model: Model, gallery: Gallery, image_model: str | None) -> np.ndarray:
    from eegcodec.embeddings.images import DEFAULT_IMAGE_MODEL, embed_pictures, embed_probe

    trained_with = model.manifest.image_model
    advice = f"Name that image model, or its folder, with {option('image_model')}."
    if image_model is None and trained_with != DEFAULT_IMAGE_MODEL:
        # A model file must not choose what is downloaded or which folder is read.
        raise InputError(f"For model {model.id}, a gallery must be embedded with {trained_with}.\n{advice}")
    image_model = image_model or DEFAULT_IMAGE_MODEL
    probe, found = model.file.array("gallery/probe", np.float32, None), embed_probe(image_model)
    if probe.shape != found.shape or probe @ found < _SAME_IMAGE_MODEL:
        raise InputError(
            f"{image_model} is not the image model that model {model.id} was trained with, {trained_with}.\n{advice}"
        )
    return embed_pictures(gallery.paths, image_model, progress=True)
