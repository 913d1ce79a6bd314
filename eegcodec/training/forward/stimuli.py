"""What was shown: each distinct stimulus as the numbers from which its response is predicted."""

from dataclasses import dataclass

import numpy as np

from eegcodec.data.pictures import miniatures_of
from eegcodec.training.fitted import Targets
from eegcodec.training.targets import Photographs


@dataclass(frozen=True)
class Stimuli:
    """The distinct combinations of label, caption and picture. Each array but `rows` has one entry for each."""

    rows: np.ndarray  # each trial's stimulus
    labels: np.ndarray
    captions: np.ndarray | None
    pictures: np.ndarray | None
    names: np.ndarray  # the label's embedding
    meaning: np.ndarray  # the picture's embedding; failing that the caption's, and failing that the label's
    layout: np.ndarray | None  # the picture's miniature, then any contrasts, times `layout_gains`
    layout_gains: np.ndarray | None

    @classmethod
    def of(cls, targets: Targets, photographs: Photographs | None) -> Stimuli:
        columns = [target.rows for target in (targets.labels, targets.captions, targets.pictures) if target]
        _, first, rows = np.unique(np.stack(columns, axis=1), axis=0, return_index=True, return_inverse=True)
        labels = targets.labels.rows[first]
        names = meaning = targets.labels.vectors[labels]
        captions = pictures = layout = gains = None
        if targets.captions:
            captions = targets.captions.rows[first]
            meaning = targets.captions.vectors[captions]
        if targets.pictures:
            pictures = targets.pictures.rows[first]
            parts = [miniatures_of(targets.pictures.thumbnails)]
            if photographs:
                meaning = photographs.embeddings[pictures]
                parts.append(photographs.contrasts)
            gains = np.concatenate([np.full(part.shape[1], 1 / _spread(part), np.float32) for part in parts])
            layout = np.hstack(parts)[pictures] * gains
        return cls(rows.ravel(), labels, captions, pictures, names, meaning, layout, gains)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def label_count(self) -> int:
        return int(self.labels.max()) + 1


def _spread(vectors: np.ndarray) -> float:
    return float(np.sqrt(vectors.var(axis=0).sum())) or 1.0
