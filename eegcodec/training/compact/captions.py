"""From a belief to the probability of each training caption, by Bayes' rule."""

from dataclasses import dataclass

import numpy as np

from eegcodec.data.folds import numbered
from eegcodec.semantic.captions import RULES, rank_captions
from eegcodec.training.compact.front import Validated
from eegcodec.training.compact.groups import group_means
from eegcodec.training.compact.layers import Belief
from eegcodec.training.targets import Texts

_FAINT = 2.0**-10  # scales the anchors' scoring part, so that their meaning alone decides which captions are alike
_VALIDATION_TRIALS = 4000


@dataclass(frozen=True)
class CaptionSpace:
    """The ICL's embedding, whose dot product with a caption's anchor is that caption's log probability.

    An embedding is the belief itself, for the SCL to build on; the log probability of each set of groups in which some
    caption occurs; a constant; and zeros where the anchors hold the captions' meaning.
    """

    anchors: np.ndarray
    sets: np.ndarray  # groups × sets
    meanings: int

    @classmethod
    def of(cls, validated: Validated, captions: Texts, label_anchors: np.ndarray) -> CaptionSpace:
        task, rows = validated.task, captions.rows
        occurs = np.zeros((len(captions.names), task.count), bool)
        occurs[rows, task.groups] = True
        distinct, set_of = numbered(map(tuple, occurs.tolist()))
        sets = np.array(distinct, np.float32).T
        centres = group_means(task.attributes @ validated.evidence.tuning, rows)
        share = np.bincount(rows, validated.row_prior) / (np.bincount(task.groups, validated.row_prior) @ sets)[set_of]
        constant = np.log(share) - 0.5 * (centres**2).sum(axis=1)
        scoring = np.hstack([0 * occurs, centres, np.eye(len(distinct))[set_of], constant[:, None]])
        meaning = np.hstack([captions.whitened()[0], group_means(label_anchors[validated.label_of[task.groups]], rows)])
        return cls(np.hstack([_FAINT * scoring, meaning], dtype=np.float32), sets, meaning.shape[1])

    def embed(self, belief: Belief) -> np.ndarray:
        """This can be traced."""
        padding = 0 * belief.posterior[:, :1] + np.eye(1, 1 + self.meanings, dtype=np.float32)
        parts = [belief.posterior, belief.evidence, np.log(belief.posterior @ self.sets), padding]
        return np.concatenate([part for part in parts if part is not None], axis=1) / _FAINT

    def belief(self, embeddings: np.ndarray) -> Belief:
        """This can be traced."""
        groups, sets = self.sets.shape
        return Belief.of(embeddings[:, : self.anchors.shape[1] - sets - 1 - self.meanings] * _FAINT, groups)

    def best_rule(self, belief: Belief, captions: Texts, folds: np.ndarray) -> str:
        """The rule whose captions share more words with the truth, choosing only among captions from other folds.

        `belief` is of the trials in a fold.
        """
        words = [set(text.casefold().split()) for text in captions.names]
        embeddings, held = self.embed(belief), np.flatnonzero(folds >= 0)
        overlap = dict.fromkeys(RULES, 0.0)
        for fold in range(folds.max() + 1):
            rows = np.flatnonzero(folds[held] == fold)[: _VALIDATION_TRIALS // (folds.max() + 1)]
            known = np.unique(captions.rows[folds != fold])
            scores, truths = embeddings[rows] @ self.anchors[known].T, captions.rows[held[rows]]
            for rule in RULES:
                picked = known[rank_captions(scores, self.anchors[known], rule).argmax(axis=1)]
                pairs = ((words[pick], words[truth]) for pick, truth in zip(picked, truths, strict=True))
                overlap[rule] += sum(2 * len(pick & truth) / (len(pick) + len(truth)) for pick, truth in pairs)
        return max(RULES, key=lambda rule: overlap[rule])
