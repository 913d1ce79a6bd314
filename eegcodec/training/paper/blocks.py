"""The modules that the paper's appendix names. It gives their shapes; what is inside them is our choice."""

from itertools import pairwise

import numpy as np
import torch
from torch import nn

from eegcodec.training.sampling import evenly_spaced

_FIT_TRIALS = 2000


class Resblock1d(nn.Module):
    """Two linear layers beside a linear shortcut, on vectors."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        hidden = min(inputs, outputs)
        self.hidden = nn.Sequential(nn.Linear(inputs, hidden), nn.LayerNorm(hidden), nn.GELU())
        self.last, self.shortcut = nn.Linear(hidden, outputs), nn.Linear(inputs, outputs, bias=False)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return self.shortcut(values) + self.last(self.hidden(values))


class ConvBlock(nn.Module):
    """Two convolutions over time beside an averaging shortcut. It halves the number of samples, rounding down."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        norm = nn.BatchNorm1d(outputs)
        nn.init.zeros_(norm.weight)  # the block starts as its shortcut, which passes an evoked response unharmed
        self.body = nn.Sequential(
            nn.Conv1d(inputs, outputs, 6, stride=2, padding=2, bias=False),
            nn.BatchNorm1d(outputs),
            nn.GELU(),
            nn.Conv1d(outputs, outputs, 3, padding=1, bias=False),
            norm,
        )
        self.shortcut = nn.Sequential(nn.AvgPool1d(2), nn.Conv1d(inputs, outputs, 1, bias=False))

    def forward(self, signal: torch.Tensor) -> torch.Tensor:
        return self.shortcut(signal) + self.body(signal)


class ResidualConvBlocks(nn.Sequential):
    """From trials × channels × samples to `size` values a trial. `widths` starts with the number of spatial filters."""

    def __init__(self, channels: int, samples: int, widths: list[int], size: int) -> None:
        super().__init__(
            nn.Conv1d(channels, widths[0], 1, bias=False),
            nn.BatchNorm1d(widths[0]),
            *(ConvBlock(inputs, outputs) for inputs, outputs in pairwise(widths)),
            # A mean over time would lose when a response came, which is most of what an evoked response says.
            nn.Flatten(),
            nn.Linear(widths[-1] * (samples >> len(widths) - 1), size),
            nn.LayerNorm(size),
        )


class Standardise(nn.Module):
    """Gives each channel zero mean and unit variance over the training trials, as ImageNet-EEG comes."""

    def __init__(self, trials: np.ndarray, rows: np.ndarray) -> None:
        super().__init__()
        sample = evenly_spaced(rows, _FIT_TRIALS)
        mean = np.mean([trials[row].mean(axis=1, dtype=np.float64) for row in sample], axis=0)[:, None]
        deviation = np.sqrt(np.mean([np.square(trials[row] - mean).mean(axis=1) for row in sample], axis=0))[:, None]
        gain = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 1e-6 * np.median(deviation))
        self.mean, self.gain = nn.Buffer(torch.tensor(mean).float()), nn.Buffer(torch.tensor(gain).float())

    def forward(self, trials: torch.Tensor) -> torch.Tensor:
        return (trials - self.mean) * self.gain


class Spread(nn.Module):
    """The mean of some vectors and their deviation from it, to move between their space and values of order 1."""

    def __init__(self, vectors: torch.Tensor) -> None:
        super().__init__()
        self.mean = nn.Buffer(vectors.mean(dim=0))
        self.deviation = nn.Buffer(vectors.var(dim=0, correction=0).mean().sqrt() + 1e-6)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return self.mean + self.deviation * values

    def inverse(self, vectors: torch.Tensor) -> torch.Tensor:
        return (vectors - self.mean) / self.deviation
