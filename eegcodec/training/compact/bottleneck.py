"""The small encoder and decoder of one layer, and their rate–distortion training."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import nn

from eegcodec.training.modulation import FeatureModulation

LIMIT = 15  # latents lie within ± this
SLACK = 0.05  # bits over a budget, so that a budget of 1 admits an even choice of two

_WIDTH = 128
_SHARPNESS = 16
_BATCH = 256
_LEARNING_RATE = 8e-3
_ROUNDED_SHARE = 0.25  # of the steps, at the end, in which the decoder sees rounding in place of noise
_SETTLING_SHARE = 0.3  # of the steps, again, for the decoder alone
_LEAST_PRICE = 4e-4  # a bit must remove at least this share of the distortion, or it is not spent
_PRICE_STEP = 0.08


class Encoder(nn.Module):
    def __init__(self, features: torch.Tensor, groups: int, size: int) -> None:
        """`features` are examples, whose first `groups` columns are a posterior."""
        super().__init__()
        self.groups, self.has_evidence = groups, features.shape[1] > groups
        inputs = self._inputs(features)
        parts = inputs.var(dim=0).tensor_split([groups, 2 * groups])
        scale = torch.cat([2 / (part.sum().sqrt() + 1e-4).expand(len(part)) for part in parts])
        self.mean, self.scale = nn.Buffer(inputs.mean(dim=0)), nn.Buffer(scale)
        self.direct = nn.Linear(inputs.shape[1], size)
        self.hidden = nn.Sequential(nn.Linear(inputs.shape[1], _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, size))
        nn.init.normal_(self.direct.weight, std=0.7)
        nn.init.constant_(self.direct.bias, 0.5)  # on a rounding threshold, so that a value can be a single bit

    def _inputs(self, features: torch.Tensor) -> torch.Tensor:
        """The posterior flattened, to show the runners-up, and sharpened, so that rounding need not blur the winner."""
        posterior = features[:, : self.groups]
        views = [posterior.sqrt(), (_SHARPNESS * (posterior + 1e-9).log()).softmax(dim=1)]
        return torch.cat([*views, features[:, self.groups :]] if self.has_evidence else views, dim=1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        inputs = (self._inputs(features) - self.mean) * self.scale
        return torch.clamp(self.direct(inputs) + self.hidden(inputs), -LIMIT, LIMIT)


class Decoder(nn.Module):
    """From a latent to an embedding, modulated by the decoded embeddings of the layers below, if any."""

    def __init__(self, size: int, output: int, below: Sequence[torch.Tensor]) -> None:
        """`below` holds examples of those embeddings."""
        super().__init__()
        self.first, self.second = nn.Linear(size, _WIDTH), nn.Linear(_WIDTH, _WIDTH)
        self.last = nn.Linear(_WIDTH, output)
        if below:
            joined = torch.cat(list(below), dim=1)
            self.mean = nn.Buffer(joined.mean(dim=0))
            self.scale = nn.Buffer(
                torch.cat([1 / (part.var(dim=0).mean().sqrt() + 1e-3).expand(part.shape[1]) for part in below])
            )
            self.modulation = FeatureModulation(joined.shape[1], _WIDTH)
            self.skip = nn.Linear(joined.shape[1], output)
            nn.init.zeros_(self.skip.weight)

    def forward(self, latent: torch.Tensor, *below: torch.Tensor) -> torch.Tensor:
        hidden = self.first(latent)
        if below:
            context = (torch.cat(below, dim=1) - self.mean) * self.scale
            hidden = self.modulation(hidden, context)
        hidden = hidden.relu()
        output = self.last(hidden + self.second(hidden).relu())
        return output + self.skip(context) if below else output


@dataclass(frozen=True)
class Examples:
    """What one layer is trained on. `distortion` compares a batch of decoder outputs with their rows of `wanted`."""

    features: torch.Tensor
    below: list[torch.Tensor]
    wanted: torch.Tensor
    distortion: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
    regret: Callable[[torch.Tensor, torch.Tensor], torch.Tensor] | None  # a further term that only shapes the code
    span: float  # how far the distortion can fall between sending nothing and sending everything


def train_layer(
    encoder: Encoder, decoder: Decoder, examples: Examples, bits: float, steps: int, step: Callable[[], object]
) -> None:
    """Minimise distortion + price × rate, with the price raised until the rate fits within `bits`."""
    device = examples.features.device
    size = encoder.direct.out_features
    prior = nn.Parameter(torch.zeros(2, size, device=device))  # mean and log scale of a logistic for each value
    descend = _descent([*encoder.parameters(), *decoder.parameters(), prior], _LEARNING_RATE, steps)
    price = _LEAST_PRICE
    for index, rows in enumerate(torch.randint(len(examples.features), (steps, _BATCH)).to(device)):
        latent = encoder(examples.features[rows])
        noisy = latent + torch.rand_like(latent) - 0.5
        rounded = latent + (latent.round() - latent).detach()
        seen = rounded if index >= steps * (1 - _ROUNDED_SHARE) else noisy
        output = decoder(seen, *(part[rows] for part in examples.below))
        terms = [term(output, examples.wanted[rows]) for term in (examples.distortion, examples.regret) if term]
        descend(torch.stack(terms).sum() / examples.span + price * _rate(noisy, prior))
        excess = _entropy(latent.detach().round()) / (0.97 * bits + SLACK) - 1
        price = min(max(price * math.exp(_PRICE_STEP * max(-1, min(excess, 1))), _LEAST_PRICE), 2.0)
        step()


def settle_decoder(decoder: Decoder, latents: torch.Tensor, examples: Examples, steps: int) -> None:
    """Fit the decoder to the final latents on distortion alone, which leaves its confidence calibrated."""
    steps = round(_SETTLING_SHARE * steps)
    descend = _descent(list(decoder.parameters()), _LEARNING_RATE / 4, steps)
    for rows in torch.randint(len(latents), (steps, _BATCH)).to(latents.device):
        output = decoder(latents[rows], *(part[rows] for part in examples.below))
        descend(examples.distortion(output, examples.wanted[rows]) / examples.span)


def _descent(parameters: list[nn.Parameter], rate: float, steps: int) -> Callable[[torch.Tensor], None]:
    optimiser = torch.optim.Adam(parameters, rate, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.1, cycle_momentum=False)

    def descend(loss: torch.Tensor) -> None:
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()

    return descend


def _entropy(symbols: torch.Tensor) -> float:
    """Bits a trial under the best table for each value."""
    size = symbols.shape[1]
    cells = symbols.long() + LIMIT + (2 * LIMIT + 1) * torch.arange(size, device=symbols.device)
    shares = torch.bincount(cells.flatten()) / len(symbols)
    return float(torch.special.entr(shares).sum()) / math.log(2)


def _rate(noisy: torch.Tensor, prior: torch.Tensor) -> torch.Tensor:
    distance, sharpness = (noisy - prior[0]).abs(), torch.exp(-2 * prior[1])
    mass = torch.sigmoid((0.5 - distance) * sharpness) - torch.sigmoid((-0.5 - distance) * sharpness)
    return -(mass + 1e-9).log2().sum() / len(noisy)
