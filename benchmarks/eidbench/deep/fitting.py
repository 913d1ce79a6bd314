"""One training recipe for all three baselines."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import trange

from eegcodec.data.folds import balanced_accuracy, class_weights
from eegcodec.support.devices import choose_device
from eidbench.deep.eegchannelnet import EEGChannelNet
from eidbench.deep.eegnet import eegnet
from eidbench.deep.grugate import GRUGateTransformer
from eidbench.deep.names import NETWORKS
from eidformat.errors import InputError

_BATCH = 16
_PEAK_RATE = {"eegnet": 5e-3, "eegchannelnet": 1e-3, "grugate": 1e-3}
_WEIGHT_DECAY = 0.01
_CLIP = 10.0  # standard deviations; a blink or a loose electrode must not swamp a batch


@dataclass(frozen=True)
class Classifier:
    """A network, and the mean and spread of each channel in its training trials."""

    network: nn.Module
    mean: np.ndarray
    spread: np.ndarray
    device: str

    def logits(self, trials: np.ndarray) -> Tensor:
        standard = ((trials - self.mean) / self.spread).clip(-_CLIP, _CLIP).astype(np.float32)
        return self.network(torch.from_numpy(standard).to(self.device))

    @torch.no_grad()
    def __call__(self, trials: np.ndarray) -> np.ndarray:
        self.network.eval()
        batches = (self.logits(trials[start : start + _BATCH]) for start in range(0, len(trials), _BATCH))
        return np.concatenate([batch.softmax(dim=1).cpu().numpy() for batch in batches])


def fit(
    name: str,
    trials: np.ndarray,
    classes: np.ndarray,
    validation: np.ndarray,
    sfreq: float | None,
    epochs: int,
    seed: int,
    device: str,
    width: float,
    progress: bool,
) -> Callable[[np.ndarray], np.ndarray]:
    """AdamW on a one-cycle schedule. The best epoch has the highest balanced accuracy, then the lowest loss."""
    device, rows = choose_device(device), np.flatnonzero(~validation)
    if not all(np.isfinite(trial).all() for trial in trials):
        raise InputError(f"The trials hold NaN or infinity, which {NETWORKS[name]} cannot learn from.")
    targets = torch.as_tensor(classes[rows], dtype=torch.long, device=device)
    weights = torch.as_tensor(class_weights(classes[rows]) * len(rows), dtype=torch.float32, device=device)
    held_trials, held_classes = trials[validation], classes[validation]
    steps = math.ceil(len(rows) / _BATCH)
    with torch.random.fork_rng(devices=[device] if device.startswith("cuda") else []):
        torch.manual_seed(seed)
        network = build_network(name, trials.shape[1], trials.shape[2], int(classes.max()) + 1, sfreq, width).to(device)
        classifier = Classifier(network, *_moments(trials, rows), device)
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _PEAK_RATE[name], total_steps=epochs * steps + 1)
        best, best_state = (-1.0, 0.0), network.state_dict()
        for _ in trange(epochs, desc=NETWORKS[name], unit="epoch", leave=False, disable=None if progress else True):
            network.train()
            for batch in torch.randperm(len(rows)).tensor_split(steps):  # even sizes, so none holds a lone trial
                logits = classifier.logits(trials[rows[batch.numpy()]])
                optimiser.zero_grad()
                losses = nn.functional.cross_entropy(logits, targets[batch], reduction="none")
                (losses * weights[batch]).mean().backward()
                nn.utils.clip_grad_norm_(network.parameters(), 5.0)
                optimiser.step()
                schedule.step()
            if (merit := _merit(classifier(held_trials), held_classes)) > best:
                best, best_state = merit, copy.deepcopy(network.state_dict())
    network.load_state_dict(best_state)
    return classifier


def build_network(name: str, channels: int, samples: int, classes: int, sfreq: float | None, width: float) -> nn.Module:
    if name == "eegnet":
        return eegnet(channels, samples, classes, sfreq)
    return {"eegchannelnet": EEGChannelNet, "grugate": GRUGateTransformer}[name](channels, samples, classes, width)


def _moments(trials: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's mean and typical spread, channels × 1, read one trial at a time."""
    mean = np.mean([trials[row].mean(axis=1, dtype=np.float64) for row in rows], axis=0)[:, None]
    spread = np.sqrt(np.median([((trials[row] - mean) ** 2).mean(axis=1) for row in rows], axis=0))[:, None]
    return mean, np.where(spread > 0, spread, np.inf)


def _merit(probabilities: np.ndarray, classes: np.ndarray) -> tuple[float, float]:
    likelihood = np.log(probabilities[np.arange(len(classes)), classes] + 1e-12)
    accuracy = balanced_accuracy(classes, probabilities.argmax(axis=1) == classes)
    return round(accuracy, 9), float(class_weights(classes) @ likelihood)
