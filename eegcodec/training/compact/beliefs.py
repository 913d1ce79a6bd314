"""Examples of the front end's features, on which the latents' steps and tables, and the thumbnail, are fitted.

A few held-out trials would leave most of a table empty. The front end is calibrated, though, so a posterior with its
groups shuffled is as true as the original, and as many examples can be drawn as are needed.
"""

import numpy as np

from eegcodec.training.compact.front import Validated
from eegcodec.training.graphs import softmax


def draw_features(validated: Validated, rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Held-out posteriors, sharpened or softened, most with their groups shuffled, then evidence to match.

    Also returns, for each example, a training trial whose stimulus it could be of.
    """
    task = validated.task
    logits = np.log(validated.features[rng.integers(len(validated.features), size=count), : task.count])
    logits -= logits.mean(axis=1, keepdims=True)
    logits *= rng.uniform(0.85, 1.2, (count, 1))
    logits += 0.1 * logits.std() * rng.standard_normal(logits.shape, np.float32)
    logits[count // 4 :] = rng.permuted(logits[count // 4 :], axis=1)
    posteriors = softmax(logits)
    groups = (posteriors.cumsum(axis=1) < rng.random((count, 1))).sum(axis=1).clip(max=task.count - 1)
    sizes = np.bincount(task.groups)
    trials = np.argsort(task.groups, kind="stable")[(sizes.cumsum() - sizes)[groups] + rng.integers(sizes[groups])]
    evidence = task.attributes[trials] @ validated.evidence.tuning
    return np.hstack([posteriors, evidence + rng.standard_normal(evidence.shape)]).astype(np.float32), trials
