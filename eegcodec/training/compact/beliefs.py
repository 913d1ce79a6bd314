"""Training examples for the latents: features like the front end's, and what they imply about the stimulus.

A few hundred trials would be learned by heart. The front end is calibrated, though, so any posterior that it could
give implies the expected label, caption and thumbnail, and as many examples can be drawn as training needs.
"""

import math

import numpy as np
from scipy.special import softmax

from eegcodec.training.compact.front import Validated

EXAMPLES = 20_000

_BLOCK = 1000
_MAX_STIMULI = 4096


def draw_features(validated: Validated, rng: np.random.Generator) -> np.ndarray:
    """Held-out posteriors, sharpened or softened, most with their groups shuffled, then evidence to match."""
    task = validated.task
    posteriors = validated.features[rng.integers(len(validated.features), size=EXAMPLES), : task.count]
    logits = np.log(posteriors + 1e-12)
    logits -= logits.mean(axis=1, keepdims=True)
    logits *= rng.uniform(0.85, 1.35, (EXAMPLES, 1))  # the refitted front end has seen more trials, and is surer
    logits += 0.15 * logits.std() * rng.standard_normal(logits.shape, np.float32)
    if task.codes is None:
        logits[EXAMPLES // 4 :] = rng.permuted(logits[EXAMPLES // 4 :], axis=1)
    posteriors = softmax(logits, axis=1)
    groups = (posteriors.cumsum(axis=1) < rng.random((EXAMPLES, 1))).sum(axis=1).clip(max=task.count - 1)
    sizes = np.bincount(task.groups)
    trials = np.argsort(task.groups, kind="stable")[(sizes.cumsum() - sizes)[groups] + rng.integers(sizes[groups])]
    evidence = task.attributes[trials] @ validated.evidence[2]
    return np.hstack([posteriors, evidence + rng.standard_normal(evidence.shape)]).astype(np.float32)


def expected(validated: Validated, features: np.ndarray, values: np.ndarray, use_evidence: bool = True) -> np.ndarray:
    """The mean of `values`, which has a row for each training trial, under each row of features."""
    task = validated.task
    share = (validated.row_prior / np.exp(validated.log_prior)[task.groups]).astype(np.float32)
    if not use_evidence or features.shape[1] == task.count:
        means = np.zeros((task.count, values.shape[1]), np.float32)
        np.add.at(means, task.groups, values * share[:, None])
        return features[:, : task.count] @ means
    rows = np.linspace(0, len(values) - 1, min(len(values), _MAX_STIMULI)).round().astype(int)
    centres = (task.attributes[rows] @ validated.evidence[2]).astype(np.float32)
    base = np.log(share[rows]) - 0.5 * (centres**2).sum(axis=1)
    blocks = []
    for block in np.array_split(features, math.ceil(len(features) / _BLOCK)):
        fit = np.log(block[:, : task.count] + 1e-12)[:, task.groups[rows]] + block[:, task.count :] @ centres.T
        blocks.append(softmax(fit + base, axis=1) @ values[rows])
    return np.concatenate(blocks)
