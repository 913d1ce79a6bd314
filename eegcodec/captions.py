"""From the ICL's embedding to a caption."""

import numpy as np

from eegcodec.labels import similarity, softmax
from eegcodec.model import Model
from eidformat.errors import ModelError

RULES = ("probable", "consensus")


class CaptionReader:
    """Chooses among the model's training captions."""

    def __init__(self, model: Model) -> None:
        self.rule = model.manifest.captioner or ""
        if self.rule not in RULES:
            raise ModelError(f"Model {model.id} uses the captioner {self.rule!r}, which needs a newer eidcodec.")
        self.texts = model.file.texts("captions/texts")
        self.anchors = model.file.array("captions/anchors", np.float32, len(self.texts), None)

    def scores(self, embeddings: np.ndarray) -> np.ndarray:
        """Trials × training captions: log probabilities, up to a constant for each trial."""
        return similarity(embeddings, self.anchors)

    def captions(self, embeddings: np.ndarray) -> list[str]:
        ranking = rank_captions(self.scores(embeddings), self.anchors, self.rule)
        return [self.texts[row] for row in ranking.argmax(axis=1)]


def rank_captions(scores: np.ndarray, anchors: np.ndarray, rule: str) -> np.ndarray:
    """`probable` favours the likeliest caption; `consensus`, the one closest in meaning to all the likely ones."""
    return scores if rule == "probable" else softmax(scores) @ anchors @ anchors.T
