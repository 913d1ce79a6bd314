"""The three codecs of the paper's appendix (its tables 5 to 7). `width` scales every hidden layer and latent."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn.functional import normalize

from eegcodec.support.notes import quiet_libraries
from eegcodec.training.modulation import FeatureModulation
from eegcodec.training.paper.blocks import Resblock1d, ResidualConvBlocks, Spread, Standardise

with quiet_libraries():  # CompressAI imports all its models, and some use deprecated parts of torch
    from compressai.entropy_models import EntropyBottleneck

_CONVOLUTIONS = (256, 256, 256, 256)
_DROPOUT = 0.1
_NARROWEST = 8


class Codec(nn.Module):
    """Equations 3, 6 and 10: an encoder, a quantiser with its factorized entropy model, and a decoder."""

    def __init__(self, encoder: nn.Module, decoder: Decoder) -> None:
        super().__init__()
        self.encoder, self.decoder = encoder, decoder
        self.bottleneck = EntropyBottleneck(decoder.latent_size)

    @property
    def medians(self) -> torch.Tensor:
        """The quantiser's grid is these plus the integers."""
        return self.bottleneck.quantiles[:, 0, 1].detach()

    def forward(self, trials: torch.Tensor, *context: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The decoded target and the estimated bits of each trial: with noise in training mode, else with rounding."""
        latent = self.encoder(trials).float()
        with torch.autocast(trials.device.type, enabled=False):  # likelihoods are differences of nearly equal numbers
            quantised, likelihood = self.bottleneck(latent)
        return self.decoder(quantised, *context).float(), -likelihood.log2().sum(dim=1)


class Decoder(nn.Module):
    """Three residual blocks. Given `labels`, the OCL's targets, the OCL's embedding modulates the input of each."""

    def __init__(self, sizes: list[int], targets: torch.Tensor, labels: torch.Tensor | None = None) -> None:
        super().__init__()
        self.latent_size = sizes[0]
        blocks = [Resblock1d(inputs, outputs) for inputs, outputs in pairwise([*sizes, targets.shape[1]])]
        for layer in (blocks[-1].last, blocks[-1].shortcut):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)  # so that training starts from the mean target
        self.blocks, self.targets = nn.ModuleList(blocks), Spread(targets)
        if labels is not None:
            self.labels = Spread(labels)
            self.extractor = nn.Sequential(nn.Linear(labels.shape[1], sizes[0]), Resblock1d(sizes[0], sizes[0]))
            self.modulations = nn.ModuleList(FeatureModulation(sizes[0], size) for size in sizes)

    def forward(self, latent: torch.Tensor, ocl: torch.Tensor | None = None) -> torch.Tensor:
        context = None if ocl is None else self.extractor(self.labels.inverse(normalize(ocl)))
        for depth, block in enumerate(self.blocks):
            latent = block(latent if context is None else self.modulations[depth](latent, context))
        return self.targets(latent)


def text_codec(
    standardise: Standardise, samples: int, width: float, targets: torch.Tensor, labels: torch.Tensor | None = None
) -> Codec:
    """The OCL (table 5) or, given `labels`, the ICL (table 6). `targets` are texts × dimensions."""
    sizes = _scaled(width, 768, 1000, 512)
    convolutions = ResidualConvBlocks(len(standardise.mean), samples, _scaled(width, *_CONVOLUTIONS), sizes[0])
    encoder = _encoder([standardise, convolutions], sizes)
    return Codec(encoder, Decoder(_scaled(width, 512, 1000, 768), targets, labels))


def picture_codec(standardise: Standardise, samples: int, width: float, targets: torch.Tensor) -> Codec:
    """The SCL (table 7). `targets` are pictures × 3,072 values in 0–1."""
    sizes = _scaled(width, 4096, 3072, 2048)
    first = [standardise, nn.Flatten(), nn.Linear(len(standardise.mean) * samples, sizes[0]), nn.LayerNorm(sizes[0])]
    return Codec(_encoder(first, sizes), Decoder(sizes[::-1], targets))


def _encoder(first: list[nn.Module], sizes: list[int]) -> nn.Module:
    rest = (part for pair in pairwise(sizes) for part in (nn.Dropout(_DROPOUT), Resblock1d(*pair)))
    return nn.Sequential(*first, *rest)


def _scaled(width: float, *sizes: int) -> list[int]:
    return [max(_NARROWEST, round(width * size)) for size in sizes]
