"""Scores for labels, captions and pictures."""

from collections.abc import Sequence

import numpy as np
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu import BLEU
from scipy import stats
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from sklearn.metrics import accuracy_score, pairwise_distances_argmin, recall_score

from eegcodec.data.folds import class_weights

TOP = 5
NO_ANSWER = -1

_RESAMPLES = 1000


def label_scores(truth: np.ndarray, ranked: np.ndarray, reference: np.ndarray | None = None) -> dict[str, object]:
    """`ranked` is repeats × trials × TOP class numbers, best first. Intervals are 95%, by bootstrap over trials.

    With `reference`, another method's ranking of the same trials, the paired difference from it is added.
    """
    right = (ranked[:, :, 0] == truth).mean(axis=0)
    within = (ranked == truth[:, None]).any(axis=2).mean(axis=0)
    even, balanced = np.ones(len(truth)), class_weights(truth)
    recalls = [recall_score(truth, repeat[:, 0], labels=np.unique(truth), average="macro") for repeat in ranked]
    scores: dict[str, object] = {
        "top1": float(np.mean([accuracy_score(truth, repeat[:, 0]) for repeat in ranked])),
        "top1_interval": _interval(right, even),
        "top5": float(within.mean()),
        "top5_interval": _interval(within, even),
        "balanced": float(np.mean(recalls)),
        "balanced_interval": _interval(right, balanced),
    }
    if reference is not None:
        difference = right - (reference[:, :, 0] == truth).mean(axis=0)
        scores |= {"difference": float(balanced @ difference), "difference_interval": _interval(difference, balanced)}
    return scores


def caption_scores(predicted: Sequence[str], truth: Sequence[str]) -> dict[str, float]:
    """Corpus BLEU-1 to 4, mean ROUGE-1 and the share of exact captions, all from 0 to 1."""
    scores = {}
    for order in range(1, 5):
        bleu = BLEU(lowercase=True, max_ngram_order=order, smooth_method="none")
        scores[f"bleu{order}"] = bleu.corpus_score(list(predicted), [list(truth)]).score / 100
    scorer = RougeScorer(["rouge1"])
    pairs = list(zip(truth, predicted, strict=True))
    rouge = np.mean([scorer.score(*pair)["rouge1"] for pair in pairs], axis=0)
    scores |= dict(zip(("rouge1_p", "rouge1_r", "rouge1_f"), rouge.tolist(), strict=True))
    return scores | {"exact": float(np.mean([wanted == given for wanted, given in pairs]))}


def picture_scores(pictures: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Of uint8 pictures × height × width × 3. MSE is on a scale of 0 to 1, and PSNR is of that pooled error."""
    pairs = zip(pictures, truth, strict=True)
    with np.errstate(divide="ignore"):
        psnr = min(float(peak_signal_noise_ratio(truth, pictures, data_range=255)), 100.0)
    return {
        "mse": 10 ** (-psnr / 10),
        "psnr": psnr,
        "ssim": float(np.mean([_ssim(*pair) for pair in pairs])),
    }


def retrieval_scores(pictures: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """How often a picture is nearer to its own stimulus than to any other among the test trials'."""
    stimuli, rows = np.unique(truth.reshape(len(truth), -1), axis=0, return_inverse=True)
    nearest = pairwise_distances_argmin(pictures.reshape(len(pictures), -1) / 255, stimuli / 255)
    return {"retrieval": float((nearest == rows.ravel()).mean()), "retrieval_chance": 1 / len(stimuli)}


def _ssim(picture: np.ndarray, truth: np.ndarray) -> float:
    """As Wang et al. (2004) define it, under an 11 × 11 Gaussian window; the mean over the three colours."""
    window = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    return float(structural_similarity(picture, truth, data_range=255, channel_axis=2, **window))


def _interval(values: np.ndarray, weights: np.ndarray) -> list[float]:
    if np.ptp(values) == 0:
        return [float(values[0])] * 2
    interval = stats.bootstrap(
        (values * weights, weights),
        lambda weighted, total, axis: weighted.sum(axis) / total.sum(axis),
        n_resamples=_RESAMPLES,
        batch=100,
        paired=True,
        method="percentile",
        random_state=0,
    ).confidence_interval
    return [float(interval.low), float(interval.high)]
