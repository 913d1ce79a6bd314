"""The paper's rate–distortion losses, with its values of λ and α."""

from dataclasses import dataclass

import torch
from torch.nn.functional import cosine_similarity


@dataclass(frozen=True)
class Loss:
    weight: float  # λ
    cosine: float  # α

    def distortion(self, decoded: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        """Equations 5, 9 and 12, for each trial."""
        return (decoded - wanted).square().mean(dim=1) + self.cosine * (1 - cosine_similarity(decoded, wanted))

    def __call__(self, decoded: torch.Tensor, wanted: torch.Tensor, bits_per_sample: torch.Tensor) -> torch.Tensor:
        """Equations 4, 8 and 11, for each trial."""
        return bits_per_sample + self.weight * self.distortion(decoded, wanted)


LOSSES = {"ocl": Loss(4e4, 4.0), "icl": Loss(40.0, 4.0), "scl": Loss(4e4, 0.0)}
