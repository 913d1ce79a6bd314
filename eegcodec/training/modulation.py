"""The paper's feature modulation (its equation 7), which both profiles use."""

import torch
from torch import nn


class FeatureModulation(nn.Module):
    """Scales and shifts hidden features by amounts that a context sets. It starts as the identity."""

    def __init__(self, context: int, features: int) -> None:
        super().__init__()
        self.scale, self.shift = nn.Linear(context, features), nn.Linear(context, features)
        for part, bias in ((self.scale, 1.0), (self.shift, 0.0)):
            nn.init.zeros_(part.weight)
            nn.init.constant_(part.bias, bias)

    def forward(self, hidden: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
        return torch.addcmul(self.shift(context), self.scale(context), hidden)
