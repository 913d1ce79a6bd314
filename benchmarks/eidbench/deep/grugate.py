"""The gated transformer (Tao et al. 2021): GRU gates in place of a transformer's residual connections."""

import math

import torch
from torch import Tensor, nn

_FEATURES, _HEADS, _BLOCKS = 128, 4, 4
_MAX_TOKENS = 64
_DROPOUT = 0.2
_GATE_BIAS = 2.0  # starts each gate close to the identity


class GRUGateTransformer(nn.Module):
    """Each token embeds a few consecutive samples of every channel."""

    def __init__(self, channels: int, samples: int, classes: int, width: float) -> None:
        super().__init__()
        features = _HEADS * max(2, round(_FEATURES * width / _HEADS))
        patch = math.ceil(samples / _MAX_TOKENS)
        tokens = samples // patch
        self.embedding = nn.Conv1d(channels, features, patch, patch)
        self.positions = nn.Parameter(0.02 * torch.randn(tokens, features))
        self.blocks = nn.Sequential(*(_Block(features) for _ in range(_BLOCKS)), nn.LayerNorm(features))
        self.by_token = nn.Sequential(nn.Flatten(), nn.Dropout(0.5), nn.Linear(tokens * features, classes))
        self.by_mean = nn.Linear(features, classes)

    def forward(self, trials: Tensor) -> Tensor:
        tokens = self.blocks(self.embedding(trials).transpose(1, 2) + self.positions)
        # Evoked responses show in single tokens and band power in their mean; the factor evens out their learning.
        return self.by_token(tokens) / math.sqrt(tokens.shape[1]) + self.by_mean(tokens.mean(dim=1))


class _Block(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(features)
        self.attention = nn.MultiheadAttention(features, _HEADS, batch_first=True)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(features), nn.Linear(features, 2 * features), nn.ReLU(), nn.Linear(2 * features, features)
        )
        self.attention_gate, self.feed_forward_gate = _Gate(features), _Gate(features)

    def forward(self, tokens: Tensor) -> Tensor:
        normed = self.norm(tokens)
        tokens = self.attention_gate(tokens, self.attention(normed, normed, normed, need_weights=False)[0])
        return self.feed_forward_gate(tokens, self.feed_forward(tokens))


class _Gate(nn.Module):
    """A GRU step whose state is the stream of tokens and whose input is a sublayer's output."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.cell, self.dropout = nn.GRUCell(features, features), nn.Dropout(_DROPOUT)
        nn.init.constant_(self.cell.bias_hh[features : 2 * features], _GATE_BIAS)  # torch's update gate keeps the state

    def forward(self, stream: Tensor, output: Tensor) -> Tensor:
        return self.cell(self.dropout(torch.relu(output)).flatten(0, 1), stream.flatten(0, 1)).view_as(stream)
