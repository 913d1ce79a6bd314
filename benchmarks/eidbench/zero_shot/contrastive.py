"""A contrastive network in the manner of NICE (Song et al., ICLR 2024), with its kernels kept at their durations."""

import copy
import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from eidbench.zero_shot.lesson import Embedder, Lesson, by_cosine
from eidbench.zero_shot.task import means_of

_FILTERS = 40
_KERNEL, _POOL, _STRIDE = 0.1, 0.2, 0.02  # seconds
_DROPOUT = 0.5
_TEMPERATURE = 0.07
_BATCH = 128
_LEARNING_RATE = 1e-3
_PATIENCE = 15  # epochs without a better validation score


class Encoder(nn.Module):
    """A convolution over time, a moving mean, a convolution over channels, and a residual projection."""

    def __init__(self, channels: int, samples: int, sfreq: float, size: int) -> None:
        super().__init__()
        kernel, pool, stride = (max(1, min(round(time * sfreq), samples // 3)) for time in (_KERNEL, _POOL, _STRIDE))
        steps = (samples - kernel + 1 - pool) // stride + 1
        self.body = nn.Sequential(
            nn.AvgPool2d((1, pool), 1),  # commutes with the convolution, and is 40 times cheaper before it
            nn.Conv2d(1, _FILTERS, (1, kernel), (1, stride)),
            nn.BatchNorm2d(_FILTERS),
            nn.ELU(),
            nn.Conv2d(_FILTERS, _FILTERS, (channels, 1)),
            nn.BatchNorm2d(_FILTERS),
            nn.ELU(),
            nn.Dropout(_DROPOUT),
            nn.Conv2d(_FILTERS, _FILTERS, 1),
            nn.Flatten(),
            nn.Linear(_FILTERS * steps, size),
        )
        self.residual = nn.Sequential(nn.GELU(), nn.Linear(size, size), nn.Dropout(_DROPOUT))
        self.norm = nn.LayerNorm(size)

    def forward(self, trials: Tensor) -> Tensor:
        projected = self.body(trials[:, None])
        return normalize(self.norm(projected + self.residual(projected)))

    @torch.no_grad()
    def embed(self, trials: np.ndarray) -> np.ndarray:
        self.eval()
        batches = torch.from_numpy(trials).split(_BATCH)
        return torch.cat([self(batch.to(self.norm.weight.device)).cpu() for batch in batches]).numpy()


def contrastive_network(
    lesson: Lesson, labels: list[str], sfreq: float, epochs: int, seed: int, device: str
) -> Embedder:
    """Trained, as NICE is, on the mean of each picture's repetitions. Held-out labels choose the epoch."""
    averaged = Lesson(means_of(lesson.trials, lesson.rows), np.arange(len(lesson.vectors)), lesson.vectors)
    fitting, validation = averaged.split(labels)
    trials, targets = (torch.from_numpy(array).to(device) for array in (fitting.trials, fitting.vectors))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        encoder = Encoder(trials.shape[1], trials.shape[2], sfreq, targets.shape[1]).to(device)
        optimiser = torch.optim.Adam(encoder.parameters(), _LEARNING_RATE, fused=True)
        least, best_epoch, best = math.inf, 0, encoder.state_dict()
        for epoch in range(epochs):
            encoder.train()
            for batch in torch.randperm(len(trials)).tensor_split(math.ceil(len(trials) / _BATCH)):
                _loss(encoder(trials[batch]), targets[batch]).backward()
                optimiser.step()
                optimiser.zero_grad()
            if (fault := validation.fault(by_cosine(encoder.embed))) < least:
                least, best_epoch, best = fault, epoch, copy.deepcopy(encoder.state_dict())
            elif epoch - best_epoch >= _PATIENCE:
                break
    encoder.load_state_dict(best)
    return encoder.embed


def _loss(embeddings: Tensor, targets: Tensor) -> Tensor:
    """Each trial must pick its picture from the batch, and each picture its trial."""
    logits = embeddings @ normalize(targets).T / _TEMPERATURE
    own = torch.arange(len(logits), device=logits.device)
    return (cross_entropy(logits, own) + cross_entropy(logits.T, own)) / 2
