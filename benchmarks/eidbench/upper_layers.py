"""Scores captions and pictures, beside what the decoded label alone would give."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from eegcodec.data.pictures import read_picture, thumbnail_of
from eegcodec.model.loaded import Model
from eegcodec.semantic.answers import Decoded
from eegcodec.semantic.captions import CaptionReader
from eegcodec.semantic.gallery import model_gallery
from eegcodec.simulation.stimuli import COLOURS, PLACES
from eidbench.metrics import caption_scores, picture_scores, retrieval_scores
from eidbench.ours import Coded
from eidbench.study import Study
from eidbench.turns import Turn
from eidformat.container import Kind
from eidformat.latents import THUMBNAIL_SIDE

_GREY = np.full((THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3), 128, np.uint8)  # stands in for a trial with no answer


def upper_scores(study: Study, models: Sequence[Model], repeats: Sequence[Coded]) -> dict[str, Any]:
    """`captions` and `pictures`, each a method's scores by name, where both the data and the model have that layer."""
    dataset, report = study.dataset, {}
    results = [result for coded in repeats for result in coded.results]
    rows = np.tile(study.tested, len(repeats))
    by_turn = [_by_label(study, turn, model) for turn, model in zip(study.turns, models, strict=True)]
    tables = [table for turn, table in zip(study.turns, by_turn, strict=True) for _ in turn.test] * len(repeats)
    plain = [table.get(result.label or "", ("", _GREY)) for table, result in zip(tables, results, strict=True)]
    if dataset.captions and Kind.ICL in models[0].needs:
        truth = [dataset.captions[row] for row in rows]
        methods = {"ours": [result.caption or "" for result in results], "label alone": [pair[0] for pair in plain]}
        report["captions"] = {
            name: caption_scores(captions, truth) | (_attributes(captions, truth) if dataset.simulated else {})
            for name, captions in methods.items()
            if any(captions) or name == "ours"
        }
    if dataset.images and Kind.SCL in models[0].needs:
        known = {path: thumbnail_of(read_picture(path)) for path in {dataset.images[row] for row in rows}}
        stimuli = np.array([known[dataset.images[row]] for row in rows])
        pictures = {
            "thumbnail": np.array([_GREY if result.thumbnail is None else result.thumbnail for result in results]),
            "retrieved image": np.array([_shrunk(result) for result in results]),
            "label alone": np.array([pair[1] for pair in plain]),
        }
        report["pictures"] = {
            name: picture_scores(stack, stimuli) | retrieval_scores(stack, stimuli) for name, stack in pictures.items()
        }
    return report


def _by_label(study: Study, turn: Turn, model: Model) -> dict[str, tuple[str, np.ndarray]]:
    """For each label, its most typical training caption and its mean thumbnail."""
    dataset = study.dataset
    examples: dict[str, list[tuple[str, np.ndarray]]] = {}
    if Kind.SCL in model.needs:
        gallery = model_gallery(model, model.manifest.labels)
        texts = CaptionReader(model).texts if Kind.ICL in model.needs else None
        for row, (label, caption) in enumerate(zip(gallery.labels, gallery.captions, strict=True)):
            example = (texts[caption] if texts else "", thumbnail_of(Image.fromarray(gallery.picture(row))))
            examples.setdefault(model.manifest.labels[label], []).append(example)
    elif dataset.captions:
        for row in turn.train:
            examples.setdefault(dataset.labels[row], []).append((dataset.captions[row], _GREY))
    return {
        label: (
            typical_caption([pair[0] for pair in pairs]),
            np.mean([pair[1] for pair in pairs], axis=0).round().astype("u1"),
        )
        for label, pairs in examples.items()
    }


def typical_caption(captions: list[str]) -> str:
    """The caption whose words best match the others'."""
    counts = Counter(word for caption in captions for word in set(caption.split()))
    length = counts.total() / len(captions)
    return max(captions, key=lambda text: sum(counts[w] for w in set(text.split())) / (len(text.split()) + length or 1))


def _attributes(captions: list[str], truth: list[str]) -> dict[str, float]:
    """How often a caption of a simulated picture has the right colour, and the right place."""
    pairs = list(zip(captions, truth, strict=True))
    return {
        name: float(
            np.mean([any(f" {word}" in given and f" {word}" in wanted for word in words) for given, wanted in pairs])
        )
        for name, words in (("colour", COLOURS), ("place", PLACES))
    }


def _shrunk(result: Decoded) -> np.ndarray:
    return _GREY if result.image is None else thumbnail_of(Image.fromarray(result.image))
