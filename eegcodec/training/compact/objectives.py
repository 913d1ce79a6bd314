"""What each layer's decoder should output, and how its errors are counted."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.decomposition import PCA

from eegcodec.semantic.captions import RULES, rank_captions
from eegcodec.training.targets import Pictures, Texts

_REGRET_WEIGHT, _DECISIVENESS = 15.0, 5.0
_COMPONENTS = 80
_VALIDATION_TRIALS = 4000


@dataclass(frozen=True)
class Objective:
    """`values` has a row for each training trial; a decoder is taught their expectation under the front end."""

    values: np.ndarray
    distortion: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
    span: Callable[[torch.Tensor], float]
    regret: Callable[[torch.Tensor, torch.Tensor], torch.Tensor] | None = None
    basis: tuple[np.ndarray, np.ndarray] | None = None  # a mean and components, where outputs stand for pixels


def text_objective(anchors: np.ndarray, rows: np.ndarray) -> Objective:
    """Cross-entropy of the softmax over anchors, and as regret the accuracy lost where the best is not ranked first.

    Both depend on the posterior only through the expected anchor.
    """
    known = torch.from_numpy(anchors).T.contiguous()

    def distortion(embeddings: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        return ((embeddings @ known.to(wanted.device)).logsumexp(dim=1) - (embeddings * wanted).sum(dim=1)).mean()

    def regret(embeddings: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        scores, merit = embeddings @ known.to(wanted.device), wanted @ known.to(wanted.device)
        return (
            _REGRET_WEIGHT * (merit.amax(dim=1) - ((scores * _DECISIVENESS).softmax(dim=1) * merit).sum(dim=1)).mean()
        )

    def span(wanted: torch.Tensor) -> float:
        # Half the variance of the expected anchor, in units of the anchors' own, approximates the information.
        return float(np.log1p(0.5 * wanted.shape[1] * float(wanted.var(dim=0).sum()))) + 1e-3

    return Objective(anchors[rows], distortion, span, regret if len(anchors) == anchors.shape[1] else None)


def picture_objective(pictures: Pictures) -> Objective:
    """Squared error in pixels, counted on the thumbnails' principal components."""
    pixels = pictures.thumbnails.reshape(len(pictures.thumbnails), -1).astype(np.float32) / 255
    with np.errstate(invalid="ignore", divide="ignore"):  # a single picture has no variance to explain
        analysis = PCA(min(_COMPONENTS, len(pixels)), random_state=0).fit(pixels)
    values = (pixels - analysis.mean_) @ analysis.components_.T
    scale = np.float32(np.sqrt(np.square(values).mean()) + 1e-6)
    return Objective(
        values[pictures.rows] / scale,
        lambda output, wanted: (output - wanted).square().sum(dim=1).mean(),
        lambda wanted: float(wanted.var(dim=0).sum()) + 1e-3,
        basis=(analysis.mean_, np.ascontiguousarray(analysis.components_ * scale)),
    )


def caption_rule(embeddings: np.ndarray, anchors: np.ndarray, captions: Texts, folds: np.ndarray) -> str:
    """The rule whose captions share more words with the truth, choosing only among captions from other folds."""
    words = [set(text.casefold().split()) for text in captions.names]
    held = np.flatnonzero(folds >= 0)
    overlap = dict.fromkeys(RULES, 0.0)
    for fold in range(folds.max() + 1):
        rows = np.flatnonzero(folds[held] == fold)[: _VALIDATION_TRIALS // (folds.max() + 1)]
        known = np.unique(captions.rows[folds != fold])
        for rule in RULES:
            picked = known[rank_captions(embeddings[rows] @ anchors[known].T, anchors[known], rule).argmax(axis=1)]
            pairs = ((words[pick], words[truth]) for pick, truth in zip(picked, captions.rows[held[rows]], strict=True))
            overlap[rule] += sum(2 * len(pick & truth) / (len(pick) + len(truth)) for pick, truth in pairs)
    return max(RULES, key=lambda rule: overlap[rule])
