"""Trains one codec as the paper's section IV-B says, and keeps the epoch that is best on the validation trials."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from eegcodec.data.folds import balanced_accuracy, class_weights
from eegcodec.support.errors import option
from eegcodec.training.paper.checkpoint import Checkpoint, Progress
from eegcodec.training.paper.codecs import Codec
from eegcodec.training.paper.losses import LOSSES
from eidformat.errors import InputError

BATCH = 16
BETAS = (0.9, 0.99)

_EVALUATION_BATCH = 64
_MEDIAN_LEARNING_RATE = 1e-3  # CompressAI's, for the auxiliary loss that tracks each density's quantiles


@dataclass(frozen=True)
class Lesson:
    """What one layer learns. `rows` and `context` have an entry for each trial; `training` and `validation` index."""

    layer: str
    trials: np.ndarray
    targets: torch.Tensor  # distinct targets × values
    rows: np.ndarray
    training: np.ndarray
    validation: np.ndarray
    context: tuple[torch.Tensor, ...] = ()

    def run(self, codec: Codec, trials: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        """What the codec decodes for the trials with these indices, and the loss of each."""
        device = codec.medians.device
        batch = torch.from_numpy(np.ascontiguousarray(self.trials[trials], np.float32)).to(device)
        with torch.autocast(device.type, torch.bfloat16, enabled=codec.training and mixed_precision(device)):
            decoded, bits = codec(batch, *(part[trials].to(device) for part in self.context))
        return decoded, LOSSES[self.layer](decoded, self.targets[self.rows[trials]].to(device), bits / batch[0].numel())

    @torch.no_grad()
    def evaluate(self, codec: Codec, trials: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        """The same with rounding, in full precision, for any number of trials."""
        codec.eval()
        parts = np.array_split(trials, math.ceil(len(trials) / _EVALUATION_BATCH))
        decoded, losses = zip(*(self.run(codec, part) for part in parts), strict=True)
        return torch.cat(decoded).cpu(), torch.cat(losses).cpu()


@dataclass(frozen=True)
class Schedule:
    seed: int
    epochs: int
    learning_rate: float

    def seed_of(self, layer: str, epoch: int) -> int:
        """Each epoch has its own seed, so that a resumed run repeats an unbroken one. Epoch 0 draws the weights."""
        return int(np.random.SeedSequence([self.seed, epoch, *layer.encode()]).generate_state(1)[0])


def mixed_precision(device: torch.device) -> bool:
    """bfloat16 has the range of float32, so a λ of 40,000 needs no loss scaling."""
    return device.type == "cuda"


def train_codec(codec: Codec, lesson: Lesson, schedule: Schedule, checkpoint: Checkpoint, show: bool) -> int:
    """Leave `codec` with the weights of its best epoch, and return that epoch, counted from 1."""
    quantiles = codec.bottleneck.quantiles
    groups: list[dict[str, Any]] = [
        {"params": [parameter for parameter in codec.parameters() if parameter is not quantiles]},
        {"params": [quantiles], "lr": _MEDIAN_LEARNING_RATE},
    ]
    optimiser = torch.optim.Adam(groups, schedule.learning_rate, BETAS, fused=True)
    progress = checkpoint.resume(codec, optimiser)
    title = f"Training the {lesson.layer.upper()}"
    hidden = None if show else True
    epochs = range(progress.epoch + 1, schedule.epochs + 1)
    for epoch in tqdm(epochs, title, schedule.epochs, False, disable=hidden, initial=progress.epoch, unit="epoch"):
        torch.manual_seed(schedule.seed_of(lesson.layer, epoch))
        _train_epoch(codec, lesson, optimiser)
        fault = _validate(codec, lesson)
        if not math.isfinite(fault[-1]):
            raise InputError(
                f"The {lesson.layer.upper()} diverged in epoch {epoch}. Try a lower {option('learning_rate')}."
            )
        if not progress.best or fault < progress.fault:
            best = {name: value.to("cpu", copy=True) for name, value in codec.state_dict().items()}
            progress = Progress(epoch, epoch, fault, best)
        progress.epoch = epoch
        checkpoint.save(progress, codec, optimiser, finished=epoch == schedule.epochs)
    codec.load_state_dict(progress.best)
    codec.eval()
    return progress.best_epoch


def _train_epoch(codec: Codec, lesson: Lesson, optimiser: torch.optim.Optimizer) -> None:
    codec.train()
    weights = torch.ones(len(lesson.training))
    if lesson.layer == "ocl":  # the decoder takes every label to be equally likely; balanced classes all get 1
        weights *= torch.from_numpy(len(weights) * class_weights(lesson.rows[lesson.training]))
    order = torch.randperm(len(lesson.training))
    for batch in order.split(BATCH)[: max(1, len(order) // BATCH)]:
        _, losses = lesson.run(codec, lesson.training[batch.numpy()])
        ((losses * weights[batch].to(losses.device)).mean() + codec.bottleneck.loss()).backward()
        optimiser.step()
        optimiser.zero_grad()


def _validate(codec: Codec, lesson: Lesson) -> list[float]:
    """Lower is better: the loss, and before it for the OCL the share of wrong labels."""
    decoded, losses = lesson.evaluate(codec, lesson.validation)
    if lesson.layer != "ocl":
        return [float(losses.mean())]
    truth = lesson.rows[lesson.validation]
    right = (decoded @ lesson.targets.T).argmax(dim=1).numpy() == truth
    return [1 - balanced_accuracy(truth, right), float(losses.mean())]
