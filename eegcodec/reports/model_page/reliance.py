"""How much a model's output depends on each channel, time and frequency. It needs nothing of the model's insides.

One part of each trial is swapped for the same part of another trial, which keeps the trial realistic where zeros or
noise would not. The change in the model's log-probabilities is given as a share of that from swapping the whole trial.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.fft import dct, idct

from eegcodec.model.loaded import Model
from eegcodec.semantic.labels import LabelReader
from eegcodec.semantic.latents import analyse, synthesise
from eidformat.container import Kind

EVERY_FREQUENCY = "All frequencies"

_RANGES = {"Below 8 Hz": (0, 8), "8–30 Hz": (8, 30), "Above 30 Hz": (30, np.inf)}
_OCTAVES = (0, 2, 4, 8, 15, 30, 60, 120)  # Hz; the ranges above start at edges of these
_VALUES = 1 << 27  # in all the trials of one map
_FEWEST_TRIALS, _MOST_TRIALS = 16, 256
_BATCH = 16
_STRETCHES = 20
_BANDS_AN_OCTAVE = 6
_LEAST_PROBABILITY = 1e-9

type Change = Callable[[np.ndarray], float]  # from altered trials to the share by which the output moves


@dataclass(frozen=True)
class Reliance:
    """Each value is a share of the change that swapping whole trials makes."""

    trials: int
    channels: dict[str, np.ndarray]  # by range of frequencies, EVERY_FREQUENCY first
    centres: np.ndarray  # of the stretches of time, in samples
    times: np.ndarray
    edges: np.ndarray  # of the bands, in cycles a sample
    frequencies: np.ndarray


def measure_reliance(model: Model, data: np.ndarray) -> Reliance:
    """`data` is trials × channels × samples, as the model takes them."""
    count = np.clip(_VALUES // (data[0].size * data.shape[1]), _FEWEST_TRIALS, _MOST_TRIALS)
    trials = np.asarray(data[np.random.default_rng(0).permutation(len(data))[:count]], np.float32)
    others = np.roll(trials, 1, axis=0)
    reader = LabelReader(model)

    def output(altered: np.ndarray) -> np.ndarray:
        batches = (altered[start : start + _BATCH].astype(np.float32) for start in range(0, len(altered), _BATCH))
        embeddings = synthesise(model, analyse(model, batches, [Kind.OCL], rounded=False))[Kind.OCL]
        logs = np.log(reader.probabilities(embeddings) + _LEAST_PROBABILITY)
        return logs - logs.mean(axis=1, keepdims=True)

    usual = output(trials)
    whole = float(np.linalg.norm(np.roll(usual, 1, axis=0) - usual)) or 1.0

    def change(altered: np.ndarray) -> float:
        return float(np.linalg.norm(output(altered) - usual)) / whole

    spectrum = dct(others - trials, norm="ortho")
    return Reliance(
        len(trials),
        _by_channel(trials, spectrum, model.manifest.sfreq, change),
        *_by_time(trials, others, change),
        *_by_frequency(trials, spectrum, change),
    )


def _by_channel(trials: np.ndarray, spectrum: np.ndarray, sfreq: float | None, change: Change) -> dict[str, np.ndarray]:
    """Swaps what one channel sees, in every channel that sees it too.

    Swapping it in that channel alone would single out channels that merely cancel noise (Haufe et al. 2014).
    `spectrum` is the DCT of the difference that swapping whole trials makes.
    """
    samples = trials.shape[2]
    hertz = np.arange(samples) / (2 * samples) * (sfreq or 2 * _OCTAVES[-1])
    octave = np.digitize(hertz, _OCTAVES) - 1
    present = np.unique(octave)
    parts = np.stack([idct(spectrum * (octave == number), norm="ortho") for number in present], axis=2)
    spread = np.stack([_regression(spectrum[:, :, octave == number]) for number in present], axis=2)
    lower_edges = np.take(_OCTAVES, present)
    ranges = {EVERY_FREQUENCY: (0, np.inf)} | (_RANGES if sfreq else {})
    return {
        name: np.array([change(trials + (spread[row] * chosen) @ parts[:, row]) for row in range(len(spread))])
        for name, (low, high) in ranges.items()
        if (chosen := (low <= lower_edges) & (lower_edges < high)).any()
    }


def _regression(signals: np.ndarray) -> np.ndarray:
    """Channels × channels: how much of the first there is in the second."""
    covariance = (signals @ signals.mT).sum(axis=0, dtype=np.float64)
    return (covariance / np.maximum(np.diag(covariance), np.finfo(float).tiny)[:, None]).astype(np.float32)


def _by_time(trials: np.ndarray, others: np.ndarray, change: Change) -> tuple[np.ndarray, np.ndarray]:
    """Fades to the other trial and back, keeping the power and each channel's offset."""
    samples = trials.shape[2]
    centres, step = np.linspace(0, samples - 1, min(_STRETCHES, samples), retstep=True)
    offsets = trials.mean(axis=2, keepdims=True)
    own, other = trials - offsets, others - others.mean(axis=2, keepdims=True)
    angles = (np.pi / 2 * np.clip(1.5 - np.abs(np.arange(samples) - centres[:, None]) / step, 0, 1)).astype(np.float32)
    return centres, np.array([change(offsets + np.cos(angle) * own + np.sin(angle) * other) for angle in angles])


def _by_frequency(trials: np.ndarray, spectrum: np.ndarray, change: Change) -> tuple[np.ndarray, np.ndarray]:
    """Bands of equal ratio, but none narrower than one cycle a trial."""
    samples = trials.shape[2]
    cycles = np.geomspace(1, samples / 2, round(_BANDS_AN_OCTAVE * np.log2(samples / 2)) + 1)
    edges = np.unique([0, *(2 * cycles.round().astype(int) - 1).clip(max=samples)[:-1], samples])
    bins = np.arange(samples)
    bands = (spectrum * ((low <= bins) & (bins < high)) for low, high in pairwise(edges))
    return edges / (2 * samples), np.array([change(trials + idct(band, norm="ortho")) for band in bands])
