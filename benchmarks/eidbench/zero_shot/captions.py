"""Captions of unseen pictures, beside those that the label alone, or no EEG at all, would give."""

from collections import defaultdict

import numpy as np

import eegcodec
from eegcodec.semantic.answers import Decoded
from eidbench.upper_layers import typical_caption
from eidbench.zero_shot.codec import Link
from eidbench.zero_shot.task import SINGLE, Stimuli, Task

DECODED = "the ICL's caption"


def shown_captions(test: Stimuli, condition: str) -> list[str]:
    assert test.dataset.captions is not None
    trials = range(len(test.dataset)) if condition == SINGLE else test.first_trials
    return [test.dataset.captions[trial] for trial in trials]


def written_captions(task: Task, link: Link, condition: str, results: list[Decoded]) -> dict[str, list[str]]:
    """Each method's caption for each of `results`, which were decoded with the receiver's labels."""
    decoded = [result.caption or "" for result in results]
    written = {
        DECODED: decoded,
        "control: those captions, shuffled": np.random.default_rng(0).permutation(decoded).tolist(),
        "label alone: the receiver's label, in a template": [
            f"a photo of a {result.label}" if result.label else "" for result in results
        ],
    }
    if task.train and (captions := task.train.dataset.captions):
        by_label = defaultdict(list)
        for trial, label in zip(task.train.first_trials, task.train.labels, strict=True):
            by_label[label].append(captions[trial])
        typical = {label: typical_caption(texts) for label, texts in by_label.items()}
        known = eegcodec.decode(link.encode("label", condition), "label", model=link.model)
        written["label alone: a training label's typical caption"] = [typical.get(r.label or "", "") for r in known]
        commonest = typical_caption([captions[trial] for trial in task.train.first_trials])
        written["no EEG: the most typical training caption"] = [commonest] * len(results)
    return written
