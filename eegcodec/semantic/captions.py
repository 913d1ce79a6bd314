"""From the ICL's embedding to a caption."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from eegcodec.model.loaded import Model
from eegcodec.semantic.labels import similarity, softmax
from eidformat.errors import ModelError

RULES = ("probable", "consensus")
GENERATIVE = "generative"
OVERLAP = "overlap"
BOUNDARY = 0  # the token before a caption's first and after its last
MAX_TOKENS = 64
MAX_PIECE_LENGTH = 64
SPACE = "▁"  # how a piece spells a space

_BATCH = 256


class CaptionReader:
    """Chooses among the model's training captions, or writes a caption with its generative decoder."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.rule = model.manifest.captioner or ""
        if self.rule not in (*RULES, OVERLAP, GENERATIVE):
            raise ModelError(f"Model {model.id} uses the captioner {self.rule!r}, which needs a newer eidcodec.")
        self.texts = model.file.texts("captions/texts")
        self.anchors = model.file.array("captions/anchors", np.float32, len(self.texts), None)

    def scores(self, embeddings: np.ndarray) -> np.ndarray:
        """Trials × training captions: log probabilities, up to a constant for each trial."""
        return similarity(embeddings, self.anchors)

    def captions(self, embeddings: np.ndarray) -> list[str]:
        if self.rule == GENERATIVE:
            batches = (embeddings[start : start + _BATCH] for start in range(0, len(embeddings), _BATCH))
            return [caption for batch in batches for caption in _generate(self._model, self._pieces, batch)]
        if self.rule == OVERLAP:
            ranking = self._words.expected_overlap(softmax(self.scores(embeddings)))
        else:
            ranking = rank_captions(self.scores(embeddings), self.anchors, self.rule)
        return [self.texts[row] for row in ranking.argmax(axis=1)]

    @cached_property
    def _words(self) -> Words:
        return Words(self.texts)

    @cached_property
    def _pieces(self) -> list[str]:
        pieces = self._model.file.texts("captions/pieces")
        if max(map(len, pieces)) > MAX_PIECE_LENGTH:
            raise ModelError(f"Model {self._model.id} has a caption piece of over {MAX_PIECE_LENGTH} characters.")
        return pieces


class Words:
    """Finds the caption that shares most words with the likely ones, as none may describe a new photograph whole."""

    def __init__(self, captions: Sequence[str]) -> None:
        distinct: dict[tuple[str, int], int] = {}
        listed = [[distinct.setdefault(word, len(distinct)) for word in sorted(self.of(text))] for text in captions]
        self._lengths = np.array([len(words) for words in listed])
        self._words = np.array([word for words in listed for word in words], np.intp)
        self._captions = np.repeat(np.arange(len(captions)), self._lengths)

    @staticmethod
    def of(caption: str) -> set[tuple[str, int]]:
        """Each word with the number of its occurrence, so that a second `a` is matched only by a second `a`."""
        counts = Counter(re.findall(r"\w+", caption.lower()))
        return {(word, occurrence) for word, count in counts.items() for occurrence in range(count)}

    def expected_overlap(self, probabilities: np.ndarray) -> np.ndarray:
        """Trials × captions, from the probability of each: nearly the ROUGE-1 to be expected of answering with it."""
        shared = np.empty(probabilities.shape)
        for row, likely in enumerate(probabilities):
            chances = np.bincount(self._words, likely[self._captions])
            shared[row] = np.bincount(self._captions, chances[self._words], len(likely))
        return 2 * shared / np.maximum(self._lengths + (probabilities @ self._lengths)[:, None], 1)


def _generate(model: Model, pieces: list[str], embeddings: np.ndarray) -> list[str]:
    """Write each caption by taking the likeliest piece, until that is the boundary."""
    prefixes = model.network("captions/prefix")({"icl": embeddings}, len(embeddings), None)
    tokens = np.full((len(embeddings), 1 + MAX_TOKENS), BOUNDARY)
    unfinished = np.arange(len(embeddings))
    for length in range(1, 1 + MAX_TOKENS):
        if not len(unfinished):
            break
        inputs = {"prefix": prefixes[unfinished], "tokens": tokens[unfinished, :length].astype(np.float32)}
        chosen = model.network("captions/generator")(inputs, len(unfinished), len(pieces)).argmax(axis=1)
        tokens[unfinished, length] = chosen
        unfinished = unfinished[chosen != BOUNDARY]
    return ["".join(pieces[token] for token in row[row != BOUNDARY]).replace(SPACE, " ").strip() for row in tokens]


def rank_captions(scores: np.ndarray, anchors: np.ndarray, rule: str) -> np.ndarray:
    """`probable` favours the likeliest caption; `consensus`, the one closest in meaning to all the likely ones."""
    return scores if rule == "probable" else softmax(scores) @ anchors @ anchors.T
