"""Whether a model gets the generative captioner. Only then is torch imported."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from eegcodec.data.dataset import Dataset
from eegcodec.model.loaded import Model
from eegcodec.semantic.captions import GENERATIVE, CaptionReader, Words
from eegcodec.support.errors import option
from eegcodec.support.notes import note
from eegcodec.training.fitted import Fitted
from eegcodec.training.options import Options
from eegcodec.training.sampling import evenly_spaced
from eegcodec.training.targets import Members, Texts
from eidformat.errors import InputError
from eidformat.manifest import Manifest

_MOST_CAPTIONS = 3000  # for a captioner that nobody asked for, so that it takes minutes at most
_NEW_SHARE = 0.5  # of held-out captions must be new for it to be tried; it cannot beat retrieval on known ones


@dataclass(frozen=True)
class CaptionTest:
    """Held-out pictures, as a model that knows only some of the captions sees them."""

    known: np.ndarray  # rows of the captions
    anchors: np.ndarray  # of all captions
    embeddings: np.ndarray  # the ICL's, of each held-out picture
    truth: np.ndarray  # rows of the captions
    retrieved: float  # the ROUGE-1 of the known captions that were chosen for them


@contextmanager
def seeded_torch(seed: int) -> Iterator[None]:
    import torch  # slow to import, and most models are fitted without it

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def corpus_for(dataset: Dataset, options: Options) -> list[str]:
    """The generative captioner's further texts, read before any training so that a bad file costs no time."""
    if not dataset.captions:
        if options.captioner or options.caption_corpus is not None or options.caption_text_model:
            raise InputError(f"{dataset.trials.name} has no captions, so the options for captions do not apply.")
        if not options.conditioning:
            note(f"{dataset.trials.name} has no captions, so {option('conditioning', False)} has no ICL to change.")
    if options.caption_corpus is None:
        return []
    from eegcodec.training.captioner import read_corpus

    return read_corpus(options.caption_corpus)


def with_generator[Parts: Fitted](
    fitted: Parts, captions: Texts, corpus: list[str], options: Options, rows: np.ndarray | None = None
) -> Parts:
    """Trained on the given `rows` of the captions, or on all."""
    anchors = np.asarray(fitted.members["captions/anchors"])
    if rows is not None:
        captions, anchors = _some(captions, rows), anchors[rows]
    members = _generator(captions, corpus, None if anchors is captions.vectors else anchors, options)
    return replace(fitted, members=fitted.members | members, captioner=GENERATIVE)


def with_better_captioner[Parts: Fitted](
    fitted: Parts, test: CaptionTest, captions: Texts, manifest: Manifest, options: Options
) -> Parts:
    """Add the generative captioner if it describes held-out pictures better than retrieval does."""
    if np.isin(test.truth, test.known).mean() > 1 - _NEW_SHARE:
        return fitted
    rows = evenly_spaced(test.known, _MOST_CAPTIONS)
    known, anchors = _some(captions, rows), test.anchors[rows]
    members = known.caption_members(anchors) | _generator(known, [], anchors, options)
    written = CaptionReader(Model.build(replace(manifest, captioner=GENERATIVE), members)).captions(test.embeddings)
    generated = mean_overlap(written, [captions.names[row] for row in test.truth])
    scores = {"retrieval": round(test.retrieved, 4), "generative": round(generated, 4)}
    fitted = replace(fitted, details=fitted.details | {"caption_rouge1": scores})
    if generated <= test.retrieved:
        return fitted
    return with_generator(fitted, captions, [], options, evenly_spaced(np.arange(len(captions.names)), _MOST_CAPTIONS))


def mean_overlap(captions: list[str], truth: list[str]) -> float:
    """ROUGE-1, without stemming."""
    pairs = zip(map(Words.of, captions), map(Words.of, truth), strict=True)
    return float(np.mean([2 * len(ours & true) / max(len(ours) + len(true), 1) for ours, true in pairs]))


def _some(captions: Texts, rows: np.ndarray) -> Texts:
    return Texts([captions.names[row] for row in rows], captions.vectors[rows], np.arange(len(rows)))


def _generator(captions: Texts, corpus: list[str], anchors: np.ndarray | None, options: Options) -> Members:
    from eegcodec.training.captioner import captioner_members

    with seeded_torch(options.seed):
        return captioner_members(captions, corpus, anchors, options)
