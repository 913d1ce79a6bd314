"""Fits the screen, which flags trials grossly unlike the training data from a few statistics of a few channels."""

import math

import numpy as np
import torch
from torch import nn

from eegcodec.training.export import export
from eegcodec.training.sampling import evenly_spaced
from eidformat.latents import Flag

_PROBES = 16
_LAGS = (1, 4, 16)
_FLAT_BELOW = 1e-6  # of the usual energy, or of the loudest probe's where that is less
_AT_RAIL = 1e-5  # of a channel's range
_TINY = 1e-30
_FIT_TRIALS = 2000

# For each statistic: the flag that it raises, and the least slack below and above its range in training.
_STATISTICS = (
    (Flag.FLAT, 1.0, 0.3),
    (Flag.SATURATED, 1.0, 0.05),
    *[(Flag.SPECTRUM, 0.5, 0.4)] * len(_LAGS),
    (Flag.MONTAGE, 30.0, math.log(3)),
    (Flag.SCALE, math.log(5), math.log(5)),
)


def screen_graph(trials: np.ndarray) -> bytes:
    """The member `screen.onnx`, from trials × channels × samples."""
    sample = torch.tensor(np.asarray(evenly_spaced(trials, _FIT_TRIALS), np.float32))
    deviation = sample.std(dim=2).median(dim=0).values
    live = torch.nonzero(deviation > 1e-6 * deviation.max()).flatten()
    probes = live[torch.linspace(0, len(live) - 1, min(len(live), _PROBES)).round().long()]
    return export(_Screen(sample, probes, 1 / deviation[probes, None]), {"trials": trials.shape[1:]})


class _Screen(nn.Module):
    def __init__(self, sample: torch.Tensor, probes: torch.Tensor, gains: torch.Tensor) -> None:
        super().__init__()
        self.probes, self.gains = nn.Buffer(probes), nn.Buffer(gains)
        self.correlation = nn.Buffer(_correlation(self._centred(sample).diff(dim=2)).mean(dim=0))
        low, middle, high = self._statistics(sample).quantile(torch.tensor([0.002, 0.5, 0.998]), dim=0)
        flags, below, above = torch.tensor(_STATISTICS).T
        self.low = nn.Buffer(low - torch.maximum(below, (middle - low) / 2))
        self.high = nn.Buffer(high + torch.maximum(above, (high - middle) / 4))
        self.flags = nn.Buffer((flags[:, None] == torch.arange(1, len(Flag))).float())

    def forward(self, trials: torch.Tensor) -> torch.Tensor:
        statistics = self._statistics(trials)
        outside = torch.maximum(self.low - statistics, statistics - self.high).relu()
        return torch.cat([outside @ self.flags, statistics[:, -1:]], dim=1)

    def _statistics(self, trials: torch.Tensor) -> torch.Tensor:
        """Trials × statistics, in the order of _STATISTICS."""
        samples, signal = trials.shape[2], self._centred(trials)
        energy = _energy(signal)
        threshold = _FLAT_BELOW * energy.amax(dim=1, keepdim=True).clamp(max=samples) + 2 * _TINY
        live = (energy / threshold - 1).clamp(0, 1)
        top, bottom = signal.amax(dim=2, keepdim=True), signal.amin(dim=2, keepdim=True)
        margin = _AT_RAIL * (top - bottom) + _TINY
        at_rail = ((signal - top + margin).relu() + (bottom + margin - signal).relu()).sum(dim=2, keepdim=True) / margin
        steps = [signal[:, :, lag:] - signal[:, :, :-lag] for lag in (min(lag, samples - 1) for lag in _LAGS)]
        change = torch.cat([_energy(step) for step in steps], dim=2) / energy
        by_probe = torch.cat([at_rail / samples, change, (energy / samples).log() / 2], dim=2)
        means = (by_probe * live).sum(dim=1) / live.sum(dim=1).clamp(min=1)
        # Steps between samples are far more numerous than slow waves, so their correlation varies less by chance.
        misfit = _energy(_correlation(steps[0]) - self.correlation).mean(dim=1)
        ratios = (torch.cat([means[:, 1:-1], misfit], dim=1) + 1e-6).log()
        return torch.cat([1 - live.mean(dim=1), means[:, :1], ratios, means[:, -1:]], dim=1)

    def _centred(self, trials: torch.Tensor) -> torch.Tensor:
        signal = trials.index_select(1, self.probes)
        signal = signal - signal[:, :, :1]  # first, so that a constant channel becomes exactly zero
        return (signal - signal.mean(dim=2, keepdim=True)) * self.gains


def _correlation(signal: torch.Tensor) -> torch.Tensor:
    root = _energy(signal).sqrt()
    return signal @ signal.mT / root / root.mT


def _energy(signal: torch.Tensor) -> torch.Tensor:
    return torch.linalg.vector_norm(signal, dim=2, keepdim=True).square() + _TINY
