"""From a trained codec to the graphs and integer tables of a model file."""

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import nn
from torch.nn.functional import cross_entropy, normalize

from eegcodec.data.folds import class_weights
from eegcodec.training.export import export
from eegcodec.training.fitted import prior_members
from eegcodec.training.paper.codecs import Codec
from eegcodec.training.paper.loop import Lesson
from eegcodec.training.targets import Members
from eidformat.coder import integer_weights
from eidformat.latents import MAX_ALPHABET, THUMBNAIL_SIDE, Prior

_NEGLIGIBLE = 1e-6  # a table ends where every density has fallen below this
_LEAST_REACH = 32  # so that a narrow density still leaves room for an unusual trial
_LOG_SHARPNESS = (-4.0, 11.0)


class Sender(nn.Module):
    """The encoder, shifted so that rounding its output to integers is CompressAI's quantiser."""

    def __init__(self, codec: Codec) -> None:
        super().__init__()
        self.encoder, self.medians = codec.encoder, nn.Buffer(codec.medians.clone())

    def forward(self, trials: torch.Tensor) -> torch.Tensor:
        return self.encoder(trials) - self.medians


class Receiver(nn.Module):
    """The decoder, from those integers to a thumbnail or, given `sharpness`, to an embedding of that length."""

    def __init__(self, codec: Codec, sharpness: float | None) -> None:
        super().__init__()
        self.decoder, self.medians, self.sharpness = codec.decoder, nn.Buffer(codec.medians.clone()), sharpness

    def forward(self, latent: torch.Tensor, *context: torch.Tensor) -> torch.Tensor:
        decoded = self.decoder(latent + self.medians, *context)
        if self.sharpness is None:
            return decoded.reshape(-1, THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3)
        return self.sharpness * normalize(decoded)


def layer_members(codec: Codec, lesson: Lesson, needed: int) -> Members:
    """`needed` is the size of the latent that the layer builds on."""
    sharpness = None if lesson.layer == "scl" else calibrate(codec, lesson)
    codec.cpu()
    inputs = {"latent": (len(codec.medians),)}
    if lesson.context:
        inputs["ocl"] = (lesson.context[0].shape[1],)
    return prior_members(lesson.layer, integer_prior(codec, needed)) | {
        f"{lesson.layer}/encoder.onnx": export(Sender(codec), {"trials": lesson.trials.shape[1:]}),
        f"{lesson.layer}/decoder.onnx": export(Receiver(codec, sharpness), inputs),
    }


def calibrate(codec: Codec, lesson: Lesson) -> float:
    """The factor that turns cosines into log probabilities on the validation trials. It changes no ranking."""
    cosines = normalize(lesson.evaluate(codec, lesson.validation)[0]).double() @ lesson.targets.double().T
    truth = lesson.rows[lesson.validation]
    weights = class_weights(truth)

    def surprise(log_sharpness: float) -> float:
        losses = cross_entropy(cosines * np.exp(log_sharpness), torch.from_numpy(truth), reduction="none")
        return float(weights @ losses.numpy())

    return float(np.exp(minimize_scalar(surprise, bounds=_LOG_SHARPNESS).x))


@torch.no_grad()
def integer_prior(codec: Codec, needed: int) -> Prior:
    """The entropy model's densities as tables. They are factorized: the `needed` values below choose no context."""
    steps = torch.arange(1 - MAX_ALPHABET // 2, MAX_ALPHABET // 2)
    _, likelihood = codec.bottleneck(steps[:, None] + codec.medians, training=False)
    reach = int((steps.abs() * (likelihood.amax(dim=1) > _NEGLIGIBLE)).max().clamp(min=_LEAST_REACH))
    weights = integer_weights(likelihood[steps.abs() <= reach].T.double().numpy())
    return Prior(weights[None], np.full(len(weights), -reach, np.int32), np.zeros((needed + 1, 1), np.int32))
